"""The steps of a run. They hold edits; their text is printed by replaying those on demand."""

from __future__ import annotations

import difflib
from collections.abc import Sequence
from functools import cached_property

from irkit.diagnostics.display import Displayable
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Source
from irkit.ir.core import Operation
from irkit.rewrite.pattern import Change
from irkit.syntax.module import Module
from irkit.syntax.printer import print_root

_CONTEXT = 1


class History:
    """IR with the changes that made it, movable to any point between them."""

    def __init__(self, root: Operation, changes: Sequence[Change]) -> None:
        self._root = root
        self.changes = changes
        self._applied = len(changes)
        self._printed = (-1, "")

    def text_after(self, steps: int) -> str:
        while self._applied > steps:
            self._applied -= 1
            self.changes[self._applied].undo()
        while self._applied < steps:
            self.changes[self._applied].apply()
            self._applied += 1
        if self._printed[0] != steps:
            self._printed = (steps, print_root(self._root))
        return self._printed[1]


class Step(Displayable):
    """One rewrite. `before` and `after` are the whole module's text."""

    def __init__(self, history: History, number: int) -> None:
        change = history.changes[number - 1]
        self._history = history
        self.number = number
        self.phase = change.phase
        self.pattern = change.rule.name
        self.summary = change.rule.summary
        self.mirrors = change.rule.mirrors
        self.op = change.op.name
        self.place = change.place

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
        return unified_diff(self.before, self.after)


def unified_diff(before: str, after: str) -> str:
    old, new = before.split("\n"), after.split("\n")
    # difflib is quadratic at worst, so it sees only the stretch that differs.
    start = max(0, _common(old, new) - _CONTEXT)
    end = max(0, _common(old[start:][::-1], new[start:][::-1]) - _CONTEXT)
    old, new = old[start : len(old) - end], new[start : len(new) - end]
    lines = []
    for hunk in difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT):
        (_, a, _, b, _), (_, _, a_end, _, b_end) = hunk[0], hunk[-1]
        lines.append(f"@@ -{start + a + 1},{a_end - a} +{start + b + 1},{b_end - b} @@")
        for tag, a, a_end, b, b_end in hunk:
            lines += [(" " if tag == "equal" else "-") + line for line in old[a:a_end]]
            lines += ["+" + line for line in new[b:b_end] if tag != "equal"]
    return "\n".join(line.rstrip("\r") for line in lines)


def _common(old: list[str], new: list[str]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(old), len(new)))


class Trace(Displayable):
    """A lowering, step by step. `failures` says why there is no result, if there is none."""

    def __init__(
        self, history: History, source: Source, target: str, verdict: str, failures: list[Finding]
    ) -> None:
        self._history = history
        self.source = source.name
        self.target = target
        self.verdict = verdict
        self.failures = failures
        self.steps = [Step(history, number + 1) for number in range(len(history.changes))]

    @cached_property
    def result(self) -> Module:
        """The module after the last step. Raises IrkitError where mlir-opt would fail."""
        for failure in self.failures:
            raise IrkitError(f"mlir-opt fails here: {failure.message}", failure.place, failure.help)
        text = self._history.text_after(len(self.steps))
        return Module.parse(Source(text, f"{self.source} (lowered)"))
