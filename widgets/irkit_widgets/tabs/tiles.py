"""One layout at a time, at the vscale and the bounds that the sliders give."""

from __future__ import annotations

from irkit import api
from irkit.render.tiles import words
from irkit.targets.common.layouts import MOST_ROWS, RegisterUse, Tiles
from irkit_widgets import messages
from irkit_widgets.bench import Bench
from irkit_widgets.controls import with_controls

_MOST_LAYOUTS = 200


def _za(za: RegisterUse) -> messages.ZaView:
    title, detail = za.headline()
    svg = za.picture().svg(title)
    return {"title": title, "detail": detail, "warning": za.warning, "svg": svg}


def _layout(tiles: Tiles, group: words.LayoutGroup) -> messages.LayoutView:
    layout, title = group.first, words.title(group.first)
    za = next((each for each in tiles.za if each.function == layout.function), None)
    return {
        "title": title,
        "detail": words.details(group),
        "warnings": words.warnings(layout),
        "lines": [each.line for each in (layout, *group.others)],
        "svg": layout.picture().svg(title),
        "table": layout.table(),
        "parts": {
            name: {"lines": lines, "row": row if (row or 0) < MOST_ROWS else None, "says": says}
            for name, (lines, row, says) in layout.parts().items()
        },
        "za": _za(za) if za else None,
    }


def layout(bench: Bench, vscale: int, bounds: dict[str, int], number: int) -> messages.TilesView:
    module, settings = bench.asked
    found = bench.kept("tiles", lambda: api.tiles(module, target=settings))
    tiles = found.at(vscale, bounds)
    groups = words.groups_of(tiles.layouts)[:_MOST_LAYOUTS]
    title, detail = words.headline(tiles)
    number = min(number, len(groups) - 1)
    return {
        "headline": (title, with_controls(detail)),
        "notes": [with_controls(note) for note in (*tiles.notes, words.alarm(tiles)) if note],
        "scales": any("[" in each.type for each in tiles.layouts),
        "symbols": found.at(vscale).symbols,
        "choices": [words.title(group.first) for group in groups],
        "number": max(number, 0),
        "layout": _layout(tiles, groups[number]) if groups else None,
    }


QUESTIONS = (layout,)
