"""Buffers, and the views of them that memrefs are."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from irkit.diagnostics.words import commas
from irkit.execute.faults import Unsupported
from irkit.execute.numbers import Array
from irkit.execute.pages import PAGE, Pages, cells_on
from irkit.execute.races import Shadow
from irkit.execute.threads import Threads
from irkit.execute.values import Index, Lanes, Shape, scalar_of, shape_at, widened
from irkit.ir.affine import AffineMap, Binary, Dim, Expr, Symbol
from irkit.ir.base import Type
from irkit.ir.core import Value
from irkit.ir.types import MemRefType, StridedLayout, element_of, width_of

# What has happened to a cell since a check first left out an iteration that writes its buffer.
COMPUTED, SKIPPED = 1, 2


class Buffer:
    """One allocation, as a flat array of scalars called cells.

    `key` is the same for the buffers that play one part in two versions of a program.
    """

    def __init__(self, name: str, element: Type, cells: Array, is_shared: bool = False) -> None:
        self.name, self.element = name, element
        self.is_shared = is_shared  # whether it is workgroup memory
        self.key: object = name
        self.cells, self.size = cells, cells.size
        self.poison: Array | None = None
        self.written = False  # until it is, `cells` is borrowed and must not be changed
        self.freed = self.constant = False
        # A private buffer has one copy for the threads of `owner`, until their writes differ.
        self.owner: Threads | None = None
        self.pages: Pages | None = None
        self.shadow: Shadow | None = None
        self.history: Array | None = None
        # The offset, sizes and strides that give cells their indices in messages.
        self.whole: tuple[int, Shape, Shape] | None = None

    def repeat(self, pattern: Array) -> None:
        """Fill with `pattern` over and over. `cells` then holds only the pages that are touched."""
        self.pages, self._pattern, self.cells = Pages(self.size), pattern, pattern[:0]

    def places(self, cells: Array) -> Array:
        """Where `cells` are kept, for the thread of each."""
        if self.pages:
            cells = self.pages.places(cells)
            if (new := self.pages.touched[self.cells.size // PAGE :]).size:
                data = self._pattern[cells_on(new) % self._pattern.size]
                self.cells = np.concatenate([self.cells, data])
                if self.poison is not None:
                    self.poison = np.concatenate([self.poison, np.zeros(data.size, bool)])
        elif self.owner and self.cells.size != self.size:
            cells = cells + widened(self.owner.ids * self.size, cells.ndim)
        return cells

    def read(self, cells: Array) -> Lanes:
        places = self.places(cells)
        poison = None if self.poison is None else self.poison.take(places)
        return Lanes(self.cells.take(places), poison)

    def describe(self, cell: int) -> str:
        if self.whole is None:
            return f"element {cell} of {self.name}"
        offset, sizes, strides = self.whole
        index, rest = [0] * len(sizes), cell - offset
        for dim in sorted(range(len(index)), key=lambda dim: (-strides[dim], -sizes[dim])):
            index[dim], rest = divmod(rest, strides[dim] or 1)
        return f"{self.name}[{commas(index)}]"


@dataclass(frozen=True)
class View:
    """A memref. Its offset and strides count its own elements, from the cell `origin`."""

    buffer: Buffer
    element: Type  # a scalar
    inner: Shape  # the shape of an element that is a vector
    offset: Index
    sizes: tuple[Index, ...]
    strides: tuple[Index, ...]
    origin: Index = 0
    layout: AffineMap | None = None  # applied to indices first, if the layout has no strides
    # For each dimension, the indices that lie inside the memrefs that this one was cut from.
    reach: tuple[tuple[Index, Index], ...] | None = None
    # For a fat buffer, the cells that it covers. Reads outside give 0, and writes are dropped.
    fat: tuple[Index, Index] | None = None

    @cached_property
    def cells(self) -> int:
        """Cells in one element."""
        bits, per_cell = (
            math.prod(self.inner) * width_of(self.element),
            width_of(self.buffer.element),
        )
        if bits % per_cell:
            raise Unsupported(
                f"irkit cannot view memory of {self.buffer.element} as {self.element}"
            )
        return bits // per_cell

    @cached_property
    def bounds(self) -> tuple[tuple[Index, Index], ...]:
        return self.reach or tuple((0, size) for size in self.sizes)

    @cached_property
    def is_plain(self) -> bool:
        """Whether it is strided and the same in all threads."""
        numbers = (self.offset, self.origin, *self.sizes, *self.strides, *sum(self.bounds, ()))
        return not self.layout and not self.fat and all(isinstance(n, int) for n in numbers)

    @cached_property
    def is_strided(self) -> bool:
        """Whether all threads have the same strides, though perhaps not the same start."""
        return not self.layout and not self.fat and all(isinstance(n, int) for n in self.strides)

    @cached_property
    def end(self) -> Index:
        """One more than the position of its last element."""
        if self.layout:
            return self.buffer.size // self.cells
        spans = ((size - 1) * stride for size, stride in zip(self.sizes, self.strides, strict=True))
        filled = math.prod(size > 0 for size in self.sizes)
        return self.offset + (1 + sum(larger(span, 0) for span in spans)) * filled

    def position(self, indices: Sequence[Index], widen: Any = lambda index: index) -> Index:
        if self.layout:
            indices = [evaluate(result, self.layout, indices) for result in self.layout.results]
        pairs = zip(indices, self.strides, strict=True)
        return sum((index * widen(stride) for index, stride in pairs), widen(self.offset))

    def as_fat_buffer(self, size: Index = None) -> View:
        """As a fat buffer of `size` cells from the origin, or else up to its last element."""
        size = self.end * self.cells if size is None else size
        return replace(self, fat=(self.origin, self.origin + size))

    def with_shape(self, sizes: Sequence[Index], strides: Sequence[Index], **changes: Any) -> View:
        if self.layout:
            raise Unsupported(f"irkit cannot take a view of the layout {self.layout}")
        changes.setdefault("reach", None)
        return replace(self, sizes=tuple(sizes), strides=tuple(strides), **changes)


def cells_of(view: View) -> Array:
    """The cell of each scalar in a memref that is the same in all threads."""
    positions = view.position(np.indices(view.sizes, sparse=True)) + np.zeros(view.sizes, np.int64)
    cells: Array = np.add.outer(positions * view.cells + view.origin, np.arange(view.cells))
    return cells.reshape(view.sizes + view.inner)


def view_of(tensor: Lanes | View, name: Value, vscale: int) -> View:
    """A tensor as memory, so that it is read and written like a memref. A store copies it."""
    if isinstance(tensor, View):
        return tensor
    if tensor.data.shape[:2] != (1, 1):
        raise Unsupported("irkit cannot run code on a tensor that differs from thread to thread")
    element, inner = scalar_of(name.type), shape_at(element_of(name.type), vscale)
    sizes = tensor.shape[: len(tensor.shape) - len(inner)]
    buffer = Buffer(name.name, element, tensor.data.ravel())
    buffer.poison = None if tensor.poison is None else tensor.poison.ravel()
    buffer.whole = (0, sizes, row_major(sizes))
    return View(buffer, element, inner, 0, sizes, row_major(sizes))


def tensor_of(view: View) -> Lanes:
    """The reverse of `view_of`. Skipped elements are poison."""
    buffer = view.buffer
    whole = Lanes(buffer.cells, buffer.poison)
    if buffer.history is not None:
        whole = Lanes(whole.data, whole.poisoned | (buffer.history == SKIPPED))
    return whole.moved(lambda data: data.reshape(1, 1, *view.sizes, *view.inner))


def larger(a: Index, b: Index) -> Index:
    return max(a, b) if isinstance(a, int) and isinstance(b, int) else np.maximum(a, b)


def smaller(a: Index, b: Index) -> Index:
    return -larger(-a, -b)


def evaluate(expr: Expr, map: AffineMap, operands: Sequence[Index]) -> Index:
    if isinstance(expr, Dim | Symbol):
        return operands[map.operand_of(expr)]
    if not isinstance(expr, Binary):
        return expr
    left, right = evaluate(expr.left, map, operands), evaluate(expr.right, map, operands)
    match expr.operator:
        case "+":
            return left + right
        case "*":
            return left * right
        case "mod":
            return left % right
        case "floordiv":
            return left // right
    return -(-left // right)


def depends(map: AffineMap, result: int, operand: int) -> bool:
    """Whether a result of `map` changes with one of its operands."""
    known = [None if number == operand else 1 for number in range(map.dims + map.symbols)]
    return not isinstance(map.evaluate(known)[result], int)


def row_major(sizes: Sequence[Index]) -> tuple[Index, ...]:
    return tuple(math.prod(sizes[dim + 1 :]) for dim in range(len(sizes)))


def lay_out(
    type: MemRefType, sizes: Sequence[int], gap: int = 0
) -> tuple[int, Shape, AffineMap | None, int]:
    """An offset, strides and a map that `type` allows, and how many elements they span.

    Where the type leaves a choice, `gap` elements lie before the first row and after each.
    """
    layout = type.layout
    if isinstance(layout, AffineMap):
        if layout.symbols:
            raise Unsupported(f"irkit cannot lay out {type}, whose map has symbols")
        grid = np.indices(sizes, sparse=True)
        ends = [int(np.max(evaluate(each, layout, grid), initial=0)) + 1 for each in layout.results]
        if type.strides is None:
            return 0, row_major(ends), layout, math.prod(ends)
        offset = evaluate(layout.results[0], layout, [0] * len(sizes))
        return offset, tuple(stride or 0 for stride in type.strides), None, ends[0]
    if layout is None:
        return 0, row_major(sizes), None, math.prod(sizes)
    if not isinstance(layout, StridedLayout):
        raise Unsupported(f"irkit does not know the layout of {type}")
    strides = list(layout.strides)
    pairs = list(zip(sizes, strides, strict=True))
    span = 1 + sum(max(size - 1, 0) * abs(stride or 0) for size, stride in pairs)
    for dim in reversed(range(len(sizes))):
        if strides[dim] is None:
            strides[dim] = stride = span + min(gap, span)
            span += max(sizes[dim] - 1, 0) * stride
    below = sum(max(size - 1, 0) * -stride for size, stride in pairs if stride and stride < 0)
    offset = gap + below if layout.offset is None else layout.offset
    return offset, tuple(stride or 0 for stride in strides), None, offset - below + span + gap
