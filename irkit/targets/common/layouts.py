"""What `irkit.tiles` returns: where the elements of each value lie, for one vscale."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from numbers import Integral
from typing import ClassVar, NamedTuple, Protocol

from irkit.diagnostics import limits
from irkit.diagnostics.display import Drawable
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Located, Place, Source
from irkit.diagnostics.words import commas, listed
from irkit.drawing.canvas import Canvas
from irkit.ir.types import Sizes
from irkit.settings import Asked
from irkit.targets.common.indices import Index, Indices, shifted

Table = list[Sequence[str]]  # the first row names the columns
MOST_ROWS = 64


def table_of(header: Sequence[str], rows: Iterable[Sequence[str]], total: int) -> Table:
    """The first of `rows`, without empty columns, and with a count of the rows left out."""
    shown = list(islice(rows, MOST_ROWS))
    used = [i for i in range(len(header)) if any(row[i] for row in shown)]
    table: Table = [[row[i] for i in used] for row in (header, *shown)] if shown else []
    if total > len(shown):
        table.append([f"{total - len(shown):,} more", *[""] * (len(used) - 1)])
    return table


class Memory(NamedTuple):
    """Where a value is read from or written to."""

    name: str
    type: str
    shape: Sizes
    indices: tuple[Index, ...]
    dims: tuple[int | None, ...]  # that each dimension of the vector runs along; None if broadcast
    writes: bool

    @property
    def transposed(self) -> bool:
        if len(self.dims) != 2:
            return False
        rows, columns = self.dims
        return rows == len(self.shape) - 1 if columns is None else (rows or 0) > columns

    def address(self, position: Sequence[int] = ()) -> str:
        """The element of memory behind this position in the vector."""
        offsets = dict(zip(self.dims, position, strict=False))
        moved = (shifted(index, offsets.get(dim, 0)) for dim, index in enumerate(self.indices))
        return f"{self.name}[{commas(moved)}]"


class LayoutSubject(NamedTuple):
    """The part of a layout that every target has."""

    value: str
    type: str
    function: str
    op: str
    place: Place
    shape: tuple[int, ...]
    memory: Memory | None
    findings: tuple[Finding, ...]


class PicturePart(NamedTuple):
    """A piece of a picture that the reader can select."""

    lines: list[int]  # of the ops that make and use it
    row: int | None = None  # in the layout's table
    says: str = ""


@dataclass(frozen=True, repr=False, eq=False)
class Layout(Drawable, Located, ABC):
    """A value where it is defined, or where it is written to memory. Each target draws its own."""

    columns: ClassVar[str] = ""  # the names of its own, with spaces between them
    folds_table: ClassVar[bool] = False  # whether the picture says all that the table does

    value: str
    type: str
    function: str
    op: str
    place: Place
    shape: tuple[int, ...]  # at this vscale
    memory: Memory | None
    findings: tuple[Finding, ...]

    @property
    def transposed(self) -> bool:
        return self.memory is not None and self.memory.transposed

    @classmethod
    @abstractmethod
    def headline(cls, tiles: Tiles, values: int) -> tuple[str, str]:
        """A title and a detail for `tiles`, which lays out so many values."""

    @abstractmethod
    def describe(self) -> list[str]:
        """In sentences."""

    @abstractmethod
    def picture(self) -> Canvas: ...

    @abstractmethod
    def records(self) -> Iterator[Sequence[object]]:
        """The rows of its pandas table, under `columns`."""

    def table(self) -> Table:
        return []

    def parts(self) -> dict[str, PicturePart]:
        """Each part that the picture names."""
        return {}

    def looks(self) -> list[Hashable]:
        """Its own look, then that of any other layout of its type that its picture also shows."""
        return [self]

    def _moved(self) -> str:
        if not (memory := self.memory):
            return ""
        how = ", transposed" if memory.transposed else ""
        how += ", with a broadcast" if None in memory.dims else ""
        return f"{'Written to' if memory.writes else 'Read from'} {memory.address()}{how}."


class RegisterUse(Protocol):
    """How one function uses the registers that hold tiles, such as SME's ZA."""

    @property
    def function(self) -> str: ...
    @property
    def spills(self) -> int: ...
    @property
    def most_live(self) -> int: ...
    @property
    def warning(self) -> str: ...
    def headline(self) -> tuple[str, str]: ...
    def picture(self) -> Canvas: ...
    def table(self) -> Table: ...


class LayoutAnalysis(NamedTuple):
    """What a target finds in one run. Only `lay_out` depends on vscale and bounds."""

    lay_out: Callable[[Indices], Sequence[Layout]]
    lacks: str  # completes "There is no ...", for a module without layouts
    za: tuple[RegisterUse, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(repr=False, eq=False)
class Tiles(Drawable):
    """The layout of each value that a target's pass spreads over tiles, lanes or fragments."""

    input: Source
    target: str
    verdict: str
    analysis: LayoutAnalysis
    vscale: int = 2
    bounds: Mapping[str, int] = field(default_factory=dict)
    other_targets: tuple[str, ...] = ()  # those with layouts, if this target has none
    asked: Asked | None = None
    layouts: list[Layout] = field(init=False)
    _indices: Indices = field(init=False)

    def __post_init__(self) -> None:
        self._indices = Indices(self.vscale, self.bounds)
        self.layouts = list(self.analysis.lay_out(self._indices))

    @property
    def source(self) -> str:
        return self.input.name

    @property
    def symbols(self) -> dict[str, int]:
        """The bounds that are not constant, each with the extent that it bounds."""
        return self._indices.symbols

    @property
    def za(self) -> tuple[RegisterUse, ...]:
        return self.analysis.za

    @property
    def spills(self) -> int:
        return sum(each.spills for each in self.za)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.analysis.notes

    def takes(self, name: str) -> bool:
        """Whether `bounds` may give a value for `name`."""
        return _with_sigil(name) in self._indices.names

    def at(self, vscale: int, bounds: Mapping[str, int] | None = None) -> Tiles:
        """The same for another vscale or other bounds, without running the pass again."""
        if not _is_integer(vscale) or not 1 <= vscale <= limits.VSCALE:
            raise IrkitError(
                f"vscale is a whole number from 1 to {limits.VSCALE:,}, not {vscale!r:.40}",
                help="it is the vector length over 128 bits, so 512-bit vectors have vscale 4",
            )
        bounds = self.bounds if bounds is None else bounds
        if not isinstance(bounds, Mapping):
            raise IrkitError(f'bounds is a dict such as {{"%m": 11}}, not {bounds!r:.40}')
        given = dict(self._checked(str(name), number) for name, number in bounds.items())
        return replace(self, vscale=int(vscale), bounds=given)

    def _checked(self, name: str, number: int) -> tuple[str, int]:
        name = _with_sigil(name)
        if not self.takes(name):
            has = f"it has {listed(self.symbols)}" if self.symbols else "it has none"
            raise IrkitError(f"{name} is not an unknown bound or index of {self.source}", help=has)
        if not isinstance(number, Integral) or not -(2**63) <= int(number) < 2**63:
            raise IrkitError(f"the value for {name} is a 64-bit whole number, not {number!r:.40}")
        return name, int(number)

    def __iter__(self) -> Iterator[Layout]:
        return iter(self.layouts)

    def __len__(self) -> int:
        return len(self.layouts)


def _with_sigil(name: str) -> str:
    return "%" + name.removeprefix("%")


def _is_integer(number: object) -> bool:
    return isinstance(number, Integral) and not isinstance(number, bool)
