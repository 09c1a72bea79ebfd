"""A masked load lane by lane, in words, as a table and as a picture."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irkit.diagnostics.words import count
from irkit.drawing import theme
from irkit.drawing.canvas import HATCHED, Box, Canvas, fit, text_width
from irkit.targets.common.layouts import Layout, PicturePart, Table, Tiles, table_of

_MOST_LANES = 32
_LANES_IN_A_ROW = 16
_MASK_WORDS = {True: "on", False: "off", None: "?"}
_FORMS = {
    "select": "Every lane is loaded, and `arith.select` puts {padding} where {mask} is off.",
    "guarded": "Every lane is loaded, and `arith.select` puts {padding} where {mask} is off. "
    "A guard keeps the masked load where the buffer ends inside a 32-bit word, which takes "
    "elements narrower than that.",
    "branch": "{mask} is the same in every lane, so an `scf.if` loads all or takes {padding}.",
}


class Lane(NamedTuple):
    number: int
    mask: bool | None
    address: str


@dataclass(frozen=True, repr=False, eq=False)
class MaskedLoad(Layout):
    """Target `amdgpu`: a masked load that becomes a plain one."""

    mask: str
    padding: str
    form: str  # "select", "guarded" or "branch"
    lanes: tuple[Lane, ...]

    columns = "form lane mask address padding"
    folds_table = True

    @classmethod
    def headline(cls, tiles: Tiles, values: int) -> tuple[str, str]:
        detail = "A lane is one element of the vector."
        return f"{count(values, 'masked load')}, lane by lane", detail

    def describe(self) -> list[str]:
        return [self._moved(), _FORMS[self.form].format(mask=self.mask, padding=self.padding)]

    def picture(self) -> Canvas:
        return _picture(self)

    def records(self) -> Iterator[Sequence[object]]:
        return ((self.form, *lane, self.padding) for lane in self.lanes)

    def table(self) -> Table:
        result = {True: "loaded", False: self.padding, None: f"loaded or {self.padding}"}

        def row(lane: Lane) -> Sequence[str]:
            load = "none" if self.form == "branch" and lane.mask is False else lane.address
            return str(lane.number), _MASK_WORDS[lane.mask], load, result[lane.mask]

        return table_of(("lane", "mask", "load", "result"), map(row, self.lanes), len(self.lanes))

    def parts(self) -> dict[str, PicturePart]:
        lanes = self.lanes[:_MOST_LANES]
        return {f"lane {lane.number}": PicturePart([self.line], lane.number) for lane in lanes}


def _picture(load: MaskedLoad) -> Canvas:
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
            (_MASK_WORDS[lane.mask], fill),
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
    more = (
        f" The first {len(lanes)} of {len(load.lanes):,} lanes are drawn."
        if lanes != load.lanes
        else ""
    )
    canvas.text(left, canvas.height + 12, first + more)
    return canvas
