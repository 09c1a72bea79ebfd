"""When a read becomes one `nvgpu.ldmatrix`, and what that puts into each register."""

from __future__ import annotations

from typing import NamedTuple

from irkit.dialects.vector.transfers import Transfer
from irkit.ir.affine import Expr, combine
from irkit.ir.attributes import last_word_of
from irkit.ir.types import MemRefType, width_of
from irkit.targets.nvgpu.lane_map import BLOCK_ROWS, LaneMap

ROW_BITS = 128  # what one lane's address fetches


def takes_ldmatrix(read: Transfer, layout: LaneMap) -> bool:
    space = read.base.type_as(MemRefType).space
    shared = str(space).startswith("#gpu") and last_word_of(space) == "workgroup"
    can_transpose = width_of(read.vector) == 16 and min(read.vector.shape) >= BLOCK_ROWS
    return shared and layout.line_bits == ROW_BITS and (read.map.is_minor_identity or can_transpose)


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
