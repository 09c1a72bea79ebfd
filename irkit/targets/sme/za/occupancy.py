"""The allocation of a legalized module, told in terms of the values that the user wrote."""

from collections import defaultdict
from collections.abc import Mapping

from irkit.diagnostics import limits
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import count, listed, on_lines
from irkit.dialects.vector.masks import masked_op
from irkit.ir.core import Operation, Value
from irkit.ir.structure import carried, definer_of, values_of
from irkit.ir.types import width_of
from irkit.rewrite.edits import SetOperands
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.sme.tiling import is_tile
from irkit.targets.sme.za.allocate import Allocation, granules_of
from irkit.targets.sme.za.flow import Action, Flow, HiddenTiles, VirtualTile
from irkit.targets.sme.za.ranges import Liveness, bits_of
from irkit.targets.sme.za.view import Held, Moment, Occupancy
from irkit.transforms.canonicalize import canonicalize
from irkit.transforms.cse import eliminate_common_subexpressions

# The user's name for the value that a tile is part of, and its number there.
Labels = Mapping[Value, tuple[str, int]]
Remade = Mapping[Value, list[Value]]


class Za:
    """Takes `legalized` through the later passes, which changes it.

    `remade` has each zero that is made anew for its users, with the tiles of the first.
    """

    def __init__(self, legalized: Operation, labels: Labels, remade: Remade | None = None) -> None:
        self.functions: list[Occupancy] = []
        self.notes: list[str] = []
        # The op at which the allocator gives up, the tile that it needs, and whether on every run.
        self.moves: list[tuple[Operation, Value, bool]] = []
        self.unconverted: list[Operation] = []
        self.left_out: list[Operation] = []
        self.order_varies: set[str] = set()  # the functions whose ids LLVM leaves to chance
        self._labels, self._remade = labels, remade or {}
        self._ids: dict[Value, int] = {}
        self._on_zeros: set[Value] = set()  # those whose tile starts as a zero
        edit = Rewriter(legalized)
        functions = [op for op in legalized.walk() if op.is_a("func.func") and self._fits(op)]
        if functions:
            canonicalize(edit)
            eliminate_common_subexpressions(edit)
            run_greedily(edit, [])
        self._successors = _replacements(edit)
        for function in functions:
            try:
                self._add(function, Flow(function))
            except HiddenTiles as hidden:
                self.notes.append(
                    f"ZA is left out for @{function.symbol}: `{hidden.op.name}` on line "
                    f"{hidden.op.place.line} holds tiles, and the allocator only follows `scf` "
                    "and `cf`."
                )

    def id_of(self, tile: Value) -> int | None:
        return self._ids.get(self._latest(tile))

    def homes_of(self, tile: Value) -> list[Value]:
        """Where a zero is made anew. Empty if the later passes have taken that user away."""
        homes = self._remade.get(tile, [])
        return homes if all(self._latest(home) in self._on_zeros for home in homes) else []

    def _latest(self, tile: Value) -> Value:
        seen = {tile}
        while tile not in self._ids and (tile := self._successors.get(tile, tile)) not in seen:
            seen.add(tile)
        return tile

    def _fits(self, function: Operation) -> bool:
        ops = (function, *function.walk())
        total = sum(is_tile(value.type) for op in ops for value in values_of(op))
        if total > limits.TILES_PER_FUNCTION:
            self.left_out.append(function)
            self.notes.append(
                f"ZA is left out for @{function.symbol}: its {total:,} tiles are past the limit "
                f"of {limits.TILES_PER_FUNCTION:,} for a function."
            )
        return 0 < total <= limits.TILES_PER_FUNCTION

    def _add(self, function: Operation, flow: Flow) -> None:
        liveness = Liveness(flow)
        best, worst = Allocation(flow, liveness), Allocation(flow, liveness, fresh_first=True)
        self._ids |= {v: best.ids[tile] for v, tile in flow.virtuals.items() if tile in best.ids}
        zeros = (tile for tile in flow.virtuals.values() if tile.is_fresh)
        users = (user for zero in zeros for user in zero.users if user.kind != "foreign")
        self._on_zeros.update(result.value for user in users for result in user.results)
        if best.order_varies:
            self.order_varies.add(function.symbol or "")
        self.unconverted += flow.unconverted
        if foreign := flow.unconverted:
            ops = listed(dict.fromkeys(f"`{_name_of(op)}`" for op in foreign))
            self.notes.append(
                f"{ops} on {on_lines(op.place.line for op in foreign)} will not become ArmSME "
                "ops, so a spill that only they see is not counted. `irkit explain --target sme "
                "--backend arm-sme` says why."
            )
        warning = ""
        if move := best.move or worst.move:
            op, tile = move
            self.moves.append((op, tile.value, best.move is not None))
            name, number = self._label(tile, op)
            when = "" if best.move else " on some runs"
            warning = (
                f"LLVM's allocator gives up{when}: `{_name_of(op)}` "
                f"on line {op.place.line} needs tile {number} of {name} in a second place, and it "
                "cannot copy a tile. Give that op a value of its own, from another read."
            )
        elif best.by_chance:
            warning = (
                "Tiles that arrive together, as arguments or results of a call, get their ids in "
                "an order that LLVM leaves to chance. On some runs other tiles spill, and the "
                "count may differ: it omits those that are only passed on."
            )
        elif best.spills != worst.spills:
            warning = f"On some runs LLVM's allocator spills {count(worst.spills, 'tile')}."
        if moments := self._moments(function, best):
            self.functions.append(Occupancy(function.symbol or "", best.spills, moments, warning))

    def _label(self, tile: VirtualTile, at: Operation) -> tuple[str, int]:
        value, loop = tile.value, definer_of(tile.value)
        if loop.is_a("scf.for") and loop is not at and loop not in at.ancestors():
            value = next((after for _, within, after in carried(loop) if within is value), value)
        name, number = self._labels.get(value, (value.name, 0))
        ids = [self.id_of(home) for home in self.homes_of(value)]
        own = self._ids.get(value)
        return name, ids.index(own) if own in ids else number

    def _moments(self, function: Operation, allocation: Allocation) -> tuple[Moment, ...]:
        flow, liveness, ids = allocation.flow, allocation.liveness, allocation.ids
        chosen: dict[Place, tuple[Operation, int]] = {}
        touched: dict[Place, set[VirtualTile | None]] = defaultdict(set)
        for op in filter(flow.moments.__contains__, (function, *function.walk())):
            moment, made = flow.moments[op], [v for v in values_of(op) if is_tile(v.type)]
            if made and self.homes_of(made[0]):
                continue  # its tiles come into being at its users, so no one moment has them
            point = liveness.point[moment] - (isinstance(moment, Action) and not made)
            if made or op.place not in chosen:  # after the last tile is made, or before any goes
                chosen[op.place] = (op, point)
            touched[op.place].update(map(flow.virtuals.get, made or op.operands))
        live, points = defaultdict(list), sum({1 << point for _, point in chosen.values()})
        for tile in sorted(ids, key=ids.__getitem__):
            for point in bits_of(liveness.points[tile] & points):
                live[point].append(tile)
        moments = []
        for place, (op, point) in sorted(chosen.items(), key=lambda each: each[0].offset):
            held = {tile: self._held(tile, ids[tile], op) for tile in live[point]}
            own = frozenset(each for tile, each in held.items() if tile in touched[place])
            moments += [Moment(_name_of(op), place, tuple(held.values()), own)] if held else []
        return tuple(moments)

    def _held(self, tile: VirtualTile, id: int, at: Operation) -> Held:
        bits = width_of(tile.value.type)
        return Held(*self._label(tile, at), id, bits, tuple(granules_of(id, bits // 8)))


def _name_of(op: Operation) -> str:
    """As the user wrote it, or what it masks."""
    inner = masked_op(op)
    return inner.name if inner else op.place.op


def _replacements(edit: Rewriter) -> dict[Value, Value]:
    """For each value that has lost a use to another, that other."""
    replaced: dict[Value, Value] = {}
    for each in (each for change in edit.changes for each in change.edits):
        if isinstance(each, SetOperands) and len(each.old[0]) == len(each.new[0]):
            pairs = zip(each.old[0], each.new[0], strict=True)
            replaced |= {old: new for old, new in pairs if old is not new}
    return replaced
