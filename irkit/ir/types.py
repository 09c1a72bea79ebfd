"""Builtin types. A dynamic size, stride or offset is None."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import Literal

from irkit.diagnostics.words import commas
from irkit.ir import floats
from irkit.ir.affine import AffineMap, Dim, coefficient
from irkit.ir.base import Attribute, Type
from irkit.ir.memo import once_per_object

Sizes = tuple[int | None, ...]


def size_text(size: int | None) -> str:
    return "?" if size is None else str(size)


@dataclass(frozen=True, slots=True)
class IntegerType(Type):
    width: int
    sign: Literal["", "s", "u"] = ""

    def __str__(self) -> str:
        return f"{self.sign}i{self.width}"


@dataclass(frozen=True, slots=True)
class IndexType(Type):
    width: int = 64

    def __str__(self) -> str:
        return "index"


@dataclass(frozen=True, slots=True)
class FloatType(Type):
    name: str

    @property
    def width(self) -> int:
        return floats.WIDTHS[self.name]

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class VectorType(Type):
    shape: tuple[int, ...]
    element: Type
    scalable: frozenset[int] = frozenset()

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def dims(self) -> tuple[tuple[int, bool], ...]:
        """Each size with whether it is scalable."""
        return tuple((size, i in self.scalable) for i, size in enumerate(self.shape))

    @classmethod
    def of_dims(cls, dims: tuple[tuple[int, bool], ...], element: Type) -> VectorType:
        scalable = frozenset(i for i, (_, scales) in enumerate(dims) if scales)
        return cls(tuple(size for size, _ in dims), element, scalable)

    def permuted(self, permutation: tuple[int, ...]) -> VectorType:
        return VectorType.of_dims(tuple(self.dims[i] for i in permutation), self.element)

    def __str__(self) -> str:
        sizes = "".join(f"[{size}]x" if scales else f"{size}x" for size, scales in self.dims)
        return f"vector<{sizes}{self.element}>"


def _shaped_text(kind: str, shape: Sizes | None, element: Type, *extras: Attribute | None) -> str:
    sizes = "*x" if shape is None else "".join(f"{size_text(size)}x" for size in shape)
    return f"{kind}<{sizes}{commas([element, *filter(None, extras)])}>"


@dataclass(frozen=True, slots=True)
class TensorType(Type):
    shape: Sizes | None
    element: Type
    encoding: Attribute | None = None

    def __str__(self) -> str:
        return _shaped_text("tensor", self.shape, self.element, self.encoding)


@dataclass(frozen=True, slots=True)
class StridedLayout(Attribute):
    strides: Sizes
    offset: int | None = 0

    def __str__(self) -> str:
        offset = "" if self.offset == 0 else f", offset: {size_text(self.offset)}"
        return f"strided<[{commas(map(size_text, self.strides))}]{offset}>"


@dataclass(frozen=True, slots=True)
class MemRefType(Type):
    shape: Sizes | None
    element: Type
    layout: Attribute | None = None
    space: Attribute | None = None

    @property
    @once_per_object
    def strides(self) -> Sizes | None:
        """The stride of each dimension, or None if the layout has no strides."""
        if self.shape is None:
            return None
        if isinstance(self.layout, StridedLayout):
            return self.layout.strides
        if isinstance(self.layout, AffineMap):
            return _strides_of_map(self.layout)
        if self.layout is not None:
            return None
        strides: list[int | None] = []
        running: int | None = 1
        for size in reversed(self.shape):
            strides.append(running)
            running = running * size if running and size else None
        return tuple(reversed(strides))

    def __str__(self) -> str:
        return _shaped_text("memref", self.shape, self.element, self.layout, self.space)


def _strides_of_map(layout: AffineMap) -> Sizes | None:
    if len(layout.results) != 1:
        return None
    factors = [coefficient(layout.results[0], Dim(i)) for i in range(layout.dims)]
    if None in factors:
        return None
    return tuple(factor if isinstance(factor, int) else None for factor in factors)


@dataclass(frozen=True, slots=True)
class FunctionType(Type):
    inputs: tuple[Type, ...]
    results: tuple[Type, ...]

    def __str__(self) -> str:
        bare = len(self.results) == 1 and not isinstance(self.results[0], FunctionType)
        results = str(self.results[0]) if bare else f"({commas(self.results)})"
        return f"({commas(self.inputs)}) -> {results}"


@dataclass(frozen=True, slots=True)
class OpaqueType(Type):
    """A type that irkit does not look into. `key` ignores spacing and aliases."""

    text: str = field(compare=False)
    key: str

    def __str__(self) -> str:
        return self.text


INDEX = IndexType()
I1, I32, I64 = IntegerType(1), IntegerType(32), IntegerType(64)
F32, F64 = FloatType("f32"), FloatType("f64")
# The type of a value of an opaque op, where neither the op's text nor a use states it.
UNKNOWN = OpaqueType("?", "?")

ScalarType = IntegerType | IndexType | FloatType
ShapedType = VectorType | TensorType | MemRefType


def element_of(type: Type) -> Type:
    """The element type of a vector, tensor or memref; any other type is its own."""
    return type.element if isinstance(type, ShapedType) else type


def with_element(type: Type, element: Type) -> Type:
    return replace(type, element=element) if isinstance(type, ShapedType) else element


def shape_of(type: Type) -> Sizes:
    """The sizes of a ranked type; empty for any other."""
    return (type.shape or ()) if isinstance(type, ShapedType) else ()


def width_of(type: Type) -> int:
    """Bits in one element, or 0 if that is not known."""
    element = element_of(type)
    return element.width if isinstance(element, ScalarType) else 0


def element_bytes(type: Type) -> int:
    """Whole bytes that one element takes, or 0 if that is not known."""
    return -(-width_of(type) // 8)
