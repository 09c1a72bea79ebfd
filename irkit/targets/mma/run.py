"""The pass from end to end: prepare, slice, block, convert. Every verdict is read off this run."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from irkit.diagnostics.findings import Reason
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.transfers import WRITE
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of
from irkit.rewrite.greedy import ERASE_DEAD, by_root, run_greedily
from irkit.rewrite.ordered import run_in_order
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common import codes as common_codes
from irkit.targets.common.chains import ChainGraph, has_vector
from irkit.targets.common.records import Report, Wording
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.common.target import Options
from irkit.targets.mma import codes, prepare
from irkit.targets.mma.blockers import blockers_of, cause_behind, initial_of
from irkit.targets.mma.convert import Conversion, patterns
from irkit.targets.mma.faults import invalid_output, lost_loop_values
from irkit.targets.mma.roles import ELEMENTWISE, SOURCES, Roles

_WORDING = Wording(
    hardware="the tensor cores",
    output="`gpu.subgroup_mma_*` ops",
    candidates="`vector.contract`, and no `arith.addf` or the like on vectors",
)


def is_root(op: Operation) -> bool:
    # Scalar and tensor arithmetic are roots upstream too, but their slices hold only themselves.
    return op.is_a(CONTRACT, *ELEMENTWISE) and has_vector(op.operands)


def run_pass(edit: Rewriter, options: Options) -> Report:
    written_roots = [op for op in edit.root.walk() if is_root(op)]
    edit.phase = "prepare"
    run_greedily(edit, prepare.patterns(edit.root))

    graph = ChainGraph([op for op in edit.root.walk() if is_root(op)])
    report = ReportBuilder(graph, options.backend)
    _note_erased(edit, written_roots, graph, report)
    _note_untouched(edit.root, report)
    blocked = graph.reaching(_report_blockers(graph, report))
    accepted = graph.reached_from(root for root in graph.roots if root not in blocked)
    roles = Roles()
    chosen = {op: roles.of(op.result) for op in graph.ops if op.is_a(*SOURCES)}

    edit.phase = "convert"
    state = Conversion(roles)
    declined = run_in_order(edit, accepted, patterns(state))
    _report_conversion(edit, state, declined, report)
    return report.report(edit.root.place.source, "mma", _WORDING, chosen)


def _note_erased(
    edit: Rewriter, written_roots: list[Operation], graph: ChainGraph, report: ReportBuilder
) -> None:
    remaining = {root.place for root in graph.roots}
    folded = {c.op.place for c in edit.changes if c.rule is not ERASE_DEAD and c.op.block is None}
    for op in written_roots:
        if op.place not in remaining:
            folds = op.place in folded
            fate = "folds away" if folds else "has no effect on any result, so mlir-opt erases it"
            help = "Nothing needs to change." if folds else ""
            report.note_erased(
                op, Reason(common_codes.ROOT_ERASED, f"this `{op.name}` {fate}", help)
            )


def _note_untouched(root: Operation, report: ReportBuilder) -> None:
    preparing = by_root(prepare.patterns(root))
    for op in root.walk():
        for pattern in preparing.get(op.name, ()) if op.definition else ():
            if isinstance(reason := pattern.match(op), Reason):
                message = f"{pattern.rule.name} declines: {reason.message}"
                report.note(op, replace(reason, message=message))
    report.note_opaque(root)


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


def _report_unmapped(
    op: Operation,
    reason: Reason,
    state: Conversion,
    declined: Mapping[Operation, Reason],
    report: ReportBuilder,
) -> None:
    operands = op.operands[:1] if op.is_a(WRITE) else op.operands
    missing = [initial_of(value) for value in operands if value not in state.fragments]
    causes = frozenset(value for value in missing if value.op not in declined)
    if causes:
        # All that a loop makes of one initial value has that as its one cause.
        report.add(op, reason, None if causes & set(operands) else causes)
    else:
        message = f"{missing[0]} stays a vector, so this op stays too"
        help = f"This goes away once line {definer_of(missing[0]).place.line} converts."
        report.add_consequence(op, Reason(reason.code, message, help))


def _report_conversion(
    edit: Rewriter, state: Conversion, declined: Mapping[Operation, Reason], report: ReportBuilder
) -> None:
    for op, reason in declined.items():
        if reason.code is codes.OPERAND_UNMAPPED:
            _report_unmapped(op, reason, state, declined, report)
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
