"""Number and string literals, and the elements of `dense<...>`."""

import math
import re
from contextlib import suppress

from irkit.diagnostics import limits
from irkit.ir.attributes import Dense, OpaqueAttribute, to_bits
from irkit.ir.base import Attribute, Type
from irkit.ir.floats import FORMATS
from irkit.ir.types import (
    I1,
    FloatType,
    IndexType,
    IntegerType,
    element_bytes,
    element_of,
    shape_of,
    width_of,
)
from irkit.syntax.brackets import TextError, without_comments

_ELEMENT = re.compile(
    r"(?:-\s*)?(?:0x[0-9a-fA-F]+|[0-9]+(?:\.[0-9]*(?:[eE][-+]?[0-9]+)?)?)|true|false"
)


def has_bits(type: Type) -> bool:
    """Whether irkit reads the constants of this type, as opposed to keeping their text."""
    return isinstance(type, IntegerType | IndexType) or str(type) in FORMATS


def integer(text: str, offset: int) -> int:
    digits = "".join(text.split())
    if len(digits) > limits.INTEGER_BITS // 3:
        raise TextError(f"this number is over the limit of {limits.INTEGER_BITS} bits", offset)
    if "." in digits:
        raise TextError(f"expected an integer, but found {digits}", offset, len(text))
    return int(digits, 16 if "x" in digits else 10)


def bits_of(text: str, type: Type, offset: int) -> int:
    """The bit pattern that the literal `text` has in the scalar `type`."""
    if text in ("true", "false"):
        if type != I1:
            raise TextError(f"`{text}` is an i1, not {type}", offset, len(text))
        return int(text == "true")
    if isinstance(type, FloatType) and "." in text:
        return to_bits(float("".join(text.split())), type)
    if isinstance(type, FloatType) and not text.startswith("0x"):
        raise TextError(f"{text} is not a literal of {type}", offset, len(text), f"write {text}.0")
    number, size = integer(text, offset), 1 << width_of(type)
    if not -size // 2 <= number < size:
        raise TextError(f"{text} does not fit in {type}", offset, len(text))
    return number % size


def dense(body: str, type: Type, offset: int) -> Dense:
    """The attribute `dense<body> : type`. `offset` is that of `body`."""
    element = element_of(type)
    if _ELEMENT.fullmatch(body):
        return Dense((bits_of(body, element, offset),), type)
    shape = [size or 0 for size in shape_of(type)]
    if blob := re.fullmatch(r'\s*"0x((?:[0-9a-fA-F]{2})*+)"\s*', body):
        return _from_bytes(bytes.fromhex(blob[1]), type, math.prod(shape), offset)
    elements = [bits_of(m[0], element, offset + m.start()) for m in _ELEMENT.finditer(body)]
    outline = "".join(_ELEMENT.sub("x", body).split())
    size = math.prod(shape)
    fits = len(elements) == size and (not size or outline == _outline(shape))
    if outline != "x" and not fits:
        raise TextError(f"these elements do not have the shape of {type}", offset, len(body))
    return Dense.of(elements, type)


def read_if_kept(attribute: Attribute) -> Attribute:
    """The elements of a global or a large tensor, whose `dense<...>` the parser keeps as text."""
    if isinstance(attribute, OpaqueAttribute) and (type := attribute.type):
        keyword, _, body = without_comments(attribute.text).partition("<")
        if keyword.strip() == "dense" and has_bits(element_of(type)):
            with suppress(TextError):
                return dense(body.rpartition(">")[0], type, 0)
    return attribute


def _outline(shape: list[int]) -> str:
    outline = "x"
    for size in reversed(shape):
        outline = f"[{','.join([outline] * size)}]"
    return outline


def _from_bytes(data: bytes, type: Type, size: int, offset: int) -> Dense:
    width = width_of(type)
    step = max(1, element_bytes(type))
    if width == 1 and len(data) == -(-size // 8):
        return Dense.of((data[i // 8] >> i % 8 & 1 for i in range(size)), type)
    if len(data) not in (step, step * size):
        raise TextError(f"{len(data)} bytes are not the elements of {type}", offset)
    starts = range(0, len(data), step)
    return Dense.of((int.from_bytes(data[i : i + step], "little") % 2**width for i in starts), type)
