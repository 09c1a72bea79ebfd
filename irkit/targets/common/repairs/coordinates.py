"""Follows the elements of a vector back through the ops that only move them."""

import math
from collections.abc import Sequence

from irkit.dialects.vector.ops import permutation_of
from irkit.ir.affine import Dim, Expr, combine
from irkit.ir.attributes import integers
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.types import VectorType

Coordinates = tuple[Expr, ...]

_MOVERS = (
    "vector.broadcast",
    "vector.extract",
    "vector.extract_strided_slice",
    "vector.shape_cast",
    "vector.transpose",
)


def shape(value: Value) -> tuple[int, ...]:
    return value.type.shape if isinstance(value.type, VectorType) else ()


def is_fixed(value: Value) -> bool:
    return isinstance(value.type, VectorType) and not value.type.scalable


def is_tile(value: Value) -> bool:
    return is_fixed(value) and len(shape(value)) == 2


def identity(rank: int) -> Coordinates:
    return tuple(map(Dim, range(rank)))


def is_elementwise(op: Operation) -> bool:
    return op.has(Trait.ELEMENTWISE) and len(op.results) == 1 and bool(shape(op.result))


def only_moves(op: Operation) -> bool:
    """Whether each element of its result is one of its operand, at a place that is known."""
    if not op.is_a(*_MOVERS) or len(op.operands) > 1 or not is_fixed(op.result):
        return False
    source = op.operands[0]
    if op.name == "vector.extract" and min(integers(op.attrs["static_position"]), default=0) < 0:
        return False
    return is_fixed(source) or not isinstance(source.type, VectorType)


def in_operand(op: Operation, at: Coordinates) -> Coordinates:
    """Where the element `at` of the result comes from. `op` only moves elements."""
    source, result = shape(op.operands[0]), shape(op.result)
    match op.name:
        case "vector.broadcast":
            trailing = at[len(at) - len(source) :]
            return tuple(0 if size == 1 else c for c, size in zip(trailing, source, strict=True))
        case "vector.transpose":
            order = permutation_of(op)
            return tuple(at[order.index(dim)] for dim in range(len(at)))
        case "vector.extract":
            return (*integers(op.attrs["static_position"]), *at)[: len(source)]
        case "vector.extract_strided_slice":
            offsets = (*integers(op.attrs["offsets"]), *[0] * len(at))
            return tuple(combine("+", c, start) for c, start in zip(at, offsets, strict=False))
    if [size for size in source if size > 1] == [size for size in result if size > 1]:
        long = (c for c, size in zip(at, result, strict=True) if size > 1)
        return tuple(next(long) if size > 1 else 0 for size in source)
    linear: Expr = 0
    for c, size in zip(at, result, strict=True):
        linear = combine("+", combine("*", linear, size), c)
    return unravelled(linear, source)


def unravelled(linear: Expr, sizes: Sequence[int]) -> Coordinates:
    """The coordinates of the element number `linear`, in row-major order."""
    quotients = [combine("floordiv", linear, math.prod(sizes[i + 1 :])) for i in range(len(sizes))]
    return tuple(
        combine("mod", quotient, size) if i or size == 1 else quotient
        for i, (quotient, size) in enumerate(zip(quotients, sizes, strict=True))
    )
