"""Whether a mask makes up for a bounds check that mlir-opt drops."""

from __future__ import annotations

from irkit.dialects.constants import integer_of
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.core import Value
from irkit.ir.types import shape_of
from irkit.targets.common.reach import search
from irkit.targets.sme.emit import CREATE_MASK


def bounds_of(transfer: Transfer) -> dict[int, Value]:
    """The bound that a `create_mask` gives each dimension of the buffer."""
    around = mask_around(transfer.op)
    mask = around.operands[0] if around else transfer.mask
    maker = mask.defined_by(CREATE_MASK) if mask else None
    dims = sorted(dim for dim in transfer.map.positions if dim is not None)
    return dict(zip(dims, maker.operands, strict=False)) if maker else {}


def _is_size(value: Value, transfer: Transfer, dim: int) -> bool:
    if (size := integer_of(value)) is not None:
        return size == shape_of(transfer.base.type)[dim]
    if maker := transfer.base.defined_by("memref.subview", "memref.alloc", "memref.alloca"):
        shape, sizes = shape_of(transfer.base.type), maker.group("sizes")
        dynamic = shape[dim] is None and len(sizes) == shape.count(None)
        if dynamic and sizes[shape[:dim].count(None)] is value:
            return True
    query = value.defined_by("memref.dim")
    return bool(
        query and query.operands[0] is transfer.base and integer_of(query.operands[1]) == dim
    )


def _is_what_is_left(bound: Value, transfer: Transfer, dim: int) -> bool:
    size, index = shape_of(transfer.base.type)[dim], transfer.indices[dim]
    start, count = integer_of(index), integer_of(bound)
    if size is not None and start is not None and count is not None:
        return start + count <= size
    if difference := bound.defined_by("arith.subi", "index.sub"):
        return difference.operands[1] is index and _is_size(difference.operands[0], transfer, dim)
    return start == 0 and _is_size(bound, transfer, dim)


def _at_least(value: Value) -> tuple[Value, ...]:
    minimum = value.defined_by("arith.minsi", "index.mins")
    return minimum.operands if minimum else ()


def is_masked_inside(transfer: Transfer, dim: int) -> bool:
    """Whether the mask is known to end no later than dimension `dim` of the buffer."""
    bound = bounds_of(transfer).get(dim)
    limits = search([bound], _at_least) if bound else {}
    return any(_is_what_is_left(limit, transfer, dim) for limit in limits)


def unguarded(transfer: Transfer) -> list[int]:
    """The dimensions of the buffer in which only the transfer's own check keeps it inside."""
    return [
        dim
        for dim, inside in zip(transfer.map.positions, transfer.in_bounds, strict=True)
        if dim is not None and not inside and not is_masked_inside(transfer, dim)
    ]


def is_scaled(value: Value, at_least: int) -> bool:
    """Whether `value` is `vscale` times a constant of `at_least`."""
    product = value.defined_by("arith.muli", "index.mul")
    factors = product.operands if product else (value,)
    others = [integer_of(factor) for factor in factors if not factor.defined_by("vector.vscale")]
    return len(others) < len(factors) and (next(iter(others), 1) or 0) >= at_least
