"""Removes what a conversion leaves behind, so that a reader sees the real result."""

from __future__ import annotations

from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Reason
from irkit.ir.core import Operation
from irkit.ir.structure import carried
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.pattern import Pattern
from irkit.rewrite.rewriter import Rewriter

LOOP_ARGUMENTS_USED = declare(
    "loop-arguments-used", "note", "every carried value is used", "Nothing needs to change."
)


class DropUnusedLoopArguments(Pattern[list[int]]):
    """The loop carries values that nothing reads any more."""

    roots = ("scf.for",)
    mirrors = "the canonicalization of scf.for"

    def match(self, op: Operation) -> list[int] | Reason:
        end = op.body.terminator
        kept = [
            position
            for position, (_, argument, result) in enumerate(carried(op))
            if result.uses or any(use != (end, position) for use in argument.uses)
        ]
        if len(kept) == len(op.results):
            return Reason(LOOP_ARGUMENTS_USED, "every value that the loop carries is used")
        return kept

    def rewrite(self, op: Operation, plan: list[int], edit: Rewriter) -> None:
        end, all_carried = op.body.terminator, carried(op)
        kept = [all_carried[position] for position in plan]
        edit.update(end, [end.operands[position] for position in plan])
        edit.set(op.body, "arguments", (op.body.arguments[0], *(each[1] for each in kept)))
        operands = [*op.operands[:3], *(each[0] for each in kept)]
        edit.update(op, operands, results=[each[2] for each in kept])


def clean_up(edit: Rewriter) -> None:
    edit.phase = "clean-up"
    run_greedily(edit, [DropUnusedLoopArguments()], folding=False)
