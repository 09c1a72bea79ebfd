"""SME has no arithmetic on whole tiles, so it is done on their rows, which are SVE vectors."""

from collections.abc import Callable
from typing import NamedTuple

from irkit.analysis.bounds import BOXES
from irkit.analysis.reachability import search
from irkit.dialects.constants import POISON, constant
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.affine import Dim, combine
from irkit.ir.attributes import Dense, Number
from irkit.ir.core import Operation, Value
from irkit.ir.folds import constant_of
from irkit.ir.types import I1, INDEX, VectorType, element_of
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import is_elementwise, shape
from irkit.targets.common.repairs.pattern import Cost, NotRepaired, Repair, Site, Tier
from irkit.targets.common.repairs.transfers import why_not_addressable
from irkit.targets.sme.repairs import sizes
from irkit.targets.sme.repairs.transfers import NOT_LOWERED
from irkit.targets.sme.tiling import grid_of


class Rows(NamedTuple):
    ops: list[Operation]  # computed a row at a time, in order; the last gives the result
    tiles: list[Value]  # what they take from ZA
    write: Transfer | None  # where they can work in place


def _row_type(value: Value) -> VectorType:
    type = value.type_as(VectorType)
    return VectorType.of_dims(type.dims[1:], type.element)


def _has_rows(op: Operation) -> bool:
    """Whether one row of its result follows from the same row of its operands."""
    if len(op.results) != 1 or len(shape(op.result)) != 2:
        return False
    known = constant_of(op.result)
    repeats = op.is_a("vector.broadcast") and len(shape(op.operands[0])) < 2
    return (
        is_elementwise(op)
        or repeats
        or op.is_a(*BOXES)
        or known == POISON
        or (isinstance(known, Dense) and bool(known.splat))
    )


def _in_order(last: Operation) -> list[Operation]:
    def before(op: Operation) -> list[Operation]:
        makers = filter(None, (value.op for value in op.operands))
        near = (m for m in makers if m.block is last.block or not is_elementwise(m))
        return list(filter(_has_rows, near))

    return sorted(search([last], before), key=lambda op: op.place.offset)


class RowEpilogue(Repair[Rows]):
    """Stores the tiles, and runs the elementwise ops on one row at a time."""

    name = "row-epilogue"
    answers = ("no-pattern", NOT_LOWERED)
    tier = Tier.SCRATCH
    needs = (
        "The op is elementwise or a broadcast. One tile that goes on to a write needs no scratch."
    )

    def match(self, op: Operation) -> Rows | NotRepaired:
        if not _has_rows(op):
            return NotRepaired()
        ops = _in_order(op)
        taken = (value for each in ops for value in each.operands if len(shape(value)) == 2)
        tiles = [value for value in dict.fromkeys(taken) if value.op not in ops]
        if not grid_of(op.result.type) and element_of(op.result.type) == I1:
            return NotRepaired()  # the op that takes the mask brings it along
        if odd := [value for value in (*tiles, op.result) if not grid_of(value.type)]:
            return NotRepaired(f"{odd[0]} is {odd[0].type}, which is not whole tiles")
        user = op.result.only_user
        write = Transfer(user) if user and user.is_a(WRITE) and user.block is op.block else None
        plain = (
            write
            and write.map.is_minor_identity
            and sizes.is_box(write.mask)
            and not why_not_addressable(write)
        )
        alike = len(tiles) < 2 and all(tile.type == op.result.type for tile in tiles)
        return Rows(ops, tiles, write if plain and alike else None)

    def rewrite(self, op: Operation, plan: Rows) -> None:
        if plan.write:
            with self.edit.at(plan.write.op):
                self._in_place(plan, plan.write)
        else:
            self._on_the_stack(op, plan)
        self.edit.mark_maybe_dead(op.result)

    def _row(self, plan: Rows, row: Value, read: Callable[[Value], Value]) -> Value:
        edit, rows = self.edit, {tile: read(tile) for tile in plan.tiles}
        for op in plan.ops:
            type, name = _row_type(op.result), derived(op.result.name, "row")
            operands = [rows.get(value, value) for value in op.operands]
            if op.is_a(*BOXES):
                height, width = sizes.box_of(edit, op.result)
                live = edit.compare("slt", row, height, "%unmasked")
                bound = edit.emit("arith.select", [live, width, edit.index(0)], INDEX, "%bound")
                rows[op.result] = sizes.create_mask(edit, [bound], type)
            elif known := constant_of(op.result):
                part = Dense(known.elements, type) if isinstance(known, Dense) else known
                rows[op.result] = edit.insert(constant(part, type), name).result
            elif op.is_a("vector.broadcast") and operands[0].type == type:
                rows[op.result] = operands[0]
                continue
            else:
                rows[op.result] = edit.like(op, operands, type, name)
            edit.transfer_name(op.result, rows[op.result])
        return rows[plan.ops[-1].result]

    def _in_place(self, plan: Rows, write: Transfer) -> None:
        edit, type = self.edit, _row_type(write.value)
        stores = [tile for tile in plan.tiles if not _is_there_already(tile, write, self.site)]
        for tile in stores:
            edit.write(tile, write.base, write.indices, write.map, write.in_bounds, write.mask)
        rows, columns = sizes.live_bounds(edit, write).values()
        rows = sizes.least(edit, rows, sizes.extents(edit, write.vector)[0])
        is_whole = write.mask is None and write.in_bounds[1]
        mask = None if is_whole else sizes.create_mask(edit, [columns], type)
        # No op is undefined on 1, as a division is on 0.
        padding = edit.scalar(Number.of(1, type.element), type.element, "%one")
        with edit.loop(0, rows, 1, "%row") as row:
            *outer, top, left = write.indices
            at = [*outer, edit.affine(combine("+", Dim(0), Dim(1)), [top, row], "%at"), left]

            def read(tile: Value) -> Value:
                name = derived(tile.name, "row")
                return edit.read(type, write.base, at, name, mask=mask, padding=padding)

            edit.write(self._row(plan, row, read), write.base, at, mask=mask)
        edit.mark_maybe_dead(padding)
        edit.remove(write.op)
        self.site.spent.append(Cost(copies=len(stores)))

    def _on_the_stack(self, op: Operation, plan: Rows) -> None:
        edit, zero, type = self.edit, self.edit.index(0), op.result.type_as(VectorType)
        packed = {v: sizes.on_the_stack(self.site, v.type_as(VectorType)) for v in plan.tiles}
        for tile, buffer in packed.items():
            edit.write(tile, buffer, (zero, zero))
        out = next((packed[v] for v in packed if v.type == type), None)
        out = out or sizes.on_the_stack(self.site, type)
        with edit.loop(0, sizes.extents(edit, type)[0], 1, "%row") as row:

            def read(tile: Value) -> Value:
                return edit.read(
                    _row_type(tile), packed[tile], (row, zero), derived(tile.name, "row")
                )

            edit.write(self._row(plan, row, read), out, (row, zero))
        edit.supersede(op.result, edit.read(type, out, (zero, zero), "%v"))


def _is_there_already(tile: Value, write: Transfer, site: Site) -> bool:
    """Whether `tile` was read from the very cells that `write` stores to."""
    op = tile.defined_by(READ)
    if op is None:
        return False
    read = Transfer(op)
    here, there = ((t.base, t.indices, t.map, t.mask, t.in_bounds) for t in (read, write))
    return here == there and not site.aliasing(op).writer_between(op, write.op)
