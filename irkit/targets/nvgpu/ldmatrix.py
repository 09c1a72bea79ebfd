"""When a read becomes one `nvgpu.ldmatrix`, and what that puts into each register."""

from __future__ import annotations

from typing import NamedTuple

from irkit.diagnostics.findings import Reason
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.affine import Expr, combine
from irkit.ir.attributes import last_word_of
from irkit.ir.types import MemRefType, width_of
from irkit.targets.nvgpu import codes
from irkit.targets.nvgpu.lane_map import BLOCK_ROWS, LaneMap

ROW_BITS = 128  # what one lane's address fetches


def _is_in_workgroup_memory(read: Transfer) -> bool:
    space = read.base.type_as(MemRefType).space
    return str(space).startswith("#gpu") and last_word_of(space) == "workgroup"


def takes_ldmatrix(read: Transfer, layout: LaneMap) -> bool:
    can_transpose = width_of(read.vector) == 16 and min(read.vector.shape) >= BLOCK_ROWS
    fits = layout.line_bits == ROW_BITS and (read.map.is_minor_identity or can_transpose)
    return fits and _is_in_workgroup_memory(read)


def why_no_ldmatrix(read: Transfer, layout: LaneMap) -> Reason:
    workgroup, help = "`#gpu.address_space<workgroup>`", ""
    if layout.line_bits != ROW_BITS:
        why = f"it moves rows of {ROW_BITS} bits, and these have {layout.line_bits}"
        help = "Nothing needs to change. That is usual for an accumulator of 32 bits."
    elif _is_in_workgroup_memory(read):
        why = "it can transpose only 16-bit elements, in a tile of at least 8 by 8"
        help = "For speed, store the tile transposed, so that the read needs no map."
    elif str(read.base.type_as(MemRefType).space).partition(" ")[0] == "3":
        why = f"the pass knows shared memory only as {workgroup}, and not by its number 3"
        help = f"Write {workgroup} in place of the 3, in the type of {read.base}."
    else:
        why = f"{read.base} is not in {workgroup}"
    return Reason(codes.LDMATRIX_NOT_USED, f"this read gets no `ldmatrix`, since {why}", help)


class MatrixLoad(NamedTuple):
    """Each lane gives the address of one row in memory, and each 8 rows fill one register."""

    layout: LaneMap
    transposes: bool

    @classmethod
    def of(cls, read: Transfer, layout: LaneMap) -> MatrixLoad:
        """For a map whose two results are dimensions."""
        first, second = read.map.positions
        return cls(layout, (first or 0) > (second or 0))

    @property
    def _rows_in_memory(self) -> int:
        return self.layout.tile.shape[self.transposes]

    @property
    def tiles(self) -> int:
        along_row = self.layout.tile.shape[not self.transposes]
        return self._rows_in_memory // BLOCK_ROWS * (along_row // self.layout.block_columns)

    def address(self, lane: Expr) -> tuple[Expr, Expr]:
        """The row and column, in the tile, at which `lane` points."""
        row = combine("mod", lane, self._rows_in_memory)
        part = combine("floordiv", lane, self._rows_in_memory)
        start = combine("*", part, self.layout.block_columns)
        return (start, row) if self.transposes else (row, start)

    def block(self, register: int) -> tuple[int, int]:
        """Where the block that a register really gets starts."""
        row, column = self.address(register * BLOCK_ROWS)
        assert isinstance(row, int) and isinstance(column, int)
        return row, column
