"""The patterns that compute on the lanes' registers."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import commas, count
from irkit.dialects.constants import constant
from irkit.dialects.nvgpu import MMA_SYNC
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.attributes import Array, Dense, Number, integers
from irkit.ir.core import Operation, Value
from irkit.ir.types import VectorType
from irkit.rewrite.names import derived
from irkit.rewrite.pattern import AnyPattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.mma.blockers import origin_text
from irkit.targets.mma.convert import ConvertFor, ConvertYield, scalable_hazard
from irkit.targets.mma.prepare import kind_hazard
from irkit.targets.nvgpu import codes, transfers
from irkit.targets.nvgpu.blockers import SLICE
from irkit.targets.nvgpu.lane_map import LaneMap
from irkit.targets.nvgpu.state import Distributing, Distribution, RegisterOrigins, layout_for


def _array(*numbers: int) -> Array:
    return Array(tuple(map(Number.of, numbers)))


class ConvertConstantToRegisters(Distributing[LaneMap]):
    """A splat becomes a smaller splat: one lane's share."""

    roots = ("arith.constant",)
    mirrors = "convertConstantOpMmaSync"

    def match(self, op: Operation) -> LaneMap | Reason:
        return layout_for(op)

    def hazards(self, op: Operation, plan: LaneMap) -> Iterator[Reason]:
        return scalable_hazard(op, plan.per_lane)

    def rewrite(self, op: Operation, plan: LaneMap, edit: Rewriter) -> None:
        splat = constant(replace(op.attr("value", Dense), type=plan.per_lane), plan.per_lane)
        edit.insert(splat, derived(op.result.name, "regs"))
        edit.remember(self._state.fragments, op.result, splat.result)


class ConvertContractToMmaSync(Distributing[list[Value]]):
    """A contract becomes one `mma.sync`, to which each lane gives its shares of A, B and C."""

    roots = (CONTRACT,)
    mirrors = "convertContractOpToMmaSync"

    def match(self, op: Operation) -> list[Value] | Reason:
        return self._state.fragments_of(op.operands)

    def hazards(self, op: Operation, plan: list[Value]) -> Iterator[Reason]:
        return kind_hazard(op, "converts it")

    def rewrite(self, op: Operation, plan: list[Value], edit: Rewriter) -> None:
        (m, k), (n, _) = (value.type_as(VectorType).shape for value in Contract(op).factors)
        name = derived(op.result.name, "regs")
        product = edit.emit(MMA_SYNC, plan, plan[2].type, name, {"mmaShape": _array(m, n, k)})
        edit.remember(self._state.fragments, op.result, product)


class Cut(NamedTuple):
    registers: Value
    first: int
    layout: LaneMap


class ConvertSliceToRegisters(Distributing[Cut]):
    """A slice of a tile that was read becomes a run of that tile's registers."""

    roots = (SLICE,)
    mirrors = "convertExtractStridedSlice"

    def match(self, op: Operation) -> Cut | Reason:
        source, offsets = op.operands[0], integers(op.attrs["offsets"])
        if not source.defined_by(READ):
            message = f"{source} {origin_text(source)}, but mlir-opt can cut only what it has read"
            return Reason(codes.SLICE_SOURCE_NOT_READ, message)
        if len(offsets) < 2:
            message = "there is one offset, but mlir-opt reads two, and the second is garbage"
            return Reason(codes.SLICE_OFFSET_MISSING, message)
        if all(offsets):
            message = f"the offsets are [{commas(offsets)}], but mlir-opt needs one of them to be 0"
            return Reason(codes.SLICE_TWO_OFFSETS, message)
        registers = self._state.fragments_of([source])
        if isinstance(registers, Reason):
            return registers
        if isinstance(layout := layout_for(op), Reason):
            return layout
        extents = zip(source.type_as(VectorType).shape, offsets, strict=True)
        return Cut(registers[0], sum(size // offset for size, offset in extents if offset), layout)

    def hazards(self, op: Operation, plan: Cut) -> Iterator[Reason]:
        source, layout = op.operands[0], plan.layout
        held, (down, across) = self._state.held[source], integers(op.attrs["offsets"])
        taken = held.blocks[plan.first :][: layout.registers]
        wanted = [
            (row + down, column + across) for row, column in RegisterOrigins.in_order(layout).blocks
        ]
        # Along a broadcast dimension, every block is the same.
        assert source.op
        varying = [i for i, dim in enumerate(Transfer(source.op).map.positions) if dim is not None]
        wrong = [
            (got, meant)
            for got, meant in zip(taken, wanted, strict=False)
            if any(got[i] != meant[i] for i in varying)
        ]
        if held.layout.per_register != layout.per_register:
            yield Reason(
                codes.SLICE_WRONG_REGISTERS,
                f"{source} is loaded as {held.layout.role}, "
                f"{count(held.layout.per_register, 'element')} to a register, but this slice of "
                f"it is used as {layout.role}, which has {layout.per_register}",
            )
        elif wrong:
            yield Reason(
                codes.SLICE_WRONG_REGISTERS,
                f"mlir-opt takes {count(layout.registers, 'register')} of {source} from number "
                f"{plan.first} on, and so gets the block at {wrong[0][0]} in place of the one at "
                f"{wrong[0][1]}",
            )

    def rewrite(self, op: Operation, plan: Cut, edit: Rewriter) -> None:
        type = plan.layout.per_lane
        attrs = {
            "offsets": _array(plan.first, 0),
            "sizes": _array(*type.shape),
            "strides": _array(1, 1),
        }
        cut = edit.emit(SLICE, [plan.registers], type, derived(op.result.name, "regs"), attrs)
        edit.remember(self._state.fragments, op.result, cut)


def patterns(state: Distribution) -> list[AnyPattern]:
    kinds = (
        transfers.ConvertReadToLdMatrix,
        transfers.ConvertReadToLoads,
        transfers.ConvertWriteToStores,
        ConvertConstantToRegisters,
        ConvertContractToMmaSync,
        ConvertSliceToRegisters,
        ConvertFor,
        ConvertYield,
    )
    return [kind(state) for kind in kinds]
