"""Index values and masks as numbers, where a vscale and the caller's bounds decide them."""

from collections.abc import Mapping

from irkit.analysis.indices import IndexAnalysis
from irkit.dialects.constants import integer_of, splat_of
from irkit.ir.attributes import integers
from irkit.ir.core import Value
from irkit.ir.types import VectorType

# A number, or text such as `%m - 8` where it is not known.
Index = int | str


def shifted(index: Index, offset: int) -> Index:
    if isinstance(index, int):
        return index + offset
    return f"{index} {'-' if offset < 0 else '+'} {abs(offset)}" if offset else index


class Indices:
    """`symbols` gathers the names that are worth a value, each with the largest that matters."""

    def __init__(self, vscale: int, bounds: Mapping[str, int]) -> None:
        self.vscale = vscale
        self.symbols: dict[str, int] = {}
        self._fixed, self._given = IndexAnalysis(vscale), IndexAnalysis(vscale, bounds)

    @property
    def names(self) -> set[str]:
        """All that a value could be given for."""
        return {value.name for value in self._fixed.forms if integer_of(value) is None}

    def shape(self, type: VectorType) -> tuple[int, ...]:
        return tuple(size * self.vscale if scales else size for size, scales in type.dims)

    def of(self, value: Value, most: int | None = None) -> Index:
        if self._fixed.of(value).terms and most is not None:
            self.symbols[value.name] = max(most, self.symbols.get(value.name, 0))
        number = self._given.of(value).number
        return value.name if number is None else number

    def mask_bounds(self, mask: Value) -> tuple[Index, ...] | None:
        """Where `mask` turns false in each dimension, if it has that form."""
        type = mask.type_as(VectorType)
        shape = self.shape(type)
        if maker := mask.defined_by("vector.create_mask"):
            return tuple(map(self.of, maker.operands, shape))
        if maker := mask.defined_by("vector.constant_mask"):
            bounds = integers(maker.attrs["mask_dim_sizes"])
            return self.shape(VectorType(bounds, type.element, type.scalable))
        if (bit := splat_of(mask)) is not None:
            return tuple(size if bit else 0 for size in shape)
        return None
