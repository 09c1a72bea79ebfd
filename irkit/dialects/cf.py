"""The branches of the cf dialect: they decide which blocks and block arguments survive."""

from pathlib import Path

from irkit.diagnostics.words import commas
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import check_types, types_of
from irkit.ir.attributes import IntArray, integers
from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import passed_values
from irkit.ir.types import I32
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text, types_text

cf = Dialect("cf", Path(__file__).with_suffix(".lark"))


def _verify_branch(op: Operation) -> Violations:
    for block, values in zip(op.successors, passed_values(op), strict=True):
        if block is block.region.blocks[0]:
            yield "cannot branch to the entry block"
        yield from check_types(f"passes {block.label}", values, types_of(block.arguments))


def _print_branch(op: Operation) -> tuple[str, ...]:
    targets = (
        block.label + (f"({commas(values)} : {types_text(values)})" if values else "")
        for block, values in zip(op.successors, passed_values(op), strict=True)
    )
    condition = [op.operands[0].name] if op.name == "cf.cond_br" else []
    if weights := op.attrs.get("branch_weights"):
        condition[0] += f" weights([{commas(integers(weights))}])"
    return (f" {commas([*condition, *targets])}{attrs_text(op, 'branch_weights')}",)


def _complete_weights(draft: OpDraft, weights: IntArray | None) -> None:
    if weights:
        draft.attrs["branch_weights"] = IntArray(weights.values, I32)


cf.op(
    "br",
    "passed*",
    "branch ^ passed :passed {}",
    Trait.TERMINATOR,
    successors=1,
    verify=_verify_branch,
    prints=_print_branch,
)
cf.op(
    "cond_br",
    "condition:i1 if_true* if_false*",
    "conditional_branch condition $weights ^ if_true :if_true ^ if_false :if_false {}",
    Trait.TERMINATOR,
    successors=2,
    verify=_verify_branch,
    prints=_print_branch,
    complete=_complete_weights,
)
cf.op("assert", "condition:i1", "assertion condition @msg {}", effect=Effect.WRITE)
