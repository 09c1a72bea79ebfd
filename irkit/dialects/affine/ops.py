"""The ops of the affine dialect."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from irkit.diagnostics.words import commas, count
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import bind_carried, bind_mixed, check_loop, check_mixed, yields_to
from irkit.ir.affine import AffineMap, Dim, Expr, Symbol
from irkit.ir.attributes import UNIT, IntArray, Number
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import carried
from irkit.ir.types import INDEX, element_of, shape_of
from irkit.ir.written import RegionHole, Spelling
from irkit.syntax.affine_terms import bound
from irkit.syntax.forms import Argument, NameSlot, OpDraft
from irkit.syntax.printer import attrs_text, types_text

affine = Dialect("affine", Path(__file__).with_suffix(".lark"))


def _bind_applied(draft: OpDraft, applied: Any, group: str, attribute: str) -> None:
    """A map with its operands; as a loop bound also a number or one value."""
    if isinstance(applied, int):
        applied = [AffineMap(0, 0, (applied,)), [], []]
    elif isinstance(applied, NameSlot):
        applied = [AffineMap(0, 1, (Symbol(0),)), [], [applied]]
    draft.attrs[attribute], dims, symbols = applied
    draft.operands[group] += dims + (symbols or [])


def _check_map(op: Operation, group: str, attribute: str) -> Violations:
    map = op.attr(attribute, AffineMap)
    if len(op.group(group)) != map.dims + map.symbols:
        yield f"needs {count(map.dims + map.symbols, 'operand')} for the map {map.body}"


def _verify_application(op: Operation) -> Violations:
    yield from _check_map(op, "values", "map")
    results = op.attr("map", AffineMap).results
    if not results or (op.name == "affine.apply" and len(results) > 1):
        yield f"cannot use a map with {count(len(results), 'result')}"


def _applied_text(map: AffineMap, operands: Sequence[Value]) -> str:
    symbols = f"[{commas(operands[map.dims :])}]" if map.symbols else ""
    return f"{map}({commas(operands[: map.dims])}){symbols}"


def _print_application(op: Operation) -> tuple[str, ...]:
    return (f" {_applied_text(op.attr('map', AffineMap), op.operands)}{attrs_text(op, 'map')}",)


affine.op(
    "apply min max",
    "values:index* -> result:index",
    "application $applied {}",
    attrs={"map": AffineMap},
    complete=lambda draft, applied: _bind_applied(draft, applied, "values", "map"),
    verify=_verify_application,
    prints=_print_application,
)


def _complete_for(
    draft: OpDraft, counter: NameSlot, lower: Any, upper: Any, step: int | None, assignments: Any
) -> None:
    _bind_applied(draft, lower, "lower", "lowerBoundMap")
    _bind_applied(draft, upper, "upper", "upperBoundMap")
    draft.attrs["step"] = Number.of(1 if step is None else step, INDEX)
    draft.arguments.append(Argument(counter, INDEX))
    bind_carried(draft, assignments, draft.types["results"])


def _verify_for(op: Operation) -> Violations:
    yield from _check_map(op, "lower", "lowerBoundMap")
    yield from _check_map(op, "upper", "upperBoundMap")
    yield from check_loop(op, INDEX)


def _bound_text(op: Operation, end: str, choice: str) -> str:
    map, operands = op.attr(f"{end}BoundMap", AffineMap), op.group(end)
    if map.results[1:]:
        return f"{choice} {_applied_text(map, operands)}"
    is_number = not operands and isinstance(map.results[0], int)
    return str(map.results[0]) if is_number else _applied_text(map, operands)


def _print_for(op: Operation) -> Spelling:
    bounds = f"{_bound_text(op, 'lower', 'max')} to {_bound_text(op, 'upper', 'min')}"
    text = f" {op.body.arguments[0]} = {bounds}"
    if (step := op.attr("step", Number).integer) != 1:
        text += f" step {step}"
    if op.results:
        assignments = commas(f"{argument} = {initial}" for initial, argument, _ in carried(op))
        text += f" iter_args({assignments}) -> ({types_text(op.results)})"
    return (f"{text} ", RegionHole(0), attrs_text(op, "lowerBoundMap", "upperBoundMap", "step"))


_STRUCTURED: dict[str, Any] = {
    "terminator": "affine.yield",
    "implicit_terminator": "empty",
    "effect": Effect.NESTED,
}
affine.op(
    "for",
    "lower:index* upper:index* inits* -> results*",
    "for $counter $lower $upper $step $assignments :results {}",
    Trait.LOOP,
    attrs={"lowerBoundMap": AffineMap, "upperBoundMap": AffineMap, "step": Number},
    regions=1,
    complete=_complete_for,
    verify=_verify_for,
    prints=_print_for,
    **_STRUCTURED,
)
affine.op(
    "if",
    "values:index* -> results*",
    "if $applied :results {}",
    regions=2,
    complete=lambda draft, applied: _bind_applied(draft, applied, "values", "condition"),
    **_STRUCTURED,
)
affine.terminator("yield", yields_to("affine.for", "affine.if"))


def _complete_access(draft: OpDraft, subscripts: list[Any], vector: Type | None = None) -> None:
    dims: list[NameSlot] = []
    symbols: list[NameSlot] = []

    def variable(leaf: NameSlot | list[NameSlot]) -> Expr:
        if isinstance(leaf, NameSlot):
            dims.append(leaf)
            return Dim(len(dims) - 1)
        symbols.extend(leaf)
        return Symbol(len(symbols) - 1)

    results = tuple(bound(subscript, variable) for subscript in subscripts)
    draft.attrs["map"] = AffineMap(len(dims), len(symbols), results)
    draft.operands["indices"] += dims + symbols
    draft.state("value", vector or element_of(draft.types["base"][0]))


def _verify_access(op: Operation) -> Violations:
    yield from _check_map(op, "indices", "map")
    type = op.operand("base").type
    if len(op.attr("map", AffineMap).results) != len(shape_of(type)):
        yield f"needs {count(len(shape_of(type)), 'subscript')} for {type}"


for _prefix, _vector in (("", ""), ("vector_", " $vector")):
    affine.op(
        f"{_prefix}load",
        "base:memref indices:index* -> value",
        f"{_prefix}load base $subscripts {{}} :base{_vector}",
        attrs={"map": AffineMap},
        effect=Effect.READ,
        complete=_complete_access,
        verify=_verify_access,
    )
    affine.op(
        f"{_prefix}store",
        "value base:memref indices:index*",
        f"{_prefix}store value base $subscripts {{}} :base{_vector}",
        attrs={"map": AffineMap},
        effect=Effect.WRITE,
        complete=_complete_access,
        verify=_verify_access,
    )


def _complete_basis(
    draft: OpDraft, basis: list[NameSlot | int], disjoint: str | None = None
) -> None:
    bind_mixed(draft, "basis", "static_basis", basis)
    if disjoint:
        draft.attrs["disjoint"] = UNIT


def _verify_basis(op: Operation) -> Violations:
    yield from check_mixed(op, "basis", "static_basis")
    parts = op.results if op.name == "affine.delinearize_index" else op.group("parts")
    if len(parts) - len(op.attr("static_basis", IntArray).values) not in (0, 1):
        yield "needs a size in its basis for each index, or for all but the first"


for _name, _signature, _form in (
    (
        "delinearize_index",
        "linear:index basis:index* -> results:index*",
        "delinearize linear $basis {} :results",
    ),
    (
        "linearize_index",
        "parts:index* basis:index* -> result:index",
        "linearize $disjoint parts $basis {} :result",
    ),
):
    affine.op(
        _name,
        _signature,
        _form,
        attrs={"static_basis": IntArray},
        complete=_complete_basis,
        verify=_verify_basis,
        foreign=r":\s*vector\b",
    )
