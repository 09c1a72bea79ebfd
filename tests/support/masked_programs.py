"""Seeded random programs with masked loads, stores and reads."""

import random

FAT = "#amdgpu.address_space<fat_raw_buffer>"
_SPACES = [FAT] * 9 + ["", "", "", "7", "#gpu.address_space<global>", "#amdgpu.address_space<buffer_rsrc>"]  # fmt: skip
_ELEMENTS = ["f16", "f32", "i8", "f16", "f32", "i8", "bf16", "i4", "i1", "i24", "f64", "i64", "tf32", "f8E4M3FN", "f6E2M3FN"]  # fmt: skip


class _Writer:
    """`odd` is how often a choice is one that a rewrite declines or gets wrong."""

    def __init__(self, seed, odd):
        self.random, self.odd = random.Random(seed), odd
        self.arguments = ["%i: index", "%j: index", "%c: i1"]
        self.lines, self.indices, self.names = [], ["%i", "%j"], 0

    def pick(self, *options):
        return self.random.choice(options)

    def rarely(self, usual, *others):
        return self.pick(*others) if self.random.random() < self.odd else usual

    def name(self):
        self.names += 1
        return f"%v{self.names}"

    def argument(self, type):
        self.arguments.append(f"{(name := self.name())}: {type}")
        return name

    def op(self, text):
        self.lines.append(f"{(name := self.name())} = {text}")
        return name

    def index(self):
        known = self.pick(*self.indices)
        return self.pick(
            lambda: known,
            lambda: known,
            lambda: self.op(f"arith.constant {self.random.randrange(9)} : index"),
            lambda: self.op(f"arith.addi {known}, %j : index"),
            lambda: self.op(f"affine.apply affine_map<(d0) -> (d0 * 2 + 1)>({known})"),
        )()

    def memory(self, element):
        """A buffer, its type and its rank."""
        rank = self.rarely(self.pick(1, 2, 2, 3), 0)
        shape = [self.pick("8", "7", "16", "?") for _ in range(rank)]
        strides = [self.pick("64", "?", "17") for _ in range(rank - 1)]
        strides.append(self.rarely("1", "2", "?"))
        dims = ", ".join(f"d{dim}" for dim in range(rank))
        strided = f"strided<[{', '.join(strides)}], offset: {self.pick('0', '3', '?')}>"
        layout = self.rarely(self.pick("", "", strided), f"affine_map<({dims}) -> (d0 mod 4)>")
        space = self.pick(*_SPACES)

        def type(shape=shape, space=space):
            parts = ["x".join([*shape, element]), layout if rank else "", space]
            return f"memref<{', '.join(filter(None, parts))}>"

        how = self.pick("argument", "argument", "argument", "cast", "fat")
        if how == "fat" and space == FAT:
            plain = type(space="")
            cast = f"amdgpu.fat_raw_buffer_cast {self.argument(plain)} : {plain} to {type()}"
            return self.op(cast), type(), rank
        if how == "cast" and rank and "mod" not in layout:
            other = type(shape=[size if self.pick(0, 1) else "?" for size in shape])
            source, result = self.pick((other, type()), (type(), other))
            cast = f"memref.cast {self.argument(source)} : {source} to {result}"
            return self.op(cast), result, rank
        return self.argument(type()), type(), rank

    def mask(self, shape, constants=True):
        type = f"vector<{shape}xi1>"
        bounds = ", ".join("%j" for _ in shape.split("x"))
        makers = [
            lambda: self.argument(type),
            lambda: self.op(f"vector.create_mask {bounds} : {type}"),
            lambda: self.op(f"vector.broadcast %c : i1 to {type}"),
        ]
        truth = self.pick("true", "false")
        unusual = [
            lambda: self.op(f"arith.constant dense<{truth}> : {type}"),
            lambda: self.op(f"vector.broadcast {self.op(f'arith.constant {truth}')} : i1 to {type}"),
            lambda: self.op(f"vector.broadcast {self.argument('vector<1xi1>')} : vector<1xi1> to {type}"),
        ]  # fmt: skip
        return self.pick(*makers * 3, *unusual * constants)(), type

    def place(self, element):
        base, type, rank = self.memory(element)
        return f"{base}[{', '.join(self.index() for _ in range(rank))}]", type, rank

    def use(self, value, type):
        self.lines.append(f'"test.use"({value}) : ({type}) -> ()')

    def accesses(self):
        """A few masked loads and stores that pass one vector along."""
        element = self.rarely(self.pick(*_ELEMENTS), "index")
        shape = self.rarely(self.pick("4", "4", "8", "3", "1", "[4]"), "2x4", "1x1")
        vector = f"vector<{shape}x{element}>"
        value = self.argument(vector)
        for _ in range(self.pick(1, 1, 2, 3)):
            (place, memory, _), (mask, lanes) = self.place(element), self.mask(shape)
            attrs = self.pick("", "", "", " {alignment = 4}", " {amdgpu.buffer_maskedload_needs_mask}")  # fmt: skip
            rest = f"{place}, {mask}, {value}{attrs} : {memory}, {lanes}, {vector}"
            if self.random.random() < 0.3:
                self.lines.append(f"vector.maskedstore {rest}")
            else:
                value = self.op(f"vector.maskedload {rest} into {vector}")
        if self.random.random() < 0.9:
            self.use(value, vector)

    def nested(self, depth):
        counter = self.name()
        head = self.pick(
            f"scf.for {counter} = %i to %j step %j",
            f"affine.for {counter} = 0 to 8",
            "scf.if %c",
            *[""] * 4,
        )
        if not head or not depth:
            self.accesses()
            return
        self.lines.append(f"{head} {{")
        outer, self.indices = self.indices, self.indices + [counter] * 2 * (counter in head)
        self.nested(depth - 1)
        self.indices = outer
        self.lines.append("}")

    def read(self):
        stored = self.pick("f32", "f32", "f16", "i8", "i64")
        element = self.rarely(stored, "i32") if stored == "f32" else stored
        place, memory, rank = self.place(stored)
        last = f"d{rank - 1}" if rank else "0"
        results = self.rarely(self.pick([last], [last], ["0"]), ["d0"], ["d0", last])
        results = results if rank > 1 or results == ["0"] else [last]
        sizes = [self.rarely(self.pick("4", "4", "1", "8"), "[4]") for _ in results]
        lanes = [size for size, result in zip(sizes, results, strict=True) if result != "0"]
        mask = self.rarely(f", {self.mask('x'.join(lanes) or '1', constants=False)[0]}", "")
        flags = ", ".join("true" if result == "0" else self.rarely("true", "false") for result in results)  # fmt: skip
        map = f"affine_map<({', '.join(f'd{dim}' for dim in range(rank))}) -> ({', '.join(results)})>"  # fmt: skip
        attrs = f"{{in_bounds = [{flags}], permutation_map = {map}}}"
        vector = f"vector<{'x'.join(sizes)}x{element}>"
        operands = f"{place}, {self.argument(stored)}{mask}"
        self.use(self.op(f"vector.transfer_read {operands} {attrs} : {memory}, {vector}"), vector)

    def text(self):
        body = "".join(f"  {line}\n" for line in self.lines)
        return f"func.func @f({', '.join(self.arguments)}) {{\n{body}  return\n}}\n"


def loads_and_stores(seed):
    writer = _Writer(seed, odd=0.04)
    for _ in range(writer.pick(1, 1, 2)):
        writer.nested(depth=2)
    return writer.text()


def one_read(seed):
    writer = _Writer(seed, odd=0.08)
    writer.read()
    return writer.text()
