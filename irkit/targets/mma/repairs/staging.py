"""Repairs that send one edge of a chain through scratch memory."""

from collections.abc import Sequence
from typing import NamedTuple

from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import MASK, mask_around
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import carried, definer_of, outermost_in, scope_of, values_of
from irkit.ir.types import I1, VectorType, element_of
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import is_elementwise, is_tile, only_moves, shape
from irkit.targets.common.repairs.editor import Use, first_after
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.transposes import TRANSPOSE
from irkit.targets.mma.blockers import initial_of
from irkit.targets.mma.repairs.contracts import tensor_cores, transposers
from irkit.targets.mma.repairs.direct import MISREAD, RANKS, SLICES, first_tile
from irkit.targets.mma.repairs.lanes import (
    LONGEST_RUN,
    ScratchTrip,
    has_fragments,
    is_fragment,
    why_not_per_lane,
)
from irkit.targets.mma.repairs.roles import factor_uses
from irkit.targets.mma.roles import ELEMENTWISE, INTEGER_EXTENSIONS

_FLAWS = ("masked", "out-of-bounds", "inner-stride", "dynamic-stride", "permutation")
_BAD_MEMORY = ("transfer-strided-row", "nvvm-row-stride", "nvvm-tile-address", "nvvm-memory-space")
_BAD_READS = (*(f"read-{flaw}" for flaw in _FLAWS), *_BAD_MEMORY, *MISREAD)
_BAD_WRITES = (*(f"write-{flaw}" for flaw in _FLAWS), "write-rank", *_BAD_MEMORY)
_BAD_ARITHMETIC = (
    *("unsupported-op", "no-per-lane-form", "fragment-element-type", "nvvm-elementwise-kind"),
    *("nvvm-f16-min-max", "nvvm-tf32-operand", "nvvm-mixed-roles"),
)
_UNMAPPED = ("operand-unmapped", "operand-without-registers", "loop-fragment-mismatch")
_TAKES_FRAGMENTS = (CONTRACT, "scf.for", "scf.yield", *ELEMENTWISE, *INTEGER_EXTENSIONS)
_BRANCHES = ("scf.if", "scf.index_switch")


def _is_data(value: Value) -> bool:
    return is_tile(value) and element_of(value.type) != I1


def _is_control_flow(op: Operation | None) -> bool:
    return op is not None and (op.has(Trait.LOOP) or op.is_a(*_BRANCHES))


class _Staging(Repair[Operation]):
    tier = Tier.SCRATCH

    def _stage_in(self, op: Operation) -> None:
        """The lanes compute the result of `op` into scratch, and its users read it from there."""
        later = list(transposers(op.result, tensor_cores(self.site)))
        with self.edit.at(op):
            staged = ScratchTrip(self.site, op).through(op.result, later, per_lane=True)
        self.edit.supersede(op.result, staged)

    def _stage_out(self, write: Operation, run: Sequence[Operation] = ()) -> None:
        ScratchTrip(self.site, write).write(Transfer(write), run)
        self.edit.remove(write)

    def _take_over(self, op: Operation) -> None:
        """The lanes run `op`. If only a write follows, they do that too, and save a copy."""
        if run := _run_to_write(op):
            self._stage_out(run[-1], run[:-1])
        else:
            self._stage_in(op)


def _needs_no_fragment(op: Operation) -> bool:
    """Whether `op` only feeds a mask, or code that the lanes run already."""
    return not _is_data(op.result) or all(_is_extraction(user) for user in op.result.users)


def _extension_behind(factor: Value) -> Operation | None:
    while op := factor.defined_by(TRANSPOSE):
        factor = op.operands[0]
    return factor.defined_by(*INTEGER_EXTENSIONS)


def _is_extraction(op: Operation) -> bool:
    return op.is_a("vector.extract") and len(op.operands) > 1


class StageIn(_Staging):
    """The lanes copy a tile into scratch, padded and in order, for a full read to take."""

    name = "stage-in"
    answers = (
        *(*_BAD_READS, *RANKS, *SLICES, *_BAD_ARITHMETIC),
        *("constant-not-splat", "fragment-from-vector", "ext-source-not-read"),
    )
    needs = "The source is a memref, a constant, or a rearrangement of another vector"

    def match(self, op: Operation) -> Operation | NotRepaired:
        if op.is_a(*INTEGER_EXTENSIONS) and "ext-source-not-read" in self.site.codes[op]:
            source = op.operands[0].op
            fits = (
                source and len(factor_uses(op.result)) == len(op.result.uses) and is_tile(op.result)
            )
            return source if source and fits and self._can_stage(source) else NotRepaired()
        if op.is_a(CONTRACT):  # preparation folds an extended constant into a wide one
            narrow = (e.operands[0].op for v in Contract(op).factors if (e := _extension_behind(v)))
            filled = (
                each for each in narrow if each and each.is_a("arith.constant", "vector.broadcast")
            )
            return next(filled, NotRepaired())
        tile = first_tile(op)
        if not tile or is_elementwise(tile) or not self._can_stage(tile):
            return NotRepaired()
        if self.site.codes[op] == ["fragment-element-type"] and not (
            tile.is_a("vector.broadcast") and str(element_of(tile.result.type)) == "f64"
        ):
            return NotRepaired()
        reason = why_not_per_lane(Transfer(tile)) if tile.is_a(READ) else ""
        return NotRepaired(reason) if reason else tile

    def _can_stage(self, op: Operation) -> bool:
        kind = only_moves(op) or is_elementwise(op) or op.is_a(READ) or op.has(Trait.CONSTANT)
        return kind and not _needs_no_fragment(op)

    def rewrite(self, op: Operation, plan: Operation) -> None:
        (self._take_over if only_moves(plan) else self._stage_in)(plan)


class StageOut(_Staging):
    """A full write puts the tile into scratch, and the lanes copy out the cells that are due."""

    name = "stage-out"
    answers = (*_BAD_WRITES, "needs-vector-passes")
    needs = "The destination is a memref"

    def match(self, op: Operation) -> Operation | NotRepaired:
        if op.is_a(READ) and self.site.codes[op] == ["needs-vector-passes"]:
            op = next((user for user in op.result.users if user.is_a(WRITE)), op)
        if not op.is_a(WRITE) or not shape(op.operands[0]):
            return NotRepaired()
        value = op.operands[0]
        while (
            not is_tile(value) and value.op and (only_moves(value.op) or is_elementwise(value.op))
        ):
            value = value.op.operands[0]
        if reason := why_not_per_lane(Transfer(op)):
            return NotRepaired(reason)
        return op if is_tile(value) else NotRepaired()

    def rewrite(self, op: Operation, plan: Operation) -> None:
        self._stage_out(plan)


def _run_to_write(op: Operation) -> list[Operation]:
    """The ops from `op` to a write that alone takes what it gives, if there is one."""
    run = [op]
    while (user := run[-1].result.only_user) and user.block is op.block and len(run) < LONGEST_RUN:
        if user.is_a(WRITE) and user.operands[0] is run[-1].result:
            return [] if why_not_per_lane(Transfer(user)) else [*run, user]
        if not (is_elementwise(user) or only_moves(user)):
            break
        run.append(user)
    return []


class SplitEpilogue(_Staging):
    """Stores the fragments that an elementwise op takes, and lets the lanes run it on scalars."""

    name = "split-epilogue"
    answers = (
        *_BAD_ARITHMETIC,
        "ext-source-not-read",
        "ext-user-not-contract",
        "i8-signedness-unknown",
    )
    needs = "The op is elementwise"

    def match(self, op: Operation) -> Operation | NotRepaired:
        codes = self.site.codes[op]
        if op.is_a(READ) and "i8-signedness-unknown" in codes:
            op = next((user for user in op.result.users if user.is_a(*ELEMENTWISE)), op)
        elif "fragment-element-type" in codes:  # it speaks for every value of the type
            ops = (each for each in scope_of(op).walk() if each.is_a(*ELEMENTWISE))
            op = next(
                (o for o in reversed([*ops]) if is_tile(o.result) and not has_fragments(o)), op
            )
        if not is_elementwise(op) or not is_tile(op.result) or mask_around(op):
            return NotRepaired()
        if op.is_a(*INTEGER_EXTENSIONS) and factor_uses(op.result):
            return NotRepaired("a contract multiplies only integers that have 8 bits in memory")
        return NotRepaired() if _needs_no_fragment(op) and not _run_to_write(op) else op

    def rewrite(self, op: Operation, plan: Operation) -> None:
        self._take_over(plan)


class Edges(NamedTuple):
    leaving: list[Use]  # fragments that go to an op that takes none
    entering: list[Value]  # vectors that must become fragments


def _is_computed(value: Value) -> bool:
    """Whether it is a fragment, or may be one once preparation has folded what makes it."""
    op = value.op
    return is_fragment(value) or bool(
        _is_data(value) and op and (is_elementwise(op) or only_moves(op))
    )


def _fragment_uses(value: Value) -> list[Use]:
    """With the uses by ops that preparation may fold away."""
    return [
        (user, number)
        for user, number in value.ordered_uses()
        if user.is_a(*_TAKES_FRAGMENTS) or (len(user.results) == 1 and _is_computed(user.result))
    ]


class StageAround(Repair[Edges]):
    """Passes tiles through scratch at an argument, a call, a return or any other op."""

    name = "stage-around"
    answers = (
        *("unsupported-op", "yield-outside-loop", "loop-value-lost", "ext-source-not-read"),
        *_UNMAPPED,
    )
    tier = Tier.SCRATCH
    needs = "All lanes of a warp hold the same vector"

    def match(self, op: Operation) -> Edges | NotRepaired:
        if op.is_a(*_TAKES_FRAGMENTS, WRITE) and "yield-outside-loop" not in self.site.codes[op]:
            loop = op.parent.operands if op.is_a("scf.yield") and op.parent else ()
            starts = dict.fromkeys(initial_of(value) for value in (*op.operands, *loop))
            edges = Edges([], [value for value in starts if value.op is None and _is_data(value)])
        elif only_moves(op):  # unless it gives a tile again, which the lanes can put together
            leaves = is_fragment(op.operands[0]) and not first_tile(op)
            edges = Edges([(op, 0)] if leaves else [], [])
        elif (
            is_elementwise(op)
            or op.is_a(MASK)
            or op.has(Trait.CONSTANT)
            or _is_control_flow(op)
            or (op.has(Trait.TERMINATOR) and _is_control_flow(op.parent))
        ):
            return NotRepaired()
        else:
            uses = [(op, number) for number, value in enumerate(op.operands) if _is_computed(value)]
            edges = Edges(uses, [v for v in values_of(op) if _is_data(v) and _fragment_uses(v)])
        return edges if any(edges) else NotRepaired()

    def rewrite(self, op: Operation, plan: Edges) -> None:
        for use in plan.leaving:
            self.edit.redirect([use], ScratchTrip(self.site, op).through(op.operands[use[1]]))
        for value in plan.entering:
            uses, point = _fragment_uses(value) or value.ordered_uses(), first_after(value)
            assert point.block
            users = (outermost_in(point.block, user) or point for user, _ in uses)
            point = min(users, key=lambda user: user.place.offset)
            later = list(transposers(value, tensor_cores(self.site)))
            with self.edit.at(point):
                self.edit.redirect(uses, ScratchTrip(self.site, point).through(value, later))


class SinkWrite(Repair[Operation]):
    """Writes the result of a branch inside each of its arms."""

    name = "sink-write"
    answers = ("yield-outside-loop", "unsupported-op")
    tier = Tier.CODE
    needs = "The write is the next op, and the only user"

    def match(self, op: Operation) -> Operation | NotRepaired:
        branch = op.parent if op.has(Trait.TERMINATOR) else op
        write = branch.next if branch and branch.is_a(*_BRANCHES) else None
        if not branch or not write or not write.is_a(WRITE) or write.results:
            return NotRepaired()
        value, *others = write.operands
        alone = value.op is branch and value.only_user is write
        return write if alone and all(other.op is not branch for other in others) else NotRepaired()

    def rewrite(self, op: Operation, plan: Operation) -> None:
        value = plan.operands[0]
        branch = definer_of(value)
        for end in (block.terminator for block in branch.blocks()):
            operands = (end.operands[branch.results.index(value)], *plan.operands[1:])
            copy = Operation(WRITE, operands, (), plan.attrs)
            copy.spelling = plan.spelling
            with self.edit.at(end):
                self.edit.insert(copy, origin=plan)
        self.edit.remove(plan)
        self.edit.drop_results(branch, [value])


class CarryInScratch(Repair[Operation]):
    """Keeps the tiles that a loop carries, or that a branch gives, in scratch instead."""

    name = "carry-in-scratch"
    answers = (
        *("unsupported-op", "yield-outside-loop", "loop-value-lost", "loop-unsigned-dropped"),
        *(*_UNMAPPED, *RANKS, "write-rank", "i8-signedness-unknown"),
    )
    tier = Tier.LAST_RESORT
    needs = "All lanes of a warp take the same path"

    def match(self, op: Operation) -> Operation | NotRepaired:
        # A loop that carries a fragment pulls each op on vectors that is directly in it.
        for each in filter(None, (op, op.parent)):
            if _is_control_flow(each) and any(map(_is_data, each.results)):
                return each
        return NotRepaired()

    def rewrite(self, op: Operation, plan: Operation) -> None:
        edit, results = self.edit, list(filter(_is_data, plan.results))
        ends, after = [block.terminator for block in plan.blocks()], first_after(plan.result)
        outer = ScratchTrip(self.site, plan)
        with edit.at(plan):
            slots = [
                outer.scratch.slot(v.type_as(VectorType), plan, [*ends, after]) for v in results
            ]

        def beside(point: Operation) -> ScratchTrip:
            return ScratchTrip(self.site, point, outer.scratch)

        for result, slot in zip(results, slots, strict=True):
            type, position = result.type_as(VectorType), plan.results.index(result)
            if plan.has(Trait.LOOP):
                initial, argument, _ = carried(plan)[position]
                beside(plan).put(initial, slot)
                top = first_after(argument)
                loaded = beside(top).get(slot, type, derived(argument.name, "held"))
                edit.supersede(argument, loaded)
            edit.supersede(result, beside(after).get(slot, type, derived(result.name, "held")))
        for end in ends:
            for result, slot in zip(results, slots, strict=True):
                beside(end).put(end.operands[plan.results.index(result)], slot)
        edit.drop_results(plan, results)
