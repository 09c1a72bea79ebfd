"""Proves that a transfer stays inside its buffer, or that its mask leaves nothing out."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from irkit.dialects.constants import integer_of
from irkit.dialects.hardware import known_size
from irkit.dialects.memref.folds import fold_known_size
from irkit.dialects.shared import mixed
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.affine import AffineMap, Binary, Expr
from irkit.ir.attributes import Number, integers, last_word_of
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of
from irkit.ir.types import INDEX, VectorType, shape_of
from irkit.repair.editor import Index, scope_of

BOXES = ("vector.create_mask", "vector.constant_mask")
PARALLEL_LOOPS = ("scf.parallel", "scf.forall")
_DEPTH = 12
_ARITHMETIC = {
    "arith.addi": "+",
    "arith.subi": "-",
    "arith.muli": "*",
    "arith.divui": "floordiv",
    "arith.divsi": "floordiv",
    "arith.remui": "mod",
    "arith.remsi": "mod",
    "arith.minsi": "min",
    "arith.maxsi": "max",
}
_IDS = {"gpu.thread_id": "block", "gpu.block_id": "grid"}
# The arguments of a `gpu.launch` start with these ids, and its operands end up giving their sizes.
_LAUNCH_IDS = ("grid_x", "grid_y", "grid_z", "block_x", "block_y", "block_z")


class Span(NamedTuple):
    """An index lies from `low` to `high`, and is a multiple of `step`."""

    low: int
    high: int
    step: int


def _point(number: int) -> Span:
    return Span(number, number, abs(number))


def _combined(operator: str, a: Span | None, b: Span | None) -> Span | None:
    if a is None or b is None:
        return None
    step = math.gcd(a.step, b.step)
    if operator == "+":
        span = Span(a.low + b.low, a.high + b.high, step)
    elif operator == "-":
        span = Span(a.low - b.high, a.high - b.low, step)
    elif operator == "*":
        corners = [x * y for x in a[:2] for y in b[:2]]
        span = Span(min(corners), max(corners), a.step * b.step)
    elif operator in ("min", "max"):
        choose = min if operator == "min" else max
        span = Span(choose(a.low, b.low), choose(a.high, b.high), step)
    elif a.low < 0 or b.low != b.high or b.low < 1:
        return None
    elif operator == "mod":
        span = Span(0, min(a.high, b.low - step), step)
    else:
        span = Span(a.low // b.low, (a.high + (b.low - 1) * (operator == "ceildiv")) // b.low, 1)
    return span if max(-span.low, span.high) < 2**31 else None  # an index may have 32 bits


def _of_expr(expr: Expr, map: AffineMap, operands: list[Span | None]) -> Span | None:
    if isinstance(expr, Binary):
        sides = (_of_expr(side, map, operands) for side in (expr.left, expr.right))
        return _combined(expr.operator, *sides)
    return _point(expr) if isinstance(expr, int) else operands[map.operand_of(expr)]


def _of_map(map: AffineMap, values: tuple[Value, ...], choice: str, depth: int) -> Span | None:
    operands = [span_of(value, depth) for value in values]
    span, *others = (_of_expr(result, map, operands) for result in map.results)
    for other in others:
        span = _combined(choice, span, other)
    return span


def _of_counter(lower: Span | None, upper: Span | None, step: Span | None) -> Span | None:
    if not (lower and upper and step) or lower.low < 0 or step.low < 1 or upper.low < 0:
        return None
    multiple = math.gcd(lower.step, step.step)
    last = (upper.high - 1) // multiple * multiple
    if lower.low == lower.high and step.low == step.high:
        last = lower.low + (upper.high - 1 - lower.low) // step.low * step.low
    return Span(lower.low, max(last, lower.low), multiple)


def _of_argument(value: Value, op: Operation, depth: int) -> Span | None:
    position = op.body.arguments.index(value) if value in op.body.arguments else len(_LAUNCH_IDS)
    if op.is_a("scf.for") and position == 0:
        return _of_counter(*(span_of(bound, depth) for bound in op.operands[:3]))
    if op.is_a("scf.parallel"):
        return _of_counter(
            *(span_of(op.group(group)[position], depth) for group in ("lower", "upper", "step"))
        )
    if op.is_a("scf.forall"):
        groups = ("LowerBound", "UpperBound", "Step")
        return _of_counter(
            *(span_of(mixed(op, group, f"static{group}")[position], depth) for group in groups)
        )
    if op.is_a("affine.for") and position == 0:
        lower, upper = (
            _of_map(op.attr(f"{end}BoundMap", AffineMap), op.group(end), choice, depth)
            for end, choice in (("lower", "max"), ("upper", "min"))
        )
        return _of_counter(lower, upper, _point(op.attr("step", Number).integer))
    if op.is_a("gpu.launch") and position < len(_LAUNCH_IDS):
        return _of_counter(_point(0), span_of(op.operand(_LAUNCH_IDS[position]), depth), _point(1))
    return None


def span_of(value: Index, depth: int = _DEPTH) -> Span | None:
    if (number := integer_of(value)) is not None:
        return _point(number)
    assert isinstance(value, Value)
    op = definer_of(value)
    if not depth or value.type != INDEX:
        return None
    if value.op is None:
        return _of_argument(value, op, depth - 1)
    if op.is_a(*_ARITHMETIC):
        return _combined(_ARITHMETIC[op.name], *(span_of(v, depth - 1) for v in op.operands))
    if op.is_a("affine.apply", "affine.min", "affine.max"):
        return _of_map(op.attr("map", AffineMap), op.operands, op.name[-3:], depth - 1)
    if op.is_a("memref.dim") and isinstance(size := fold_known_size(op), Value | Operation):
        return span_of(size if isinstance(size, Value) else size.result, depth - 1)
    if op.is_a(*_IDS) and (sizes := known_size(scope_of(op), _IDS[op.name])):
        return Span(0, sizes["xyz".index(last_word_of(op.attrs["dimension"]))] - 1, 1)
    return None


def bounds_of(mask: Value) -> list[Index] | None:
    """Where a box mask ends in each dimension: a number, if that is as good as the value."""

    def settled(bound: Value, size: int) -> Index:
        span = span_of(bound)
        return span.low if span and (span.low == span.high or span.low >= size) else bound

    if op := mask.defined_by("vector.create_mask"):
        return list(map(settled, op.operands, mask.type_as(VectorType).shape or (1,)))
    op = mask.defined_by("vector.constant_mask")
    return list(integers(op.attrs["mask_dim_sizes"])) if op else None


def covers(bounds: Sequence[Index], sizes: Sequence[int]) -> bool:
    return all(isinstance(b, int) and b >= size for b, size in zip(bounds, sizes, strict=False))


def fits(transfer: Transfer) -> list[bool | None]:
    """For each dimension of the vector: in bounds always, past the end at times, or unknown."""
    sizes = shape_of(transfer.base.type)
    answers: list[bool | None] = []
    for (extent, scales), dim, flag in zip(
        transfer.vector.dims, transfer.map.positions, transfer.in_bounds, strict=False
    ):
        if flag or dim is None:
            answers.append(True)
        elif scales or (size := sizes[dim]) is None:
            answers.append(None)
        elif span := span_of(transfer.indices[dim]):
            answers.append(span.low >= 0 and span.high + extent <= size)
        else:
            answers.append(None if extent <= size else False)
    return answers
