"""What a session offers, what it refuses, and how a step is named outside any one run."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.ir.core import Operation
from irkit.rewrite.pattern import AnyPattern, Pattern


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


def own_pattern(given: AnyPattern | type[AnyPattern]) -> AnyPattern:
    """An instance of a pattern that a user has written, as a class or as an instance."""
    pattern = given() if isinstance(given, type) and issubclass(given, Pattern) else given
    if not isinstance(pattern, Pattern):
        raise IrkitError(f"expected a pattern, not {given!r:.80}")
    if not isinstance(getattr(pattern, "roots", None), tuple | list):
        help = 'give it a tuple of op names, such as `roots = ("arith.addf",)`'
        raise IrkitError(f"{pattern.rule.name} does not say which ops it matches", help=help)
    return pattern
