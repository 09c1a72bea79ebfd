"""Finds accesses to workgroup memory that no barrier puts in order.

An access on which all lanes of a warp agree is *warp-wide*: the warp makes it as one, and which
lane moves which element is left to the lowering.
"""

from collections.abc import Callable, Iterator
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from irkit.execute.faults import Race
from irkit.execute.numbers import Array
from irkit.execute.pages import LARGEST_DENSE, PAGE, Pages
from irkit.execute.threads import Threads
from irkit.execute.values import widened

# In place of a lane's number.
_WHOLE_BLOCK, _WHOLE_WARP, _SEVERAL_LANES = -1, -2, -3
_STAMP = np.dtype([("time", np.int32), ("line", np.int32), ("lane", np.int8)])


class Scope(IntEnum):
    """How far apart the two sides of a race are."""

    WARP = 1
    BLOCK = 2


class Conflict(NamedTuple):
    scope: Scope
    # Whether the code still has one meaning as vector code, where no lane has a part of its own.
    latent: bool
    error: Race


def _agent(warp: int, lane: int) -> str:
    if lane == _SEVERAL_LANES:
        return f"several lanes of warp {warp}"
    return f"warp {warp}" if lane < 0 else f"lane {lane} of warp {warp}"


class Shadow:
    """The last read and the last write of each cell by each warp."""

    def __init__(self, threads: Threads, size: int) -> None:
        self.threads = threads
        self._pages = Pages(size) if size > LARGEST_DENSE else None
        self._reads, self._writes = np.zeros((2, threads.warps, 0 if self._pages else size), _STAMP)

    @property
    def bytes(self) -> int:
        return int(2 * self._reads.nbytes)

    def _places(self, cells: Array) -> Array:
        if self._pages is None:
            return cells
        places = self._pages.places(cells)
        if (missing := self._pages.touched.size * PAGE - self._reads.shape[1]) > 0:
            more = np.zeros((self.threads.warps, missing + self._reads.shape[1]), _STAMP)
            self._reads, self._writes = (np.hstack([x, more]) for x in (self._reads, self._writes))
        return places

    def access(
        self,
        cells: Array,
        enabled: Array | None,
        writes: bool,
        line: int,
        name: Callable[[int], str],
    ) -> Iterator[Conflict]:
        """Record an access to `cells[warp, lane, ...]`, and give the conflicts that it has."""
        threads = self.threads
        threads.clock += 1
        named, warp, lane = self._flatten(cells, enabled)
        cell = self._places(named)
        everyone = np.arange(threads.warps)[:, None]

        def conflicts(stamps: Array, wrote: bool, racing: Array) -> Iterator[Conflict]:
            inside = everyone == warp
            tiles = (stamps["lane"] == _WHOLE_BLOCK) | (stamps["lane"] == _WHOLE_WARP)
            copies = (stamps["lane"] == _WHOLE_BLOCK) & (lane == _WHOLE_BLOCK)
            latent = np.where(inside, tiles & ((lane < 0) | (not wrote)), copies)
            for scope, near in ((Scope.BLOCK, ~inside), (Scope.WARP, inside)):
                found = racing & near
                if not found.any():
                    continue
                plain = found & ~latent
                other, i = np.argwhere(plain if plain.any() else found)[0]
                stamp = stamps[other, i]
                message = (
                    f"{_agent(warp[i], lane[i])} {'writes' if writes else 'reads'} "
                    f"{name(named[i])}, which {_agent(other, stamp['lane'])} "
                    f"{'wrote' if wrote else 'read'} on line {stamp['line']}, "
                    "with no barrier between the two"
                )
                help = "put a gpu.barrier between them"
                if scope is Scope.BLOCK:
                    help = f"give each warp its own part of the buffer, or {help}"
                yield Conflict(scope, not plain.any(), Race(message, help=help))

        for earlier in (self._writes, self._reads)[: 1 + writes]:
            stamps = earlier[:, cell]
            recent = stamps["time"] > threads.block_synced
            if recent.any():
                apart = self._unsynced(stamps, everyone) & ((stamps["lane"] != lane) | (lane < 0))
                racing = recent & ((everyone != warp) | apart)
                if racing.any():
                    yield from conflicts(stamps, earlier is self._writes, racing)

        new = np.empty(cell.shape, _STAMP)
        new["time"], new["line"], new["lane"] = threads.clock, line, lane
        if writes:
            self._writes[warp, cell] = new
            stamps = self._writes[:, cell]
            others = (everyone != warp) | (stamps["lane"] != lane)
            if (racing := others & (stamps["time"] == threads.clock)).any():
                yield from conflicts(stamps, True, racing)
        else:
            self._record_reads(cell, warp, new)

    def _unsynced(self, stamps: Array, warp: Array) -> Array:
        threads = self.threads
        late: Array = stamps["time"] > np.maximum(threads.warp_synced[warp], threads.block_synced)
        return late

    def _flatten(self, cells: Array, enabled: Array | None) -> list[Array]:
        """The cell, the warp and the lane of each element that is moved."""
        if enabled is not None:
            cells, enabled = np.broadcast_arrays(cells, enabled)
        warps, lanes = cells.shape[:2]
        lane = (
            np.arange(lanes)
            if lanes > 1
            else np.array([_WHOLE_WARP if warps > 1 else _WHOLE_BLOCK])
        )
        warp = np.arange(self.threads.warps)
        parts = np.broadcast_arrays(
            cells, widened(warp, cells.ndim), widened(lane[None], cells.ndim)
        )
        if enabled is None:
            return [part.ravel() for part in parts]
        return [part[np.broadcast_to(enabled, part.shape)] for part in parts]

    def _record_reads(self, cell: Array, warp: Array, new: Array) -> None:
        """A cell keeps one reader a warp, so a second one makes it `several lanes`."""
        old = self._reads[warp, cell]
        self._reads[warp, cell] = new
        several = self._reads["lane"][warp, cell] != new["lane"]
        tiles = (old["lane"] < 0) & (old["lane"] != _SEVERAL_LANES) & (new["lane"] < 0)
        several |= self._unsynced(old, warp) & (old["lane"] != new["lane"]) & ~tiles
        self._reads["lane"][warp[several], cell[several]] = _SEVERAL_LANES
