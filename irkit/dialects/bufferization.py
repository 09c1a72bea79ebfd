"""The casts between tensors and buffers. A round trip folds away, which can join two chains."""

from pathlib import Path

from irkit.dialects.define import Dialect
from irkit.ir.attributes import UNIT
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.registry import Effect
from irkit.ir.signature import Constraint
from irkit.ir.types import FunctionType, TensorType
from irkit.syntax.forms import OpDraft

bufferization = Dialect(
    "bufferization",
    Path(__file__).with_suffix(".lark"),
    tensor=Constraint("a tensor", lambda type: isinstance(type, TensorType)),
)


def _bind_flags(draft: OpDraft, **flags: str | None) -> None:
    draft.attrs.update({name: UNIT for name, given in flags.items() if given})


_WITH_ONE_TYPE = r"^(?![\s\S]*\bto\b)"  # as LLVM 19 and older spell them
bufferization.op(
    "to_tensor",
    "base -> result",
    "to_tensor base $restrict $writable {} :base :result",
    effect=Effect.READ,
    complete=_bind_flags,
    foreign=_WITH_ONE_TYPE,
)
bufferization.op(
    "to_buffer",
    "base -> result",
    "to_buffer base $read_only {} :base :result",
    complete=_bind_flags,
    foreign=_WITH_ONE_TYPE,
)


def _bind_materialize(draft: OpDraft, type: FunctionType, **flags: str | None) -> None:
    if len(type.inputs) != 2:
        raise draft.refuse("the type needs two inputs: the tensor and its destination")
    draft.state("source", type.inputs[0])
    draft.state("base", type.inputs[1])
    draft.state("results", list(type.results))
    _bind_flags(draft, **flags)


bufferization.op(
    "materialize_in_destination",
    "source:tensor base -> results:tensor*",
    "materialize source $restrict $writable base {} $type",
    effect=lambda op: Effect.NONE if op.results else Effect.WRITE,
    complete=_bind_materialize,
)
bufferization.op(
    "alloc_tensor",
    "sizes:index* copy:tensor? size_hint:index? -> result:tensor",
    "alloc_tensor sizes copy size_hint {} :copy,result",
    effect=Effect.UNKNOWN,
)


@bufferization.folder("to_buffer")
def cancel_buffer_round_trip(op: Operation) -> Folded | None:
    """The buffer of the tensor of a buffer is that buffer."""
    earlier = op.operands[0].defined_by("bufferization.to_tensor")
    return earlier.operands[0] if earlier and earlier.operands[0].type == op.result.type else None


@bufferization.folder("to_tensor")
def cancel_tensor_round_trip(op: Operation) -> Folded | None:
    """The tensor of the buffer of a tensor is that tensor, if no op stands between the two."""
    earlier = op.operands[0].defined_by("bufferization.to_buffer")
    is_adjacent = earlier and earlier.next is op and earlier.operands[0].type == op.result.type
    return earlier.operands[0] if earlier and is_adjacent else None
