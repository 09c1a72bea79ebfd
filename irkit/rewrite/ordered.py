"""The ordered driver: one attempt on each accepted op, producers first."""

from collections.abc import Callable, Container, Iterator, Sequence

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.progress import tracked
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of, producers_first
from irkit.rewrite.pattern import AnyPattern
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import Stage


def run_in_order(
    edit: Rewriter,
    accepted: Container[object],
    patterns: Sequence[AnyPattern],
    passed_over: Callable[[Operation, Reason], None] = lambda op, reason: None,
) -> dict[Operation, Reason]:
    """Returns why each op that stays was declined. It goes on after a failure, to find them all.

    `passed_over` is told why a pattern declined an op that the next one takes.
    """
    stage = _InOrder(edit, accepted, patterns, passed_over)
    stage.run()
    return stage.declined


class _InOrder(Stage):
    def __init__(
        self,
        edit: Rewriter,
        accepted: Container[object],
        patterns: Sequence[AnyPattern],
        passed_over: Callable[[Operation, Reason], None],
    ) -> None:
        super().__init__(edit, patterns)
        self._ops = dict.fromkeys(op for op in producers_first(edit.root) if op in accepted)
        self._passed_over = passed_over
        self.declined: dict[Operation, Reason] = {}

    def resume(self) -> None:
        settled = self.stepped(self.start) | self.declined
        for op in tracked([op for op in self._ops if op not in settled], self.phase):
            reason = None
            for _, outcome in self.offers(op):
                if not isinstance(outcome, Reason):
                    outcome()
                    self.edit.settle(self.edit.changes[-1])
                    if reason:
                        self._passed_over(op, reason)
                    break
                reason = outcome
            else:
                if reason:
                    self.declined[op] = reason

    def covers(self, op: Operation) -> bool:
        return op in self._ops

    def ready(self, position: int) -> Iterator[Operation]:
        """An op waits for all that lead to it, and a terminator for the op around it."""
        pending = self.stepped(position, self.end)
        unsettled: set[Operation | None] = set()
        for op in self._ops:
            before = [*map(definer_of, op.operands), op if op.next else op.parent]
            waits = not unsettled.isdisjoint(before)
            if waits or op in pending:
                unsettled.add(op)
            if op in pending and not waits:
                yield op
