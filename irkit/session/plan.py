"""One whole run with the user's choices in it, and what else could be done at each point."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.places import Source
from irkit.ir.core import Operation
from irkit.rewrite.pattern import AnyPattern, Rule
from irkit.rewrite.stages import Pick, Proposal, Stage, by_root, offers_of
from irkit.session.choices import Address, Candidate, Choice
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.syntax.printer import print_root


class Plan:
    """The steps are recorded, so moving among them costs no more than their edits."""

    def __init__(
        self,
        module: api.Input,
        settings: Settings,
        patterns: Sequence[AnyPattern],
        choices: tuple[Choice, ...],
    ) -> None:
        self.choices = choices
        self.own = by_root(patterns)
        picks = [Pick(c.position, c.stage, partial(self._take, c.address)) for c in choices]
        self.trace, self.report, edit = api.run_to_end(module, settings, picks)
        self.history, self.changes, self.stages = self.trace.history, edit.changes, edit.stages
        self._root = edit.root

    def root_after(self, position: int) -> Operation:
        """The IR after so many steps. It is shared, and holds only until the next move."""
        self.history.move_to(position)
        return self._root

    def open_stages(self, position: int) -> list[tuple[int, Stage]]:
        return [(n, s) for n, s in enumerate(self.stages) if s.start <= position <= s.end]

    def offers(self, stage: Stage, op: Operation) -> Iterator[Proposal]:
        own = self.own.get(op.name, ()) if stage.takes_any_edit else ()
        return chain(stage.offers(op), offers_of(own, op, stage.edit))

    def candidates(self, position: int) -> Iterator[Candidate]:
        """The planned step, then all others. Nothing may move the IR while this is read."""
        self.root_after(position)
        seen: set[tuple[str, Operation]] = set()
        for number, rule, op in self._applicable(position):
            if (rule.name, op) not in seen:
                seen.add((rule.name, op))
                about = (rule.summary, rule.mirrors, self.stages[number].phase)
                yield Candidate(rule.name, op.name, op.place, *about, op, number, position)

    def _applicable(self, position: int) -> Iterator[tuple[int, Rule, Operation]]:
        stages = self.open_stages(position)
        for number, stage in stages:
            if position < stage.end:
                yield number, self.changes[position].rule, self.changes[position].op
        for number, stage in stages:
            # A stage that has come to its end has nothing left of its own.
            for op in stage.ready(position) if position < stage.end or self.own else ():
                for rule, outcome in self.offers(stage, op):
                    if not isinstance(outcome, Reason):
                        yield number, rule, op

    def is_planned(self, candidate: Candidate) -> bool:
        return any(
            change.op is candidate.operation and change.rule.name == candidate.pattern
            for change in self.changes[candidate.position : candidate.position + 1]
        )

    def _take(self, address: Address, stage: Stage) -> None:
        root = stage.edit.root
        for op in address.ops_in(root)[address.nth :][:1]:
            for rule, outcome in self.offers(stage, op):
                if rule.name == address.pattern and not isinstance(outcome, Reason):
                    outcome()
                    if any(rule == pattern.rule for pattern in self.own.get(op.name, ())):
                        _verify(root, rule, op)
                    return
        raise IrkitError(
            f"{address.pattern} no longer applies to the `{address.op}` of line {address.line}",
            help="a pattern must give the same answer whenever it is asked about the same IR",
        )


def _verify(root: Operation, rule: Rule, op: Operation) -> None:
    """The rest of the pass relies on valid IR."""
    try:
        Module.parse(Source(print_root(root), f"<after {rule.name}>"))
    except IrkitError as error:
        message = f"{rule.name} on line {op.place.line} leaves invalid IR: {error.message}"
        raise IrkitError(message, error.place, "the step was not taken") from None
