"""The steps of a run. They hold edits; their text is printed by replaying those on demand."""

from collections.abc import Sequence
from functools import cached_property

from irkit.analysis.reachability import search
from irkit.diagnostics.display import Displayable
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Source
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of
from irkit.rewrite.pattern import Change
from irkit.rewrite.segments import SegmentedText
from irkit.settings import Asked
from irkit.syntax.module import Module
from irkit.syntax.printer import Printed, print_root


class EditHistory:
    """IR with the changes that made it, movable to any point between them."""

    def __init__(self, root: Operation, changes: Sequence[Change]) -> None:
        self._root = root
        self.changes = changes
        self._applied = len(changes)
        self._printed: dict[Operation, Printed] = {}
        self._text: str | None = None  # one step's `after` is the next one's `before`
        self._segments: SegmentedText | None = None
        self._touched: dict[Operation, None] = {}  # since the segments last caught up

    def move_to(self, steps: int) -> None:
        while self._applied != steps:
            forward = self._applied < steps
            change = self.changes[self._applied if forward else self._applied - 1]
            self._forget(change)  # before and after, since a step changes who uses and holds what
            (change.apply if forward else change.undo)()
            self._forget(change)
            self._applied += 1 if forward else -1
            self._text = None

    def text_after(self, steps: int) -> str:
        self.move_to(steps)
        if self._text is None:
            self._text = print_root(self._root, self._printed)
        return self._text

    def diff_of(self, step: int) -> str:
        """It costs what the step has touched, and what has moved since the last diff."""
        self.move_to(step - 1)
        self._segments = self._segments or SegmentedText(self._root)
        self._segments.catch_up(self._take_touched())
        self.move_to(step)
        return self._segments.diff(self._take_touched())

    def lines_after(self, steps: int) -> dict[Operation, int]:
        """The line of that text on which each op starts."""
        text = Source(self.text_after(steps), "")
        lines, cursor = {}, 0
        for op in self._root.walk():
            if printed := self._printed.get(op):
                margin = len(op.margin.above) + len(op.margin.gap)
                head = text.text.find(printed.text, cursor) + margin
                lines[op], cursor = text.line_of(head), head + 1
        return lines

    def _take_touched(self) -> dict[Operation, None]:
        touched, self._touched = self._touched, {}
        return touched

    def _forget(self, change: Change) -> None:
        if self._segments:
            self._touched.update(dict.fromkeys(change.touched()))
        for op in change.touched() if self._printed else ():
            for outdated in (op, *op.ancestors()):
                self._printed.pop(outdated, None)


def _built_on(op: Operation) -> list[Operation]:
    """The ops that make its operands, and of a loop those that make what it yields."""
    makers = (definer_of(value) for value in op.operands)
    ends = (block.last for block in op.blocks() if block.last and op.results)
    return [*makers, *ends]


class Step(Displayable):
    """One rewrite. `before` and `after` are the whole module's text."""

    def __init__(self, history: EditHistory, number: int) -> None:
        change = history.changes[number - 1]
        self._history = history
        self.number = number
        self.phase = change.phase
        self.pattern = change.rule.name
        self.summary = change.rule.summary
        self.mirrors = change.rule.mirrors
        self.op = change.op.name
        self.place = change.op.place

    @property
    def line(self) -> int:
        """The line of the user's op that this step's op is, or came from."""
        return self.place.line

    @property
    def before(self) -> str:
        return self._history.text_after(self.number - 1)

    @property
    def after(self) -> str:
        return self._history.text_after(self.number)

    @cached_property
    def diff(self) -> str:
        """The change as the hunks of a unified diff."""
        return self._history.diff_of(self.number)


class Trace(Displayable):
    """A lowering, step by step, with the verdict and findings that `explain` gives."""

    def __init__(
        self,
        history: EditHistory,
        asked: Asked,
        verdict: str,
        findings: list[Finding],
        error: Finding | None,
    ) -> None:
        self.history = history
        self.asked = asked
        self.source = asked.module.source.name
        self.target = asked.settings.target
        self.verdict = verdict
        self.findings = findings
        self.error = error  # where the pass gives up, if it does
        self.steps = [Step(history, number + 1) for number in range(len(history.changes))]

    def cause_of(self, step: Step) -> Step:
        """The last step with a known miscompile that `step` builds on, or else `step`.

        A conversion leaves the old ops in use until a later step, such as that of a write, takes
        the new values. Only then does a wrong one show.
        """
        changes = self.history.changes[: step.number]
        self.history.move_to(step.number)
        touched = (op for op in changes[-1].touched() if op.block)
        behind = set(search(list(dict.fromkeys(touched)), _built_on))
        for number, change in reversed(list(enumerate(changes))):
            is_wrong = any(hazard.code.kind == "miscompile" for hazard in change.hazards)
            is_hidden = change.phase == step.phase and change.op.block is not None
            if is_wrong and is_hidden and not behind.isdisjoint(change.touched()):
                return self.steps[number]
        return step

    @cached_property
    def original(self) -> Module:
        """The module before the first step."""
        return Module.parse(Source(self.history.text_after(0), self.source))

    @cached_property
    def result(self) -> Module:
        """The module after the last step. Raises IrkitError where mlir-opt would fail."""
        if failure := self.error:
            raise IrkitError(f"mlir-opt fails here: {failure.message}", failure.place, failure.help)
        text = self.history.text_after(len(self.steps))
        return Module.parse(Source(text, f"{self.source} (lowered)"))
