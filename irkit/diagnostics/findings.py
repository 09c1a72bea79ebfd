"""What a rule says about an op, and the finding that a report makes of it."""

from __future__ import annotations

import os
import shlex
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol, runtime_checkable

from irkit.diagnostics.codes import Code, Kind
from irkit.diagnostics.origins import Origin
from irkit.diagnostics.places import Located, Place, Source

SOUND_VERDICTS = ("nothing-to-convert", "converts")
VERDICTS = (*SOUND_VERDICTS, "blocked", "miscompiles", "fails")
VERDICT_OF_KIND = {"blocker": "blocked", "miscompile": "miscompiles", "failure": "fails"}


def worst(verdicts: Iterable[str]) -> str:
    return max(verdicts, key=VERDICTS.index, default=VERDICTS[0])


class Related(NamedTuple):
    """Another place that helps to understand a finding."""

    place: Place
    label: str


class Backend(NamedTuple):
    """A later lowering, and the pipeline that takes the user's IR through it."""

    name: str | None  # None for a fault on every backend
    pipeline: str  # mlir-opt's flags, then any `| tool` that follows
    lines: tuple[int, int] | None = None  # the first and last of a `// -----` chunk
    counts: bool = False  # whether a fault here changes the verdict, though nobody asked
    then: str = ""  # a command that takes the output further

    def command(self, source: Source) -> str:
        file = _as_argument(source.name) if source.first_line == 1 else "FILE"
        part = "sed -n {},{}p".format(*self.lines) if self.lines else ""
        if not source.is_plain:  # without passes, `irkit opt` prints the text as irkit reads it
            before = " | ".join(filter(None, (f"irkit opt {file}", part)))
        else:
            before = part and f"{part} {file}"
        return (
            f"{before} | mlir-opt {self.pipeline}" if before else f"mlir-opt {file} {self.pipeline}"
        )


@dataclass(frozen=True, slots=True)
class Reason:
    """A code with the actual values. `help` and `at` override the usual help and place."""

    code: Code
    message: str
    help: str = ""
    at: Place | None = None
    related: tuple[Related, ...] = ()
    backend: Backend | None = None  # for a downstream code
    cure: tuple[str, ...] = ()


def _as_argument(name: str) -> str:
    """A source's name for a shell. Standard input, a cell and a variable have no file."""
    if name.startswith("<") or (name.isidentifier() and not os.path.exists(name)):  # noqa: PTH110
        return "FILE"
    path = os.path.expanduser(name)  # noqa: PTH111 (Path would raise for an unknown user)
    # mlir-opt takes -x for a flag, and @x for a file of flags.
    return shlex.quote(f"./{path}" if path.startswith(("-", "@")) else path)


PATH_ENDS = 50


class ShortPath(NamedTuple):
    """A whole path, or `PATH_ENDS` places from each end with so many `omitted` between them."""

    places: tuple[Place, ...]
    omitted: int = 0


@runtime_checkable
class _Shortens(Protocol):
    def shortened(self) -> ShortPath | None: ...


@dataclass(frozen=True, slots=True, eq=False)
class Finding(Located):
    """One cause, at the user's own op."""

    kind: Kind
    code: str
    place: Place
    message: str
    help: str
    label: str = field(repr=False)
    related: tuple[Related, ...] = field(repr=False)
    # On demand: the paths of all findings on a long chain add up to quadratic size.
    _find_path: Callable[[], tuple[Place, ...]] = field(repr=False)
    _backend: Backend | None = field(default=None, repr=False)
    ahead: bool = False  # whether it applies only once the blockers are gone
    cure: tuple[str, ...] = ()  # the upstream steps that remove it, in order

    @classmethod
    def of(
        cls,
        reason: Reason,
        place: Place,
        path: Callable[[], tuple[Place, ...]] = tuple,
        kind: Kind | None = None,
    ) -> Finding:
        code = reason.code
        return cls(
            kind or code.kind,
            code.name,
            reason.at or place,
            reason.message,
            reason.help or code.help,
            code.label,
            reason.related,
            path,
            reason.backend,
            cure=reason.cure,
        )

    @property
    def backend(self) -> str | None:
        return self._backend.name if self._backend else None

    @property
    def command(self) -> str | None:
        """The shell command that shows a downstream fault."""
        backend = self._backend
        return backend.command(self.place.source) if backend and backend.pipeline else None

    @property
    def is_aside(self) -> bool:
        """Whether it is about one backend, and matters only to those who go on to that."""
        return bool(self._backend and self._backend.name and not self._backend.counts)

    def verdict(self, backend: str | None) -> str:
        """The least that this makes of a module's verdict, if `backend` was asked for."""
        is_meant = self.backend == backend or not self.is_aside
        if self.kind == "downstream" and is_meant and not self.ahead:
            return "fails"
        return VERDICT_OF_KIND.get(self.kind, VERDICTS[0])

    def position(self) -> tuple[bool, bool, int]:
        """A report has what the pass does, then what comes after it, then what lies ahead."""
        return self.ahead, self.kind in ("downstream", "note"), self.place.offset

    @property
    def op(self) -> str:
        return self.place.op

    @property
    def origin(self) -> Origin | None:
        """The file, line and column that the op's `loc(...)` names."""
        return self.place.source.origins.at(self.place.offset)

    @property
    def path(self) -> tuple[Place, ...]:
        """The ops that tie this one to a root, root first. Empty outside any chain."""
        path = self._find_path()
        return (*path, self.place) if path and path[-1] != self.place else path

    @property
    def short_path(self) -> ShortPath:
        """`path` without the middle of a long one, in a time that does not grow with it."""
        find = self._find_path
        if not (isinstance(find, _Shortens) and (short := find.shortened())):
            return ShortPath(self.path)
        if short.places[-1] == self.place:
            return short
        places = (*short.places[:PATH_ENDS], *short.places[PATH_ENDS + 1 :], self.place)
        return ShortPath(places, short.omitted + 1)

    def to_dict(self) -> dict[str, Any]:
        path, omitted = self.short_path
        return {
            "kind": self.kind,
            "code": self.code,
            "op": self.op,
            "line": self.line,
            "column": self.column,
            **({"origin": origin._asdict()} if (origin := self.origin) else {}),
            "message": self.message,
            "help": self.help,
            **({"cure": list(self.cure)} if self.cure else {}),
            "path": [{"op": place.op, "line": place.line} for place in path],
            **({"path_omitted": omitted} if omitted else {}),
            **({"backend": self.backend} if self.backend else {}),
            **({"command": command} if (command := self.command) else {}),
            **({"ahead": True} if self.ahead else {}),
        }
