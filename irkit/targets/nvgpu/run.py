"""The conversion to `nvgpu.mma.sync` on per-lane vectors, and what is read off it."""

from collections.abc import Container

from irkit.dialects.vector.transfers import READ
from irkit.ir.core import Operation
from irkit.rewrite.ordered import run_in_order
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import by_root
from irkit.targets.common.chains import ChainGraph
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.mma import codes as mma_codes
from irkit.targets.mma import run as mma
from irkit.targets.mma.faults import invalid_output, lost_loop_values
from irkit.targets.mma.roles import ELEMENTWISE
from irkit.targets.mma.slicing import is_root
from irkit.targets.nvgpu import codes, faults
from irkit.targets.nvgpu.blockers import SLICE
from irkit.targets.nvgpu.bodies import hidden_roots
from irkit.targets.nvgpu.convert import patterns
from irkit.targets.nvgpu.lane_map import role_of
from irkit.targets.nvgpu.state import Distribution, without_registers


def convert_accepted(
    edit: Rewriter, graph: ChainGraph, accepted: Container[object], report: ReportBuilder
) -> dict[Operation, str]:
    state = Distribution(why_not=without_registers, accepted=accepted)
    converting = patterns(state)
    roles = {op: role_of(op.result) for op in graph.ops if op.is_a(READ, SLICE, "arith.constant")}
    members, known = [op for op in graph.ops if op in accepted], by_root(converting)
    declined = {op: faults.no_per_lane_form(op) for op in members if op.name not in known}
    scalars = (op for op in edit.root.walk() if op.is_a(*ELEMENTWISE) and not is_root(op))
    declined |= {op: faults.scalar_root(op) for op in scalars}
    declined |= {op: faults.hidden_root(op, name) for op, name in hidden_roots(edit.root).items()}
    declined |= run_in_order(edit, accepted, converting, report.note)
    mma.report_declined(declined, state, report, codes.OPERAND_WITHOUT_REGISTERS)
    # Past an op that stays, a loop is converted halfway. The other new ops still tell the truth.
    halfway = any(op in accepted for op in declined)
    invalid = list(invalid_output(edit, state, faults.register_fault))
    for fault in invalid or (() if halfway else lost_loop_values(state, declined)):
        if not (halfway and fault.reason.code is mma_codes.LOOP_FRAGMENT_MISMATCH):
            report.add(*fault)
    return roles


WORDING = mma.WORDING._replace(output="`nvgpu.mma.sync` on each lane's registers")
