"""Runs a function on NumPy arrays: takes them in, and gives results and changes back."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import commas, count
from irkit.execute.access import load
from irkit.execute.budget import BYTES_PER_ELEMENT
from irkit.execute.entry import check_options, function_named, parameters_of, start
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine
from irkit.execute.memory import View, cells_of
from irkit.execute.numbers import Array, as_f64, carrier_of, dtype_of, fitter, is_float, narrowed
from irkit.execute.semantics.memref import everything
from irkit.execute.threads import Launch
from irkit.execute.values import Lanes, scalar_of, shape_at, uniform
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.types import FunctionType, MemRefType, TensorType


def contents(machine: Machine, value: Any) -> Lanes:
    """The elements of a value, or of the memory that it stands for, once a run has ended."""
    if isinstance(value, Lanes):
        return value
    if not isinstance(value, View):
        raise Unsupported("irkit cannot give back a function as a value")
    value.buffer.is_shared = False  # nothing races with a finished run
    return load(machine, everything(machine, value))


def for_user(value: Lanes, element: Type, lanes: int = 1) -> Any:
    """An array or a scalar. Poison is NaN or 0, and threads that disagree get a first axis."""
    data = value.data
    if value.poison is not None:
        data = np.where(value.poison, np.nan if is_float(element) else False, data)
    if data.shape[:2] != (1, 1) and not np.array_equal(
        data, np.broadcast_to(data[:1, :1], data.shape), is_float(element)
    ):
        data = np.broadcast_to(data, (len(data), max(data.shape[1], lanes), *value.shape))
        return narrowed(data.reshape(-1, *value.shape), dtype_of(element))
    return narrowed(data[:1, :1], dtype_of(element))[0, 0]


def _refuse(parameter: Value, problem: str, help: str = "") -> IrkitError:
    return IrkitError(f"{parameter} is a {parameter.type}, but {problem}", help=help)


def _check_shape(machine: Machine, parameter: Value, shape: Sequence[int]) -> None:
    type = parameter.type
    wanted: Sequence[int | None] = machine.shape(parameter)
    if isinstance(type, MemRefType | TensorType):
        inner = shape_at(type.element, machine.vscale)
        wanted = (
            *([None] * (len(shape) - len(inner)) if type.shape is None else type.shape),
            *inner,
        )
    if len(wanted) != len(shape) or any(
        a not in (None, b) for a, b in zip(wanted, shape, strict=True)
    ):
        scaled = f" at vscale {machine.vscale}" if "[" in str(type).partition(",")[0] else ""
        raise _refuse(parameter, f"its argument has the shape {tuple(shape)}{scaled}")


def _value(machine: Machine, parameter: Value, given: Any) -> Lanes:
    element = scalar_of(parameter.type)
    try:
        array = np.asarray(given)
        whole = array.dtype.kind in "biu" or all(isinstance(x, int) for x in array.flat)
        if array.dtype.kind in "cSUMm" or not (
            whole or (is_float(element) and array.dtype != object)
        ):
            raise TypeError
        data = array.astype(np.float64 if is_float(element) else object)
    except (TypeError, ValueError, OverflowError):
        raise _refuse(parameter, f"its argument is {given!r:.60}") from None
    _check_shape(machine, parameter, array.shape)
    if is_float(element) and array.dtype == dtype_of(element) and str(element) != "tf32":
        return uniform(as_f64(array))
    return uniform(data).moved(fitter(element))


def _check_array(machine: Machine, parameter: Value, given: Any) -> None:
    wanted = dtype_of(scalar_of(parameter.type))
    if not isinstance(given, np.ndarray):
        help = "give a NumPy array, which the run changes in place"
        raise _refuse(parameter, f"its argument is a {type(given).__name__}", help)
    either_sign = (
        given.dtype.kind in "iu" and wanted.kind in "iu" and given.itemsize == wanted.itemsize
    )
    if given.dtype != wanted and not either_sign:
        raise _refuse(parameter, f"its array holds {given.dtype}", f"use `.astype('{wanted}')`")
    _check_shape(machine, parameter, given.shape)


class _SharedBuffer:
    """Memory arguments that share one buffer, and so see each other's writes."""

    def __init__(self, machine: Machine, members: Sequence[tuple[Value, Array]]) -> None:
        self._members = members
        self.views = [self._alone(machine, *member) for member in members]
        if members[1:]:
            self._overlay()
        self._buffer = buffer = self.views[0].buffer
        machine.budget.hold(buffer, buffer.size * BYTES_PER_ELEMENT, buffer.name)
        buffer.cells = np.zeros(buffer.size, carrier_of(buffer.element))
        for view, (_, array) in zip(self.views, members, strict=True):
            buffer.cells[cells_of(view)] = (
                as_f64(array)
                if is_float(view.element)
                else fitter(view.element)(array.astype(buffer.cells.dtype))
            )

    @staticmethod
    def _alone(machine: Machine, parameter: Value, array: Array) -> View:
        type = parameter.type_as(MemRefType)
        sizes = array.shape[: array.ndim - len(shape_at(type.element, machine.vscale))]
        return machine.lay_out(parameter.name, type, sizes)

    def _overlay(self) -> None:
        """Lay the views over one buffer, just as their arrays lie in the user's memory."""
        spans = [np.lib.array_utils.byte_bounds(array) for _, array in self._members]
        low, high = min(span[0] for span in spans), max(span[1] for span in spans)
        first, buffer = self._members[0][1], self.views[0].buffer
        buffer.size, buffer.whole = (high - low) // first.itemsize, None
        for number, (parameter, array) in enumerate(self._members):
            view, type = self.views[number], parameter.type_as(MemRefType)
            strides = tuple(stride // array.itemsize for stride in array.strides)
            promised = zip(
                view.strides if type.layout is None else type.strides or (),
                strides,
                view.sizes,
                strict=False,
            )
            fits = all(wanted in (None, real) or size == 1 for wanted, real, size in promised)
            if not fits or view.layout or view.inner or view.fat or view.element != buffer.element:
                problem = (
                    "its array overlaps another argument, and is not laid out as that type says"
                )
                raise _refuse(parameter, problem, "give it a copy")
            origin = (array.ctypes.data - low) // array.itemsize - view.offset
            self.views[number] = replace(view, buffer=buffer, strides=strides, origin=origin)

    def write_back(self) -> None:
        buffer = self._buffer
        for view, (parameter, array) in zip(self.views, self._members, strict=True):
            if not buffer.written:
                return
            now = buffer.read(cells_of(view)[None, None])
            if not array.flags.writeable:
                raise _refuse(parameter, "its array is read-only, and the run writes to it")
            array[...] = np.asarray(for_user(now, view.element)).astype(array.dtype)


def take_in(
    machine: Machine, function: Operation, given: Sequence[Any]
) -> tuple[list[Any], list[_SharedBuffer]]:
    parameters = parameters_of(function)
    if len(given) != len(parameters):
        takes = f"{count(len(parameters), 'argument')} ({commas(parameters)})"
        raise IrkitError(f"@{function.symbol} takes {takes}, but gets {len(given)}", function.place)
    values: dict[Value, Any] = {}
    groups: list[list[tuple[Value, Array]]] = []
    for parameter, each in zip(parameters, given, strict=True):
        if not isinstance(parameter.type, MemRefType):
            values[parameter] = _value(machine, parameter, each)
            continue
        _check_array(machine, parameter, each)
        touching = [any(np.shares_memory(each, other) for _, other in group) for group in groups]
        joined = [
            member
            for group, touches in zip(groups, touching, strict=True)
            if touches
            for member in group
        ]
        groups = [group for group, touches in zip(groups, touching, strict=True) if not touches]
        groups.append([*joined, (parameter, each)])
    mirrors = [_SharedBuffer(machine, group) for group in groups]
    for group, mirror in zip(groups, mirrors, strict=True):
        values.update({member[0]: view for member, view in zip(group, mirror.views, strict=True)})
    return [values[parameter] for parameter in parameters], mirrors


def run(root: Operation, name: str, given: Sequence[Any], vscale: int, launch: Launch) -> Any:
    check_options(launch, vscale)
    function = function_named(root, name)
    machine = Machine(function, vscale, launch)
    with machine.running():
        arguments, mirrors = take_in(machine, function, given)
        values = start(machine, function, arguments)
        for mirror in mirrors:
            mirror.write_back()
        for type, value in machine.printed:
            print(for_user(value, scalar_of(type), launch.subgroup_size))
        own = {
            id(value): each
            for value, each in zip(arguments, given, strict=True)
            if isinstance(value, View)
        }
        results = [
            own[id(value)]
            if id(value) in own
            else for_user(contents(machine, value), scalar_of(type), launch.subgroup_size)
            for value, type in zip(
                values, function.attr("function_type", FunctionType).results, strict=True
            )
        ]
    return tuple(results) if results[1:] else next(iter(results), None)
