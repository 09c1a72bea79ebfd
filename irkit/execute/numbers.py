"""How elements are held, wrapped and rounded.

Every float is held as a float64 and every integer as an int64, brought back into its own type
after each op. An i1 is a bool, and an integer of more than 64 bits is Python's.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from typing import Any

import ml_dtypes
import numpy as np

from irkit.execute.faults import Unsupported
from irkit.ir.base import Type
from irkit.ir.floats import FORMATS
from irkit.ir.types import FloatType, IntegerType, ScalarType, width_of

# NumPy's own annotations make a union with scalars of most results, so arrays go unchecked.
Array = Any
Dtype = np.dtype[Any]
Function = Callable[..., Any]

_WORD = 64
_SIGNIFICANT = 53  # bits of an f64
_FLOATS = {"f16": np.float16, "f32": np.float32, "f64": np.float64, "tf32": np.float32}


def is_float(type: Type) -> bool:
    return isinstance(type, FloatType)


def _is_unsigned(type: Type) -> bool:
    return isinstance(type, IntegerType) and type.sign == "u"


@cache
def carrier_of(type: Type) -> Dtype:
    if not isinstance(type, ScalarType) or not type.width:
        raise Unsupported(f"irkit cannot run code on values of type {type}")
    if is_float(type):
        return np.dtype(np.float64)
    return np.dtype(bool if type.width == 1 else np.int64 if type.width <= _WORD else object)


@cache
def dtype_of(type: Type) -> Dtype:
    """The NumPy type in which users give and get elements of `type`."""
    carrier, width = carrier_of(type), width_of(type)
    if isinstance(type, FloatType):
        name = "bfloat16" if type.name == "bf16" else f"float{width}_{type.name[2:].lower()}"
        return np.dtype(_FLOATS.get(type.name) or getattr(ml_dtypes, name, np.float64))
    if carrier != np.int64:
        return carrier
    size = next(size for size in (8, 16, 32, 64) if size >= width)
    return np.dtype(f"{'u' if _is_unsigned(type) else ''}int{size}")


def rounded(data: Array, type: Type, whole: Function = np.rint) -> Array:
    """`data` in the float `type`. `whole` rounds to an integer, and so sets the mode."""
    if (layout := FORMATS.get(str(type))) is None:
        raise Unsupported(f"irkit can move values of {type}, but cannot compute with them")
    exponent = np.maximum(np.frexp(data)[1] - 1, 1 - layout.bias) - layout.mantissa
    near = np.ldexp(whole(np.ldexp(data, -exponent)), exponent)
    if whole is not np.rint:  # a mode that rounds towards zero does not overflow
        largest = float(ml_dtypes.finfo(dtype_of(type)).max)
        inward = np.isfinite(data) & (np.abs(whole(np.sign(data) * 0.75)) == 0)
        near = np.where(inward, np.clip(near, -largest, largest), near)
    result: Array = near.astype(dtype_of(type)).astype(np.float64)
    return result


@cache
def fitter(type: Type) -> Function:
    """A function that rounds or wraps an exact result into `type`."""
    carrier, width = carrier_of(type), width_of(type)
    if str(type) in ("f16", "f32"):
        dtype = dtype_of(type)
        return lambda data: data.astype(dtype).astype(carrier)
    if is_float(type) and str(type) != "f64":
        return lambda data: rounded(data.astype(carrier), type)
    if is_float(type):
        return lambda data: data.astype(carrier, copy=False)
    if width == 1:
        return lambda data: data if data.dtype == bool else (data & 1).astype(bool)
    if width > _WORD:
        half = 0 if _is_unsigned(type) else 1 << (width - 1)
        return lambda data: (data.astype(object) + half) % (1 << width) - half
    spare = _WORD - width
    if not spare:
        return _low_word
    if _is_unsigned(type):
        return lambda data: _low_word(data) & ((1 << width) - 1)
    return lambda data: _low_word(data) << spare >> spare


def _to_odd(number: int) -> float:
    spare = max(abs(number).bit_length() - _SIGNIFICANT, 0)
    kept, lost = divmod(abs(number), 1 << spare)
    return math.copysign(np.ldexp(float(kept | bool(lost)), spare), -1 if number < 0 else 1)


def as_float(integers: Array, type: Type) -> Array:
    """In f64, such that rounding that to `type` is the same as rounding the integers once.

    An integer too long for f64 is cut, and its last bit is set if anything was lost.
    """
    long = (integers >= 2**_SIGNIFICANT) | (integers <= -(2**_SIGNIFICANT))
    if str(type) == "f64" or not long.any():
        return integers.astype(np.float64)
    data = np.where(long, 0, integers).astype(np.float64)
    data[long] = [_to_odd(number) for number in integers[long].tolist()]
    return data


def _exact_multiply_add(a: float, b: float, c: float) -> float:
    if not (math.isfinite(a) and math.isfinite(b)):
        return a * b + c
    if not math.isfinite(c):
        return c
    exact = Fraction(a) * Fraction(b) + Fraction(c)
    if not exact:
        return a * b + c  # which has the right sign of zero
    try:
        return float(exact)
    except OverflowError:
        return math.inf if exact > 0 else -math.inf


def fused_multiply_add(a: Array, b: Array, c: Array, type: Type) -> Array:
    """In f64, such that rounding that to `type` is the same as rounding `a * b + c` once."""
    if str(type) == "f64":
        return np.asarray(np.frompyfunc(_exact_multiply_add, 3, 1)(a, b, c), np.float64)
    product = a * b  # exact, since the factors have at most 24 bits
    total = product + c
    part = total - product
    lost = (product - (total - part)) + (c - part)
    to_odd = (np.abs(lost) > 0) & (total.view(np.int64) & 1 == 0)
    return np.where(to_odd, np.nextafter(total, np.copysign(np.inf, lost)), total)


def _low_word(data: Array) -> Array:
    if data.dtype == object:
        data = (data % (1 << _WORD)).astype(np.uint64)
    return data.astype(np.int64, copy=False)


def signed(data: Array) -> Array:
    """Signless integers as signed numbers, so that a true i1 is -1."""
    return -data.astype(np.int64) if data.dtype == bool else data


def unsigned(data: Array, type: Type) -> Array:
    width = width_of(type)
    if width == _WORD:
        return data.astype(np.uint64)
    return data.astype(np.int64) if width == 1 else data & ((1 << width) - 1)


def _storage(type: Type) -> tuple[Dtype, int]:
    """The unsigned type that holds a float's bits, and how many of its low bits are unused."""
    if str(type) not in FORMATS:
        raise Unsupported(f"irkit does not know the bits of {type}")
    return np.dtype(f"u{dtype_of(type).itemsize}"), 13 if str(type) == "tf32" else 0


# A cast makes a signalling NaN quiet, so for these dtypes a NaN's payload is moved as bits.
_PAYLOAD_BITS = {"float16": 10, "bfloat16": 7, "float32": 23, "float8_e5m2": 2}
_PAYLOAD_BITS |= {"float8_e4m3": 3, "float8_e3m4": 4}


def as_f64(array: Array) -> Array:
    """Floats of any dtype, with every bit kept."""
    data, size = array.astype(np.float64), _PAYLOAD_BITS.get(array.dtype.name)
    if size and (nan := np.isnan(data)).any():
        bits = array.view(f"u{array.itemsize}")[nan].astype(np.uint64)
        sign, payload = bits >> 8 * array.itemsize - 1, bits & (1 << size) - 1
        data[nan] = (sign << 63 | 0x7FF << 52 | payload << 52 - size).view(np.float64)
    return data


def narrowed(data: Array, dtype: Dtype) -> Array:
    """The reverse of `as_f64`; other numbers are only cast."""
    array, size = data.astype(dtype), _PAYLOAD_BITS.get(dtype.name)
    if size and data.dtype == np.float64 and (nan := np.isnan(data)).any():
        bits, top = data[nan].view(np.uint64), 8 * dtype.itemsize - 1
        payload = (bits & (1 << 52) - 1) >> 52 - size
        payload[payload == 0] = 1 << size - 1
        bits = bits >> 63 << top | (1 << top) - (1 << size) | payload
        array[nan] = bits.astype(f"u{dtype.itemsize}").view(dtype)
    return array


def bits_of(data: Array, type: Type) -> Array:
    if not is_float(type):
        return unsigned(data, type).astype(object if width_of(type) > _WORD else np.uint64)
    storage, spare = _storage(type)
    return (narrowed(data, dtype_of(type)).view(storage) >> spare).astype(np.uint64)


def of_bits(bits: Array, type: Type) -> Array:
    if not is_float(type):
        wrapped: Array = fitter(type)(bits)
        return wrapped
    storage, spare = _storage(type)
    return as_f64((bits.astype(storage) << spare).view(dtype_of(type)))


def reinterpreted(data: Array, source: Type, target: Type) -> Array:
    """The bits of each row as elements of `target`, the lowest first."""
    bits, old, new = bits_of(data, source), width_of(source), width_of(target)
    if old != new:
        kind = object if max(old, new) > _WORD else np.uint64
        digits = bits.astype(kind)[..., None] >> np.arange(old).astype(kind) & 1
        digits = digits.reshape(*data.shape[:-1], -1, new)
        bits = (digits << np.arange(new).astype(kind)).sum(axis=-1)
    return of_bits(bits, target)


def epsilon_of(type: Type) -> float:
    """The distance from 1 to the next number."""
    return 2.0 ** -FORMATS[str(type)].mantissa
