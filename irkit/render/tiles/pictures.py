"""Pictures of ZA, of a fragment in its memref and of a masked load, and all on one sheet."""

from __future__ import annotations

import textwrap
from collections.abc import Iterable

from irkit.diagnostics.words import count
from irkit.ir.types import size_text
from irkit.render import theme
from irkit.render.summary import short
from irkit.render.tiles import words
from irkit.render.tiles.canvas import HATCHED, LINE, Box, Canvas, fit, text_width
from irkit.render.tiles.grids import lane_picture, tile_picture
from irkit.render.tiles.tables import mask_word
from irkit.targets.common.layouts import (
    Fragment,
    LaneLayout,
    Layout,
    MaskedLoad,
    Moment,
    Occupancy,
    TileGrid,
    Tiles,
)

MOST_PICTURES = 24
_MOST_MOMENTS = 24
_MOST_LANES = 32
_LANES_IN_A_ROW = 16
# With their bits reversed, the granules of any one tile stand side by side.
_GRANULES = [int(f"{granule:04b}"[::-1], 2) for granule in range(16)]


def picture(layout: Layout) -> Canvas:
    match layout:
        case TileGrid():
            return tile_picture(layout)
        case LaneLayout():
            return lane_picture(layout)
        case Fragment():
            return _fragment_picture(layout)
    assert isinstance(layout, MaskedLoad)
    return _load_picture(layout)


def _shown_moments(za: Occupancy) -> list[Moment]:
    """All or, of too many, those around the one with the most tiles."""
    worst = max(range(len(za.moments)), key=lambda number: len(za.moments[number].held))
    start = max(min(worst - _MOST_MOMENTS // 2, len(za.moments) - _MOST_MOMENTS), 0)
    return list(za.moments[start : start + _MOST_MOMENTS])


def za_picture(za: Occupancy) -> Canvas:
    canvas, moments, width, height = Canvas(), _shown_moments(za), 36, 30
    names = [f"{fit(short(moment.op), 16)}, line {moment.place.line}" for moment in moments]
    left = max(map(text_width, [*names, "granule"])) + 8
    canvas.text(left - 8, 6, "granule", "end")
    for column, granule in enumerate(_GRANULES):
        canvas.text(left + (column + 0.5) * width, 6, granule, "middle")
    for row, (name, moment) in enumerate(zip(names, moments, strict=True)):
        whole = Box(left, 16 + row * (height + 4), 16 * width, height)
        canvas.text(left - 8, whole.y + height / 2, name, "end", theme.INK)
        canvas.rect(whole, theme.SHADE)
        canvas.rules(whole, 1, 16)
        for held in (held for held in moment.held if held.granules):
            x, size = left + _GRANULES.index(held.granules[0]) * width, len(held.granules) * width
            own = held in moment.touched
            ink, room = theme.PAPER if own else theme.INK, int(size / 6)
            canvas.rect(
                Box(x, whole.y, size, height), theme.BLUE if own else theme.BLUE_TINT, theme.PAPER
            )
            lines = [
                f"{fit(held.value, max(room - 8, 5))} tile {held.tile}",
                words.za_name(held.za, held.element_bits),
            ]
            if len(held.granules) == 1:
                lines = [fit(held.value, 5), f"#{held.tile}"]
            for number, line in enumerate(lines):
                canvas.text(x + size / 2, whole.y + 9 + 12 * number, line, "middle", ink, size=10)
        if spilled := [held for held in moment.held if not held.granules]:
            canvas.text(
                whole.right + 8, whole.y + 9, f"{len(spilled)} spilled", ink=theme.ORANGE, bold=True
            )
            canvas.text(
                whole.right + 8, whole.y + 22, fit(words.tiles_named(spilled), 44), ink=theme.ORANGE
            )
    if len(moments) < len(za.moments):
        cut = f"The {len(moments)} ops around the fullest are drawn, of {len(za.moments):,}."
        canvas.text(left, canvas.height + 12, cut)
    fills = {"made or stored on this line": theme.BLUE, "needed later": theme.BLUE_TINT}
    canvas.legend(fills | {"free": theme.SHADE}, left)
    return canvas


def _fragment_picture(fragment: Fragment) -> Canvas:
    canvas, memory = Canvas(), fragment.memory
    if not memory or not memory.shape:
        box = Box(0, 0, *(64 * size / max(fragment.shape) for size in fragment.shape[::-1]))
        canvas.rect(box, theme.BLUE_TINT, theme.BLUE)
        canvas.label(box, fragment.role, size=14)
        canvas.text(box.right + 8, box.height / 2, f"{words.by(fragment.shape)}, in registers only")
        return canvas
    covered = dict(zip(memory.dims, fragment.shape, strict=True))
    last = range(len(memory.shape))[-2:]
    axes = [(memory.indices[dim], covered.get(dim, 1), memory.shape[dim]) for dim in last]
    axes = [(0, 1, 1), *axes][-2:]
    spans = []  # for rows and columns: where the fragment starts, its size, and the memref's
    for index, extent, size in axes:
        size = size or max(index if isinstance(index, int) else 0, 2 * extent) + 2 * extent
        start = index if isinstance(index, int) else max(size - extent, 0) / 2
        scale = min(max(size * 150 / max(max(s or 4 * e, e) for _, e, s in axes), 14), 150) / size
        spans.append(
            (min(max(start, 0), size) * scale, max(min(extent, size) * scale, 6), size * scale)
        )
    (y, height, tall), (x, width, wide) = spans
    left, known = 8 + text_width(fit(str(axes[0][0]), 14)), all(isinstance(a[0], int) for a in axes)
    canvas.rect(Box(left, 16, wide, tall), theme.SHADE, LINE)
    box = Box(left + x, 16 + y, width, height)
    canvas.rect(Box(left, box.y, x, 1), LINE)
    canvas.rect(Box(box.x, 16, 1, y), LINE)
    canvas.rect(box, theme.BLUE_TINT, theme.BLUE, dashed=not known)
    if fragment.transposed:
        canvas.rect(box._replace(width=3), theme.BLUE)
    if min(width, height) >= 12:
        canvas.label(box, fragment.role, size=13)
    canvas.text(box.x, 6, fit(str(axes[1][0]), 14))
    canvas.text(left - 6, box.y + 6, fit(str(axes[0][0]), 14), "end")
    lines = [f"{fit(memory.name, 30)}: {words.by([size_text(size) for size in memory.shape])}"]
    lines += ["its last two dimensions are drawn"] * (len(memory.shape) > 2)
    lines += [f"the fragment covers {words.by([extent for _, extent, _ in axes])}"]
    lines += ["dark edge: row 0 of the fragment"] * fragment.transposed
    lines += ["dashed: its place is known only at run time"] * (not known)
    aside = max(canvas.width, left + wide) + 12
    for number, line in enumerate(lines):
        canvas.text(aside, 22 + 15 * number, line, ink=theme.MUTED if number else theme.INK)
    return canvas


def _load_picture(load: MaskedLoad) -> Canvas:
    canvas, lanes, width, height = Canvas(), load.lanes[:_MOST_LANES], 44, 22
    names = [
        f"mask {fit(load.mask, 16)}",
        "vector.load",
        "scf.if" if load.form == "branch" else "arith.select",
    ]
    left = max(map(text_width, names)) + 8
    for lane in lanes:
        band, column = divmod(lane.number, _LANES_IN_A_ROW)
        top, x = band * (3 * (height + 3) + 26), left + column * width
        skipped = load.form == "branch" and not lane.mask
        fill = {True: theme.BLUE_TINT, False: theme.SHADE, None: HATCHED}[lane.mask]
        offset = 0 if load.memory and None in load.memory.dims else lane.number
        loaded = f"x{offset}"
        cells = [
            (mask_word(lane.mask), fill),
            (
                "none" if skipped and lane.mask is False else loaded,
                fill if skipped else theme.BLUE_TINT,
            ),
            ({True: loaded, False: fit(load.padding, 6), None: "?"}[lane.mask], fill),
        ]
        canvas.text(x + width / 2, top + 6, lane.number, "middle")
        for row, (text, colour) in enumerate(cells):
            box = Box(x, top + 15 + row * (height + 3), width - 3, height)
            canvas.rect(box, colour)
            canvas.label(box, text)
            if column == 0:
                canvas.text(left - 8, box.y + height / 2, names[row], "end", theme.INK)
        canvas.part(Box(x, top + 15, width - 3, 3 * height + 6), f"lane {lane.number}")
        if column == 0:
            canvas.text(left - 8, top + 6, "lane", "end")
    first = f"x0 is {fit(lanes[0].address, 60)}."
    more = f" The first {len(lanes)} of {len(load.lanes):,} lanes are drawn." * (
        lanes != load.lanes
    )
    canvas.text(left, canvas.height + 12, first + more)
    return canvas


def _paragraph(sheet: Canvas, text: str, ink: str = theme.MUTED) -> None:
    for line in textwrap.wrap(text.replace("`", ""), 110):
        sheet.text(0, sheet.height + 8, line, ink=ink, size=12)


def _section(sheet: Canvas, title: str, detail: str, alerts: Iterable[str], drawn: Canvas) -> None:
    top = sheet.height + 26 * bool(sheet.height)
    sheet.text(0, top + 7, fit(title, 110), ink=theme.INK, bold=True, size=13)
    _paragraph(sheet, detail)
    for alert in filter(None, alerts):
        _paragraph(sheet, alert, theme.ORANGE)
    sheet.place(drawn, 0, sheet.height + 10)


def _add_group(sheet: Canvas, group: words.Group) -> None:
    layout = group.first
    _section(
        sheet, words.title(layout), words.details(group), words.warnings(layout), picture(layout)
    )


def layout_svg(layout: Layout) -> str:
    _add_group(sheet := Canvas(), words.Group(layout, []))
    return sheet.svg(words.title(layout))


def tiles_svg(records: Iterable[Tiles]) -> str:
    sheet = Canvas()
    for tiles in records:
        title, detail = words.headline(tiles)
        sheet.text(
            0, sheet.height + 10 + 30 * bool(sheet.height), title, ink=theme.INK, bold=True, size=17
        )
        for text in (detail, *words.remarks(tiles)):
            _paragraph(sheet, text)
        _paragraph(sheet, words.alarm(tiles), theme.ORANGE)
        groups = words.groups_of(tiles.layouts)
        for group in groups[:MOST_PICTURES]:
            _add_group(sheet, group)
        for za in tiles.za[:MOST_PICTURES]:
            _section(sheet, words.za_title(za), words.ZA_DETAIL, [za.warning], za_picture(za))
        if cut := len(groups[MOST_PICTURES:]) + len(tiles.za[MOST_PICTURES:]):
            _paragraph(
                sheet, f"{count(cut, 'more picture')} would be past the {MOST_PICTURES} drawn."
            )
    return sheet.svg("Tiles")
