"""Layouts as HTML: each picture beside its table."""

from collections.abc import Iterable

from irkit.drawing import theme
from irkit.drawing.markup import (
    SMALL,
    card,
    columns,
    escape,
    fold,
    heading,
    image,
    more,
    prose,
    tag,
)
from irkit.render.tiles import words
from irkit.render.tiles.svg import MOST_PICTURES
from irkit.targets.common.layouts import Layout, RegisterUse, Table, Tiles

_OPEN_PICTURES = 6
_OPEN_ROWS = 17
_CELL = "text-align:left;padding:3px 14px 3px 0;white-space:nowrap"


def _table(table: Table) -> str:
    line = f"border-bottom:1px solid {theme.RULE};background-color:{theme.PAPER}"
    head = "".join(
        tag("th", escape(name), f"{_CELL};{SMALL};font-weight:normal") for name in table[0]
    )
    body = (
        "".join(tag("td", escape(cell), f"{_CELL};{theme.MONO};color:{theme.INK}") for cell in row)
        for row in table[1:]
    )
    rows = "".join(tag("tr", row, line) for row in (head, *body))
    return tag("div", tag("table", rows, "border-collapse:collapse;margin:0"), "overflow:auto")


def _section(title: str, detail: str, alerts: Iterable[str], inner: str) -> str:
    said = tag("div", escape(title), "font-weight:bold;overflow-wrap:anywhere") + tag(
        "div", prose(detail)
    )
    said += "".join(tag("div", prose(text), f"color:{theme.ORANGE}") for text in alerts if text)
    rule = f"border-top:1px solid {theme.RULE};padding-top:10px;margin-top:12px"
    return tag("div", said + tag("div", inner, "margin-top:6px"), rule)


def _group(group: words.LayoutGroup) -> str:
    layout, title = group.first, words.title(group.first)
    inner, table = image(layout.picture().svg(title), title), layout.table()
    if len(table) > _OPEN_ROWS or layout.folds_table:
        inner += fold("As a table", _table(table))
    elif table:
        inner = columns(
            ("flex:0 1 auto;margin-right:24px", inner), ("flex:0 1 auto", _table(table))
        )
    return _section(title, words.details(group), words.warnings(layout), inner)


def _za(za: RegisterUse) -> str:
    title, detail = za.headline()
    return _section(title, detail, [za.warning], image(za.picture().svg(title), title))


def _some(sections: list[str], total: int, noun: str, where: str) -> str:
    rest = "".join(sections[_OPEN_PICTURES:])
    folded = fold(f"{len(sections) - _OPEN_PICTURES} more", rest) if rest else ""
    return "".join(sections[:_OPEN_PICTURES]) + folded + more(total, MOST_PICTURES, noun, where)


def tiles_html(tiles: Tiles) -> str:
    groups = words.groups_of(tiles.layouts)
    body = [
        _some(list(map(_group, groups[:MOST_PICTURES])), len(groups), "layout", ".layouts"),
        _some(list(map(_za, tiles.za[:MOST_PICTURES])), len(tiles.za), "function", ".za"),
    ]
    if any(za.spills or za.warning for za in tiles.za):  # then that is the news
        body.reverse()
    parts = [
        heading(*words.headline(tiles)),
        tag("div", prose(words.alarm(tiles)), f"color:{theme.ORANGE}"),
        *(tag("div", prose(remark), f"{SMALL};margin-top:3px") for remark in words.remarks(tiles)),
        *body,
    ]
    return card(tiles.source, tag("span", escape(f"target {tiles.target}"), SMALL), "".join(parts))


def layout_html(layout: Layout) -> str:
    return card(layout.place.source.name, "", _group(words.LayoutGroup(layout, [])))
