"""Where each tile is live, and which tiles can share one place because they never are together.

Blocks and actions are numbered in the flow's order. A set of such points is an int, a bit a point.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from irkit.ir.types import width_of
from irkit.targets.sme.za.flow import Action, Flow, FlowBlock, VirtualTile


@dataclass(eq=False)
class Range:
    """Tiles that share one id, and the points at which one of them is live."""

    members: list[VirtualTile]
    points: int
    id: int = -1

    @property
    def start(self) -> int:
        return (self.points & -self.points).bit_length() - 1

    @property
    def end(self) -> int:
        return self.points.bit_length()

    @property
    def count(self) -> int:
        """How many tiles of this element width ZA holds. The fewer, the larger each is."""
        return width_of(self.members[0].value.type) // 8


def bits_of(number: int) -> Iterator[int]:
    while number:
        lowest = number & -number
        yield lowest.bit_length() - 1
        number ^= lowest


class Liveness:
    def __init__(self, flow: Flow) -> None:
        self._nodes = flow.nodes
        places = [each for node in flow.nodes for each in node.points]
        self.point: dict[FlowBlock | Action, int] = {each: i for i, each in enumerate(places)}
        self._tiles = [tile for each in places for tile in _made(each)]
        self._bit = {tile: 1 << number for number, tile in enumerate(self._tiles)}
        self.points = self._gather()

    def _set(self, tiles: Iterator[VirtualTile]) -> int:
        return sum(self._bit[tile] for tile in set(tiles))

    def _live_out(self) -> dict[FlowBlock, int]:
        made, used = {}, {}
        for node in self._nodes:
            made[node] = self._set(t for each in node.points for t in _made(each))
            used[node] = self._set(t for action in node.actions for t in action.operands)
        live = dict.fromkeys(self._nodes, 0)
        changed = True
        while changed:
            changed = False
            for node in reversed(self._nodes):
                needed = 0
                for following in node.successors:
                    needed |= (live[following] | used[following]) & ~made[following]
                changed |= needed != live[node]
                live[node] = needed
        return live

    def _gather(self) -> dict[VirtualTile, int]:
        """Walk backwards, and note the points at which the set of live tiles changes."""
        points: dict[VirtualTile, int] = defaultdict(int)
        ends: dict[int, int] = {}
        live = 0

        def change_to(now: int, point: int) -> None:
            nonlocal live
            for number in bits_of(live & ~now):
                points[self._tiles[number]] |= (1 << ends[number]) - (1 << point)
            ends.update(dict.fromkeys(bits_of(now & ~live), point))
            live = now

        live_out = self._live_out()
        for node in reversed(self._nodes):
            change_to(live_out[node], self.point[node.actions[-1]] + 1)
            for action in reversed(node.actions):
                now = live & ~self._set(iter(action.results)) | self._set(iter(action.operands))
                change_to(now, self.point[action])
            # An argument holds its tile on entry even if nothing uses it.
            change_to(live | self._set(iter(node.arguments)), self.point[node] + 1)
        change_to(0, 0)
        # A tile that lives on past a branch ends there just as one that the branch passes on.
        branches = sum(1 << self.point[node.actions[-1]] for node in self._nodes)
        return {tile: points[tile] & ~branches for tile in self._tiles}


def _made(each: FlowBlock | Action) -> list[VirtualTile]:
    return each.arguments if isinstance(each, FlowBlock) else each.results


def coalesce(flow: Flow, liveness: Liveness, fresh_first: bool) -> dict[VirtualTile, Range]:
    """Join arguments with what is passed for them, then results with their operands.

    LLVM takes the latter in the order of their addresses, which changes from run to run. It matters
    where a fresh tile, which could be made again, takes the place of one that cannot.
    """
    ranges = {tile: Range([tile], points) for tile, points in liveness.points.items()}

    def join(first: VirtualTile, second: VirtualTile) -> None:
        small, large = sorted((ranges[first], ranges[second]), key=lambda each: len(each.members))
        if small is not large and not small.points & large.points:
            large.members += small.members
            large.points |= small.points
            ranges.update(dict.fromkeys(small.members, large))

    for node in flow.nodes:
        for passed in node.incoming:
            for argument, tile in zip(node.arguments, passed, strict=True):
                join(argument, tile)
    updates = [
        (tile, operand)
        for tile in liveness.points
        if tile.maker and tile.maker.kind != "foreign"
        for operand in tile.maker.operands
    ]
    for tile, operand in sorted(updates, key=lambda pair: pair[1].is_fresh != fresh_first):
        join(tile, operand)
    return ranges
