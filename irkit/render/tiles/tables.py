"""Layouts as rows: of text for reading, and of values for pandas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from irkit.diagnostics.words import commas
from irkit.render.summary import short
from irkit.render.tiles.words import tiles_named, za_name
from irkit.targets.common.layouts import (
    Fragment,
    LaneLayout,
    Layout,
    MaskedLoad,
    Occupancy,
    Tile,
    TileGrid,
)

Table = list[Sequence[str]]  # the first row names the columns
MOST_ROWS = 64

_SHARED = "function line op value type "
COLUMNS = {
    Layout: _SHARED,
    TileGrid: _SHARED + "tile row column memory_row memory_column mask_rows mask_columns active "
    "za spilled",
    LaneLayout: _SHARED + "role row column lane register element address",
    Fragment: _SHARED + "role fragment_type address transposed lead_dimension",
    MaskedLoad: _SHARED + "form lane mask address padding",
}


def frame_rows(layout: Layout) -> Iterator[Sequence[object]]:
    shared = (layout.function, layout.line, layout.op, layout.value, layout.type)
    memory, nothing = layout.memory, (None, None)
    match layout:
        case TileGrid():
            for t in layout.tiles:
                places = (*t.origin, *(t.memory_origin or nothing), *(t.mask or nothing))
                yield (*shared, t.number, *places, t.active, t.za, t.spilled)
        case LaneLayout():
            for cell in layout.cells:
                yield (*shared, layout.role, *cell, memory and memory.address(cell[:2]))
        case Fragment():
            where = (memory and memory.address(), layout.transposed, layout.lead_dimension)
            yield (*shared, layout.role, layout.fragment_type, *where)
        case MaskedLoad():
            for lane in layout.lanes:
                yield (*shared, layout.form, *lane, layout.padding)


def where_in_za(tile: Tile, grid: TileGrid) -> str:
    if tile.za is None:
        return ""
    return "spilled" if tile.spilled else za_name(tile.za, grid.element_bits)


def _tile_row(tile: Tile, grid: TileGrid) -> Sequence[str]:
    return (
        str(tile.number),
        f"({commas(tile.origin)})",
        grid.memory.address(tile.origin) if grid.memory else "",
        commas(tile.mask or ()),
        f"{tile.active} of {grid.side**2}" if grid.mask and tile.active is not None else "",
        where_in_za(tile, grid),
    )


def _register_row(register: int, layout: LaneLayout) -> Sequence[str]:
    first, size = layout.cells_of(register)[0], layout.per_register
    across = "lane mod 4" if size == 1 else f"{size} * (lane mod 4) + element"
    return (
        str(register),
        "lane div 4" + f" + {first.row}" * bool(first.row),
        across + f" + {first.column}" * bool(first.column),
        layout.memory.address(first[:2]) if layout.memory else "",
    )


def table_of(layout: Layout) -> Table:
    header: Sequence[str] = ()
    rows, total = [], 0
    match layout:
        case TileGrid():
            header = ("tile", "origin", "in memory", "mask bounds", "active", "ZA")
            rows, total = (
                [_tile_row(t, layout) for t in layout.tiles[:MOST_ROWS]],
                len(layout.tiles),
            )
        case LaneLayout():
            header, total = ("register", "row", "column", "lane 0 at"), layout.registers
            rows = [_register_row(number, layout) for number in range(min(total, MOST_ROWS))]
        case MaskedLoad():
            header, total = ("lane", "mask", "load", "result"), len(layout.lanes)
            for number, mask, address in layout.lanes[:MOST_ROWS]:
                result = {
                    True: "loaded",
                    False: layout.padding,
                    None: f"loaded or {layout.padding}",
                }
                skipped = layout.form == "branch" and mask is False
                rows.append(
                    (str(number), mask_word(mask), "none" if skipped else address, result[mask])
                )
    return _finished(header, rows, total)


def mask_word(mask: bool | None) -> str:
    return {True: "on", False: "off", None: "?"}[mask]


def za_table(za: Occupancy) -> Table:
    rows = [
        (
            str(moment.place.line),
            short(moment.op),
            str(sum(len(held.granules) for held in moment.held)),
            tiles_named([held for held in moment.held if held.granules]),
            tiles_named([held for held in moment.held if not held.granules]),
        )
        for moment in za.moments[:MOST_ROWS]
    ]
    return _finished(("line", "op", "granules", "in ZA", "spilled"), rows, len(za.moments))


def _finished(header: Sequence[str], rows: Sequence[Sequence[str]], total: int) -> Table:
    """Without empty columns, and with a count of the rows left out."""
    used = [i for i in range(len(header)) if any(row[i] for row in rows)]
    table: Table = [[row[i] for i in used] for row in (header, *rows)] if rows else []
    if total > len(rows):
        table.append([f"{total - len(rows):,} more", *[""] * (len(used) - 1)])
    return table
