"""A small SVG canvas that grows with what is drawn on it."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from irkit.drawing import theme
from irkit.drawing.markup import attribute

LINE = "#8a949f"
_MARGIN = 6
_CHARACTER_WIDTH = 0.56  # of the font size; a little more than the average
_HATCH = (
    '<defs><pattern id="unknown" width="7" height="7" patternUnits="userSpaceOnUse" '
    f'patternTransform="rotate(45)"><rect width="7" height="7" fill="{theme.PAPER}"/>'
    f'<rect width="3.5" height="7" fill="{theme.BLUE_TINT}"/></pattern></defs>'
)
HATCHED = "url(#unknown)"


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height


def fit(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def text_width(text: str, size: float = 11) -> float:
    return len(text) * size * _CHARACTER_WIDTH


class Canvas:
    def __init__(self) -> None:
        self._parts: list[str] = []
        self.width = self.height = 0.0

    def _add(self, markup: str, right: float, bottom: float) -> None:
        self._parts.append(markup)
        self.width, self.height = max(self.width, right), max(self.height, bottom)

    def rect(
        self, box: Box, fill: str = "none", stroke: str = "none", dashed: bool = False
    ) -> None:
        where = 'x="{:g}" y="{:g}" width="{:g}" height="{:g}"'.format(*box)
        dashes = ' stroke-dasharray="4 3"' if dashed else ""
        self._add(f'<rect {where} fill="{fill}" stroke="{stroke}"{dashes}/>', box.right, box.bottom)

    def part(self, box: Box, name: str) -> None:
        """An unseen rectangle, by which a view lets the reader select what lies under it."""
        where = 'x="{:g}" y="{:g}" width="{:g}" height="{:g}"'.format(*box)
        self._add(f'<rect {where} fill="none" data-part="{attribute(name)}"/>', 0, 0)

    def rules(self, box: Box, rows: int, columns: int) -> None:
        """Lines between the elements in `box`, unless they would be too close to see."""
        if min(box.height / rows, box.width / columns) < 4:
            return
        across = (
            f"M{box.x:g} {box.y + box.height * i / rows:g}H{box.right:g}" for i in range(1, rows)
        )
        down = (
            f"M{box.x + box.width * i / columns:g} {box.y:g}V{box.bottom:g}"
            for i in range(1, columns)
        )
        self._add(f'<path d="{"".join([*across, *down])}" stroke="{theme.PAPER}"/>', 0, 0)

    def text(
        self,
        x: float,
        y: float,
        text: object,
        anchor: str = "start",
        ink: str = theme.MUTED,
        bold: bool = False,
        size: float = 11,
    ) -> None:
        """`y` is the middle of the line."""
        look = f'text-anchor="{anchor}" fill="{ink}" font-size="{size:g}"' + (
            ' font-weight="bold"' if bold else ""
        )
        share = {"start": 1, "middle": 0.5, "end": 0}[anchor]
        self._add(
            f'<text x="{x:g}" y="{y + size * 0.36:g}" {look}>{attribute(str(text))}</text>',
            x + share * text_width(str(text), size),
            y + size * 0.7,
        )

    def label(self, box: Box, text: object, ink: str = theme.INK, size: float = 11) -> None:
        self.text(box.x + box.width / 2, box.y + box.height / 2, text, "middle", ink, size=size)

    def legend(self, entries: Mapping[str, str], x: float = 0) -> None:
        """A line of labels, each with its fill, under all that is drawn so far."""
        left, y, room = x, self.height + 10, max(self.width, 420)
        for label, fill in entries.items():
            if x > left and x + text_width(label) > room:
                x, y = left, y + 17
            self.rect(Box(x, y, 11, 11), fill, LINE)
            self.text(x + 16, y + 6, label)
            x += 28 + text_width(label)

    def place(self, other: Canvas, x: float, y: float) -> None:
        inner = "".join(other._parts)
        self._add(
            f'<g transform="translate({x:g} {y:g})">{inner}</g>', x + other.width, y + other.height
        )

    def svg(self, title: str) -> str:
        """The picture brings its own background, so that it reads in any theme."""
        width, height = round(self.width + 2 * _MARGIN), round(self.height + 2 * _MARGIN)
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
            f'viewBox="0 0 {width} {height}" role="img" style="{theme.SANS}">'
            f"<title>{attribute(title)}</title>{_HATCH}"
            f'<rect width="100%" height="100%" fill="{theme.PAPER}"/>'
            f'<g transform="translate({_MARGIN} {_MARGIN})">{"".join(self._parts)}</g></svg>\n'
        )
