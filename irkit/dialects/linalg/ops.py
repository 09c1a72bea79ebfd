"""The syntax, effects and checks of linalg's ops."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from irkit.diagnostics.words import commas, count
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.linalg.bodies import PAYLOAD
from irkit.dialects.linalg.named import ELEMENTWISE, NESTS, arity_of
from irkit.dialects.linalg.structured import DESTINATION_STYLE, NAMED, Structured
from irkit.dialects.shared import check_types, types_of
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import (
    Array,
    Attributes,
    Dictionary,
    IntArray,
    Number,
    OpaqueAttribute,
    String,
)
from irkit.ir.base import Attribute
from irkit.ir.core import Operation
from irkit.ir.registry import UNTYPED, Effect, Trait
from irkit.ir.types import MemRefType, TensorType, element_of, shape_of
from irkit.ir.written import RegionHole, Spelling
from irkit.syntax.brackets import TextError
from irkit.syntax.forms import Argument, OpDraft
from irkit.syntax.literals import Literals
from irkit.syntax.printer import attrs_text, types_text

linalg = Dialect("linalg", Path(__file__).with_suffix(".lark"))

UNTYPED.update(
    f"linalg.depthwise_conv_{name}" for name in ("3d_ndhwc_dhwc", "3d_ndhwc_dhwcm", "3d_ncdhw_cdhw")
)

_TRAIT = ("doc", "indexing_maps", "iterator_types", "library_call")
_LISTS = {"transpose": "permutation", "broadcast": "dimensions", "reduce": "dimensions"}
_SHORT_BODY = re.compile(r"\{\s*([\w.]+)\s*(\{.*\})?\s*\}", re.DOTALL)
# Other releases write operands without `outs`, the maps after them, or the kind as `<add>`.
_FOREIGN = r"^\s*[(<]|\bouts\b[\s\S]*\bindexing_maps\b"


def _effect(op: Operation) -> Effect:
    if any(isinstance(operand.type, MemRefType) for operand in op.operands):
        return Effect.WRITE
    return Effect.NESTED if op.regions else Effect.NONE


def _bind_operands(draft: OpDraft, ins: list[Any], outs: list[Any]) -> None:
    for group, (values, types) in (("inputs", ins), ("outputs", outs)):
        if len(values or ()) != len(types or ()):
            stated = count(len(types or ()), "type")
            raise draft.refuse(f"lists {stated} for {count(len(values or ()), 'value')}")
        draft.operands[group] += values or ()
        draft.state(group, types)


def _complete_generic(draft: OpDraft, trait: Attributes | Attribute, **operands: list[Any]) -> None:
    if isinstance(trait, Attribute):
        if not isinstance(trait, Dictionary):
            raise draft.refuse("needs its indexing maps and iterator types in `{}`")
        trait = dict(trait.entries)
    draft.attrs.update(trait)
    if isinstance(iterators := trait.get("iterator_types"), Array):
        draft.attrs["iterator_types"] = Array(tuple(map(_as_iterator, iterators.items)))
    _bind_operands(draft, **operands)


def _as_iterator(item: Attribute) -> Attribute:
    if isinstance(item, String):
        return OpaqueAttribute.of(f"#linalg.iterator_type<{item.text}>")
    return item


def _complete_named(draft: OpDraft, maps: list[Attribute] | None, **operands: list[Any]) -> None:
    if maps:
        draft.attrs["indexing_maps"] = Array(tuple(maps))
    _bind_operands(draft, **operands)


def _complete_destination(
    draft: OpDraft,
    payload: str | None,
    name: str | None,
    numbers: IntArray | None,
    arguments: list[Argument] | None,
    **operands: list[Any],
) -> None:
    _bind_operands(draft, **operands)
    draft.state("results", [t for t in draft.types["outputs"] if isinstance(t, TensorType)])
    draft.arguments += arguments or ()
    if name and numbers:
        draft.attrs[str(name)] = numbers
    if payload:
        if not (short := _SHORT_BODY.fullmatch(payload)):
            raise draft.refuse("needs the name of one op in its `{}`")
        try:
            attrs = Literals().attribute(short[2] or "{}")
        except TextError as error:
            raise draft.refuse(f"cannot have these attributes: {error.message}") from None
        draft.attrs[PAYLOAD] = Dictionary(((short[1], attrs),))


def _complete_reduce(draft: OpDraft, **parts: Any) -> None:
    _complete_destination(draft, **parts)
    draft.operands["inputs"] += draft.operands.pop("outputs")
    draft.types["inputs"] += draft.types.pop("outputs")


def _operands_text(op: Operation) -> str:
    view = Structured(op)
    groups = (("ins", view.inputs), ("outs", view.outputs))
    return "".join(f" {word}({commas(v)} : {types_text(v)})" for word, v in groups if v)


def _results_text(op: Operation) -> str:
    types = types_text(op.results)
    return types and (f" -> {types}" if len(op.results) == 1 else f" -> ({types})")


def _print_generic(op: Operation) -> Spelling:
    iterators = Array(tuple(map(String, Structured(op).iterators)))
    attrs = {**op.attrs, "iterator_types": iterators}
    trait = Dictionary(tuple((name, attrs[name]) for name in _TRAIT if name in attrs))
    others = attrs_text(op, *_TRAIT)
    head = f" {trait}{_operands_text(op)}{others and f' attrs ={others}'} "
    return (head, RegionHole(0, labelled=True), _results_text(op))


def _print_named(op: Operation) -> Spelling:
    text = f" kind={op.attrs['kind']}" if "kind" in op.attrs else ""
    if "indexing_maps" in op.attrs:
        text += f" indexing_maps = {op.attrs['indexing_maps']}"
    text += attrs_text(op, "kind", "indexing_maps", "linalg.memoized_indexing_maps")
    return (text + _operands_text(op) + _results_text(op),)


def _print_destination(op: Operation) -> Spelling:
    name, text = op.name.removeprefix("linalg."), _operands_text(op)
    if isinstance(payload := op.attrs.get(PAYLOAD), Dictionary):
        ((inner, attrs),) = payload.entries
        text = f" {{ {inner} {attrs} }}{text}"
    if name in _LISTS:
        text += f" {_LISTS[name]} = [{commas(op.attr(_LISTS[name], IntArray).values)}]"
    text += attrs_text(op, PAYLOAD, *_LISTS.values())
    if name not in ("map", "reduce") or not op.regions:
        return (text,)
    return (f"{text} ({commas(f'{a}: {a.type}' for a in op.body.arguments)}) ", RegionHole(0))


def _input_count(name: str) -> int | None:
    if name in NESTS:
        return NESTS[name].accesses.count(",")
    if name in ELEMENTWISE:
        return arity_of(name)
    return {"contract": 2, "copy": 1, "fill": 1, "transpose": 1, "broadcast": 1}.get(name)


def _check_form(view: Structured) -> Violations:
    """What must hold before the op has indexing maps at all."""
    op, name = view.op, view.op.name.removeprefix("linalg.")
    inputs = _input_count(name)
    if inputs not in (None, len(view.inputs)):
        yield f"needs {count(inputs or 0, 'input')}"
    if name not in ("generic", "reduce") and len(view.outputs) != 1:
        yield "needs one output"
    if name == "reduce" and (not view.inputs or len(view.inputs) != len(view.outputs)):
        yield "needs one output for each input"
    if len(op.regions) > 1 or (name in ("map", "reduce") and not op.regions + _payload(op)):
        yield "needs one body"
    if name in _LISTS:
        listed = op.attr(_LISTS[name], IntArray).values
        rank = max(len(shape_of(operand.type)) for operand in op.operands)
        if len(set(listed)) != len(listed) or any(not 0 <= dim < rank for dim in listed):
            yield f"cannot have {list(listed)} as its `{_LISTS[name]}`"


def _payload(op: Operation) -> tuple[Attribute, ...]:
    return (op.attrs[PAYLOAD],) if PAYLOAD in op.attrs else ()


def _check_shapes(view: Structured) -> Violations:
    maps, operands = view.maps, view.op.operands
    if len(maps) != len(operands):
        yield f"needs an indexing map for each of its {count(len(operands), 'operand')}"
        return
    for operand, map in zip(operands, maps, strict=True):
        if map.dims != len(view.iterators) or map.symbols:
            yield f"has {count(len(view.iterators), 'loop')}, so it cannot have the map {map.body}"
        if len(map.results) != len(shape_of(operand.type)):
            yield f"cannot index {operand.type} with the map {map.body}"
    if unbounded := set(range(len(view.iterators))) - {p for m in maps for p in m.positions}:
        yield f"has no operand that gives the size of loop d{min(unbounded)}"
    extents = view.extents
    for operand, map in zip(operands, maps, strict=True):
        yield from _check_sizes(map, extents, operand.type)


def _check_sizes(map: AffineMap, extents: tuple[int | None, ...], type: Any) -> Violations:
    for loop, size in zip(map.positions, shape_of(type), strict=True):
        if loop is not None and size not in (None, extents[loop]) and None not in extents:
            times = count(extents[loop] or 0, "time")
            yield f"runs loop d{loop} {times}, which {type} does not fit"


def _verify(op: Operation) -> Violations:
    view = Structured(op)
    yield from _check_form(view)
    yield from _check_shapes(view)
    tensors = [type for type in types_of(view.outputs) if isinstance(type, TensorType)]
    if op.results or op.name == "linalg.generic":
        yield from check_types("gives", op.results, tensors)
    if op.regions:
        elements = [element_of(type) for type in types_of(op.operands)]
        # Before LLVM 22, the body of a map has no argument for its output.
        if op.name != "linalg.map" or len(op.body.arguments) != len(view.inputs):
            yield from check_types("has the block arguments", op.body.arguments, elements)
        yield from check_types("yields", op.body.terminator.operands, elements[len(view.inputs) :])


def _structured(names: str, operands: str, form: str, **rest: Any) -> None:
    rest = {"regions": None, "terminator": "linalg.yield", "effect": _effect, **rest}
    linalg.op(names, f"{operands} -> results*", form, Trait.STRUCTURED, verify=_verify, **rest)


_structured(
    "generic",
    "inputs* outputs*",
    "generic_op $trait $ins $outs {} :results",
    regions=1,
    attrs={"indexing_maps": Array, "iterator_types": Array},
    complete=_complete_generic,
    prints=_print_generic,
    foreign=r"\bargs_in\b|\binit\s*\(",
)
for _name in NAMED:
    _structured(
        _name,
        "inputs* outputs*",
        "named @kind $maps {} $ins $outs {} :results",
        attrs={"contract": {"indexing_maps": Array}, "elementwise": {"kind": Attribute}}.get(_name),
        complete=_complete_named,
        prints=_print_named,
        foreign=_FOREIGN,
    )
for _name in DESTINATION_STYLE:
    _structured(
        _name,
        "inputs*" if _name == "reduce" else "inputs* outputs",
        "destination $payload $ins $outs $name $numbers {} $arguments",
        attrs={_LISTS[_name]: IntArray} if _name in _LISTS else None,
        complete=_complete_reduce if _name == "reduce" else _complete_destination,
        prints=_print_destination,
        foreign=r"^\s*%",
    )


def _verify_index(op: Operation) -> Violations:
    if op.parent and op.parent.definition and not Structured.of(op.parent):
        yield "can only stand in the body of a linalg op"
    elif (view := Structured.of(op.parent)) and op.attr("dim", Number).bits >= len(view.iterators):
        yield f"names a loop that its `{view.op.name}` does not have"


def _complete_index(draft: OpDraft, dim: int) -> None:
    draft.attrs["dim"] = Number.of(dim)


linalg.op(
    "index",
    "-> result:index",
    "index $dim {} :result",
    attrs={"dim": Number},
    complete=_complete_index,
    verify=_verify_index,
    prints=lambda op: (f" {op.attrs['dim']}{attrs_text(op, 'dim')} : index",),
)
linalg.terminator("yield", lambda _: ())
