"""The patterns that turn reads and writes of a tile into those of each lane's share."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import listed
from irkit.dialects.constants import constant
from irkit.dialects.nvgpu import LDMATRIX, MMA_SYNC
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.affine import AffineMap, Dim, Expr, combine
from irkit.ir.attributes import FALSE, TRUE, Number
from irkit.ir.core import Operation, Value
from irkit.ir.types import I32, INDEX, VectorType
from irkit.rewrite.names import derived
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.mma.convert import scalable_hazard
from irkit.targets.nvgpu import codes
from irkit.targets.nvgpu.lane_map import LaneMap
from irkit.targets.nvgpu.ldmatrix import MatrixLoad, takes_ldmatrix, why_no_ldmatrix
from irkit.targets.nvgpu.state import Distributing, RegisterOrigins, layout_for, misshapen

_INDEX, _LANE = Dim(0), Dim(1)


class _Addresses:
    """The indices of a transfer, moved to where one lane reads or writes."""

    def __init__(self, transfer: Transfer, edit: Rewriter) -> None:
        self._transfer, self._edit = transfer, edit
        self._lane = edit.emit("gpu.lane_id", (), INDEX, "%lane")
        self._made: dict[tuple[int, Expr], Value] = {}

    def at(self, offsets: Sequence[Expr]) -> list[Value]:
        """mlir-opt hands the offsets out in order, so a broadcast shifts them to the left."""
        indices = list(self._transfer.indices)
        named = (dim for dim in self._transfer.map.positions if dim is not None)
        for dim, offset, name in zip(named, offsets, ("%row", "%col"), strict=False):
            if (dim, offset) not in self._made:
                attrs = {"map": AffineMap(2, 0, (combine("+", _INDEX, offset),))}
                operands = (indices[dim], self._lane)
                made = self._edit.emit("affine.apply", operands, INDEX, name, attrs)
                self._made[dim, offset] = made
            indices[dim] = self._made[dim, offset]
        return indices


class ConvertReadToLdMatrix(Distributing[MatrixLoad]):
    """A read from workgroup memory becomes one `ldmatrix`, in which the whole warp takes part."""

    roots = (READ,)
    mirrors = "creatLdMatrixCompatibleLoads"

    def match(self, op: Operation) -> MatrixLoad | Reason:
        read = Transfer(op)
        layout = layout_for(op)
        if isinstance(layout, Reason):
            return layout
        if not takes_ldmatrix(read, layout):
            return why_no_ldmatrix(read, layout)
        if len(read.map.results) != 2 or None in read.map.positions:
            message = (
                f"mlir-opt chooses `ldmatrix` for this read, then refuses its map {read.map.body}"
            )
            return Reason(codes.LDMATRIX_BROADCAST, message)
        load = MatrixLoad.of(read, layout)
        if not load.tiles:
            message = (
                f"{read.vector} is smaller than the 8x{layout.block_columns} that `ldmatrix` loads"
            )
            return misshapen(message, layout)
        return load

    def hazards(self, op: Operation, plan: MatrixLoad) -> Iterator[Reason]:
        read, layout = Transfer(op), plan.layout
        yield from scalable_hazard(op, layout.per_lane)
        last = read.map.dims - 1
        if last not in read.map.positions:
            yield Reason(
                codes.LDMATRIX_OUTER_DIMENSION,
                f"the map {read.map.body} leaves d{last} out, but `ldmatrix` always reads along it",
            )
        moved = [i for i in range(layout.registers) if plan.block(i) != layout.block(i)]
        # A slice picks registers by number, and may well pick the right ones.
        if moved and layout.is_whole and self._is_used_whole(op.result):
            yield Reason(
                codes.LDMATRIX_REGISTER_ORDER,
                f"the transposing `ldmatrix` fills the registers of {read.vector} across, but "
                f"they are used as if filled downwards: registers {listed(moved, most=4)} hold "
                "each other's blocks",
            )

    def rewrite(self, op: Operation, plan: MatrixLoad, edit: Rewriter) -> None:
        read, layout = Transfer(op), plan.layout
        indices = _Addresses(read, edit).at(plan.address(_LANE))
        attrs = {
            "numTiles": Number.of(plan.tiles, I32),
            "transpose": TRUE if plan.transposes else FALSE,
        }
        name = derived(op.result.name, "regs")
        loaded = edit.emit(LDMATRIX, (read.base, *indices), layout.per_lane, name, attrs)
        blocks = [plan.block(i) for i in range(layout.registers)]
        self._hold(edit, op.result, loaded, RegisterOrigins(layout, blocks))


class ConvertReadToLoads(Distributing[LaneMap]):
    """Each lane loads its own share of the tile: by the register, or else by the element."""

    roots = (READ,)
    mirrors = "createNonLdMatrixLoads"

    def match(self, op: Operation) -> LaneMap | Reason:
        return layout_for(op)

    def hazards(self, op: Operation, plan: LaneMap) -> Iterator[Reason]:
        yield from scalable_hazard(op, plan.per_lane)
        map = Transfer(op).map
        if len(map.results) == 2 and map.positions[0] is None and map.positions[1] is not None:
            yield Reason(
                codes.BROADCAST_ROW_MISREAD,
                f"the map {map.body} repeats one row, but mlir-opt adds each lane's row number "
                "to the index where its column number belongs",
            )

    def rewrite(self, op: Operation, plan: LaneMap, edit: Rewriter) -> None:
        read, element = Transfer(op), plan.tile.element
        addresses, name = _Addresses(read, edit), derived(op.result.name, "regs")
        zero = edit.insert(constant(Number(0, element), element), "%zero").result
        filled = edit.emit("vector.broadcast", [zero], plan.per_lane, name)
        by_register = read.map.is_minor_identity
        load, type = (
            ("vector.load", VectorType((plan.per_register,), element))
            if by_register
            else ("memref.load", element)
        )
        within = [()] if by_register else [(j,) for j in range(plan.per_register)]
        for position in ((i, *j) for i in range(plan.registers) for j in within):
            indices = addresses.at(plan.position(_LANE, *position))
            part = edit.emit(load, (read.base, *indices), type, derived(op.result.name, "part"))
            filled = edit.insert_into(part, filled, position, name)
        self._hold(edit, op.result, filled, RegisterOrigins.in_order(plan))


class StorePlan(NamedTuple):
    registers: Value
    layout: LaneMap


class ConvertWriteToStores(Distributing[StorePlan]):
    """Each lane stores its own share of the tile, a register at a time."""

    roots = (WRITE,)
    mirrors = "convertTransferWriteToStores"

    def match(self, op: Operation) -> StorePlan | Reason:
        registers = self._state.fragments_of([Transfer(op).value])
        if isinstance(registers, Reason):
            return registers
        layout = layout_for(op)
        return layout if isinstance(layout, Reason) else StorePlan(registers[0], layout)

    def hazards(self, op: Operation, plan: StorePlan) -> Iterator[Reason]:
        layout, has = plan.layout, plan.registers.type
        if plan.registers.defined_by(MMA_SYNC):
            return  # the verifier sees to the layout of a product
        if has != layout.per_lane:
            yield Reason(
                codes.STORE_LAYOUT_MISMATCH,
                f"each lane holds {op.operands[0]} as a factor, {has}, but mlir-opt stores it as "
                f"if it were an accumulator, {layout.per_lane}",
            )
        elif not layout.is_whole:
            yield Reason(
                codes.STORE_LAYOUT_MISMATCH,
                f"the lanes hold blocks of 8x{layout.block_columns}, which do not make up "
                f"{layout.tile}",
            )

    def rewrite(self, op: Operation, plan: StorePlan, edit: Rewriter) -> None:
        write = Transfer(op)
        addresses = _Addresses(write, edit)
        name = derived(write.value.name, "part")
        for i in range(plan.layout.registers):
            part = edit.extract(plan.registers, [i], name)
            indices = addresses.at(plan.layout.position(_LANE, i))
            store = edit.insert(Operation("vector.store", (part, write.base, *indices)))
        edit.set(store, "margin", store.margin._replace(after=op.margin.after))
        edit.erase(op)
