"""Loads and stores: which cells they touch, whether they may, and moving the values."""

from __future__ import annotations

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irkit.diagnostics.words import commas
from irkit.execute.batches import touch
from irkit.execute.budget import BYTES_PER_ELEMENT, ELEMENTS_PER_STEP
from irkit.execute.faults import OutOfBounds, Undefined
from irkit.execute.memory import COMPUTED, SKIPPED, Buffer, View
from irkit.execute.numbers import Array
from irkit.execute.races import Shadow
from irkit.execute.values import Index, Lanes, Shape, chosen, compact, steps_along, widened

if TYPE_CHECKING:
    from irkit.execute.machine import Machine

_HELP = "mask the access, keep its indices in range, or give a larger buffer"
_LARGEST_CACHED = 2**14
_MANY_THREADS, _FEW_ELEMENTS = 2**10, 4
_STEPS_TO_FIND_RACES, _STEPS_TO_CHECK_EACH = 16, 4


class Access(NamedTuple):
    """`positions[warp, lane, ...]` counts elements of the view. Only those `enabled` are moved."""

    view: View
    positions: Array
    enabled: Array | None = None


def _pattern(shape: Shape, strides: Shape) -> Array:
    steps = (steps_along(axis, shape) * stride for axis, stride in enumerate(strides))
    return sum(steps, np.zeros((1, 1, *shape), np.int64))


_cached_pattern = lru_cache(maxsize=256)(_pattern)


def pattern(shape: Shape, strides: Shape) -> Array:
    """How far each element of a strided block lies from its first."""
    small = math.prod(shape) <= _LARGEST_CACHED
    return (_cached_pattern if small else _pattern)(shape, strides)


def _both(one: Array | None, other: Array | None) -> Array | None:
    return other if one is None else one if other is None else one & other


def _is_outside(index: Index, least: Index, most: Index) -> bool:
    if not (isinstance(least, int) and isinstance(most, int)):
        return bool(((index < least) | (index > most)).any())
    if isinstance(index, int):
        return not least <= index <= most
    return bool(index.min() < least or index.max() > most)


def _placed(distances: Array, start: Index) -> Array:
    """`start + distances`. NumPy is slow along a short last axis, so a few go one at a time."""
    if isinstance(start, int) or start.size < _MANY_THREADS or distances.size > _FEW_ELEMENTS:
        return distances + start
    parts = [start + distance for distance in distances.ravel().tolist()]
    return np.stack(parts, -1).reshape(start.shape[:2] + distances.shape[2:])


def window(
    machine: Machine,
    view: View,
    indices: Sequence[Index],
    shape: Shape = (),
    dims: Sequence[int | None] | None = None,
    mask: Array | None = None,
    padded: Sequence[int] = (),
) -> Access:
    """A block of `shape` at `indices`, whose axes run along `dims` (the last ones by default).

    Along the dimensions in `padded`, what lies past the end is left out.
    """
    if dims is None:
        dims = range(len(indices) - len(shape), len(indices))
        dims = [dim if dim >= 0 else None for dim in dims]
    if mask is not None and mask.shape[1] == 1 and machine.batches and mask.all():
        mask = None
    if view.is_strided and machine.threads.active is None:
        lengths = dict(zip(dims, shape, strict=True))
        for dim, (index, (low, high)) in enumerate(zip(indices, view.bounds, strict=True)):
            if _is_outside(index, low, high - lengths.get(dim, 1)):
                break
        else:
            strides = tuple([0 if dim is None else view.strides[dim] for dim in dims])
            start = widened(view.position(indices), 2 + len(shape))
            return Access(view, _placed(pattern(shape, strides), start), mask)
    axes = 2 + len(shape)
    coordinates = [widened(index, axes) for index in indices]
    for axis, along in enumerate(dims):
        if along is not None:
            coordinates[along] = coordinates[along] + steps_along(axis, shape)
            if along in padded:
                mask = _both(mask, coordinates[along] < widened(view.sizes[along], axes))
    return at(machine, view, coordinates, shape, mask)


def box(
    machine: Machine,
    view: View,
    sizes: Sequence[Index],
    offsets: Sequence[Index] = (),
    steps: Sequence[Index] = (),
) -> Access:
    """A slice of `view`, by default from its start. Threads may have different `sizes`."""
    shape = tuple(max(int(np.max(size)), 0) for size in sizes)
    rows = 1 if view.is_plain and not offsets else machine.threads.rows
    machine.budget.require(
        math.prod(shape) * rows * BYTES_PER_ELEMENT, f"a copy of {view.buffer.name}"
    )
    machine.budget.handle(2 * math.prod(shape) * rows)
    offsets, axes, mask = offsets or [0] * len(sizes), 2 + len(shape), None
    for axis, size in enumerate(sizes):
        if not isinstance(size, int):
            mask = _both(mask, steps_along(axis, shape) < widened(size, axes))
    if all(isinstance(step, int) and step == 1 for step in steps) and 0 not in shape:
        return window(machine, view, offsets, shape, mask=mask)
    coordinates = [
        widened(offset, axes) + steps_along(axis, shape) * widened(step, axes)
        for axis, (offset, step) in enumerate(zip(offsets, steps or [1] * len(shape), strict=True))
    ]
    return at(machine, view, coordinates, shape, mask)


def at(
    machine: Machine, view: View, coordinates: Sequence[Index], shape: Shape, mask: Array | None
) -> Access:
    """The elements with these coordinates, each of which is checked against its dimension."""
    axes, zeros = 2 + len(shape), np.zeros((1, 1, *shape), np.int64)
    enabled = _both(mask, widened(machine.threads.active, axes))
    machine.budget.spend(
        _STEPS_TO_CHECK_EACH + zeros.size * machine.threads.rows // ELEMENTS_PER_STEP
    )
    outside = np.zeros((1,) * axes, bool)
    for coordinate, (low, high) in zip(coordinates, view.bounds, strict=True):
        outside = outside | (coordinate < widened(low, axes)) | (coordinate >= widened(high, axes))
    if not view.fat and zeros.size and outside.any():
        wrong = outside if enabled is None else outside & enabled
        if wrong.any():
            raise _out_of_bounds(view, coordinates, wrong | zeros.astype(bool))
    positions = view.position(coordinates, lambda index: widened(index, axes)) + zeros
    return Access(view, positions, enabled)


def _out_of_bounds(view: View, coordinates: Sequence[Index], wrong: Array) -> OutOfBounds:
    parts = [widened(part, wrong.ndim) for part in (*coordinates, *view.sizes)]
    wrong, *parts = np.broadcast_arrays(wrong, *parts)
    first = tuple(np.argwhere(wrong)[0])
    numbers = [int(part[first]) for part in parts]
    index, sizes = numbers[: len(coordinates)], numbers[len(coordinates) :]
    name, size = view.buffer.name, "x".join(map(str, sizes))
    whole = view.is_plain and view.buffer.whole == (view.offset, view.sizes, view.strides)
    where = f"{name}, which is {size}" if whole else f"a {size} view of {name}"
    if all(0 <= i < size for i, size in zip(index, sizes, strict=True)):
        where = f"{name}, since this {size} view reaches past what it was cut from"
    who = f" in lane {first[1]} of warp {first[0]}" if wrong.shape[1] > 1 else ""
    return OutOfBounds(f"index [{commas(index)}]{who} is out of bounds of {where}", help=_HELP)


def from_pointer(start: Access, distances: Array) -> Access:
    """The elements at `distances` from those of `start`, whatever the strides of the memref."""
    view, axes = start.view, distances.ndim
    positions, enabled = widened(start.positions, axes) + distances, widened(start.enabled, axes)
    if not (widened(start.positions, axes) + distances.max() >= widened(view.end, axes)).any():
        return Access(view, positions, enabled)
    over = positions - widened(view.end, axes) + 1
    if not view.fat and (wrong := over > 0 if enabled is None else (over > 0) & enabled).any():
        most = int(np.max(over * wrong))
        message = (
            f"this reaches out of bounds of {view.buffer.name}, by {most} past its last element"
        )
        raise OutOfBounds(message, help=_HELP)
    return Access(view, positions, enabled)


def _cells(access: Access) -> tuple[Array, Array | None]:
    """The cells of `access`, with one more axis if an element has several, and which to move."""
    view, cells, enabled = access
    buffer = view.buffer
    if buffer.freed:
        raise Undefined(f"{buffer.name} is used after it was freed")
    if view.cells > 1 or view.inner:
        cells = cells[..., None] * view.cells + np.arange(view.cells)
        enabled = widened(enabled, cells.ndim)
    if not isinstance(view.origin, int) or view.origin:
        cells = cells + widened(view.origin, cells.ndim)
    if view.fat:
        low, high = (widened(bound, cells.ndim) for bound in view.fat)
        enabled = _both(enabled, (cells >= low) & (cells < high))
    if enabled is not None:
        cells = np.where(enabled, cells, 0)
    # As unsigned numbers, negative cells are large ones.
    if cells.size and cells.view(np.uint64).max() >= buffer.size:
        wrong = _both(enabled, (cells < 0) | (cells >= buffer.size))
        if wrong is not None and wrong.any():
            message = f"element {cells[wrong][0]} is out of bounds of {buffer.name}"
            raise OutOfBounds(f"{message}, which has {buffer.size}", help=_HELP)
    return cells, enabled


def _watch(
    machine: Machine, buffer: Buffer, cells: Array, enabled: Array | None, writes: bool
) -> None:
    threads = machine.threads
    threads.require_order("an access to workgroup memory")
    machine.budget.spend(_STEPS_TO_FIND_RACES)
    if buffer.shadow is None or buffer.shadow.threads is not threads:
        buffer.shadow = Shadow(threads, buffer.size)
    line = machine.op.place.line
    for conflict in buffer.shadow.access(cells, enabled, writes, line, buffer.describe):
        machine.on_race(buffer, conflict)
    machine.budget.require(buffer.shadow.bytes, f"finding races on {buffer.name}")


def load(
    machine: Machine, access: Access, fallback: Lanes | None = None, as_warp: bool = False
) -> Lanes:
    """`fallback` stands in for elements that are not enabled.

    With `as_warp`, lanes only supply addresses, and the warp reads as one.
    """
    view, buffer = access.view, access.view.buffer
    cells, enabled = _cells(access)
    if buffer.is_shared:
        lane = (slice(None), None) if as_warp else ...
        _watch(machine, buffer, cells[lane], None if enabled is None else enabled[lane], False)
    if machine.batches and buffer.size:
        touch(machine, buffer, cells, enabled, False)
    value = buffer.read(cells) if buffer.size else Lanes(np.zeros(cells.shape, buffer.cells.dtype))
    if buffer.history is not None:
        skipped = _both(enabled, buffer.history[cells] == SKIPPED)
        if skipped is not None and skipped.any():
            machine.has_read_skipped = True
            value = Lanes(np.broadcast_to(value.data, skipped.shape), value.poisoned | skipped)
    if view.fat and enabled is not None:
        value = chosen(enabled, value, Lanes(np.zeros((1, 1), buffer.cells.dtype)))
    if view.element != buffer.element:
        value = value.bitcast(buffer.element, view.element)
    if view.cells > 1 or view.inner:
        value = value.reshaped(access.positions.shape[2:] + view.inner)
    if fallback is None or access.enabled is None:
        return value
    return chosen(access.enabled, value, fallback)


def store(machine: Machine, access: Access, value: Lanes) -> None:
    view, buffer = access.view, access.view.buffer
    if buffer.constant:
        raise Undefined(f"{buffer.name} is constant, and cannot be written")
    cells, enabled = _cells(access)
    if machine.marks is not None:
        _mark(machine, buffer, cells, enabled)
        return
    if view.cells > 1 or view.inner:
        value = value.reshaped((*access.positions.shape[2:], -1))
    if view.element != buffer.element:
        value = value.bitcast(view.element, buffer.element)
    data, poison = value.data, value.poison
    if data.shape[1] > cells.shape[1] and poison is None:
        data = compact(data)
    if enabled is not None and enabled.shape != cells.shape:
        cells = np.broadcast_to(cells, np.broadcast_shapes(cells.shape, enabled.shape))
    if data.shape != cells.shape:
        cells, data = np.broadcast_arrays(cells, data)
    if buffer.is_shared:
        _watch(machine, buffer, cells, enabled, True)
    if machine.batches and buffer.size:
        touch(machine, buffer, cells, enabled, True)
    if not buffer.written:
        buffer.cells, buffer.written = buffer.cells.copy(), True
        buffer.poison = None if buffer.poison is None else buffer.poison.copy()
    if buffer.owner is machine.threads and cells.shape[:2] != (1, 1):
        if buffer.history is not None:
            raise machine.budget.exhausted()  # one history cannot serve a copy for each thread
        _give_each_thread_a_copy(machine, buffer)
    moved = ... if enabled is None else np.broadcast_to(enabled, cells.shape)
    if buffer.history is None and poison is not None and machine.has_read_skipped:
        buffer.history = np.zeros(buffer.size, np.int8)
    if buffer.history is not None:
        is_unknown = poison if poison is not None and machine.has_read_skipped else False
        state = np.where(is_unknown, SKIPPED, COMPUTED)
        buffer.history[cells[moved]] = np.broadcast_to(state, cells.shape)[moved]
    cells = buffer.places(cells)
    if poison is not None and buffer.poison is None:
        buffer.poison = np.zeros(buffer.cells.size, bool)
    places = cells[moved]
    buffer.cells[places] = data[moved]
    if buffer.poison is not None:
        buffer.poison[places] = poison is not None and np.broadcast_to(poison, cells.shape)[moved]


def _mark(machine: Machine, buffer: Buffer, cells: Array, enabled: Array | None) -> None:
    assert machine.marks is not None
    if enabled is not None:
        cells, enabled = np.broadcast_arrays(cells, enabled)
    if machine.batches:
        touch(machine, buffer, cells, enabled, True)
    if buffer not in machine.marks:
        machine.marks[buffer] = np.zeros(buffer.size, bool)
    machine.marks[buffer][cells if enabled is None else cells[enabled]] = True


def _give_each_thread_a_copy(machine: Machine, buffer: Buffer) -> None:
    copies = machine.threads.ids.size
    if buffer.cells.size == buffer.size:
        machine.budget.hold(
            buffer, (copies - 1) * buffer.cells.nbytes, f"{buffer.name} in each thread"
        )
        buffer.cells = np.tile(buffer.cells, copies)
        buffer.poison = None if buffer.poison is None else np.tile(buffer.poison, copies)
