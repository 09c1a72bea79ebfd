"""The pass from end to end, in either form. Every verdict is read off this run."""

import gc
from collections.abc import Mapping, Sequence
from dataclasses import replace

from irkit.analysis.matmuls import is_matrix_op
from irkit.diagnostics.findings import Finding, Reason
from irkit.diagnostics.places import Place
from irkit.dialects.vector.contract import CONTRACT
from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import FOLD_EXT, Settings
from irkit.targets.common.chains import ChainGraph
from irkit.targets.common.downstream import BackendContext
from irkit.targets.common.records import Report
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.common.target import Lowering, Pass
from irkit.targets.mma import codes, extensions, slicing
from irkit.targets.mma.faults import report_hazards
from irkit.targets.mma.lookahead import remove_blockers
from irkit.targets.mma.slicing import Blocker, TensorCoreTarget

_LARGE = 2000  # ops


class VectorToGPU(Lowering):
    target: TensorCoreTarget

    def start(self) -> None:
        edit = self.edit
        compares = self.settings.looks_ahead and extensions.may_fold(edit.root)
        self._original = clone(edit.root) if compares else None
        self._written_roots = [op for op in edit.root.walk() if slicing.starts_a_chain(op)]
        self._invalid: Sequence[tuple[Operation, Reason]] = ()
        self._declined_folds: Sequence[tuple[Operation, Reason]] = ()
        self._products: Mapping[Place, bool] | None = None
        self._converted: tuple[ReportBuilder, ChainGraph, Mapping[Operation, str]] | None = None

    def fold_extensions(self) -> None:
        self._invalid = extensions.fold(self.edit)
        if not self._invalid:
            self._declined_folds = list(extensions.declined(self.edit.root))

    def convert(self) -> None:
        if self._invalid:  # mlir-opt stops at the first pass whose output does not verify
            return
        target, edit, settings = self.target, self.edit, self.settings
        graph, blockers = slicing.prepare(target, edit)
        report = ReportBuilder(graph, settings.backend, target.cures)
        report.note_gone(edit, self._written_roots, {root.place for root in graph.roots})
        if settings.looks_ahead:
            slicing.note_untouched(edit.root, target.preparing(edit.root), report)
        for op, reason in self._declined_folds:
            (report.advise if reason.code is codes.FOLD_NOT_VISITED else report.note)(op, reason)
        report.note_opaque(edit.root)
        accepted = slicing.accepted_ops(graph, blockers)
        own = slicing.threads_own_work(graph, accepted)
        for root in (root for root in graph.roots if root in own):
            message = "this is each thread's own arithmetic on a 1-D vector, so it is left alone"
            report.leave_out(root, Reason(codes.THREAD_ARITHMETIC, message))
        blockers = [blocker for blocker in blockers if blocker.op not in own]
        slicing.report_blockers(blockers, report)

        looks_ahead = bool(blockers) and settings.looks_ahead
        # If nothing converts and nobody replays the run, the look-ahead needs no copy of the IR.
        in_place = not accepted and not edit.replayable
        ahead: list[Finding] = []
        if looks_ahead and not in_place:
            ahead = _look_ahead(target, edit.root, blockers, in_place, settings)
            _free_look_ahead(graph)
        edit.phase = "convert"
        self._converted = report, graph, target.convert_accepted(edit, graph, accepted, report)
        report_hazards(edit, report)
        context = BackendContext(edit, settings, report)
        target.check_backend(context)
        if accepted and settings.looks_ahead and context.has_output:
            self._products = _products(context.ops)
        if looks_ahead and in_place:
            ahead = _look_ahead(target, edit.root, blockers, in_place, settings)
            _free_look_ahead(graph)
        stuck = {op.place: op for op in graph.ops if op not in accepted} if ahead else {}
        for finding in ahead:
            if finding.place in stuck:
                report.add_ahead(stuck[finding.place], finding)

    def _only_folded(self) -> tuple[ReportBuilder, ChainGraph, Mapping[Operation, str]]:
        graph = slicing.graph_of(self.edit.root)
        report = ReportBuilder(graph, self.settings.backend, self.target.cures)
        for fault in self._invalid:
            report.add(*fault)
        if not self._invalid:
            report_hazards(self.edit, report)
        return report, graph, {}

    def report(self) -> Report:
        target, edit, settings = self.target, self.edit, self.settings
        builder, graph, roles = self._converted or self._only_folded()
        report = builder.report(edit.root.place.source, target.name, target.wording, roles)
        unconverted = {root.place: False for root in graph.roots if root.is_a(CONTRACT)}
        report = replace(report, products=unconverted if self._products is None else self._products)
        if not self._original:
            return report
        # A second run, with the fold the other way, shows whether the user should switch it.
        other, folds = Rewriter(self._original, replayable=False), FOLD_EXT in settings.options
        flipped = replace(settings, options=settings.options ^ {FOLD_EXT}, looks_ahead=False)
        second = target.convert(other, flipped)
        plain, folded = (second, report) if folds else (report, second)
        roots = {root.place: root for root in graph.roots}
        for op, reason in extensions.advice(
            (edit if folds else other).changes, plain, folded, folds
        ):
            builder.advise(roots.get(op.place, op), reason)
        return builder.with_advice(report)


FOLD = Pass(extensions.FLAG, VectorToGPU.fold_extensions, FOLD_EXT)


def _products(live: Sequence[Operation]) -> dict[Place, bool]:
    contracts = {op.place: False for op in live if op.is_a(CONTRACT)}
    return contracts | {op.place: True for op in live if is_matrix_op(op)}


def _free_look_ahead(graph: ChainGraph) -> None:
    """What it leaves is all cycles, and the work that follows can take that memory."""
    if len(graph.ops) > _LARGE:
        gc.collect()


def _look_ahead(
    target: TensorCoreTarget,
    root: Operation,
    blockers: list[Blocker],
    in_place: bool,
    settings: Settings,
) -> list[Finding]:
    """What a run without the blockers finds. Nothing in the answer holds on to that run."""
    unblocked = remove_blockers(target, root, blockers, in_place)
    later = ReportBuilder(unblocked.graph, settings.backend, target.cures)
    accepted = slicing.accepted_ops(unblocked.graph, unblocked.blockers)
    unblocked.edit.phase = "convert"
    target.convert_accepted(unblocked.edit, unblocked.graph, accepted, later)
    report_hazards(unblocked.edit, later)
    target.check_backend(BackendContext(unblocked.edit, settings, later, root))
    faults = (finding for finding in later.findings if finding.kind != "note")
    return [replace(f, _find_path=tuple) for f in faults if f.place not in unblocked.removed]
