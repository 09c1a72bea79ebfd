"""The common ops of the tensor dialect: unused, they vanish, and take a chain with them."""

from __future__ import annotations

from pathlib import Path

from irkit.dialects.constants import filled, integer_of
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import (
    bind_groups,
    bind_window,
    bypass_tensor_casts,
    check_mixed,
    check_types,
)
from irkit.ir.attributes import UNIT, IntArray
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.registry import Effect, Trait
from irkit.ir.signature import Constraint
from irkit.ir.types import INDEX, TensorType, element_of, shape_of
from irkit.syntax.forms import NameSlot, OpDraft

tensor = Dialect(
    "tensor",
    Path(__file__).with_suffix(".lark"),
    tensor=Constraint("a tensor", lambda type: isinstance(type, TensorType)),
)

_WINDOW = "offsets:index* sizes:index* strides:index*"
_STATIC = {f"static_{group}": IntArray for group in ("offsets", "sizes", "strides")}


def _complete_element(draft: OpDraft) -> None:
    draft.state("element", element_of(draft.types["base"][0]))


tensor.op("empty", "sizes:index* -> result:tensor", "empty sizes {} :result")
tensor.op("cast", "base:tensor -> result:tensor", "cast base {} :base :result")
tensor.op("dim", "base:tensor number:index -> result:index", "dim {} base number :base")
tensor.op(
    "extract",
    "base:tensor indices:index* -> element",
    "extract base indices {} :base",
    complete=_complete_element,
)
tensor.op(
    "insert",
    "element base:tensor indices:index* -> result:tensor",
    "insert element base indices {} :base,result",
    complete=_complete_element,
)
tensor.op(
    "extract_slice",
    f"base:tensor {_WINDOW} -> result:tensor",
    "extract_slice base $offsets $sizes $strides {} :base :result",
    attrs=_STATIC,
    complete=bind_window,
)
tensor.op(
    "insert_slice",
    f"part:tensor base:tensor {_WINDOW} -> result:tensor",
    "insert_slice part base $offsets $sizes $strides {} :part :base,result",
    attrs=_STATIC,
    same="base result",
    complete=bind_window,
)
tensor.op(
    "expand_shape",
    "base:tensor shape:index* -> result:tensor",
    "expand_shape base $groups $shape {} :base :result",
    complete=bind_groups,
    foreign=r"^(?![\s\S]*output_shape)[\s\S]*\binto\b",
)
tensor.op(
    "collapse_shape",
    "base:tensor -> result:tensor",
    "collapse_shape base $groups {} :base :result",
    complete=bind_groups,
)
tensor.op(
    "parallel_insert_slice",
    f"part:tensor base:tensor {_WINDOW}",
    "insert_slice part base $offsets $sizes $strides {} :part :base",
    attrs=_STATIC,
    complete=bind_window,
    effect=Effect.WRITE,  # it has no result to keep it alive, though its loop's result needs it
)


def _complete_pad(draft: OpDraft, nofold: str | None, **widths: list[NameSlot | int]) -> None:
    bind_window(draft, **widths)
    if nofold:
        draft.attrs["nofold"] = UNIT


def _check_generator(op: Operation) -> Violations:
    """The body takes the indices of an element, and yields it."""
    type = op.result.type
    yield from check_types("takes", op.body.arguments, [INDEX] * len(shape_of(type)))
    yield from check_types("yields", op.body.terminator.operands, [element_of(type)])


def _verify_pad(op: Operation) -> Violations:
    rank = len(shape_of(op.result.type))
    for side in ("low", "high"):
        yield from check_mixed(op, side, f"static_{side}")
        if len(op.attr(f"static_{side}", IntArray).values) != rank:
            yield f"needs a `{side}` padding for each dimension"
    yield from _check_generator(op)


tensor.op(
    "pad",
    "base:tensor low:index* high:index* -> result:tensor",
    "pad base $nofold $low $high {} :base :result",
    attrs={"static_low": IntArray, "static_high": IntArray},
    regions=1,
    terminator="tensor.yield",
    effect=Effect.NESTED,
    complete=_complete_pad,
    verify=_verify_pad,
)
tensor.op(
    "generate",
    "sizes:index* -> result:tensor",
    "generate sizes {} :result",
    regions=1,
    terminator="tensor.yield",
    effect=Effect.NESTED,
    verify=_check_generator,
)
tensor.op("yield", "value", "yield value {} :value", Trait.TERMINATOR)


def _complete_elements(draft: OpDraft) -> None:
    draft.state("elements", element_of(draft.types["result"][0]))


tensor.op(
    "splat",
    "elements sizes:index* -> result:tensor",
    "splat elements sizes {} :result",
    complete=_complete_elements,
)
tensor.op(
    "from_elements",
    "elements* -> result:tensor",
    "from_elements elements {} :result",
    complete=_complete_elements,
)


@tensor.folder("dim")
def fold_tensor_size(op: Operation) -> Folded | None:
    """The size is in the type."""
    shape, dim = shape_of(op.operands[0].type), integer_of(op.operands[1])
    size = shape[dim] if dim is not None and 0 <= dim < len(shape) else None
    return None if size is None else filled(size, INDEX)


@tensor.folder("cast")
def drop_identity_cast(op: Operation) -> Folded | None:
    """A cast to the same type does nothing."""
    return op.operands[0] if op.operands[0].type == op.result.type else None


tensor.folder("dim")(bypass_tensor_casts)
