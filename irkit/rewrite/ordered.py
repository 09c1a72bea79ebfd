"""The ordered driver: one attempt on each accepted op, producers first."""

from __future__ import annotations

from collections.abc import Callable, Container, Sequence

from irkit.diagnostics.findings import Reason
from irkit.ir.core import Operation
from irkit.ir.structure import producers_first
from irkit.rewrite.greedy import by_root
from irkit.rewrite.pattern import AnyPattern
from irkit.rewrite.rewriter import Rewriter


def run_in_order(
    edit: Rewriter,
    accepted: Container[object],
    patterns: Sequence[AnyPattern],
    passed_over: Callable[[Operation, Reason], None] = lambda op, reason: None,
) -> dict[Operation, Reason]:
    """Returns why each op that stays was declined. It goes on after a failure, to find them all.

    `passed_over` is told why a pattern declined an op that the next one takes.
    """
    table = by_root(patterns)
    declined: dict[Operation, Reason] = {}
    for op in [op for op in producers_first(edit.root) if op in accepted]:
        for pattern in table.get(op.name, ()):
            plan = pattern.match(op)
            if not isinstance(plan, Reason):
                if op in declined:
                    passed_over(op, declined.pop(op))
                edit.apply(pattern, op, plan)
                break
            declined[op] = plan
            if plan.code.kind == "failure":
                break
    return declined
