"""Scalars, vectors, fragments and tensors, as all threads of a block hold them at once."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np

from irkit.dialects.gpu.types import FragmentType
from irkit.execute.numbers import Array, Function, carrier_of, reinterpreted
from irkit.ir.base import Type
from irkit.ir.types import VectorType, element_of, shape_of, width_of

Shape = tuple[int, ...]
# An index or a size: an int if all threads agree on it, and otherwise an array [warp, lane].
Index = Any


class Lanes:
    """`data[warp, lane, ...]`. Either of the first two axes has size 1 where all along it agree.

    `poison` is None, or marks the elements that have no value. Neither array is ever changed.
    """

    __slots__ = ("data", "poison")

    def __init__(self, data: Array, poison: Array | None = None) -> None:
        self.data = data
        if poison is not None:
            poison = np.broadcast_to(poison, data.shape) if poison.any() else None
        self.poison = poison

    @property
    def shape(self) -> Shape:
        shape: Shape = self.data.shape[2:]
        return shape

    @property
    def poisoned(self) -> Array:
        return np.zeros(self.data.shape, bool) if self.poison is None else self.poison

    def moved(self, move: Function) -> Lanes:
        """The result of `move`, which rearranges elements without looking at them."""
        return Lanes(move(self.data), None if self.poison is None else move(self.poison))

    def reshaped(self, shape: Shape) -> Lanes:
        return self.moved(lambda data: data.reshape(data.shape[:2] + shape))

    def stretched(self, shape: Shape) -> Lanes:
        """Broadcast to `shape`, matching the last dimensions."""
        padded = self.reshaped((1,) * (len(shape) - len(self.shape)) + self.shape)
        return padded.moved(lambda data: np.broadcast_to(data, data.shape[:2] + shape))

    def bitcast(self, source: Type, target: Type) -> Lanes:
        data = reinterpreted(self.data, source, target)
        if self.poison is None:
            return Lanes(data)
        bits = self.poison.repeat(width_of(source), axis=-1)
        return Lanes(data, bits.reshape(*data.shape, -1).any(axis=-1))


def uniform(data: Array) -> Lanes:
    return Lanes(data[None, None])


@lru_cache(maxsize=1024)
def _of_number(number: int) -> Lanes:
    return Lanes(np.array([[number]], np.int64))


def of_index(index: Index) -> Lanes:
    """Equal numbers mostly give one object, which lets an op know operands that it has seen."""
    return _of_number(index) if isinstance(index, int) else Lanes(index)


def all_poison(shape: Shape, element: Type) -> Lanes:
    return Lanes(np.zeros((1, 1, *shape), carrier_of(element)), np.array(True))


def moved_together(move: Function, values: Sequence[Lanes]) -> Lanes:
    """Like `Lanes.moved`, for several values. `move` gets arrays whose thread axes agree."""
    threads = max(len(v.data) for v in values), max(v.data.shape[1] for v in values)

    def apply(arrays: list[Array]) -> Any:
        return move(
            *(
                a if a.shape[:2] == threads else np.broadcast_to(a, threads + a.shape[2:])
                for a in arrays
            )
        )

    data = apply([value.data for value in values])
    if all(value.poison is None for value in values):
        return Lanes(data)
    return Lanes(data, apply([value.poisoned for value in values]))


def any_poison(values: Sequence[Lanes]) -> Array | None:
    marks = [value.poison for value in values if value.poison is not None]
    return reduce(np.logical_or, marks) if marks else None


def chosen(condition: Array, if_true: Lanes, if_false: Lanes) -> Lanes:
    condition = widened(condition, if_true.data.ndim)
    data = np.where(condition, if_true.data, widened(if_false.data, condition.ndim))
    if if_true.poison is None and if_false.poison is None:
        return Lanes(data)
    return Lanes(data, np.where(condition, if_true.poisoned, widened(if_false.poisoned, data.ndim)))


def widened(index: Index, axes: int) -> Any:
    """`index` with axes of size 1 added at its end, so that it broadcasts against vectors."""
    if not isinstance(index, np.ndarray) or index.ndim >= axes:
        return index
    return index.reshape(index.shape + (1,) * (axes - index.ndim))


def compact(data: Array) -> Array:
    """`data` with one copy of whatever all lanes of a warp, or all warps, agree on."""
    # Two elements settle most cases, and far sooner.
    first = data.item(0)
    if data.shape[1] > 1 and first == data[0, -1].item(0) and (data == data[:, :1]).all():
        data = data[:, :1]
    if data.shape[0] > 1 and first == data[-1].item(0) and (data == data[:1]).all():
        data = data[:1]
    return data


def steps_along(axis: int, shape: Shape) -> Array:
    """0, 1, 2, ... along one dimension of a vector of `shape`."""
    return np.arange(shape[axis]).reshape(
        1, 1, *(-1 if i == axis else 1 for i in range(len(shape)))
    )


def scalar_of(type: Type) -> Type:
    """The type of the numbers in a value, or in a memref whose elements may be vectors."""
    return type.element if isinstance(type, FragmentType) else element_of(element_of(type))


def shape_at(type: Type, vscale: int) -> Shape:
    """The sizes of a value of `type`. A dynamic one is 0."""
    if isinstance(type, VectorType):
        return tuple(size * vscale if scales else size for size, scales in type.dims)
    if isinstance(type, FragmentType):
        return type.shape
    return tuple(size or 0 for size in shape_of(type))
