"""Along which of its own dimensions a vector varies, and what a factor is before it is spread."""

from irkit.analysis.matmuls.flow import unmasked
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.attributes import Dense, IntArray
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.types import VectorType, element_of, shape_of

EXTENSIONS = ("arith.extf", "arith.extsi", "arith.extui")
# These only move elements about.
MOVES = (
    *("vector.broadcast", "vector.shape_cast", "vector.transpose", "vector.extract"),
    *("vector.extract_strided_slice", "vector.scalable.extract"),
)
_DEEPEST = 12


def varying_dims(value: Value, depth: int = _DEEPEST) -> frozenset[int]:
    """All its dimensions but those that are known to repeat one element."""
    value = unmasked(value)
    op, every = value.op, frozenset(range(len(shape_of(value.type))))
    if not (op and every and depth and op.definition):
        return every
    if op.is_a(READ):
        return frozenset(
            d for d, source in enumerate(Transfer(op).map.positions) if source is not None
        )
    if op.has(Trait.CONSTANT):
        elements = op.attrs.get("value")
        return frozenset() if isinstance(elements, Dense) and elements.splat else every
    if op.has(Trait.ELEMENTWISE) and len(op.operands) < 3:
        return frozenset().union(*(varying_dims(each, depth // 2) for each in op.operands))
    if op.is_a(*MOVES) and (sources := _source_dims(op)) is not None:
        varying = varying_dims(op.operands[0], depth - 1)
        return frozenset(dim for dim, source in sources.items() if source in varying)
    return every


def _source_dims(op: Operation) -> dict[int, int] | None:
    """For each dimension of the result that has one, that of the operand."""
    before, after = (_dims(value) for value in (op.operands[0], op.result))
    added = len(after) - len(before)
    if op.is_a("vector.transpose"):
        return dict(enumerate(op.attr("permutation", IntArray).values))
    if op.is_a("vector.broadcast"):
        return {d + added: d for d, size in enumerate(before) if size == after[d + added]}
    if op.is_a("vector.shape_cast"):
        old, new = (
            [d for d, size in enumerate(each) if size != (1, False)] for each in (before, after)
        )
        same = [before[dim] for dim in old] == [after[dim] for dim in new]
        return dict(zip(new, old, strict=True)) if same else None
    return {dim: dim - added for dim in range(len(after))}


def _dims(value: Value) -> tuple[tuple[int, bool], ...]:
    return value.type.dims if isinstance(value.type, VectorType) else ()


def narrow_type(value: Value) -> str:
    """The element type of a factor before any extension."""
    for _ in range(_DEEPEST):
        if not (op := value.defined_by(*EXTENSIONS, *MOVES)):
            break
        value = op.operands[0]
    return str(element_of(value.type))


def extracted(value: Value) -> tuple[Value, tuple[int, ...]] | None:
    """The vector and the position that `value` is taken from, before it is extended or spread."""
    position: tuple[int, ...] = ()
    for _ in range(_DEEPEST):
        if op := value.defined_by("vector.extract"):
            position = (*op.attr("static_position", IntArray).values, *position)
        elif op := value.defined_by("vector.to_elements"):
            position = (op.results.index(value), *position)
        elif position or not (op := value.defined_by(*EXTENSIONS, "vector.broadcast")):
            break
        value = op.operands[0]
    return (value, position) if position else None
