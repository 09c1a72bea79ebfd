"""Whether a value or a branch is the same for all lanes of a warp.

A value can differ only if it depends on a thread's id. For such a value this module puts in the ids
of a few lanes of each warp, and compares the linear forms that result. In a block of 64 threads,
`16 * block_id + thread_id.x floordiv 32` is `16 b + 1` for both threads 32 and 63, so it is
uniform. `thread_id.x < 40` is 1 for the first of them and 0 for the second, so it is not.
"""

import math
import operator
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.calls import Calls
from irkit.analysis.control_flow import deciding_branches, passed_to
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.launches import Blocks, Sizes
from irkit.analysis.linear import Linear, Variable
from irkit.analysis.reachability import search
from irkit.analysis.threads import ThreadId, ids_of, mapped_counters
from irkit.dialects.affine.sets import constraints_of
from irkit.dialects.arith.ops import INTEGER_PREDICATES
from irkit.dialects.hardware import MOST_THREADS, is_workgroup
from irkit.dialects.scf import loop_ranges
from irkit.ir.attributes import Number, last_word_of
from irkit.ir.core import Block, Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import (
    carried,
    definer_of,
    successors_of,
    values_of,
)
from irkit.ir.types import I1, MemRefType

_SAME_BUFFER = ("memref.subview", "memref.cast", "memref.expand_shape", "memref.collapse_shape")
_LOOPS = ("scf.for", "scf.parallel", "scf.forall", "affine.for")
_ATOMICS = ("memref.atomic_rmw", "memref.generic_atomic_rmw", "llvm.atomicrmw")
_STORES = ("memref.store", "affine.store")
_BITWISE: dict[str, Callable[[int, int], int]] = {
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
}
# For a comparison of a with b: the sign and the number that make it `sign * (a - b) + number < 0`.
_BELOW = {"lt": (1, 0), "le": (1, -1), "gt": (-1, 0), "ge": (-1, -1)}
_PREDICATES = {">=": "sge", "<=": "sle", "==": "eq"}


class Divergence(NamedTuple):
    """`op` defines a value, or takes a way, that two threads of one warp do not agree on."""

    op: Operation
    threads: tuple[Sizes, Sizes]  # the x, y and z of each


class Uniformity:
    def __init__(
        self, root: Operation, calls: Calls, blocks_of: Callable[[Operation], Blocks], lanes: int
    ) -> None:
        self._calls, self.blocks_of, self._lanes = calls, blocks_of, lanes
        self._ids = {id.value: id for op in root.walk() for id in ids_of(op)}
        per_lane = [value for value, id in self._ids.items() if not id.kind.startswith("warp")]
        per_lane += (each for op in root.walk() if op.name in _ATOMICS for each in op.results)
        self._dependent = search(per_lane, self._computed_from)
        self._deciding = cache(lambda block: list(deciding_branches(block)))
        self.constraints_of = cache(constraints_of)
        self._common = IndexAnalysis()
        self._warps: dict[Sizes, list[list[_Thread]]] = {}
        self._branches: dict[Block, Divergence | None] = {}

    def of_value(self, value: Value, user: Operation) -> Divergence | None:
        """How `value` differs between the lanes that run `user`, if it does."""
        if value not in self._dependent:
            return None
        return self._compare(definer_of(value), user, lambda thread: thread.of(value))

    def of_branches(self, op: Operation) -> Divergence | None:
        """A branch or a loop that takes only some lanes of a warp to `op`, if there is one."""
        if not (self._dependent and op.block):
            return None
        if op.block not in self._branches:
            self._branches[op.block] = None  # which ends a recursion
            self._branches[op.block] = next(filter(None, self._ways_into(op.block, op)), None)
        return self._branches[op.block]

    def last_thread_may_run(self, op: Operation, sizes: Sizes) -> bool:
        """False if a branch keeps the last thread of such a block away from `op`."""
        thread = _Thread(self, sizes, math.prod(sizes) - 1)
        for inner in (op, *op.ancestors()):
            if (branch := inner.parent) and branch.is_a("scf.if", "affine.if") and inner.block:
                taken = thread.condition_of(branch).number
                if taken is not None and bool(taken) != (inner.block.region is branch.regions[0]):
                    return False
            for jump in self._deciding(inner.block) if inner.block else ():
                taken = thread.of(jump.operands[0]).number if jump.is_a("cf.cond_br") else None
                way = jump.successors[0 if taken else 1]
                if taken is not None and inner.block not in search([way], successors_of):
                    return False
        return True

    def _ways_into(self, block: Block, op: Operation) -> Iterator[Divergence | None]:
        parent = block.region.parent
        for branch in self._deciding(block):
            yield self._condition(branch, op) or self.of_branches(branch)
        if parent.symbol:
            calls = (call for call in self._calls.to(parent) if call.is_a("func.call"))
            yield from map(self.of_branches, calls)
            return
        if parent.is_a("scf.if", "scf.index_switch"):
            yield self._condition(parent, op)
        elif parent.is_a("affine.if") and not self._dependent.keys().isdisjoint(parent.operands):
            yield self._compare(parent, op, lambda thread: thread.condition_of(parent))
        elif parent.is_a("scf.while"):
            yield self._condition(parent.body.terminator, op)
        elif parent.is_a(*_LOOPS) and not self._dependent.keys().isdisjoint(values_of(parent)):
            yield self._compare(parent, op, lambda thread: thread.steps_in(parent))
        if not parent.is_a("gpu.launch"):
            yield self.of_branches(parent)

    def _condition(self, branch: Operation, op: Operation) -> Divergence | None:
        found = self.of_value(branch.operands[0], op)
        return found and found._replace(op=branch)

    def _compare(
        self, cause: Operation, op: Operation, ask: Callable[["_Thread"], object]
    ) -> Divergence | None:
        def in_block(sizes: Sizes) -> Divergence | None:
            for first, *others in self._sample(sizes):
                for other in others:
                    if ask(other) != ask(first):
                        return Divergence(cause, (first.position, other.position))
            return None

        # Where the IR leaves a size open, the author may have had any of the usual ones in mind.
        for stated in [each.sizes for each in self.blocks_of(op).sizes] or [(0, 0, 0)]:
            found = [in_block(sizes) for sizes in self._usual_sizes(stated, op)]
            if all(found):
                return found[0]
        return None

    def _usual_sizes(self, stated: Sizes, op: Operation) -> list[Sizes]:
        blocks, lanes = self.blocks_of(op), self._lanes
        loops = [id for loop in op.ancestors() for id in mapped_counters(loop)]
        mapped = {id.axis: id.bound for id in loops if id.kind == "thread"}
        has_rows = any(id.axis == "y" and id.kind != "size" for id in blocks.ids)
        widths = [4 * lanes, lanes, *([lanes // 2, lanes // 4] if has_rows else [])]
        if width := mapped.get("x"):
            widths = [width if "y" in mapped else width + -width % lanes]
        found = []
        for x in [stated[0]] if stated[0] else [min(w, blocks.bound("x") or w) for w in widths]:
            y = stated[1] or mapped.get("y") or min(max(2, 2 * lanes // x), blocks.bound("y") or 64)
            found.append((x, y, stated[2] or mapped.get("z") or min(2, blocks.bound("z") or 2)))
        return list(dict.fromkeys(found))

    def _sample(self, sizes: Sizes) -> list[list["_Thread"]]:
        """Of the first warp all lanes; of each other the first two and the last."""
        if sizes not in self._warps:
            threads, lanes = min(math.prod(sizes), MOST_THREADS), self._lanes
            warps = [
                range(start, min(start + lanes, threads)) for start in range(0, threads, lanes)
            ]
            samples = [warps[0], *([*warp[:2], warp[-1]] for warp in warps[1:])]
            self._warps[sizes] = [[_Thread(self, sizes, n) for n in each] for each in samples]
        return self._warps[sizes]

    def _computed_from(self, value: Value) -> Iterator[Value]:
        """All that may depend on `value`, and some that does not."""
        for user, _ in value.uses:
            yield from values_of(user)
            if user.successors and user.block:  # a condition also chooses what later blocks get
                later = user.block.region.blocks[1:]
                yield from (argument for block in later for argument in block.arguments)
            if user.is_a(*_STORES) and (own := _own_memory(user.operands[1])):
                yield own
            for function in self._calls.targets_of(user) if user.is_a("func.call") else ():
                yield from (argument for block in function.blocks() for argument in block.arguments)
            if user.has(Trait.TERMINATOR) and (parent := user.parent):
                holders = self._calls.to(parent) if parent.symbol else [parent]
                yield from (each for holder in holders for each in values_of(holder))

    def _sources_of(self, value: Value) -> list[Value]:
        """The values of which `value` is a function. If it is just handed on, there is one."""
        op = definer_of(value)
        if op.definition is None:
            return []  # it may well be a reduction over the warp
        if op.is_a("gpu.shuffle") and last_word_of(op.attrs["mode"]) == "idx":
            return list(op.operands[1:])
        if op.is_a("func.call"):
            ends = (b.last for f in self._calls.targets_of(op) for b in f.blocks() if b.last)
            position = op.results.index(value)
            returns = (end for end in ends if end.is_a("func.return"))
            return self._joined(
                [(end, each) for end in returns for each in end.operands[position : position + 1]]
            )
        if op.is_a("memref.load", "affine.load") and (own := _own_memory(op.operands[0])):
            stores = [user for user in own.users if user.is_a(*_STORES)]
            # With several stores, the load may well get only what a uniform one has left.
            return [*op.operands, *(stores[0].operands[:1] if len(stores) == 1 else ())]
        if op.is_a("scf.while"):
            before, after = op.blocks()
            if value.owner is before:
                position = before.arguments.index(value)
                return [op.operands[position], after.terminator.operands[position]]
            test, *passed = before.terminator.operands
            if value.op:
                return [passed[op.results.index(value)], test]
            return [passed[after.arguments.index(value)]]
        if isinstance(block := value.owner, Block):
            position = block.arguments.index(value)
            if block is not block.region.blocks[0]:
                return self._joined([(end, each[position]) for end, each in passed_to(block)])
            if op.symbol:
                calls = (call for call in self._calls.to(op) if call.is_a("func.call"))
                return [each for call in calls for each in call.operands[position : position + 1]]
        if op.has(Trait.LOOP):
            bounds = list(op.operands[: len(op.operands) - len(op.results)])
            for each, given in zip(carried(op), op.body.terminator.operands, strict=False):
                if value in (each.argument, each.result):
                    return [each.initial, given, *(bounds if value.op else ())]
            return bounds
        if op.is_a("scf.if", "scf.index_switch", "affine.if"):
            position = op.results.index(value)
            return [*op.operands, *(b.terminator.operands[position] for b in op.blocks())]
        return list(op.operands)

    def _joined(self, ways: Sequence[tuple[Operation, Value]]) -> list[Value]:
        """What several terminators hand to one value, and the conditions that choose among them."""
        values = list(dict.fromkeys(value for _, value in ways))
        if len(values) < 2:
            return values
        branches = [end for end, _ in ways if end.is_a("cf.cond_br")]
        branches += (each for end, _ in ways if end.block for each in self._deciding(end.block))
        return [*values, *(branch.operands[0] for branch in branches)]


def _own_memory(buffer: Value) -> Value | None:
    """The allocation, if each thread has one of its own."""
    own = allocation_of(buffer)
    return own if own.defined_by("memref.alloca") and not is_workgroup(own.type) else None


class _Thread(IndexAnalysis):
    """The forms as one thread sees them. What it cannot work out is a variable that all threads
    share if they compute it from equal forms. Nothing is taken to wrap or to be negative.
    """

    def __init__(self, whole: Uniformity, sizes: Sizes, number: int) -> None:
        super().__init__()
        self._whole, self._sizes, self._number = whole, sizes, number
        self.arithmetic = whole._common.arithmetic
        self.position = (
            number % sizes[0],
            number // sizes[0] % sizes[1],
            number // (sizes[0] * sizes[1]),
        )
        self._steps: dict[Value, Linear] = {}

    def steps_in(self, loop: Operation) -> list[Linear]:
        """How often it runs the body, for each counter."""
        counters = loop.body.arguments[: len(loop_ranges(loop)) or 1]
        for counter in counters:
            self.of(counter)
        return [self._steps[counter] for counter in counters if counter in self._steps]

    def condition_of(self, branch: Operation) -> Linear:
        """Of an `scf.if` or an `affine.if`: 1 if it holds, and 0 if not."""
        if branch.is_a("scf.if"):
            return self.of(branch.operands[0])
        if not (constraints := self._whole.constraints_of(branch)):
            return self.arithmetic.variable((branch, *map(self.of, branch.operands)))
        differences = self._results_of(constraints[0], branch.operands)
        holds = Linear(1)
        for difference, relation in zip(differences, constraints[1], strict=True):
            holds = self.arithmetic.mul(holds, self._compared(_PREDICATES[relation], difference))
        return holds

    def _inputs_of(self, value: Value) -> list[Value]:
        return self._whole._sources_of(value) if value in self._whole._dependent else []

    def _unknown(self, value: Value) -> Linear:
        return self.arithmetic.variable(value)

    def _in_width(self, form: Linear, op: Operation, width: int) -> Linear:
        return form

    def _computed(self, op: Operation, kind: str, is_unsigned: bool) -> Linear | None:
        return super()._computed(op, kind, False)

    def _define(self, value: Value) -> Linear:
        if value not in self._whole._dependent:
            return self._whole._common.of(value)
        op, id = definer_of(value), self._whole._ids.get(value)
        if id and not op.is_a("scf.forall", "scf.parallel"):
            return self._id(id)
        if op.is_a("gpu.launch"):
            return self._whole._common.of(value)
        if op.name in _ATOMICS:
            return self.arithmetic.variable((value, self._number))
        sources = tuple(map(self.of, self._inputs_of(value)))
        if op.is_a("affine.if"):
            sources = (self.condition_of(op), *sources[len(op.operands) :])
        if len(sources) == 1 and (not value.op or op.is_a("func.call")) and not op.has(Trait.LOOP):
            return sources[0]
        form = self._decided(op, sources)
        if not form and (op.is_a(*_SAME_BUFFER) or not isinstance(value.type, MemRefType)):
            form = super()._define(value)
        is_known = form and form != self._unknown(value)
        return form if form and is_known else self.arithmetic.variable((value, sources))

    def _id(self, id: ThreadId) -> Linear:
        if id.kind == "lane":
            return Linear(self._number % self._whole._lanes)
        if id.kind == "warp":
            return Linear(self._number // self._whole._lanes)
        axis = "xyz".find(id.axis)
        if id.kind == "size":
            return Linear(self._sizes[axis])
        block = self.arithmetic.variable(id.axis, lambda: Variable(low=0))
        return (block * self._sizes[axis] if id.kind == "global" else Linear()) + self.position[
            axis
        ]

    def _counter(self, value: Value, lower: Linear, upper: Linear, step: Linear) -> Linear:
        steps, id = self.arithmetic.ceildiv(upper - lower, step), self._whole._ids.get(value)
        if id and id.kind in ("thread", "lane"):
            number = self._mapped_step(id)
            self._steps[value] = self._is_negative(Linear(number) - steps)
            return lower + step * number
        self._steps[value] = self.arithmetic.max(steps, Linear())
        taken = self.arithmetic.variable((value, "step"), lambda: Variable(low=0))
        return lower + self.arithmetic.mul(step, taken)

    def _mapped_step(self, id: ThreadId) -> int:
        """Which step of a mapped loop is this thread's."""
        if id.axis in ("x", "y", "z"):
            return self.position["xyz".index(id.axis)]
        others = mapped_counters(definer_of(id.value))
        number = self._number % self._whole._lanes if id.kind == "lane" else self._number
        number //= math.prod(other.bound or 1 for other in others if other.axis < id.axis)
        is_outermost = all(other.axis <= id.axis for other in others)
        return number if is_outermost or not id.bound else number % id.bound

    def _is_negative(self, form: Linear) -> Linear:
        if form.maximum() < 0 or form.minimum() >= 0:
            return Linear(int(form.maximum() < 0))
        # `128 b + 5 < 0` and `128 b + 6 < 0` both come down to `b < 0`.
        return self.arithmetic.variable(("<", form.split(form.step)[0]), lambda: Variable(0, 1))

    def _compared(self, predicate: str, difference: Linear) -> Linear:
        if below := _BELOW.get(predicate[1:]):
            return self._is_negative(difference * below[0] + below[1])
        is_equal = self._is_negative(difference - 1) - self._is_negative(difference)
        return is_equal if predicate == "eq" else Linear(1) - is_equal

    def _decided(self, op: Operation, operands: Sequence[Linear]) -> Linear | None:
        """Comparisons, and operations on bits, which have no linear form in general."""
        if op.is_a("arith.cmpi", "index.cmp"):
            predicate = (
                INTEGER_PREDICATES[op.attr("predicate", Number).integer]
                if op.is_a("arith.cmpi")
                else last_word_of(op.attrs["pred"])
            )
            return self._compared(predicate, operands[0] - operands[1])
        if op.is_a("arith.andi", "arith.ori", "arith.xori"):
            left, right = (form.number for form in operands)
            if left is not None and right is not None:
                # True is 1 here, but -1 as a constant of type i1.
                number = _BITWISE[op.name.removeprefix("arith.")](left, right)
                return Linear(number % 2 if op.result.type == I1 else number)
            if op.is_a("arith.andi") and 0 in (left, right):
                return Linear()
        return None
