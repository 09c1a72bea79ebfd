"""The indices, mask and rows that belong to one tile of a larger vector.

mlir-opt spells out every offset anew, `0 * vscale` too. These make each once, for the reader.
"""

from collections.abc import Sequence
from functools import partial

from irkit.dialects.vector.transfers import Transfer
from irkit.ir.attributes import Number
from irkit.ir.core import Operation, Value
from irkit.ir.types import I1, VectorType, element_of, with_element
from irkit.rewrite.builder import extraction
from irkit.rewrite.names import derived
from irkit.rewrite.rewriter import Rewriter

CREATE_MASK = "vector.create_mask"


def _moved(edit: Rewriter, value: Value, by: int, name: str) -> Value:
    """`value + by * vscale`."""
    return edit.binary("arith.addi", value, edit.extent(by), name) if by else value


def from_tile(edit: Rewriter, start: int, value: Value, name: str) -> Value:
    """`start * vscale + value`, which is the order of the operands in mlir-opt's stores."""
    return edit.binary("arith.addi", edit.extent(start), value, name) if start else value


def indices(edit: Rewriter, transfer: Transfer, origin: Sequence[int]) -> list[Value]:
    return list(map(partial(_moved, edit), transfer.indices, origin, ("%row", "%col")))


def mask(edit: Rewriter, tile: VectorType, bounds: Sequence[Value]) -> Value:
    return edit.once(Operation(CREATE_MASK, bounds, [with_element(tile, I1)]), "%tile_mask")


def tile_mask(
    edit: Rewriter, whole: Value | None, tile: VectorType, origin: Sequence[int]
) -> Value | None:
    """The part of a `create_mask` that starts at `origin`. Its bounds are not clamped."""
    if whole is None or whole.op is None:
        return None
    backwards, names = (-start for start in origin), ("%rows_left", "%cols_left")
    return mask(edit, tile, list(map(partial(_moved, edit), whole.op.operands, backwards, names)))


def part(edit: Rewriter, whole: Value, start: int, size: int) -> Value:
    """`size * vscale` elements of a 1-D vector, from `start * vscale` on."""
    type = VectorType((size,), element_of(whole.type), frozenset([0]))
    op = Operation("vector.scalable.extract", [whole], [type], {"pos": Number.of(start)})
    return edit.once(op, derived(whole.name, f"from{start}"))


def row(edit: Rewriter, whole: Value, index: Value | int) -> Value:
    return edit.once(extraction(whole, [index]), derived(whole.name, "row"))


def row_part(edit: Rewriter, whole: Value, index: Value | int, start: int, size: int) -> Value:
    line = row(edit, whole, index)
    return line if line.type_as(VectorType).size == size else part(edit, line, start, size)
