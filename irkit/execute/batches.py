"""Runs many iterations of a loop, or blocks of a grid, at once, as if they were further warps.

That is right only if none touches what another writes. A batch watches for that as it runs, and
can undo its writes, so that the iterations can run in order after all.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from irkit.execute.budget import ELEMENTS_PER_STEP
from irkit.execute.faults import Unsupported
from irkit.execute.memory import Buffer, View
from irkit.execute.numbers import Array
from irkit.execute.threads import Threads
from irkit.execute.values import Lanes, widened
from irkit.ir.core import Operation, Value
from irkit.ir.structure import values_of

if TYPE_CHECKING:
    from irkit.execute.machine import Machine

MOST_ITERATIONS = 2**15 - 1  # their numbers are kept in 16 bits
_SEVERAL = -1
_STEPS_TO_WATCH = 8
_LARGEST_WATCHED = 2**27


class Abandoned(Exception):
    """`batch` must be undone. It `may_retry` if it only began too late to watch a buffer."""

    def __init__(self, batch: Batch, may_retry: bool = False) -> None:
        self.batch, self.may_retry = batch, may_retry


class Batch:
    """`watched` has the names of the buffers that the loop is known to write. It grows."""

    def __init__(self, size: int, rows_each: int, watched: set[str]) -> None:
        self._size, self._rows_each, self.watched = size, rows_each, watched
        self._only_read: set[Buffer] = set()
        # For each cell, the iteration that read it and the one that wrote it, counted from 1.
        self._users: dict[Buffer, Array] = {}
        self._overwritten: list[tuple[Buffer, Array, Lanes, Array | None]] = []

    def touch(
        self, rows: int, buffer: Buffer, cells: Array, enabled: Array | None, writes: bool
    ) -> None:
        if buffer.name not in self.watched:
            self._only_read.add(buffer)
            return
        if buffer in self._only_read or buffer.size > _LARGEST_WATCHED:
            raise Abandoned(self, may_retry=buffer in self._only_read)
        if buffer not in self._users:
            self._users[buffer] = np.zeros((2, buffer.size), np.int16)
        readers, writers = self._users[buffer]
        own = (np.arange(rows) // self._rows_each % self._size + 1).astype(np.int16)
        if enabled is None:
            cells, own = np.broadcast_arrays(cells, widened(own, cells.ndim))
        else:
            cells, own, enabled = np.broadcast_arrays(cells, widened(own, cells.ndim), enabled)
            cells, own = cells[enabled], own[enabled]
        reader, writer = readers[cells], writers[cells]
        others_read, unwritten = (reader != own) & (reader != 0), writer == 0
        if ((writer != own) & ~unwritten).any() or (writes and others_read.any()):
            raise Abandoned(self)
        if not writes:
            readers[cells] = own
            readers[cells[others_read | (readers[cells] != own)]] = _SEVERAL
        elif (new := cells[unwritten]).size:
            writers[cells] = own
            if (writers[cells] != own).any():
                raise Abandoned(self)
            history = None if buffer.history is None else buffer.history[new]
            self._overwritten.append((buffer, new, buffer.read(new), history))

    def undo(self) -> None:
        for buffer, cells, old, history in self._overwritten:
            if buffer.written:
                places = buffer.places(cells)
                buffer.cells[places] = old.data
                if buffer.poison is not None:
                    buffer.poison[places] = old.poisoned
            if buffer.history is not None and history is not None:
                buffer.history[cells] = history


def touch(
    machine: Machine, buffer: Buffer, cells: Array, enabled: Array | None, writes: bool
) -> None:
    """Tell the running batches of an access. Raises if it cannot be made side by side."""
    threads = machine.threads
    if buffer.owner is threads.block_itself:
        by_thread = writes and (threads.warps > 1 or cells.shape[1] > 1)
        if by_thread or buffer.cells.size != buffer.size:
            raise Unsupported(f"irkit cannot run a parallel access to the private {buffer.name}")
    if writes:
        for batch in machine.batches:
            batch.watched.add(buffer.name)
    for batch in machine.batches:
        if buffer.name in batch.watched:
            machine.budget.spend(_STEPS_TO_WATCH + 3 * cells.size // ELEMENTS_PER_STEP)
        batch.touch(threads.rows, buffer, cells, enabled, writes)


def captured_by(ops: Sequence[Operation]) -> list[Value]:
    """The values that these ops, and those in them, take from elsewhere."""
    inside = [inner for op in ops for inner in (op, *op.walk())]
    own = {value for op in inside for value in values_of(op)}
    return list(dict.fromkeys(v for op in inside for v in op.operands if v not in own))


def _spread(threads: Threads, value: Any) -> Any:
    if isinstance(value, Lanes):
        return value.moved(threads.spread) if len(value.data) > 1 else value
    if isinstance(value, tuple):
        return tuple(_spread(threads, each) for each in value)
    if isinstance(value, View) and not value.is_plain:
        names = ("offset", "sizes", "strides", "origin", "reach", "fat")
        return replace(value, **{name: _spread(threads, getattr(value, name)) for name in names})
    return threads.spread(value)


@contextmanager
def side_by_side(
    machine: Machine, size: int, point: Sequence[Array], captured: Sequence[Value]
) -> Iterator[list[Array]]:
    """Repeat the threads `size` times. Gives each array of `point` as an index of those."""
    threads, values = machine.threads, machine.values
    machine.threads = repeated = threads.repeated(size)
    machine.values = {v: _spread(repeated, values[v]) for v in captured if v in values}
    try:
        yield [np.repeat(numbers, threads.rows)[:, None] for numbers in point]
    finally:
        machine.threads, machine.values = threads, values
