"""Arrays of numbers as heat maps on one scale."""

from collections.abc import Mapping

import numpy as np

from irkit.diagnostics.words import commas
from irkit.drawing import theme
from irkit.drawing.canvas import HATCHED, LINE, Box, Canvas
from irkit.execute.numbers import Array

_MOST_CELLS = 32  # along each side
_SIDE, _LARGEST_CELL, _GAP, _LEFT, _TOP = 256, 22, 22, 26, 32
_SHADES = 8


def _colour(number: float, largest: float) -> str:
    """Blue below zero and orange above."""
    if np.isnan(number):
        return HATCHED
    full = theme.ORANGE_LINE if number > 0 else theme.BLUE
    share = min(np.ceil(abs(number) / largest * _SHADES) / _SHADES, 1)
    channels = (round(255 + (channel - 255) * share) for channel in bytes.fromhex(full[1:]))
    return f"#{bytes(channels).hex()}"


def window_around(shape: tuple[int, ...], focus: tuple[int, ...]) -> tuple[int | slice, ...]:
    """The part of an array that is drawn: a block of its last two dimensions, holding `focus`."""
    firsts = (at - at % _MOST_CELLS for at in focus[-2:])
    sides = zip(firsts, shape[-2:], strict=True)
    return (*focus[:-2], *(slice(first, min(first + _MOST_CELLS, size)) for first, size in sides))


def window_text(shape: tuple[int, ...], focus: tuple[int, ...]) -> str:
    """Such as `[2, 0:32, 32:48]`; empty if all of the array is drawn."""
    window = window_around(shape, focus)
    if window == tuple(slice(0, size) for size in shape):
        return ""
    return f"[{commas(f'{p.start}:{p.stop}' if isinstance(p, slice) else p for p in window)}]"


def heat_maps(
    arrays: Mapping[str, Array], focus: tuple[int, ...] | None = None, wrong: Array | None = None
) -> Canvas:
    """Arrays of one shape side by side, then which elements are `wrong`. `focus` is outlined."""
    shape = next(iter(arrays.values())).shape
    window = window_around(shape, focus or (0,) * len(shape))
    parts = {title: np.atleast_2d(array[window]) for title, array in arrays.items()}
    numbers = np.stack(list(parts.values()))
    largest = float(np.max(np.abs(numbers), where=np.isfinite(numbers), initial=0)) or 1.0
    fills = {title: [_colour(x, largest) for x in part.flat] for title, part in parts.items()}
    if wrong is not None:
        fills["wrong elements"] = [theme.INK if x else theme.SHADE for x in np.ravel(wrong[window])]
    rows, columns = numbers.shape[1:]
    top, left = [0, 0, *(part.start for part in window if isinstance(part, slice))][-2:]
    cell = min(_SIDE // max(rows, columns, 1), _LARGEST_CELL)
    canvas = Canvas()
    for number, (title, colours) in enumerate(fills.items()):
        step = max(columns * cell, 90) + _GAP + _LEFT
        box = Box(_LEFT + number * step, _TOP, columns * cell, rows * cell)
        canvas.text(box.x, 6, title, ink=theme.INK, bold=True, size=12)
        for place, colour in enumerate(colours):
            row, column = divmod(place, columns)
            canvas.rect(Box(box.x + column * cell, box.y + row * cell, cell, cell), colour)
        canvas.rect(box, stroke=LINE)
        for row in range(0, rows if len(shape) > 1 else 0, 8):
            canvas.text(box.x - 4, box.y + (row + 0.5) * cell, top + row, "end", size=10)
        for column in range(0, columns if shape else 0, 8):
            canvas.text(box.x + (column + 0.5) * cell, box.y - 8, left + column, "middle", size=10)
        if focus is not None:
            row, column = [0, 0, *focus][-2:]
            x, y = box.x + (column - left) * cell, box.y + (row - top) * cell
            for margin, ink in ((0, theme.PAPER), (1, theme.INK), (2, theme.INK)):
                side = cell + 2 * margin
                canvas.rect(Box(x - margin, y - margin, side, side), stroke=ink)
    legend = {f"{x:.4g}": _colour(x, largest) for x in np.linspace(-largest, largest, 5)}
    canvas.legend(legend | ({"NaN or poison": HATCHED} if np.isnan(numbers).any() else {}), _LEFT)
    return canvas
