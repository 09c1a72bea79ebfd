"""What `irkit.tiles` returns: where the elements of each value lie, for one vscale."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import NamedTuple

from irkit.diagnostics import limits
from irkit.diagnostics.display import Asked, Drawable
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Located, Place, Source
from irkit.diagnostics.words import commas, listed
from irkit.ir.types import Sizes
from irkit.targets.common.indices import Index, Indices, shifted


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


class Subject(NamedTuple):
    """The part of a layout that every target has."""

    value: str
    type: str
    function: str
    op: str
    place: Place
    shape: tuple[int, ...]
    memory: Memory | None
    findings: tuple[Finding, ...]


@dataclass(frozen=True, repr=False, eq=False)
class Layout(Drawable, Located):
    """A value where it is defined, or where it is written to memory."""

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


class Tile(NamedTuple):
    """One SME tile. `memory_origin` and `mask` are in memory order."""

    number: int
    origin: tuple[int, int]
    memory_origin: tuple[int, int] | None
    mask: tuple[Index, ...] | None
    active: int | None  # elements that the mask leaves on, if that is known
    za: int | None  # its id; from 16 on it is spilled
    spilled: bool
    ops: tuple[Place, ...]  # that make and use it
    name: str  # in the legalized IR, or ""


@dataclass(frozen=True, repr=False, eq=False)
class TileGrid(Layout):
    """Target `sme`: a value as tiles of `side` by `side` elements."""

    grid: tuple[int, int]
    side: int
    element_bits: int
    mask: str  # its name, or ""
    bounds: tuple[Index, ...] | None  # of the mask, in memory order
    tiles: tuple[Tile, ...]


class Cell(NamedTuple):
    row: int
    column: int
    lane: int
    register: int
    element: int


@dataclass(frozen=True, repr=False, eq=False)
class LaneLayout(Layout):
    """Target `nvgpu`: a fragment spread over the registers of 32 lanes."""

    role: str
    per_lane: str
    registers: int
    per_register: int
    block: tuple[int, int]  # the rows and columns that one register holds across the warp
    via: str  # the op that moves it to or from memory, or ""
    cells_of: Callable[[int], list[Cell]]

    @property
    def cells(self) -> Iterator[Cell]:
        for register in range(self.registers):
            yield from self.cells_of(register)


@dataclass(frozen=True, repr=False, eq=False)
class Fragment(Layout):
    """Target `mma`: a matrix that a warp holds in a way that the hardware keeps to itself."""

    role: str
    fragment_type: str
    lead_dimension: int | None


class Lane(NamedTuple):
    number: int
    mask: bool | None
    address: str


@dataclass(frozen=True, repr=False, eq=False)
class MaskedLoad(Layout):
    """Target `amdgpu`: a masked load that becomes a plain one."""

    mask: str
    padding: str
    form: str  # "select", "guarded" or "branch"
    lanes: tuple[Lane, ...]


class Held(NamedTuple):
    """A tile of a value, and the granules of ZA that it has: none if it is spilled."""

    value: str
    tile: int
    za: int
    element_bits: int
    granules: tuple[int, ...]


class Moment(NamedTuple):
    """The tiles that are live at an op: its results, or what it stores, and all that outlive it."""

    op: str
    place: Place
    held: tuple[Held, ...]
    touched: frozenset[Held]


class Occupancy(NamedTuple):
    """ZA in the course of one function."""

    function: str
    spills: int
    moments: tuple[Moment, ...]
    warning: str  # why the allocator gives up, or differs between runs; or ""

    @property
    def peak(self) -> int:
        """The most granules in use at once."""
        used = (sum(len(held.granules) for held in moment.held) for moment in self.moments)
        return max(used, default=0)


class Survey(NamedTuple):
    """What a target finds in one run. Only `lay_out` depends on vscale and bounds."""

    lay_out: Callable[[Indices], Sequence[Layout]]
    lacks: str  # completes "There is no ...", for a module without layouts
    za: tuple[Occupancy, ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(repr=False, eq=False)
class Tiles(Drawable):
    """The layout of each value that a target's pass spreads over tiles, lanes or fragments."""

    input: Source
    target: str
    verdict: str
    survey: Survey
    vscale: int = 2
    bounds: Mapping[str, int] = field(default_factory=dict)
    other_targets: tuple[str, ...] = ()  # those with layouts, if this target has none
    asked: Asked | None = None
    layouts: list[Layout] = field(init=False)
    _indices: Indices = field(init=False)

    def __post_init__(self) -> None:
        self._indices = Indices(self.vscale, self.bounds)
        self.layouts = list(self.survey.lay_out(self._indices))

    @property
    def source(self) -> str:
        return self.input.name

    @property
    def symbols(self) -> dict[str, int]:
        """The bounds that are not constant, each with the extent that it bounds."""
        return self._indices.symbols

    @property
    def za(self) -> tuple[Occupancy, ...]:
        return self.survey.za

    @property
    def spills(self) -> int:
        return sum(each.spills for each in self.za)

    @property
    def notes(self) -> tuple[str, ...]:
        return self.survey.notes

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
