"""One layout at a time, at the vscale and the bounds that the sliders give."""

from __future__ import annotations

from irkit import api
from irkit.render.tiles import words
from irkit.render.tiles.pictures import picture, za_picture
from irkit.render.tiles.tables import MOST_ROWS, table_of
from irkit.targets.common.layouts import LaneLayout, MaskedLoad, TileGrid, Tiles
from irkit_widgets import messages
from irkit_widgets.bench import Bench

_MOST_LAYOUTS = 200


def _parts(group: words.Group) -> dict[str, messages.LayoutPart]:
    """For each part of the picture that can be selected: what it is, and the lines of its ops."""
    layout = group.first
    match layout:
        case TileGrid():
            return {
                f"tile {tile.number}": {
                    "row": tile.number if tile.number < MOST_ROWS else None,
                    "lines": sorted({place.line for place in tile.ops}),
                    "says": "",
                }
                for tile in layout.tiles
            }
        case LaneLayout():
            held: dict[int, list[str]] = {}
            for register in range(min(layout.registers, 8)):
                for cell in layout.cells_of(register):
                    held.setdefault(cell.lane, []).append(f"({cell.row}, {cell.column})")
            more = ", …" * (layout.registers > 8)
            return {
                f"lane {lane}": {"lines": [layout.line], "says": f"holds {', '.join(cells)}{more}"}
                for lane, cells in sorted(held.items())
            }
        case MaskedLoad():
            return {
                f"lane {lane.number}": {"row": lane.number, "lines": [layout.line], "says": ""}
                for lane in layout.lanes[:MOST_ROWS]
            }
    return {}


def _layout(tiles: Tiles, group: words.Group) -> messages.LayoutView:
    layout, title = group.first, words.title(group.first)
    za = next((each for each in tiles.za if each.function == layout.function), None)
    return {
        "title": title,
        "detail": words.details(group),
        "warnings": words.warnings(layout),
        "lines": [each.line for each in (layout, *group.others)],
        "svg": picture(layout).svg(title),
        "table": table_of(layout),
        "parts": _parts(group),
        "za": za
        and {
            "title": words.za_title(za),
            "detail": words.ZA_DETAIL,
            "warning": za.warning,
            "svg": za_picture(za).svg(words.za_title(za)),
        },
    }


def layout(bench: Bench, vscale: int, bounds: dict[str, int], number: int) -> messages.TilesView:
    module, target, fold_ext, _ = bench.asked
    surveyed = bench.kept("tiles", lambda: api.tiles(module, target=target, fold_ext=fold_ext))
    tiles = surveyed.at(vscale, bounds)
    groups = words.groups_of(tiles.layouts)[:_MOST_LAYOUTS]
    alarm = f"The verdict is `{tiles.verdict}`, and the Explain tab says why."
    number = min(number, len(groups) - 1)
    return {
        "headline": words.headline(tiles),
        "notes": [*tiles.notes, alarm] if words.alarm(tiles) else list(tiles.notes),
        "scales": any("[" in each.type for each in tiles.layouts),
        "symbols": surveyed.at(vscale).symbols,
        "choices": [words.title(group.first) for group in groups],
        "number": max(number, 0),
        "layout": _layout(tiles, groups[number]) if groups else None,
    }


QUESTIONS = (layout,)
