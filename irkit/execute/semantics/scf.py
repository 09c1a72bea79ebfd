"""Loops and branches. Where threads disagree, each way runs with the others masked."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from irkit.dialects.scf import loop_ranges
from irkit.execute.faults import OverBudget, Undefined, Unsupported
from irkit.execute.loops import Loop
from irkit.execute.machine import Body, Machine, semantics
from irkit.execute.memory import larger, tensor_of, view_of
from irkit.execute.numbers import Function, fitter, signed, unsigned
from irkit.execute.semantics.merging import merged
from irkit.execute.values import Index, Lanes, of_index
from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation
from irkit.ir.effects import must_stay
from irkit.ir.types import INDEX


def branch(machine: Machine, condition: Index, if_true: Body, if_false: Body) -> list[Any]:
    if isinstance(condition, int):
        return (if_true if condition else if_false)([])
    outcomes = []
    for taking, body in ((condition, if_true), (~condition, if_false)):
        if machine.threads.among_active(taking).any():
            with machine.threads.only(taking):
                outcomes.append(body([]))
    return [merged(condition, *pair) for pair in zip(outcomes[0], outcomes[-1], strict=True)]


def _same(one: Any, other: Any) -> bool:
    if not isinstance(one, Lanes):
        return one is other
    parts = ((one.data, other.data), (one.poisoned, other.poisoned))
    return all(a.shape == b.shape and a.tobytes() == b.tobytes() for a, b in parts)


def counted_loop(op: Operation, machine: Machine) -> Function:
    """A function of the bounds, the step and the initial values."""
    body, counter = machine.body(op.regions[0]), op.body.arguments[0]
    fit, loop = fitter(counter.type), Loop(op, machine, carries=bool(op.results))
    # If every trip does the same, one that changes nothing is as good as the last.
    repeats = not counter.uses and not must_stay(op)

    def count(index: Index) -> Lanes:
        if isinstance(index, int):
            index = (index + 2**63) % 2**64 - 2**63
        return of_index(index) if counter.type == INDEX else of_index(index).moved(fit)

    def run(lower: Index, upper: Index, step: Index, carried: list[Any]) -> list[Any]:
        threads, budget = machine.threads, machine.budget
        if not isinstance(step, int) or step <= 0:
            threads.forbid(np.atleast_2d(step <= 0), "the step of this loop is not positive")
        trips = -((lower - upper) // larger(step, 1))
        if not isinstance(trips, int):
            for trip in itertools.count():
                if not threads.among_active(going := trips > trip).any():
                    return carried
                with threads.only(going):
                    new = body([count(lower + trip * step), *carried])
                carried = [merged(going, *pair) for pair in zip(new, carried, strict=True)]
        if not (repeats and trips > budget.limit - budget.steps):
            return loop.run([range(lower, upper, step)], lambda point: [count(*point)], carried)
        for trip in range(trips):
            old, carried = carried, body([count(lower + trip * step), *carried])
            if all(map(_same, old, carried)):
                break
        return carried

    return run


@semantics("scf", "for")
def _for(op: Operation, machine: Machine) -> Function:
    loop, type = counted_loop(op, machine), op.operands[0].type
    read: Function = (lambda data: unsigned(data, type)) if "unsignedCmp" in op.attrs else signed

    def bound(value: Lanes) -> Index:
        index = machine.threads.index(Lanes(read(value.data), value.poison), "a loop bound")
        return index if isinstance(index, int) else index.astype(np.int64)

    return lambda *operands: loop(*map(bound, operands[:3]), list(operands[3:]))


@semantics("scf", "if")
def _if(op: Operation, machine: Machine) -> Function:
    bodies = list(map(machine.body, op.regions))
    return lambda condition: branch(
        machine, machine.threads.index(condition, "a condition"), *bodies
    )


@semantics("scf", "index_switch")
def _switch(op: Operation, machine: Machine) -> Function:
    default, *bodies = map(machine.body, op.regions)
    cases = list(zip(op.attr("cases", IntArray).values, bodies, strict=True))

    def choose(value: Index, first: int) -> list[Any]:
        taken = (number for number in range(first, len(cases)) if np.any(value == cases[number][0]))
        if (number := next(taken, None)) is None:
            return default([])
        case, body = cases[number]
        return branch(machine, value == case, body, lambda _: choose(value, number + 1))

    return lambda value: choose(machine.threads.index(value), 0)


@semantics("scf", "while")
def _while(op: Operation, machine: Machine) -> Function:
    before, after = map(machine.body, op.regions)
    idle = not must_stay(op)

    def run(*carried: Any) -> list[Any]:
        threads = machine.threads
        condition, *results = before(carried)
        while isinstance(going := threads.index(condition, "a condition"), int):
            if not going:
                return results
            old, (condition, *results) = results, before(after(results))
            if idle and condition.data.all() and all(map(_same, old, results)):
                raise OverBudget(
                    "this loop never ends, so the run would go past the execution budget",
                    op.place,
                    "a trip changes nothing that its condition depends on",
                )
        while threads.among_active(going).any():
            with threads.only(going):
                condition, *new = before(after(results))
                still = threads.defined(condition, "a condition")
            results = [merged(going, *pair) for pair in zip(new, results, strict=True)]
            going = going & still
        return results

    return run


@semantics("scf", "execute_region")
@semantics("memref", "alloca_scope")
def _region(op: Operation, machine: Machine) -> Function:
    body = machine.body(op.regions[0])
    return lambda: body([])


def _ranges(op: Operation, machine: Machine) -> list[range]:
    ranges = [machine.indices(bounds) for bounds in loop_ranges(op)]
    if not all(isinstance(number, int) for triple in ranges for number in triple):
        raise Unsupported("irkit cannot run a parallel loop whose bounds depend on the thread")
    if any(step <= 0 for _, _, step in ranges):
        raise Undefined("the step of this loop is not positive")
    return [range(*triple) for triple in ranges]


def _counters(point: Sequence[Index]) -> list[Lanes]:
    return list(map(of_index, point))


@semantics("scf", "parallel")
def _parallel(op: Operation, machine: Machine) -> Function:
    body, loop = machine.body(op.regions[0]), Loop(op, machine)
    reducers = list(map(machine.body, op.body.terminator.regions))

    def run(*_: Any) -> list[Any]:
        ranges = _ranges(op, machine)
        if not reducers:
            return loop.run(ranges, _counters, [])
        if any(len(each) > machine.budget.limit for each in ranges):
            raise machine.budget.exhausted()
        totals = [machine.values[value] for value in op.group("inits")]
        for point in itertools.product(*ranges):
            triples = zip(reducers, totals, body(_counters(point)), strict=True)
            totals = [reduce([total, term])[0] for reduce, total, term in triples]
        return totals

    return run


@semantics("scf", "forall")
def _forall(op: Operation, machine: Machine) -> Function:
    """Every iteration sees the shared outputs as they were before the loop."""
    loop, shared = Loop(op, machine), op.body.arguments[len(loop_ranges(op)) :]

    def run(*_: Any) -> list[Any]:
        if op.results:
            machine.threads.require_order("a forall on tensors")
        inits = [machine.values[value] for value in op.group("inits")]
        views = [view_of(*pair, machine.vscale) for pair in zip(inits, shared, strict=True)]
        machine.destinations.update(zip(shared, views, strict=True))
        loop.run(_ranges(op, machine), lambda point: [*_counters(point), *inits], [])
        machine.has_read_skipped |= any(view.buffer.history is not None for view in views)
        return list(map(tensor_of, views))

    return run
