"""Layouts in plain sentences, shared by the terminal, HTML and SVG."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

from irkit.diagnostics.findings import SOUND_VERDICTS
from irkit.diagnostics.words import listed, short
from irkit.render.summary import sentence
from irkit.targets.common.layouts import Layout, Tiles


class LayoutGroup(NamedTuple):
    """A layout, and the later ones that would look just the same."""

    first: Layout
    others: list[Layout]


def groups_of(layouts: Sequence[Layout]) -> list[LayoutGroup]:
    """A value that touches no memory, and has no other mask, joins the last that is like it."""
    groups: list[LayoutGroup] = []
    latest: dict[Hashable, LayoutGroup] = {}
    for layout in layouts:
        looks = [(layout.function, layout.type, look) for look in layout.looks()]
        if not (layout.memory or layout.findings) and (group := latest.get(looks[0])):
            group.others.append(layout)
        else:
            groups.append(LayoutGroup(layout, []))
            latest.update(dict.fromkeys(looks, groups[-1]))
    return groups


def title(layout: Layout) -> str:
    function = f" of @{layout.function}" if layout.function else ""
    return f"{layout.value} : {layout.type}, {short(layout.op)} on line {layout.line}{function}"


def details(group: LayoutGroup) -> str:
    layout, others = group
    parts = layout.describe()
    parts += [sentence(each.message) for each in layout.findings if each.kind == "note"]
    if others:
        named = listed(f"{other.value} (line {other.line})" for other in others)
        parts.append(f"Laid out alike: {named}.")
    return " ".join(filter(None, parts))


def warnings(layout: Layout) -> list[str]:
    faults = (each for each in layout.findings if each.kind != "note")
    return [f"{each.kind.title()} [{each.code}]: {sentence(each.message)}" for each in faults]


def headline(tiles: Tiles) -> tuple[str, str]:
    if not tiles.layouts:
        others = tiles.other_targets
        have = (
            f" Target {listed(others, 'or')} has some: try `--target {others[0]}`."
            if others
            else ""
        )
        return f"No tiles for target {tiles.target}", f"There is no {tiles.analysis.lacks}.{have}"
    values = sum(not (each.memory and each.memory.writes) for each in tiles) or len(tiles)
    return tiles.layouts[0].headline(tiles, values)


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
