"""Index values and masks as numbers, where a vscale and the caller's bounds decide them."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping

from irkit.dialects.constants import integer_of, splat_of
from irkit.ir.attributes import integers, signed
from irkit.ir.core import Value
from irkit.ir.types import VectorType, width_of

# A number, or text such as `%m - 8` where it is not known.
Index = int | str

_ARITHMETIC: dict[str, Callable[[int, int], int]] = {
    "arith.addi": operator.add,
    "arith.subi": operator.sub,
    "arith.muli": operator.mul,
    "arith.minsi": min,
    "arith.maxsi": max,
}


def shifted(index: Index, offset: int) -> Index:
    if isinstance(index, int):
        return index + offset
    return f"{index} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else index


class Indices:
    """`symbols` gathers the names that are worth a value, each with the largest that matters."""

    def __init__(self, vscale: int, bounds: Mapping[str, int]) -> None:
        self.vscale = vscale
        self.symbols: dict[str, int] = {}
        self.names: set[str] = set()  # all that a value could be given for
        self._bounds = bounds
        self._numbers: dict[Value, int | None] = {}
        self._constant: set[Value] = set()

    def shape(self, type: VectorType) -> tuple[int, ...]:
        return tuple(size * self.vscale if scales else size for size, scales in type.dims)

    def of(self, value: Value, most: int | None = None) -> Index:
        number = self._number(value)
        if most is not None and value not in self._constant:
            self.symbols[value.name] = max(most, self.symbols.get(value.name, 0))
        return value.name if number is None else number

    def _number(self, value: Value) -> int | None:
        pending, opened = [value], set()
        while pending:
            top = pending[-1]
            operands = op.operands if (op := top.defined_by(*_ARITHMETIC)) else ()
            if top not in self._numbers and top not in opened:
                opened.add(top)
                pending += operands
            else:
                self._numbers[pending.pop()] = self._compute(top, operands)
        return self._numbers[value]

    def _compute(self, value: Value, operands: tuple[Value, ...]) -> int | None:
        number = self.vscale if value.defined_by("vector.vscale") else integer_of(value)
        if number is not None or (operands and self._constant.issuperset(operands)):
            self._constant.add(value)
        else:
            self.names.add(value.name)
            number = self._bounds.get(value.name)
        known = [each for each in map(self._numbers.get, operands) if each is not None]
        if number is None and value.op and len(known) == 2:
            width = width_of(value.type)
            return signed(_ARITHMETIC[value.op.name](*known) % 2**width, width)
        return number

    def mask_bounds(self, mask: Value) -> tuple[Index, ...] | None:
        """Where `mask` turns false in each dimension, if it has that form."""
        type = mask.type_as(VectorType)
        shape = self.shape(type)
        if maker := mask.defined_by("vector.create_mask"):
            return tuple(map(self.of, maker.operands, shape))
        if maker := mask.defined_by("vector.constant_mask"):
            bounds = integers(maker.attrs["mask_dim_sizes"])
            return self.shape(VectorType(bounds, type.element, type.scalable))
        if (bit := splat_of(mask)) is not None:
            return tuple(size * bit for size in shape)
        return None
