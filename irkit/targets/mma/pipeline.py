"""The pass from end to end, in either form. Every verdict is read off this run."""

from __future__ import annotations

import gc
from collections.abc import Mapping
from dataclasses import replace

from irkit.diagnostics.findings import Finding, Reason
from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.chains import ChainGraph
from irkit.targets.common.downstream import Outlook
from irkit.targets.common.records import Report
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.common.target import Options
from irkit.targets.mma import codes, extensions, slicing
from irkit.targets.mma.faults import report_hazards
from irkit.targets.mma.lookahead import heal
from irkit.targets.mma.slicing import Blocker, Lowering

_LARGE = 2000  # ops


def run_pass(lowering: Lowering, edit: Rewriter, options: Options) -> Report:
    compares = options.foresees and extensions.may_fold(edit.root)
    original = clone(edit.root) if compares else None
    builder, graph, roles = _run(lowering, edit, options)
    report = builder.report(edit.root.place.source, lowering.target, lowering.wording, roles)
    if not original:
        return report
    other = Rewriter(original, replayable=False)
    flipped = Options(not options.fold_ext, options.backend, foresees=False)
    verdicts = report, run_pass(lowering, other, flipped)
    plain, folded = reversed(verdicts) if options.fold_ext else verdicts
    folds = (edit if options.fold_ext else other).changes
    roots = {root.place: root for root in graph.roots}
    for op, reason in extensions.advice(folds, plain, folded, options.fold_ext):
        builder.advise(roots.get(op.place, op), reason)
    return builder.with_advice(report)


def _run(
    lowering: Lowering, edit: Rewriter, options: Options
) -> tuple[ReportBuilder, ChainGraph, Mapping[Operation, str]]:
    written_roots = [op for op in edit.root.walk() if slicing.starts_a_chain(op)]
    invalid = extensions.fold(edit) if options.fold_ext else []
    if invalid:  # mlir-opt stops at the first pass whose output does not verify
        graph = slicing.graph_of(edit.root)
        report = ReportBuilder(graph, options.backend)
        for fault in invalid:
            report.add(*fault)
        return report, graph, {}
    declined_folds = list(extensions.declined(edit.root)) if options.fold_ext else []

    graph, blockers = slicing.prepare(lowering, edit)
    report = ReportBuilder(graph, options.backend)
    report.note_gone(edit, written_roots, {root.place for root in graph.roots})
    if options.foresees:
        slicing.note_untouched(edit.root, lowering.preparing(edit.root), report)
    for op, reason in declined_folds:
        (report.advise if reason.code is codes.FOLD_NOT_VISITED else report.note)(op, reason)
    report.note_opaque(edit.root)
    slicing.report_blockers(blockers, report)
    accepted = slicing.accepted_ops(graph, blockers)
    looks_ahead = bool(blockers) and options.foresees
    # If nothing converts and nobody replays the run, the IR is free to be healed afterwards.
    in_place = not accepted and not edit.replayable
    ahead: list[Finding] = []
    if looks_ahead and not in_place:
        ahead = _look_ahead(lowering, edit.root, blockers, in_place, options)
        _free_look_ahead(graph)

    edit.phase = "convert"
    roles = lowering.convert(edit, graph, accepted, report)
    report_hazards(edit, report)
    lowering.foresee(Outlook(edit, options, report))
    if looks_ahead and in_place:
        ahead = _look_ahead(lowering, edit.root, blockers, in_place, options)
        _free_look_ahead(graph)
    stuck = {op.place: op for op in graph.ops if op not in accepted} if ahead else {}
    for finding in ahead:
        if finding.place in stuck:
            report.add_ahead(stuck[finding.place], finding)
    return report, graph, roles


def _free_look_ahead(graph: ChainGraph) -> None:
    """What it leaves is all cycles, and the work that follows can take that memory."""
    if len(graph.ops) > _LARGE:
        gc.collect()


def _look_ahead(
    lowering: Lowering, root: Operation, blockers: list[Blocker], in_place: bool, options: Options
) -> list[Finding]:
    """What a run without the blockers finds. Nothing in the answer holds on to that run."""
    healed = heal(lowering, root, blockers, in_place)
    later = ReportBuilder(healed.graph, options.backend)
    accepted = slicing.accepted_ops(healed.graph, healed.blockers)
    healed.edit.phase = "convert"
    lowering.convert(healed.edit, healed.graph, accepted, later)
    report_hazards(healed.edit, later)
    lowering.foresee(Outlook(healed.edit, options, later, root))
    faults = (finding for finding in later.findings if finding.kind != "note")
    return [replace(f, _find_path=tuple) for f in faults if f.place not in healed.removed]


def fold_pass(edit: Rewriter, options: Options) -> Report:
    """The fold alone, as `irkit opt` runs it."""
    faults: list[tuple[Operation, Reason]] = extensions.fold(edit)
    report = ReportBuilder(slicing.graph_of(edit.root))
    for fault in faults:
        report.add(*fault)
    report_hazards(edit, report)
    return report.report(edit.root.place.source, "mma", extensions.WORDING)
