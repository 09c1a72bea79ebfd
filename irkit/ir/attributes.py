"""Builtin attributes."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from irkit.diagnostics.words import commas
from irkit.ir.base import Attribute, Type
from irkit.ir.floats import FORMATS
from irkit.ir.types import I1, I64, FloatType, IntegerType, element_of, shape_of, width_of

Attributes = Mapping[str, Attribute]

# How a dense array marks an entry whose value is an operand.
DYNAMIC = -(2**63)


def to_bits(number: float, type: Type) -> int:
    """`number` rounded or wrapped into the scalar `type`."""
    if isinstance(type, FloatType):
        return FORMATS[type.name].encode(number)
    return int(number) % (1 << width_of(type))


def signed(bits: int, width: int) -> int:
    return bits - (1 << width) if width and bits >> (width - 1) else bits


def _number_text(bits: int, type: Type) -> str:
    if type == I1:
        return "true" if bits else "false"
    if not isinstance(type, FloatType):
        unsigned = isinstance(type, IntegerType) and type.sign == "u"
        return str(bits if unsigned else signed(bits, width_of(type)))
    number = FORMATS[type.name].decode(bits)
    if not math.isfinite(number):
        return f"0x{bits:X}"
    spellings = (f"{number:.{digits}e}" for digits in range(6, 18))
    return next(text for text in spellings if to_bits(float(text), type) == bits)


@dataclass(frozen=True, slots=True)
class Number(Attribute):
    """An integer or float, as its bit pattern, so that -0.0 and NaNs compare as MLIR's do."""

    bits: int
    type: Type

    @classmethod
    def of(cls, number: float, type: Type = I64) -> Number:
        return cls(to_bits(number, type), type)

    @property
    def integer(self) -> int:
        return signed(self.bits, width_of(self.type))

    def __str__(self) -> str:
        text = _number_text(self.bits, self.type)
        return text if self.type in (I1, I64) else f"{text} : {self.type}"


@dataclass(frozen=True, slots=True)
class Dense(Attribute):
    """The bit patterns of a vector's or tensor's elements, row-major. A splat holds just one."""

    elements: tuple[int, ...]
    type: Type

    @classmethod
    def of(cls, elements: Iterable[int], type: Type) -> Dense:
        all_elements = tuple(elements)
        return cls(all_elements[:1] if len(set(all_elements)) == 1 else all_elements, type)

    @property
    def splat(self) -> Number | None:
        return Number(self.elements[0], element_of(self.type)) if len(self.elements) == 1 else None

    def __str__(self) -> str:
        items = [_number_text(bits, element_of(self.type)) for bits in self.elements]
        if len(items) > 1:
            for size in filter(None, reversed(shape_of(self.type))):
                items = [f"[{commas(items[i : i + size])}]" for i in range(0, len(items), size)]
        return f"dense<{commas(items)}> : {self.type}"


def quoted(text: str) -> str:
    """`text` as an MLIR string literal."""
    raw = text.encode(errors="surrogateescape")
    return '"{}"'.format(
        "".join(chr(b) if 32 <= b < 127 and b not in b'"\\' else f"\\{b:02X}" for b in raw)
    )


def _name_text(name: str) -> str:
    return name if re.fullmatch(r"[A-Za-z_][\w$.]*", name, re.ASCII) else quoted(name)


@dataclass(frozen=True, slots=True)
class String(Attribute):
    text: str

    def __str__(self) -> str:
        return quoted(self.text)


@dataclass(frozen=True, slots=True)
class SymbolRef(Attribute):
    path: tuple[str, ...]

    def __str__(self) -> str:
        return "::".join(f"@{_name_text(name)}" for name in self.path)


@dataclass(frozen=True, slots=True)
class Array(Attribute):
    items: tuple[Attribute, ...]

    def __str__(self) -> str:
        return f"[{commas(self.items)}]"


@dataclass(frozen=True, slots=True)
class IntArray(Attribute):
    """`array<i64: 1, 0>`."""

    values: tuple[int, ...]
    element: Type = I64

    def __str__(self) -> str:
        return f"array<{self.element}{': ' if self.values else ''}{commas(self.values)}>"


@dataclass(frozen=True, slots=True)
class Dictionary(Attribute):
    entries: tuple[tuple[str, Attribute], ...]

    def __str__(self) -> str:
        items = (_name_text(k) + ("" if v == UNIT else f" = {v}") for k, v in self.entries)
        return f"{{{commas(items)}}}"


@lru_cache(maxsize=256)
def _words(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"\w+", text.partition("<")[2]))


@dataclass(frozen=True, slots=True)
class OpaqueAttribute(Attribute):
    """An attribute that irkit does not look into. `key` ignores spacing and aliases."""

    text: str = field(compare=False)
    key: str
    type: Type | None = None

    @classmethod
    def of(cls, text: str) -> OpaqueAttribute:
        return cls(text, "".join(text.split()))

    @property
    def words(self) -> tuple[str, ...]:
        """The words between the angle brackets, which is all there is to an enum."""
        return _words(self.text)

    def __str__(self) -> str:
        return f"{self.text} : {self.type}" if self.type else self.text


UNIT = OpaqueAttribute.of("unit")
TRUE, FALSE = Number(1, I1), Number(0, I1)


def integers(attribute: Attribute) -> tuple[int, ...]:
    """The integers in either kind of array; other items are left out."""
    if isinstance(attribute, Array):
        return tuple(item.integer for item in attribute.items if isinstance(item, Number))
    return attribute.values if isinstance(attribute, IntArray) else ()


def last_word_of(attribute: Attribute | None) -> str:
    """The case of an enum, such as `add` for `#vector.kind<add>`; "" if there is none."""
    return "".join(words_of(attribute)[-1:])


def words_of(attribute: Attribute | None) -> tuple[str, ...]:
    return attribute.words if isinstance(attribute, OpaqueAttribute) else ()
