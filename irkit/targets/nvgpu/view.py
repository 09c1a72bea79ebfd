"""A fragment in the registers of a warp, in words, as a table and as a picture."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irkit.diagnostics.words import count
from irkit.drawing import theme
from irkit.drawing.canvas import Box, Canvas
from irkit.targets.common.layouts import Layout, PicturePart, Table, Tiles, table_of
from irkit.targets.common.pictures import both_sides, draw_blocks, turned

_AXES = {"A": "(m, k)", "B": "(n, k)", "C": "(m, n)"}


class Cell(NamedTuple):
    row: int
    column: int
    lane: int
    register: int
    element: int


@dataclass(frozen=True, repr=False, eq=False)
class LaneLayout(Layout):
    """Target `nvgpu`: a fragment spread over the registers of 32 lanes."""

    role: str
    per_lane: str
    registers: int
    per_register: int
    block: tuple[int, int]  # the rows and columns that one register holds across the warp
    via: str  # the op that moves it to or from memory, or ""
    cells_of: Callable[[int], list[Cell]]
    written_as: str = ""  # the type in the source, if preparation has transposed it

    @property
    def cells(self) -> Iterator[Cell]:
        for register in range(self.registers):
            yield from self.cells_of(register)

    columns = "role row column lane register element address"

    @classmethod
    def headline(cls, tiles: Tiles, values: int) -> tuple[str, str]:
        detail = "One register, taken across the warp, holds 8 rows, with 4 lanes to a row."
        return f"{count(values, 'fragment')} over the 32 lanes of a warp", detail

    def describe(self) -> list[str]:
        held = f"{count(self.registers, 'register')} of {count(self.per_register, 'element')}"
        moved = self._moved().removesuffix(".") + (f", by `{self.via}`." if self.via else "")
        said = [f"Role {self.role}. Each lane holds `{self.per_lane}`: {held}.", moved]
        if self.role == "B":
            source = f", though the source has `{self.written_as}`" if self.written_as else ""
            said.append(f"`mma.sync` takes B transposed, so a row and a column are (n, k){source}.")
        return said

    def picture(self) -> Canvas:
        return _picture(self)

    def records(self) -> Iterator[Sequence[object]]:
        for cell in self.cells:
            yield (self.role, *cell, self.memory and self.memory.address(cell[:2]))

    def table(self) -> Table:
        rows = (_register_row(number, self) for number in range(self.registers))
        return table_of(("register", "row", "column", "lane 0 at"), rows, self.registers)

    def parts(self) -> dict[str, PicturePart]:
        held: dict[int, list[str]] = {}
        for register in range(min(self.registers, 8)):
            for cell in self.cells_of(register):
                held.setdefault(cell.lane, []).append(f"({cell.row}, {cell.column})")
        axes = _AXES[self.role]
        more = ", …" if self.registers > 8 else ""
        return {
            f"lane {lane}": PicturePart(
                [self.line], says=f"holds {axes} = {', '.join(cells)}{more}"
            )
            for lane, cells in sorted(held.items())
        }

    def looks(self) -> list[Hashable]:
        return [self.role]


def _register_row(register: int, layout: LaneLayout) -> Sequence[str]:
    first, size = layout.cells_of(register)[0], layout.per_register
    across = "lane mod 4" if size == 1 else f"{size} * (lane mod 4) + element"
    return (
        str(register),
        "lane div 4" + (f" + {first.row}" if first.row else ""),
        across + (f" + {first.column}" if first.column else ""),
        layout.memory.address(first[:2]) if layout.memory else "",
    )


def _picture(layout: LaneLayout) -> Canvas:
    rows, columns = layout.block
    counts = (layout.shape[0] // rows, layout.shape[1] // columns)
    run = layout.per_register
    register_at = {layout.cells_of(number)[0][:2]: number for number in range(layout.registers)}

    def panel(turn: bool) -> Canvas:
        # The pixels of one lane's run of elements, along the vector's columns and rows.
        across, along = (20, 30) if turn else (15, 36)

        def draw(canvas: Canvas, box: Box, *at: int) -> None:
            row, column = turned(at, turn)
            register = register_at[row * rows, column * columns]
            for cell in layout.cells_of(register)[::run]:
                y, x = turned((cell.row % rows * across, cell.column % columns / run * along), turn)
                height, width = turned((across, along), turn)
                part, is_first = Box(box.x + x, box.y + y, width, height), cell.lane == 0
                canvas.rect(part, theme.BLUE if is_first else theme.BLUE_WASH, theme.PAPER)
                canvas.label(part, cell.lane, theme.PAPER if is_first else theme.INK, 10)
                canvas.part(part, f"lane {cell.lane}")
            canvas.text(box.x, box.y - 8, f"register {register}", ink=theme.INK, bold=True)

        pixels = (rows * across, columns // run * along)
        return draw_blocks(
            turned(counts, turn), turned(layout.block, turn), turned(pixels, turn), draw
        )

    canvas = both_sides(layout, panel)
    holds = "element" if run == 1 else f"{run} elements"
    canvas.legend({f"a lane and its {holds}": theme.BLUE_WASH, "lane 0": theme.BLUE})
    return canvas
