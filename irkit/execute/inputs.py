"""One input of a check, as a recipe from which each side gets its own arguments."""

import math
import random
import zlib
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from irkit.execute.budget import BYTES_PER_ELEMENT
from irkit.execute.data import Style
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine
from irkit.execute.numbers import Array, fitter, is_float
from irkit.execute.space import BLOCK, GAP, GRID, Knob, Space, promised_type
from irkit.execute.threads import Launch
from irkit.execute.values import Lanes, scalar_of, shape_at, uniform
from irkit.ir.base import Type
from irkit.ir.core import Value
from irkit.ir.types import I1, MemRefType, TensorType, shape_of

Setting = dict[Knob, Any]
SAME = "same"  # the knob (SAME, argument) names an earlier argument that is the same buffer
_PERIOD = 65521  # of the data in a large buffer; a prime, so that no stride meets it
_LARGEST_DENSE = 2**22


@dataclass(frozen=True)
class Inputs:
    """With a `focus`, only that argument has data of `style`, and the others have mostly zeros."""

    space: Space
    setting: Setting
    seed: int
    number: int
    style: Style = Style.SMALL
    scale: float = 1.0
    focus: int | None = None
    _filled: dict[tuple[str, Type, int], Array] = field(
        default_factory=dict, init=False, repr=False
    )

    @property
    def vscale(self) -> int:
        return self.space.vscale

    @property
    def gap(self) -> int:
        return int(self.setting.get(GAP, 0))

    @property
    def middle(self) -> float:
        """Where, between its ends, a long loop is sampled."""
        return random.Random(f"{self.seed} {self.number}").uniform(0.05, 0.95)

    def launch(self, given: Launch) -> Launch:
        def sizes(kind: str, first: int) -> tuple[int, ...] | None:
            least = (first, 1, 1)
            chosen = tuple(self.setting.get((kind, axis), size) for axis, size in enumerate(least))
            return None if chosen == least else chosen

        block, grid = sizes(BLOCK, given.subgroup_size), sizes(GRID, 1)
        return given._replace(block=block or given.block, grid=grid or given.grid)

    def fill(self, name: str, element: Type, size: int) -> Array:
        """Data that must not be changed, since both sides get it."""
        if (name, element, size) not in self._filled:
            key = zlib.crc32(ascii(name).encode())
            generator = np.random.default_rng([self.seed, self.number, key])
            style = self.style if self.focus is None or name == str(self.focus) else Style.SPARSE
            data = self.space.data.drawn(generator, element, min(size, _PERIOD), style, self.scale)
            self._filled[name, element, size] = np.resize(data, size) if size > _PERIOD else data
        return self._filled[name, element, size]

    def sizes(self, number: int, parameter: Value) -> list[int]:
        static = shape_of(parameter.type)
        return [self.setting.get((number, dim), size or 0) for dim, size in enumerate(static)]

    def arguments(self, machine: Machine) -> list[Any]:
        values: list[Any] = []
        for number, parameter in enumerate(self.space.parameters):
            twin = self.setting.get((SAME, number))
            values.append(
                self._argument(machine, number, parameter) if twin is None else values[twin]
            )
        return values

    def _argument(self, machine: Machine, number: int, parameter: Value) -> Any:
        type, element = promised_type(parameter), scalar_of(parameter.type)
        if isinstance(type, MemRefType | TensorType) and type.shape is None:
            raise Unsupported(f"irkit cannot make an input for {parameter}, which has no rank")
        if isinstance(type, MemRefType):
            view = machine.lay_out(parameter.name, type, self.sizes(number, parameter), self.gap)
            buffer = view.buffer
            buffer.key = number
            if buffer.size > _LARGEST_DENSE or buffer.size > 4 * max(
                math.prod(view.sizes), _PERIOD
            ):
                buffer.repeat(self.fill(str(number), element, _PERIOD))
            else:
                machine.budget.hold(buffer, buffer.size * BYTES_PER_ELEMENT, parameter.name)
                buffer.cells = self.fill(str(number), element, buffer.size)
            return view
        if (value := self.setting.get((number, -1))) is not None:
            return Lanes(
                fitter(element)(np.array([[value]], float if is_float(element) else object))
            )
        shape = machine.shape(parameter)
        if isinstance(type, TensorType):
            shape = (*self.sizes(number, parameter), *shape_at(type.element, self.vscale))
        machine.budget.hold(machine.budget, math.prod(shape) * BYTES_PER_ELEMENT, parameter.name)
        return uniform(self.fill(str(number), element, math.prod(shape)).reshape(shape))

    def __str__(self) -> str:
        parts, parameters = [], self.space.parameters
        for number, parameter in enumerate(parameters):
            if (value := self.setting.get((number, -1))) is not None:
                parts.append(
                    f"{parameter} = {str(bool(value)).lower() if parameter.type == I1 else value}"
                )
            elif (twin := self.setting.get((SAME, number))) is not None:
                parts.append(f"{parameter} is the same buffer as {parameters[twin]}")
            elif None in shape_of(parameter.type):
                parts.append(f"{parameter} is {'x'.join(map(str, self.sizes(number, parameter)))}")
        if self.gap:
            parts.append("dynamic strides and offsets leave gaps")
        launch = self.launch(Launch(subgroup_size=self.space.lanes))
        for sizes, unit in ((launch.grid, "blocks"), (launch.block, "threads")):
            parts += [f"{'x'.join(map(str, sizes))} {unit}"] if sizes else []
        return ", ".join(parts)
