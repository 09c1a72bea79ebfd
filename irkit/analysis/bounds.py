"""Proves that a transfer stays inside its buffer, or that a mask leaves nothing out."""

from collections.abc import Sequence

from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.linear import Linear
from irkit.dialects.vector.masks import mask_of
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.attributes import integers
from irkit.ir.core import Value
from irkit.ir.types import VectorType

BOXES = ("vector.create_mask", "vector.constant_mask")


def fits(analysis: IndexAnalysis, transfer: Transfer) -> list[bool | None]:
    """For each dimension of the vector: in bounds always, past the end at times, or unknown."""
    answers: list[bool | None] = []
    dims = zip(transfer.vector.dims, transfer.map.positions, transfer.in_bounds, strict=False)
    for size, dim, flag in dims:
        if flag or dim is None:
            answers.append(True)
            continue
        start, extent = analysis.of(transfer.indices[dim]), analysis.extent(*size)
        room = analysis.size(transfer.base, dim) - extent
        if start.minimum() >= 0 and start.at_most(room):
            answers.append(True)
        else:
            is_open = room.is_input or (start.is_input and room.minimum() >= 0)
            answers.append(None if is_open else False)
    return answers


def box_bounds(analysis: IndexAnalysis, mask: Value) -> list[Value | int] | None:
    """Where a box mask ends in each dimension: a number, if that is as good as the value."""

    def simplest(bound: Value, size: int) -> Value | int:
        form = analysis.of(bound)
        return form.minimum() if form.number is not None or form.minimum() >= size else bound

    if op := mask.defined_by("vector.create_mask"):
        return list(map(simplest, op.operands, mask.type_as(VectorType).shape or (1,)))
    op = mask.defined_by("vector.constant_mask")
    return list(integers(op.attrs["mask_dim_sizes"])) if op else None


def covers(bounds: Sequence[Value | int], sizes: Sequence[int]) -> bool:
    return all(isinstance(b, int) and b >= size for b, size in zip(bounds, sizes, strict=False))


def mask_limits(transfer: Transfer) -> dict[int, Value]:
    """The bound that a `create_mask` gives each dimension of the buffer."""
    mask = mask_of(transfer.op)
    maker = mask.defined_by("vector.create_mask") if mask else None
    dims = sorted(dim for dim in transfer.map.positions if dim is not None)
    return dict(zip(dims, maker.operands, strict=False)) if maker else {}


def is_masked_inside(analysis: IndexAnalysis, transfer: Transfer, dim: int) -> bool:
    """Whether the mask is known to end no later than dimension `dim` of the buffer."""
    if not (limit := mask_limits(transfer).get(dim)):
        return False
    left = analysis.size(transfer.base, dim) - analysis.of(transfer.indices[dim])
    # A bound below 1 leaves no element on, wherever the transfer starts.
    return analysis.of(limit).at_most(analysis.arithmetic.max(left, Linear(0)))


def unguarded(analysis: IndexAnalysis, transfer: Transfer) -> list[int]:
    """The dimensions of the buffer in which only the transfer's own check keeps it inside."""
    dims = zip(transfer.map.positions, fits(analysis, transfer), strict=True)
    return [
        dim
        for dim, inside in dims
        if dim is not None and not inside and not is_masked_inside(analysis, transfer, dim)
    ]


def never_overlap(analysis: IndexAnalysis, one: Transfer, other: Transfer) -> bool:
    """Whether two transfers on one view share no element."""

    def ends_before(first: Transfer, second: Transfer, dim: int) -> bool:
        sizes = dict(zip(first.map.positions, first.vector.dims, strict=False))
        end = analysis.of(first.indices[dim]) + analysis.extent(*sizes.get(dim, (1, False)))
        return end.at_most(analysis.of(second.indices[dim]))

    dims = range(len(one.indices)) if one.base is other.base else ()
    return any(ends_before(one, other, dim) or ends_before(other, one, dim) for dim in dims)
