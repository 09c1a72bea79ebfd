"""Draw the pictures of the course into notebooks/pictures.

python scripts/course_pictures.py
"""
# ruff: noqa: E731

from itertools import product
from pathlib import Path

from irkit.drawing import theme
from irkit.drawing.canvas import LINE, Box, Canvas

FOLDER = Path(__file__).resolve().parents[1] / "notebooks" / "pictures"
PLAIN, BLUE, ORANGE, GREY = theme.PAPER, theme.BLUE_TINT, "#f9c9a0", theme.SHADE
PICTURES = {}


def picture(draw):
    """The docstring is the picture's title."""
    PICTURES[draw.__name__.replace("_", "-")] = draw
    return draw


def say(canvas, x, y, text, anchor="start", bold=False):
    canvas.text(x, y, text, anchor, theme.INK, bold, 13)


def matrix(canvas, x, y, shape, title="", fill=None, label=None, cell=26, below=""):
    """`fill` and `label` are functions of a row and a column."""
    rows, columns = shape
    for row, column in product(range(rows), range(columns)):
        box = Box(x + column * cell, y + row * cell, cell, cell)
        canvas.rect(box, fill(row, column) if fill else PLAIN, LINE)
        if label:
            canvas.label(box, label(row, column), size=min(13, cell * 0.55))
    whole = Box(x, y, columns * cell, rows * cell)
    say(canvas, x, y - 13, title, bold=True)
    if below:
        say(canvas, x, whole.bottom + 14, below)
    return whole


def sign(canvas, x, y, text="→", above=""):
    canvas.text(x, y, text, "middle", theme.INK, size=22)
    if above:
        say(canvas, x, y - 22, above, "middle")


def only(colour, test):
    return lambda row, column: colour if test(row, column) else PLAIN


@picture
def the_way(canvas):
    """The forms of a matmul on its way to the instruction"""
    forms = [
        ("One op for the", "whole matmul", "linalg.matmul"),
        ("Loops over", "small pieces", "vector.contract"),
        ("Pieces for", "any GPU", "gpu.subgroup_mma_*"),
        ("Instructions of", "NVIDIA's GPUs", "wmma.mma"),
    ]
    for number, (first, second, name) in enumerate(forms):
        box = Box(number * 190, 0, 152, 78)
        canvas.rect(box, ORANGE if number == 3 else theme.BLUE_WASH, LINE)
        say(canvas, box.x + 76, 18, first, "middle", True)
        say(canvas, box.x + 76, 36, second, "middle", True)
        say(canvas, box.x + 76, 61, name, "middle")
        if number:
            sign(canvas, box.x - 19, 38)


@picture
def read_a_tile(canvas):
    """A read copies a rectangle of a buffer into a vector"""
    inside = only(BLUE, lambda r, c: r >= 2 and 1 <= c < 4)
    matrix(canvas, 0, 24, (4, 6), "In memory", inside, lambda r, c: 6 * r + c, 30, "4 rows of 6")
    sign(canvas, 270, 90, above="read from [2, 1] on")
    numbers = lambda r, c: 6 * (r + 2) + c + 1
    matrix(canvas, 360, 54, (2, 3), "The copy", lambda r, c: BLUE, numbers, 30, "2 rows of 3")


@picture
def product_maps(canvas):
    """Which element of each matrix one round of a matmul's loops touches"""

    def marks(at, same):
        return lambda r, c: ORANGE if (r, c) == at else BLUE if same(r, c) else PLAIN

    say(canvas, 0, 6, "The round with m = 1, n = 3 and k = 2 touches the orange elements:")
    matrix(canvas, 0, 56, (3, 5), "C[m, n]", marks((1, 3), lambda r, c: False), below="C[1, 3]")
    sign(canvas, 165, 95, "+=")
    matrix(canvas, 200, 56, (3, 4), "A[m, k]", marks((1, 2), lambda r, c: r == 1), below="A[1, 2]")
    sign(canvas, 335, 95, "*")
    matrix(canvas, 365, 56, (4, 5), "B[k, n]", marks((2, 3), lambda r, c: c == 3), below="B[2, 3]")


@picture
def read_transposed(canvas):
    """One buffer, read in two ways"""
    first_row = only(BLUE, lambda r, c: r == 0)
    matrix(canvas, 0, 24, (2, 3), "The buffer", first_row, lambda r, c: 3 * r + c + 1, 30)
    say(canvas, 0, 104, "i counts down, j across")
    matrix(canvas, 210, 24, (2, 3), "(i, j) -> (i, j)", first_row, lambda r, c: 3 * r + c + 1, 30)
    say(canvas, 210, 134, "A step down moves i.")
    say(canvas, 210, 152, "A step across moves j.")
    turned = only(BLUE, lambda r, c: c == 0)
    matrix(canvas, 420, 24, (3, 2), "(i, j) -> (j, i)", turned, lambda r, c: 3 * c + r + 1, 30)
    say(canvas, 420, 134, "A step down moves j.")
    say(canvas, 420, 152, "A step across moves i.")


@picture
def read_repeated(canvas):
    """A read that repeats one row"""
    colours = lambda r, c: (BLUE, PLAIN, ORANGE)[c]
    matrix(
        canvas, 0, 24, (1, 3), "The buffer", colours, lambda r, c: 7 + c, 30, "j counts along it"
    )
    matrix(canvas, 210, 24, (3, 3), "(j) -> (0, j)", colours, lambda r, c: 7 + c, 30)
    say(canvas, 320, 50, "A step down moves nothing: that is the 0.")
    say(canvas, 320, 70, "A step across moves j.")


@picture
def tiling(canvas):
    """One tile of C is a sum of products of tiles"""
    matrix(canvas, 0, 24, (4, 4), "C", only(ORANGE, lambda r, c: (r, c) == (1, 2)), cell=34)
    sign(canvas, 170, 92, "+=")
    row, column = (lambda r, c: r == 1), (lambda r, c: c == 2)
    matrix(canvas, 204, 24, (4, 4), "A", only(BLUE, row), lambda r, c: "abcd"[c] * (r == 1), 34)
    sign(canvas, 368, 92, "@")
    matrix(canvas, 396, 24, (4, 4), "B", only(BLUE, column), lambda r, c: "efgh"[r] * (c == 2), 34)
    say(
        canvas,
        0,
        182,
        "Each square is 16 by 16 numbers. Orange gets a @ e + b @ f + c @ g + d @ h.",
    )


@picture
def grid(canvas):
    """Two groups of four workers, each with two numbers"""
    canvas.rect(Box(0, 0, 470, 128), GREY, LINE)
    say(canvas, 10, 16, "All the workers", bold=True)
    for block in range(2):
        canvas.rect(Box(14 + 228 * block, 34, 214, 82), theme.BLUE_WASH, LINE)
        say(canvas, 24 + 228 * block, 50, f"Group {block}", bold=True)
        marked = only(ORANGE, lambda r, c, b=block: (b, c) == (1, 2))
        matrix(canvas, 42 + 228 * block, 66, (1, 4), "", marked, lambda r, c: c, 40)
    say(canvas, 0, 146, "The orange worker is number 2 of group 1.")


@picture
def warps(canvas):
    """A block of 64 threads runs as two rows of 32"""
    colours = lambda r, c: ORANGE if (r, c) == (1, 5) else (BLUE, theme.BLUE_WASH)[r]
    title = "The 64 threads of one block"
    matrix(canvas, 0, 24, (2, 32), title, colours, lambda r, c: 32 * r + c, 22)
    say(canvas, 0, 84, "Each row runs in step. Thread 37 is in row 1, at place 5.")


def lane_of(row, column):
    """Of a 16x16 factor of f16, as NVIDIA documents it for `mma.sync`."""
    return row % 8 * 4 + column % 8 // 2


@picture
def fragment(canvas):
    """A tile of 16 by 16, shared out among the 32 lanes of a warp"""
    colours = lambda r, c: {0: ORANGE, 13: BLUE}.get(lane_of(r, c), PLAIN)
    matrix(canvas, 0, 24, (16, 16), "Which lane holds each element", colours, lane_of, 19)
    for y, lane, colour in ((90, 0, ORANGE), (170, 13, BLUE)):
        matrix(canvas, 350, y, (1, 8), f"Lane {lane} holds 8", lambda r, c, k=colour: k, cell=19)
    say(canvas, 350, 240, "No lane has the whole tile,")
    say(canvas, 350, 258, "or even a whole row.")


@picture
def lead_dimension(canvas):
    """The rows of a tile lie apart in memory"""
    inside, number = (lambda r, c: r < 2 and 2 <= c < 4), (lambda r, c: 6 * r + c)
    matrix(canvas, 0, 24, (3, 6), "A tile in a buffer", only(BLUE, inside), number)
    flat = only(BLUE, lambda r, c: inside(*divmod(c, 6)))
    below = "The tile's rows start at 2 and at 8, which is 6 apart."
    matrix(canvas, 200, 50, (1, 18), "The same in memory", flat, lambda r, c: c, below=below)


@picture
def ragged_edge(canvas):
    """A tile hangs over the edge of its buffer, and is copied into a whole one"""
    real = lambda r, c: BLUE if c < 4 else GREY
    over = lambda r, c: "?" * (c >= 4)
    matrix(canvas, 0, 24, (6, 6), "The buffer is too narrow", real, over, 22)
    sign(canvas, 235, 96, above="copy, and fill up")
    filled = lambda r, c: BLUE if c < 4 else ORANGE
    matrix(canvas, 320, 24, (6, 6), "A spare buffer", filled, lambda r, c: "0" * (c >= 4), 22)


@picture
def outer_product(canvas):
    """A column times a row gives a whole matrix"""
    a, b = (1, 2, 3), (10, 20, 30)
    matrix(canvas, 0, 24, (3, 1), "A[:, k]", lambda r, c: BLUE, lambda r, c: a[r], 32)
    sign(canvas, 66, 72, "*")
    matrix(canvas, 100, 56, (1, 3), "B[k, :]", lambda r, c: BLUE, lambda r, c: b[c], 32)
    sign(canvas, 230, 72, "=")
    title = "Every product of the two"
    matrix(canvas, 264, 24, (3, 3), title, lambda r, c: ORANGE, lambda r, c: a[r] * b[c], 32)


@picture
def za(canvas):
    """One square of storage holds four tiles of f32"""
    colours = (ORANGE, BLUE, PLAIN, GREY)
    say(canvas, 0, 6, "16 rows of 16 bytes", bold=True)
    for row, column in product(range(16), range(4)):
        canvas.rect(Box(48 * column, 20 + 12 * row, 48, 12), colours[row % 4], LINE)
    sign(canvas, 270, 116, above="every fourth row")
    for tile in range(4):
        x, y = 350 + 110 * (tile % 2), 22 + 110 * (tile // 2)
        matrix(canvas, x, y, (4, 4), f"ZA{tile}.S", lambda r, c, t=tile: colours[t], cell=20)
    say(canvas, 0, 230, "Each small box is one f32, of 4 bytes.")


def svg_of(draw):
    draw(canvas := Canvas())
    return canvas.svg(draw.__doc__)


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    for name, draw in PICTURES.items():
        (FOLDER / f"{name}.svg").write_text(svg_of(draw), "utf-8")
