"""Layouts as terminal text."""

from collections.abc import Iterable, Iterator

from click import style

from irkit.diagnostics.excerpt import printable
from irkit.render.text import table_lines
from irkit.render.tiles import words
from irkit.targets.common.layouts import Layout, Table, Tiles


def _section(title: str, said: Iterable[str], table: Table) -> str:
    lines = [style(printable(title), bold=True), *map(printable, filter(None, said))]
    return "\n".join(lines + [f"  {line}" for line in table_lines(table)])


def _group(group: words.LayoutGroup) -> str:
    layout = group.first
    said = [words.details(group), *words.warnings(layout)]
    return _section(words.title(layout), said, layout.table())


def layout_text(layout: Layout) -> str:
    return _group(words.LayoutGroup(layout, []))


def tiles_parts(tiles: Tiles) -> Iterator[str]:
    yield from map(_group, words.groups_of(tiles.layouts))
    for za in tiles.za:
        yield _section(za.headline()[0], [za.warning], za.table())
    title, detail = words.headline(tiles)
    yield _section(
        f"{tiles.source}: {title}", [detail, words.alarm(tiles), *words.remarks(tiles)], []
    )
