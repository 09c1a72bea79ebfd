"""Which vectors split into SME tiles, and where each tile lies."""

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.ir.base import Type
from irkit.ir.types import FloatType, IntegerType, VectorType

GRANULE_BITS = 128  # the vector length at vscale 1
_FLOATS = ("f16", "bf16", "f32", "f64", "f128")
_BOTH = frozenset((0, 1))


def base_of(element: Type) -> int | None:
    """The rows of a tile of `element` at vscale 1, or None if there is no such tile."""
    if isinstance(element, IntegerType) and element.width in (8, 16, 32, 64, 128):
        return GRANULE_BITS // element.width
    if isinstance(element, FloatType) and element.name in _FLOATS:
        return GRANULE_BITS // element.width
    return None


def tile_type(element: Type) -> VectorType | None:
    base = base_of(element)
    return VectorType((base, base), element, _BOTH) if base else None


def grid_of(type: Type) -> tuple[int, int] | None:
    """Tiles down and across, if `type` is one or more whole tiles."""
    if not (isinstance(type, VectorType) and type.rank == 2 and type.scalable == _BOTH):
        return None
    base, (rows, columns) = base_of(type.element), type.shape
    return (rows // base, columns // base) if base and not (rows % base or columns % base) else None


def is_tile(type: Type) -> bool:
    return grid_of(type) == (1, 1)


def is_decomposable(type: Type) -> bool:
    return grid_of(type) not in (None, (1, 1))


def check_tile_count(type: VectorType, total: int, place: Place) -> None:
    if total > limits.TILES_PER_VALUE:
        limit = f"the limit of {limits.TILES_PER_VALUE:,} tiles for a value"
        raise IrkitError(f"{type} is {total:,} tiles, which is past {limit}", place)


def origins(type: VectorType, place: Place) -> list[tuple[int, int]]:
    """Each tile's first row and column in units of vscale, in tile order."""
    grid, base = grid_of(type), base_of(type.element)
    assert grid and base
    check_tile_count(type, grid[0] * grid[1], place)
    return [(base * row, base * column) for row in range(grid[0]) for column in range(grid[1])]
