"""The conversion to `gpu.subgroup_mma_*` ops, and what is read off it."""

from collections.abc import Container, Mapping
from dataclasses import replace
from functools import partial

from irkit.diagnostics.codes import Code
from irkit.diagnostics.findings import Reason
from irkit.dialects.vector.transfers import WRITE, Transfer
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of, function_of
from irkit.rewrite.ordered import run_in_order
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.chains import ChainGraph
from irkit.targets.common.records import Wording
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.mma import codes
from irkit.targets.mma.blockers import initial_of
from irkit.targets.mma.convert import Conversion, patterns
from irkit.targets.mma.faults import fragment_fault, invalid_output, lost_loop_values
from irkit.targets.mma.roles import SOURCES


def convert_accepted(
    edit: Rewriter, graph: ChainGraph, accepted: Container[object], report: ReportBuilder
) -> dict[Operation, str]:
    state = Conversion()
    roles = {op: state.roles.of(op.result) for op in graph.ops if op.is_a(*SOURCES)}
    declined = run_in_order(edit, accepted, patterns(state))
    report_declined(declined, state, report)
    # After a failure the IR is converted halfway, and need not verify.
    if not any(reason.code.kind == "failure" for reason in declined.values()):
        invalid = list(invalid_output(edit, state, partial(fragment_fault, {})))
        for fault in invalid or lost_loop_values(state, declined):
            report.add(*fault)
    return roles


def report_declined(
    declined: Mapping[Operation, Reason],
    state: Conversion,
    report: ReportBuilder,
    unmapped: Code = codes.OPERAND_UNMAPPED,
) -> None:
    """An op that stays only because another one does is that one's consequence."""
    for op, reason in declined.items():
        if reason.code is not unmapped:
            once = reason.code is codes.FRAGMENT_ELEMENT_TYPE
            report.add(op, reason, (function_of(op), reason.message) if once else None)
            continue
        operands = [Transfer(op).value] if op.is_a(WRITE) else op.operands
        missing = [initial_of(value) for value in operands if value not in state.fragments]
        causes = frozenset(value for value in missing if value.op not in declined)
        if causes:
            # All that a loop makes of one initial value has that as its one cause.
            report.add(op, reason, None if causes & set(operands) else causes)
        else:
            message = f"{missing[0]} stays a vector, so this op stays too"
            help = f"This goes away once line {definer_of(missing[0]).place.line} converts."
            report.add_consequence(op, replace(reason, message=message, help=help))


WORDING = Wording(
    hardware="the tensor cores",
    output="`gpu.subgroup_mma_*` ops",
    candidates="`vector.contract`, and no `arith.addf` or the like on vectors",
)
