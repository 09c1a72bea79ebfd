"""Faults that belong to no pattern of the pass."""

from collections.abc import Iterator

from irkit.analysis.bounds import is_masked_inside
from irkit.analysis.indices import IndexAnalysis
from irkit.diagnostics.findings import Reason, Related
from irkit.dialects.constants import integer_of
from irkit.dialects.hardware import MOST_VSCALE
from irkit.dialects.vector.transfer_folds import are_disjoint
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.attributes import TRUE, Array
from irkit.ir.core import Operation, Value
from irkit.ir.folds import Folded, InPlace
from irkit.ir.types import FunctionType, shape_of
from irkit.targets.common.codes import REJECTED
from irkit.targets.sme import codes
from irkit.targets.sme.tiling import is_decomposable

_VSCALES = [2**power for power in range(1, MOST_VSCALE.bit_length())]


def fold_hazards(analysis: IndexAnalysis, op: Operation, folded: Folded) -> Iterator[Reason]:
    """The folds of transfers take vscale to be 1."""
    if op.is_a(READ, WRITE) and isinstance(folded, InPlace):
        flags = folded.attrs["in_bounds"]
        assert isinstance(flags, Array)
        yield from _static_bounds(analysis, Transfer(op), flags)
    elif op.is_a(READ) and isinstance(folded, Value):
        yield from _overlaps(Transfer(op), folded)


def _overlaps(read: Transfer, forwarded: Value) -> Iterator[Reason]:
    """The read gets what an earlier write gave the tensor, past writes that seem to lie apart."""
    tensor = read.base
    while op := tensor.defined_by(WRITE):
        write = Transfer(op)
        if (write.value, write.indices) == (forwarded, read.indices):
            return
        if vscale := next((v for v in _VSCALES if not are_disjoint(write, read, v)), None):
            yield Reason(
                codes.SCALABLE_OVERLAP_FOLD,
                f"mlir-opt replaces this read by {forwarded}, since line {op.place.line} writes "
                f"elsewhere at vscale 1, but at vscale {vscale} the two overlap",
                related=(Related(op.place, "the write"),),
            )
            return
        tensor = write.base


def _static_bounds(analysis: IndexAnalysis, transfer: Transfer, flags: Array) -> Iterator[Reason]:
    for number in sorted(transfer.vector.scalable):
        dim = transfer.map.positions[number] if number < len(flags.items) else None
        if dim is None or transfer.in_bounds[number] or flags.items[number] != TRUE:
            continue
        size, start = shape_of(transfer.base.type)[dim], integer_of(transfer.indices[dim])
        assert size is not None and start is not None
        length = transfer.vector.shape[number]
        vscale = next((each for each in _VSCALES if start + length * each > size), None)
        if vscale and not is_masked_inside(analysis, transfer, dim):
            does = "reads" if transfer.op.name == READ else "writes"
            yield Reason(
                codes.STATIC_BOUNDS_FOLD,
                f"mlir-opt sets `in_bounds` since {length} elements from index {start} fit the "
                f"{size} of {transfer.base}, but at vscale {vscale} this {does} {length * vscale}",
            )


def stale_constants(root: Operation) -> Iterator[tuple[Operation, Reason]]:
    for op in root.walk():
        type = op.result.type if op.is_a("func.constant") else None
        if isinstance(type, FunctionType) and any(map(is_decomposable, type.inputs + type.results)):
            message = f"the pass splits the signature of {op.attrs['value']}, but not this type"
            yield op, Reason(codes.FUNC_CONSTANT_STALE, f"{message}; {REJECTED}")
