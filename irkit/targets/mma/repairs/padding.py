"""Grows a tile whose size no instruction has to one that is made of whole instructions."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from irkit.dialects.constants import constant
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import mask_around
from irkit.ir.attributes import Dense, Number, to_bits
from irkit.ir.core import Operation, Value
from irkit.ir.folds import constant_of
from irkit.ir.structure import definer_of
from irkit.ir.types import I1, IntegerType, VectorType, element_of
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import identity, is_tile, shape
from irkit.targets.common.repairs.editor import Use
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.transposes import EXTENSIONS
from irkit.targets.mma.repairs import groups
from irkit.targets.mma.repairs.contracts import factor_users, why_not_a_sum
from irkit.targets.mma.repairs.lanes import ScratchTrip
from irkit.targets.mma.repairs.windows import Window, Windows


class Padding(NamedTuple):
    values: list[Value]  # a group, in the order of the text
    sizes: tuple[int, ...]
    depths: dict[Operation, int]  # the new k of each contract

    @property
    def work(self) -> int:
        return math.prod(self.sizes) * max(1, sum(self.depths.values()))


def _rounded_up(size: int, step: int) -> int:
    return size + -size % step


def _padded_depth(depth: int, steps: Sequence[int]) -> int:
    """One instruction if one is deep enough, since a sum in parts needs consent."""
    enough = (step for step in steps if step >= depth)
    return min(enough, default=min(_rounded_up(depth, step) for step in steps))


def _may_divide_by_padding(value: Value) -> bool:
    is_integer = isinstance(element_of(value.type), IntegerType)
    return is_integer and any(word in definer_of(value).name for word in ("div", "rem"))


class _PaddingStage(ScratchTrip):
    def padded(self, value: Value, type: VectorType, fill: Value) -> Value:
        """`value` in the corner of a `type`, and `fill` in the other cells."""
        edit = self._edit
        slot = self._filled = self.scratch.slot(type, self._point, [self._point])
        self._gather(value)
        with self._each_element(type.shape) as at:
            cell = self._in_slot(slot, at)
            inside = edit.all_of(
                self._compared("ult", self._index(c), size, "%inside")
                for c, size, room in zip(at, shape(value), type.shape, strict=True)
                if size < room
            )
            element = edit.either(
                inside, lambda: self._element(value, at), lambda: fill, fill.type, "%padded"
            )
            edit.store(element, slot.buffer, cell)
        self.scratch.sync()
        return self.get(slot, type, derived(value.name, "padded"))


class PadTile(Repair[Padding]):
    """Pads tiles with zeros, up to a size that is made of the backend's instructions."""

    name = "pad-tile"
    answers = ("nvvm-shape", "nvvm-narrow-byte-tile", "fragment-shape", "spirv-shape")
    tier = Tier.SCRATCH
    needs = "Each contract is a sum, and no integer is divided"

    def match(self, op: Operation) -> Padding | NotRepaired:
        # A factor of the wrong size is padded with the group of its product.
        starts = [*filter(None, [groups.start_of(op)])]
        starts += [user.result for value in (*op.results, *starts) for user in factor_users(value)]
        plans = map(self._plan, starts)
        return min(plans, key=lambda plan: isinstance(plan, NotRepaired), default=NotRepaired())

    def _plan(self, start: Value) -> Padding | NotRepaired:
        values = groups.in_order(groups.group_of(start)) if is_tile(start) else []
        contracts = groups.contracts_in(values)
        factors = [factor for each in contracts for factor in Contract(each).factors]
        if not contracts or not all(map(is_tile, factors)):
            return NotRepaired()
        if any(len(Contract(each).iterators) != 3 for each in contracts):
            return NotRepaired()
        if any(element_of(user.operands[n].type) == I1 for user, n in groups.entries(values)):
            return NotRepaired()  # an op on a mask is about to leave the group
        if reason := next(filter(None, map(why_not_a_sum, contracts)), ""):
            return NotRepaired(reason)
        if any(map(_may_divide_by_padding, values)):
            return NotRepaired("an integer could be divided by the padding")
        best = min(self._options(values, contracts), key=lambda each: each.work, default=None)
        now = Padding(values, shape(values[0]), {c: groups.depth_of(c) for c in contracts})
        return best if best and best != now else NotRepaired()

    def _options(self, values: list[Value], contracts: list[Operation]) -> list[Padding]:
        offered = {each: groups.instructions(self.site, each.result) for each in contracts}
        (rows, columns), options = shape(values[0]), []
        for m, n, _ in offered[contracts[0]]:
            steps = {c: [k for *tile, k in own if tile == [m, n]] for c, own in offered.items()}
            if all(steps.values()):
                depths = {c: _padded_depth(groups.depth_of(c), own) for c, own in steps.items()}
                sizes = _rounded_up(rows, m), _rounded_up(columns, n)
                options.append(Padding(values, sizes, depths))
        return options

    def rewrite(self, op: Operation, plan: Padding) -> None:
        edit, old = self.edit, shape(plan.values[0])
        groups.unwrap_writes(self.site, plan.values)
        entries, exits = groups.entries(plan.values), groups.exits(plan.values)
        if plan.sizes != old:
            for value in plan.values:
                self._resize(value, plan.sizes)
            for user, number in exits:
                with edit.at(mask_around(user) or user):
                    corner = Windows(self.site).cut(user.operands[number], Window(old, identity(2)))
                edit.redirect([(user, number)], corner)
        for contract, depth in plan.depths.items():
            *factors, result = Contract(contract).dims
            extents = dict(zip(result, plan.sizes, strict=True))
            # The product of -0.0 and 0.0 changes no sum, not even -0.0.
            for side, zero in enumerate((-0.0, 0.0)):
                self._pad(
                    (contract, side), tuple(extents.get(d, depth) for d in factors[side]), zero
                )
        for use in entries:
            self._pad(use, plan.sizes, 0.0)

    def _resize(self, value: Value, sizes: tuple[int, ...]) -> None:
        edit, op = self.edit, definer_of(value)
        edit.set(value, "type", VectorType(sizes, element_of(value.type)))
        edit.set(op, "spelling", None)
        for block in op.blocks():
            edit.set(block, "header", None)
            edit.set(block.terminator, "spelling", None)

    def _pad(self, use: Use, sizes: tuple[int, ...], zero: float) -> None:
        user, number = use
        value = user.operands[number]
        if shape(value) != sizes:
            is_factor = user.is_a(CONTRACT) and number < 2
            with self.edit.at(user):
                self.edit.redirect([use], self._grown(value, sizes, zero, is_factor))

    def _grown(self, value: Value, sizes: tuple[int, ...], zero: float, is_factor: bool) -> Value:
        edit, type = self.edit, VectorType(sizes, element_of(value.type))
        name, known = derived(value.name, "padded"), constant_of(value)
        if is_factor and (extension := value.defined_by(*EXTENSIONS)):  # it stays by the contract
            narrow = self._grown(extension.operands[0], sizes, zero, is_factor)
            return edit.like(extension, [narrow], type, name)
        if not is_factor and isinstance(known, Dense) and known.splat:
            return edit.insert(constant(Dense(known.elements, type), type), name).result
        bits = to_bits(zero, type.element)
        wish = f"%{'minus_' if bits else ''}zero_{type.element}"
        fill = edit.scalar(Number(bits, type.element), type.element, wish)
        return _PaddingStage(self.site, edit.point).padded(value, type, fill)
