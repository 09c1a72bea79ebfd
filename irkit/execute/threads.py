"""A block of threads. They run in step, and those that a branch leaves out are masked."""

from __future__ import annotations

import copy
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from irkit.diagnostics.words import count
from irkit.dialects.hardware import MOST_THREADS
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.numbers import Array
from irkit.execute.values import Index, Lanes, Shape, compact, widened

_ONE = (1, 1, 1)


class Launch(NamedTuple):
    """What the caller says of the block and the grid, where the IR does not."""

    warps: int | None = None
    subgroup_size: int = 32
    block: Shape | None = None  # in threads; it outranks `warps`
    grid: Shape | None = None


class Threads:
    def __init__(
        self, subgroup_size: int, block: Shape, grid: Shape = _ONE, position: Shape = (0, 0, 0)
    ) -> None:
        self.subgroup_size = subgroup_size
        self.size = math.prod(block)
        if min(block) < 1 or self.size > MOST_THREADS:
            sizes = "x".join(map(str, block))
            raise Undefined(f"a block has 1 to {MOST_THREADS} threads, not {sizes}")
        self.block, self.grid, self.position = block, grid, position
        self.warps, lanes = -(-self.size // subgroup_size), min(self.size, subgroup_size)
        self.ids = np.arange(self.warps * lanes).reshape(self.warps, lanes)
        self._present = self.ids < self.size
        # Which threads run the current op; None if all do.
        self.active: Array | None = None if self._present.all() else self._present
        # Accesses are stamped with the clock. Those up to these times are behind a barrier.
        self.clock = self.block_synced = 0
        self.warp_synced = np.zeros(self.warps, np.int64)
        self.shared: dict[object, Any] = {}  # what lives as long as the block: buffers and ids
        # A batch repeats the block along the axis of its warps, once for each iteration.
        self.rows = self.warps
        self._block: Threads | None = None

    @property
    def block_itself(self) -> Threads:
        return self._block or self

    def repeated(self, times: int) -> Threads:
        threads = copy.copy(self)
        threads.rows, threads.shared, threads._block = self.rows * times, {}, self.block_itself
        threads.active = threads.spread(self.active)
        threads.position = tuple(map(threads.spread, self.position))
        return threads

    def spread(self, index: Index) -> Index:
        """What the block, or a batch around this one, holds, in each repetition of it."""
        if isinstance(index, np.ndarray) and 1 < len(index) < self.rows:
            return np.tile(index, (self.rows // len(index), *[1] * (index.ndim - 1)))
        return index

    def require_order(self, what: str) -> None:
        if self.block_itself is not self:
            raise Unsupported(f"irkit cannot run {what} for many iterations at once")

    @contextmanager
    def only(self, condition: Array) -> Iterator[None]:
        outer = self.active
        active = compact(self.among_active(condition))
        self.active = None if active.all() else active
        try:
            yield
        finally:
            self.active = outer

    def among_active(self, marks: Array) -> Array:
        return marks if self.active is None else marks & widened(self.active, marks.ndim)

    def forbid(self, marks: Array | None, message: str) -> None:
        if marks is not None and self.among_active(marks).any():
            raise Undefined(message)

    def defined(self, value: Lanes, use: str) -> Array:
        if value.poison is not None:
            self.forbid(value.poison, f"{use} is poison, or comes from memory that nothing wrote")
        return value.data

    def index(self, value: Lanes, use: str = "an index") -> Index:
        data = self.defined(value, use)
        if data.size > 1:
            data = compact(data)
        return data.item() if data.size == 1 else data

    def whole_warps(self, what: str) -> Array:
        """Which warps are running. Each must be there with all its lanes."""
        if self.active is None:
            return np.ones(self.warps, bool)
        present = self.spread(self._present)
        here = present & self.active
        running: Array = here.any(axis=1)
        partial = running & (here != present).any(axis=1)
        if partial.any():
            warp = int(partial.argmax())
            lanes = count(int(here[warp].sum()), "lane")
            message = f"{what} needs every lane of a warp, but warp {warp} comes with {lanes}"
            raise Undefined(message, help="move it out of the branch that depends on the lane")
        return running

    def sync_warps(self) -> None:
        self.require_order("a barrier")
        self.warp_synced[self.whole_warps("a warp's barrier")] = self.clock

    def sync_block(self) -> None:
        self.require_order("a barrier")
        if self.active is not None and (here := (self._present & self.active).sum()) < self.size:
            message = f"only {here} of the block's {self.size} threads reach this barrier"
            raise Undefined(message, help="move it out of the branch that depends on the thread")
        self.block_synced = self.clock
