"""Whether `nvgpu.mma.sync` and `nvgpu.ldmatrix` get all the way to PTX."""

from collections.abc import Iterator, Sequence

from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.launches import Blocks
from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Reason
from irkit.dialects.nvgpu import LDMATRIX, MMA_SYNC
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.attributes import Number, integers
from irkit.ir.core import Operation, Value
from irkit.ir.structure import function_of
from irkit.ir.types import F32, MemRefType, element_of, width_of
from irkit.targets.common.downstream import BackendContext
from irkit.targets.mma.backends import check_other_vendors, nvvm, warps
from irkit.targets.mma.backends.chips import check_kernels
from irkit.targets.mma.backends.commands import Commands
from irkit.targets.mma.backends.memory import Alignments, misalignment
from irkit.targets.nvgpu.hardware import HARDWARE, MMA_SYNC_INSTRUCTIONS

TF32_NOT_ENABLED = declare(
    "nvvm-tf32-not-enabled",
    "downstream",
    "f32 needs consent to tf32",
    "If 10 bits of mantissa will do, add `tf32Enabled` after this pass, as "
    "`--test-nvgpu-mmasync-f32-to-tf32-patterns=precision=tf32` does.",
)
LDMATRIX_BLOCKS = declare(
    "nvvm-ldmatrix-blocks",
    "downstream",
    "too much for one `ldmatrix`",
    "Read each operand of a contract by itself, in the size that the contract takes.",
)

SUB_BYTE_ADDRESS = declare(
    "nvvm-sub-byte-address",
    "downstream",
    "addressed by bytes, loaded packed",
    "Use i8, or give the buffer packed addresses with a narrow-type emulation of your own.",
)
_MOVES = ("vector.load", "vector.store", "memref.load")
_ROWS = Alignments("ldmatrix", start=16, stride=16)


def check_backend(context: BackendContext) -> None:
    if not context.has_output:
        return
    commands = Commands(
        context, "--convert-vector-to-gpu=use-nvgpu=true", "--convert-nvgpu-to-nvvm"
    )

    def address(op: Operation) -> list[Value]:
        """That of the whole tile. Each lane adds its own part to it."""
        transfer = Transfer.of(context.origin(op))
        return [transfer.base, *transfer.indices] if transfer else []

    moves = (op for op in context.ops if op.is_a(*_MOVES) and address(op) and op.made_by)
    made = {*moves, *(op for op in context.ops if op.is_a(LDMATRIX, MMA_SYNC))}
    converted = warps.check(context, commands, [op for op in context.ops if op in made], address)
    if bound := context.bound_for("nvvm", converted):
        _check_nvvm(context, commands, bound)
    check_other_vendors(context, commands, [op for op in converted if op.is_a(MMA_SYNC)])


def _check_nvvm(
    context: BackendContext, commands: Commands, converted: Sequence[Operation]
) -> None:
    spoken_for = set()
    for op in converted:
        for reason in _product(op) if op.is_a(MMA_SYNC) else ():
            context.add(op, reason, commands.to_ptx(op), (function_of(op), reason.message))
            spoken_for |= set(op.operands) if reason.code is not TF32_NOT_ENABLED else set()
    analysis = IndexAnalysis()
    for op in converted:
        # Only NVVM takes these ops, so what goes wrong there in silence counts with no flag.
        if op.is_a(LDMATRIX) and op.result not in spoken_for:
            for reason in _load(op, context.origin(op), analysis, context.blocks_of(op)):
                counts = reason.code is not LDMATRIX_BLOCKS
                context.add(op, reason, commands.to_ptx(op)._replace(counts=counts))
        if (transfer := Transfer.of(context.origin(op))) and width_of(transfer.vector) < 8:
            message = (
                f"LLVM gives each {transfer.vector.element} of {transfer.base} a whole byte, but "
                "moves a vector of them packed, so the kernel multiplies the wrong elements"
            )
            backend = commands.to_ptx(op)._replace(counts=True)
            context.add(op, Reason(SUB_BYTE_ADDRESS, message), backend, transfer.base)
    check_kernels(context, commands, converted, MMA_SYNC_INSTRUCTIONS)


def _product(op: Operation) -> Iterator[Reason]:
    elements = [element_of(operand.type) for operand in op.operands]
    m, n, k = integers(op.attrs["mmaShape"])
    if reason := nvvm.missing_instruction(
        "mma.sync", HARDWARE.shapes, [*map(str, elements)], (m, n, k)
    ):
        yield reason
    if elements[0] == F32 and "tf32Enabled" not in op.attrs:
        message = (
            "the tensor cores multiply f32 only as tf32, which this pass never allows; the next "
            "one leaves the `nvgpu.mma.sync` in place, and the translation then fails"
        )
        yield Reason(TF32_NOT_ENABLED, message)


def _load(
    op: Operation, origin: Operation, analysis: IndexAnalysis, of_kernel: Blocks
) -> Iterator[Reason]:
    blocks = op.attr("numTiles", Number).integer
    if blocks not in (1, 2, 4):
        message = f"this loads {blocks} blocks of 8 rows, but NVVM's `ldmatrix` loads 1, 2 or 4"
        yield Reason(LDMATRIX_BLOCKS, message)
    if origin.is_a(READ):
        read = Transfer(origin)
        strides = read.base.type_as(MemRefType).strides or ()
        stride = strides[min(position or 0 for position in read.map.positions)]
        yield from misalignment(read.base, read.indices, stride or 0, _ROWS, analysis, of_kernel)
