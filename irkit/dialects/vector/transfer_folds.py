"""Folds of reads and writes. These decide whether a transfer blocks its chain."""

from irkit.dialects.constants import integer_of
from irkit.dialects.shared import bypass_casts, bypass_tensor_casts
from irkit.dialects.vector.masks import is_all_true
from irkit.dialects.vector.ops import vector
from irkit.dialects.vector.transfers import READ, WRITE, Transfer, flags_attribute
from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation
from irkit.ir.folds import Folded, InPlace
from irkit.ir.signature import SEGMENTS
from irkit.ir.types import I32, TensorType, shape_of


def _same_window(one: Transfer, other: Transfer) -> bool:
    return (one.indices, one.vector, one.map) == (other.indices, other.vector, other.map)


def are_disjoint(one: Transfer, other: Transfer, vscale: int = 1) -> bool:
    """Whether constant indices show that two transfers on one buffer share no element.

    mlir-opt's folds take `vscale` to be 1.
    """
    if one.vector != other.vector or one.map != other.map:
        return False
    sizes = (size * vscale if scales else size for size, scales in one.vector.dims)
    extents = dict(zip(one.map.positions, sizes, strict=False))
    for dim, pair in enumerate(zip(one.indices, other.indices, strict=False)):
        first, second = map(integer_of, pair)
        if first is not None and second is not None and abs(first - second) >= extents.get(dim, 1):
            return True
    return False


@vector.folder("transfer_read")
def forward_written_vector(op: Operation) -> Folded | None:
    """Reading back from a tensor what was just written there gives the written vector."""
    if not op.operands[0].defined_by(WRITE):
        return None
    read = Transfer(op)
    tensor = read.base
    while earlier := tensor.defined_by(WRITE):
        write = Transfer(earlier)
        if write.is_whole and read.mask is None and _same_window(write, read):
            return write.value
        if not are_disjoint(write, read):
            break
        tensor = write.base
    return None


@vector.folder("transfer_write")
def drop_write_back(op: Operation) -> Folded | None:
    """Writing to a tensor what was read from there, or all of a like tensor, gives that tensor."""
    source = op.operands[0].defined_by(READ) if op.results else None
    if not source:
        return None
    write, read = Transfer(op), Transfer(source)
    if read.mask or write.mask:
        return None
    if read.base is write.base and _same_window(read, write):
        return read.base
    copies_all = read.base.type == write.base.type and all(
        each.is_whole
        and each.map.is_minor_identity
        and each.vector.shape == each.base.type_as(TensorType).shape
        and all(integer_of(index) == 0 for index in each.indices)
        for each in (read, write)
    )
    return read.base if copies_all and read.vector.rank else None


def _fits(transfer: Transfer, result: int, dim: int) -> bool:
    size, start = shape_of(transfer.base.type)[dim], integer_of(transfer.indices[dim])
    return size is not None and start is not None and start + transfer.vector.shape[result] <= size


@vector.folder("transfer_read transfer_write")
def infer_in_bounds(op: Operation) -> Folded | None:
    """A constant index and a static size show that a dimension stays in bounds."""
    transfer = Transfer(op)
    if all(transfer.in_bounds):
        return None
    positions = transfer.map.positions
    flags = [
        flag or (dim is not None and _fits(transfer, result, dim))
        for result, (flag, dim) in enumerate(zip(transfer.in_bounds, positions, strict=True))
    ]
    if all(flag or dim is None for flag, dim in zip(flags, positions, strict=True)):
        flags = [True] * len(flags)
    if flags == transfer.in_bounds:
        return None
    return InPlace(op.operands, {**op.attrs, "in_bounds": flags_attribute(flags)})


@vector.folder("transfer_read transfer_write")
def drop_full_mask(op: Operation) -> Folded | None:
    """A constant mask that is all true masks nothing."""
    mask = op.optional("mask")
    if mask is None or not is_all_true(mask):
        return None
    segments = IntArray((*op.attr(SEGMENTS, IntArray).values[:-1], 0), I32)
    return InPlace(op.operands[:-1], {**op.attrs, SEGMENTS: segments})


vector.folder("transfer_read transfer_write load store maskedload maskedstore")(bypass_casts)
vector.folder("transfer_read")(bypass_tensor_casts)
