"""Vector ops that load, store, reshape and reduce."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from irkit.diagnostics.words import commas
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import bind_mixed, check_indices, check_mixed, mixed
from irkit.ir.attributes import Array, IntArray, Number, OpaqueAttribute, integers
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait
from irkit.ir.types import VectorType, element_of, shape_of, width_of
from irkit.syntax.forms import Draft, Slot
from irkit.syntax.printer import attrs_text

vector = Dialect("vector", Path(__file__).with_suffix(".lark"))

ADD = OpaqueAttribute.of("#vector.kind<add>")
_MOST_ELEMENTS = 2**16


def stated_vector(draft: Draft, group: str) -> VectorType:
    type = draft.types[group][0]
    if not isinstance(type, VectorType):
        raise draft.refuse(f"needs a vector type, not {type}")
    return type


def _verify_access(op: Operation) -> Violations:
    yield from check_indices(op)
    base, moved = op.operand("base").type, (op.result if op.results else op.operand("value")).type
    if element_of(base) not in (moved, element_of(moved)):
        yield f"moves {moved}, but the elements of {base} differ"


def _access(names: str, signature: str, form: str, effect: Effect, **rest: Any) -> None:
    vector.op(names, signature, form, effect=effect, verify=_verify_access, **rest)


_access(
    "load",
    "base:memref indices:index* -> result:vector",
    "load base indices {} :base :result",
    Effect.READ,
    prints=" {base}[{indices}]{attrs} : {base_type}, {result_type}",
)
_access(
    "store",
    "value:vector base:memref indices:index*",
    "store value base indices {} :base :value",
    Effect.WRITE,
    prints=" {value}, {base}[{indices}]{attrs} : {base_type}, {value_type}",
)
_access(
    "maskedload expandload",
    "base:memref indices:index* mask:mask fallback:vector -> result",
    "masked_load base indices mask fallback {} :base :mask :fallback :result",
    Effect.READ,
    same="fallback result",
    prints=" {base}[{indices}], {mask}, {fallback}{attrs} "
    ": {base_type}, {mask_type}, {fallback_type} into {result_type}",
)
_access(
    "maskedstore compressstore",
    "base:memref indices:index* mask:mask value:vector",
    "masked_store base indices mask value {} :base :mask :value",
    Effect.WRITE,
    prints=" {base}[{indices}], {mask}, {value}{attrs} : {base_type}, {mask_type}, {value_type}",
)
vector.op(
    "gather",
    "base:shaped indices:index* offsets:vector mask:mask fallback:vector -> result",
    "gather base indices offsets mask fallback {} :base :offsets :mask :fallback :result",
    Trait.MASKABLE,
    same="fallback result",
    effect=Effect.READ,
    verify=check_indices,
)
vector.op(
    "scatter",
    "base:shaped indices:index* offsets:vector mask:mask value:vector -> result?",
    "scatter base indices offsets mask value {} :base :offsets :mask :value :result",
    effect=lambda op: Effect.NONE if op.results else Effect.WRITE,
    verify=check_indices,
)


def _cast(name: str, source: str, fits: Callable[[Any, VectorType], bool], rule: str) -> None:
    def verify(op: Operation) -> Violations:
        if not fits(op.operands[0].type, op.result.type_as(VectorType)):
            yield f"cannot turn {op.operands[0].type} into {op.result.type}: {rule}"

    vector.op(
        name,
        f"source:{source} -> result:vector",
        "cast source {} :source :result",
        verify=verify,
        prints=" {source}{attrs} : {source_type} to {result_type}",
    )


def broadcasts(source: Type, result: VectorType) -> bool:
    if not isinstance(source, VectorType):
        return source == result.element
    pairs = zip(source.dims[::-1], result.dims[::-1], strict=False)
    stretches = all(old in (new, (1, False)) for old, new in pairs)
    return source.element == result.element and source.rank <= result.rank and stretches


def _same_bits(source: VectorType, result: VectorType) -> bool:
    bits = (type.size * width_of(type) for type in (source, result))
    return source.dims[:-1] == result.dims[:-1] and len(set(bits)) == 1


_cast(
    "broadcast", "any", broadcasts, "the trailing sizes must be equal or 1, and the elements alike"
)
_cast(
    "shape_cast",
    "vector",
    lambda source, result: (source.element, source.size) == (result.element, result.size),
    "the number and type of elements must stay",
)
_cast("bitcast", "vector", _same_bits, "each row must keep its number of bits")
vector.op("type_cast", "base:memref -> result:memref", "cast base {} :base :result", Trait.VIEW)


def permutation_of(transpose: Operation) -> tuple[int, ...]:
    return transpose.attr("permutation", IntArray).values


def _verify_transpose(op: Operation) -> Violations:
    source, permutation = op.operands[0].type_as(VectorType), permutation_of(op)
    if sorted(permutation) != list(range(source.rank)):
        yield f"needs a permutation of the dimensions of {source}, not {list(permutation)}"
    if source.permuted(permutation) != op.result.type:
        yield f"gives {source.permuted(permutation)}, not {op.result.type}"


def _print_transpose(op: Operation) -> tuple[str, ...]:
    source, attrs = op.operands[0], attrs_text(op, "permutation")
    return (
        f" {source}, [{commas(permutation_of(op))}]{attrs} : {source.type} to {op.result.type}",
    )


vector.op(
    "transpose",
    "source:vector -> result:vector",
    "transpose source @permutation {} :source :result",
    attrs={"permutation": IntArray},
    verify=_verify_transpose,
    prints=_print_transpose,
)


def _complete_position(draft: Draft, position: list[Slot | int]) -> None:
    bind_mixed(draft, "position", "static_position", position)


def _verify_position(op: Operation) -> Violations:
    yield from check_mixed(op, "position", "static_position")
    whole = op.operand("whole").type_as(VectorType)
    part = (op.result if op.name == "vector.extract" else op.operands[0]).type
    position = op.attr("static_position", IntArray).values
    rest = whole.dims[len(position) :]
    fitting = [VectorType.of_dims(rest, whole.element), *([] if rest else [whole.element])]
    if len(position) > whole.rank or part not in fitting:
        yield f"has {len(position)} positions in {whole}, which does not leave {part}"
    if any(index >= size for index, size in zip(position, whole.shape, strict=False)):
        yield f"has a position outside {whole}"


def _print_position(op: Operation) -> tuple[str, ...]:
    whole, attrs = op.operand("whole"), attrs_text(op, "static_position")
    place = f"{whole}[{commas(mixed(op, 'position', 'static_position'))}]{attrs}"
    if op.name == "vector.extract":
        return (f" {place} : {op.result.type} from {whole.type}",)
    return (f" {op.operands[0]}, {place} : {op.operands[0].type} into {whole.type}",)


_POSITIONED: dict[str, Any] = {
    "attrs": {"static_position": IntArray},
    "complete": _complete_position,
    "verify": _verify_position,
    "prints": _print_position,
}
vector.op(
    "extract",
    "whole:vector position:index* -> result",
    "extract whole $position {} :result :whole",
    foreign=r":\s*(vector<~*>|![\w$]+)\s*$",
    **_POSITIONED,
)
vector.op(
    "insert",
    "part whole:vector position:index* -> result",
    "insert part whole $position {} :part :whole,result",
    same="whole result",
    **_POSITIONED,
)


def _complete_pos(draft: Draft, position: list[Slot | int]) -> None:
    if len(position) != 1 or isinstance(position[0], Slot):
        raise draft.refuse("needs one constant position")
    draft.attrs["pos"] = Number.of(position[0])


vector.op(
    "scalable.extract",
    "whole:vector -> result:vector",
    "extract whole $position {} :result :whole",
    attrs={"pos": Number},
    complete=_complete_pos,
)
vector.op(
    "scalable.insert",
    "part:vector whole:vector -> result",
    "insert part whole $position {} :part :whole,result",
    attrs={"pos": Number},
    same="whole result",
    complete=_complete_pos,
)


def _verify_slice(op: Operation) -> Violations:
    source = op.operands[0].type_as(VectorType)
    offsets, sizes = integers(op.attrs["offsets"]), integers(op.attrs["sizes"])
    if not len(offsets) == len(sizes) == len(integers(op.attrs["strides"])) <= source.rank:
        yield f"needs as many offsets, sizes and strides, and at most the rank of {source}"
    if any(
        not 0 <= o <= whole - s for o, s, whole in zip(offsets, sizes, source.shape, strict=False)
    ):
        yield f"reaches outside {source}"
    if op.result.type != (cut := replace(source, shape=sizes + source.shape[len(sizes) :])):
        yield f"gives {cut}, not {op.result.type}"


vector.op(
    "extract_strided_slice",
    "source:vector -> result:vector",
    "cast source {} :source :result",
    attrs={"offsets": Array, "sizes": Array, "strides": Array},
    verify=_verify_slice,
    prints=" {source}{attrs} : {source_type} to {result_type}",
)
vector.op(
    "insert_strided_slice",
    "part:vector whole:vector -> result",
    "insert_slice part whole {} :part :whole,result",
    attrs={"offsets": Array, "strides": Array},
    same="whole result",
)


def _complete_shuffle(draft: Draft) -> None:
    first, mask = stated_vector(draft, "first"), integers(draft.attrs["mask"])
    draft.state("result", VectorType((len(mask), *first.shape[1:]), first.element))


vector.op(
    "shuffle",
    "first:vector second:vector -> result:vector",
    "shuffle first second @mask {} :first :second",
    attrs={"mask": IntArray},
    complete=_complete_shuffle,
)
vector.op(
    "interleave",
    "lhs:vector rhs -> result:vector",
    "interleave lhs rhs {} :lhs,rhs :result",
    same="lhs rhs",
)
vector.op(
    "deinterleave",
    "source:vector -> even:vector odd",
    "deinterleave source {} :source :even,odd",
    same="even odd",
)


def _complete_to_elements(draft: Draft) -> None:
    type = stated_vector(draft, "source")
    if type.size > _MOST_ELEMENTS:
        raise draft.refuse(f"cannot have more than {_MOST_ELEMENTS} results")
    draft.state("elements", [type.element] * type.size)


def _verify_elements(op: Operation) -> Violations:
    (whole,), parts = (op.results, op.operands) if "from" in op.name else (op.operands, op.results)
    type = whole.type_as(VectorType)
    if len(parts) != type.size or any(part.type != type.element for part in parts):
        yield f"needs one {type.element} for each element of {type}"


vector.op(
    "to_elements",
    "source:vector -> elements*",
    "one_vector source {} :source",
    complete=_complete_to_elements,
    verify=_verify_elements,
)
vector.op(
    "from_elements",
    "elements* -> result:vector",
    "uniform elements {} :result",
    complete=lambda draft: draft.state("elements", stated_vector(draft, "result").element),
    verify=_verify_elements,
)
vector.op("step", "-> result:vector", "nullary {} :result")
vector.op("vscale", "-> result:index", "bare {}")
vector.op(
    "fma",
    "a:floats b c -> result:vector",
    "fma a b c {} :a,b,c,result",
    Trait.ELEMENTWISE,
    same="a b c result",
)


def _complete_outerproduct(draft: Draft) -> None:
    left, right = stated_vector(draft, "lhs"), draft.types["rhs"][0]
    columns = right.dims if isinstance(right, VectorType) else ()
    draft.state("acc,result", VectorType.of_dims(left.dims + columns, left.element))


vector.op(
    "outerproduct",
    "lhs:vector rhs acc? -> result:vector",
    "outerproduct lhs rhs acc {} :lhs :rhs",
    Trait.MASKABLE,
    same="acc result",
    defaults={"kind": ADD},
    complete=_complete_outerproduct,
)


def _complete_kind(draft: Draft, kind: str, fastmath: str | None = None) -> None:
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


def _complete_print(draft: Draft, punctuation: str | None) -> None:
    if punctuation:
        draft.attrs["punctuation"] = OpaqueAttribute.of(f"#vector.punctuation{punctuation}")


vector.op(
    "print",
    "value?",
    "print value :value @stringLiteral $punctuation {}",
    effect=Effect.WRITE,
    complete=_complete_print,
)
