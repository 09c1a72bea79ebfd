"""The builtin dialect."""

from pathlib import Path

from irkit.diagnostics.words import commas
from irkit.dialects.define import Dialect
from irkit.dialects.shared import name_symbol, types_of
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.registry import Effect, Trait
from irkit.syntax.printer import attrs_text, types_text

builtin = Dialect("builtin", Path(__file__).with_suffix(".lark"))

builtin.op(
    "module",
    "",
    "module $name {}",
    Trait.ISOLATED,
    Trait.GRAPH,
    regions=1,
    effect=Effect.UNKNOWN,
    complete=name_symbol,
)


def _print_cast(op: Operation) -> tuple[str, ...]:
    inputs = f" {commas(op.operands)} : {types_text(op.operands)}" if op.operands else ""
    return (f"{inputs} to {types_text(op.results)}{attrs_text(op)}",)


builtin.op(
    "unrealized_conversion_cast",
    "inputs* -> outputs*",
    "conversion_cast inputs :inputs :outputs {}",
    prints=_print_cast,
)


@builtin.folder("unrealized_conversion_cast")
def cancel_conversion_casts(op: Operation) -> Folded | None:
    """A cast to the types that the values have, or had before the last cast, does nothing."""
    earlier = op.operands[0].defined_by(op.name) if op.operands else None
    if types_of(op.operands) == types_of(op.results):
        return list(op.operands) or None
    undone = earlier and earlier.results == op.operands
    if earlier and undone and types_of(earlier.operands) == types_of(op.results):
        return list(earlier.operands) or None
    return None
