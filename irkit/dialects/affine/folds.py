"""Affine folds that make an index constant, which can prove a transfer in bounds."""

import math

from irkit.dialects.affine.ops import affine
from irkit.dialects.constants import constant, integer_of
from irkit.dialects.shared import mixed
from irkit.ir.affine import AffineMap, Binary
from irkit.ir.attributes import Number
from irkit.ir.core import Operation, Value
from irkit.ir.folds import Folded
from irkit.ir.structure import carried
from irkit.ir.types import INDEX


def _index(number: int) -> Operation:
    return constant(Number.of(number, INDEX), INDEX)


def _all_known(values: list[Value | int] | tuple[Value, ...]) -> list[int] | None:
    numbers = [number for value in values if (number := integer_of(value)) is not None]
    return numbers if len(numbers) == len(values) else None


def _evaluated(op: Operation, group: str, attribute: str) -> list[int] | None:
    results = op.attr(attribute, AffineMap).evaluate([integer_of(v) for v in op.group(group)])
    numbers = [result for result in results if isinstance(result, int)]
    return numbers if numbers and len(numbers) == len(results) else None


@affine.folder("apply min max")
def fold_affine_map(op: Operation) -> Folded | None:
    """A map of constants is evaluated now, and one that only passes an operand on is dropped."""
    map = op.attr("map", AffineMap)
    if op.name == "affine.apply" and not isinstance(only := map.results[0], int | Binary):
        return op.operands[map.operand_of(only)]
    numbers = _evaluated(op, "values", "map")
    return _index(max(numbers) if op.name == "affine.max" else min(numbers)) if numbers else None


def _trip_count(loop: Operation) -> int | None:
    lower = _evaluated(loop, "lower", "lowerBoundMap")
    upper = _evaluated(loop, "upper", "upperBoundMap")
    step = loop.attr("step", Number).integer
    return max(0, -((max(lower) - min(upper)) // step)) if lower and upper and step > 0 else None


@affine.folder("for")
def skip_trivial_loop(op: Operation) -> Folded | None:
    """The loop never runs, or does nothing but yield."""
    trips, end = _trip_count(op), op.body.terminator
    initial = {argument: value for value, argument, _ in carried(op)}
    if trips == 0:
        return list(initial.values()) or None
    if end.previous or not op.results or op.body.arguments[0] in end.operands:
        return None
    moved = [new for new, old in zip(end.operands, initial, strict=True) if new is not old]
    rotates = any(value in initial for value in moved)
    if moved and (trips is None or (rotates and trips > 1)):
        return None
    return [initial.get(value, value) for value in end.operands]


@affine.folder("delinearize_index linearize_index")
def fold_constant_index(op: Operation) -> Folded | None:
    """Constant indices are split or joined now."""
    joins = op.name == "affine.linearize_index"
    indices = op.group("parts" if joins else "linear")
    parts = len(indices if joins else op.results)
    if parts == 1:
        return indices[0]
    known, basis = _all_known(indices), _all_known(mixed(op, "basis", "static_basis"))
    if not known or not basis or min(basis) <= 0:
        return None
    sizes = basis[-(parts - 1) :]
    strides = [math.prod(sizes[i:]) for i in range(parts)]
    if joins:
        return _index(sum(index * stride for index, stride in zip(known, strides, strict=True)))
    inner = (known[0] // stride % size for stride, size in zip(strides[1:], sizes, strict=True))
    return [_index(part) for part in (known[0] // strides[0], *inner)]
