"""The scf dialect."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from irkit.diagnostics.words import commas
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import (
    bind_carried,
    bind_mixed,
    check_loop,
    check_types,
    mixed,
    types_of,
    yields_to,
)
from irkit.ir.attributes import UNIT, IntArray
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import carried, signature_of
from irkit.ir.types import INDEX, FunctionType
from irkit.ir.views import OpView
from irkit.ir.written import RegionHole, Spelling
from irkit.syntax.forms import Argument, NameSlot, OpDraft
from irkit.syntax.printer import attrs_text, keyword_attrs_text, types_text

scf = Dialect("scf", Path(__file__).with_suffix(".lark"))

Assignments = list[list[NameSlot]] | None


class ForLoop(OpView):
    __slots__ = ("bounds", "counter", "inits")
    names = ("scf.for",)

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.bounds, self.inits = op.operands[:3], op.operands[3:]  # lower, upper and step
        self.counter = op.body.arguments[0]


def _structured(name: str, signature: str, form: str, *traits: Trait, **rest: Any) -> None:
    usual: dict[str, Any] = {
        "regions": 1,
        "terminator": "scf.yield",
        "implicit_terminator": "empty",
    }
    scf.op(name, signature, form, *traits, effect=Effect.NESTED, **(usual | rest))


def _complete_for(
    draft: OpDraft,
    unsigned: str | None,
    counter: NameSlot,
    assignments: Assignments,
    type: Type | None,
) -> None:
    draft.state("lower,upper,step", type or INDEX)
    draft.arguments.append(Argument(counter, type or INDEX))
    bind_carried(draft, assignments, draft.types["results"])
    if unsigned:
        draft.attrs["unsignedCmp"] = UNIT


def _print_for(op: Operation) -> Spelling:
    lower, upper, step = op.operands[:3]
    text = " unsigned" if "unsignedCmp" in op.attrs else ""
    text += f" {op.body.arguments[0]} = {lower} to {upper} step {step}"
    if op.results:
        assignments = commas(f"{argument} = {initial}" for initial, argument, _ in carried(op))
        text += f" iter_args({assignments}) -> ({types_text(op.results)})"
    text += " " if lower.type == INDEX else f" : {lower.type} "
    return (text, RegionHole(0), attrs_text(op, "unsignedCmp"))


_structured(
    "for",
    "lower:counter upper:counter step:counter inits* -> results*",
    "for $unsigned $counter lower upper step $assignments :results $type {}",
    Trait.LOOP,
    same="lower upper step",
    complete=_complete_for,
    verify=lambda op: check_loop(op, op.operands[0].type),
    prints=_print_for,
)


def _verify_if(op: Operation) -> Violations:
    if op.results and not op.regions[1].blocks:
        yield "needs an `else`, since it has results"


def _print_if(op: Operation) -> Spelling:
    results = f" -> ({types_text(op.results)})" if op.results else ""
    otherwise = (" else ", RegionHole(1)) if op.regions[1].blocks else ()
    return (f" {op.operands[0]}{results} ", RegionHole(0), *otherwise, attrs_text(op))


_structured(
    "if",
    "condition:i1 -> results*",
    "if condition :results {}",
    regions=2,
    verify=_verify_if,
    prints=_print_if,
)


def _complete_while(draft: OpDraft, assignments: Assignments, type: FunctionType) -> None:
    bind_carried(draft, assignments, list(type.inputs))
    draft.state("results", list(type.results))


def _verify_while(op: Operation) -> Violations:
    before, after = (region.blocks[0].last if region.blocks else None for region in op.regions)
    if not (before and before.is_a("scf.condition") and after and after.is_a("scf.yield")):
        yield "needs its regions to end in `scf.condition` and `scf.yield`"
        return
    yield from check_types("starts from", op.operands, types_of(op.body.arguments))
    yield from check_types("forwards", before.operands[1:], types_of(op.results))
    yield from check_types(
        "continues with", op.regions[1].blocks[0].arguments, types_of(op.results)
    )
    yield from check_types("yields", after.operands, types_of(op.operands))


def _print_while(op: Operation) -> Spelling:
    pairs = zip(op.body.arguments, op.operands, strict=False)
    assignments = commas(f"{argument} = {initial}" for argument, initial in pairs)
    head = f"{assignments and f' ({assignments})'} : {signature_of(op)} "
    return (head, RegionHole(0), " do ", RegionHole(1, labelled=True), keyword_attrs_text(op))


def _print_condition(op: Operation) -> Spelling:
    values = op.group("values")
    forwarded = f" {commas(values)} : {types_text(values)}" if values else ""
    return (f"({op.operands[0]}){attrs_text(op)}{forwarded}",)


_structured(
    "while",
    "inits* -> results*",
    "while $assignments $type {}",
    regions=2,
    terminator="",
    implicit_terminator="",
    complete=_complete_while,
    verify=_verify_while,
    prints=_print_while,
)
scf.op(
    "condition",
    "condition:i1 values*",
    "condition condition {} values :values",
    Trait.TERMINATOR,
    prints=_print_condition,
)


def _complete_execute_region(draft: OpDraft, no_inline: str | None) -> None:
    if no_inline:
        draft.attrs["no_inline"] = UNIT


_structured(
    "execute_region",
    "-> results*",
    "execute_region :results $no_inline {}",
    terminator="",
    implicit_terminator="",
    complete=_complete_execute_region,
)


def _complete_switch(draft: OpDraft, cases: list[int]) -> None:
    draft.attrs["cases"] = IntArray(tuple(cases))
    draft.last_region_first = True


def _verify_switch(op: Operation) -> Violations:
    cases = op.attr("cases", IntArray).values
    if len(op.regions) != len(cases) + 1:
        yield "needs a region for each case, and a default"
    if len(set(cases)) != len(cases):
        yield f"lists a case twice, in {list(cases)}"


def _print_switch(op: Operation) -> Spelling:
    results = f" -> {types_text(op.results)}" if op.results else ""
    pieces: list[str | RegionHole] = [f" {op.operands[0]}{attrs_text(op, 'cases')}{results}"]
    for region, case in enumerate(op.attr("cases", IntArray).values, 1):
        pieces += [f" case {case} ", RegionHole(region)]
    return (*pieces, " default ", RegionHole(0))


_structured(
    "index_switch",
    "value:index -> results*",
    "index_switch value {} :results $cases",
    regions=None,
    attrs={"cases": IntArray},
    complete=_complete_switch,
    verify=_verify_switch,
    prints=_print_switch,
)
scf.terminator(
    "yield", yields_to("scf.for", "scf.if", "scf.while", "scf.execute_region", "scf.index_switch")
)


def _complete_parallel(draft: OpDraft, counters: list[NameSlot]) -> None:
    draft.arguments += [Argument(counter, INDEX) for counter in counters]
    draft.state("inits", draft.types["results"])


_structured(
    "parallel",
    "lower:index* upper:index* step:index* inits* -> results*",
    "parallel $counters lower upper step inits :results {}",
    terminator="scf.reduce",
    complete=_complete_parallel,
)
_structured(
    "reduce",
    "values*",
    "reduce values :values {}",
    Trait.TERMINATOR,
    regions=None,
    terminator="scf.reduce.return",
    implicit_terminator="",
)
scf.op("reduce.return", "value", "reduce_return value {} :value", Trait.TERMINATOR)


def _complete_forall(
    draft: OpDraft,
    counters: list[NameSlot],
    ranges: list[list[NameSlot | int]],
    assignments: Assignments,
) -> None:
    if len(ranges) == 1:
        ranges = [[0] * len(counters), ranges[0], [1] * len(counters)]
    if any(len(bounds) != len(counters) for bounds in ranges):
        raise draft.refuse("needs bounds for each induction variable")
    for group, bounds in zip(("LowerBound", "UpperBound", "Step"), ranges, strict=True):
        bind_mixed(draft, group, f"static{group}", bounds)
    draft.arguments += [Argument(counter, INDEX) for counter in counters]
    bind_carried(draft, assignments, draft.types["results"])


_structured(
    "forall",
    "LowerBound:index* UpperBound:index* Step:index* inits* -> results*",
    "forall $counters $ranges $assignments :results {}",
    terminator="scf.forall.in_parallel",
    complete=_complete_forall,
)
# What its ops insert into a shared tensor is a result of the loop, not an effect.
scf.op("forall.in_parallel", "", "in_parallel {}", Trait.TERMINATOR, Trait.GRAPH, regions=1)


def loop_ranges(op: Operation) -> list[tuple[Value | int, ...]]:
    """The lower bound, upper bound and step of each counter, if `op` is a loop of this dialect."""
    if op.is_a("scf.forall"):
        groups = ("LowerBound", "UpperBound", "Step")
        return list(zip(*(mixed(op, group, f"static{group}") for group in groups), strict=False))
    if op.is_a("scf.for", "scf.parallel"):
        return list(zip(*map(op.group, ("lower", "upper", "step")), strict=False))
    return []
