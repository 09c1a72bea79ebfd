"""For each fragment of a kernel, the lane and register that hold each element."""

from functools import partial

from irkit.dialects.nvgpu import LDMATRIX
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.transfers import WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.structure import carried
from irkit.ir.types import VectorType
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.indices import Indices
from irkit.targets.common.layouts import LayoutAnalysis
from irkit.targets.common.records import Report
from irkit.targets.common.subjects import Subjects, rewind
from irkit.targets.mma.layouts import converted
from irkit.targets.nvgpu.hardware import HARDWARE
from irkit.targets.nvgpu.lane_map import BLOCK_ROWS, LaneMap, role_of
from irkit.targets.nvgpu.ldmatrix import MatrixLoad
from irkit.targets.nvgpu.view import Cell, LaneLayout

_MOVERS = (LDMATRIX, "vector.load", "memref.load", "vector.store")


def _cells(layout: LaneMap, load: MatrixLoad | None, register: int) -> list[Cell]:
    """A transposing `ldmatrix` fills the registers in an order of its own."""
    top, left = (load or layout).block(register)
    cells = []
    for lane in range(HARDWARE.subgroup_size):
        for element in range(layout.per_register):
            row, column = layout.position(lane, 0, element)
            assert isinstance(row, int) and isinstance(column, int)
            cells.append(Cell(top + row, left + column, lane, register, element))
    return cells


def _written_as(op: Operation | None, layout: LaneMap) -> str:
    """The type of the user's op, if that is the transpose of the fragment's."""
    for type in (result.type for result in (op.results if op else ())):
        if isinstance(type, VectorType) and type.shape[::-1] == layout.tile.shape != type.shape:
            return str(type)
    return ""


def analyze_layouts(written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
    steps, subjects = rewind(edit), Subjects(report.findings)
    via = {step.op: op.name for step in steps for op in step.inserted if op.name in _MOVERS}
    roles: dict[Value, str] = {}
    found, notes = [], []
    for value, op, _ in converted(steps):
        for initial, *copies in carried(op) if op.is_a("scf.for") else ():
            roles.update(dict.fromkeys(copies, roles.get(initial, "C")))
        role = "C" if op.is_a(CONTRACT, WRITE) else roles.get(value) or role_of(value)
        layout = LaneMap(value.type_as(VectorType), role)
        roles.setdefault(value, layout.role)
        if not (layout.exists and layout.is_whole):
            notes.append(
                f"{value} on line {op.place.line} has no lane map: {value.type} is not made of "
                "whole registers."
            )
        else:
            load = MatrixLoad.of(Transfer(op), layout) if via.get(op) == LDMATRIX else None
            found.append((value, op, layout, load))

    at = {op.place: op for op in written.walk()}

    def lay_out(indices: Indices) -> list[LaneLayout]:
        return [
            LaneLayout(
                *subjects.of(value, op, indices)._replace(shape=layout.tile.shape),
                layout.role,
                str(layout.per_lane),
                layout.registers,
                layout.per_register,
                (BLOCK_ROWS, layout.block_columns),
                via.get(op, ""),
                partial(_cells, layout, load),
                _written_as(at.get(op.place), layout),
            )
            for value, op, layout, load in found
        ]

    return LayoutAnalysis(
        lay_out, "vector that is spread over the lanes of a warp", notes=tuple(notes)
    )
