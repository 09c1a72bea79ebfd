"""linalg's structured ops. All points of the parallel loops run at once.

A reduction runs in order, as the loops that mlir-opt makes of it do, unless it is long. Then it is
summed in f64 and rounded once, like a `vector.contract`.
"""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from irkit.analysis.reachability import search
from irkit.dialects.linalg import Structured
from irkit.execute.access import box, load, store
from irkit.execute.batches import captured_by, side_by_side
from irkit.execute.budget import BYTES_PER_ELEMENT
from irkit.execute.faults import OutOfBounds, Undefined, Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import View, cells_of, depends, evaluate
from irkit.execute.numbers import Array, Function, is_float
from irkit.execute.semantics.contractions import accumulated, combiner, contraction
from irkit.execute.threads import Threads
from irkit.execute.values import Lanes, moved_together, of_index
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Number
from irkit.ir.core import Operation, Value
from irkit.ir.types import ScalarType

# Up to these a reduction runs in order.
_MOST_ORDERED_POINTS, _MOST_ORDERED_TERMS = 2**21, 2**10
_CHUNK = 2**20  # points
_ASSOCIATIVE = "addf addi mulf muli andi ori xori maxsi minsi maxui minui"
_ASSOCIATIVE += " maximumf minimumf maxnumf minnumf"

Ranges = dict[int, range]  # for some of the loops, in order, the part that is run


class _Fold(NamedTuple):
    """A body that yields `output <kind> term`."""

    kind: str
    term: Value


class _Nest:
    def __init__(self, op: Operation, machine: Machine) -> None:
        self._op, self._machine, view = op, machine, Structured(op)
        body = view.body
        if body is None or not all(isinstance(v.type, ScalarType) for v in body.arguments):
            raise Unsupported(f"irkit cannot run `{op.name}` on these element types")
        if any(inner.name.startswith("gpu.") for inner in op.walk()):
            raise Unsupported("irkit cannot run gpu ops in the body of a linalg op")
        self._maps, self._inputs, self._body = view.maps, len(view.inputs), body
        self._yielded = body.terminator.operands
        self._ops = list(body)[:-1]
        self._code = {inner: machine.build(inner) for inner in self._ops}
        self._captured = captured_by(list(body))
        self._loops = range(len(view.iterators))
        named = [[p for p in map.positions if p is not None] for map in self._maps[self._inputs :]]
        self._parallel = sorted(named[0]) if named else list(self._loops)
        self._reduced = [loop for loop in self._loops if loop not in self._parallel]
        for map, loops in zip(self._maps[self._inputs :], named, strict=True):
            if sorted(loops) != sorted({*self._parallel}) or len(loops) != _variable_results(map):
                raise Unsupported(
                    f"irkit cannot run a linalg op whose output has the map {map.body}"
                )
        self._slices: dict[tuple[Value, ...], dict[Any, Any]] = {}
        self._fold = self._as_fold()

    def _slice(self, targets: Sequence[Value]) -> dict[Any, Any]:
        """The values that `targets` are computed from."""

        def sources(value: Value) -> Sequence[Value]:
            return captured_by([value.op]) if value.op in self._code else ()

        if (key := tuple(targets)) not in self._slices:
            self._slices[key] = search(targets, sources)
        return self._slices[key]

    def _as_fold(self) -> _Fold | None:
        last = self._yielded[0].op if len(self._yielded) == 1 else None
        output = self._body.arguments[-1]
        if not self._reduced or last not in self._code or last is None or last.regions:
            return None
        kind = last.name.removeprefix("arith.")
        if kind not in _ASSOCIATIVE.split() or output not in last.operands:
            return None
        term = last.operands[1 - last.operands.index(output)]
        return None if output in self._slice([term]) else _Fold(kind, term)

    def _loops_of(self, value: Value) -> list[int]:
        """Those that `value` varies along."""
        needed = self._slice([value])
        if any(v.op and (v.op.regions or v.op.is_a("linalg.index")) for v in needed):
            return list(self._loops)
        maps = [m for m, v in zip(self._maps, self._body.arguments, strict=False) if v in needed]
        results = [(map, result) for map in maps for result in range(len(map.results))]
        return [loop for loop in self._loops if any(depends(*each, loop) for each in results)]

    def _extents(self, operands: Sequence[Lanes]) -> list[int]:
        known: dict[int | None, int] = {}
        for name, operand, map in zip(self._op.operands, operands, self._maps, strict=True):
            for dim, (loop, size) in enumerate(zip(map.positions, operand.shape, strict=True)):
                if loop is not None and known.setdefault(loop, size) != size:
                    raise Undefined(
                        f"dimension {dim} of {name} has size {size}, "
                        f"but another operand gives loop d{loop} the size {known[loop]}"
                    )
        return [known[loop] for loop in self._loops]

    def _indices(self, number: int, operand: Lanes, grid: Sequence[Any], axes: int) -> list[Array]:
        map, zero = self._maps[number], np.zeros((1,) * axes, np.int64)
        indices = [evaluate(result, map, grid) + zero for result in map.results]
        for dim, (index, size) in enumerate(zip(indices, operand.shape, strict=True)):
            if index.min() < 0 or index.max() >= size:
                worst = index.min() if index.min() < 0 else index.max()
                where = f"dimension {dim} of {self._op.operands[number]}, which has size {size}"
                raise OutOfBounds(f"index {worst} is out of bounds of {where}")
        return indices

    def _grid(self, ranges: Ranges, fixed: dict[int, int]) -> list[Any]:
        axes = np.ix_(*(np.arange(each.start, each.stop) for each in ranges.values()))
        places = {**fixed, **dict(zip(ranges, axes, strict=True))}
        return [places.get(loop, 0) for loop in self._loops]

    def _gathered(self, number: int, operand: Lanes, ranges: Ranges, grid: Sequence[Any]) -> Lanes:
        """An axis for each of `ranges`, of size 1 where the operand does not vary along it."""
        if not operand.shape:
            return operand.reshaped((1,) * len(ranges))
        if list(self._maps[number].positions) == list(ranges):
            part = tuple(slice(each.start, each.stop) for each in ranges.values())
            return operand.moved(lambda data: data[:, :, *part])
        indices = self._indices(number, operand, grid, len(ranges))
        return operand.moved(lambda data: data[:, :, *indices])

    def _evaluate(
        self,
        targets: Sequence[Value],
        operands: Sequence[Lanes],
        ranges: Ranges,
        fixed: dict[int, int] | None = None,
        outputs: Sequence[Lanes] = (),
    ) -> list[Lanes]:
        """Each of `targets` at all points of `ranges`. `outputs` are those computed so far."""
        machine, needed = self._machine, self._slice(targets)
        shape, rows = tuple(map(len, ranges.values())), machine.threads.rows
        size, grid = math.prod(shape), self._grid(ranges, fixed or {})
        ops = [op for op in self._ops if not op.results or any(v in needed for v in op.results)]
        machine.budget.require(size * rows * (len(ops) + 1) * BYTES_PER_ELEMENT, "this linalg op")
        machine.budget.spend(4 * (len(ops) + 1))
        machine.budget.handle(size * rows * (len(ops) + 1))

        def as_rows(data: Array) -> Array:
            if data.size == data.shape[1]:
                return data.reshape(1, -1)
            full = np.broadcast_to(data, (rows, data.shape[1], *shape)).reshape(rows, -1, size)
            return full.transpose(2, 0, 1).reshape(size * rows, -1)

        def as_points(data: Array) -> Array:
            if len(data) == 1:
                return np.broadcast_to(
                    data.reshape(1, -1, *[1] * len(shape)), (*data.shape, *shape)
                )
            return data.reshape(size, rows, -1).transpose(1, 2, 0).reshape(rows, -1, *shape)

        indexed = any(op.is_a("linalg.index") for op in self._op.walk())
        point = [np.broadcast_to(each, shape).ravel() for each in grid] if indexed else []
        outer = machine.loop_indices
        with side_by_side(machine, size, point, self._captured) as machine.loop_indices:
            values = machine.values
            for number, argument in enumerate(self._body.arguments):
                if argument not in needed and all(op.results for op in ops):
                    continue
                if outputs and number >= self._inputs:
                    value = outputs[number - self._inputs]
                else:
                    value = self._gathered(number, operands[number], ranges, grid)
                values[argument] = value.moved(as_rows)
            for op in ops:
                machine.op = op
                machine.execute(op, self._code[op])
            results = [values[target].moved(as_points) for target in targets]
        machine.op, machine.loop_indices = self._op, outer
        return results

    def _in_order(self, operands: Sequence[Lanes], extents: Sequence[int]) -> list[Lanes]:
        ranges, budget = (
            {loop: range(extents[loop]) for loop in self._parallel},
            self._machine.budget,
        )
        outputs: list[Lanes] = []
        first, terms = budget.steps, math.prod(extents[loop] for loop in self._reduced)
        points = itertools.product(*(range(extents[loop]) for loop in self._reduced))
        for done, point in enumerate(points, 1):
            fixed = dict(zip(self._reduced, point, strict=True))
            outputs = self._evaluate(self._yielded, operands, ranges, fixed, outputs)
            budget.foresee(first, done, terms)
        return outputs

    def _at_once(self, fold: _Fold, operands: Sequence[Lanes], extents: Sequence[int]) -> Lanes:
        machine, type = self._machine, fold.term.type

        def along(value: Value, loops: Sequence[int]) -> Lanes:
            return self._evaluate([value], operands, {n: range(extents[n]) for n in loops})[0]

        total = along(self._body.arguments[-1], self._parallel)
        product = fold.term.defined_by("arith.mulf", "arith.muli")
        if product and product in self._code and fold.kind.startswith("add"):
            lhs, rhs = map(self._loops_of, product.operands)
            if {*lhs, *rhs} == {*self._loops}:
                run = contraction(
                    machine, (lhs, rhs, self._parallel), dict(enumerate(extents)), type
                )
                result: Lanes = run(*map(along, product.operands, (lhs, rhs)), total)
                return result
        ranges = {loop: range(extents[loop]) for loop in (*self._parallel, *self._reduced)}
        cut = max(self._reduced, key=extents.__getitem__)
        whole, length = ranges[cut], max(_CHUNK * extents[cut] // math.prod(extents), 1)
        for start in whole[::length]:
            ranges[cut] = whole[start : start + length]
            (terms,) = self._evaluate([fold.term], operands, ranges)
            terms = terms.reshaped((*total.shape, -1))
            total = accumulated(machine, combiner(fold.kind, type), type, terms, total)
        return total

    def _scattered(self, number: int, value: Lanes, old: Lanes, extents: Sequence[int]) -> Lanes:
        """The output `old` with the `value` that each point of the parallel loops has computed."""
        positions = self._maps[number].positions
        if None not in positions:
            order = [2 + self._parallel.index(loop or 0) for loop in positions]
            return value.moved(lambda data: data.transpose(0, 1, *order))
        ranges = {loop: range(extents[loop]) for loop in self._parallel}
        indices = self._indices(number, old, self._grid(ranges, {}), len(ranges))

        def place(part: Array, whole: Array) -> Array:
            whole = whole.copy()
            whole[:, :, *indices] = part
            return whole

        return moved_together(place, (value, old))

    def _computed(self, operands: Sequence[Lanes]) -> list[Lanes]:
        extents, olds = self._extents(operands), list(operands[self._inputs :])
        if 0 in extents:
            return olds
        terms = math.prod(extents[loop] for loop in self._reduced)
        is_long = terms > _MOST_ORDERED_TERMS or math.prod(extents) > _MOST_ORDERED_POINTS
        fold = self._fold
        # Only a rounded sum shows its order.
        if fold and (is_long or not is_float(fold.term.type) or self._machine.unrounded):
            outputs = [self._at_once(fold, operands, extents)]
        else:
            outputs = self._in_order(operands, extents)
        return [
            self._scattered(self._inputs + number, value, old, extents)
            for number, (value, old) in enumerate(zip(outputs, olds, strict=True))
        ]

    def _refuse_overlap(self, operands: Sequence[Any]) -> None:
        """Parallel loops have no order, so no point may read what another writes."""
        views = [(n, view) for n, view in enumerate(operands) if isinstance(view, View)]
        for (first, one), (second, other) in itertools.combinations(views, 2):
            if second < self._inputs or one.buffer is not other.buffer:
                continue
            if not (one.is_plain and other.is_plain):
                raise Unsupported("irkit cannot tell whether the operands of this op overlap")
            cells = cells_of(one), cells_of(other)
            in_place = self._maps[first] == self._maps[second] and np.array_equal(*cells)
            if (not in_place or self._reduced) and np.intersect1d(*cells).size:
                names = self._op.operands[first], self._op.operands[second]
                raise Undefined(f"the output {names[1]} overlaps the operand {names[0]}")

    def run(self, *operands: Any) -> list[Lanes]:
        machine, threads = self._machine, self._machine.threads
        self._refuse_overlap(operands)
        used = [bool(argument.uses) for argument in self._body.arguments]
        arrays = [
            self._read(operand, number >= self._inputs or used[number])
            for number, operand in enumerate(operands)
        ]
        held = [*arrays, *(machine.values.get(value) for value in self._captured)]
        if all(isinstance(each, Lanes) and each.data.shape[:2] == (1, 1) for each in held):
            machine.threads = Threads(threads.subgroup_size, (1, 1, 1))  # all threads do the same
        try:
            results = self._computed(arrays)
        finally:
            machine.threads = threads
        pairs = list(zip(operands[self._inputs :], results, strict=True))
        for view, result in pairs:
            if isinstance(view, View):
                store(machine, box(machine, view, view.sizes), result)
        return [result for old, result in pairs if isinstance(old, Lanes) and self._op.results]

    def _read(self, operand: Any, is_used: bool) -> Lanes:
        if isinstance(operand, Lanes):
            return operand
        if not all(isinstance(size, int) for size in operand.sizes):
            raise Unsupported("irkit cannot run a linalg op whose sizes depend on the thread")
        if not is_used:
            return Lanes(np.broadcast_to(False, (1, 1, *operand.sizes)))
        return load(self._machine, box(self._machine, operand, operand.sizes))


def _variable_results(map: AffineMap) -> int:
    return sum(not isinstance(result, int) for result in map.results)


@semantics("linalg", " ".join(name.removeprefix("linalg.") for name in Structured.names))
def _structured(op: Operation, machine: Machine) -> Function:
    return _Nest(op, machine).run


@semantics("linalg", "index")
def _index(op: Operation, machine: Machine) -> Function:
    dim = op.attr("dim", Number).integer
    return lambda: of_index(machine.threads.spread(machine.loop_indices[dim]))
