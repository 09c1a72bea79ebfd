"""What the nvgpu patterns share: which registers stand for a tile, and what is in them."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import listed
from irkit.dialects.vector.transfers import WRITE
from irkit.ir.core import Operation, Value
from irkit.ir.types import VectorType
from irkit.rewrite.pattern import RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.mma import codes as mma_codes
from irkit.targets.mma.blockers import origins_text
from irkit.targets.mma.convert import Conversion
from irkit.targets.nvgpu import codes
from irkit.targets.nvgpu.hardware import HARDWARE
from irkit.targets.nvgpu.lane_map import ELEMENTS, LaneMap, role_of

Plan = TypeVar("Plan")

ELEMENT_HELP = "Multiply f16, f32, f64, i8 or i4, and accumulate in f16, f32, f64 or i32."


class RegisterOrigins(NamedTuple):
    """Where in its tile the block of each register of a read really starts."""

    layout: LaneMap
    blocks: list[tuple[int, int]]

    @classmethod
    def in_order(cls, layout: LaneMap) -> RegisterOrigins:
        return cls(layout, [layout.block(i) for i in range(layout.registers)])


@dataclass
class Distribution(Conversion):
    accepted: Container[object] = ()
    held: dict[Value, RegisterOrigins] = field(default_factory=dict)


def misshapen(message: str, layout: LaneMap, at: Place | None = None) -> Reason:
    """A tile that fills no whole registers, with the shapes that its element type does have."""
    element = str(layout.tile.element)
    side = int(layout.role == "C")
    shapes = {pair[0]: sizes for pair, sizes in HARDWARE.shapes.items() if pair[side] == element}
    if not shapes:
        help = f"`mma.sync` takes no {element} as {layout.role}, of any size. {ELEMENT_HELP}"
        return Reason(codes.FRAGMENT_SHAPE, message, help, at)
    choices = "; ".join(
        f"{listed(('x'.join(map(str, size)) for size in sizes), 'or')} for {factor}"
        for factor, sizes in shapes.items()
    )
    help = f"Tile to a shape of `mma.sync` (m x n x k): {choices}."
    return Reason(codes.FRAGMENT_SHAPE, message, help, at)


def layout_for(op: Operation) -> LaneMap | Reason:
    """The layout of the tile that `op` gives or writes, unless the pass has none for it."""
    writes = op.name == WRITE
    tile = (op.operands[0] if writes else op.result).type_as(VectorType)
    layout, element = LaneMap(tile, "C" if writes else role_of(op.result)), tile.element
    if not layout.exists:
        message = (
            f"the pass has registers for {listed(ELEMENTS)}, but not for {element}, and reports "
            "an error"
        )
        if str(element) == "bf16":
            message += (
                "; a bf16 `nvgpu.mma.sync` written by hand verifies, but fails at the next "
                "stage, `--convert-nvgpu-to-nvvm`"
            )
        return Reason(mma_codes.FRAGMENT_ELEMENT_TYPE, message, ELEMENT_HELP)
    if not layout.registers:
        message = (
            f"as {layout.role}, {layout.tile} is less than one block of 8x{layout.block_columns}, "
            "so a lane gets no register of it; mlir-opt then fails"
        )
        return misshapen(message, layout)
    if layout.registers > limits.TILES_PER_VALUE:
        limit = f"the limit of {limits.TILES_PER_VALUE:,} tiles a value"
        raise IrkitError(f"{tile} needs {layout.registers:,} registers, past {limit}", op.place)
    return layout


def without_registers(missing: list[Value]) -> Reason:
    message = f"{origins_text(missing)}, so no lane has a share of it; mlir-opt stops here"
    return Reason(codes.OPERAND_WITHOUT_REGISTERS, message)


class Distributing(RewritePattern[Plan]):
    def __init__(self, state: Distribution) -> None:
        self._state = state

    def _hold(self, edit: Rewriter, tile: Value, registers: Value, held: RegisterOrigins) -> None:
        edit.remember(self._state.fragments, tile, registers)
        edit.remember(self._state.held, tile, held)

    def _is_used_whole(self, tile: Value) -> bool:
        users = (user for user in tile.users if user in self._state.accepted)
        return any(not user.is_a("vector.extract_strided_slice") for user in users)
