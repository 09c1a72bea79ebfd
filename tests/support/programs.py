"""Seeded random kernels: every blocker and layout, shared values, nested loops and epilogues."""

import itertools
import random
from typing import NamedTuple

LAYOUTS = list(itertools.product(("mk", "km"), ("kn", "nk"), ("mn", "nm")))
FLOAT_OPS = ("addf", "subf", "mulf", "divf", "maximumf", "minimumf")
INTEGER_OPS = ("addi", "subi", "muli", "divsi", "divui")


class Vector(NamedTuple):
    shape: tuple
    element: str

    def __str__(self):
        return f"vector<{''.join(f'{size}x' for size in self.shape)}{self.element}>"

    def of(self, element):
        return Vector(self.shape, element)

    def shaped(self, *shape):
        return Vector(shape, self.element)

    @property
    def flipped(self):
        return self.shaped(*self.shape[::-1])

    @property
    def is_float(self):
        return "f" in self.element


def program(seed):
    return Generator(seed).text()


def literal(element, number):
    return f"{float(number)}" if "f" in element else f"{int(number)}"


def listed(items):
    return ", ".join(map(str, items))


class Generator:
    def __init__(self, seed):
        self.random = random.Random(seed)
        # How often a choice is a blocker, a reuse, or something that mlir-opt cannot take.
        self.trouble = self.random.choice((0, 0.05, 0.05, 0.1, 0.15))
        # A wrong rule shows only where its blocker is the sole one, so most programs have one.
        self.flaws_left = self.random.choice((1, 1, 1, 99))
        self.sharing = self.random.choice((0, 0.05, 0.3))
        self.risk = self.random.choice((0, 0, 0, 0.06))
        self.numbers = itertools.count()
        self.arguments, self.lines, self.returned = {}, [], []
        self.vectors, self.counters, self.depth = [], [], 1

    def text(self):
        for _ in range(self.random.randint(1, 3)):
            self.statement(self.random.randint(1, 4))
        arguments = listed(f"{name}: {type}" for name, type in self.arguments.items())
        types = listed(type for _, type in self.returned)
        values = f" {listed(name for name, _ in self.returned)} : {types}" if types else ""
        head = f"func.func @kernel({arguments}){f' -> ({types})' if types else ''} {{"
        return "\n".join([head, *self.lines, f"  return{values}", "}", ""])

    def chance(self, probability):
        return self.random.random() < probability

    def troubled(self):
        happens = self.flaws_left > 0 and self.chance(self.trouble)
        self.flaws_left -= happens
        return happens

    def pick(self, *options):
        return self.random.choice(options)

    def name(self):
        return f"%{self.pick('', 'v', 'tile_')}{next(self.numbers)}"

    def line(self, text):
        self.lines.append("  " * self.depth + text + ("  // note" if self.chance(0.03) else ""))

    def emit(self, text):
        name = self.name()
        self.line(f"{name} = {text}")
        return name

    def argument(self, type):
        same = [name for name, other in self.arguments.items() if other == str(type)]
        if same and self.chance(0.3):
            return self.pick(*same)
        name = f"%arg{len(self.arguments)}"
        self.arguments[name] = str(type)
        return name

    def scalar(self, element, number):
        return self.emit(f"arith.constant {literal(element, number)} : {element}")

    def splat(self, type, number):
        return self.emit(f"arith.constant dense<{literal(type.element, number)}> : {type}")

    def index(self, constant=False):
        if not constant and self.chance(0.4):
            counter = self.pick(*self.counters) if self.counters else self.argument("index")
            if self.chance(0.3):
                return self.emit(
                    f"affine.apply affine_map<(d0) -> (d0{self.pick('', ' + 16')})>({counter})"
                )
            return counter
        index = self.scalar("index", self.pick(0, 0, 16))
        if self.chance(0.1):
            op = self.pick("addi", "muli", "minsi", "andi")
            return self.emit(f"arith.{op} {self.scalar('index', 1)}, {index} : index")
        return index

    def mask(self, type, full):
        mask = type.of("i1")
        if full:
            return self.emit(
                self.pick(
                    f"vector.constant_mask [{listed(type.shape)}] : {mask}",
                    f"arith.constant dense<true> : {mask}",
                )
            )
        if self.chance(0.3):
            return self.argument(mask)
        if self.chance(0.3) and min(type.shape) > 1:
            return self.emit(f"vector.constant_mask [{listed(1 for _ in type.shape)}] : {mask}")
        return self.emit(
            f"vector.create_mask {listed([self.index() for _ in type.shape])} : {mask}"
        )

    def transfer(self, type, reading):
        """The memory operand, mask operand, attributes and memory type of a read or write."""
        flaw = self.pick("mask", "bounds", "inner", "row", "map", "cast") if self.troubled() else ""
        rank = len(type.shape) + (flaw == "map" or self.chance(0.15))
        results = list(range(rank - len(type.shape), rank))
        if flaw == "map":
            results = self.pick([0, *results[1:]], results[::-1])
        elif reading and len(results) == 2 and self.chance(0.25):
            results = self.pick(results[::-1], [None, results[1]], [results[1], None])
        sizes = [self.pick(64, 128) for _ in range(rank)]
        strides = listed(
            [
                *(128 ** (rank - i) for i in range(rank - 1)),
                self.pick(2, "?") if flaw == "inner" else 1,
            ]
        )
        layout = f", strided<[{strides}], offset: ?>" if flaw == "inner" or self.chance(0.1) else ""
        space = self.pick("", "", ", 3", ", #gpu.address_space<workgroup>")
        static, dynamic = (
            f"memref<{'x'.join(map(str, dims))}x{type.element}{layout}{space}>"
            for dims in (sizes, ["?"] * rank)
        )
        memory = dynamic if flaw == "row" else static
        if flaw == "cast" or (not flaw and self.chance(0.05)):
            source, memory = (dynamic, static) if flaw else (static, dynamic)
            base = self.emit(f"memref.cast {self.argument(source)} : {source} to {memory}")
        else:
            base = self.argument(memory)
        inferred = not flaw and self.chance(0.15)
        indices = [self.index(constant=inferred) for _ in range(rank)]
        flags = [
            self.pick("true", "false") if inferred or flaw == "bounds" else "true" for _ in results
        ]
        if flaw == "bounds":
            indices[-1] = self.pick(self.argument("index"), self.scalar("index", 126))
            flags[results.index(rank - 1)] = "false"
        permutation = f"({listed(f'd{i}' for i in range(rank))}) -> ({listed(0 if r is None else f'd{r}' for r in results)})"
        mask = ""
        if flaw == "mask" or self.chance(0.04):
            order = sorted(
                (r, size) for r, size in zip(results, type.shape, strict=True) if r is not None
            )
            mask = ", " + self.mask(type.shaped(*(size for _, size in order)), full=flaw != "mask")
        return (
            f"{base}[{listed(indices)}]",
            mask,
            f"{{in_bounds = [{listed(flags)}], permutation_map = affine_map<{permutation}>}}",
            memory,
        )

    def read(self, type):
        access, mask, attrs, memory = self.transfer(type, reading=True)
        padding = (
            self.emit(f"ub.poison : {type.element}")
            if self.chance(0.3)
            else self.scalar(type.element, 0)
        )
        return self.emit(
            f"vector.transfer_read {access}, {padding}{mask} {attrs} : {memory}, {type}"
        )

    def write(self, value, type):
        access, mask, attrs, memory = self.transfer(type, reading=False)
        self.line(f"vector.transfer_write {value}, {access}{mask} {attrs} : {type}, {memory}")

    def transposed(self, value, type):
        return self.emit(f"vector.transpose {value}, [1, 0] : {type.flipped} to {type}")

    def statement(self, budget):
        shape = self.pick((16, 16), (16, 16), (16, 16), (32, 8), (8, 16))
        type = Vector(
            shape,
            self.pick("bf16", "f64", "i16")
            if self.chance(self.risk)
            else self.pick("f16", "f16", "f32", "i32"),
        )
        if budget > 1 and self.chance(0.2):
            return self.loop([], budget)
        if self.troubled():
            return self.other_rank(type)
        value = self.value(type, budget)
        if self.troubled() and self.depth == 1:
            self.returned.append((value, type))
        elif not self.chance(0.04):
            self.write(value, type)
        return None

    def other_rank(self, type):
        row, batch = type.shaped(16), type.shaped(2, 16, 16)
        if self.chance(0.5):
            other = self.pick(
                lambda: self.splat(row, 2), lambda: self.broadcast(row), lambda: self.read(row)
            )()
            self.write(
                self.emit(
                    f"arith.{'addf' if type.is_float else 'addi'} {self.read(row)}, {other} : {row}"
                ),
                row,
            )
        else:
            operands = [self.read(batch) for _ in range(3)]
            self.write(
                self.contract_op("bmnk", ("bmk", "bkn", "bmn"), operands, [batch] * 3), batch
            )

    def value(self, type, budget):
        known = [name for name, other in self.vectors if other == type]
        if known and self.chance(self.sharing):
            return self.pick(*known)
        if self.troubled():
            value = self.blocker(type, budget)
        elif self.chance(self.risk):
            value = self.hazard(type, budget)
        elif budget <= 0:
            value = self.leaf(type)
        else:
            make = self.pick(
                self.contract,
                self.contract,
                self.elementwise,
                self.elementwise,
                self.carried,
                self.folding,
            )
            value = make(type, budget - 1)
        self.vectors.append((value, type))
        return value

    def broadcast(self, type):
        source = self.argument(type.element) if self.chance(0.6) else self.scalar(type.element, 3)
        return self.emit(f"vector.broadcast {source} : {type.element} to {type}")

    def row(self, type):
        if self.chance(0.5):
            return self.read(type)
        add = "arith.addf" if type.is_float else "arith.addi"
        return self.emit(f"{add} {self.read(type)}, {self.broadcast(type)} : {type}")

    def leaf(self, type):
        if self.chance(0.15):
            return self.splat(type, self.pick(0, 1, 2, 5, 7))
        if self.chance(0.1):
            return self.broadcast(type)
        return (
            self.transposed(self.read(type.flipped), type) if self.chance(0.1) else self.read(type)
        )

    def factor(self, type):
        """An operand of a contract."""
        if self.chance(0.15):
            return self.transposed(self.factor(type.flipped), type)
        if type.element == "i32":
            narrow = type.of("i8")
            source = self.broadcast(narrow) if self.troubled() else self.read(narrow)
            value = self.emit(f"arith.{self.pick('extsi', 'extui')} {source} : {narrow} to {type}")
            if self.troubled():
                self.write(*self.pick((source, narrow), (value, type)))
            self.vectors.append((value, type)) if self.chance(self.sharing) else None
            return value
        if type.element == "f32" and self.chance(0.4):
            return self.emit(
                f"arith.extf {self.factor(type.of('f16'))} : {type.of('f16')} to {type}"
            )
        return self.elementwise(type, 0) if self.chance(0.08) else self.value(type, 0)

    def contract_op(self, iterators, layout, operands, types, kind="add"):
        maps = listed(f"affine_map<({listed(iterators)}) -> ({listed(dims)})>" for dims in layout)
        kinds = listed('"reduction"' if name == "k" else '"parallel"' for name in iterators)
        trait = (
            f"{{indexing_maps = [{maps}], iterator_types = [{kinds}], kind = #vector.kind<{kind}>}}"
        )
        return self.emit(
            f"vector.contract {trait} {listed(operands)} : {types[0]}, {types[1]} into {types[2]}"
        )

    def contract(self, type, budget, accumulator=None):
        layout, iterators = self.pick(*LAYOUTS, *[LAYOUTS[0]] * 3), "mnk"
        if self.troubled():
            layout, iterators = self.pick(
                ((layout[1], layout[0], layout[2]), "mnk"), (layout, "mkn")
            )
        sizes = dict(zip(layout[2], type.shape, strict=True), k=self.pick(16, 16, 8))
        element = "f16" if type.element == "f32" and self.chance(0.3) else type.element
        types = [Vector(tuple(sizes[dim] for dim in dims), element) for dims in layout[:2]]
        accumulator = accumulator or self.value(type, budget)
        operands = [*map(self.factor, types), accumulator]
        return self.contract_op(
            iterators, layout, operands, [*types, type], "mul" if self.chance(self.risk) else "add"
        )

    def elementwise(self, type, budget, first=None):
        if not first and type.element == "f32" and self.chance(0.15):
            return self.emit(
                f"arith.extf {self.value(type.of('f16'), budget)} : {type.of('f16')} to {type}"
            )
        first = first or self.value(type, budget)
        if type.is_float and self.chance(0.15):
            return self.emit(f"arith.negf {first} : {type}")
        operands = self.random.sample([first, self.value(type, budget - 1)], 2)
        op = self.pick(*(FLOAT_OPS if type.is_float else INTEGER_OPS))
        if self.chance(0.1):
            return self.emit(f'"arith.{op}"({listed(operands)}) : ({type}, {type}) -> {type}')
        return self.emit(f"arith.{op} {listed(operands)} : {type}")

    def carried(self, type, budget):
        others = [type.of(self.pick("f16", "f32")) for _ in range(self.pick(0, 0, 0, 1, 2))]
        results = self.loop([type, *others], budget)
        for result, other in zip(results[1:], others, strict=True):
            if self.chance(0.8):
                self.write(result, other)
        return results[0]

    def region(self, head, tail, fill):
        self.line(head + " {")
        vectors, counters = list(self.vectors), list(self.counters)
        self.depth += 1
        fill()
        self.depth -= 1
        self.vectors, self.counters = vectors, counters
        self.line("}" + tail)

    def loop(self, types, budget, dialect="scf"):
        initial = [self.value(type, min(budget, self.pick(0, 0, 1))) for type in types]
        arguments, counter, name = [self.name() for _ in types], self.name(), self.name()
        bounds = (
            "0 to 4"
            if dialect == "affine"
            else f"{self.index()} to {self.scalar('index', 64)} step {self.scalar('index', 16)}"
        )
        head = f"{dialect}.for {counter} = {bounds}"
        if types:
            carried = listed(f"{a} = {b}" for a, b in zip(arguments, initial, strict=True))
            head = f"{name}{f':{len(types)}' * (len(types) > 1)} = {head} iter_args({carried}) -> ({listed(types)})"

        def body():
            self.counters.append(counter)
            self.vectors += zip(arguments, types, strict=True)
            if not types or self.chance(0.25):
                self.statement(budget - 1)
            updated = [self.updated(*pair, budget) for pair in zip(arguments, types, strict=True)]
            if types:
                self.line(f"{dialect}.yield {listed(updated)} : {listed(types)}")

        self.region(head, self.pick("", "", " {tag = 1}"), body)
        return [f"{name}#{i}" for i in range(len(types))] if len(types) > 1 else [name]

    def updated(self, argument, type, budget):
        if self.chance(0.08):
            return self.pick(lambda: argument, lambda: self.value(type, budget - 1))()
        if budget > 0 and self.chance(0.3):
            inner, name = self.name(), self.name()
            head = f"{name} = scf.for {self.name()} = {self.index()} to {self.scalar('index', 64)} step {self.scalar('index', 8)}"
            self.region(
                f"{head} iter_args({inner} = {argument}) -> ({type})",
                "",
                lambda: self.line(f"scf.yield {self.updated(inner, type, budget - 1)} : {type}"),
            )
            return name
        return self.pick(self.contract, self.contract, self.elementwise)(type, budget - 1, argument)

    def folding(self, type, budget):
        """An op that would block or convert, if it did not fold away first."""
        value, wide, flat = (
            self.value(type, budget),
            type.of("f64" if type.is_float else "i64"),
            type.shaped(type.shape[0] * type.shape[1]),
        )
        ext, trunc = ("extf", "truncf") if type.is_float else ("extsi", "trunci")
        op, number = (
            self.pick(("mulf", 1), ("addf", -0.0), ("addf", 0), ("subf", 0))
            if type.is_float
            else self.pick(("addi", 0), ("muli", 1), ("muli", 0), ("ori", 0))
        )
        stacked = type.shaped(2, *type.shape)
        options = [
            lambda: (
                f"arith.{op} {listed(self.random.sample([value, self.splat(type, number)], 2))} : {type}"
            ),
            lambda: (
                f"vector.shape_cast {self.emit(f'vector.shape_cast {value} : {type} to {flat}')} : {flat} to {type}"
            ),
            lambda: f"vector.transpose {value}, [0, 1] : {type} to {type}",
            lambda: (
                f"vector.extract {self.emit(f'vector.broadcast {value} : {type} to {stacked}')}[1] : {type} from {stacked}"
            ),
            lambda: (
                f"arith.select {self.emit('arith.constant true')}, {value}, {self.leaf(type)} : {type}"
            ),
            lambda: (
                f"vector.extract_strided_slice {value} {{offsets = [0], sizes = [{type.shape[0]}], strides = [1]}} : {type} to {type}"
            ),
        ]
        if wide != type:
            options.append(
                lambda: (
                    f"arith.{trunc} {self.emit(f'arith.{ext} {value} : {type} to {wide}')} : {wide} to {type}"
                )
            )
        if type.is_float:
            options.append(
                lambda: f"arith.negf {self.emit(f'arith.negf {value} : {type}')} : {type}"
            )
        return self.emit(self.pick(*options)())

    def masked_read(self, type):
        memory = f"memref<64x64x{type.element}>"
        read = f"vector.transfer_read {self.argument(memory)}[{self.index()}, {self.index()}], {self.scalar(type.element, 0)} : {memory}, {type}"
        return f"vector.mask {self.mask(type, self.chance(0.3))} {{ {read} }} : {type.of('i1')} -> {type}"

    def blocker(self, type, budget):
        rows, columns = type.shape
        large, row = type.shaped(2 * rows, columns), type.shaped(columns)
        elements = listed(
            f"[{listed(literal(type.element, (i + j) % 3) for j in range(columns))}]"
            for i in range(rows)
        )
        unary, binary = (
            ("math.exp", "arith.maxnumf") if type.is_float else ("math.absi", "arith.maxsi")
        )
        if self.chance(0.08):
            return self.loop([type], budget - 1, "affine")[0]
        options = (
            lambda: f"{unary} {self.value(type, budget - 1)} : {type}",
            lambda: f"{binary} {self.value(type, budget - 1)}, {self.leaf(type)} : {type}",
            lambda: (
                f"vector.transpose {self.value(type.flipped, budget - 1)}, [1, 0] : {type.flipped} to {type}"
            ),
            lambda: (
                f"vector.extract_strided_slice {self.value(large, 0)} {{offsets = [{rows}, 0], sizes = [{rows}, {columns}], strides = [1, 1]}} : {large} to {type}"
            ),
            lambda: f"vector.broadcast {self.row(row)} : {row} to {type}",
            lambda: f"arith.constant dense<[{elements}]> : {type}",
            lambda: f"ub.poison : {type}",
            lambda: f'"other.op"({self.value(type, budget - 1)}) : ({type}) -> {type}',
            lambda: self.masked_read(type),
        )
        return self.argument(type) if self.chance(0.1) else self.emit(self.pick(*options)())

    def hazard(self, type, budget):
        if self.chance(0.5):
            return self.argument(type)
        name = self.name()

        def branch():
            self.line(f"scf.yield {self.value(type, budget - 1)} : {type}")

        self.region(f"{name} = scf.if {self.argument('i1')} -> ({type})", "", branch)
        self.region("else", "", branch)
        return name
