"""The linear scan that gives each live range a tile id. Mirrors `allocateSMETiles`.

ZA is 16 granules, and tiles of different types share them. There are four f32 tiles, and id 1 takes
granules 1, 5, 9 and 13. There are two f16 tiles, and id 1 takes every odd granule. So while f32
tile 1 is live, an f16 tile can only get id 0, and a second one spills.
"""

from collections.abc import Iterator, Sequence
from itertools import count

from irkit.ir.core import Operation
from irkit.targets.sme.za.flow import Flow, VirtualTile
from irkit.targets.sme.za.ranges import Liveness, Range, coalesce

GRANULES = 16  # also the first id of a spilled tile


def granules_of(id: int, tiles_in_za: int) -> range:
    return range(id, GRANULES, tiles_in_za)


def _mask(id: int, tiles_in_za: int) -> int:
    return sum(1 << granule for granule in granules_of(id, tiles_in_za))


def _victim(new: Range, rivals: Sequence[Range]) -> Range:
    for each in (new, *rivals):
        if each.count <= new.count and len(each.members) == 1 and each.members[0].is_fresh:
            return each
    # LLVM keeps a running best under a test that is no ordering, so the order of rivals counts.
    best = rivals[0] if rivals else new
    for each in (*rivals[1:], new):
        if best.count > each.count or best.end < each.end:
            best = each
    return best


class _Scan:
    def __init__(self) -> None:
        self._taken = 0
        self._active: list[Range] = []
        self._resting: list[Range] = []  # not live here, but live again further on
        self._memory_ids = count(GRANULES)

    def _take(self, each: Range) -> None:
        self._taken |= _mask(each.id, each.count)

    def _release(self, each: Range) -> None:
        # As in LLVM: two resting ranges with one id release it twice, which takes it again.
        self._taken ^= _mask(each.id, each.count)

    def _place(self, new: Range) -> bool:
        free = (id for id in range(new.count) if not self._taken & _mask(id, new.count))
        if (id := next(free, None)) is not None:
            new.id = id
            self._take(new)
            self._active.append(new)
        return id is not None

    def _advance(self, point: int) -> None:
        here = 1 << point
        for each in [each for each in self._active if not each.points & here]:
            self._release(each)
            self._active.remove(each)
            self._resting.append(each)
        for each in (waking := [each for each in self._resting if each.points & here]):
            self._take(each)
            self._active.append(each)
        self._resting = [each for each in self._resting if each.end > point and each not in waking]

    def add(self, new: Range) -> None:
        self._advance(new.start)
        reserved = [each for each in self._resting if each.points & new.points]
        for each in reserved:
            self._take(each)
        if not self._place(new):
            victim = _victim(new, self._active + reserved)
            if victim is not new:
                self._release(victim)
                (self._active if victim in self._active else self._resting).remove(victim)
                if not self._place(new):
                    new.id = next(self._memory_ids)
            victim.id = next(self._memory_ids)
        for each in reserved:
            if each.id < GRANULES:
                self._release(each)


class Allocation:
    """The tiles of one function, each with its range and so its id."""

    def __init__(self, flow: Flow, liveness: Liveness, fresh_first: bool = False) -> None:
        self.flow, self.liveness = flow, liveness
        self.range_of = coalesce(flow, liveness, fresh_first)
        live = (each for each in dict.fromkeys(self.range_of.values()) if each.points)
        ranges = sorted(live, key=lambda each: each.start)
        scan = _Scan()
        for each in ranges:
            scan.add(each)
        # A spilled tile that is made anew at each use is in neither ZA nor memory.
        kept = [each for each in ranges if each.id < GRANULES or self._is_marked(each)]
        self.ids = {tile: each.id for each in kept for tile in each.members}
        self.spills = sum(each.id >= GRANULES for each in kept)
        # LLVM orders ranges that start together by their addresses, so by chance.
        crowded = any(each.id >= GRANULES for each in ranges)
        self.order_varies = len({each.start for each in ranges}) < len(ranges)
        self.by_chance = crowded and self.order_varies
        self.move = next(self._moves(), None)

    def _is_marked(self, each: Range) -> bool:
        """Whether an op is left with the id. A fresh tile that each user makes anew is erased."""
        for tile in each.members:
            if any(user.kind == "sme" and not user.results for user in tile.users):
                return True
            maker = tile.maker
            if maker and maker.kind == "copy" and self.range_of[maker.operands[0]] is not each:
                return True
            if maker and maker.kind == "sme":
                return True
            kept = any(user.kind == "foreign" for user in tile.users) or len(each.members) > 1
            if tile.is_fresh and kept:
                return True
        return False

    def _moves(self) -> Iterator[tuple[Operation, VirtualTile]]:
        """The ops that need a tile under another id than it has. LLVM gives up at the first."""
        for node in self.flow.nodes:
            for action in node.actions:
                if action.kind != "foreign" and action.results and action.operands:
                    source = action.operands[0]
                    if not (source.is_fresh or self._stays(source, action.results[0])):
                        yield action.op, source
            for passed in node.incoming:
                for argument, tile in zip(node.arguments, passed, strict=True):
                    if tile.maker and not self._stays(tile, argument):
                        yield tile.maker.op, tile.maker.operands[0]

    def _stays(self, source: VirtualTile, target: VirtualTile) -> bool:
        old, new = self.range_of[source], self.range_of[target]
        has_id = source.maker is not None and source.maker.kind != "foreign"
        return old is new or not new.points or (has_id and old.id == new.id)
