"""How elements are held, wrapped and rounded.

Every float is held as a float64 and every integer as an int64, brought back into its own type
after each op. An i1 is a bool, and an integer of more than 64 bits is Python's.
"""

from collections.abc import Callable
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


def bits_of(data: Array, type: Type) -> Array:
    if not is_float(type):
        return unsigned(data, type).astype(object if width_of(type) > _WORD else np.uint64)
    storage, spare = _storage(type)
    return (data.astype(dtype_of(type)).view(storage) >> spare).astype(np.uint64)


def of_bits(bits: Array, type: Type) -> Array:
    if not is_float(type):
        wrapped: Array = fitter(type)(bits)
        return wrapped
    storage, spare = _storage(type)
    return (bits.astype(storage) << spare).view(dtype_of(type)).astype(np.float64)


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
