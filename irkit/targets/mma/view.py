"""A fragment and its place in its memref, in words and as a picture."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from irkit.diagnostics.words import by, count
from irkit.drawing import theme
from irkit.drawing.canvas import LINE, Box, Canvas, fit, text_width
from irkit.ir.types import size_text
from irkit.targets.common.layouts import Layout, Tiles


@dataclass(frozen=True, repr=False, eq=False)
class Fragment(Layout):
    """Target `mma`: a matrix that a warp holds in a way that the hardware keeps to itself."""

    role: str
    fragment_type: str
    lead_dimension: int | None

    columns = "role fragment_type address transposed lead_dimension"

    @classmethod
    def headline(cls, tiles: Tiles, values: int) -> tuple[str, str]:
        detail = "A role is a place in D = A * B + C. The hardware decides which lane has what."
        return count(values, "fragment"), detail

    def describe(self) -> list[str]:
        lead = "" if self.lead_dimension is None else f"`leadDimension` is {self.lead_dimension}."
        return [f"Role {self.role}, as `{self.fragment_type}`.", self._moved(), lead]

    def picture(self) -> Canvas:
        return _picture(self)

    def records(self) -> Iterator[Sequence[object]]:
        address = self.memory and self.memory.address()
        yield (self.role, self.fragment_type, address, self.transposed, self.lead_dimension)

    def looks(self) -> list[Hashable]:
        return [self.role]


def _picture(fragment: Fragment) -> Canvas:
    canvas, memory = Canvas(), fragment.memory
    if not memory or not memory.shape:
        box = Box(0, 0, *(64 * size / max(fragment.shape) for size in fragment.shape[::-1]))
        canvas.rect(box, theme.BLUE_TINT, theme.BLUE)
        canvas.label(box, fragment.role, size=14)
        canvas.text(box.right + 8, box.height / 2, f"{by(fragment.shape)}, in registers only")
        return canvas
    covered = dict(zip(memory.dims, fragment.shape, strict=True))
    last = range(len(memory.shape))[-2:]
    axes = [(memory.indices[dim], covered.get(dim, 1), memory.shape[dim]) for dim in last]
    axes = [(0, 1, 1), *axes][-2:]
    spans = []  # for rows and columns: where the fragment starts, its size, and the memref's
    for index, extent, size in axes:
        size = size or max(index if isinstance(index, int) else 0, 2 * extent) + 2 * extent
        start = index if isinstance(index, int) else max(size - extent, 0) / 2
        scale = min(max(size * 150 / max(max(s or 4 * e, e) for _, e, s in axes), 14), 150) / size
        spans.append(
            (min(max(start, 0), size) * scale, max(min(extent, size) * scale, 6), size * scale)
        )
    (y, height, tall), (x, width, wide) = spans
    left, known = 8 + text_width(fit(str(axes[0][0]), 14)), all(isinstance(a[0], int) for a in axes)
    canvas.rect(Box(left, 16, wide, tall), theme.SHADE, LINE)
    box = Box(left + x, 16 + y, width, height)
    canvas.rect(Box(left, box.y, x, 1), LINE)
    canvas.rect(Box(box.x, 16, 1, y), LINE)
    canvas.rect(box, theme.BLUE_TINT, theme.BLUE, dashed=not known)
    if fragment.transposed:
        canvas.rect(box._replace(width=3), theme.BLUE)
    if min(width, height) >= 12:
        canvas.label(box, fragment.role, size=13)
    canvas.text(box.x, 6, fit(str(axes[1][0]), 14))
    canvas.text(left - 6, box.y + 6, fit(str(axes[0][0]), 14), "end")
    lines = [f"{fit(memory.name, 30)}: {by([size_text(size) for size in memory.shape])}"]
    if len(memory.shape) > 2:
        lines.append("its last two dimensions are drawn")
    lines += [f"the fragment covers {by([extent for _, extent, _ in axes])}"]
    if fragment.transposed:
        lines.append("dark edge: row 0 of the fragment")
    if not known:
        lines.append("dashed: its place is known only at run time")
    aside = max(canvas.width, left + wide) + 12
    for number, line in enumerate(lines):
        canvas.text(aside, 22 + 15 * number, line, ink=theme.MUTED if number else theme.INK)
    return canvas
