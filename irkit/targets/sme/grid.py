"""A value as a grid of SME tiles, in words, as a table and as a picture."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irkit.diagnostics.places import Place
from irkit.diagnostics.words import by, commas, count, listed
from irkit.dialects.hardware import MOST_VSCALE
from irkit.drawing import theme
from irkit.drawing.canvas import HATCHED, Box, Canvas, fit, text_width
from irkit.targets.common.indices import Index
from irkit.targets.common.layouts import Layout, PicturePart, Table, Tiles, table_of
from irkit.targets.common.pictures import both_sides, draw_blocks, turned
from irkit.targets.sme.za.view import za_name


class Tile(NamedTuple):
    """One SME tile. `memory_origin` and `mask` are in memory order."""

    number: int
    origin: tuple[int, int]
    memory_origin: tuple[int, int] | None
    mask: tuple[Index, ...] | None
    active: int | None  # elements that the mask leaves on, if that is known
    za: int | None  # its id; from 16 on it is spilled
    spilled: bool
    ops: tuple[Place, ...]  # that make and use it
    name: str  # in the legalized IR, or ""


@dataclass(frozen=True, repr=False, eq=False)
class TileGrid(Layout):
    """Target `sme`: a value as tiles of `side` by `side` elements."""

    grid: tuple[int, int]
    side: int
    element_bits: int
    mask: str  # its name, or ""
    bounds: tuple[Index, ...] | None  # of the mask, in memory order
    tiles: tuple[Tile, ...]
    made_for: Place | None = None  # of a zero: the op whose tiles it starts
    order_varies: bool = False  # whether LLVM leaves the ids in its function to chance

    columns = "tile row column memory_row memory_column mask_rows mask_columns active za spilled"

    @classmethod
    def headline(cls, tiles: Tiles, values: int) -> tuple[str, str]:
        size = f"At vscale {tiles.vscale}, vectors have {128 * tiles.vscale:,} bits"
        if tiles.vscale > MOST_VSCALE:
            size += ", more than any SME hardware"
        detail = f"{size}. Tiles count along each row, then down."
        if tiles.spills:
            spill = "spills" if tiles.spills == 1 else "spill"
            return f"ZA runs out: {count(tiles.spills, 'tile')} {spill} to memory", detail
        if tiles.za and not tiles.notes and not any(za.warning for za in tiles.za):
            return "Every tile fits in ZA", detail
        return f"{count(values, 'value')} as SME tiles", detail

    def describe(self) -> list[str]:
        tiles = f"{count(len(self.tiles), 'tile')} of {by([self.side] * 2)}"
        said = [f"{by(self.shape)} elements, as {tiles}.", self._moved(), _masked(self)]
        if self.made_for:
            said.append(
                "A zero is made anew in each tile that starts from it: these are the tiles of "
                f"line {self.made_for.line}."
            )
        if self.order_varies:
            said.append(
                "This is one allocation of several: LLVM gives ids in any order to tiles that "
                "arrive together, as arguments or results of a call."
            )
        return said

    def picture(self) -> Canvas:
        return _picture(self)

    def records(self) -> Iterator[Sequence[object]]:
        for t in self.tiles:
            places = (*t.origin, *(t.memory_origin or (None, None)), *(t.mask or (None, None)))
            yield (t.number, *places, t.active, t.za, t.spilled)

    def table(self) -> Table:
        header = ("tile", "origin", "in memory", "mask bounds", "active", "ZA")
        return table_of(header, (_tile_row(tile, self) for tile in self.tiles), len(self.tiles))

    def parts(self) -> dict[str, PicturePart]:
        return {
            f"tile {t.number}": PicturePart(sorted({place.line for place in t.ops}), t.number)
            for t in self.tiles
        }

    def looks(self) -> list[Hashable]:
        return [(mask, *(tile.za for tile in self.tiles)) for mask in (self.mask, "")]


def _masked(grid: TileGrid) -> str:
    if not grid.mask:
        return ""
    if not grid.bounds:
        return f"Its mask {grid.mask} is no `vector.create_mask`, so its tiles have no bounds."
    active = [tile.active for tile in grid.tiles if tile.active is not None]
    order = " in memory order" if grid.transposed else ""
    text = f"Mask {grid.mask} has the bounds {commas(grid.bounds)}{order}"
    if len(active) < len(grid.tiles):
        return f"{text}."
    return f"{text}: {sum(active):,} of {math.prod(grid.shape):,} elements are active."


def _where_in_za(tile: Tile, grid: TileGrid) -> str:
    if tile.za is None:
        return ""
    return "spilled" if tile.spilled else za_name(tile.za, grid.element_bits)


def _tile_row(tile: Tile, grid: TileGrid) -> Sequence[str]:
    return (
        str(tile.number),
        f"({commas(tile.origin)})",
        grid.memory.address(tile.origin) if grid.memory else "",
        commas(tile.mask or ()),
        f"{tile.active} of {grid.side**2}" if grid.mask and tile.active is not None else "",
        _where_in_za(tile, grid),
    )


def _draw_tile(canvas: Canvas, box: Box, grid: TileGrid, tile: Tile, turn: bool) -> None:
    bounds = turned(tile.mask, grid.transposed != turn) if tile.mask else (grid.side,) * 2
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
    where = _where_in_za(tile, grid)
    canvas.text(box.x + text_width(name), box.y - 8, where, ink=ink, bold=tile.spilled)
    canvas.part(box, f"tile {tile.number}")
    if tile.spilled:
        canvas.rect(Box(box.x - 1, box.y - 1, box.width + 2, box.height + 2), stroke=ink)


def _picture(grid: TileGrid) -> Canvas:
    size = 112 if max(grid.grid) <= 3 else 96

    def panel(turn: bool) -> Canvas:
        def draw(canvas: Canvas, box: Box, *at: int) -> None:
            row, column = turned(at, turn)
            _draw_tile(canvas, box, grid, grid.tiles[row * grid.grid[1] + column], turn)

        return draw_blocks(turned(grid.grid, turn), (grid.side,) * 2, (size, size), draw)

    canvas, legend = both_sides(grid, panel), {}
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
