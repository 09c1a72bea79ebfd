"""What NVIDIA's matrix loads and stores ask of memory. mlir-opt checks almost none of it."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.alignment import misaligned
from irkit.analysis.indices import IndexAnalysis
from irkit.diagnostics.findings import Reason
from irkit.dialects.hardware import is_workgroup, space_of
from irkit.ir.attributes import Number
from irkit.ir.core import Operation, Value
from irkit.ir.types import MemRefType, width_of
from irkit.targets.mma.backends import codes
from irkit.targets.mma.backends.fragments import moved_by

_SHARED_SPACES = (0, 1, 3, "global", "workgroup")
_UNDEFINED = "mlir-opt emits the PTX without complaint, but it is undefined on the GPU"


class Alignments(NamedTuple):
    """The bytes that an instruction's first address and row stride must be multiples of."""

    instruction: str
    start: int
    stride: int


def wmma_faults(transfer: Operation, analysis: IndexAnalysis) -> Iterator[Reason]:
    base, type = transfer.operand("base"), moved_by(transfer)
    space = space_of(base.type_as(MemRefType))
    on_stack = allocation_of(base).defined_by("memref.alloca") and not is_workgroup(base.type)
    if on_stack or space not in _SHARED_SPACES:
        silent = space == "private" or space in _SHARED_SPACES
        where = "private to each thread" if silent else f"in memory space {space}"
        message = f"{base} is {where}, but `wmma` needs memory that the warp shares"
        yield Reason(codes.NVVM_MEMORY_SPACE, message + (f"; {_UNDEFINED}" if silent else ""))
    # PTX asks 8-bit operands only for the size of a lane's share.
    share = max(1, min(16, type.shape[0] * type.shape[1] // 32))
    needs = (
        Alignments("wmma", share, share)
        if width_of(type.element) == 8
        else Alignments("wmma", 32, 16)
    )
    stride = transfer.attr("leadDimension", Number).integer
    yield from misalignment(base, transfer.group("indices"), stride, needs, analysis)


def misalignment(
    base: Value, indices: Sequence[Value], stride: int, needs: Alignments, analysis: IndexAnalysis
) -> Iterator[Reason]:
    """`stride` is in elements."""
    bits = width_of(base.type)
    if stride * bits % (8 * needs.stride):
        message = (
            f"the rows of {base} are {stride} elements or {stride * bits / 8:.15g} bytes apart, "
            f"but `{needs.instruction}` needs a multiple of {needs.stride} bytes; {_UNDEFINED}"
        )
        padded = stride + -stride % max(1, 8 * needs.stride // bits)
        help = f"Pad the rows to {padded} elements, or copy the tile to aligned workgroup memory."
        yield Reason(codes.NVVM_ROW_STRIDE, message, help)
    elif start := misaligned(analysis, base, indices, needs.start):
        message = (
            f"this tile starts {start.offset} bytes into its buffer{start.when}, but "
            f"`{needs.instruction}` needs a multiple of {needs.start}; {_UNDEFINED}"
        )
        yield Reason(codes.NVVM_TILE_ADDRESS, message)
