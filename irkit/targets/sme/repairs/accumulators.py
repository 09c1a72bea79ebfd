"""Repairs that bring an accumulator into ZA, or keep it there. They answer notes, not faults."""

from collections.abc import Iterator

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.reachability import search
from irkit.dialects.scf import ForLoop
from irkit.dialects.vector.masks import MASK, mask_around, masked_op
from irkit.dialects.vector.reductions import OUTERPRODUCT
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.attributes import Dense, Number
from irkit.ir.core import Operation, Value
from irkit.ir.folds import constant_of
from irkit.ir.structure import carried, definer_of
from irkit.ir.types import MemRefType, VectorType
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import is_tile
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.repairs.transfers import readdress, why_not_addressable
from irkit.targets.sme.repairs import sizes
from irkit.targets.sme.tiling import base_of


def _matrices(op: Operation) -> Iterator[Value]:
    return (value for value in (*op.operands, *op.results) if is_tile(value))


def _tied(value: Value) -> Iterator[Value]:
    """The values that must have the type of `value`."""
    for op in (definer_of(value), *value.users):
        owner = op.parent if op.is_a("scf.yield", "vector.yield") and op.parent else op
        if owner.is_a("scf.for"):
            ends = owner.body.terminator.operands
            tied = ((*each, end) for each, end in zip(carried(owner), ends, strict=True))
            yield from (other for group in tied if value in group for other in group)
        elif owner.is_a(OUTERPRODUCT, MASK):
            inner = owner.body.terminator.operands if owner.regions else ()
            yield from (v for v in (*_matrices(owner), *inner) if v.type == value.type)


def _ops_of(values: list[Value]) -> list[Operation]:
    return list(dict.fromkeys(op for value in values for op in (definer_of(value), *value.users)))


def _why_it_stays(op: Operation) -> str:
    if op.is_a(READ, WRITE):
        transfer = Transfer(op)
        plain = transfer.map.is_minor_identity and not mask_around(op)
        fits = plain and sizes.is_box(transfer.mask) and not why_not_addressable(transfer)
    elif op.is_a(MASK):
        inner = masked_op(op)
        fits = (
            bool(inner and inner.is_a(OUTERPRODUCT))
            and sizes.is_box(op.operands[0])
            and not op.group("fallback")
        )
    elif op.is_a("arith.constant"):
        known = constant_of(op.result)
        fits = isinstance(known, Dense) and bool(known.splat)
    else:
        in_loop = op.is_a("scf.yield") and op.parent is not None and op.parent.is_a("scf.for")
        fits = in_loop or op.is_a(OUTERPRODUCT, "scf.for", "vector.yield")
    return "" if fits else f"the `{op.name}` on the accumulator has no scalable form"


class MakeScalable(Repair[list[Value]]):
    """Puts an accumulator of fixed size into the corner of a masked scalable one."""

    name = "make-scalable"
    answers = ("not-tile-multiple",)
    tier = Tier.CODE
    needs = "Only outer products, loops, splats, reads and writes touch the accumulator"
    consent = "Always"

    def match(self, op: Operation) -> list[Value] | NotRepaired:
        if not op.is_a(OUTERPRODUCT) or not is_tile(op.result):
            return NotRepaired()
        if not base_of(op.result.type_as(VectorType).element):
            return NotRepaired()
        values = list(search([op.result], _tied))
        reason = next(filter(None, map(_why_it_stays, _ops_of(values))), "")
        return NotRepaired(reason) if reason else values

    def condition(self, op: Operation, plan: list[Value]) -> str:
        return "SME rounds a product and its sum only once"

    def rewrite(self, op: Operation, plan: list[Value]) -> None:
        edit, old = self.edit, op.result.type_as(VectorType)
        base = base_of(old.element) or 1
        new = VectorType.of_dims(
            tuple((size + -size % base, True) for size in old.shape), old.element
        )
        ops = _ops_of(plan)
        for each in ops:
            with edit.at(mask_around(each) or each):
                self._resize(each, old, new)
        for value in plan:
            edit.set(value, "type", new)
        for each in (each for each in ops if each.spelling):
            edit.set(each, "spelling", None)

    def _resize(self, op: Operation, old: VectorType, new: VectorType) -> None:
        edit = self.edit
        if op.is_a(READ, WRITE):
            transfer = Transfer(op)
            live = sizes.live_bounds(edit, transfer).values()
            bounds = [
                sizes.least(edit, b, edit.index(n)) for b, n in zip(live, old.shape, strict=True)
            ]
            readdress(
                edit, transfer, in_bounds=[True, True], mask=sizes.create_mask(edit, bounds, new)
            )
        elif op.is_a(MASK):
            edit.redirect(
                [(op, 0)], sizes.create_mask(edit, sizes.box_of(edit, op.operands[0]), new)
            )
        elif op.is_a(OUTERPRODUCT):
            for side, dim in enumerate(new.dims):
                type, part = VectorType.of_dims((dim,), new.element), op.operands[side]
                operands = [part, edit.splat(0, type, "%zeros")]
                name, attrs = derived(part.name, "scalable"), {"pos": Number.of(0)}
                edit.redirect(
                    [(op, side)], edit.emit("vector.scalable.insert", operands, type, name, attrs)
                )
        elif op.is_a("arith.constant"):
            edit.update(op, (), {**op.attrs, "value": Dense(op.attr("value", Dense).elements, new)})


class Hoist(Repair[Transfer]):
    """Reads the accumulator before its loop, carries it, and writes it afterwards."""

    name = "hoist"
    answers = ("accumulator-in-memory",)
    tier = Tier.FREE
    needs = "An `scf.for` touches the buffer nowhere else, and both transfers have one mask"
    consent = "Always"

    def match(self, op: Operation) -> Transfer | NotRepaired:
        loop = op.parent
        if not op.is_a(READ) or not loop or not loop.is_a("scf.for"):
            return NotRepaired()
        read, inside = Transfer(op), set(loop.walk())
        if not isinstance(read.base.type, MemRefType):
            return NotRepaired()
        buffer = allocation_of(read.base)
        others = [
            each for each in inside - {op} if any(allocation_of(v) is buffer for v in each.operands)
        ]
        if len(others) != 1 or not others[0].is_a(WRITE):
            return NotRepaired(f"the loop has another use for {read.base}")
        write = Transfer(others[0])
        moving = [v for v in op.operands if definer_of(v) is loop or definer_of(v) in inside]
        if moving or (read.mask, read.in_bounds) != (write.mask, write.in_bounds):
            return NotRepaired("the mask or the padding is not the same on every step")
        return write

    def condition(self, op: Operation, plan: Transfer) -> str:
        return f"no other buffer of the loop overlaps {plan.base}, and the loop runs at least once"

    def assume(self, op: Operation, plan: Transfer) -> None:
        """The check never lets arguments overlap, so only the count needs stating."""
        assert op.parent
        lower, upper, _ = ForLoop(op.parent).bounds
        with self.edit.at(op.parent):
            runs = self.edit.compare("slt", lower, upper, "%runs")
            self.edit.require(runs, "the loop runs at least once")

    def rewrite(self, op: Operation, plan: Transfer) -> None:
        edit, loop, name = self.edit, op.parent, op.result.name
        assert loop and loop.next
        with edit.at(loop):
            first = edit.like(op, op.operands, op.result.type, derived(name, "first"))
        argument, result = edit.carry(
            loop, first, (derived(name, "carried"), derived(name, "last"))
        )
        edit.redirect([(loop.body.terminator, len(loop.results) - 1)], plan.value)
        edit.redirect(op.result.ordered_uses(), argument)
        write = Operation(WRITE, (result, *plan.op.operands[1:]), (), plan.op.attrs)
        write.spelling = plan.op.spelling
        edit.insert_above(write, loop.next)
        edit.remove(plan.op)
        edit.remove(op)
