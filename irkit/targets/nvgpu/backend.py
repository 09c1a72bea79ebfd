"""Whether `nvgpu.mma.sync` and `nvgpu.ldmatrix` get all the way to PTX."""

from collections.abc import Iterator

from irkit.analysis.indices import IndexAnalysis
from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Reason
from irkit.dialects.nvgpu import LDMATRIX, MMA_SYNC
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.attributes import Number, integers
from irkit.ir.core import Operation
from irkit.ir.structure import function_of
from irkit.ir.types import F32, MemRefType, element_of
from irkit.targets.common.downstream import BackendContext
from irkit.targets.mma.backends import nvvm
from irkit.targets.mma.backends.commands import Commands
from irkit.targets.mma.backends.memory import Alignments, misalignment
from irkit.targets.nvgpu.hardware import MMA_SYNC_SHAPES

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

_ROWS = Alignments("ldmatrix", start=16, stride=16)
# The pipeline to PTX alone leaves a vector of one register unlowered.
_LOWERING = "--convert-nvgpu-to-nvvm --convert-vector-to-llvm"


def check_backend(context: BackendContext) -> None:
    if not (context.wants("nvvm") and context.has_output):
        return
    converted = [op for op in context.ops if op.is_a(LDMATRIX, MMA_SYNC)]
    commands = Commands(context, "--convert-vector-to-gpu=use-nvgpu=true", _LOWERING)
    spoken_for = set()
    for op in converted:
        for reason in _product(op) if op.is_a(MMA_SYNC) else ():
            context.add(op, reason, commands.to_ptx(op), (function_of(op), reason.message))
            spoken_for |= set(op.operands) if reason.code is not TF32_NOT_ENABLED else set()
    analysis = IndexAnalysis()
    for op in converted:
        if op.is_a(LDMATRIX) and op.result not in spoken_for:
            for reason in _load(op, context.origin(op), analysis):
                context.add(op, reason, commands.to_ptx(op))
    nvvm.check_the_rest(context, commands, converted)


def _product(op: Operation) -> Iterator[Reason]:
    elements = [element_of(operand.type) for operand in op.operands]
    m, n, k = integers(op.attrs["mmaShape"])
    if reason := nvvm.missing_instruction(
        "mma.sync", MMA_SYNC_SHAPES, [*map(str, elements)], (m, n, k)
    ):
        yield reason
    if elements[0] == F32 and "tf32Enabled" not in op.attrs:
        message = (
            "the tensor cores multiply f32 only as tf32, which this pass never allows; the next "
            "one leaves the `nvgpu.mma.sync` in place, and the translation then fails"
        )
        yield Reason(TF32_NOT_ENABLED, message)


def _load(op: Operation, origin: Operation, analysis: IndexAnalysis) -> Iterator[Reason]:
    blocks = op.attr("numTiles", Number).integer
    if blocks not in (1, 2, 4):
        message = f"this loads {blocks} blocks of 8 rows, but NVVM's `ldmatrix` loads 1, 2 or 4"
        yield Reason(LDMATRIX_BLOCKS, message)
    if origin.is_a(READ):
        read = Transfer(origin)
        strides = read.base.type_as(MemRefType).strides or ()
        stride = strides[min(position or 0 for position in read.map.positions)]
        yield from misalignment(read.base, read.indices, stride or 0, _ROWS, analysis)
