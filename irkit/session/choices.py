"""What a session offers, what it refuses, and how a step is named outside any one run."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.ir.core import Operation
from irkit.session.patterns import Guarded, Pattern


class Address(NamedTuple):
    """A rule at an op, in terms of the user's text, so that it means the same in another run."""

    pattern: str
    op: str
    line: int
    column: int
    nth: int = 0  # among the ops of this name that have come from that place

    def ops_in(self, root: Operation) -> list[Operation]:
        return [
            op
            for op in root.walk()
            if op.name == self.op and (op.place.line, op.place.column) == (self.line, self.column)
        ]

    @classmethod
    def of(cls, pattern: str, op: Operation, root: Operation) -> Address:
        first = cls(pattern, op.name, op.place.line, op.place.column)
        return first._replace(nth=first.ops_in(root).index(op)) if op.block else first


class Choice(NamedTuple):
    """A step that the user took in place of the pass's own, after `position` steps."""

    position: int
    stage: int
    address: Address


@dataclass(frozen=True, repr=False)
class Candidate:
    """A rewrite that can be the next step. `line` is that of the user's op that it came from."""

    pattern: str
    op: str
    place: Place
    summary: str
    mirrors: str
    phase: str
    # Where it was offered: it is good for that point of that run alone.
    operation: Operation = field(compare=False)
    stage: int = field(compare=False)
    position: int = field(compare=False)

    @property
    def line(self) -> int:
        return self.place.line

    def __repr__(self) -> str:
        return f"<{self.pattern} on {self.op}, line {self.line}>"


@dataclass(frozen=True, repr=False)
class Declined:
    """Why a pattern is no candidate at an op. `code` is None if it is only not its turn."""

    pattern: str
    op: str
    line: int
    code: str | None
    message: str
    help: str = ""

    def __repr__(self) -> str:
        code = f" [{self.code}]" if self.code else ""
        return (
            f"<{self.pattern or 'no pattern'} on {self.op}, line {self.line}{code}: {self.message}>"
        )


def own_pattern(given: object) -> Guarded:
    """A pattern that a user has written, as a class or as an instance, ready for the drivers."""
    if isinstance(given, Guarded):
        return given
    if isinstance(given, Pattern) or (isinstance(given, type) and issubclass(given, Pattern)):
        return Guarded(given)
    raise IrkitError(f"expected a pattern, not {given!r:.80}", help="subclass irkit.Pattern")


def own_patterns(given: object) -> list[Guarded]:
    """One pattern or several. A step is known by its pattern's name, so the names must differ."""
    several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    patterns = list(map(own_pattern, several))
    names = [pattern.rule.name for pattern in patterns]
    if twice := [name for name in names if names.count(name) > 1]:
        raise IrkitError(f"two patterns are called {twice[0]}", help="give each a class of its own")
    return patterns
