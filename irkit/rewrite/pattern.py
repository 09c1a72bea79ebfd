"""What a pattern is, and the step that applying one leaves behind."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Generic, TypeVar

from irkit.diagnostics.findings import Reason
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.structure import definer_of
from irkit.rewrite.edits import Edit, Insert, SetField

if TYPE_CHECKING:
    from irkit.rewrite.rewriter import Rewriter

Plan = TypeVar("Plan")


class RewritePattern(ABC, Generic[Plan]):
    """A named rewrite. Its class name and first docstring line describe its steps.

    `match` never edits and `rewrite` never declines, so asking "why not?" needs no copy of the IR.
    """

    roots: tuple[str, ...]
    mirrors: ClassVar[str] = ""  # the function or class in LLVM that does the same, if renamed

    @abstractmethod
    def match(self, op: Operation) -> Plan | Reason:
        """A plan, or why not. A reason whose kind is "failure" ends the pass."""

    @abstractmethod
    def rewrite(self, op: Operation, plan: Plan, edit: Rewriter) -> None: ...

    def hazards(self, op: Operation, plan: Plan) -> Iterable[Reason]:
        """How this rewrite, faithful to mlir-opt, changes what the program computes."""
        return ()

    @cached_property
    def rule(self) -> Rule:
        return Rule.of_class(type(self), self.mirrors or type(self).__name__)


AnyPattern = RewritePattern[Any]


@dataclass(frozen=True, slots=True)
class Rule:
    """Whatever a step can be an application of: a pattern, a folder or a driver's own chore."""

    name: str
    summary: str
    mirrors: str

    @classmethod
    def of_class(cls, kind: type, mirrors: str = "") -> Rule:
        summary = (kind.__doc__ or "").strip().partition("\n\n")[0]
        return cls(kind.__name__, " ".join(summary.split()), mirrors)


@dataclass(slots=True)
class Change:
    """One step, as its edits. `op` is the op that it was rooted at."""

    rule: Rule
    phase: str
    op: Operation
    edits: Sequence[Edit] = ()
    hazards: tuple[Reason, ...] = ()
    _inserted: tuple[Operation, ...] = ()

    @property
    def inserted(self) -> list[Operation]:
        """The ops that this step has made or moved."""
        return [*self._inserted, *(edit.op for edit in self.edits if type(edit) is Insert)]

    def record(self, edit: Edit) -> None:
        if isinstance(self.edits, list):
            self.edits.append(edit)
        else:
            self.edits = [edit]

    def drop_edits(self) -> None:
        """It can then no longer be undone, but still says what it has inserted."""
        self._inserted, self.edits = tuple(self.inserted), ()

    def touched(self) -> Iterator[Operation]:
        """The ops whose own text this step changes."""
        for edit in self.edits:
            subject = edit.owner if isinstance(edit, SetField) else getattr(edit, "op", None)
            if isinstance(subject, Value):
                yield from (definer_of(subject), *(user for user, _ in subject.uses))
            elif isinstance(subject, Block | Region):
                yield (subject.region if isinstance(subject, Block) else subject).parent
            elif isinstance(subject, Operation):
                yield subject

    def apply(self) -> None:
        for edit in self.edits:
            edit.apply()

    def undo(self) -> None:
        for edit in reversed(self.edits):
            edit.undo()
