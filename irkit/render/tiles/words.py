"""Layouts in plain sentences, shared by the terminal, HTML and SVG."""

from __future__ import annotations

import math
from collections.abc import Hashable, Sequence
from typing import NamedTuple

from irkit.diagnostics.findings import SOUND_VERDICTS
from irkit.diagnostics.words import commas, count, listed
from irkit.dialects.hardware import MOST_VSCALE
from irkit.render.summary import sentence, short
from irkit.targets.common.layouts import (
    Fragment,
    Held,
    LaneLayout,
    Layout,
    MaskedLoad,
    Memory,
    Occupancy,
    TileGrid,
    Tiles,
)

_SUFFIXES = {8: "B", 16: "H", 32: "S", 64: "D", 128: "Q"}
ZA_DETAIL = (
    "ZA has 16 granules, and a tile takes every 2nd, 4th, 8th or 16th, or all. They are ordered "
    "here so that each tile is one box. If a tile is spilled, it is in memory for all its life, "
    "even where ZA has room: that is right, but slow."
)
_FORMS = {
    "select": "Every lane is loaded, and `arith.select` puts {padding} where {mask} is off.",
    "guarded": "Every lane is loaded, and `arith.select` puts {padding} where {mask} is off. "
    "A guard keeps the masked load where the buffer ends inside a 32-bit word, which takes "
    "elements narrower than that.",
    "branch": "{mask} is the same in every lane, so an `scf.if` loads all or takes {padding}.",
}


class Group(NamedTuple):
    """A layout, and the later ones that would look just the same."""

    first: Layout
    others: list[Layout]


def _look(layout: Layout) -> Hashable:
    match layout:
        case TileGrid():
            own: Hashable = (layout.mask, tuple(tile.za for tile in layout.tiles))
        case LaneLayout() | Fragment():
            own = layout.role
        case _:
            own = layout
    return (layout.function, layout.type, own)


def groups_of(layouts: Sequence[Layout]) -> list[Group]:
    """A value that touches no memory, and has no other mask, joins the last that is like it."""
    groups: list[Group] = []
    latest: dict[Hashable, Group] = {}
    for layout in layouts:
        if not (layout.memory or layout.findings) and (group := latest.get(_look(layout))):
            group.others.append(layout)
            continue
        groups.append(group := Group(layout, []))
        latest[_look(layout)] = group
        if isinstance(layout, TileGrid):
            latest[layout.function, layout.type, ("", tuple(t.za for t in layout.tiles))] = group
    return groups


def za_name(id: int, element_bits: int) -> str:
    return f"ZA{id}.{_SUFFIXES[element_bits]}"


def by(shape: Sequence[object]) -> str:
    return " x ".join(map(str, shape))


def title(layout: Layout) -> str:
    function = f" of @{layout.function}" if layout.function else ""
    return f"{layout.value} : {layout.type}, {short(layout.op)} on line {layout.line}{function}"


def _moved(memory: Memory | None) -> str:
    if not memory:
        return ""
    how = ", transposed" * memory.transposed + ", with a broadcast" * (None in memory.dims)
    return f"{'Written to' if memory.writes else 'Read from'} {memory.address()}{how}."


def _masked(grid: TileGrid) -> str:
    if not grid.mask:
        return ""
    if not grid.bounds:
        return f"Its mask {grid.mask} is no `vector.create_mask`, so its tiles have no bounds."
    active = [tile.active for tile in grid.tiles if tile.active is not None]
    order = " in memory order" * grid.transposed
    text = f"Mask {grid.mask} has the bounds {commas(grid.bounds)}{order}"
    if len(active) < len(grid.tiles):
        return f"{text}."
    return f"{text}: {sum(active):,} of {math.prod(grid.shape):,} elements are active."


def details(group: Group) -> str:
    layout, others = group
    match layout:
        case TileGrid():
            tiles = f"{count(len(layout.tiles), 'tile')} of {by([layout.side] * 2)}"
            parts = [f"{by(layout.shape)} elements, as {tiles}.", _moved(layout.memory)]
            parts.append(_masked(layout))
        case LaneLayout():
            registers = count(layout.registers, "register")
            parts = [
                f"Role {layout.role}. Each lane holds `{layout.per_lane}`: {registers} of "
                f"{count(layout.per_register, 'element')}.",
                _moved(layout.memory).removesuffix(".")
                + f", by `{layout.via}`." * bool(layout.via),
            ]
        case Fragment():
            parts = [f"Role {layout.role}, as `{layout.fragment_type}`.", _moved(layout.memory)]
            if layout.lead_dimension is not None:
                parts.append(f"`leadDimension` is {layout.lead_dimension}.")
        case MaskedLoad():
            form = _FORMS[layout.form].format(mask=layout.mask, padding=layout.padding)
            parts = [_moved(layout.memory), form]
    parts += [sentence(each.message) for each in layout.findings if each.kind == "note"]
    if others:
        named = listed(f"{other.value} (line {other.line})" for other in others)
        parts.append(f"Laid out alike: {named}.")
    return " ".join(filter(None, parts))


def warnings(layout: Layout) -> list[str]:
    faults = (each for each in layout.findings if each.kind != "note")
    return [f"{each.kind.title()} [{each.code}]: {sentence(each.message)}" for each in faults]


def za_title(za: Occupancy) -> str:
    spills = f"{count(za.spills, 'tile')} spilled" if za.spills else "no spills"
    return f"ZA in @{za.function}: at most {za.peak} of 16 granules in use, {spills}"


def tiles_named(held: Sequence[Held]) -> str:
    """`%a tiles 0 and 1; %b tile 3`."""
    numbers: dict[str, list[int]] = {}
    for each in held:
        numbers.setdefault(each.value, []).append(each.tile)
    named = [
        f"{value} {'tiles' if each[1:] else 'tile'} {listed(sorted(each), most=5)}"
        for value, each in numbers.items()
    ]
    return "; ".join(named[:3] + [count(len(named) - 3, "more value")] * (len(named) > 3))


def headline(tiles: Tiles) -> tuple[str, str]:
    if not tiles.layouts:
        others = tiles.other_targets
        have = (
            f" Target {listed(others, 'or')} has some: try `--target {others[0]}`."
            if others
            else ""
        )
        return f"No tiles for target {tiles.target}", f"There is no {tiles.survey.lacks}.{have}"
    values = sum(not (each.memory and each.memory.writes) for each in tiles) or len(tiles)
    match tiles.layouts[0]:
        case TileGrid():
            size = f"At vscale {tiles.vscale}, vectors have {128 * tiles.vscale:,} bits"
            size += ", more than any SME hardware" * (tiles.vscale > MOST_VSCALE)
            detail = f"{size}. Tiles count along each row, then down."
            if tiles.spills:
                spill = "spills" if tiles.spills == 1 else "spill"
                return f"ZA runs out: {count(tiles.spills, 'tile')} {spill} to memory", detail
            if tiles.za and not tiles.notes and not any(za.warning for za in tiles.za):
                return "Every tile fits in ZA", detail
            return f"{count(values, 'value')} as SME tiles", detail
        case LaneLayout():
            detail = "One register, taken across the warp, holds 8 rows, with 4 lanes to a row."
            return f"{count(values, 'fragment')} over the 32 lanes of a warp", detail
        case Fragment():
            detail = "A role is a place in D = A * B + C. The hardware decides which lane has what."
            return count(values, "fragment"), detail
    detail = "A lane is one element of the vector."
    return f"{count(values, 'masked load')}, lane by lane", detail


def alarm(tiles: Tiles) -> str:
    if tiles.verdict in SOUND_VERDICTS:
        return ""
    return (
        f"The verdict is `{tiles.verdict}`, and `irkit explain --target {tiles.target}` says why."
    )


def remarks(tiles: Tiles) -> list[str]:
    """What the pictures alone would leave a reader to wonder about."""
    said = list(tiles.notes)
    if unknown := [name for name in tiles.symbols if name not in tiles.bounds]:
        name, number = unknown[0], tiles.symbols[unknown[0]] * 3 // 4
        said.append(
            f"{listed(unknown)} {'are' if unknown[1:] else 'is'} known only at run time. To try a "
            f'value, give `--bound {name}={number}`, or in Python `bounds={{"{name}": {number}}}`.'
        )
    return said
