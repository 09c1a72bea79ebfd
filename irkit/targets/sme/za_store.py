"""The preparing pattern that transposes through a tile of ZA."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

from irkit.analysis.bounds import mask_limits, unguarded
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import count
from irkit.dialects import arm_sme
from irkit.dialects.vector.transfers import WRITE, Transfer
from irkit.ir.affine import AffineMap
from irkit.ir.core import Operation, Value
from irkit.ir.types import INDEX, VectorType, width_of
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.codes import REJECTED
from irkit.targets.common.transposes import TRANSPOSE
from irkit.targets.sme import codes, parts, rules
from irkit.targets.sme.tiling import GRANULE_BITS, check_tile_count, tile_type

_TRANSPOSING = AffineMap.of_dims(2, 1, 0)


class TransposedStore(NamedTuple):
    write: Transfer
    source: Value  # what is transposed


class LowerIllegalTransposeStoreViaZA(rules.BoundsPattern[TransposedStore]):
    """Puts the rows of a vector into a tile and stores that transposed, instead of a transpose."""

    roots = (WRITE,)

    def match(self, op: Operation) -> TransposedStore | Reason:
        write = Transfer(op)
        if message := rules.why_not_create_mask(write.mask):
            return Reason(codes.ZA_STORE_MASK, message)
        if not rules.is_identity(write.map):
            message = f"the map is {write.map.body}, not the identity"
            return Reason(codes.ZA_STORE_MAP_NOT_IDENTITY, message)
        if not (transpose := write.value.defined_by(TRANSPOSE)):
            message = (
                f"{write.value} comes from {rules.source_text(write.value)}, not from a transpose"
            )
            return Reason(codes.ZA_STORE_NOT_TRANSPOSE, message)
        source, type = transpose.operands[0], write.vector
        if type.rank != 2:
            message = f"{type} has {count(type.rank, 'dimension')}, not 2"
            return Reason(codes.ZA_STORE_NOT_2D, message)
        if rules.is_awkward(source.type_as(VectorType)) or not rules.is_awkward(type):
            message = f"this writes {type}, not scalable rows by fixed columns as in [4]x2"
            return Reason(codes.ZA_STORE_NOT_LEGAL_TO_ILLEGAL, message)
        return _misfit(write, source) or TransposedStore(write, source)

    def hazards(self, op: Operation, plan: TransposedStore) -> Iterator[Reason]:
        write = plan.write
        for dim in unguarded(self._analysis, write) if any(write.in_bounds) else ():
            checked, other = ("rows", "columns")[:: -1 if dim else 1]
            yield Reason(
                codes.ZA_STORE_BOUNDS,
                f"the pass gives this write a transposing map but does not swap `in_bounds`, so it "
                f"checks the {other} of {write.base} and writes {checked} past the end",
            )

    def rewrite(self, op: Operation, plan: TransposedStore, edit: Rewriter) -> None:
        write = plan.write
        tile = tile_type(write.vector.element)
        assert tile
        base, (columns, rows) = tile.shape[0], write.vector.shape
        height = min(rows, base)
        check_tile_count(write.vector, rows // height * (columns // base), op.place)
        empty, target = edit.emit(arm_sme.GET_TILE, (), tile, "%tile"), write.base
        for row, column in itertools.product(range(0, rows, height), range(0, columns, base)):
            filled = empty
            for number in range(height):
                part = parts.row_part(edit, plan.source, row + number, column, base)
                filled = edit.insert_into(part, filled, [number], "%tile")
            mask = parts.mask(edit, tile, _mask_bounds(write, row, column, height, base, edit))
            indices = [parts.from_tile(edit, column, write.indices[0], "%row"), write.indices[1]]
            if row:
                indices[1] = edit.binary("arith.addi", indices[1], edit.index(row), "%col")
            stored = edit.write(filled, target, indices, _TRANSPOSING, write.in_bounds, mask)
            target = stored.result if stored.results else target
        edit.replace(op, [target] * len(op.results))


def _mask_bounds(
    write: Transfer, row: int, column: int, height: int, base: int, edit: Rewriter
) -> list[Value]:
    """In memory order, where the source's rows are columns."""
    if not (limits := mask_limits(write)):
        return [edit.extent(base), edit.index(height)]
    down, across = limits.values()
    if column:
        down = edit.binary("arith.subi", down, edit.extent(column), "%rows_left")
    if row:
        across = edit.binary("arith.subi", across, edit.index(row), "%cols_left")
    return [down, edit.binary("index.mins", across, edit.index(height), "%cols")]


def _misfit(write: Transfer, source: Value) -> Reason | None:
    """mlir-opt derives a tile from the element's width, whether there is such a tile or not."""
    element, (columns, rows) = write.vector.element, write.vector.shape
    base = 0 if element == INDEX else GRANULE_BITS // (width_of(element) or 2 * GRANULE_BITS)
    if rows == 1 and element != INDEX:
        return Reason(codes.ZA_STORE_SHAPE, f"{source} ({source.type}) has only one row")
    if base and columns % base:
        message = f"{source} has [{columns}] columns, which is no multiple of a tile's [{base}]"
        return Reason(codes.ZA_STORE_SHAPE, message)
    through = f"the pass transposes {source} ({source.type}) through a tile"
    if not arm_sme.holds(element):
        message = f"{through}, but `arm_sme.get_tile` has none of {element}"
        ending = REJECTED if base else "mlir-opt crashes"
        return Reason(codes.ZA_STORE_ELEMENT_TYPE, f"{message}; {ending}")
    if rows > base and rows % base:
        return Reason(
            codes.ZA_STORE_RAGGED_ROWS,
            f"{through}, {base} rows at a time, which leaves {rows % base} over; mlir-opt crashes, "
            "rejects its own output or writes only a part",
        )
    return rules.of_vectors(write) or rules.in_mask_region(write.op, "a tile and its stores")
