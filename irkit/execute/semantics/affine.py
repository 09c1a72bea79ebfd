"""The affine dialect."""

from functools import lru_cache, reduce
from typing import Any

import numpy as np

from irkit.dialects.affine.sets import constraints_of
from irkit.dialects.shared import mixed
from irkit.execute.access import load, store, window
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import evaluate, larger, smaller
from irkit.execute.numbers import Function
from irkit.execute.semantics.scf import branch, counted_loop
from irkit.execute.values import Lanes, any_poison, compact, of_index
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Number
from irkit.ir.core import Operation

_REMEMBERED = 64


@semantics("affine", "apply min max")
def _apply(op: Operation, machine: Machine) -> Function:
    map, pick = op.attr("map", AffineMap), smaller if op.name == "affine.min" else larger

    # In a loop, a map of the lane meets the same few values again and again.
    @lru_cache(maxsize=_REMEMBERED)
    def run(*operands: Lanes) -> Lanes:
        indices = [x.data.item() if x.data.size == 1 else x.data for x in operands]
        result = reduce(pick, [evaluate(each, map, indices) for each in map.results])
        if (poison := any_poison(operands)) is not None:
            return Lanes(result + np.zeros(poison.shape, np.int64), poison)
        return of_index(result if isinstance(result, int) else compact(result))

    return lambda *operands: (run.__wrapped__ if machine.batches else run)(*operands)


@semantics("affine", "for")
def _for(op: Operation, machine: Machine) -> Function:
    loop, step = counted_loop(op, machine), op.attr("step", Number).integer

    def run(*operands: Any) -> Any:
        lower = machine.applied(op.attr("lowerBoundMap", AffineMap), op.group("lower"))
        upper = machine.applied(op.attr("upperBoundMap", AffineMap), op.group("upper"))
        carried = list(operands[len(operands) - len(op.results) :])
        return loop(reduce(larger, lower), reduce(smaller, upper), step, carried)

    return run


@semantics("affine", "if")
def _if(op: Operation, machine: Machine) -> Function:
    if not (constraints := constraints_of(op)):
        raise Unsupported("irkit cannot read the condition of this `affine.if`")
    map, relations = constraints
    bodies = [machine.body(region) for region in op.regions]

    def run(*_: Lanes) -> list[Any]:
        holds: Any = True
        for relation, x in zip(relations, machine.applied(map, op.operands), strict=True):
            holds = holds & {">=": x >= 0, "<=": x <= 0, "==": x == 0}[relation]
        return branch(machine, holds, *bodies)

    return run


@semantics("affine", "load store vector_load vector_store")
def _access(op: Operation, machine: Machine) -> Function:
    map, base, indices = op.attr("map", AffineMap), op.operand("base"), op.group("indices")
    shape = machine.shape((op.results or op.operands)[0]) if "vector" in op.name else ()

    def run(first: Any, *_: Any) -> Any:
        access = window(machine, machine.values[base], machine.applied(map, indices), shape)
        return load(machine, access) if op.results else store(machine, access, first)

    return run


@semantics("affine", "delinearize_index")
def _delinearize(op: Operation, machine: Machine) -> Function:
    basis = mixed(op, "basis", "static_basis")[::-1][: len(op.results) - 1]

    def run(linear: Lanes, *_: Lanes) -> list[Lanes]:
        rest, parts = machine.threads.index(linear), []
        for size in machine.indices(basis):
            rest, part = divmod(rest, size)
            parts.append(part)
        return [of_index(part) for part in (rest, *parts[::-1])]

    return run


@semantics("affine", "linearize_index")
def _linearize(op: Operation, machine: Machine) -> Function:
    parts, basis = op.group("parts"), mixed(op, "basis", "static_basis")

    def run(*_: Lanes) -> Lanes:
        linear, *rest = machine.indices(parts) or [0]
        for size, part in zip(machine.indices(basis[len(basis) - len(rest) :]), rest, strict=True):
            linear = linear * size + part
        return of_index(linear)

    return run
