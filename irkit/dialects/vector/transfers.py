"""`vector.transfer_read` and `vector.transfer_write`."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from irkit.diagnostics.words import commas, count
from irkit.dialects.define import Violations
from irkit.dialects.shared import check_indices
from irkit.dialects.vector.ops import stated_vector, vector
from irkit.ir.affine import AffineMap, Dim
from irkit.ir.attributes import FALSE, TRUE, Array
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.memo import once_per_object
from irkit.ir.registry import Effect, Trait
from irkit.ir.types import I1, MemRefType, TensorType, VectorType, element_of, shape_of, width_of
from irkit.ir.views import OpView
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text

READ, WRITE = "vector.transfer_read", "vector.transfer_write"


class Transfer(OpView):
    """The parts that reads and writes have in common."""

    __slots__ = ("base", "in_bounds", "indices", "map", "mask", "value", "vector")
    names = (READ, WRITE)

    def __init__(self, op: Operation) -> None:
        self.op = op
        assert op.definition
        spans = op.definition.operands.spans(len(op.operands), op.attrs)
        self.base: Value = op.operands[spans["base"].start]
        self.indices = op.operands[spans["indices"]]
        self.mask = next(iter(op.operands[spans["mask"]]), None)
        self.value = op.result if op.name == READ else op.operands[0]
        self.vector = self.value.type_as(VectorType)
        self.map = op.attr("permutation_map", AffineMap)
        self.in_bounds = list(_flags(op.attr("in_bounds", Array)))

    @property
    def padding(self) -> Value:
        """Of a read."""
        return self.op.operand("padding")

    @property
    def is_whole(self) -> bool:
        """Whether it moves every element: no mask, and in bounds."""
        return self.mask is None and all(self.in_bounds)


@once_per_object
def _flags(in_bounds: Array) -> tuple[bool, ...]:
    return tuple(flag == TRUE for flag in in_bounds.items)


def flags_attribute(flags: Sequence[bool]) -> Array:
    return Array(tuple(TRUE if flag else FALSE for flag in flags))


def _default_map(base: Type, type: VectorType) -> AffineMap:
    rank = len(shape_of(base))
    if not rank and type.shape == (1,):
        return AffineMap(0, 0, (0,))
    return AffineMap.minor_identity(rank, type.rank - len(shape_of(element_of(base))))


@lru_cache(maxsize=256)
def mask_type(type: VectorType, map: AffineMap) -> VectorType:
    """A mask is in memory order, and has no dimension for a broadcast."""
    sizes = dict(zip(map.positions, type.dims, strict=False))
    dims = tuple(sizes[dim] for dim in range(map.dims) if dim in sizes)
    return VectorType.of_dims(dims or ((1, False),), I1)


def _complete(draft: OpDraft) -> None:
    base, type = draft.types["base"][0], stated_vector(draft, "value")
    map = draft.attrs.setdefault("permutation_map", _default_map(base, type))
    if not isinstance(map, AffineMap):
        raise draft.refuse(f"cannot have {map} as its `permutation_map`")
    if "in_bounds" not in draft.attrs:
        draft.attrs["in_bounds"] = flags_attribute([False] * len(map.results))
    if draft.operands["mask"]:
        draft.state("mask", mask_type(type, map))
    draft.state("padding", element_of(base))
    draft.state("tensor", [base] if isinstance(base, TensorType) else [])


def _verify(op: Operation) -> Violations:
    yield from check_indices(op)
    transfer = Transfer(op)
    base, map = transfer.base.type, transfer.map
    if any(position is not None and position < 0 for position in map.positions):
        yield f"needs a `permutation_map`, since {transfer.vector} outranks {base}"
    yield from _check_map(transfer)
    flags = op.attr("in_bounds", Array).items
    if len(flags) != len(map.results) or not {TRUE, FALSE}.issuperset(flags):
        yield f"needs {count(len(map.results), 'boolean')} in `in_bounds`"
    if transfer.mask and transfer.mask.type != mask_type(transfer.vector, map):
        yield f"needs a mask of {mask_type(transfer.vector, map)}, not {transfer.mask.type}"
    if op.name == READ and op.operand("padding").type != element_of(base):
        yield f"needs a padding of {element_of(base)}, not {op.operand('padding').type}"
    written = [base] if isinstance(base, TensorType) else []
    if op.name == WRITE and [result.type for result in op.results] != written:
        yield "gives the new tensor if it writes to one, and otherwise nothing"
    stored, row = row_bits(element_of(base)), row_bits(transfer.vector)
    if stored and row % stored:
        yield f"needs each row of {transfer.vector} to be whole elements of {base}"


def row_bits(type: Type) -> int:
    return width_of(type) * (type.shape[-1] if isinstance(type, VectorType) and type.rank else 1)


def _check_map(transfer: Transfer) -> Violations:
    base, map = transfer.base.type, transfer.map
    rank = transfer.vector.rank - len(shape_of(element_of(base)))
    if (map.dims, map.symbols, len(map.results)) != (len(shape_of(base)), 0, rank):
        yield f"needs a map from {base} to {transfer.vector}, unlike {map.body}"
    named = [result for result in map.results if result != 0 or transfer.op.name == WRITE]
    if len({result for result in named if isinstance(result, Dim)}) != len(named):
        zero = " or 0" if transfer.op.name == READ else ""
        yield f"needs a different dimension{zero} for each result of its map, unlike {map.body}"


def _print(op: Operation) -> tuple[str, ...]:
    transfer = Transfer(op)
    defaults = {
        "permutation_map": transfer.map.is_minor_identity,
        "in_bounds": not any(transfer.in_bounds),
    }
    implied = [name for name, is_default in defaults.items() if is_default]
    access = f"{transfer.base}[{commas(transfer.indices)}]"
    if op.name == READ:
        operands, types = [access, op.operand("padding")], [transfer.base.type, transfer.vector]
    else:
        operands, types = [transfer.value, access], [transfer.vector, transfer.base.type]
    return (
        f" {commas([*operands, *op.group('mask')])}{attrs_text(op, *implied)} : {commas(types)}",
    )


_SHARED: dict[str, Any] = {
    "attrs": {"permutation_map": AffineMap, "in_bounds": Array},
    "complete": _complete,
    "verify": _verify,
    "prints": _print,
}
vector.op(
    "transfer_read",
    "base:shaped indices:index* padding mask:mask? -> value:vector",
    "transfer_read base indices padding mask {} :base :value",
    Trait.ANY_SIZES,
    Trait.MASKABLE,
    effect=Effect.READ,
    **_SHARED,
)
vector.op(
    "transfer_write",
    "value:vector base:shaped indices:index* mask:mask? -> tensor?",
    "transfer_write value base indices mask {} :value :base",
    Trait.ANY_SIZES,
    Trait.MASKABLE,
    effect=lambda op: Effect.WRITE if isinstance(op.operands[1].type, MemRefType) else Effect.NONE,
    **_SHARED,
)
