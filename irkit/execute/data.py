"""Seeded elements for buffers, vectors and tensors, in several styles."""

import math
from collections.abc import Sequence
from enum import Enum
from typing import NamedTuple

import ml_dtypes
import numpy as np

from irkit.execute.numbers import Array, dtype_of, epsilon_of, fitter, is_float
from irkit.execute.rounding import Rules
from irkit.ir.base import Type
from irkit.ir.floats import FORMATS
from irkit.ir.types import F32, I1, INDEX, width_of

# In a sum, a number further from 1 than this would swallow the rest even in f64.
_MODERATE = 2.0**12
_SPREAD = 3  # powers of two on either side of a scale


class Style(Enum):
    SMALL = "small whole numbers"  # sums of their products are exact, and none is 0
    FRACTIONS = "small fractions"
    SPARSE = "mostly zeros"
    PRECISE = "every bit of precision"
    WIDE = "the whole range"
    SPECIAL = "a few NaNs, infinities and extremes"
    EDGES = "the program's constants and their neighbours"


EXACT = (Style.SMALL, Style.FRACTIONS, Style.SPARSE)


class Data(NamedTuple):
    """What suits one pair of functions."""

    floats: Sequence[float]
    integers: Sequence[float]
    rules: Rules

    def exponents(self, element: Type) -> tuple[float, float]:
        """Of the least and the greatest magnitude to try."""
        # Nothing is more exact than f64, so its sums must stay clear of overflow.
        info = ml_dtypes.finfo(
            dtype_of(F32 if self.rules.unrounded and width_of(element) > 32 else element)
        )
        low, high = math.log2(info.smallest_subnormal), math.log2(info.max)
        return (low / 4, high / 8) if self.rules.finite else (low, high)

    def specials(self, element: Type) -> list[float]:
        if not is_float(element):
            half = 2 ** (width_of(element) - 1)
            return [half - 1, -half, -1, 0]
        zeros = [-0.0, 0.0] if self.rules.signed_zeros else [0.0]
        return zeros if self.rules.finite else [math.nan, math.inf, -math.inf, *zeros]

    def around(self, numbers: Sequence[float], element: Type) -> list[float]:
        """Each number with its two neighbours in `element`."""
        if not is_float(element):
            return [int(number) + step for number in numbers for step in (0, 1, -1)]
        least, epsilon = 2.0 ** self.exponents(element)[0], epsilon_of(element)
        steps = [
            max(math.ldexp(epsilon, math.frexp(n)[1] - 1), least) if n else least for n in numbers
        ]
        return [
            n + step * side for n, step in zip(numbers, steps, strict=True) for side in (0, 1, -1)
        ]

    def _edges(self, element: Type) -> list[float]:
        if not is_float(element):
            return [*self.around(self.integers, element), *self.specials(element)]
        if self.rules.unrounded:
            moderate = [n for n in self.floats if 1 / _MODERATE <= abs(n) <= _MODERATE]
            return [*self.around(moderate, element), *self.specials(element)[-2:]]
        ends = [sign * 2.0**exponent for exponent in self.exponents(element) for sign in (1, -1)]
        return [*self.around(self.floats, element), *self.specials(element), *ends]

    def drawn(
        self, generator: np.random.Generator, element: Type, size: int, style: Style, scale: float
    ) -> Array:
        """Precise numbers lie around `scale`."""
        if element == I1:
            share = {Style.FRACTIONS: 1.0, Style.SPARSE: 0.2}.get(style, 0.5)
            return generator.random(size) < share
        if is_float(element) and str(element) not in FORMATS:
            style = Style.SMALL
        if style in (Style.PRECISE, Style.WIDE):
            draw = self._floats if is_float(element) else _integers
            data = draw(generator, element, size, style is Style.WIDE, scale)
        else:
            data = _exact(generator, element, size, style if style in EXACT else Style.SMALL)
        fit = fitter(element)
        data = fit(data)
        if style in (Style.SPECIAL, Style.EDGES):
            is_dense = style is Style.EDGES
            pool = self._edges(element) if is_dense else self.specials(element)
            # So few that most rows of a matrix have none, and their sums stay finite.
            many = size - size // 2 if is_dense else max(math.isqrt(size) // 4, len(pool))
            places = generator.choice(size, min(many, size), replace=False)
            numbers = fit(np.array(pool, np.float64 if is_float(element) else object))
            data[places] = np.resize(generator.permutation(numbers), places.size)
        return data

    def _floats(
        self, generator: np.random.Generator, element: Type, size: int, is_wide: bool, scale: float
    ) -> Array:
        low, high = self.exponents(element)
        if not is_wide:
            middle = min(max(math.log2(scale), low + _SPREAD), high - _SPREAD)
            low, high = middle - _SPREAD, middle + _SPREAD
        return np.exp2(generator.uniform(low, high, size)) * generator.choice([-1, 1], size)


def _integers(
    generator: np.random.Generator, element: Type, size: int, is_wide: bool, scale: float
) -> Array:
    """All bits at random, or else numbers of every length."""
    width = 34 if element == INDEX else width_of(element)
    data = generator.integers(-(2**63), 2**63, size=size) >> max(64 - width, 0)
    if width > 64:
        data = data.astype(object) << width - 64 | np.abs(data[::-1]).astype(object)
    if is_wide:
        return data
    longest = width if scale == 1 else min(max(math.log2(scale), 0) + _SPREAD, width)
    return data >> generator.integers(width - int(longest), width, size=size).astype(data.dtype)


def _exact(generator: np.random.Generator, element: Type, size: int, style: Style) -> Array:
    if is_float(element):
        choices = ([-3, -2, -1, 1, 2, 3], [-0.5, -0.25, 0, 0.25, 0.5], [-1, 0, 0, 0, 0, 1])
        numbers = np.array(choices[EXACT.index(style)], np.float64)
        return numbers[generator.integers(len(numbers), size=size)]
    if style is Style.SPARSE or element == INDEX:
        return generator.integers(4, size=size)
    largest = 2 ** (min(width_of(element), 8) - 1)
    data = generator.integers(-largest, largest - 1, size=size)
    return np.where(data >= 0, data + 1, data)
