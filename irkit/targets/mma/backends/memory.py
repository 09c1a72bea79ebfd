"""What NVIDIA's matrix loads and stores ask of memory. mlir-opt checks almost none of it.

The PTX ISA, under "Matrix Storage for WMMA", wants each row aligned to the size of a lane's
fragment: 32 bytes for f16. The CUDA C++ Programming Guide, under "Warp Matrix Functions", wants
a start at a multiple of 32 bytes and a stride of a multiple of 16. What breaks both is a fault.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of, identity_of
from irkit.analysis.alignment import misaligned
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.launches import Blocks, bytes_of
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import count
from irkit.dialects.hardware import is_workgroup, space_of
from irkit.ir.attributes import Array, Dictionary, Number, SymbolRef
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of, scope_of
from irkit.ir.types import FunctionType, MemRefType, element_bytes, width_of
from irkit.targets.mma.backends import codes
from irkit.targets.mma.backends.fragments import moved_by

_SHARED_SPACES = (0, 1, 3, "global", "workgroup")
# By the element type, and whether it is a sum, the fragments of which a lane has 32 bytes.
_OF_32_BYTES = (("f16", False), ("f32", True), ("i32", True))
_UNDEFINED = "mlir-opt emits the PTX without complaint, but it is undefined on the GPU"


class Alignments(NamedTuple):
    """The bytes that an instruction's first address and row stride must be multiples of."""

    instruction: str
    start: int
    stride: int


def _wmma_alignments(transfer: Operation) -> Alignments:
    type = moved_by(transfer)
    if width_of(type.element) != 8:
        return Alignments("wmma", 32, 16)
    # In shared memory ptxas loads bytes with the instruction of `ldmatrix`, whose rows have 16.
    share = 16 if is_workgroup(transfer.operand("base").type) else math.prod(type.shape) // 32
    return Alignments("wmma", *[max(1, min(16, share))] * 2)


def wmma_faults(transfer: Operation, analysis: IndexAnalysis, blocks: Blocks) -> Iterator[Reason]:
    base = transfer.operand("base")
    yield from _unshared(base, scope_of(transfer))
    stride, needs = transfer.attr("leadDimension", Number).integer, _wmma_alignments(transfer)
    yield from misalignment(base, transfer.group("indices"), stride, needs, analysis, blocks)


def _unshared(base: Value, kernel: Operation) -> Iterator[Reason]:
    space, maker = space_of(base.type_as(MemRefType)), allocation_of(base).op
    # The look-ahead makes up buffers, and a kernel may use one that the host has allocated.
    is_own = maker and not maker.made_by and scope_of(maker) is kernel
    is_allocated = maker and maker.is_a("memref.alloca", "memref.alloc") and is_own
    if is_allocated or space not in _SHARED_SPACES:
        silent = space == "private" or space in _SHARED_SPACES
        where = "private to each thread" if silent else f"in memory space {space}"
        if is_allocated and maker and is_workgroup(base.type):
            where = f"{where}, since NVVM ignores the memory space of a `{maker.name}`"
        message = f"{base} is {where}, but `wmma` needs memory that the warp shares"
        yield Reason(codes.NVVM_MEMORY_SPACE, message + (f"; {_UNDEFINED}" if silent else ""))


def misalignment(
    base: Value,
    indices: Sequence[Value],
    stride: int,
    needs: Alignments,
    analysis: IndexAnalysis,
    blocks: Blocks,
) -> Iterator[Reason]:
    """`stride` is in elements."""
    bits = width_of(base.type)
    if stride * bits % (8 * needs.stride):
        message = (
            f"the rows of {base} are {stride} elements or {stride * bits / 8:.15g} bytes apart, "
            f"but `{needs.instruction}` needs a multiple of {needs.stride} bytes; {_UNDEFINED}"
        )
        padded = stride + -stride % max(1, 8 * max(needs.start, 16) // bits)
        help = f"Pad the rows to {padded} elements, or copy the tile to aligned workgroup memory."
        yield Reason(codes.NVVM_ROW_STRIDE, message, help)
    elif start := misaligned(analysis, base, indices, needs.start):
        message = (
            f"this tile starts {start.offset} bytes into its buffer{start.when}, but "
            f"`{needs.instruction}` needs a multiple of {needs.start}; {_UNDEFINED}"
        )
        yield Reason(codes.NVVM_TILE_ADDRESS, message)
    elif is_workgroup(base.type):
        yield from _displaced(allocation_of(base), needs, blocks)


def _declared_alignment(buffer: Value) -> int | None:
    """In bytes. LLVM aligns a buffer only for one element, unless the IR says more."""
    op, stated = definer_of(buffer), None
    if op.is_a("memref.get_global"):
        name = op.attr("name", SymbolRef).path[-1]
        around = (each for parent in op.ancestors() for each in parent.children())
        if not (declared := next((each for each in around if each.symbol == name), None)):
            return None
        stated = declared.attrs.get("alignment")
    elif isinstance(listed := op.attrs.get("workgroup_attrib_attrs"), Array) and op.symbol:
        position = op.body.arguments.index(buffer) - len(
            op.attr("function_type", FunctionType).inputs
        )
        own = listed.items[position : position + 1]
        stated = next(
            (dict(d.entries).get("llvm.align") for d in own if isinstance(d, Dictionary)), None
        )
    elif buffer.op:
        return None
    return stated.integer if isinstance(stated, Number) else element_bytes(buffer.type)


def _displaced(buffer: Value, needs: Alignments, blocks: Blocks) -> Iterator[Reason]:
    """ptxas packs a kernel's static shared buffers one after the other, from an aligned start."""
    buffers = {identity_of(each): each for each in blocks.shared_buffers}
    own = _declared_alignment(buffer) if buffers.pop(identity_of(buffer), None) else None
    odd = [each for each in buffers.values() if bytes_of(each.type_as(MemRefType)) % needs.start]
    if own and own % needs.start and odd:
        size = count(bytes_of(odd[0].type_as(MemRefType)), "byte")
        message = (
            f"{buffer} is aligned to only {count(own, 'byte')}, and may be placed after the {size} "
            f"of {odd[0]}, but `{needs.instruction}` needs a multiple of {needs.start}; "
            f"{_UNDEFINED}"
        )
        yield Reason(codes.NVVM_SHARED_ALIGNMENT, message)


def outside_isa(transfer: Operation) -> Reason | None:
    """A stride that the CUDA guide allows, or that upstream relies on, and the PTX ISA does not."""
    type, stride = moved_by(transfer), transfer.attr("leadDimension", Number).integer
    row, apart = (
        type.shape[0 if "transpose" in transfer.attrs else 1],
        stride * width_of(type.element) // 8,
    )
    if stride < row:
        message = (
            f"the rows of this tile are {stride} elements apart, and the PTX ISA leaves "
            f"`wmma` undefined if that is less than the {row} of one row"
        )
        return Reason(codes.NVVM_OUTSIDE_ISA, message)
    is_wide = (str(type.element), type.role == "COp") in _OF_32_BYTES
    if is_wide and apart % 32 == 16:
        message = (
            f"the rows are {apart} bytes apart; the CUDA guide allows any multiple of 16, but the "
            "PTX ISA asks for a multiple of 32"
        )
        return Reason(codes.NVVM_OUTSIDE_ISA, message)
    return None


def shared_bytes(blocks: Blocks) -> int:
    return sum(bytes_of(buffer.type_as(MemRefType)) for buffer in blocks.shared_buffers)
