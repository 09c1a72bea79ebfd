"""Layouts on one SVG sheet."""

import textwrap
from collections.abc import Iterable

from irkit.diagnostics.words import count
from irkit.drawing import theme
from irkit.drawing.canvas import Canvas, fit
from irkit.render.tiles import words
from irkit.targets.common.layouts import Layout, Tiles

MOST_PICTURES = 24


def _paragraph(sheet: Canvas, text: str, ink: str = theme.MUTED) -> None:
    for line in textwrap.wrap(text.replace("`", ""), 110):
        sheet.text(0, sheet.height + 8, line, ink=ink, size=12)


def _section(sheet: Canvas, title: str, detail: str, alerts: Iterable[str], drawn: Canvas) -> None:
    top = sheet.height + 26 if sheet.height else 0
    sheet.text(0, top + 7, fit(title, 110), ink=theme.INK, bold=True, size=13)
    _paragraph(sheet, detail)
    for alert in filter(None, alerts):
        _paragraph(sheet, alert, theme.ORANGE)
    sheet.place(drawn, 0, sheet.height + 10)


def _add_group(sheet: Canvas, group: words.LayoutGroup) -> None:
    layout = group.first
    _section(
        sheet, words.title(layout), words.details(group), words.warnings(layout), layout.picture()
    )


def layout_svg(layout: Layout) -> str:
    _add_group(sheet := Canvas(), words.LayoutGroup(layout, []))
    return sheet.svg(words.title(layout))


def tiles_svg(records: Iterable[Tiles]) -> str:
    sheet = Canvas()
    for tiles in records:
        title, detail = words.headline(tiles)
        sheet.text(
            0, sheet.height + 40 if sheet.height else 10, title, ink=theme.INK, bold=True, size=17
        )
        for text in (detail, *words.remarks(tiles)):
            _paragraph(sheet, text)
        _paragraph(sheet, words.alarm(tiles), theme.ORANGE)
        groups = words.groups_of(tiles.layouts)
        for group in groups[:MOST_PICTURES]:
            _add_group(sheet, group)
        for za in tiles.za[:MOST_PICTURES]:
            _section(sheet, *za.headline(), [za.warning], za.picture())
        if cut := len(groups[MOST_PICTURES:]) + len(tiles.za[MOST_PICTURES:]):
            _paragraph(
                sheet, f"{count(cut, 'more picture')} would be past the {MOST_PICTURES} drawn."
            )
    return sheet.svg("Tiles")
