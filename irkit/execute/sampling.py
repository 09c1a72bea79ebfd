"""Which iterations of a long loop a check runs."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from irkit.dialects.constants import integer_of
from irkit.dialects.scf import loop_ranges
from irkit.execute.numbers import Array
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Number
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait

if TYPE_CHECKING:
    from irkit.execute.machine import Machine

_GUESSED_TRIPS = 8
_STEPS_OF_LINALG = 200
_FULLY_SAMPLED_AXES = 2
_PLACES = 3
_MUCH_WORK = 6_000


class Sampling(NamedTuple):
    """Every loop takes the same places, so that the tiles of two programs overlap there."""

    least_work: int  # in steps; a shorter loop runs in full
    middle: float  # as a share of a loop's range
    marked: tuple[int, ...]  # counter values that the program singles out
    is_mirrored: bool  # which diagonal a thin sample lies on


class Nesting(NamedTuple):
    """Of the sampled loops around the running op."""

    axes: int = 0
    place: int | None = None  # of the outermost one's iteration: 0 first, 1 between, 2 last


def _trips(op: Operation, machine: Machine) -> int:
    def number(bound: Value | int) -> int | None:
        held = machine.values.get(bound) if isinstance(bound, Value) else None
        return integer_of(bound) if held is None else int(held.data.max())

    ranges = [tuple(map(number, bounds)) for bounds in loop_ranges(op)]
    if op.is_a("affine.for"):
        ends = (op.attr(f"{end}BoundMap", AffineMap).results[-1] for end in ("lower", "upper"))
        step = op.attr("step", Number).integer
        ranges = [(*(end if isinstance(end, int) else None for end in ends), step)]
    return math.prod(
        _GUESSED_TRIPS if low is None or high is None else max(-((low - high) // (step or 1)), 1)
        for low, high, step in ranges
    )


def work_of(op: Operation, machine: Machine) -> int:
    """About how many steps one run of the regions of `op` takes."""
    work = sum(map(machine.steps_of, op.blocks()))
    for inner in op.children():
        if inner.has(Trait.STRUCTURED):
            work += _STEPS_OF_LINALG
        elif inner.regions:
            work += _trips(inner, machine) * work_of(inner, machine)
    return work


def sample_of(
    ranges: Sequence[range],
    axes: Collection[int],
    sampling: Sampling,
    around: Nesting,
    in_order: bool,
    work: int,
    width: int,
) -> Array:
    """Marks the iterations to run. Only `axes` are thinned, and each keeps its ends.

    Iterations that must run `in_order` share scratch memory. Two in a row are taken, since a race
    may need them, and if each is much `work`, only the tiles on one diagonal. Each place on
    an outer axis is `width` iterations wide.
    """
    picked = np.zeros([len(counter) for counter in ranges], bool)
    diagonal = range(_PLACES) if around.place is None else [around.place]
    for place in diagonal if in_order and work > _MUCH_WORK else [None]:
        picks, depth = [], around.axes
        for axis, counter in enumerate(ranges):
            trips = len(counter)
            taken = [0, int(sampling.middle * trips), trips - 1]
            if place is not None:
                taken = [taken[-1 - place if depth % 2 and sampling.is_mirrored else place]]
            elif depth >= _FULLY_SAMPLED_AXES:
                taken = [0, trips - 1]
            if depth < _FULLY_SAMPLED_AXES:
                taken = [min(n, trips - width) + step for n in taken for step in range(width)]
                taken += [(number - counter.start) // counter.step for number in sampling.marked]
            if in_order and 0 in taken and depth == _FULLY_SAMPLED_AXES - 1:
                taken.append(1)
            picks.append([n for n in taken if 0 <= n < trips] if axis in axes else range(trips))
            depth += trips > 1
        picked[np.ix_(*picks)] = True
    return picked.ravel()
