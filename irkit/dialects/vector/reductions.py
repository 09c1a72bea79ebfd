"""Vector ops that multiply and reduce, apart from the contract."""

from typing import Any

from irkit.diagnostics.words import commas
from irkit.dialects.define import Violations
from irkit.dialects.vector.ops import ADD, stated_vector, vector
from irkit.ir.attributes import IntArray, OpaqueAttribute, integers, last_word_of
from irkit.ir.core import Operation
from irkit.ir.registry import Trait
from irkit.ir.types import FloatType, VectorType, element_of, shape_of
from irkit.ir.views import OpView
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text, types_text

vector.op(
    "fma",
    "a:floats b c -> result:vector",
    "fma a b c {} :a,b,c,result",
    Trait.ELEMENTWISE,
    same="a b c result",
    prints=" {a}, {b}, {c}{attrs} : {result_type}",
)


OUTERPRODUCT = "vector.outerproduct"


class OuterProduct(OpView):
    """`result = acc + lhs * rhs`, with a row for each element of `lhs`."""

    __slots__ = ("acc", "factors")
    names = (OUTERPRODUCT,)

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.factors, self.acc = op.operands[:2], op.optional("acc")


def _complete_outerproduct(draft: OpDraft) -> None:
    left, right = stated_vector(draft, "lhs"), draft.types["rhs"][0]
    columns = right.dims if isinstance(right, VectorType) else ()
    draft.state("acc,result", VectorType.of_dims(left.dims + columns, left.element))


def _verify_outerproduct(op: Operation) -> Violations:
    left, right, result = op.operands[0].type_as(VectorType), op.operands[1].type, op.result.type
    sides = [left, right] if isinstance(right, VectorType) else [left]
    if any(side.rank != 1 for side in sides):
        yield f"needs vectors of one dimension, not {left} and {right}"
    if shape_of(result) != tuple(side.size for side in sides):
        yield f"cannot make {result} from {left} and {right}"
    if {element_of(right), element_of(result)} != {left.element}:
        yield f"needs one element type, but has {left}, {right} and {result}"
    if left.scalable and not sides[-1].scalable:
        yield f"cannot have a scalable {left} on the left of a fixed {right}"
    kind = last_word_of(op.attrs.get("kind", ADD))
    if kind not in ("add", "mul") and kind.endswith("f") != isinstance(left.element, FloatType):
        yield f"cannot combine {left.element} by `{kind}`"


def _print_outerproduct(op: Operation) -> tuple[str, ...]:
    attrs = attrs_text(op, "kind" if op.attrs.get("kind") == ADD else "")
    return (f" {commas(op.operands)}{attrs} : {types_text(op.operands[:2])}",)


vector.op(
    "outerproduct",
    "lhs:vector rhs acc? -> result:vector",
    "outerproduct lhs rhs acc {} :lhs :rhs",
    Trait.MASKABLE,
    same="acc result",
    defaults={"kind": ADD},
    complete=_complete_outerproduct,
    verify=_verify_outerproduct,
    prints=_print_outerproduct,
)


def _complete_kind(draft: OpDraft, kind: str, fastmath: str | None = None) -> None:
    draft.attrs["kind"] = OpaqueAttribute.of(f"#vector.kind{kind}")
    if fastmath:
        draft.attrs["fastmath"] = OpaqueAttribute.of(f"#arith.fastmath{fastmath}")


def _verify_reduction(op: Operation) -> Violations:
    source = op.operands[0].type
    reduced = integers(op.attrs["reduction_dims"]) if "reduction_dims" in op.attrs else (0,)
    kept = tuple(size for dim, size in enumerate(shape_of(source)) if dim not in reduced)
    if (kept, element_of(source)) != (shape_of(op.result.type), element_of(op.result.type)):
        yield f"cannot reduce {source} to {op.result.type}"


_REDUCING: dict[str, Any] = {
    "same": "acc result",
    "complete": _complete_kind,
    "verify": _verify_reduction,
}
vector.op(
    "reduction",
    "source:vector acc? -> result",
    "reduction $kind source acc $fastmath {} :source :acc,result",
    Trait.MASKABLE,
    **_REDUCING,
)
vector.op(
    "multi_reduction",
    "source:vector acc -> result",
    "multi_reduction $kind source acc {} @reduction_dims :source :acc,result",
    Trait.MASKABLE,
    attrs={"reduction_dims": IntArray},
    **_REDUCING,
)
vector.op(
    "scan",
    "source:vector initial:vector -> result total",
    "scan $kind source initial {} :source,result :initial,total",
    complete=_complete_kind,
)
