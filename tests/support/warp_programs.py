"""Seeded random kernels for `use-nvgpu`: every element type, load path, slice and loop."""

from tests.support.programs import LAYOUTS, Generator, Vector, listed

# For each accumulator, the factors that it can take, each with its sizes of k.
FACTORS = {
    "f16": [("f16", (8, 16, 16))],
    "f32": [("f16", (8, 16, 16)), ("f32", (4, 8))],
    "i32": [("i8", (16, 32)), ("i4", (32, 64))],
    "f64": [("f64", (4, 8))],
}
WIDER = {"f16": ("extf", "f32"), "i8": ("extsi", "i32")}


def program(seed):
    """The text, and whether its extensions are to be folded first."""
    generator = WarpGenerator(seed)
    return generator.text(), generator.folds


class WarpGenerator(Generator):
    def __init__(self, seed):
        super().__init__(seed)
        self.folds = self.chance(0.25)
        self.risk = self.pick(0, 0, 0, 0.03, 0.08)
        self.sharing = self.pick(0, 0, 0.05, 0.3)

    def statement(self, budget):
        if budget > 1 and self.chance(0.15):
            return self.loop([], budget)
        shape = self.pick((16, 8), (16, 8), (8, 8), (16, 16))
        shape = self.pick((4, 8), (12, 8), (16, 4)) if self.chance(self.risk) else shape
        odd = self.pick("bf16", "i16", "i8")
        type = Vector(shape, odd if self.chance(self.risk) else self.pick("f16", *FACTORS))
        if self.troubled():
            return self.other_rank(type)
        value = self.contract(type, budget - 1)
        if self.troubled() and self.depth == 1:
            return self.returned.append((value, type))
        return self.write(value, type)

    def value(self, type, budget):
        known = [name for name, other in self.vectors if other == type]
        if known and self.chance(self.sharing):
            return self.pick(*known)
        if self.troubled():
            value = self.blocker(type, budget)
        elif self.chance(self.risk):
            value = self.pick(self.hazard, super().elementwise, self.folding)(type, budget - 1)
        elif budget <= 0:
            value = self.leaf(type)
        else:
            value = self.pick(self.contract, self.carried)(type, budget - 1)
        self.vectors.append((value, type))
        return value

    def leaf(self, type):
        return self.sliced(type) if self.chance(self.trouble / 2) else super().leaf(type)

    def broadcast(self, type):
        return super().broadcast(type) if self.chance(3 * self.risk) else self.splat(type, 3)

    def elementwise(self, type, budget, first=None):
        return self.contract(type, budget, first)

    def transfer(self, type, reading):
        """Maps that repeat a row end most runs, so most of them are drawn again."""
        while True:
            access, mask, attrs, memory = super().transfer(type, reading)
            if not ("(0, " in attrs or ", 0)" in attrs) or self.chance(0.15):
                return access, mask, attrs, memory

    def sliced(self, type):
        along, parts = self.pick(0, 1), self.pick(2, 2, 4)
        large = type.shaped(
            *(size * (parts if i == along else 1) for i, size in enumerate(type.shape))
        )
        offsets = [self.pick(0, 1, parts // 2, parts - 1) * type.shape[along], 0][
            :: -1 if along else 1
        ]
        if self.chance(self.risk):
            large, offsets = type.shaped(*(2 * size for size in type.shape)), type.shape
        source = self.value(large, 0) if self.chance(self.risk) else self.read(large)
        attrs = (
            f"{{offsets = [{listed(offsets)}], sizes = [{listed(type.shape)}], strides = [1, 1]}}"
        )
        return self.emit(f"vector.extract_strided_slice {source} {attrs} : {large} to {type}")

    def contract(self, type, budget, accumulator=None):
        layout, iterators = self.pick(*LAYOUTS, *[("mk", "nk", "mn")] * 6), "mnk"
        if self.troubled():
            layout, iterators = self.pick(
                ((layout[1], layout[0], layout[2]), "mnk"), (layout, "mkn")
            )
        element, depths = self.pick(*FACTORS.get(type.element, [(type.element, (16,))]))
        sizes = dict(zip(layout[2], type.shape, strict=True), k=self.pick(*depths))
        types = [Vector(tuple(sizes[dim] for dim in dims), element) for dims in layout[:2]]
        cuts = layout[1:] == ("nk", "mn") and self.chance(0.25)
        accumulator = accumulator or (
            self.sliced(type) if cuts and self.chance(0.3) else self.value(type, budget)
        )
        factors = [
            self.value(types[0], 0),
            self.sliced(types[1]) if cuts else self.value(types[1], 0),
        ]
        ext, wide = WIDER.get(element, ("", ""))
        if wide == type.element and self.chance(0.8 if self.folds else self.risk):
            ext = "extui" if ext == "extsi" and self.chance(self.risk) else ext
            factors = [
                self.emit(f"arith.{ext} {v} : {t} to {t.of(wide)}")
                for v, t in zip(factors, types, strict=True)
            ]
            types = [each.of(wide) for each in types]
        kind = "mul" if self.chance(self.risk) else "add"
        return self.contract_op(iterators, layout, [*factors, accumulator], [*types, type], kind)
