"""Where in its allocation a tile starts, as far as alignment is concerned."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from irkit.dialects.constants import integer_of
from irkit.dialects.shared import mixed
from irkit.ir.affine import AffineMap, Binary, Expr
from irkit.ir.attributes import Number
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of
from irkit.ir.types import MemRefType, StridedLayout, width_of

_MOST_TERMS = 16


class _Sum(NamedTuple):
    """`start`, plus multiples of counters that take both 0 and 1, plus any multiple of `free`."""

    start: int = 0
    counters: tuple[tuple[Value, int], ...] = ()
    free: int = 0

    @property
    def divisor(self) -> int:
        return math.gcd(self.start, self.free, *(factor for _, factor in self.counters))


_ANY = _Sum(free=1)


def _total(parts: Iterable[_Sum]) -> _Sum:
    start, free = 0, 0
    counters: dict[Value, int] = {}
    for part in parts:
        start, free = start + part.start, math.gcd(free, part.free)
        for counter, factor in part.counters:
            counters[counter] = counters.get(counter, 0) + factor
    total = _Sum(start, tuple(counters.items()), free)
    too_big = len(counters) > _MOST_TERMS or max(map(abs, (start, free, *counters.values()))) >> 64
    return _ANY if too_big else total


def _product(left: _Sum, right: _Sum) -> _Sum:
    for each, other in ((left, right), (right, left)):
        if not (other.counters or other.free):
            by = other.start
            counters = tuple((counter, factor * by) for counter, factor in each.counters)
            return _total([_Sum(each.start * by, counters, each.free * by)])
    return _total([_Sum(free=left.divisor * right.divisor)])


def _known(number: int | None) -> _Sum:
    return _ANY if number is None else _Sum(number)


class Misaligned(NamedTuple):
    offset: int  # bytes from the start of the allocation
    when: str  # such as " in the second iteration of the loop on line 3", or ""


class Addresses:
    """Allocations and arguments count as aligned, and an unknown index as well chosen."""

    def __init__(self, ops: Iterable[Operation]) -> None:
        """`ops` come in the order of the text, so no chain of them needs recursion."""
        self._sums: dict[Value, _Sum] = {}
        self.misaligned = cache(self._misaligned)  # unrolled code reads one tile again and again
        for op in ops:
            self._sums.update(self._defined_by(op))

    def _misaligned(self, base: Value, indices: tuple[Value, ...], unit: int) -> Misaligned | None:
        """An offset that the tile certainly takes, and that is no multiple of `unit` bytes."""
        bits = _product(self._element(base, map(self._of, indices)), _Sum(width_of(base.type)))
        modulus = math.gcd(8 * unit, bits.free)
        if bits.start % modulus:
            return Misaligned(bits.start // 8, " when its unknown indices are 0" * bool(bits.free))
        for counter, factor in bits.counters:
            if factor % modulus:
                loop = f" in the second iteration of line {definer_of(counter).place.line}"
                when = f" when {counter} is 1" if counter.op else loop
                return Misaligned((bits.start + factor) // 8, when)
        return None

    def _of(self, value: Value) -> _Sum:
        """An index, or the offset of a buffer in elements."""
        if value in self._sums:
            return self._sums[value]
        if not isinstance(value.type, MemRefType):
            return _known(integer_of(value))
        layout = value.type.layout
        if isinstance(layout, StridedLayout):
            return _known(layout.offset)
        return _ANY if layout else _Sum()

    def _element(self, base: Value, indices: Iterable[_Sum]) -> _Sum:
        strides = base.type_as(MemRefType).strides
        if strides is None:
            return _ANY
        return _total([self._of(base), *map(_product, indices, map(_known, strides))])

    def _offsets(self, view: Operation) -> Iterator[_Sum]:
        for offset in mixed(view, "offsets", "static_offsets"):
            yield _Sum(offset) if isinstance(offset, int) else self._of(offset)

    def _affine(self, expr: Expr, map: AffineMap, operands: Sequence[Value]) -> _Sum:
        if isinstance(expr, int):
            return _Sum(expr)
        if not isinstance(expr, Binary):
            return self._of(operands[map.operand_of(expr)])
        sides = [self._affine(side, map, operands) for side in (expr.left, expr.right)]
        if expr.operator == "*":
            return _product(*sides)
        return _total(sides) if expr.operator == "+" else _ANY

    def _induction(self, loop: Operation, lower: _Sum, upper: int | None, step: _Sum) -> _Sum:
        counter = loop.body.arguments[0]
        if upper is not None and lower.start + step.start >= upper:
            return lower if lower == _Sum(lower.start) and step == _Sum(step.start) else _ANY
        return _total([lower, _product(_Sum(counters=((counter, 1),)), step)])

    def _defined_by(self, op: Operation) -> Iterator[tuple[Value, _Sum]]:
        if op.is_a("scf.for"):
            lower, upper, step = op.operands[:3]
            start = self._induction(op, self._of(lower), integer_of(upper), self._of(step))
            yield op.body.arguments[0], start
        elif op.is_a("affine.for"):
            first, last = (op.attr(f"{end}BoundMap", AffineMap) for end in ("lower", "upper"))
            end = last.results[0] if isinstance(last.results[0], int) else None
            start = (
                _ANY if first.results[1:] else self._affine(first.results[0], first, op.operands)
            )
            stride = _Sum(op.attr("step", Number).integer)
            yield op.body.arguments[0], self._induction(op, start, end, stride)
        elif op.is_a("gpu.block_id"):
            yield op.result, _Sum(counters=((op.result, 1),))
        elif op.is_a("arith.addi"):
            yield op.result, _total(self._of(operand) for operand in op.operands)
        elif op.is_a("arith.subi"):
            left, right = (self._of(operand) for operand in op.operands)
            yield op.result, _total([left, _product(right, _Sum(-1))])
        elif op.is_a("arith.muli"):
            yield op.result, _product(*(self._of(operand) for operand in op.operands))
        elif op.is_a("affine.apply"):
            applied = op.attr("map", AffineMap)
            yield op.result, self._affine(applied.results[0], applied, op.operands)
        elif op.is_a("memref.subview"):
            yield op.result, self._element(op.operands[0], self._offsets(op))
        elif op.is_a("memref.reinterpret_cast"):
            yield op.result, _total(self._offsets(op))
        elif op.is_a("memref.cast", "memref.expand_shape", "memref.collapse_shape"):
            yield op.result, self._of(op.operands[0])
