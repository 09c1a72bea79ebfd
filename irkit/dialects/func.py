"""The func dialect."""

from __future__ import annotations

from pathlib import Path

from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import (
    bind_call,
    bind_signature,
    check_types,
    name_symbol,
    yields_to,
)
from irkit.ir.attributes import String, SymbolRef
from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait
from irkit.ir.types import FunctionType
from irkit.syntax.forms import Argument, Draft

func = Dialect("func", Path(__file__).with_suffix(".lark"))


def _complete_function(
    draft: Draft,
    visibility: str | None,
    name: SymbolRef,
    arguments: list[Argument],
    results: list[Argument] | None,
) -> None:
    name_symbol(draft, name)
    bind_signature(draft, arguments, results)
    if visibility:
        draft.attrs["sym_visibility"] = String(str(visibility))


def _verify_function(op: Operation) -> Violations:
    inputs = op.attr("function_type", FunctionType).inputs
    if op.regions[0].blocks:
        yield from check_types("takes", op.body.arguments, inputs)


def _complete_indirect_call(draft: Draft, type: FunctionType) -> None:
    draft.state("callee", type)
    bind_call(draft, type)


func.op(
    "func",
    "",
    "function $visibility $name $arguments $results {}",
    Trait.ISOLATED,
    attrs={"sym_name": String, "function_type": FunctionType},
    regions=1,
    effect=Effect.UNKNOWN,
    complete=_complete_function,
    verify=_verify_function,
)
func.terminator("return", yields_to("func.func"))
func.op(
    "call",
    "values* -> results*",
    "call @callee values {} $type",
    attrs={"callee": SymbolRef},
    effect=Effect.UNKNOWN,
    complete=bind_call,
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
