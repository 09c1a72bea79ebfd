"""Bit patterns of MLIR's float types, without NumPy (which `irkit explain` must not load)."""

import math
from typing import Literal, NamedTuple


class FloatFormat(NamedTuple):
    exponent: int
    mantissa: int
    bias: int
    # Where NaN lives. Only "ieee" formats have infinities.
    nan: Literal["ieee", "all-ones", "negative-zero", "none"] = "ieee"

    @property
    def sign_bit(self) -> int:
        return 1 << (self.exponent + self.mantissa)

    @property
    def _largest_finite(self) -> int:
        reserved = {"ieee": 1 << self.mantissa, "all-ones": 1}.get(self.nan, 0)
        return self.sign_bit - 1 - reserved

    def decode(self, bits: int) -> float:
        sign = -1.0 if bits & self.sign_bit else 1.0
        magnitude = bits & (self.sign_bit - 1)
        exponent, fraction = divmod(magnitude, 1 << self.mantissa)
        if self.nan == "negative-zero" and bits == self.sign_bit:
            return math.nan
        if magnitude > self._largest_finite:
            return math.copysign(math.nan if fraction else math.inf, sign)
        significand = fraction + (1 << self.mantissa if exponent else 0)
        return sign * math.ldexp(significand, max(exponent, 1) - self.bias - self.mantissa)

    def encode(self, number: float) -> int:
        """The nearest bit pattern, ties to even."""
        sign = self.sign_bit if math.copysign(1.0, number) < 0 else 0
        magnitude = self._round(abs(number)) if math.isfinite(number) else self.sign_bit
        if magnitude <= self._largest_finite:
            return 0 if self.nan == "negative-zero" and not magnitude else sign | magnitude
        if self.nan == "ieee":
            quiet = 1 << (self.mantissa - 1) if math.isnan(number) else 0
            return sign | (self._largest_finite + 1) | quiet
        return self.sign_bit if self.nan == "negative-zero" else sign | (self.sign_bit - 1)

    def _round(self, magnitude: float) -> int:
        if not magnitude:
            return 0
        exponent = max(math.frexp(magnitude)[1] - 1 + self.bias, 1)
        significand = round(math.ldexp(magnitude, self.mantissa + self.bias - exponent))
        return ((exponent - 1) << self.mantissa) + significand


FORMATS = {
    "f16": FloatFormat(5, 10, 15),
    "bf16": FloatFormat(8, 7, 127),
    "tf32": FloatFormat(8, 10, 127),
    "f32": FloatFormat(8, 23, 127),
    "f64": FloatFormat(11, 52, 1023),
    "f8E5M2": FloatFormat(5, 2, 15),
    "f8E4M3": FloatFormat(4, 3, 7),
    "f8E3M4": FloatFormat(3, 4, 3),
    "f8E4M3FN": FloatFormat(4, 3, 7, "all-ones"),
    "f8E5M2FNUZ": FloatFormat(5, 2, 16, "negative-zero"),
    "f8E4M3FNUZ": FloatFormat(4, 3, 8, "negative-zero"),
    "f8E4M3B11FNUZ": FloatFormat(4, 3, 11, "negative-zero"),
    "f6E2M3FN": FloatFormat(2, 3, 1, "none"),
    "f6E3M2FN": FloatFormat(3, 2, 3, "none"),
    "f4E2M1FN": FloatFormat(2, 1, 1, "none"),
}

# Constants of the last three types are kept as text and never folded.
WIDTHS = {name: layout.sign_bit.bit_length() for name, layout in FORMATS.items()} | {
    "f8E8M0FNU": 8,
    "f80": 80,
    "f128": 128,
}
