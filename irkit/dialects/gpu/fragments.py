"""The `gpu.subgroup_mma_*` ops. Their violations name a rule, which tells users the cause."""

from collections.abc import Iterator

from irkit.diagnostics.words import commas, listed
from irkit.dialects.define import Violations
from irkit.dialects.gpu.ops import gpu
from irkit.dialects.gpu.types import FragmentType
from irkit.dialects.shared import bind_call
from irkit.ir.attributes import Number, OpaqueAttribute, last_word_of
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Effect, Violation
from irkit.ir.types import FunctionType, MemRefType, element_of, shape_of
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text, types_text

_IN_MEMORY = ("f16", "f32", "f64", "i8", "i32")
FRAGMENT_ELEMENTS = ("f16", "f32", "f64", "si8", "ui8", "i32")
_FACTORS = ("f16", "f32", "f64", "si8", "ui8")
ACCUMULATED = ("f16", "f32", "f64", "i32")
_FILLED = ("f16", "f32", "si8", "ui8", "i32")


def _check_element(
    what: str, value: Value, element: Type, allowed: tuple[str, ...]
) -> Iterator[Violation]:
    if str(element) not in allowed:
        yield Violation(f"takes {listed(allowed, 'or')} {what}, not {element}", "element", value)


def _check_role(value: Value, role: str, use: str) -> Iterator[Violation]:
    actual = value.type_as(FragmentType).role
    if actual != role:
        yield Violation(f'needs the role "{role}" {use}, but gets "{actual}"', "role", value)


def _check_memory(op: Operation) -> Violations:
    base = op.operand("base")
    type = base.type_as(MemRefType)
    element = element_of(type.element) if len(shape_of(type.element)) == 1 else type.element
    yield from _check_element("in memory", base, element, _IN_MEMORY)
    if type.strides is None or type.strides[-1:] not in ((), (1,)):
        yield Violation(f"needs a last stride of 1, unlike {type}", "stride", base)


def _verify_store(op: Operation) -> Violations:
    value = op.operand("value")
    yield from _check_memory(op)
    yield from _check_element(
        "fragments", value, value.type_as(FragmentType).element, FRAGMENT_ELEMENTS
    )
    yield from _check_role(value, "COp", "to store")


gpu.op(
    "subgroup_mma_load_matrix",
    "base:memref indices:index* -> result:fragment",
    "load_matrix base indices {} :base :result",
    attrs={"leadDimension": Number},
    effect=Effect.READ,
    verify=_check_memory,
    prints=" {base}[{indices}]{attrs} : {base_type} -> {result_type}",
)
gpu.op(
    "subgroup_mma_store_matrix",
    "value:fragment base:memref indices:index*",
    "store_matrix value base indices {} :value :base",
    attrs={"leadDimension": Number},
    effect=Effect.WRITE,
    verify=_verify_store,
    prints=" {value}, {base}[{indices}]{attrs} : {value_type}, {base_type}",
)


def _verify_compute(op: Operation) -> Violations:
    uses = ("as left operand", "as right operand", "as accumulator")
    types = [operand.type_as(FragmentType) for operand in op.operands]
    for value, type, use in zip(op.operands, types, uses, strict=True):
        allowed = ACCUMULATED if use == uses[2] else _FACTORS
        yield from _check_element(use, value, type.element, allowed)
    for value, role, use in zip(op.operands, ("AOp", "BOp", "COp"), uses, strict=True):
        yield from _check_role(value, role, use)
    (m, k), (rows, n), result = (type.shape for type in types)
    if k != rows or result != (m, n):
        yield f"cannot multiply {m}x{k} by {rows}x{n} into {result[0]}x{result[1]}"


gpu.op(
    "subgroup_mma_compute",
    "a:fragment b:fragment c:fragment -> result",
    "compute a b c {} :a :b :c,result",
    same="c result",
    verify=_verify_compute,
    prints=" {a}, {b}, {c}{attrs} : {a_type}, {b_type} -> {result_type}",
)


def _complete_fill(draft: OpDraft) -> None:
    type = draft.types["result"][0]
    if isinstance(type, FragmentType):
        draft.state("value", type.element)


def _verify_fill(op: Operation) -> Violations:
    value, element = op.operands[0], op.result.type_as(FragmentType).element
    if value.type != element:
        yield Violation(f"needs one {element} to fill with, not {value.type}", "fill", value)
    yield from _check_element("as its value", value, element, _FILLED)


gpu.op(
    "subgroup_mma_constant_matrix",
    "value -> result:fragment",
    "one_value value {} :result",
    complete=_complete_fill,
    verify=_verify_fill,
    prints=" {value}{attrs} : {result_type}",
)


def elementwise_kind(kind: str) -> OpaqueAttribute:
    return OpaqueAttribute.of(f"#gpu<mma_element_wise {kind}>")


def _complete_elementwise(draft: OpDraft, kind: str, type: FunctionType) -> None:
    draft.attrs["opType"] = elementwise_kind(kind)
    bind_call(draft, type)


def _print_elementwise(op: Operation) -> tuple[str, ...]:
    kind, attrs = last_word_of(op.attrs["opType"]), attrs_text(op, "opType")
    types = f"({types_text(op.operands)}) -> {op.result.type}"
    return (f" {kind} {commas(op.operands)}{attrs} : {types}",)


# Its operands need not agree: mlir-opt 22.1 declares that they do, but never compares them.
gpu.op(
    "subgroup_mma_elementwise",
    "values:fragment* -> results:fragment",
    "elementwise $kind values {} $type",
    attrs={"opType": OpaqueAttribute},
    complete=_complete_elementwise,
    prints=_print_elementwise,
)
