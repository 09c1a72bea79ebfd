"""Seeded random programs for Arm SME's vector legalization.

A value of a wanted type is reused, made by a random op, or added to the function's arguments. In
about half of the programs, some choices are ones that block the pass or make it go wrong.
"""

import random
from typing import NamedTuple

BASES = {"f32": 4, "f16": 8, "bf16": 8, "f64": 2, "i8": 16, "i16": 8, "i32": 4, "i64": 2, "i128": 1}
WIDER = {"f16": ("extf", "f32"), "bf16": ("extf", "f32"), "i8": ("extsi", "i32")}
WIDER |= {"i16": ("extui", "i64")}


class Vector(NamedTuple):
    dims: tuple  # such as ("[4]", "2")
    element: str

    def __str__(self):
        return f"vector<{'x'.join(self.dims)}x{self.element}>"

    def of(self, element):
        return Vector(self.dims, element)

    def permuted(self, order):
        return Vector(tuple(self.dims[dim] for dim in order), self.element)

    @property
    def sizes(self):
        return [int(dim.strip("[]")) for dim in self.dims]


def _commas(items):
    return ", ".join(map(str, items))


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.risk = self.random.choice([0, 0, 0.03, 0.12])
        self.element = self.pick("f32", "f32", *BASES)
        self.lines, self.arguments, self.declarations = [], [], []
        self.scopes = [[]]  # of (name, type)
        self.count, self.fuel = 0, self.random.randint(3, 14)
        self.matrices = [self.new_matrix() for _ in range(2)]

    def pick(self, *choices):
        return self.random.choice(choices)

    def chance(self, odds):
        return self.random.random() < odds

    def risky(self, weight=1):
        return self.chance(self.risk * weight)

    def name(self):
        self.count += 1
        return self.pick(f"%v{self.count}", f"%v{self.count}", f"%{self.count}")

    def emit(self, text, type):
        name = self.name()
        self.lines.append(f"{name} = {text}")
        self.scopes[-1].append((name, type))
        return name

    def argument(self, type):
        known = [name for name, each, _ in self.arguments if each == type]
        if known and self.chance(0.6):
            return self.pick(*known)
        attrs = " {llvm.signext}" if type == "i32" and self.chance(0.3) else ""
        self.arguments.append((self.name(), type, attrs))
        return self.arguments[-1][0]

    def known(self, type):
        return [name for scope in self.scopes for name, each in scope if each == type]

    def new_matrix(self):
        base = BASES[self.element]
        rows, columns = (base * self.pick(1, 1, 2, 2, 3) for _ in range(2))
        if self.chance(0.08):
            return Vector(self.pick(("4", "4"), ("[3]", f"[{base}]"), ("2", "[4]")), self.element)
        return Vector((f"[{rows}]", f"[{columns}]"), self.element)

    def index(self):
        kind = self.random.random()
        if kind < 0.3:
            op = self.pick(
                "arith.constant {} : index", "arith.constant {} : index", "index.constant {}"
            )
            return self.emit(op.format(self.pick(0, 0, 0, 1, 2, 4, 8)), "index")
        if kind < 0.4:
            op = self.pick("arith.addi", "arith.muli", "arith.subi", "index.add", "index.mins")
            type = " : index" * op.startswith("arith")
            return self.emit(f"{op} {self.index()}, {self.index()}{type}", "index")
        if kind < 0.45:
            return self.emit("vector.vscale", "index")
        known = self.known("index")
        return self.pick(*known) if known and kind < 0.65 else self.argument("index")

    def create_mask(self, dims):
        type = Vector(dims, "i1")
        bounds = _commas(self.index() for _ in dims)
        return self.emit(f"vector.create_mask {bounds} : {type}", type)

    def mask(self, dims):
        type = Vector(dims, "i1")
        if self.risky():
            return self.pick(
                lambda: self.argument(type),
                lambda: self.emit(f"vector.constant_mask {[0] * len(dims)} : {type}", type),
                lambda: self.emit(
                    f"arith.andi {self.mask(dims)}, {self.mask(dims)} : {type}", type
                ),
            )()
        if self.chance(0.08):
            return self.emit(f"vector.constant_mask {type.sizes} : {type}", type)
        if self.chance(0.15):
            outer = (self.pick("2", "3", "[2]"), *dims)
            first = self.index() if self.risky(3) else self.argument("index")
            bounds = _commas([first, *(self.index() for _ in dims)])
            whole = self.emit(f"vector.create_mask {bounds} : {Vector(outer, 'i1')}", None)
            position = self.argument("index") if self.chance(0.5) else self.pick(0, 1)
            return self.emit(
                f"vector.extract {whole}[{position}] : {type} from {Vector(outer, 'i1')}", type
            )
        return self.create_mask(dims)

    def buffer(self, element, rank, kind):
        shape = "".join(self.pick("?x", "?x", "?x", "8x", "32x", "1024x") for _ in range(rank))
        layout = ""
        if kind == "memref" and rank == 2:
            layout = self.pick("", "", "", ", strided<[?, 1], offset: ?>", ", strided<[?, ?]>, 3")
            if self.risky():
                layout = ", affine_map<(d0, d1) -> (d0 floordiv 2, d1)>"
        return f"{kind}<{shape}{element}{layout}>"

    def access(self, type, reading, plain):
        """The buffer's type, the indices, a mask or "", the mask's dimensions, and attributes."""
        rank = len(type.dims) + self.risky()
        order = list(range(rank - len(type.dims), rank))
        if self.chance(0.05 if plain else 0.3):
            order.reverse()
        if reading and self.risky(0.5):
            order[0] = None
        results = _commas("0" if dim is None else f"d{dim}" for dim in order)
        map = f"affine_map<({_commas(f'd{dim}' for dim in range(rank))}) -> ({results})>"
        flags = _commas("true" if dim is None or self.chance(0.8) else "false" for dim in order)
        dims = tuple(type.dims[order.index(dim)] for dim in range(rank) if dim in order) or ("1",)
        tensor = self.risky() if plain else self.chance(0.15)
        buffer = self.buffer(type.element, rank, "tensor" if tensor else "memref")
        mask = f", {self.mask(dims)}" if self.chance(0.4) and order != [None] else ""
        indices = _commas(self.index() for _ in range(rank))
        return buffer, indices, mask, dims, f"{{in_bounds = [{flags}], permutation_map = {map}}}"

    def masked(self, text, dims, result):
        arrow = f" -> {result}" if result else ""
        return f"vector.mask {self.mask(dims)} {{ {text} }} : {Vector(dims, 'i1')}{arrow}"

    def read(self, type, plain=False):
        buffer, indices, mask, dims, attrs = self.access(type, True, plain)
        source = self.pick(*self.known(buffer), self.argument(buffer))
        text = f"vector.transfer_read {source}[{indices}], {self.argument(type.element)}{mask}"
        text += f" {attrs} : {buffer}, {type}"
        return self.emit(self.masked(text, dims, type) if not mask and self.risky() else text, type)

    def write(self, value, type, plain=False):
        buffer, indices, mask, dims, attrs = self.access(type, False, plain)
        text = f"vector.transfer_write {value}, {self.argument(buffer)}[{indices}]{mask} {attrs}"
        text += f" : {type}, {buffer}"
        result = buffer if buffer.startswith("tensor") else None
        text = self.masked(text, dims, result) if not mask and self.risky() else text
        if result:
            self.call([(self.emit(text, result), result)], [])
        else:
            self.lines.append(text)

    def constant(self, type):
        number = self.pick(0, 0, 1, 3)
        return self.emit(
            f"arith.constant dense<{number}{'.0' * ('f' in type.element)}> : {type}", type
        )

    def side(self, dim):
        type = Vector((dim,), self.element)
        if dim.startswith("[") and self.chance(0.2) and (BASES[self.element] > 2 or self.risky(3)):
            column = Vector((dim, "1"), self.element)
            return self.emit(
                f"vector.shape_cast {self.read(column, True)} : {column} to {type}", type
            )
        return self.pick(self.argument, self.argument, self.read)(type)

    def product(self, type):
        operands = [*map(self.side, type.dims), *([self.value(type)] if self.chance(0.7) else [])]
        kind = " {kind = #vector.kind<mul>}" if self.chance(0.1) else ""
        types = _commas(Vector((dim,), type.element) for dim in type.dims)
        text = f"vector.outerproduct {_commas(operands)}{kind} : {types}"
        return self.emit(self.masked(text, type.dims, type) if self.chance(0.4) else text, type)

    def unsplittable(self, type):
        add = "addf" if "f" in type.element else "addi"
        turned = type.permuted((1, 0))
        return self.emit(
            self.pick(
                lambda: f"arith.{add} {self.value(type)}, {self.value(type)} : {type}",
                lambda: (
                    f"arith.select {self.argument('i1')}, {self.value(type)}, {self.value(type)} : {type}"
                ),
                lambda: (
                    f"vector.broadcast {self.argument(type.element)} : {type.element} to {type}"
                ),
                lambda: f"vector.transpose {self.value(turned)}, [1, 0] : {turned} to {type}",
                lambda: f"ub.poison : {type}",
            )(),
            type,
        )

    def types(self, wanted=None):
        others = [self.pick(*self.matrices, "index", "i32") for _ in range(self.pick(0, 0, 1, 2))]
        types = [*others, wanted or self.pick(*self.matrices)]
        self.random.shuffle(types)
        return types

    def results(self, types):
        """Their names, and the text before the op."""
        if len(types) > 1 and self.chance(0.6):
            name = self.name()
            return [f"{name}#{n}" for n in range(len(types))], f"{name}:{len(types)} = "
        names = [self.name() for _ in types]
        return names, f"{_commas(names)} = " if names else ""

    def call(self, passed, types):
        names, head = self.results(types)
        signature = f"({_commas(type for _, type in passed)}) -> ({_commas(types)})"
        callee = f"@callee{len(self.declarations)}"
        self.declarations.append(f"func.func private {callee}{signature}")
        self.lines.append(
            f"{head}func.call {callee}({_commas(v for v, _ in passed)}) : {signature}"
        )
        self.scopes[-1] += zip(names, types, strict=True)
        return names

    def region(self, opening, types, arguments=(), end="scf.yield"):
        self.lines.append(opening)
        self.scopes.append(list(arguments))
        if self.chance(0.3):
            self.statement()
        values = _commas(map(self.value, types))
        self.lines.append(f"{end} {values} : {_commas(types)}")
        self.scopes.pop()

    def control(self, type):
        types, kind = self.types(type), self.pick("for", "for", "if", "while", "switch", "call")
        if kind == "call":
            passed = [(self.value(each), each) for each in self.types()]
            return self.call(passed, types)[types.index(type)]
        (names, head), listed = self.results(types), _commas(types)
        inside = [(self.name(), each) for each in types]
        if kind in ("for", "while"):
            inits = _commas(f"{name} = {self.value(each)}" for name, each in inside)
        if self.risky(0.5):
            self.region(f"{head}scf.execute_region -> ({listed}) {{", types)
        elif kind == "for":
            counter, (lower, upper, step) = self.name(), (self.argument("index") for _ in range(3))
            loop = f"scf.for {counter} = {lower} to {upper} step {step} iter_args({inits})"
            self.region(f"{head}{loop} -> ({listed}) {{", types, [*inside, (counter, "index")])
        elif kind == "if":
            self.region(f"{head}scf.if {self.argument('i1')} -> ({listed}) {{", types)
            self.region("} else {", types)
        elif kind == "while":
            opening = f"{head}scf.while ({inits}) : ({listed}) -> ({listed}) {{"
            self.region(opening, types, inside, f"scf.condition({self.argument('i1')})")
            after = [(self.name(), each) for each in types]
            self.region(f"}} do {{\n^bb0({_commas(f'{n}: {t}' for n, t in after)}):", types, after)
        else:
            self.region(
                f"{head}scf.index_switch {self.argument('index')} -> {listed}\ncase 1 {{", types
            )
            self.region("}\ndefault {", types)
        self.lines.append("}")
        self.scopes[-1] += zip(names, types, strict=True)
        return names[types.index(type)]

    def value(self, type):
        if type == "index":
            return self.index()
        known = self.known(type)
        if known and self.chance(0.5):
            return self.pick(*known[-3:])
        self.fuel -= 1
        if self.fuel < 0 or not isinstance(type, Vector):
            return self.argument(type)
        if self.risky():
            return self.unsplittable(type)
        makers = [self.argument, self.constant, self.read, self.read, self.control, self.control]
        fixed_last = "[" in type.dims[0] and "[" not in type.dims[1]
        return self.pick(*makers, *[self.product] * (0 if fixed_last else 3))(type)

    def transpose(self, value, type, order):
        turned = type.permuted(order)
        return self.emit(f"vector.transpose {value}, {list(order)} : {type} to {turned}", turned)

    def lifted(self):
        dims, order = self.pick(
            (("[4]", "2"), (1, 0)),
            (("[8]", "4"), (1, 0)),
            (("[4]", "1"), (1, 0)),
            (("[4]", "2", "3"), (1, 2, 0)),
            (("2", "[4]", "3"), (2, 0, 1)),
        )
        type = Vector(dims, self.element)
        value = self.read(type, plain=True)
        if self.element in WIDER and self.chance(0.5):
            op, wide = WIDER[self.element]
            value, type = (
                self.emit(f"arith.{op} {value} : {type} to {type.of(wide)}", None),
                type.of(wide),
            )
        if self.chance(0.2):
            self.statement()
        self.write(self.transpose(value, type, order), type.permuted(order))

    def transposed_store(self):
        base = BASES[self.element]
        rows = self.pick(1, 2, base, 2 * base, base + 1 if self.risky(3) else base)
        element = self.pick("index", "ui8", "f8E5M2") if self.risky() else self.element
        type = Vector((str(rows), f"[{self.pick(base, base, 2 * base, 3)}]"), element)
        # What mlir-opt does with ragged rows is undefined, and for a constant it does not fail.
        constant = self.argument if rows > base and rows % base else self.constant
        value = self.pick(self.argument, self.read, constant)(type)
        self.write(self.transpose(value, type, (1, 0)), type.permuted((1, 0)), plain=True)

    def statement(self):
        self.fuel -= 1
        kind, type = self.random.random(), self.pick(*self.matrices)
        if kind < 0.6:
            self.write(self.value(type), type)
        elif kind < 0.7:
            self.value(type)  # may stay unused
        elif kind < 0.85:
            self.lifted()
        else:
            self.transposed_store()

    def module(self):
        self.statement()
        while self.fuel > 2:
            self.statement()
        types = self.types() if self.chance(0.4) else []
        values = _commas(map(self.value, types))
        self.lines.append(f"return {values} : {_commas(types)}" if types else "return")
        arguments = _commas(f"{name}: {type}{attrs}" for name, type, attrs in self.arguments)
        head = f"func.func @kernel({arguments}) -> ({_commas(types)}) {{"
        return "\n".join([*self.declarations, head, *(f"  {line}" for line in self.lines), "}\n"])


def program(seed):
    return _Writer(seed).module()


def signatures(seed):
    """Functions and calls that pass vectors of many types on, and compute with few of them."""
    draw = random.Random(seed)
    vectors = [Vector((f"[{4 * n}]", "[4]"), "f32") for n in (1, 2, 3, 5)]
    pool = [*vectors, Vector(("[2]", "[6]"), "i64"), "index"]
    texts = []
    for number in range(draw.randint(1, 3)):
        takes, gives = (draw.choices(pool, k=draw.randint(least, 3)) for least in (0, 1))
        signature = f"({_commas(takes)}) -> ({_commas(gives)})"
        texts.append(f"func.func private @f{number}{signature}")
        if draw.random() < 0.5:
            kept = [n for n in range(len(gives)) if draw.random() < 0.5]
            types = _commas(gives[n] for n in kept)
            names = [f"%a{n}" for n in range(len(takes))]
            arguments = _commas(f"{name}: {type}" for name, type in zip(names, takes, strict=True))
            texts.append(
                f"func.func @g{number}({arguments}) -> ({types}) {{\n"
                f"  %r:{len(gives)} = call @f{number}({_commas(names)}) : {signature}\n"
                f"  return {_commas(f'%r#{n}' for n in kept)}{' : ' * bool(kept)}{types}\n}}"
            )
    draw.shuffle(texts)
    return "\n".join(texts) + "\n"
