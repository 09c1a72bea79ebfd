"""Pictures of a matrix in blocks: SME tiles, and the registers of a warp.

A transposed value is drawn twice, as the vector and as memory, with one part dark in both.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

from irkit.drawing import theme
from irkit.drawing.canvas import LINE, Box, Canvas, fit, text_width
from irkit.targets.common.layouts import Layout

T = TypeVar("T")
_MOST_ACROSS = 6
_GAP = 12
_CAPTION = 21


def turned(pair: Sequence[T], turn: bool) -> tuple[T, T]:
    return (pair[1], pair[0]) if turn else (pair[0], pair[1])


def draw_blocks(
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


def both_sides(layout: Layout, panel: Callable[[bool], Canvas]) -> Canvas:
    if not (layout.memory and layout.transposed):
        return panel(False)
    canvas, x, y = Canvas(), 0.0, 0.0
    memory = f"Memory, from {fit(layout.memory.address(), 30)}"
    for turn, name in ((False, "The vector"), (True, memory)):
        drawn = panel(turn)
        if canvas.width + drawn.width > 900:
            x, y = 0, canvas.height + (14 if turn else 0)
        canvas.text(x, y + 7, name, ink=theme.INK, bold=True)
        canvas.place(drawn, x, y + 20)
        x = canvas.width + 30
    return canvas
