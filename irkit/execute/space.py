"""What can be chosen about a function's input, and the numbers that the function suggests."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from irkit.analysis.calls import Calls
from irkit.analysis.launches import Blocks
from irkit.analysis.reachability import search
from irkit.dialects.constants import integer_of
from irkit.dialects.hardware import MOST_THREADS, known_size
from irkit.execute.data import Data
from irkit.execute.entry import ops_run_by, parameters_of
from irkit.execute.landmarks import Landmarks, Source, axis_of
from irkit.execute.numbers import is_float
from irkit.execute.rounding import Rules
from irkit.execute.sizes import Axes
from irkit.execute.threads import Launch
from irkit.execute.values import scalar_of, shape_at
from irkit.ir.attributes import Number
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.floats import FORMATS
from irkit.ir.structure import values_of
from irkit.ir.types import (
    I1,
    INDEX,
    IndexType,
    IntegerType,
    MemRefType,
    Sizes,
    StridedLayout,
    TensorType,
    VectorType,
    shape_of,
)

# (argument, dimension) is a dynamic size, (argument, -1) a scalar, and (GRID or BLOCK, axis) a
# size of the launch.
Knob = Source
GRID, BLOCK = "grid", "block"
GAP: Knob = ("gap", 0)
_GAPS = (8, 0, 3)
_MOST_CELLS = 2**21
_LARGEST_CONSTANT = 1024
_LEAST_TILE = 4
_MOST_MARKED = 3
# The ops that show a kernel its place in the grid or the block.
_QUERIES = {
    GRID: ("gpu.block_id", "gpu.global_id", "gpu.grid_dim"),
    BLOCK: (
        "gpu.thread_id",
        "gpu.global_id",
        "gpu.block_dim",
        "gpu.subgroup_id",
        "gpu.num_subgroups",
    ),
}


def _feeds(value: Value, *groups: str) -> bool:
    """Whether arithmetic leads from an integer to an operand in one of these groups."""

    def results(each: Value) -> Iterator[Value]:
        users = (user for user in each.users if not user.regions)
        return (result for user in users for result in user.results if not shape_of(result.type))

    return any(
        each in user.group(group)
        for each in search([value], results)
        for user in each.users
        for group in groups
        if user.definition and group in user.definition.operands.positions
    )


def _most_rows(type: Type, dim: int) -> int:
    """The largest that a dynamic size may be, if elements are not to overlap or swamp the run."""
    static = shape_of(type)
    room = max(_MOST_CELLS // max(math.prod(filter(None, static)), 1), 1)
    most = max(round(room ** (1 / static.count(None))), _LEAST_TILE)
    strides = (type.strides if isinstance(type, MemRefType) else None) or (None,) * len(static)
    if own := strides[dim]:
        most = min([most, *(other // own for other in strides if other and other > own > 0)])
    return int(most)


def promised_type(parameter: Value) -> Type:
    """Its type, with the dynamic sizes and strides that its casts state."""

    def merged(own: Sizes, stated: Sizes) -> Sizes:
        return tuple(b if a is None else a for a, b in zip(own, stated, strict=True))

    type = parameter.type
    for cast in (user for user in parameter.users if user.is_a("memref.cast", "tensor.cast")):
        stated, shape = cast.result.type, shape_of(type)
        if (
            not isinstance(type, MemRefType | TensorType)
            or not shape
            or len(shape_of(stated)) != len(shape)
        ):
            continue
        type = replace(type, shape=merged(shape, shape_of(stated)))
        if isinstance(type, MemRefType) and isinstance(stated, MemRefType) and stated.strides:
            if isinstance(layout := type.layout, StridedLayout):
                type = replace(
                    type, layout=replace(layout, strides=merged(layout.strides, stated.strides))
                )
            elif layout is None and len(shape) > 1:  # the stride of a row is its length
                lengths = (*[None] * (len(shape) - 1), stated.strides[-2])
                type = replace(type, shape=merged(shape_of(type), lengths))
    return type


def _has_gaps(type: Type) -> bool:
    layout = type.layout if isinstance(type, MemRefType) else None
    return isinstance(layout, StridedLayout) and None in (*layout.strides, layout.offset)


class SizeGroup(NamedTuple):
    """Dynamic sizes, and integers that bound loops, which are likely to have to agree."""

    knobs: list[Knob]
    static: int | None  # the size of a static dimension that they go with
    is_window: bool


class Space:
    """`function` has the signature. The constants of the `others` count too."""

    def __init__(
        self,
        function: Operation,
        others: list[Operation],
        rules: Rules,
        vscale: int,
        launch: Launch,
    ) -> None:
        self.function, self.vscale, self.lanes = function, vscale, launch.subgroup_size
        self.parameters = parameters_of(function)
        self.landmarks = landmarks = Landmarks([function, *others], vscale)
        self.data = Data(landmarks.floats, landmarks.integers, rules)
        self.marked_counters = tuple(int(n) for n in landmarks.counters if n > 0)[:_MOST_MARKED]
        self.sizes: dict[Knob, int] = {}  # with the largest that each may be
        self.starts: list[Knob] = []
        self.lengths: list[Knob] = []
        self.loop_bounds: list[Knob] = []  # a large one would only make the run endless
        self.floats: list[Knob] = []
        self.choices: dict[Knob, tuple[int, ...]] = {}
        for number, parameter in enumerate(self.parameters):
            self._add_knobs(number, parameter)
        if any(_has_gaps(each.type) for f in (function, *others) for each in parameters_of(f)):
            self.choices[GAP] = _GAPS
        self.axes = self._axes() if self.sizes else []
        self.launch_limits = self._launch_limits(launch)
        elements = {
            scalar_of(parameter.type) for parameter in self.parameters if shape_of(parameter.type)
        }
        self.has_float_data = any(map(is_float, elements))
        self.has_integer_data = not all(map(is_float, elements))

        ops = [op for each in (function, *others) for op in ops_run_by(each)]
        own = [v for op in (function, *ops_run_by(function)) for v in values_of(op)]
        types = {value.type for op in ops for value in values_of(op)}
        types = {value.type for value in own if isinstance(value.type, VectorType)} or types
        vectors = [shape_at(type, vscale) for type in types if isinstance(type, VectorType)]
        self.tiles = sorted({size for shape in vectors for size in shape}) or [_LEAST_TILE]
        steps = [integer_of(op.operands[2]) or 0 for op in ops if op.is_a("scf.for")]
        self.tile = max(self.tiles[-1], _LEAST_TILE)
        self.step = max([self.tile, *(step for step in steps if step <= _LARGEST_CONSTANT // 4)])
        memories = (shape_of(v.type) for v in own if isinstance(v.type, MemRefType | TensorType))
        self.static = sorted({size for shape in memories for size in shape if size})
        numbers = {integer_of(value) for value in own if value.type == INDEX}
        self.constants = sorted(n for n in numbers if n and 0 < n <= _LARGEST_CONSTANT)

    def type_of(self, knob: Knob) -> Type:
        return self.parameters[int(knob[0])].type

    def _add_knobs(self, number: int, parameter: Value) -> None:
        type, knob = promised_type(parameter), (number, -1)
        for dim, size in enumerate(shape_of(parameter.type)):
            if size is None and (promised := shape_of(type)[dim]):
                self.choices[number, dim] = (promised, promised)
            elif size is None:
                self.sizes[number, dim] = _most_rows(type, dim)
        if type == I1:
            self.choices[knob] = (1, 0)
        elif isinstance(type, IndexType | IntegerType):
            is_start = _feeds(parameter, "indices", "offsets", "lower")
            (self.starts if is_start else self.lengths).append(knob)
            if _feeds(parameter, "lower", "upper", "UpperBound", "sizes", "grid_x", "grid_y"):
                self.loop_bounds.append(knob)
        elif str(type) in FORMATS:
            self.floats.append(knob)

    def _axes(self) -> list[SizeGroup]:
        inferred, axes = Axes(self.function), []
        for group in inferred.groups():
            shapes = (
                shape_of(promised_type(self.parameters[n]))[dim] for n, dim in group if dim >= 0
            )
            knobs: list[Knob] = [
                each for each in group if each in self.sizes or each in self.loop_bounds
            ]
            if any(knob in self.sizes for knob in knobs):
                static = max(filter(None, shapes), default=None)
                axes.append(SizeGroup(knobs, static, inferred.is_window(group[0])))
        return axes

    def _launch_limits(self, launch: Launch) -> dict[Knob, int | None]:
        """The launch sizes that the function asks for and nothing fixes, each with any bound."""
        fixed = {GRID: launch.grid, BLOCK: launch.block or launch.warps}
        limits: dict[Knob, int | None] = {}
        ops = ops_run_by(self.function)
        if any(op.is_a("gpu.launch", "gpu.launch_func") for op in ops):
            return limits
        for kind, names in _QUERIES.items():
            if fixed[kind] or known_size(self.function, kind):
                continue
            for op in (op for op in ops if op.is_a(*names) and op.result.uses):
                knob, bound = (kind, axis_of(op)), op.attrs.get("upper_bound")
                limits.setdefault(knob, None)
                if isinstance(bound, Number) and op.name != "gpu.global_id":
                    limits[knob] = bound.integer * (self.lanes if "subgroup" in op.name else 1)
        if not (fixed[BLOCK] or known_size(self.function, BLOCK)):
            # Each warp runs all of a mapped loop, but they do meet in any scratch that they share.
            blocks = Blocks(self.function, Calls(self.function))
            if warps := blocks.mapped_warps(MOST_THREADS // self.lanes):
                limits.setdefault((BLOCK, 0), warps * self.lanes)
        return limits
