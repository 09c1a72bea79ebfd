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
from irkit.syntax.saving import as_saved
from irkit.targets.common.repairs.pattern import Cost

_NO_NEWLINE = b"\n\\ No newline at end of file\n"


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
        """Whether nothing is left of what was to be repaired."""
        return not self.unrepaired

    @property
    def cost(self) -> Cost:
        return Cost.total(fix.cost for fix in self.fixes)

    @cached_property
    def diff(self) -> str:
        """All the changes, as the hunks of a unified diff."""
        return unified_diff(str(self.original), str(self.result))

    @cached_property
    def file_bytes(self) -> bytes:
        """The result as a file. What the repairs left alone has the bytes of the original's."""
        return as_saved(self.original.source, str(self.result))

    @property
    def patch_bytes(self) -> bytes:
        """From the original's file to that one, for `patch` or `git apply`."""
        source = self.original.source
        before = as_saved(source, str(self.original))
        old, new = (re.findall(rb".*\n|.+", each) for each in (before, self.file_bytes))
        name = printable(source.name).encode(errors="replace")
        lines = difflib.diff_bytes(difflib.unified_diff, old, new, name, name)
        return b"".join(line if line.endswith(b"\n") else line + _NO_NEWLINE for line in lines)

    @property
    def patch(self) -> str:
        return self.patch_bytes.decode(errors="replace")
