"""Rebuilds a part of a vector from the same part of what the vector is made of.

A *window* cuts, permutes, drops and repeats dimensions. Pushed back to the reads it becomes their
indices and maps, which is all that unrolling, retiling and folding a broadcast or a slice need.

Take rows 16 to 31 of `transpose(read %A[%i, %j])`. That is the window `(d0 + 16, d1)`. Behind the
transpose it is `(d1, d0 + 16)`, so the new read starts at `[%i, %j + 16]` with a transposing map.
"""

from __future__ import annotations

import itertools
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import NamedTuple

from irkit.analysis.bounds import fits
from irkit.dialects.constants import POISON, constant, is_poison
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import AffineMap, Binary, Dim, Expr, combine
from irkit.ir.attributes import Array, Dense, Number
from irkit.ir.core import Operation, Value
from irkit.ir.folds import constant_of
from irkit.ir.structure import carried, definer_of
from irkit.ir.types import VectorType, element_of
from irkit.rewrite.names import numbered
from irkit.targets.common.repairs.coordinates import (
    Coordinates,
    identity,
    in_operand,
    is_elementwise,
    only_moves,
    shape,
)
from irkit.targets.common.repairs.editor import first_after
from irkit.targets.common.repairs.pattern import Site
from irkit.targets.mma.repairs.contracts import product, summed_dims, tensor_cores
from irkit.targets.mma.repairs.lanes import why_not_per_lane
from irkit.targets.mma.roles import INTEGER_EXTENSIONS

_DEPTH = 32


class Window(NamedTuple):
    """A vector of `shape`, whose element (d0, d1, ...) is the element `at` of another."""

    shape: tuple[int, ...]
    at: Coordinates

    @classmethod
    def whole(cls, value: Value) -> Window:
        return cls(shape(value), identity(len(shape(value))))

    @property
    def parts(self) -> list[tuple[int | None, int]]:
        """For each dimension of the other vector, the axis that runs along it and its offset."""
        return [part for expr in self.at if (part := _part(expr))]

    @property
    def is_plain(self) -> bool:
        return len(self.parts) == len(self.at)

    def behind(self, op: Operation) -> Window:
        return Window(self.shape, in_operand(op, self.at))


def _part(expr: Expr) -> tuple[int | None, int] | None:
    match expr:
        case int():
            return None, expr
        case Dim(axis):
            return axis, 0
        case Binary("+", Dim(axis), int(offset)):
            return axis, offset
    return None


def tiles(sizes: Sequence[int], tile: Mapping[int, int]) -> Iterator[Window]:
    """The windows that cover `sizes`. `tile` has the size of each dimension that they keep."""
    starts = [range(0, size, tile.get(dim, 1)) for dim, size in enumerate(sizes)]
    axes = {dim: Dim(axis) for axis, dim in enumerate(tile)}
    for corner in itertools.product(*starts):
        at = (combine("+", axes.get(dim, 0), start) for dim, start in enumerate(corner))
        yield Window(tuple(tile.values()), tuple(at))


def can_narrow(site: Site, transfer: Transfer, window: Window) -> bool:
    """A dimension that a transfer drops is no longer checked, so it must be in bounds."""
    dims = zip(fits(site.indices, transfer), window.parts, strict=False)
    dropped = (fit for fit, (axis, _) in dims if axis is None)
    return not why_not_per_lane(transfer) and all(dropped)


def dissolves(site: Site, value: Value, window: Window, depth: int = 0) -> bool:
    """Whether the window can be pushed all the way back to reads, constants and scalars."""
    op = value.op
    if not isinstance(value.type, VectorType) or is_poison(value):
        return True
    if op is None or depth > _DEPTH // 4 or not window.is_plain or value.type.scalable:
        return False
    if only_moves(op):
        return dissolves(site, op.operands[0], window.behind(op), depth + 1)
    if is_elementwise(op):
        return all(dissolves(site, v, window, depth + 1) for v in op.operands)
    if op.is_a(READ):
        return can_narrow(site, Transfer(op), window)
    return isinstance(constant_of(value), Dense)


class Windows:
    """Each new op stands before the op that it is a part of, so reads keep their place.

    Contracts and loops are rebuilt only if they give one of `split`; `depths` has the k of each.
    With `copies`, even a window on all of a value is a new value.
    """

    def __init__(
        self,
        site: Site,
        split: Container[Value] = (),
        depths: Mapping[Operation, int] | None = None,
        copies: bool = False,
    ) -> None:
        self._site, self._edit, self._target = site, site.edit, tensor_cores(site)
        self._split, self._depths = split, depths or {}
        self._copies = copies
        self._made: dict[tuple[Value, Window], Value] = {}
        self._counts: dict[Value, Iterator[int]] = {}
        self._open_loops: list[tuple[Operation, int, int, Window]] = []

    def of(self, value: Value, window: Window, depth: int = 0) -> Value:
        if window == Window.whole(value) and not self._copies and value not in self._split:
            return value
        if (value, window) not in self._made:
            self._made[value, window] = self._build(value, window, depth)
        return self._made[value, window]

    def anew(self, value: Value) -> Value:
        """All of `value`, with its last op built again."""
        return self._build(value, Window.whole(value), 0)

    def known(self, value: Value, window: Window) -> Value | None:
        return self._made.get((value, window))

    def close_loops(self) -> None:
        """Yield what each new carried value becomes."""
        for loop, old, new, window in self._open_loops:
            end = loop.body.terminator
            self._edit.redirect([(end, new)], self.of(end.operands[old], window))
        self._open_loops.clear()

    def narrowed(
        self, transfer: Transfer, window: Window
    ) -> tuple[list[Value], AffineMap, list[bool], Value | None]:
        """The indices, map, `in_bounds` and mask of the transfer that moves just `window`."""
        indices, in_bounds = list(transfer.indices), [True] * len(window.shape)
        results: list[Expr] = [0] * len(window.shape)
        masked: dict[int, tuple[int | None, int]] = {}
        for dim, fit, (axis, offset) in zip(
            transfer.map.positions, fits(self._site.indices, transfer), window.parts, strict=True
        ):
            if dim is not None:
                masked[dim] = axis, offset
                if offset:
                    shifted = combine("+", Dim(0), offset)
                    indices[dim] = self._edit.affine(shifted, [indices[dim]], "%at")
                if axis is not None:
                    results[axis], in_bounds[axis] = Dim(dim), bool(fit)
        mask = transfer.mask
        if mask:  # it is in memory order, and has no dimension for a broadcast
            parts = [masked[dim] for dim in sorted(masked)] or [(None, 0)]
            axes = [axis for axis, _ in parts if axis is not None]
            at = (combine("+", 0 if a is None else Dim(axes.index(a)), start) for a, start in parts)
            sizes = tuple(window.shape[axis] for axis in axes) or (1,)
            mask = self.cut(mask, Window(sizes, tuple(at)))
        return indices, AffineMap(len(indices), 0, tuple(results)), in_bounds, mask

    def _name(self, value: Value) -> str:
        return numbered(value.name, "t", next(self._counts.setdefault(value, itertools.count())))

    def _build(self, value: Value, window: Window, depth: int) -> Value:
        edit, op = self._edit, definer_of(value)
        type = VectorType(window.shape, element_of(value.type))
        if op.is_a("scf.for") and value in self._split:
            return self._carried(op, value, window)
        with edit.at(op if value.op else first_after(value)):
            if value.op and only_moves(op) and not shape(op.operands[0]):
                return self._repeated(op.operands[0], type, self._name(value))
            if value.op and only_moves(op) and depth < _DEPTH and window.behind(op).is_plain:
                return self.of(op.operands[0], window.behind(op), depth + 1)
            if op.is_a(READ) and can_narrow(self._site, read := Transfer(op), window):
                indices, map, in_bounds, mask = self.narrowed(read, window)
                name, padding = self._name(value), read.padding
                return edit.read(type, read.base, indices, name, map, in_bounds, mask, padding)
            if isinstance(known := constant_of(value), Dense) or is_poison(value):
                part = _of_constant(known, window, type) if isinstance(known, Dense) else POISON
                return edit.insert(constant(part, type), self._name(value)).result
            if value.op and is_elementwise(op) and self._enters(op, window):
                operands = [self.of(v, window, depth + 1) if shape(v) else v for v in op.operands]
                return edit.like(op, operands, type, self._name(value))
            if op.is_a(CONTRACT) and value in self._split:
                return self._product(op, window)
        with edit.at(first_after(value)):
            return self.cut(value, window)

    def _enters(self, op: Operation, window: Window) -> bool:
        """An integer extension must stay next to its contract, whatever it extends."""
        stays = op.is_a(*INTEGER_EXTENSIONS)
        return stays or op.result in self._split or dissolves(self._site, op.result, window)

    def _repeated(self, source: Value, type: VectorType, name: str) -> Value:
        return self._edit.emit("vector.broadcast", [source], type, name)

    def cut(self, value: Value, window: Window) -> Value:
        """The window by ops that move elements, for a value that cannot be rebuilt."""
        edit, element, parts = self._edit, element_of(value.type), window.parts
        sizes = tuple(1 if axis is None else window.shape[axis] for axis, _ in parts)
        name = self._name(value)
        if sizes != shape(value):
            lists = {
                "offsets": [start for _, start in parts],
                "sizes": sizes,
                "strides": [1] * len(sizes),
            }
            attrs = {key: Array(tuple(map(Number.of, each))) for key, each in lists.items()}
            value = edit.emit(
                "vector.extract_strided_slice", [value], VectorType(sizes, element), name, attrs
            )
        axes = [axis for axis, _ in parts if axis is not None]
        axes += [axis for axis in range(len(window.shape)) if axis not in axes]
        kept = {axis for axis, _ in parts}
        sizes = tuple(window.shape[axis] if axis in kept else 1 for axis in axes)
        if sizes != shape(value):
            value = edit.emit("vector.shape_cast", [value], VectorType(sizes, element), name)
        if axes != sorted(axes):
            value = edit.transpose(value, tuple(map(axes.index, sorted(axes))))
        if shape(value) != window.shape:
            value = self._repeated(value, VectorType(window.shape, element), name)
        return value

    def _carried(self, loop: Operation, value: Value, window: Window) -> Value:
        old = next(i for i, each in enumerate(carried(loop)) if value in each[1:])
        initial, argument, result = carried(loop)[old]
        names = self._name(argument), self._name(result)
        new = self._edit.carry(loop, self.of(initial, window), names)
        self._made[argument, window], self._made[result, window] = new
        self._open_loops.append((loop, old, len(loop.results) - 1, window))
        return self._made[value, window]

    def _product(self, op: Operation, window: Window) -> Value:
        """A tile of a contract's result: one 2-D contract for each step of the reduction."""
        maps, extents = Contract(op).dims, summed_dims(op)
        parts = dict(zip(maps[2], window.parts, strict=True))
        m, n = (next(d for d, (axis, _) in parts.items() if axis == each) for each in (0, 1))
        *outer, k = extents
        sizes = {"m": window.shape[0], "n": window.shape[1], "k": self._depths.get(op, extents[k])}
        letters = {m: "m", n: "n", k: "k"}
        sides = (0, 1) if m in maps[0] else (1, 0)
        total = self.of(Contract(op).acc, window)
        steps = [*(range(extents[d]) for d in outer), range(0, extents[k], sizes["k"])]
        for step in itertools.product(*steps):
            starts = {d: start for d, (_, start) in parts.items()} | dict(
                zip([*outer, k], step, strict=True)
            )
            factors = []
            for side, layout in zip(sides, self._target.relayout.goal, strict=False):
                axes = {d: Dim(layout.index(x)) for d, x in letters.items() if x in layout}
                at = tuple(combine("+", axes.get(d, 0), starts[d]) for d in maps[side])
                factors.append(
                    self.of(op.operands[side], Window(tuple(sizes[x] for x in layout), at))
                )
            total = product(
                self._edit, op, [*factors, total], self._target.relayout.goal, self._name(op.result)
            )
        return total


def _of_constant(value: Dense, window: Window, type: VectorType) -> Dense:
    if value.splat:
        return Dense(value.elements, type)
    assert isinstance(value.type, VectorType)
    numbers = []
    for position in itertools.product(*map(range, window.shape)):
        number = 0
        for size, (axis, start) in zip(value.type.shape, window.parts, strict=True):
            number = number * size + start + (0 if axis is None else position[axis])
        numbers.append(number)
    return Dense.of((value.elements[number] for number in numbers), type)
