"""What a repair is, and what it may look at."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cache, cached_property
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from irkit.analysis.aliasing import Aliasing
from irkit.analysis.calls import Calls
from irkit.analysis.hosts import HostCode
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.launches import Blocks
from irkit.analysis.uniformity import Uniformity
from irkit.diagnostics.words import commas, count
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of
from irkit.rewrite.pattern import Rule
from irkit.targets.common.hardware import Hardware
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.target import Target

Plan = TypeVar("Plan")
T = TypeVar("T")


class Tier(IntEnum):
    """The search goes on to a dearer tier only when no cheaper repair matches anywhere."""

    FREE = 0
    CODE = 1  # more ops or more loads, but no scratch
    SCRATCH = 2
    LAST_RESORT = 3  # scratch inside a loop, or for a whole value where a part would do


class Cost(NamedTuple):
    """What a repair adds to the text: new scratch memory, and tile copies and barriers in it."""

    scratch_bytes: int = 0
    copies: int = 0
    barriers: int = 0

    @classmethod
    def total(cls, costs: Iterable[Cost]) -> Cost:
        return cls(*map(sum, zip(*costs, strict=True)))

    def __str__(self) -> str:
        parts = (
            f"{self.scratch_bytes:,} bytes of scratch",
            count(self.copies, "extra copy", "extra copies"),
            count(self.barriers, "barrier"),
        )
        return commas(part for part, n in zip(parts, self, strict=True) if n) or "none"


class RepairOptions(NamedTuple):
    """What the user asked for."""

    target: Target
    backend: str | None = None
    warps: int | None = None
    allow: Mapping[str, str] = {}  # each name, with the value after its `=` if any
    only: frozenset[str] = frozenset()
    offset: int | None = None  # of the one op whose findings are to be repaired
    chip: str | None = None

    @property
    def is_stepwise(self) -> bool:
        """Whoever takes one step at a time expects to meet the next fault."""
        return bool(self.only) or self.offset is not None


class NotRepaired(NamedTuple):
    """Why a repair does not apply. Without a reason, the op is just not its kind."""

    reason: str = ""


class RefusedError(Exception):
    """A limit that shows only while rewriting. The search undoes the step."""


@dataclass
class Site:
    """One round of the search: a copy of the kernel, and the codes found at its ops."""

    request: RepairOptions
    edit: Editor
    codes: dict[Operation, list[str]]
    chained: set[Operation]  # the ops in the slice of some chain
    # These two outlive the round.
    slots: set[tuple[str, str]]  # scratch buffers that repairs made, by function and name
    remarks: dict[str, None]
    spent: list[Cost] = field(default_factory=list)
    _analyses: dict[object, Any] = field(default_factory=dict)
    indices: IndexAnalysis = field(default_factory=IndexAnalysis)

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.edit.root)

    @cached_property
    def hosts(self) -> HostCode:
        return HostCode(self.edit.root, self.calls)

    @cached_property
    def uniformity(self) -> Uniformity:
        blocks_of = cache(lambda op: Blocks(scope_of(op), self.calls))
        return Uniformity(self.edit.root, self.calls, blocks_of, self.hardware.subgroup_size)

    @property
    def hardware(self) -> Hardware:
        return self.request.target.hardware_of(self.request.chip)

    def aliasing(self, op: Operation) -> Aliasing:
        """In the function of `op`. A repair must be right for every caller."""
        return Aliasing(scope_of(op), self.calls, for_any_caller=True)

    def once(self, analysis: Callable[[Site], T]) -> T:
        """The analysis of the kernel as it was when it was first asked for in this round."""
        if analysis not in self._analyses:
            self._analyses[analysis] = analysis(self)
        result: T = self._analyses[analysis]
        return result


class Repair(ABC, Generic[Plan]):
    """A named edit. Its docstring says what it does, and `needs` when it applies.

    As in a lowering's pattern, `match` never edits.
    """

    name: ClassVar[str]
    answers: ClassVar[tuple[str, ...]]
    tier: ClassVar[Tier]
    needs: ClassVar[str]
    consent: ClassVar[str] = ""  # when it waits for `--allow`, if ever
    argument: ClassVar[str] = ""  # what N stands for, if it is allowed as `name=N`

    def __init__(self, site: Site) -> None:
        self.site = site
        self.edit = site.edit
        self.request = site.request

    @abstractmethod
    def match(self, op: Operation) -> Plan | NotRepaired: ...

    @abstractmethod
    def rewrite(self, op: Operation, plan: Plan) -> None: ...

    def condition(self, op: Operation, plan: Plan) -> str:
        """What must hold for this rewrite to keep the results; "" if it always does."""
        return ""

    def assume(self, op: Operation, plan: Plan) -> None:
        """Insert ops that are undefined where the condition fails, for the check to go by.

        A condition on rounding needs none, since the check has its own tolerance.
        """
        return

    def is_allowed(self, op: Operation) -> bool:
        return self.name in self.request.allow

    @classmethod
    def rule(cls) -> Rule:
        return replace(Rule.of_class(cls), name=cls.name)


AnyRepair = Repair[Any]
