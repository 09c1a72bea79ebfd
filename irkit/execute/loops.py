"""Runs the iterations of a loop or the blocks of a grid: in batches, in order, or a sample."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from irkit.execute.batches import MOST_ITERATIONS, Abandoned, Batch, captured_by, side_by_side
from irkit.execute.faults import OverBudget, Undefined, Unsupported
from irkit.execute.footprints import Footprint, Marks
from irkit.execute.machine import Machine
from irkit.execute.memory import View
from irkit.execute.numbers import Array
from irkit.execute.sampling import Nesting, sample_of, work_of
from irkit.execute.values import Index
from irkit.ir.core import Operation, Value

_LEAST_BATCH = 3
_BATCH_ELEMENTS = 2**17  # in one value; larger ones fall out of the processor's cache
_MOST_NUMBERS = 2**24
_SAMPLED_TILE = 16 * 16

# From the counters of an iteration to the arguments of the body, but for those it carries.
Enter = Callable[[list[Index]], list[Any]]


def _point(ranges: Sequence[range], number: Index) -> list[Index]:
    point = []
    for each in reversed(ranges):
        number, place = divmod(number, len(each))
        point.append(each.start + place * each.step)
    return point[::-1]


class Loop:
    """`op` is a loop, a `gpu.launch` or a kernel. `carries` says that its body yields values."""

    def __init__(self, op: Operation, machine: Machine, carries: bool = False) -> None:
        self._op, self._machine, self._carries = op, machine, carries
        self._body = machine.body(op.regions[0])
        self._written: set[str] = set()
        self._never_batches = carries or machine.observe is not None

    @cached_property
    def _captured(self) -> list[Value]:
        return captured_by([self._op])

    @cached_property
    def _footprint(self) -> Footprint | None:
        return Footprint.of(self._op, self._machine, self._carries)

    @cached_property
    def _largest(self) -> int:
        """Elements in the largest value of the body, over the lanes of one warp."""
        ops = list(self._op.walk())
        size = max((self._machine.size_of((*op.operands, *op.results)) for op in ops), default=1)
        by_lane = any(op.is_a("gpu.lane_id", "gpu.thread_id") and op.result.uses for op in ops)
        return max(size, 1, 8 * self._machine.launch.subgroup_size if by_lane else 1)

    def run(self, ranges: Sequence[range], enter: Enter, carried: list[Any]) -> list[Any]:
        """Gives what the last iteration yields."""
        machine = self._machine
        total = math.prod(max(-((each.start - each.stop) // each.step), 0) for each in ranges)
        if not total:
            return carried
        if machine.sampling and _LEAST_BATCH < total <= _MOST_NUMBERS:
            is_long = total * work_of(self._op, machine) > machine.sampling.least_work
            if is_long and self._footprint:
                results = self._run_sample(self._footprint, ranges, enter, carried)
                if results is not None:
                    return results
        if total > machine.budget.limit * _LEAST_BATCH:
            raise machine.budget.exhausted()
        return self._run_all(ranges, range(total), enter, carried)

    def _run_all(
        self,
        ranges: Sequence[range],
        numbers: Sequence[int],
        enter: Enter,
        carried: list[Any],
        before_each: Callable[[int, list[Any]], list[Any]] | None = None,
    ) -> list[Any]:
        machine, done = self._machine, 0
        budget, first_step = machine.budget, machine.budget.steps
        while done < len(numbers):
            if before_each:
                carried = before_each(done, carried)
            size, steps = len(numbers) - done, budget.steps
            if size >= _LEAST_BATCH and self._may_batch() and self._room() >= _LEAST_BATCH:
                size = min(size, self._room())
                if self._run_batch(ranges, np.asarray(numbers[done : done + size]), enter):
                    done += size
                else:
                    first_step += budget.steps - steps  # that says nothing of the rest
            else:
                arguments = enter(_point(ranges, numbers[done]))
                results = self._body([*arguments, *carried])
                carried, done = results if self._carries else carried, done + 1
            budget.foresee(first_step, done, len(numbers))
        return carried

    def _may_batch(self) -> bool:
        if self._never_batches or self._op in self._machine.ordered:
            return False
        # Spare the attempt where it is bound to fail.
        footprint = self._footprint
        self._never_batches = bool(footprint and (footprint.uses_scratch or not footprint.axes))
        return not self._never_batches

    def _room(self) -> int:
        return min(_BATCH_ELEMENTS // (self._largest * self._machine.threads.rows), MOST_ITERATIONS)

    @contextmanager
    def _entered(self, ranges: Sequence[range], numbers: Array, enter: Enter) -> Iterator[Any]:
        point = _point(ranges, numbers)
        with side_by_side(self._machine, numbers.size, point, self._captured) as counters:
            yield enter(counters)

    def _run_batch(self, ranges: Sequence[range], numbers: Array, enter: Enter) -> bool:
        """If it fails it leaves no trace. A fault is then met again in order, and worded there."""
        machine = self._machine
        for root in self._footprint.targets if self._footprint else ():
            if isinstance(view := machine.values.get(root), View):
                self._written.add(view.buffer.name)
        batch = Batch(numbers.size, machine.threads.rows, self._written)
        machine.batches.append(batch)
        try:
            with self._entered(ranges, numbers, enter) as arguments:
                self._body(arguments)
            return True
        except Abandoned as reason:
            if reason.batch is not batch:
                raise
            if not reason.may_retry:
                machine.ordered.add(self._op)
        except Unsupported:
            self._never_batches = True
        except (Undefined, ZeroDivisionError, OverflowError):
            if machine.batches[1:]:
                raise
            machine.ordered.add(self._op)
        except OverBudget:
            if machine.budget.is_spent:
                raise
            machine.ordered.add(self._op)
        finally:
            machine.batches.pop()
        batch.undo()
        return False

    def _run_sample(
        self, footprint: Footprint, ranges: Sequence[range], enter: Enter, carried: list[Any]
    ) -> list[Any] | None:
        """Run some iterations, and mark what the others write as not computed."""
        machine = self._machine
        assert machine.sampling
        around, work = machine.nesting, work_of(self._op, machine)
        # A few scalars would show few faults, and a batch of them costs no more than one tile.
        width = math.isqrt(_SAMPLED_TILE // self._largest) if self._may_batch() else 1
        picked = sample_of(
            ranges,
            footprint.axes,
            machine.sampling,
            around,
            footprint.uses_scratch,
            work,
            width or 1,
        )
        if picked.all():
            return None
        marks = Marks(machine, carried, self._op.results if self._carries else ())
        try:
            marks.cover(footprint.scratch())
            left_out, room = np.flatnonzero(~picked), max(self._room(), 1)
            chunks = [left_out[first : first + room] for first in range(0, left_out.size, room)]
            while chunks:
                numbers = chunks.pop()
                try:
                    with marks.recording(), self._entered(ranges, numbers, enter) as arguments:
                        footprint.run([*arguments, *marks.tensors])
                except Undefined:  # find one iteration with a fault, and run it in full
                    if numbers.size > 1:
                        chunks += np.array_split(numbers, 2)
                    else:
                        picked[numbers] = True
                        self._run_all(ranges, numbers.tolist(), enter, carried)
        except Unsupported:
            self._footprint = None
            return None
        sample = np.flatnonzero(picked).tolist()
        axes = around.axes + sum(len(each) > 1 for each in ranges)

        def before_each(done: int, carried: list[Any]) -> list[Any]:
            place = 0 if not done else 2 if done == len(sample) - 1 else 1
            machine.nesting = Nesting(axes, place if around.place is None else around.place)
            follows = done and sample[done] == sample[done - 1] + 1
            return carried if follows else marks.apply(carried)

        try:
            carried = self._run_all(ranges, sample, enter, carried, before_each)
        finally:
            machine.nesting = around
        return carried if picked[-1] else marks.apply(carried)
