"""Pictures of a matrix in blocks: SME tiles, and the registers of a warp.

A transposed value is drawn twice, as the vector and as memory, with one part dark in both.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeVar

from irkit.diagnostics.words import listed
from irkit.render import theme
from irkit.render.tiles.canvas import HATCHED, LINE, Box, Canvas, fit, text_width
from irkit.render.tiles.tables import where_in_za
from irkit.targets.common.layouts import LaneLayout, Layout, Tile, TileGrid

T = TypeVar("T")
_MOST_ACROSS = 6
_GAP = 12
_CAPTION = 21


def _turned(pair: Sequence[T], turn: bool) -> tuple[T, T]:
    return (pair[1], pair[0]) if turn else (pair[0], pair[1])


def _blocks(
    counts: tuple[int, int],
    elements: tuple[int, int],
    pixels: tuple[float, float],
    draw: Callable[[Canvas, Box, int, int], None],
) -> Canvas:
    """Blocks down and across, each of so many `elements` and `pixels`, with rulers."""
    canvas, (down, across) = Canvas(), (min(count, _MOST_ACROSS) for count in counts)
    left = 8 + text_width(str(down * elements[0] - 1))
    for row in range(down):
        for column in range(across):
            x, y = left + column * (pixels[1] + _GAP), 12 + _CAPTION + row * (pixels[0] + _CAPTION)
            box = Box(x, y, pixels[1], pixels[0])
            draw(canvas, box, row, column)
            canvas.rect(box, stroke=LINE)
            if row == 0:
                canvas.text(x, 6, column * elements[1])
                if 1 < elements[1] < 10**4:
                    canvas.text(box.right, 6, (column + 1) * elements[1] - 1, "end")
            if column == 0:
                canvas.text(x - 6, y + 7, row * elements[0], "end")
                if elements[0] > 1:
                    canvas.text(x - 6, box.bottom - 7, (row + 1) * elements[0] - 1, "end")
    if (down, across) != counts:
        cut = f"The first {down} x {across} of {counts[0]:,} x {counts[1]:,} are drawn."
        canvas.text(left, canvas.height + 12, cut)
    return canvas


def _sides(layout: Layout, panel: Callable[[bool], Canvas]) -> Canvas:
    if not (layout.memory and layout.transposed):
        return panel(False)
    canvas, x, y = Canvas(), 0.0, 0.0
    for turn, name in enumerate(("The vector", f"Memory, from {fit(layout.memory.address(), 30)}")):
        drawn = panel(bool(turn))
        if canvas.width + drawn.width > 900:
            x, y = 0, canvas.height + 14 * turn
        canvas.text(x, y + 7, name, ink=theme.INK, bold=True)
        canvas.place(drawn, x, y + 20)
        x = canvas.width + 30
    return canvas


def _draw_tile(canvas: Canvas, box: Box, grid: TileGrid, tile: Tile, turn: bool) -> None:
    bounds = _turned(tile.mask, grid.transposed != turn) if tile.mask else (grid.side,) * 2
    rows, columns = (min(max(b, 0), grid.side) if isinstance(b, int) else grid.side for b in bounds)
    unit = box.width / grid.side
    canvas.rect(box, theme.SHADE)
    if rows and columns:
        on = Box(box.x, box.y, columns * unit, rows * unit)
        canvas.rect(on, HATCHED if tile.active is None else theme.BLUE_TINT)
        if grid.transposed and tile.origin[0] == 0:
            thin = {"width" if turn else "height": max(unit, 3)}
            canvas.rect(on._replace(**thin), theme.BLUE)
    canvas.rules(box, grid.side, grid.side)
    name = f"tile {tile.number}"
    canvas.text(box.x, box.y - 8, name, ink=theme.INK, bold=True)
    ink = theme.ORANGE if tile.spilled else theme.MUTED
    where = where_in_za(tile, grid)
    canvas.text(box.x + text_width(name), box.y - 8, where, ink=ink, bold=tile.spilled)
    canvas.part(box, f"tile {tile.number}")
    if tile.spilled:
        canvas.rect(Box(box.x - 1, box.y - 1, box.width + 2, box.height + 2), stroke=ink)


def tile_picture(grid: TileGrid) -> Canvas:
    size = 112 if max(grid.grid) <= 3 else 96

    def panel(turn: bool) -> Canvas:
        def draw(canvas: Canvas, box: Box, *at: int) -> None:
            row, column = _turned(at, turn)
            _draw_tile(canvas, box, grid, grid.tiles[row * grid.grid[1] + column], turn)

        return _blocks(_turned(grid.grid, turn), (grid.side,) * 2, (size, size), draw)

    canvas, legend = _sides(grid, panel), {}
    if grid.mask and any(tile.active for tile in grid.tiles):
        legend["active"] = theme.BLUE_TINT
    if any(tile.active is None for tile in grid.tiles):
        unknown = [each for each in grid.bounds or (grid.mask,) if isinstance(each, str)]
        legend[fit(f"depends on {listed(dict.fromkeys(unknown))}", 60)] = HATCHED
    if any(isinstance(b, int) and b < grid.side for tile in grid.tiles for b in tile.mask or ()):
        legend["masked off"] = theme.SHADE
    if grid.transposed:
        legend["row 0 of the vector"] = theme.BLUE
    canvas.legend(legend)
    return canvas


def lane_picture(layout: LaneLayout) -> Canvas:
    rows, columns = layout.block
    counts = (layout.shape[0] // rows, layout.shape[1] // columns)
    run = layout.per_register
    register_at = {layout.cells_of(number)[0][:2]: number for number in range(layout.registers)}

    def panel(turn: bool) -> Canvas:
        # The pixels of one lane's run of elements, along the vector's columns and rows.
        across, along = (20, 30) if turn else (15, 36)

        def draw(canvas: Canvas, box: Box, *at: int) -> None:
            row, column = _turned(at, turn)
            register = register_at[row * rows, column * columns]
            for cell in layout.cells_of(register)[::run]:
                y, x = _turned(
                    (cell.row % rows * across, cell.column % columns / run * along), turn
                )
                height, width = _turned((across, along), turn)
                part, is_first = Box(box.x + x, box.y + y, width, height), cell.lane == 0
                canvas.rect(part, theme.BLUE if is_first else theme.BLUE_WASH, theme.PAPER)
                canvas.label(part, cell.lane, theme.PAPER if is_first else theme.INK, 10)
                canvas.part(part, f"lane {cell.lane}")
            canvas.text(box.x, box.y - 8, f"register {register}", ink=theme.INK, bold=True)

        pixels = (rows * across, columns // run * along)
        return _blocks(
            _turned(counts, turn), _turned(layout.block, turn), _turned(pixels, turn), draw
        )

    canvas = _sides(layout, panel)
    holds = "element" if run == 1 else f"{run} elements"
    canvas.legend({f"a lane and its {holds}": theme.BLUE_WASH, "lane 0": theme.BLUE})
    return canvas
