"""`irkit.Session` and `irkit.load_session`."""

import os
import warnings
from collections.abc import Callable, Iterable
from operator import index
from typing import NamedTuple

from irkit import api
from irkit.diagnostics.display import view
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place, Source
from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of
from irkit.ir.written import IMPLICIT
from irkit.rewrite.trace import Step, Trace
from irkit.session import saved
from irkit.session.choices import Address, Candidate, Choice, Declined, own_patterns
from irkit.session.patterns import Guarded, Pattern
from irkit.session.plan import Plan
from irkit.session.why_not import why_not
from irkit.settings import Settings
from irkit.syntax.module import Halfway, Module
from irkit.syntax.text import source_of
from irkit.syntax.writing import write_file
from irkit.targets.common.dataflow import find_value

Patterns = Iterable[Pattern | type[Pattern] | Guarded]


class Point(NamedTuple):
    """Where a session stands."""

    choices: tuple[Choice, ...]
    position: int


class Session:
    """A lowering, taken one step at a time, in the pass's order or in the user's.

    `patterns` are the user's own. They show up among the candidates, and never run unasked.
    """

    def __init__(
        self,
        module: api.Input,
        target: str | Settings = "mma",
        fold_ext: bool = False,
        *,
        patterns: Patterns = (),
    ) -> None:
        self.settings = Settings.of(target, fold_ext)
        self.target = self.settings.target
        self.patterns = own_patterns(patterns)
        self.plan = Plan(module, self.settings, self.patterns, ())
        self.original = self.trace.asked.module
        self._position = 0
        self._undone: list[Point] = []
        self.listeners: list[Callable[[], None]] = []

    @property
    def position(self) -> int:
        """How many steps have been taken."""
        return self._position

    @property
    def point(self) -> Point:
        return Point(self.plan.choices, self._position)

    @property
    def trace(self) -> Trace:
        """The steps taken, followed by those that are planned from here."""
        return self.plan.trace

    @property
    def steps(self) -> list[Step]:
        """The steps taken."""
        return self.trace.steps[: self._position]

    @property
    def finished(self) -> bool:
        return self._position == len(self.trace.steps)

    @property
    def can_redo(self) -> bool:
        return bool(self._undone)

    @property
    def text(self) -> str:
        return self.plan.history.text_after(self._position)

    @property
    def module(self) -> Module:
        """The module as it stands. Halfway through a loop it prints, but other verbs refuse it."""
        if not self._position:
            return self.original
        name = f"{self.original.source.name} (after step {self._position})"
        try:
            return Module.parse(Source(self.text, name))
        except IrkitError:
            return Halfway(clone(self.plan.root_after(self._position)))

    def candidates(self) -> list[Candidate]:
        """Every rewrite that can come next. The first is the planned one, if any is planned."""
        return list(self.plan.candidates(self._position))

    def apply(self, candidate: Candidate | None = None) -> Step:
        """Take one step: `candidate`, or else the planned one. The pass carries on from there."""
        choices, position = self.plan.choices, self._position
        if candidate is None and self.finished:
            raise IrkitError("there is no step left", help="go back with undo() or reset()")
        if candidate is not None and not self.plan.is_planned(chosen := self._offered(candidate)):
            address = Address.of(chosen.pattern, chosen.operation, self.plan.root_after(position))
            choices = (*self._choices_before(position), Choice(position, chosen.stage, address))
        self._go(Point(choices, position + 1), [])
        return self.trace.steps[position]

    def undo(self) -> Step | None:
        """Take back the last step, and any choice from there on. None if no step was taken."""
        if not self._position:
            return None
        position = self._position - 1
        step, left = self.trace.steps[position], self.point
        self._go(Point(self._choices_before(position), position), [*self._undone, left])
        return step

    def redo(self) -> Step | None:
        """Take the step that was last undone. None if there is none."""
        if not self._undone:
            return None
        self._go(self._undone[-1], self._undone[:-1])
        return self.trace.steps[self._position - 1]

    def seek(self, position: int) -> None:
        """Move to the point after so many steps of `trace`. All choices stay."""
        total = len(self.trace.steps)
        if not hasattr(position, "__index__") or not 0 <= position <= total:
            raise IrkitError(f"the position is a whole number from 0 to {total}, not {position!r}")
        self._go(Point(self.plan.choices, index(position)), [])

    def run(self) -> Module:
        """Take all planned steps. Raises IrkitError where mlir-opt would fail."""
        self.seek(len(self.trace.steps))
        return self.trace.result

    def reset(self) -> None:
        """Go back to the start, and drop all choices."""
        self._go(Point((), 0), [])

    def restore(self, point: Point) -> None:
        """Go to a `point` at which this session has stood."""
        self._go(point, [])

    def why_not(self, op: object) -> list[Declined]:
        """Each pattern that is no candidate at `op` now, with its reason.

        `op` is a line of the original, a value's name, or anything with a `place`, such as a
        finding or a candidate.
        """
        found = (why_not(self.plan, self._position, each) for each in self._ops(op))
        return list(dict.fromkeys(declined for each in found for declined in each))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the text, the choices and the position as JSON, for `irkit.load_session`."""
        write_file(path, self.to_json())

    def to_json(self) -> str:
        """What `save` writes."""
        source, position = self.original.source, self._position
        choices = [saved.Chosen(c.address, self._mark(c.position)) for c in self.plan.choices]
        last = self._mark(position)
        text = (source.name, source.text, source.first_line)
        finished = bool(position) and self.finished
        return saved.to_json(saved.Saved(*text, self.settings, choices, last, finished))

    def to_html(self) -> str:
        """One page, which needs no kernel, that steps through `trace`."""
        return str(view("session_page", self))

    def __repr__(self) -> str:
        where = f"step {self._position} of {len(self.trace.steps)}"
        return f"<Session on {self.original.source.name}, target {self.target}, at {where}>"

    def _choices_before(self, position: int) -> tuple[Choice, ...]:
        return tuple(choice for choice in self.plan.choices if choice.position < position)

    def _go(self, state: Point, undone: list[Point]) -> None:
        if state.choices != self.plan.choices:  # first, since a user's pattern may raise
            self.plan = Plan(self.original, self.settings, self.patterns, state.choices)
        self._position, self._undone = state.position, undone
        for listener in self.listeners:
            listener()

    def _offered(self, candidate: Candidate) -> Candidate:
        """`candidate` as it is offered now. One from an earlier point will do if it is clear."""
        if not isinstance(candidate, Candidate):
            raise IrkitError(f"expected one of candidates(), not {candidate!r:.80}")
        equal = []
        for each in self.plan.candidates(self._position):
            if each == candidate:
                if each.operation is candidate.operation:
                    return each
                equal.append(each)
        if len(equal) != 1:
            message = f"{candidate.pattern} on line {candidate.line} is not a candidate now"
            raise IrkitError(message, help="ask candidates() again after each step")
        return equal[0]

    def _mark(self, step: int) -> saved.Mark | None:
        if not step:
            return None
        change, root = self.plan.changes[step - 1], self.plan.root_after(step - 1)
        return saved.Mark(step, Address.of(change.rule.name, change.op, root))

    def _ops(self, wanted: object) -> list[Operation]:
        root = self.plan.root_after(self._position)
        if isinstance(wanted, str):
            return [definer_of(find_value(root, wanted, None, None))]
        place = getattr(wanted, "place", wanted)
        if isinstance(place, Place):
            line, ops = place.line, [op for op in root.walk() if op.place == place]
        elif hasattr(wanted, "__index__"):
            line = wanted.__index__()
            ops = [op for op in root.walk() if op.place.line == line and op.spelling != IMPLICIT]
        else:
            raise IrkitError(f'expected a line or a name such as "%d", not {wanted!r:.80}')
        if not ops:
            raise IrkitError(f"after {self._position} steps, no op comes from line {line}")
        return [op for op in ops if not op.made_by] or ops


def load_session(path: str | os.PathLike[str], *, patterns: Patterns = ()) -> Session:
    """Open what `Session.save` wrote. Code is not saved, so pass the same `patterns` again.

    A choice that no longer applies is left out, with a warning.
    """
    file = saved.read(path)
    module = Module.parse(Source(source_of(file.text, file.name).text, file.name, file.first_line))
    session = Session(module, file.settings, patterns=patterns)
    for address, after in file.choices:
        if not _choose(session, address, _nearest(session, after)):
            step = f"{address.pattern} on line {address.line}"
            warnings.warn(f"{step} no longer applies, and is left out", stacklevel=2)
    position = len(session.trace.steps) if file.finished else _nearest(session, file.last)
    session.seek(position)
    return session


def _choose(session: Session, address: Address, near: int) -> bool:
    """Take that step at the nearest point that offers it."""
    positions = range(session.position, len(session.trace.steps) + 1)
    for position in sorted(positions, key=lambda position: abs(position - near)):
        for op in address.ops_in(session.plan.root_after(position))[address.nth :][:1]:
            for candidate in session.plan.candidates(position):
                if candidate.operation is op and candidate.pattern == address.pattern:
                    session.seek(position)
                    session.apply(candidate)
                    return True
    return False


def _nearest(session: Session, mark: saved.Mark | None) -> int:
    """The number of the step that is most like the marked one."""
    if mark is None:
        return 0
    steps = session.trace.steps
    alike = (
        step.number
        for step in steps
        if (step.pattern, step.op, step.line, step.place.column) == mark.address[:4]
    )
    fallback = min(mark.step, len(steps))
    return min(alike, key=lambda number: abs(number - mark.step), default=fallback)
