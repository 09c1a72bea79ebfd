"""The pass from end to end: prepare, slice, block, convert. Every verdict is read off this run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from irkit.diagnostics.findings import Reason
from irkit.dialects.vector.contract import CONTRACT
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of
from irkit.rewrite.greedy import ERASE_DEAD, run_greedily
from irkit.rewrite.ordered import run_in_order
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.chains import ChainGraph, has_vector
from irkit.targets.common.records import Report
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.mma import codes, prepare
from irkit.targets.mma.blockers import blockers_of, cause_behind
from irkit.targets.mma.convert import Conversion, patterns
from irkit.targets.mma.faults import invalid_output, lost_loop_values
from irkit.targets.mma.roles import ELEMENTWISE, SOURCES, Roles
from irkit.targets.mma.unsupported import similar_op


def _is_root(op: Operation) -> bool:
    # Scalar and tensor arithmetic are roots upstream too, but their slices hold only themselves.
    return op.is_a(CONTRACT, *ELEMENTWISE) and has_vector(op.operands)


def run_pass(edit: Rewriter) -> Report:
    written_roots = [op for op in edit.root.walk() if _is_root(op)]
    edit.phase = "prepare"
    run_greedily(edit, prepare.PATTERNS)

    graph = ChainGraph([op for op in edit.root.walk() if _is_root(op)])
    report = ReportBuilder(graph)
    _note_preparation(edit, written_roots, graph, report)
    blocked = graph.reaching(_report_blockers(graph, report))
    accepted = graph.reached_from(root for root in graph.roots if root not in blocked)
    roles = Roles()
    chosen = {op: roles.of(op.result) for op in graph.ops if op.is_a(*SOURCES)}

    edit.phase = "convert"
    state = Conversion(roles)
    declined = run_in_order(edit, accepted, patterns(state))
    _report_conversion(edit, state, declined, report)
    return report.report(edit.root.place.source, "mma", chosen)


def _note_preparation(
    edit: Rewriter, written_roots: list[Operation], graph: ChainGraph, report: ReportBuilder
) -> None:
    remaining = {root.place for root in graph.roots}
    folded = {c.place for c in edit.changes if c.rule is not ERASE_DEAD and c.op.block is None}
    for op in written_roots:
        if op.place not in remaining:
            fate = "folds away" if op.place in folded else "is never used, so mlir-opt erases it"
            report.note(op, Reason(codes.ROOT_ERASED, f"this `{op.name}` {fate}"))
    opaque: dict[str, Operation] = {}
    for op in edit.root.walk():
        if op.definition is None:
            opaque.setdefault(op.name, op)
        for pattern in prepare.PATTERNS:
            if op.is_a(*pattern.roots) and isinstance(reason := pattern.match(op), Reason):
                report.note(
                    op, replace(reason, message=f"{pattern.rule.name} declines: {reason.message}")
                )
    for name, op in opaque.items():
        similar = similar_op(name)
        what = "this spelling of " if similar == name else ""
        help = f"Did you mean `{similar}`?" if similar and not what else ""
        message = (
            f"irkit does not know {what}`{name}`, and assumes that it is neither folded nor erased"
        )
        report.note(op, Reason(codes.OP_OPAQUE, message, help))


def _report_blockers(graph: ChainGraph, report: ReportBuilder) -> list[Operation]:
    blockers = []
    for op in graph.ops:
        for reason in blockers_of(op):
            blockers.append(op)
            cause = cause_behind(op, reason)
            if cause or op in graph.only_in_masks:
                source = (
                    f"the blocker on line {cause.place.line}" if cause else "the mask that it makes"
                )
                report.add_consequence(op, replace(reason, help=f"This goes away with {source}."))
            else:
                # Both operands of one contract may each need a transpose.
                added = op.made_by and op.is_a(prepare.TRANSPOSE)
                report.add(op, reason, (op.place, reason.message) if added else None)
    return blockers


def _report_conversion(
    edit: Rewriter, state: Conversion, declined: Mapping[Operation, Reason], report: ReportBuilder
) -> None:
    for op, reason in declined.items():
        operands = op.operands if op.results else op.operands[:1]
        missing = [value for value in operands if value not in state.fragments]
        if reason.code is codes.OPERAND_UNMAPPED and all(value.op in declined for value in missing):
            message = f"{missing[0]} stays a vector, so this op stays too"
            help = f"This goes away once line {definer_of(missing[0]).place.line} converts."
            report.add_consequence(op, Reason(reason.code, message, help))
        else:
            report.add(op, reason)
    for change in edit.changes:
        for hazard in change.hazards:
            once = (
                (hazard.code, change.op.block) if hazard.code is codes.SCALABLE_AS_FIXED else None
            )
            report.add(change.op, hazard, once)
    if any(reason.code.kind == "failure" for reason in declined.values()):
        return  # the run ended halfway, where the IR need not verify
    faults = list(invalid_output(edit)) or lost_loop_values(state, declined)
    for fault in faults:
        report.add(*fault)
