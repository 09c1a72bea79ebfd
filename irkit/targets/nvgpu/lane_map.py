"""How the 32 lanes of a warp share a tile: which lane and register holds each element.

A register, taken across the warp, holds one *block*: 8 rows, with 4 lanes to a row.

In a 16x16 f16 tile a register has 2 elements, so a block is 8x8. Blocks run down, then across:
register 2 starts at row 0, column 8. Lane 5, the second lane of row 1, has (1, 10) and (1, 11).
"""

from typing import NamedTuple

from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.ir.affine import Expr, combine
from irkit.ir.core import Operation, Value
from irkit.ir.types import VectorType, width_of

BLOCK_ROWS = 8
LANES_PER_ROW = 4
# Elements in one register: of A or B, and of C.
_PER_REGISTER = {
    "f16": (2, 2),
    "f32": (1, 2),
    "f64": (1, 2),
    "i4": (8, 8),
    "i8": (4, 4),
    "i32": (2, 2),
}
ELEMENTS = tuple(_PER_REGISTER)


def first_contract_user(value: Value) -> Operation | None:
    return next((user for user in value.users if user.is_a(CONTRACT)), None)


def role_of(value: Value) -> str:
    """A or B if the first contract in the use list takes `value` as that factor, otherwise C."""
    contract = first_contract_user(value)
    if contract and value in Contract(contract).factors:
        return "A" if Contract(contract).lhs is value else "B"
    return "C"


class LaneMap(NamedTuple):
    """A 2-D tile in the role A, B or C."""

    tile: VectorType
    role: str

    @property
    def exists(self) -> bool:
        """Whether the pass knows registers of this element type."""
        return str(self.tile.element) in _PER_REGISTER

    @property
    def per_register(self) -> int:
        return _PER_REGISTER[str(self.tile.element)][self.role == "C"]

    @property
    def line_bits(self) -> int:
        """The bits in one row of a block."""
        bits = width_of(self.tile)
        return {32: (128, 256), 64: (256, 512)}.get(bits, (128, 128))[self.role == "C"]

    @property
    def block_columns(self) -> int:
        return self.line_bits // width_of(self.tile)

    @property
    def registers(self) -> int:
        rows, columns = self.tile.shape
        return rows // BLOCK_ROWS * columns // self.block_columns

    @property
    def per_lane(self) -> VectorType:
        return VectorType((self.registers, self.per_register), self.tile.element)

    @property
    def is_whole(self) -> bool:
        """Whether the blocks cover the tile exactly."""
        rows, columns = self.tile.shape
        return rows % BLOCK_ROWS == 0 and columns % self.block_columns == 0

    def block(self, register: int) -> tuple[int, int]:
        """The row and column at which a register's block starts. Blocks run down, then across."""
        across, down = divmod(register, self.tile.shape[0] // BLOCK_ROWS)
        return down * BLOCK_ROWS, across * self.block_columns

    def position(self, lane: Expr, register: int, element: int = 0) -> tuple[Expr, Expr]:
        """The row and column of one element of a lane's register. An int lane gives ints."""
        row, column = self.block(register)
        in_row = combine("*", combine("mod", lane, LANES_PER_ROW), self.per_register)
        return (
            combine("+", combine("floordiv", lane, LANES_PER_ROW), row),
            combine("+", in_row, column + element),
        )
