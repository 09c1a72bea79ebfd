"""Seeded kernels that crowd ZA: several element widths, loops, branches, splats and products."""

import random

ALLOCATE = [
    "--arm-sme-vector-legalization",
    "--canonicalize",
    "--cse",
    "--convert-arith-to-arm-sme",
    "--convert-vector-to-arm-sme",
    "--convert-arm-sme-to-scf",
    "--convert-scf-to-cf",
    "--test-arm-sme-tile-allocation",
]
BASES = {"i8": 16, "f16": 8, "bf16": 8, "f32": 4, "i32": 4, "f64": 2, "i128": 1}
SWAP = "permutation_map = affine_map<(d0, d1) -> (d1, d0)>, "


class _Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.elements = self.random.sample(list(BASES), self.random.choice([1, 1, 2, 2, 3]))
        self.lines, self.count = [], 0

    def name(self):
        self.count += 1
        return f"%v{self.count}"

    def shape(self):
        element = self.random.choice(self.elements)
        grids = [(1, 1), (1, 1), (1, 2), (2, 1), (2, 2), (1, 3)]
        grids += [(2, 3), (3, 3)] if BASES[element] <= 2 else []
        down, across = self.random.choice(grids)
        return (down * BASES[element], across * BASES[element], element)

    def define(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def mask(self, rows, columns):
        bounds = ", ".join(self.random.choices(["%m", "%n"], k=2))
        return self.define(f"vector.create_mask {bounds} : {vector((rows, columns, 'i1'))}")

    def access(self, shape):
        """The memory operand, and what follows the padding."""
        swapped = self.random.random() < 0.25
        mask = ""
        if self.random.random() < 0.25:
            mask = ", " + self.mask(*(shape[1::-1] if swapped else shape[:2]))
        indices = ", ".join(self.random.choices(["%c0", "%m", "%n"], k=2))
        return f"%{shape[2]}[{indices}]", f"{mask} {{{SWAP * swapped}in_bounds = [true, true]}}"

    def source(self, shape):
        kind, element = self.random.random(), shape[2]
        if kind < 0.25:
            number = self.random.choice([0, 0, 0, self.count + 1 if shape == tile(shape) else 0])
            return self.define(
                f"arith.constant dense<{number % 100}{'.0' * ('f' in element)}> : {vector(shape)}"
            )
        if kind < 0.35 and "f" in element:
            return self.product(shape, None)
        place, rest = self.access(shape)
        return self.define(
            f"vector.transfer_read {place}, %pad_{element}{rest} : {memref(element)}, {vector(shape)}"
        )

    def product(self, shape, accumulator):
        rows, columns, element = shape
        types = [f"vector<[{size}]x{element}>" for size in (rows, columns)]
        sides = [
            self.define(
                f"vector.load %{element}[%c{self.random.randrange(4)}, %m] : {memref(element)}, {type}"
            )
            for type in types
        ]
        text = f"vector.outerproduct {', '.join([*sides, *filter(None, [accumulator])])} : {', '.join(types)}"
        if self.random.random() < 0.3:
            mask = self.mask(rows, columns)
            text = f"vector.mask {mask} {{ {text} }} : {vector((rows, columns, 'i1'))} -> {vector(shape)}"
        return self.define(text)

    def write(self, name, shape):
        place, rest = self.access(shape)
        self.lines.append(
            f"vector.transfer_write {name}, {place}{rest} : {vector(shape)}, {memref(shape[2])}"
        )

    def take(self, owned):
        return owned.pop(self.random.randrange(len(owned)))

    def block(self, owned, outer, depth, yields=()):
        """Use up the `owned` values, perhaps store `outer` ones, and return values for `yields`."""
        owned = list(owned)
        for _ in range(self.random.randint(*((4, 10) if depth == 0 else (0, 3)))):
            kind = self.random.random()
            if kind < 0.4 or not owned:
                shape = self.shape()
                owned.append((self.source(shape), shape))
            elif kind < 0.55:
                name, shape = self.take(owned)
                owned.append((self.product(shape, name) if "f" in shape[2] else name, shape))
            elif kind < 0.68:
                self.write(*self.take(owned))
            elif kind < 0.75:
                self.write(*self.random.choice(owned + outer))
            elif depth < 2:
                carried = [
                    self.take(owned) for _ in range(self.random.randint(0, min(2, len(owned))))
                ]
                region = self.random.choice(
                    [self.loop, self.loop, self.branch, self.branch, self.repeat, self.switch]
                )
                owned += region(carried, owned + outer, depth + 1)
        results = []
        for shape in yields:
            found = next((each for each in owned if each[1] == shape), None)
            if found:
                owned.remove(found)
            name = found[0] if found else self.source(shape)
            changes = "f" in shape[2] and self.random.random() < 0.8
            results.append(self.product(shape, name) if changes else name)
        self.random.shuffle(owned)
        for each in owned:
            if self.random.random() < 0.9:
                self.write(*each)
        return results

    def region(self, head, owned, outer, depth, shapes, end="scf.yield"):
        self.lines.append(head)
        results = self.block(owned, outer, depth, shapes)
        self.lines.append(f"{end} {', '.join(results)} : {types(shapes)}" if shapes else end)

    def opening(self, carried):
        """The results of a region op, their shapes, and the text that names them."""
        results = [(self.name(), shape) for _, shape in carried]
        names = ", ".join(name for name, _ in results)
        return results, [shape for _, shape in carried], f"{names} = " * bool(results)

    def arguments(self, carried):
        inner = [(self.name(), shape) for _, shape in carried]
        return inner, ", ".join(
            f"{new} = {old}" for (new, _), (old, _) in zip(inner, carried, strict=True)
        )

    def loop(self, carried, outer, depth):
        (results, shapes, names), (inner, pairs) = self.opening(carried), self.arguments(carried)
        upper = self.random.choice(["%n", "%n", "%m", "%c3", "%c1"])
        carries = f" iter_args({pairs}) -> ({types(shapes)})" * bool(shapes)
        self.region(
            f"{names}scf.for {self.name()} = %c0 to {upper} step %c1{carries} {{",
            inner,
            outer,
            depth,
            shapes,
        )
        self.lines.append("}")
        return results

    def branch(self, carried, outer, depth):
        results, shapes, names = self.opening(carried)
        gives = f" -> ({types(shapes)})" * bool(shapes)
        self.region(
            f"{names}scf.if {self.random.choice(['%p', '%q', '%r'])}{gives} {{",
            carried,
            outer,
            depth,
            shapes,
        )
        if shapes or self.random.random() < 0.5:
            self.region("} else {", carried, outer, depth, shapes)
        self.lines.append("}")
        return results

    def switch(self, carried, outer, depth):
        results, shapes, names = self.opening(carried)
        self.lines.append(f"{names}scf.index_switch %n" + f" -> {types(shapes)}" * bool(shapes))
        for head in ("case 1 {", "case 5 {", "default {"):
            self.region(head, carried, outer, depth, shapes)
            self.lines.append("}")
        return results

    def repeat(self, carried, outer, depth):
        if not carried:
            return []
        (results, shapes, names), (inner, pairs) = self.opening(carried), self.arguments(carried)
        head = f"{names}scf.while ({pairs}) : ({types(shapes)}) -> ({types(shapes)}) {{"
        self.region(head, inner, outer, depth, shapes, "scf.condition(%s)")
        inner, _ = self.arguments(carried)
        label = ", ".join(f"{name}: {vector(shape)}" for name, shape in inner)
        self.region(f"}} do {{\n^bb0({label}):", inner, outer, depth, shapes)
        self.lines.append("}")
        return results


def tile(shape):
    return (BASES[shape[2]], BASES[shape[2]], shape[2])


def vector(shape):
    return "vector<[{}]x[{}]x{}>".format(*shape)


def types(shapes):
    return ", ".join(map(vector, shapes))


def memref(element):
    return f"memref<?x?x{element}>"


def program(seed):
    kernel = _Kernel(seed)
    kernel.block([], [], 0)
    buffers = "".join(f"%{element}: {memref(element)}, " for element in kernel.elements)
    start = [f"%c{n} = arith.constant {n} : index" for n in range(4)]
    start += [
        f"%pad_{each} = arith.constant {kernel.random.randrange(2)}{'.0' * ('f' in each)} : {each}"
        for each in kernel.elements
    ]
    head = f"func.func @kernel({buffers}%m: index, %n: index, %p: i1, %q: i1, %r: i1, %s: i1) {{"
    return "\n  ".join([head, *start, *kernel.lines, "return"]) + "\n}\n"
