"""What `irkit.fix` returns. Text, HTML and tables are views of these."""

import difflib
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from irkit.diagnostics.display import Displayable
from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.rewrite.diff import unified_diff
from irkit.rewrite.trace import Step
from irkit.syntax.module import Module
from irkit.targets.common.repairs.pattern import Cost

_NO_NEWLINE = "\n\\ No newline at end of file\n"


@dataclass(frozen=True, eq=False)
class Fix:
    """One repair, as it was applied. `place` is in the user's own text."""

    name: str
    code: str
    place: Place
    summary: str
    cost: Cost
    condition: str  # what `--allow` has vouched for, or ""
    _step: Step

    @property
    def line(self) -> int:
        return self.place.line

    @property
    def diff(self) -> str:
        return self._step.diff

    def __repr__(self) -> str:
        return f"<{self.name} for {self.code} at {self.place}>"


class Offer(NamedTuple):
    """A repair that is right only under `condition`, and so waits for `--allow`."""

    name: str
    place: Place
    summary: str
    condition: str
    argument: str  # what N stands for, if it is allowed as `name=N`


class Unrepaired(NamedTuple):
    """A finding that stays, and why each repair for it declined."""

    finding: Finding
    place: Place  # in the user's own text
    reasons: tuple[str, ...]


@dataclass(frozen=True, repr=False, eq=False)
class Repaired(Displayable):
    """A kernel after the repairs, with what was done and what is left."""

    original: Module
    result: Module
    target: str
    backend: str | None
    verdict_before: str
    verdict: str
    fixes: list[Fix]
    offers: list[Offer]
    unrepaired: list[Unrepaired]
    remarks: list[str]  # assumptions, and what was left alone on purpose
    checked: str = ""  # "equal", "assumed", "unchecked" or "differs"; "" if nothing changed
    check_message: str = ""

    @property
    def repaired(self) -> bool:
        """Whether nothing is left to repair."""
        return not self.unrepaired

    @property
    def cost(self) -> Cost:
        return Cost.total(fix.cost for fix in self.fixes)

    @cached_property
    def diff(self) -> str:
        """All the changes, as the hunks of a unified diff."""
        return unified_diff(str(self.original), str(self.result))

    @property
    def patch(self) -> str:
        """The same for `patch` or `git apply`, with the line endings of the file."""
        source = self.original.source
        old, new = (
            re.findall(r".*\n|.+", re.sub(r"\r?\n", source.newline, str(each)))
            for each in (self.original, self.result)
        )
        name = printable(source.name)
        lines = difflib.unified_diff(old, new, name, name)
        return "".join(line if line.endswith("\n") else line + _NO_NEWLINE for line in lines)
