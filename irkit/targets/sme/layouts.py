"""Each value as a grid of tiles: their order, memory origins, masks and places in ZA."""

import math
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from typing import NamedTuple

from irkit.diagnostics.places import Place
from irkit.diagnostics.words import on_lines
from irkit.dialects.vector.masks import mask_around, mask_of, masked_op
from irkit.dialects.vector.transfers import WRITE
from irkit.ir.clone import clone
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of, values_of
from irkit.ir.types import VectorType, width_of
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.indices import Index, Indices, shifted
from irkit.targets.common.layouts import LayoutAnalysis
from irkit.targets.common.records import Report
from irkit.targets.common.subjects import Subjects, rewind
from irkit.targets.sme.grid import Tile, TileGrid
from irkit.targets.sme.tiling import grid_of, origins
from irkit.targets.sme.za.allocate import GRANULES
from irkit.targets.sme.za.flow import is_zero
from irkit.targets.sme.za.occupancy import Za


class _Entry(NamedTuple):
    """A value at the op that defines or stores it. Of a masked op, `outer` is the `vector.mask`."""

    value: Value
    op: Operation
    outer: Operation

    @property
    def stores(self) -> bool:
        return self.op.is_a(WRITE, "vector.store")


class _Fate(NamedTuple):
    name: str
    za: int | None
    made_for: Place | None = None


def _entries(root: Operation) -> dict[Place, list[_Entry]]:
    found = defaultdict(list)
    for outer in root.walk():
        if mask_around(outer):
            continue
        op = masked_op(outer) or outer
        stores = op.is_a(WRITE, "vector.store")
        for value in op.operands[:1] if stores else values_of(outer):
            if grid_of(value.type):
                found[outer.place].append(_Entry(value, op, outer))
    return dict(found)


def _pieces(prepared: Sequence[_Entry], legalized: Sequence[_Entry]) -> dict[Value, list[Value]]:
    """The tiles of the values at one place. The pass makes them in order, but one for a splat."""
    tiles = [entry.value for entry in legalized if not entry.stores]
    sizes = {e.value: math.prod(grid_of(e.value.type) or ()) for e in prepared if not e.stores}
    if len(tiles) == len(sizes) == 1:
        return {value: tiles * size for value, size in sizes.items()}
    if len(tiles) != sum(sizes.values()):
        return {}
    remaining = iter(tiles)
    return {value: [next(remaining) for _ in range(size)] for value, size in sizes.items()}


def _successor(user: Operation, operand: int) -> Value | None:
    """The value that takes over the tile of an operand, if the op is one that does."""
    if user.is_a("scf.for"):
        return user.body.arguments[operand - len(user.operands)]
    if user.is_a("scf.while"):
        return user.body.arguments[operand]
    if user.is_a("scf.yield") and user.parent:
        return user.parent.results[operand]
    if user.is_a("vector.outerproduct"):
        return (mask_around(user) or user).result
    return None


def _homes(tiles: list[Value], order: Mapping[Operation, int]) -> list[Value]:
    """Of a zero, the values whose ids its tiles have.

    A zero is one tile in the IR, but the allocator makes it anew for each op that builds on it. So
    its tiles are where its first such user keeps them.
    """
    if not is_zero(definer_of(tiles[0])):
        return []
    uses = sorted(tiles[0].uses, key=lambda use: (order[use[0]], use[1]))
    taken = [home for user, operand in uses if (home := _successor(user, operand))]
    return taken[: len(tiles)] if len(taken) >= len(tiles) else []


def analyze_layouts(written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
    legalized = None if report.error else clone(edit.root)
    rewind(edit)
    prepared, notes = _entries(edit.root), []
    gone = {place: each for place, each in _entries(written).items() if place not in prepared}
    if gone:
        notes.append(
            "Preparation removes or merges the values on "
            f"{on_lines(place.line for place in gone)}, so they take no room in ZA."
        )
    fates: dict[Value, list[_Fate]] = {}
    zeros: dict[Value, list[_Fate]] = {}  # where they are defined; a store takes the one tile
    za = None
    if legalized:
        after = _entries(legalized)
        pieces: dict[Value, list[Value]] = {}
        for place, each in prepared.items():
            pieces |= _pieces(each, after.get(place, ()))
        labels: dict[Value, tuple[str, int]] = {}
        for value, tiles in pieces.items():
            for number, tile in enumerate(tiles):
                labels.setdefault(tile, (value.name, number))
        names = {tile: tile.name for tile in labels}  # before the later passes rename them
        # Asked now, since the later passes change who uses what.
        order = {op: number for number, op in enumerate(legalized.walk())}
        remade = {tiles[0]: _homes(tiles, order) for tiles in pieces.values()}
        za = Za(legalized, labels, remade)
        for value, tiles in pieces.items():
            fates[value] = [_Fate(names[tile], za.id_of(tile)) for tile in tiles]
            if homes := za.homes_of(tiles[0]):
                user = definer_of(homes[0]).place
                zeros[value] = [_Fate(names[tiles[0]], za.id_of(home), user) for home in homes]
    elif prepared:
        notes.append("ZA is left out: the pass stops, so no tile reaches the allocator.")
    places = sorted((prepared | gone).items(), key=lambda item: item[0].offset)
    entries, subjects = [entry for _, each in places for entry in each], Subjects(report.findings)
    varying = za.order_varies if za else set()

    def fates_of(entry: _Entry) -> list[_Fate] | None:
        return (None if entry.stores else zeros.get(entry.value)) or fates.get(entry.value)

    return LayoutAnalysis(
        lambda indices: [_grid(e, fates_of(e), subjects, indices, varying) for e in entries],
        "vector of whole SME tiles, such as `vector<[8]x[8]xf32>`",
        tuple(za.functions if za else ()),
        (*notes, *(za.notes if za else ())),
    )


def _active(mask: Sequence[Index], side: int) -> int | None:
    known = [min(max(bound, 0), side) for bound in mask if isinstance(bound, int)]
    return math.prod(known) if len(known) == len(mask) or 0 in known else None


def _grid(
    entry: _Entry,
    fates: Sequence[_Fate] | None,
    subjects: Subjects,
    indices: Indices,
    varying: Container[str],
) -> TileGrid:
    value, op, outer = entry
    subject, type = subjects.of(value, op, indices), value.type_as(VectorType)
    grid = grid_of(type)
    assert grid
    side, memory = subject.shape[0] // grid[0], subject.memory
    mask = outer.operands[0] if outer is not op else mask_of(op)
    bounds = indices.mask_bounds(mask) if mask else None
    bounds = bounds if bounds and len(bounds) == 2 else None
    users = sorted({user.place for user in value.users}, key=lambda place: place.offset)
    ops = (op.place,) if entry.stores else (op.place, *users)
    tiles, made_for = [], fates[0].made_for if fates else None
    for number, (row, column) in enumerate(origins(type, op.place)):
        origin = (row * indices.vscale, column * indices.vscale)
        stored = origin[::-1] if memory and memory.transposed else origin
        own = (
            tuple(shifted(b, -at) for b, at in zip(bounds, stored, strict=True)) if bounds else None
        )
        active = _active(own, side) if own else None if mask else side * side
        name, id, _ = fates[number] if fates else _Fate("", None)
        spilled = id is not None and id >= GRANULES
        at = stored if memory and None not in memory.dims else None
        tiles.append(Tile(number, origin, at, own, active, id, spilled, ops, name))
    return TileGrid(
        *subject,
        grid,
        side,
        width_of(type),
        mask.name if mask else "",
        bounds,
        tuple(tiles),
        made_for,
        subject.function in varying,
    )
