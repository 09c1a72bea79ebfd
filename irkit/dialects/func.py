"""The func dialect."""

from pathlib import Path

from irkit.diagnostics.words import commas, count
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import bind_call, bind_signature, check_types, yields_to
from irkit.ir.attributes import Array, Dictionary, String, SymbolRef
from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import signature_of
from irkit.ir.types import FunctionType
from irkit.ir.written import RegionHole, Spelling
from irkit.syntax.forms import Argument, OpDraft
from irkit.syntax.printer import attrs_text, keyword_attrs_text

func = Dialect("func", Path(__file__).with_suffix(".lark"))


def _complete_function(
    draft: OpDraft,
    visibility: str | None,
    name: SymbolRef,
    arguments: list[Argument],
    results: list[Argument] | None,
) -> None:
    bind_signature(draft, name, arguments, results)
    if visibility:
        draft.attrs["sym_visibility"] = String(str(visibility))


def _verify_function(op: Operation) -> Violations:
    type = op.attr("function_type", FunctionType)
    if op.regions[0].blocks:
        yield from check_types("takes", op.body.arguments, type.inputs)
    for name, types in (("arg_attrs", type.inputs), ("res_attrs", type.results)):
        if isinstance(attrs := op.attrs.get(name), Array) and len(attrs.items) != len(types):
            yield f"needs {count(len(types), 'entry', 'entries')} in `{name}`"


def _with_attrs(op: Operation, name: str, items: list[str]) -> str:
    """`items`, each followed by its dictionary in the attribute `name`."""
    attrs = op.attrs.get(name)
    for number, each in enumerate(attrs.items[: len(items)] if isinstance(attrs, Array) else ()):
        if each != Dictionary(()):
            items[number] += f" {each}"
    return commas(items)


def _print_function(op: Operation) -> Spelling:
    type, body = op.attr("function_type", FunctionType), op.regions[0].blocks
    inputs = [f"{v}: {v.type}" for v in body[0].arguments] if body else [*map(str, type.inputs)]
    visibility = op.attrs.get("sym_visibility")
    text = f" {visibility.text}" if isinstance(visibility, String) else ""
    text += f" {SymbolRef((op.symbol or '',))}({_with_attrs(op, 'arg_attrs', inputs)})"
    if results := _with_attrs(op, "res_attrs", [*map(str, type.results)]):
        bare = str(FunctionType((), type.results)).endswith(f"-> {results}")
        text += f" -> {results}" if bare else f" -> ({results})"
    spelled = ("sym_name", "sym_visibility", "function_type", "arg_attrs", "res_attrs")
    text += keyword_attrs_text(op, *spelled)
    return (f"{text} ", RegionHole(0)) if body else (text,)


def _print_call(op: Operation) -> Spelling:
    call = f"{op.attrs['callee']}({commas(op.operands)})"
    return (f" {call}{attrs_text(op, 'callee')} : {signature_of(op)}",)


def _complete_indirect_call(draft: OpDraft, type: FunctionType) -> None:
    draft.state("callee", type)
    bind_call(draft, type)


func.function(
    "$visibility $name $arguments $results {}",
    complete=_complete_function,
    verify=_verify_function,
    prints=_print_function,
)
func.terminator("return", yields_to("func.func"))
func.op(
    "call",
    "values* -> results*",
    "call @callee values {} $type",
    attrs={"callee": SymbolRef},
    effect=Effect.UNKNOWN,
    complete=bind_call,
    prints=_print_call,
)
func.op(
    "call_indirect",
    "callee values* -> results*",
    "call_indirect callee values {} $type",
    effect=Effect.UNKNOWN,
    complete=_complete_indirect_call,
)
func.op(
    "constant",
    "-> result",
    "constant {} @value :result",
    Trait.CONSTANT,
    attrs={"value": SymbolRef},
)
