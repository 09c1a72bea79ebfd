"""The vector dialect, with its ops that reshape and print."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from irkit.diagnostics.words import commas
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import bind_mixed, check_mixed, mixed
from irkit.ir.attributes import DYNAMIC, Array, IntArray, Number, OpaqueAttribute, integers
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait
from irkit.ir.types import VectorType, width_of
from irkit.syntax.forms import NameSlot, OpDraft
from irkit.syntax.printer import attrs_text

vector = Dialect("vector", Path(__file__).with_suffix(".lark"))

ADD = OpaqueAttribute.of("#vector.kind<add>")
_MOST_ELEMENTS = 2**16
_POISON_INDEX = -1


def stated_vector(draft: OpDraft, group: str) -> VectorType:
    type = draft.types[group][0]
    if not isinstance(type, VectorType):
        raise draft.refuse(f"needs a vector type, not {type}")
    return type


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
    lambda *types: len({(each.element, each.size, len(each.scalable)) for each in types}) == 1,
    "the number and type of elements, and the number of scalable dimensions, must stay",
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


def _complete_position(draft: OpDraft, position: list[NameSlot | int]) -> None:
    bind_mixed(draft, "position", "static_position", position)


def _verify_position(op: Operation) -> Violations:
    yield from check_mixed(op, "position", "static_position")
    whole = op.operand("whole").type_as(VectorType)
    part = (op.result if op.name == "vector.extract" else op.operands[0]).type
    position = op.attr("static_position", IntArray).values
    rest = whole.dims[len(position) :]
    left = VectorType.of_dims(rest, whole.element) if rest else whole.element
    boxed = op.name == "vector.extract" and not rest and part == VectorType((1,), whole.element)
    if len(position) > whole.rank or not (part == left or boxed):
        yield f"has {len(position)} positions in {whole}, which does not leave {part}"
    sizes = zip(position, whole.shape, strict=False)
    if any(index != DYNAMIC and not _POISON_INDEX <= index < size for index, size in sizes):
        yield f"has a position outside {whole}"


def _print_position(op: Operation) -> tuple[str, ...]:
    whole, attrs = op.operand("whole"), attrs_text(op, "static_position", "pos")
    if "scalable" in op.name:
        place = f"{whole}[{op.attr('pos', Number).integer}]{attrs}"
    else:
        place = f"{whole}[{commas(mixed(op, 'position', 'static_position'))}]{attrs}"
    if op.name.endswith("extract"):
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


def _complete_pos(draft: OpDraft, position: list[NameSlot | int]) -> None:
    if len(position) != 1 or isinstance(position[0], NameSlot):
        raise draft.refuse("needs one constant position")
    draft.attrs["pos"] = Number.of(position[0])


def _verify_pos(op: Operation) -> Violations:
    whole = op.operand("whole").type_as(VectorType)
    part = (op.result if op.name.endswith("extract") else op.operands[0]).type_as(VectorType)
    if whole.rank != 1 or not whole.scalable:
        yield f"needs a scalable vector of one dimension, not {whole}"
    if part.rank != 1 or part.element != whole.element:
        yield f"needs a part of one dimension with the elements of {whole}, not {part}"
    if op.attr("pos", Number).integer % part.size:
        yield f"needs a position that is a multiple of {part.size}"


_SCALABLE: dict[str, Any] = {
    "attrs": {"pos": Number},
    "complete": _complete_pos,
    "verify": _verify_pos,
    "prints": _print_position,
}
vector.op(
    "scalable.extract",
    "whole:vector -> result:vector",
    "extract whole $position {} :result :whole",
    **_SCALABLE,
)
vector.op(
    "scalable.insert",
    "part:vector whole:vector -> result",
    "insert part whole $position {} :part :whole,result",
    same="whole result",
    **_SCALABLE,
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
    if set(integers(op.attrs["strides"])) - {1}:
        yield "can only have strides of 1"
    if any(cut.shape[dim] != source.shape[dim] for dim in source.scalable):
        yield f"must take all of each scalable dimension of {source}"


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
    prints=" {part}, {whole}{attrs} : {part_type} into {whole_type}",
)


def _complete_shuffle(draft: OpDraft) -> None:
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


def _complete_to_elements(draft: OpDraft) -> None:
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
vector.op("step", "-> result:vector", "nullary {} :result", prints="{attrs} : {result_type}")
vector.op("vscale", "-> result:index", "bare {}", prints="{attrs}")


def _complete_print(draft: OpDraft, punctuation: str | None) -> None:
    if punctuation:
        draft.attrs["punctuation"] = OpaqueAttribute.of(f"#vector.punctuation{punctuation}")


vector.op(
    "print",
    "value?",
    "print value :value @stringLiteral $punctuation {}",
    effect=Effect.WRITE,
    defaults={"punctuation": OpaqueAttribute.of("#vector.punctuation<newline>")},
    complete=_complete_print,
)
