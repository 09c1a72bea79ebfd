"""Calls a function whose signature a lowering has changed as if it had the old one.

Bufferization turns tensors into memrefs, and may leave a result in an argument. SME's legalization
splits a vector into tiles.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations, islice
from typing import Any

import numpy as np

from irkit.analysis.aliasing import allocation_of
from irkit.dialects.hardware import is_workgroup
from irkit.dialects.linalg import Structured
from irkit.execute.budget import BYTES_PER_ELEMENT
from irkit.execute.entry import parameters_of
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine
from irkit.execute.memory import View, cells_of
from irkit.execute.values import Lanes, Shape, moved_together
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.structure import carried
from irkit.ir.types import FunctionType, MemRefType, TensorType, VectorType, shape_of

Grid = tuple[int, int]
_WHOLE = (1, 1)
_MOST_TRIED = 256


def _grid(whole: Type, tile: Type) -> Grid | None:
    """The rows and columns of `tile`s that stand for `whole`."""
    if whole == tile or _is_buffer_for(whole, tile):
        return _WHOLE
    if not (isinstance(whole, VectorType) and isinstance(tile, VectorType)):
        return None
    if whole.element != tile.element or not whole.scalable == tile.scalable == {0, 1}:
        return None
    (rows, spare), (columns, more) = map(divmod, whole.shape[:2], tile.shape[:2])
    return None if spare or more or whole.rank != 2 or tile.rank != 2 else (rows, columns)


def _is_buffer_for(old: Type, new: Type) -> bool:
    if isinstance(old, MemRefType) and isinstance(
        new, MemRefType
    ):  # as in SPIR-V's storage classes
        return replace(old, space=new.space) == new and is_workgroup(old) == is_workgroup(new)
    is_pair = isinstance(old, TensorType) and isinstance(new, MemRefType)
    return is_pair and (old.shape, old.element) == (new.shape, new.element)  # type: ignore[attr-defined]


def _grids(old: Sequence[Type], new: Sequence[Type]) -> list[Grid] | None:
    """For each of `old`, how many of `new` stand for it. Some of `new` may be left over."""
    grids, taken = [], 0
    for type in old:
        grid = _grid(type, new[taken]) if taken < len(new) else None
        if not grid or tuple(new[taken : taken + _count([grid])]) != (new[taken],) * _count([grid]):
            return None
        grids.append(grid)
        taken += _count([grid])
    return grids


def _count(grids: Sequence[Grid]) -> int:
    return sum(rows * columns for rows, columns in grids)


def _joined(tiles: Iterator[Any], grid: Grid) -> Any:
    def glued(parts: Sequence[Any], axis: int) -> Any:
        if len(parts) == 1:
            return parts[0]
        return moved_together(lambda *data: np.concatenate(data, axis), parts)

    return glued([glued([next(tiles) for _ in range(grid[1])], 3) for _ in range(grid[0])], 2)


def _destination_of(value: Value) -> Value:
    """The value whose memory bufferization would compute `value` in."""
    while (op := value.op) and isinstance(value.type, TensorType):
        number = op.results.index(value)
        if view := Structured.of(op):
            value = view.outputs[number]
        elif op.is_a("scf.for", "scf.forall", "affine.for"):
            value = carried(op)[number].initial
        elif op.is_a("scf.if", "vector.mask"):
            value = op.body.terminator.operands[number]
        elif op.definition and "base" in op.definition.operands.positions:
            value = op.operand("base")
        else:
            break
    return allocation_of(value)


def _homes(function: Operation) -> dict[int, int]:
    """For each result that a lowering may leave in an argument, the number of that argument."""
    parameters, homes = list(parameters_of(function)), {}
    returned = function.regions[0].blocks[-1].terminator.operands
    for number, value in enumerate(returned):
        if (destination := _destination_of(value)) in parameters:
            homes[number] = parameters.index(destination)
    for number, value in enumerate(returned):
        alike = [n for n, each in enumerate(parameters) if each.type == value.type]
        if isinstance(value.type, TensorType) and alike:
            homes.setdefault(number, alike[-1])
    return {n: home for n, home in homes.items() if parameters[home].type == returned[n].type}


def has_more_tensors(one: Operation, other: Operation) -> bool:
    def tensors(function: Operation) -> int:
        type = function.attr("function_type", FunctionType)
        return sum(isinstance(each, TensorType) for each in (*type.inputs, *type.results))

    return tensors(one) > tensors(other)


class CallingConvention:
    """How `function` takes the arguments of `model`, and where it leaves the results of `model`."""

    def __init__(self, function: Operation, model: Operation) -> None:
        self._parameters = parameters_of(function)
        old, new = (each.attr("function_type", FunctionType) for each in (model, function))
        inputs = _grids(old.inputs, new.inputs)
        if inputs is None or not self._place_results(model, inputs, old.results, new):
            message = f"@{function.symbol} is {old} in one module, and {new} in the other"
            raise Unsupported(message, function.place, "give both the same arguments and results")
        self._inputs = inputs

    def _place_results(
        self, model: Operation, inputs: list[Grid], results: Sequence[Type], new: FunctionType
    ) -> bool:
        """Each result is returned, or is in an argument: one of the model's, or a further one."""
        added = list(range(_count(inputs), len(new.inputs)))
        homes = {
            number: _count(inputs[:home])
            for number, home in _homes(model).items()
            if isinstance(new.inputs[_count(inputs[:home])], MemRefType)
        }
        shaped = [n for n, type in enumerate(results) if isinstance(type, TensorType | MemRefType)]
        choices = (
            {
                **{number: homes[number] for number in dropped},
                **dict(zip(passed, added, strict=True)),
            }
            for size in range(len(homes) + 1)
            for dropped in combinations(homes, size)
            for passed in combinations([n for n in shaped if n not in dropped], len(added))
        )
        for places in islice(choices, _MOST_TRIED):
            returned = [type for number, type in enumerate(results) if number not in places]
            grids = _grids(returned, new.results)
            fit = all(_grid(results[number], new.inputs[place]) for number, place in places.items())
            if fit and grids is not None and _count(grids) == len(new.results):
                self._places, self._returned = places, grids
                return True
        return False

    def arguments(
        self, machine: Machine, given: Sequence[Any], gap: int, shapes: Sequence[Shape]
    ) -> list[Any]:
        """`shapes` are those of the model's results, if it has been run."""
        values: list[Any] = []
        for value, (rows, columns) in zip(given, self._inputs, strict=True):
            parameter = self._parameters[len(values)]
            if isinstance(value, Lanes) and isinstance(parameter.type, MemRefType):
                values.append(_as_buffer(machine, parameter, value, gap))
            elif (rows, columns) == _WHOLE:
                values.append(value)
            else:
                for band in np.split(value.data, rows, axis=2):
                    values += map(Lanes, np.split(band, columns, axis=3))
        results = {place: number for number, place in self._places.items()}
        for parameter in self._parameters[len(values) :]:
            if None in shape_of(parameter.type) and not shapes:
                message = f"irkit cannot tell the size of {parameter}"
                raise Unsupported(message, help="give the module with tensors first")
            sizes = shapes[results[len(values)]] if shapes else machine.shape(parameter)
            view = machine.allocate(parameter.name, parameter.type_as(MemRefType), sizes)
            view.buffer.owner = None
            values.append(view)
        return values

    def results(self, arguments: Sequence[Any], returned: Sequence[Any]) -> list[Any]:
        tiles, grids = iter(returned), iter(self._returned)
        return [
            arguments[self._places[number]]
            if number in self._places
            else _joined(tiles, next(grids))
            for number in range(len(self._places) + len(self._returned))
        ]


def _as_buffer(machine: Machine, parameter: Value, tensor: Lanes, gap: int) -> View:
    type = parameter.type_as(MemRefType)
    view = machine.lay_out(parameter.name, type, tensor.shape[: len(shape_of(type))], gap)
    buffer = view.buffer
    machine.budget.hold(buffer, buffer.size * BYTES_PER_ELEMENT, parameter.name)
    if type.layout is None:
        buffer.cells = tensor.data.ravel()
    else:
        buffer.cells, buffer.poison = buffer.cells.copy(), np.ones(buffer.size, bool)
        cells = cells_of(view)
        buffer.cells[cells], buffer.poison[cells] = tensor.data[0, 0], False
    return view
