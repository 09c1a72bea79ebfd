"""The common ops of the tensor dialect: unused, they vanish, and take a chain with them."""

from __future__ import annotations

from pathlib import Path

from irkit.dialects.constants import filled, integer_of
from irkit.dialects.define import Dialect
from irkit.dialects.shared import bind_groups, bind_window, bypass_tensor_casts
from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.signature import Constraint
from irkit.ir.types import INDEX, TensorType, element_of, shape_of
from irkit.syntax.forms import Draft

tensor = Dialect(
    "tensor",
    Path(__file__).with_suffix(".lark"),
    tensor=Constraint("a tensor", lambda type: isinstance(type, TensorType)),
)

_WINDOW = "offsets:index* sizes:index* strides:index*"
_STATIC = {f"static_{group}": IntArray for group in ("offsets", "sizes", "strides")}


def _complete_element(draft: Draft) -> None:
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
