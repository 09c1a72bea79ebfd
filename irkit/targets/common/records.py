"""What the public functions return. Text, HTML and tables are views of these."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple, Protocol

from irkit.analysis.matmuls import Size, Stage
from irkit.diagnostics.display import Displayable
from irkit.diagnostics.findings import Backend, Finding, worst
from irkit.diagnostics.places import Located, Place, Source
from irkit.settings import Asked

SCHEMA = 1

Fate = Literal["converted", "converts", "left-behind"]
Outcome = Literal["converted", "pass-failed", "pass-not-run", "lowered-earlier", "not-converted"]


@dataclass(frozen=True, slots=True)
class Member(Located):
    """An op in a slice. One that preparation made has the place of the op that it came from."""

    op: str
    place: Place
    value: str  # the name of its first result, or ""
    reason: str  # why it is in the slice
    depth: int  # search steps from the start
    via: int | None = field(repr=False)  # the member through which the search found it
    root: bool = False
    role: str = ""  # "A", "B" or "C", for a value whose role the pass chooses
    findings: tuple[Finding, ...] = field(default=(), repr=False)


class Link(NamedTuple):
    """A value flows from one member to another; `inward` if into the source's own region."""

    source: int
    target: int
    inward: bool = False


@dataclass(frozen=True, repr=False, eq=False)
class Slice(Displayable):
    """The ops around a value, in the order in which the search found them."""

    start: str
    direction: str
    function: str
    members: list[Member]
    links: list[Link]
    asked: Asked | None = None

    @cached_property
    def findings(self) -> list[Finding]:
        found = {finding: None for member in self.members for finding in member.findings}
        return sorted(found, key=lambda finding: finding.place.offset)

    def __iter__(self) -> Iterator[Member]:
        return iter(self.members)

    def __len__(self) -> int:
        return len(self.members)


@dataclass(frozen=True, repr=False, eq=False)
class Chain(Displayable):
    """Roots that reach each other, and so share one slice and one fate."""

    function: str
    verdict: str
    roots: list[Place]
    # On demand: chains may overlap, so all their slices together can be quadratic in size.
    _find_slice: Callable[[], Slice]

    @cached_property
    def slice(self) -> Slice:
        return self._find_slice()

    @property
    def findings(self) -> list[Finding]:
        return self.slice.findings

    def to_dict(self) -> dict[str, Any]:
        roots = [{"op": root.op, "line": root.line} for root in self.roots]
        return {"function": self.function, "verdict": self.verdict, "roots": roots}


class Ending(NamedTuple):
    """Where a pass log shows a matmul to end, and the pass that took it there."""

    outcome: Outcome
    stage: Stage
    dump: int
    name: str | None
    text: str
    certain: bool = True  # False if a pass that the log leaves out may be the real cause
    pipeline: str | None = None  # these two are IREE's choices
    intrinsic: str | None = None

    def to_dict(self) -> dict[str, Any]:
        choices = {"pipeline": self.pipeline, "intrinsic": self.intrinsic}
        return {
            "outcome": self.outcome,
            "dump": self.dump,
            "pass": self.name,
            "certain": self.certain,
            **{key: choice for key, choice in choices.items() if choice},
        }


@dataclass(frozen=True, slots=True)
class Matmul(Located):
    """Where a matmul stands on its way to the matrix instruction, and whether it gets there."""

    function: str
    places: tuple[Place, ...] = field(repr=False)  # of each op that does a part of its sum
    stage: Stage
    fate: Fate
    shape: tuple[Size, ...]  # m, n and k, as its first op has them
    types: tuple[str, ...]  # the elements of A, B and the sum
    ending: Ending | None = None

    def ended(self, ending: Ending) -> "Matmul":
        fate: Fate = "converted" if ending.outcome == "converted" else "left-behind"
        return replace(self, stage=ending.stage, fate=fate, ending=ending)

    @property
    def place(self) -> Place:
        return self.places[0]

    @property
    def op(self) -> str:
        return self.place.op

    def to_dict(self) -> dict[str, Any]:
        scalable = [size.scalable for size in self.shape]
        return {
            "function": self.function,
            "op": self.op,
            "line": self.line,
            "column": self.column,
            "stage": self.stage,
            "fate": self.fate,
            "shape": [size.number for size in self.shape],
            **({"scalable": scalable} if any(scalable) else {}),
            "types": list(self.types),
            **({"log": self.ending.to_dict()} if self.ending else {}),
        }


class Wording(NamedTuple):
    """How a target's summary names things."""

    hardware: str
    output: str
    candidates: str  # completes "There is no ..."
    when_blocked: str = "keeps the vector ops, exits 0 and says nothing."  # after the pass's name
    when_idle: tuple[str, str] | None = None  # a title and a detail that say more than "nothing"
    caveat: str = ""  # a sentence to end the summary with, whatever the verdict


@dataclass(frozen=True)
class Verification:
    """What the user's own mlir-opt makes of the module. `agrees` is None if it gave no answer."""

    agrees: bool | None
    path: str | None
    version: str | None
    message: str
    help: str
    differences: tuple[str, ...]
    known: tuple[str, ...]  # how older releases are known to differ on such input

    def to_dict(self) -> dict[str, Any]:
        return {**asdict(self), "differences": [*self.differences], "known": [*self.known]}


class Arrival(NamedTuple):
    """Where in a pass log a finding first shows, and the pass that brought it in."""

    dump: int
    name: str | None
    text: str  # completes "since ..."
    certain: bool = True  # False if the log does not show the IR without it

    def to_dict(self) -> dict[str, Any]:
        return {"dump": self.dump, "pass": self.name, "certain": self.certain}


class Past(Protocol):
    """What a pass log adds to the report on one of its dumps."""

    dump: int
    taken: str

    @property
    def arrivals(self) -> Mapping[Finding, Arrival]: ...


@dataclass(frozen=True, repr=False, eq=False)
class Report(Displayable):
    """What a target's pass does to a module. `notes` never change the verdict."""

    input: Source
    target: str
    wording: Wording
    chains: list[Chain]
    findings: list[Finding]
    notes: list[Finding]
    erased: list[Finding]  # the notes on candidates that were gone before the conversion
    backend: str | None = None
    # A blocker ends the pass with an error, so nothing is emitted, and nothing miscompiled.
    stops: bool = False
    other_targets: tuple[str, ...] = ()  # those with a candidate, if this target has none
    shows_notes: bool = False
    past: Past | None = None
    verification: Verification | None = None
    asked: Asked | None = None
    builds: Sequence[Backend] = ()
    # For each live op of the kind that the pass takes, whether it becomes a matrix instruction.
    products: Mapping[Place, bool] = field(default_factory=dict)
    matmuls: Sequence[Matmul] = ()
    compiler: str | None = (
        None  # that of a log, if it ran passes of its own in place of the target's
    )

    @property
    def source(self) -> str:
        return self.input.name

    @property
    def verdict(self) -> str:
        of_findings = (finding.verdict(self.backend) for finding in self.findings)
        # One that was on matrix ops all along leaves nothing to convert, unless a log shows how.
        of_matmuls = (
            "blocked" if matmul.fate == "left-behind" else "converts"
            for matmul in self.matmuls
            if matmul.fate == "left-behind" or matmul.ending
        )
        verdict = worst([*(chain.verdict for chain in self.chains), *of_findings, *of_matmuls])
        return "blocked" if self.stops and verdict == "miscompiles" else verdict

    @property
    def command(self) -> str | None:
        """With a backend and the verdict `converts`: a shell command that builds the file."""
        commands = (build.command(self.input) for build in self.builds)
        return (self.verdict == "converts" and " && ".join(commands)) or None

    @property
    def error(self) -> Finding | None:
        """The first finding at which the pass itself gives up, and prints no IR."""
        fatal = ("failure", "blocker") if self.stops else ("failure",)
        return next((finding for finding in self.findings if finding.kind in fatal), None)

    @property
    def shown(self) -> list[Finding]:
        return self.findings + (self.notes if self.shows_notes else [])

    @property
    def since(self) -> Mapping[Finding, Arrival]:
        """For a dump of a pass log, where each finding came in."""
        return self.past.arrivals if self.past else {}

    def _finding_dict(self, finding: Finding) -> dict[str, Any]:
        arrival = self.since.get(finding)
        return {**finding.to_dict(), **({"since": arrival.to_dict()} if arrival else {})}

    def to_dict(self) -> dict[str, Any]:
        """The report as `irkit explain --json` prints it."""
        return {
            "schema": SCHEMA,
            "source": self.source,
            **({"dump": self.past.dump} if self.past else {}),
            "target": self.target,
            **({"compiler": self.compiler} if self.compiler else {}),
            **({"backend": self.backend} if self.backend else {}),
            "verdict": self.verdict,
            **({"command": command} if (command := self.command) else {}),
            "matmuls": [matmul.to_dict() for matmul in self.matmuls],
            "chains": [chain.to_dict() for chain in self.chains],
            "findings": list(map(self._finding_dict, self.shown)),
            **({"other_targets": list(self.other_targets)} if self.other_targets else {}),
            **({"verification": self.verification.to_dict()} if self.verification else {}),
        }
