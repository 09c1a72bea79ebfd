"""Removes what a conversion leaves behind, so that a reader sees the real result."""

from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Reason
from irkit.ir.core import Operation
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.pattern import RewritePattern
from irkit.rewrite.regions import Channel, channels, drop_channels
from irkit.rewrite.rewriter import Rewriter

CLEAN_UP = "clean-up"  # the phase
LOOP_ARGUMENTS_USED = declare(
    "loop-arguments-used", "note", "every carried value is used", "Nothing needs to change."
)


class DropUnusedLoopArguments(RewritePattern[list[Channel]]):
    """The loop carries values that nothing reads any more."""

    roots = ("scf.for",)
    mirrors = "the canonicalization of scf.for"

    def match(self, op: Operation) -> list[Channel] | Reason:
        # One that is only yielded again, in its own place, counts as unused.
        unused = [
            each
            for each in channels(op)
            if all(use in each.sources for value in each.receivers for use in value.uses)
        ]
        return unused or Reason(LOOP_ARGUMENTS_USED, "every value that the loop carries is used")

    def rewrite(self, op: Operation, plan: list[Channel], edit: Rewriter) -> None:
        drop_channels(op, plan, edit)


def clean_up(edit: Rewriter) -> None:
    edit.phase = CLEAN_UP
    run_greedily(edit, [DropUnusedLoopArguments()], folding=False)
