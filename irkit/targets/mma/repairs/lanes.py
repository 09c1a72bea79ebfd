"""Code in which the 32 lanes of a warp work through a tile, each on every 32nd element.

Such code holds only scalars, so no chain reaches into it. It can compute any element of a read,
a constant, a mask, an elementwise op or a rearrangement. A fragment comes to it through scratch.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import product

from irkit.analysis.aliasing import ops_between
from irkit.analysis.bounds import BOXES, fits
from irkit.dialects.constants import POISON, integer_of, is_poison
from irkit.dialects.gpu.fragments import ACCUMULATED
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import Dim, Expr, combine
from irkit.ir.attributes import Dense, Number, integers
from irkit.ir.core import Operation, Value
from irkit.ir.folds import constant_of
from irkit.ir.structure import definer_of
from irkit.ir.types import I1, VectorType, element_of
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import (
    Coordinates,
    identity,
    in_operand,
    is_elementwise,
    is_tile,
    only_moves,
    shape,
    unravelled,
)
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import Cost, Site
from irkit.targets.common.repairs.transfers import why_not_addressable
from irkit.targets.mma.repairs.contracts import tensor_cores
from irkit.targets.mma.repairs.scratch import Scratch, ScratchSlot
from irkit.targets.mma.roles import ELEMENTWISE

LONGEST_RUN = 48  # of the ops that one loop takes over; those before them keep their vectors


def why_not_per_lane(transfer: Transfer) -> str:
    """What keeps the lanes from sharing the elements of a transfer; "" if nothing does."""
    scalable = f"{transfer.vector} has no fixed size" if transfer.vector.scalable else ""
    return why_not_addressable(transfer) or scalable


def has_fragments(op: Operation) -> bool:
    """Whether there are fragments of the element types that `op` computes on."""
    return all(str(element_of(v.type)) in ACCUMULATED for v in (*op.operands, *op.results))


def is_fragment(value: Value) -> bool:
    """Whether the pass holds `value` in a fragment once its chain converts."""
    op = definer_of(value)
    held = op.is_a(CONTRACT, "scf.for") or (op.is_a(*ELEMENTWISE) and has_fragments(op))
    return held and is_tile(value) and element_of(value.type) != I1


def boxed(edit: Editor, op: Operation, operands: Sequence[Value], name: str) -> Value:
    """`op` on scalars, by way of vectors of one element: nvgpu fails on the scalar form."""
    boxes = [edit.emit("vector.broadcast", [v], VectorType((1,), v.type), "%box") for v in operands]
    element = element_of(op.result.type)
    result = edit.like(op, boxes, VectorType((1,), element), "%box")
    return edit.extract(result, [0], name)


def spill_rows(edit: Editor, lane: Value, value: Value, slot: ScratchSlot) -> None:
    """The first lane stores a tile that all lanes hold."""
    # Outside the branch, where a later repair of `value` may still wait for the whole warp.
    lines = [edit.extract(value, (row,), "%line") for row in range(shape(value)[0])]
    with edit.only_if(edit.compare("eq", lane, 0, "%is_first_lane")):
        for row, line in enumerate(lines):
            edit.insert(Operation("vector.store", [line, slot.buffer, *slot.row(edit, row)]))


class ScratchTrip:
    """One trip through scratch memory, just before the op `point`."""

    def __init__(self, site: Site, point: Operation, scratch: Scratch | None = None) -> None:
        self._site, self._edit, self._point = site, site.edit, point
        self.scratch = scratch or Scratch(site, point)
        self._aliasing = site.aliasing(point)
        self._computed: dict[Value, bool] = {}
        self._held: dict[Value, ScratchSlot] = {}
        self._destination: Transfer | None = None
        self._filled: ScratchSlot | None = None  # where the lanes store, if not to a destination
        self._position: list[Value] = []
        self._indices: dict[tuple[Expr, Value | int], Value] = {}
        self._comparisons: dict[tuple[str, Value, Value | int], Value] = {}
        self._elements: dict[tuple[Value, Coordinates], Value] = {}

    # --- Whole tiles

    def put(self, value: Value, slot: ScratchSlot, per_lane: bool = False) -> None:
        """Write `value` to `slot`, between barriers."""
        with self._edit.at(self._point):
            if is_fragment(value) and not per_lane:
                self.scratch.sync()
                self._spill(value, slot)
            else:
                self._filled = slot
                self._gather(value)
                with self._each_element(shape(value)) as at:
                    element = self._element(value, at)
                    self._edit.store(element, slot.buffer, self._in_slot(slot, at))
            self.scratch.sync()

    def get(self, slot: ScratchSlot, type: VectorType, name: str) -> Value:
        """Read a whole vector back."""
        with self._edit.at(self._point):
            return self._edit.read(type, slot.buffer, self._corner(slot, type.rank), name)

    def through(
        self, value: Value, later: Sequence[Operation] = (), per_lane: bool = False
    ) -> Value:
        """`value`, put and read back. The slot stays as it is up to the last of `later`."""
        type = value.type_as(VectorType)
        with self._edit.at(self._point):
            slot = self.scratch.slot(type, self._point, later)
        self.put(value, slot, per_lane)
        staged = self.get(slot, type, derived(value.name, "staged"))
        self._edit.transfer_name(value, staged)
        return staged

    def write(self, transfer: Transfer, run: Sequence[Operation] = ()) -> None:
        """Do what the ops of `run` and the write `transfer` do, lane by lane."""
        self._computed.update({op.result: True for op in run})
        self._destination = transfer
        with self._edit.at(self._point):
            self._gather(transfer.value, *filter(None, [transfer.mask]))
            with self._each_element(shape(transfer.value)) as at:
                element = self._element(transfer.value, at)
                indices, live = self._address(transfer, at)
                with self._edit.only_if(live):
                    self._edit.store(element, transfer.base, indices)
            self.scratch.sync()

    def _corner(self, slot: ScratchSlot, rank: int) -> list[Value]:
        return [self._edit.index(each) for each in (slot.start, *[0] * (rank - 1))]

    def _spill(self, value: Value, slot: ScratchSlot) -> None:
        self._edit.write(value, slot.buffer, self._corner(slot, len(shape(value))))
        self._site.spent.append(Cost(copies=1))

    # --- What the loop computes, and what it is given

    def _computes(self, value: Value, depth: int = 0) -> bool:
        """Whether the lanes compute `value`: if the pass cannot, or cannot reach it."""
        op = value.op
        if value not in self._computed:
            found = False
            if op and depth < LONGEST_RUN and only_moves(op):
                found = True
            elif op and depth < LONGEST_RUN and is_elementwise(op):
                stuck = op in self._site.codes or not is_fragment(value)
                after_stuck = op.block is self._point.block and any(
                    v.op and is_elementwise(v.op) and self._computes(v, depth + 1)
                    for v in op.operands
                )
                found = stuck or after_stuck or tensor_cores(self._site).is_per_lane
            self._computed[value] = found
        return self._computed[value]

    def _gather(self, *values: Value) -> None:
        """Bring what the lanes cannot compute into scratch, and wait for all earlier accesses."""
        spills: dict[Value, None] = {}
        early: dict[Value, Operation] = {}
        queue = [(value, 0, value is values[0]) for value in values]
        seen = set()
        for value, depth, aligned in queue:
            op = value.op
            if not shape(value) or (value, aligned) in seen or value in self._held:
                continue
            seen.add((value, aligned))
            if op and (
                self._computes(value, depth)
                or (not depth and is_elementwise(op) and self._destination is None)
            ):
                self._computed[value] = True
                queue += [(v, depth + 1, aligned and not only_moves(op)) for v in op.operands]
            elif op and op.is_a(READ) and not why_not_per_lane(read := Transfer(op)):
                if self._is_still_there(read, aligned):
                    self.scratch.reserve(read.base)
                    queue += [(mask, depth + 1, False) for mask in op.group("mask")]
                else:
                    early[value] = op
            elif is_fragment(value) or self._needs_rows(value):
                spills[value] = None
        # Only now is it known which of the buffers that look free the lanes will read again.
        for value, op in early.items():
            self._hold_early(value, op)
        for value in spills:
            self._held[value] = self.scratch.slot(value.type_as(VectorType), self._point)
        self.scratch.sync()
        for value in spills:
            (self._spill if is_fragment(value) else self._spill_rows)(value, self._held[value])
        self.scratch.sync()

    def _is_still_there(self, read: Transfer, aligned: bool) -> bool:
        """Whether each lane finds at the point what `read` found, whatever the others store."""
        if read.op is self._point:
            return True
        if self._aliasing.writer_between(read.op, self._point):
            return False
        alone = self.scratch.warps == 1
        for op in ops_between(read.op, self._point):
            waits = "barrier" in op.name and not alone
            if (
                waits
                or op.is_a("func.call")
                or (op.definition is None and op.name != self.scratch.hardware.barrier)
            ):
                return False
        if self._filled and self._filled.buffer is read.base:  # each lane reads its own cell first
            return aligned and read.map.is_minor_identity
        write = self._destination
        if write and self._aliasing.may_alias(write.base, read.base):
            same = (write.base, write.indices, write.map) == (read.base, read.indices, read.map)
            return aligned and same
        return True

    def _hold_early(self, value: Value, read: Operation) -> None:
        with self._edit.at(read):
            slot = self.scratch.slot(value.type_as(VectorType), read, [self._point])
        ScratchTrip(self._site, read, self.scratch).put(value, slot)
        self._held[value] = slot

    def _needs_rows(self, value: Value) -> bool:
        """LLVM cannot choose a row of a vector at run time, so for PTX all rows are stored."""
        known = constant_of(value) is not None or value.defined_by(*BOXES)
        wanted = self._site.request.backend == "nvvm" and element_of(value.type) != I1
        return wanted and is_tile(value) and not known

    def _spill_rows(self, value: Value, slot: ScratchSlot) -> None:
        spill_rows(self._edit, self.scratch.lane(), value, slot)
        self._site.spent.append(Cost(copies=1))

    # --- Inside the loop

    @contextmanager
    def _each_element(self, sizes: Sequence[int]) -> Iterator[Coordinates]:
        edit = self._edit
        self._site.spent.append(Cost(copies=1))
        names = [*["%plane"] * len(sizes), "%row", "%col"][-len(sizes) :]
        step = self.scratch.hardware.subgroup_size
        with edit.loop(self.scratch.lane(), math.prod(sizes), step, "%cell") as cell:
            coordinates = zip(unravelled(Dim(0), sizes), names, strict=True)
            self._position = [edit.affine(expr, [cell], name) for expr, name in coordinates]
            edit.mark_maybe_dead(*self._position)
            self._indices, self._elements, self._comparisons = {}, {}, {}
            yield identity(len(sizes))

    def _index(self, offset: Expr, start: Value | int = 0) -> Value:
        number = integer_of(start)
        key = offset, start if number is None else number
        if key not in self._indices:
            expr = combine("+", Dim(len(self._position)), offset)
            self._indices[key] = self._edit.affine(expr, [*self._position, start], "%at")
        return self._indices[key]

    def _compared(self, predicate: str, index: Value, bound: Value | int, name: str) -> Value:
        key = predicate, index, bound
        if key not in self._comparisons:
            self._comparisons[key] = self._edit.compare(predicate, index, bound, name)
        return self._comparisons[key]

    def _in_slot(self, slot: ScratchSlot, at: Coordinates) -> list[Value]:
        return [self._index(at[0], slot.start), *map(self._index, at[1:])]

    def _address(self, transfer: Transfer, at: Coordinates) -> tuple[list[Value], Value | None]:
        """The indices of one element of a transfer, and whether it is moved at all."""
        edit, dims = self._edit, transfer.map.positions
        offsets = {dim: c for dim, c in zip(dims, at, strict=True) if dim is not None}
        indices = [self._index(offsets.get(d, 0), i) for d, i in enumerate(transfer.indices)]
        conditions = [
            self._compared("ult", indices[dim], edit.size(transfer.base, dim), "%inside")
            for dim, inside in zip(dims, fits(self._site.indices, transfer), strict=True)
            if dim is not None and not inside
        ]
        if transfer.mask:
            in_memory_order = tuple(offsets[dim] for dim in sorted(offsets))
            conditions.append(self._element(transfer.mask, in_memory_order or (0,)))
        return indices, edit.all_of(conditions)

    def _element(self, value: Value, at: Coordinates) -> Value:
        if not isinstance(value.type, VectorType):
            return value
        if (value, at) not in self._elements:
            self._elements[value, at] = self._compute(value, at)
        return self._elements[value, at]

    def _compute(self, value: Value, at: Coordinates) -> Value:
        edit, op, type = self._edit, value.op, element_of(value.type)
        name = derived(value.name, "elem")
        if slot := self._held.get(value):
            return edit.load(slot.buffer, self._in_slot(slot, at), name)
        if op and self._computed.get(value) and only_moves(op):
            return self._element(op.operands[0], in_operand(op, at))
        if op and self._computed.get(value):
            operands = [self._element(operand, at) for operand in op.operands]
            if tensor_cores(self._site).is_per_lane and op.is_a(*ELEMENTWISE):
                result = boxed(edit, op, operands, name)
            elif op.is_a("vector.fma"):
                result = edit.emit("math.fma", operands, type, name)
            else:
                result = edit.like(op, operands, type, name)
            edit.transfer_name(value, result)
            return result
        if op and op.is_a(READ) and not why_not_per_lane(read := Transfer(op)):
            indices, live = self._address(read, at)
            result = edit.guarded_load(live, read.base, indices, read.padding, name)
            edit.transfer_name(value, result)
            return result
        if op and op.is_a(*BOXES) and at:
            return self._in_box(op, at)
        known = constant_of(value)
        if is_poison(value):
            return edit.scalar(POISON, type, name)
        if isinstance(known, Dense) and known.splat:
            return edit.scalar(known.splat, type, name)
        if isinstance(known, Dense):
            table = self.scratch.table(known, derived(value.name, "table")[1:])
            return edit.load(table, list(map(self._index, at)), name)
        if self._site.request.backend == "nvvm" and len(at) > 1:
            value, at = self._selected_row(value, at[:-1]), at[-1:]
        return edit.extract(value, list(map(self._index, at)), name)

    def _selected_row(self, value: Value, at: Coordinates) -> Value:
        """For what `_needs_rows` cannot store: a mask, or a vector of more dimensions."""
        edit, sizes = self._edit, zip(at, shape(value), strict=False)
        first, *others = product(*([c] if isinstance(c, int) else range(n) for c, n in sizes))
        row = edit.extract(value, first, "%line")
        for position in others:
            is_it = edit.all_of(
                self._compared("eq", self._index(c), number, "%is_row")
                for c, number in zip(at, position, strict=True)
                if c != number
            )
            choices = [*filter(None, [is_it]), edit.extract(value, position, "%line"), row]
            row = edit.emit("arith.select", choices, row.type, derived(value.name, "row"))
        return row

    def _in_box(self, mask: Operation, at: Coordinates) -> Value:
        edit = self._edit
        bounds: Sequence[Value | int] = mask.operands or integers(mask.attrs["mask_dim_sizes"])
        live = edit.all_of(
            self._compared("slt", self._index(c), bound, "%unmasked")
            for c, bound, size in zip(at, bounds, shape(mask.result), strict=True)
            if (integer_of(bound) or 0) < size
        )
        return live or edit.scalar(Number(1, I1), I1, "%true")
