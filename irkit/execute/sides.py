"""One side of a check: a function that is run on the other side's inputs, and what it leaves."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from irkit.execute.arrays import contents
from irkit.execute.budget import Budget
from irkit.execute.entry import functions_of, start
from irkit.execute.faults import Unsupported
from irkit.execute.inputs import Inputs
from irkit.execute.machine import Machine
from irkit.execute.memory import Buffer, View
from irkit.execute.races import Conflict, Scope
from irkit.execute.semantics.memref import global_view
from irkit.execute.threads import Launch
from irkit.execute.values import Lanes, moved_together
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.types import FunctionType, VectorType

Grid = tuple[int, int]


def _grid(whole: Type, tile: Type) -> Grid | None:
    """The rows and columns of `tile`s that SME's legalization makes of `whole`."""
    if not (isinstance(whole, VectorType) and isinstance(tile, VectorType)):
        return None
    if whole.element != tile.element or not whole.scalable == tile.scalable == {0, 1}:
        return None
    (rows, spare), (columns, more) = map(divmod, whole.shape[:2], tile.shape[:2])
    return None if spare or more or whole.rank != 2 or tile.rank != 2 else (rows, columns)


def _grids(old: Sequence[Type], new: Sequence[Type]) -> list[Grid] | None:
    grids, taken = [], 0
    for type in old:
        first = new[taken] if taken < len(new) else None
        grid = (1, 1) if first == type else first and _grid(type, first)
        if not grid or tuple(new[taken : taken + grid[0] * grid[1]]) != (first,) * (
            grid[0] * grid[1]
        ):
            return None
        grids.append(grid)
        taken += grid[0] * grid[1]
    return grids if taken == len(new) else None


def _split(values: Sequence[Any], grids: Sequence[Grid]) -> Iterator[Any]:
    for value, (rows, columns) in zip(values, grids, strict=True):
        if rows * columns == 1:
            yield value
            continue
        for band in np.split(value.data, rows, axis=2):
            yield from map(Lanes, np.split(band, columns, axis=3))


def _joined(values: Sequence[Lanes], grids: Sequence[Grid]) -> Iterator[Lanes]:
    def glued(parts: Sequence[Lanes], axis: int) -> Lanes:
        return (
            moved_together(lambda *data: np.concatenate(data, axis), parts)
            if parts[1:]
            else parts[0]
        )

    tiles = iter(values)
    for rows, columns in grids:
        yield glued([glued([next(tiles) for _ in range(columns)], 3) for _ in range(rows)], 2)


def counterpart(function: Operation, original: Operation, root: Operation) -> Operation:
    """The function of `root` that has the name of `function`, or is the only one."""
    ours, theirs = functions_of(original), functions_of(root)
    if len(ours) == len(theirs) == 1:
        return theirs[0]
    number = [each for each in ours if each.symbol == function.symbol].index(function)
    namesakes = [each for each in theirs if each.symbol == function.symbol]
    if number >= len(namesakes):
        raise Unsupported(
            f"{root.place.source.name} has no `func.func` or `gpu.func` @{function.symbol}"
        )
    return namesakes[number]


@dataclass
class Outcome:
    machine: Machine
    arguments: list[Any]
    results: list[Lanes] = field(default_factory=list)
    # For each buffer, the widest race that leaves the meaning of vector code alone.
    latent_races: dict[object, Scope] = field(default_factory=dict)

    def globals(self) -> dict[str | None, Operation]:
        """Those that the run has touched, but for scratch memory."""
        return {declared.symbol: declared for declared in self.machine.globals}

    def global_named(self, name: str | None) -> View | None:
        for op in self.machine.root.walk():
            if op.symbol == name and op.is_a("memref.global"):
                return global_view(self.machine, self.globals().get(name, op))
        return None


class Side:
    def __init__(self, function: Operation, original: Operation, launch: Launch) -> None:
        self.function, self.launch = function, launch
        self.machines: dict[int, Machine] = {}
        self.steps = 0  # of the last run
        old, new = (each.attr("function_type", FunctionType) for each in (original, function))
        inputs, results = _grids(old.inputs, new.inputs), _grids(old.results, new.results)
        if inputs is None or results is None:
            message = f"@{function.symbol} was {old}, and is now {new}"
            raise Unsupported(message, function.place, "give both the same arguments and results")
        self._input_grids, self._result_grids = inputs, results

    def run(
        self,
        inputs: Inputs,
        steps: int | None = None,
        original: Outcome | None = None,
        observe: Callable[[Value, Any], None] | None = None,
        finds_races: bool = True,
    ) -> Outcome:
        """A race stops the run unless `original` has it too. The original's own may be latent."""
        if inputs.vscale not in self.machines:
            self.machines[inputs.vscale] = Machine(self.function, inputs.vscale, self.launch)
        machine = self.machines[inputs.vscale]
        machine.reset(Budget(steps))
        outcome = Outcome(machine, [])

        def on_race(buffer: Buffer, conflict: Conflict) -> None:
            known = original and conflict.scope <= original.latent_races.get(buffer.key, 0)
            if finds_races and not (known if original else conflict.latent):
                raise conflict.error
            races = outcome.latent_races
            races[buffer.key] = max(conflict.scope, races.get(buffer.key, Scope.WARP))

        machine.on_race, machine.fill, machine.observe = on_race, inputs.fill, observe
        machine.op = self.function
        try:
            with machine.running():
                outcome.arguments = inputs.arguments(machine)
                arguments = list(_split(outcome.arguments, self._input_grids))
                results = start(machine, self.function, arguments)
                returned = [contents(machine, result) for result in results]
                outcome.results = list(_joined(returned, self._result_grids))
        finally:
            self.steps = min(machine.budget.steps, machine.budget.limit)
        return outcome
