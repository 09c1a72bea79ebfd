"""One run of a driver, and how a user's own choice of the next step gets into it.

A run with choices is the plain run, interrupted: where a chosen step is due, the driver stops
before its own next one, the chosen one is taken, and the driver starts again from there. A target
thus needs to know nothing of choices.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from irkit.diagnostics.findings import Reason
from irkit.ir.core import Operation
from irkit.rewrite.pattern import AnyPattern, Rule
from irkit.rewrite.rewriter import Rewriter


def by_root(patterns: Iterable[AnyPattern]) -> dict[str, list[AnyPattern]]:
    table = defaultdict(list)
    for pattern in patterns:
        for name in pattern.roots:
            table[name].append(pattern)
    return dict(table)


class Proposal(NamedTuple):
    """What a rule says about an op as the IR stands: why not, or a call that takes the step."""

    rule: Rule
    outcome: Reason | Callable[[], object]


def offers_of(patterns: Iterable[AnyPattern], op: Operation, edit: Rewriter) -> Iterator[Proposal]:
    for pattern in patterns if op.definition else ():
        plan = pattern.match(op)
        declines = isinstance(plan, Reason)
        yield Proposal(pattern.rule, plan if declines else partial(edit.apply, pattern, op, plan))
        if declines and plan.code.kind == "failure":
            return


class Stage(ABC):
    """Makes the steps from `start` up to `end`."""

    # Whether the stage looks at all ops anew after each step, so that any edit may come between.
    takes_any_edit = False

    def __init__(self, edit: Rewriter, patterns: Sequence[AnyPattern]) -> None:
        self.edit = edit
        self.patterns = by_root(patterns)
        self.phase = edit.phase
        self.start = self.end = len(edit.changes)

    @abstractmethod
    def resume(self) -> None:
        """Take the driver's own steps, from wherever the IR stands."""

    @abstractmethod
    def covers(self, op: Operation) -> bool:
        """Whether the stage looks at `op` at all."""

    @abstractmethod
    def ready(self, position: int) -> Iterable[Operation]:
        """The ops at which a step may be taken after so many steps."""

    def offers(self, op: Operation) -> Iterator[Proposal]:
        """The answer of each rule, in the order in which the driver asks."""
        return offers_of(self.patterns.get(op.name, ()), op, self.edit)

    def stepped(self, start: int, end: int | None = None) -> dict[Operation, None]:
        """The ops that these steps are rooted at."""
        return dict.fromkeys(change.op for change in self.edit.changes[start:end])

    def run(self) -> None:
        edit, number = self.edit, len(self.edit.stages)
        if edit.replayable:
            edit.stages.append(self)
        for pick in (pick for pick in edit.picks if pick.stage == number):
            with edit.stopping_at(pick.position):
                self.resume()
            pick.take(self)
        self.resume()
        self.end = len(edit.changes)


class Pick(NamedTuple):
    """A step that the user has put in place of the driver's own, after `position` steps."""

    position: int
    stage: int
    take: Callable[[Stage], None]
