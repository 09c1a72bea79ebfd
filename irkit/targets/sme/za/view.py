"""ZA in the course of a function, in words, as a table and as a picture."""

from collections.abc import Sequence
from typing import NamedTuple

from irkit.diagnostics.places import Place
from irkit.diagnostics.words import count, listed, short
from irkit.drawing import theme
from irkit.drawing.canvas import Box, Canvas, fit, text_width
from irkit.targets.common.layouts import Table, table_of

_MOST_MOMENTS = 24
# With their bits reversed, the granules of any one tile stand side by side.
_GRANULES = [int(f"{granule:04b}"[::-1], 2) for granule in range(16)]
_SUFFIXES = {8: "B", 16: "H", 32: "S", 64: "D", 128: "Q"}
_DETAIL = (
    "ZA has 16 granules, and a tile takes every 2nd, 4th, 8th or 16th, or all. They are ordered "
    "here so that each tile is one box. If a tile is spilled, it is in memory for all its life, "
    "even where ZA has room: that is right, but slow."
)


class Held(NamedTuple):
    """A tile of a value, and the granules of ZA that it has: none if it is spilled."""

    value: str
    tile: int
    za: int
    element_bits: int
    granules: tuple[int, ...]


class Moment(NamedTuple):
    """The tiles that are live at an op: its results, or what it stores, and all that outlive it."""

    op: str
    place: Place
    held: tuple[Held, ...]
    touched: frozenset[Held]


class Occupancy(NamedTuple):
    """ZA in the course of one function."""

    function: str
    spills: int
    moments: tuple[Moment, ...]
    warning: str  # why the allocator gives up, or differs between runs; or ""

    @property
    def most_live(self) -> int:
        """The most tiles that are live at once."""
        return max((len(moment.held) for moment in self.moments), default=0)

    @property
    def peak(self) -> int:
        """The most granules in use at once."""
        used = (sum(len(held.granules) for held in moment.held) for moment in self.moments)
        return max(used, default=0)

    def headline(self) -> tuple[str, str]:
        spills = f"{count(self.spills, 'tile')} spilled" if self.spills else "no spills"
        return (
            f"ZA in @{self.function}: at most {self.peak} of 16 granules in use, {spills}",
            _DETAIL,
        )

    def picture(self) -> Canvas:
        return _picture(self)

    def table(self) -> Table:
        rows = (
            (
                str(moment.place.line),
                short(moment.op),
                str(sum(len(held.granules) for held in moment.held)),
                _tiles_named([held for held in moment.held if held.granules]),
                _tiles_named([held for held in moment.held if not held.granules]),
            )
            for moment in self.moments
        )
        return table_of(("line", "op", "granules", "in ZA", "spilled"), rows, len(self.moments))


def za_name(id: int, element_bits: int) -> str:
    return f"ZA{id}.{_SUFFIXES[element_bits]}"


def _tiles_named(held: Sequence[Held]) -> str:
    """`%a tiles 0 and 1; %b tile 3`."""
    numbers: dict[str, list[int]] = {}
    for each in held:
        numbers.setdefault(each.value, []).append(each.tile)
    named = [
        f"{value} {'tiles' if each[1:] else 'tile'} {listed(sorted(each), most=5)}"
        for value, each in numbers.items()
    ]
    return "; ".join(named[:3] + ([count(len(named) - 3, "more value")] if len(named) > 3 else []))


def _shown_moments(za: Occupancy) -> list[Moment]:
    """All or, of too many, those around the one with the most tiles."""
    worst = max(range(len(za.moments)), key=lambda number: len(za.moments[number].held))
    start = max(min(worst - _MOST_MOMENTS // 2, len(za.moments) - _MOST_MOMENTS), 0)
    return list(za.moments[start : start + _MOST_MOMENTS])


def _picture(za: Occupancy) -> Canvas:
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
                za_name(held.za, held.element_bits),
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
                whole.right + 8, whole.y + 22, fit(_tiles_named(spilled), 44), ink=theme.ORANGE
            )
    if len(moments) < len(za.moments):
        cut = f"The {len(moments)} ops around the fullest are drawn, of {len(za.moments):,}."
        canvas.text(left, canvas.height + 12, cut)
    fills = {"made or stored on this line": theme.BLUE, "needed later": theme.BLUE_TINT}
    canvas.legend(fills | {"free": theme.SHADE}, left)
    return canvas
