"""Seeded inputs for a function: which sizes and integers to try, and the data to go with them."""

import math
import random
import zlib
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from irkit.dialects.constants import integer_of
from irkit.execute.budget import BYTES_PER_ELEMENT
from irkit.execute.entry import parameters_of
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine
from irkit.execute.numbers import Array, fitter, is_float
from irkit.execute.pages import LARGEST_DENSE
from irkit.execute.values import Lanes, scalar_of, shape_at, uniform
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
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
    width_of,
)

# What can be chosen: (argument, dimension) is a dynamic size, (argument, -1) an integer argument.
Knob = tuple[int, int]
Setting = dict[Knob, int]
_GAP: Knob = (-1, -1)
_GAPS = (8, 0, 3)
_STYLES = 3
_MOST_CELLS = 2**21
_LARGEST_CONSTANT = 1024
_LEAST_TILE = 4
_PERIOD = 65521  # of the data in a large buffer; a prime, so that no stride meets it
_LARGEST_FRESH = 1024
_RETRIES = 3


def _drawn(generator: np.random.Generator, element: Type, size: int, style: int) -> Array:
    """Small numbers, so that sums of products are exact.

    Style 0 has no zeros, to divide by; style 1 has fractions; style 2 has mostly zeros.
    """
    if element == I1:
        return generator.random(size) < (0.5, 1.0, 0.2)[style]
    data: Array
    if is_float(element):
        choices = ([-3, -2, -1, 1, 2, 3], [-0.5, -0.25, 0, 0.25, 0.5], [-1, 0, 0, 0, 0, 1])[style]
        data = np.array(choices, np.float64)[generator.integers(len(choices), size=size)]
    elif style == 2 or element == INDEX:
        data = generator.integers(4, size=size)
    else:
        largest = 2 ** (min(width_of(element), 8) - 1)
        data = generator.integers(-largest, largest - 1, size=size)
        data += data >= 0
    fitted: Array = fitter(element)(data)
    return fitted


@lru_cache(maxsize=32)
def _pool(element: Type, style: int, seed: int) -> Array:
    return _drawn(np.random.default_rng(seed), element, LARGEST_DENSE + _PERIOD, style)


@dataclass(frozen=True)
class Inputs:
    """A recipe, from which each side of a check gets its own arguments."""

    function: Operation
    vscale: int
    setting: Setting
    seed: int
    number: int

    def fill(self, name: str, element: Type, size: int) -> Array:
        """Data that must not be changed, since it may be a stretch of a shared pool."""
        key = zlib.crc32(ascii(name).encode())
        generator = np.random.default_rng([self.seed, self.number, key])
        style = self.number % _STYLES if size > 1 else 0
        if _LARGEST_FRESH < size <= LARGEST_DENSE:
            return _pool(element, style, self.seed)[generator.integers(_PERIOD) :][:size]
        return _drawn(generator, element, size, style)

    def sizes(self, number: int, parameter: Value) -> list[int]:
        static = shape_of(parameter.type)
        return [self.setting.get((number, dim), size or 0) for dim, size in enumerate(static)]

    def arguments(self, machine: Machine) -> list[Any]:
        parameters = parameters_of(self.function)
        return [self._argument(machine, *pair) for pair in enumerate(parameters)]

    def _argument(self, machine: Machine, number: int, parameter: Value) -> Any:
        type, element = _promised_type(parameter), scalar_of(parameter.type)
        if isinstance(type, MemRefType | TensorType) and type.shape is None:
            raise Unsupported(f"irkit cannot make an input for {parameter}, which has no rank")
        if isinstance(type, MemRefType):
            sizes, gap = self.sizes(number, parameter), self.setting.get(_GAP, 0)
            view = machine.lay_out(parameter.name, type, sizes, gap)
            buffer = view.buffer
            buffer.key = number
            if buffer.size > LARGEST_DENSE:
                buffer.repeat(self.fill(str(number), element, _PERIOD))
            else:
                machine.budget.hold(buffer, buffer.size * BYTES_PER_ELEMENT, parameter.name)
                buffer.cells = self.fill(str(number), element, buffer.size)
            return view
        if (number, -1) in self.setting:
            return Lanes(fitter(element)(np.array([[self.setting[number, -1]]])))
        shape = machine.shape(parameter)
        if isinstance(type, TensorType):
            shape = (*self.sizes(number, parameter), *shape_at(type.element, self.vscale))
        machine.budget.require(math.prod(shape) * BYTES_PER_ELEMENT, parameter.name)
        return uniform(self.fill(str(number), element, math.prod(shape)).reshape(shape))

    def __str__(self) -> str:
        parts = []
        for number, parameter in enumerate(parameters_of(self.function)):
            if (value := self.setting.get((number, -1))) is not None:
                parts.append(
                    f"{parameter} = {str(bool(value)).lower() if parameter.type == I1 else value}"
                )
            elif None in shape_of(parameter.type):
                parts.append(f"{parameter} is {'x'.join(map(str, self.sizes(number, parameter)))}")
        if self.setting.get(_GAP):
            parts.append("dynamic strides and offsets leave gaps")
        return ", ".join(parts)


def _is_start(value: Value) -> bool:
    """Whether an integer says where something starts, rather than how long it is."""
    pending, seen = [value], {value}
    while pending:
        current = pending.pop()
        for user in current.users:
            groups = user.definition.operands.positions if user.definition else ()
            if any(
                current in user.group(g) for g in ("indices", "offsets", "lower") if g in groups
            ):
                return True
            if not user.regions:
                new = [v for v in user.results if v not in seen and not shape_of(v.type)]
                seen.update(new)
                pending += new
    return False


def _most_rows(type: Type, dim: int) -> int:
    """The largest that a dynamic size may be, if elements are not to overlap or swamp the run."""
    static = shape_of(type)
    room = max(_MOST_CELLS // max(math.prod(filter(None, static)), 1), 1)
    most = max(round(room ** (1 / static.count(None))), _LEAST_TILE)
    strides = (type.strides if isinstance(type, MemRefType) else None) or (None,) * len(static)
    if own := strides[dim]:
        most = min([most, *(other // own for other in strides if other and other > own > 0)])
    return int(most)


def _promised_type(parameter: Value) -> Type:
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


class Explorer:
    """Chooses settings at the edges that a function's vectors, sizes and constants suggest."""

    def __init__(self, function: Operation, vscale: int, seed: int) -> None:
        self._function, self._vscale, self._seed = function, vscale, seed
        self._random = random.Random(f"{seed} {vscale}")
        self._sizes: dict[Knob, int] = {}  # with the largest that each may be
        self._starts: list[Knob] = []
        self._lengths: list[Knob] = []
        self._others: dict[Knob, tuple[int, ...]] = {}
        for number, parameter in enumerate(parameters_of(function)):
            type, knob = _promised_type(parameter), (number, -1)
            for dim, size in enumerate(shape_of(parameter.type)):
                if size is None and (promised := shape_of(type)[dim]):
                    self._others[number, dim] = (promised, promised)
                elif size is None:
                    self._sizes[number, dim] = _most_rows(type, dim)
            if _has_gaps(type):
                self._others[_GAP] = _GAPS
            if type == I1:
                self._others[knob] = (1, 0)
            elif isinstance(type, IndexType | IntegerType):
                (self._starts if _is_start(parameter) else self._lengths).append(knob)
        self.has_choices = bool(self._sizes or self._starts or self._lengths or self._others)

        values = [value for op in (function, *function.walk()) for value in values_of(op)]
        types = {value.type for value in values}
        vectors = [shape_at(type, vscale) for type in types if isinstance(type, VectorType)]
        self._tiles = sorted({size for shape in vectors for size in shape}) or [_LEAST_TILE]
        self._tile = max(self._tiles[-1], _LEAST_TILE)
        memories = (shape_of(type) for type in types if isinstance(type, MemRefType | TensorType))
        self._static = sorted({size for shape in memories for size in shape if size})
        numbers = {integer_of(value) for value in values if value.type == INDEX}
        self._constants = sorted(n for n in numbers if n and 0 < n <= _LARGEST_CONSTANT)

    def _setting(self, size: int, start: int, length: int, other: int = 0) -> Setting:
        return {
            **{knob: min(size, most) for knob, most in self._sizes.items()},
            **dict.fromkeys(self._starts, start),
            **dict.fromkeys(self._lengths, length),
            **{knob: options[other] for knob, options in self._others.items()},
        }

    def _first_guesses(self) -> Iterator[Setting]:
        """Full sizes, from two tiles (one of longer vectors) to more than any constant reaches."""
        tile = self._tile
        far = -(-max([tile, *self._constants, *self._static]) // tile) * tile
        sizes = dict.fromkeys(
            [
                *([tile] if self._vscale > 1 else []),
                2 * tile,
                *self._static[-1:],
                far + tile,
                4 * far,
            ]
        )
        for start, length, other in ((0, tile, 0), (0, 1, 1), (1, 1, 0), (0, 0, 1)):
            for size in sizes:
                yield self._setting(size, start, length, other)

    def _edge(self, knob: Knob, base: Setting) -> int:
        choose, tile = self._random.choice, self._random.choice([self._tile, *self._tiles])
        if knob in self._others:
            return choose(self._others[knob])
        if knob in self._sizes:
            sizes = [1, tile - 1, tile, tile + 1, tile + 3, 2 * tile - 1, base[knob] + 5]
            return min(max(choose(sizes), 1), self._sizes[knob])
        size = choose([*self._static, *(base[each] for each in self._sizes)] or [tile])
        if knob in self._starts:
            return max(choose([1, 2, 3, tile, size - tile, size - tile + 1, size - 3, size - 1]), 0)
        inside = self._random.randint(1, tile)
        edges = [-1, 0, 1, tile // 2, tile // 2 + 1, tile - 1, tile + 1, 2 * tile + 1, size]
        return choose([*edges, *[inside] * 4, choose([tile, *self._constants])])

    def _changes(self, base: Setting) -> Iterator[Setting]:
        """Ragged sizes first, then short, tight and negative lengths, then any mixture of edges."""
        if self.has_choices:
            ragged = self._setting(self._tile + 3, 0, self._tile - 1, 1)
            yield {knob: number for knob, number in ragged.items() if knob not in self._starts}
            short = {
                knob: self._random.randint(1, max(self._tile // 2 - 1, 1)) for knob in self._lengths
            }
            yield short | {knob: 1 + number % 3 for number, knob in enumerate(self._starts)}
            if self._lengths:
                # A mask that ends where its buffer does, so that one element more is out of bounds.
                yield self._setting(self._tile - 1, 0, self._tile - 1, 1)
                yield dict.fromkeys(self._lengths, -1)
        while True:
            yield {knob: self._edge(knob, base) for knob in base if self._random.random() < 0.7}

    def _inputs(self, setting: Setting, number: int) -> Inputs:
        return Inputs(self._function, self._vscale, setting, self._seed, number)

    def explore(self) -> Generator[Inputs, bool, None]:
        """Gives inputs, and is told of each whether the original is defined on it.

        It ends only if it finds none that is. A change that fails is tried again by halves.
        """
        guesses = list({tuple(each.values()): each for each in self._first_guesses()}.values())
        attempts = [(guess, 0) for guess in guesses] + [(guesses[0], n) for n in range(1, _STYLES)]
        for count in range(2 * len(guesses) if self.has_choices else 0):
            edges = {knob: self._edge(knob, guesses[0]) for knob in guesses[0]}
            attempts.append((edges, count))
        for base, number in attempts:
            if (yield self._inputs(base, number)):
                yield from self._variations(base, number + 1)

    def _variations(self, base: Setting, first: int) -> Generator[Inputs, bool, None]:
        for number, change in enumerate(self._changes(base), first):
            for _ in range(_RETRIES):
                if (yield self._inputs(base | change, number)) or not change:
                    break
                change = dict(self._random.sample(sorted(change.items()), len(change) // 2))
