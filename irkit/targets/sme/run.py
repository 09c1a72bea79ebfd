"""The pass from end to end: prepare greedily, then split every large vector or none."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from irkit.analysis.aliasing import Aliasing
from irkit.analysis.indices import IndexAnalysis
from irkit.diagnostics.findings import Finding, Reason
from irkit.diagnostics.places import Place
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.reductions import OUTERPRODUCT
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation
from irkit.ir.registry import Trait
from irkit.ir.structure import producers_first
from irkit.rewrite.greedy import ERASE_DEAD, run_greedily
from irkit.rewrite.one_to_n import Attempt, apply_all, attempt_all, is_bridge
from irkit.rewrite.pattern import AnyPattern
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import Settings
from irkit.targets.common.chains import has_vector
from irkit.targets.common.downstream import BackendContext
from irkit.targets.common.groups import Groups
from irkit.targets.common.records import Report, Wording
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.common.target import Lowering
from irkit.targets.sme import (
    accumulators,
    backend,
    codes,
    cures,
    decompose,
    faults,
    prepare,
    signatures,
    wording,
    za_store,
)
from irkit.targets.sme.miscounts import Miscounts
from irkit.targets.sme.rules import checked_types
from irkit.targets.sme.tiling import grid_of, is_decomposable, is_tile

_WORDING = Wording(
    hardware="SME",
    output="ops on single tiles or their rows",
    candidates="vector of several SME tiles, such as `vector<[8]x[8]xf32>`, to split",
    when_blocked='says "failed to legalize", exits 1 and prints no IR at all.',
)
# These end mlir-opt at once. Any other failure is invalid IR, which is harmless if it is erased.
_CRASHES = (codes.COLUMN_READ_ELEMENT_TYPE, codes.LIFT_TENSOR)


def preparing(root: Operation, analysis: IndexAnalysis) -> list[AnyPattern]:
    return [
        prepare.FoldExtractFromVectorOfSMELikeCreateMasks(),
        prepare.LowerColumnTransferReadToLoops(analysis),
        prepare.LiftIllegalVectorTransposeToMemory(analysis, Aliasing(root)),
        za_store.LowerIllegalTransposeStoreViaZA(analysis),
    ]


def splitting(counts: Miscounts, analysis: IndexAnalysis) -> list[AnyPattern]:
    """In the order in which they are tried on an op."""
    return [
        decompose.LegalizeMaskedVectorOuterProductOpsByDecomposition(),
        decompose.LegalizeMultiTileTransferWriteAsStoreLoop(analysis),
        decompose.LegalizeArithConstantOpsByDecomposition(),
        decompose.LegalizeVectorOuterProductOpsByDecomposition(),
        decompose.LegalizeTransferReadOpsByDecomposition(),
        decompose.LegalizeTransferWriteOpsByDecomposition(),
        *signatures.patterns(counts),
    ]


def _has_large_vector(op: Operation) -> bool:
    return any(map(is_decomposable, checked_types(op)))


def must_split(op: Operation) -> bool:
    """Whether the conversion needs a step at `op`. A `vector.mask` answers for what it holds."""
    held = (mask := mask_around(op)) and _has_large_vector(mask)
    return _has_large_vector(op) and not held and not is_bridge(op)


def is_candidate(op: Operation) -> bool:
    if any(map(grid_of, checked_types(op))) or (op.is_a(OUTERPRODUCT) and wording.matrix_of(op)):
        return True
    if not op.is_a(READ, WRITE, "vector.transpose", "vector.extract"):
        return False
    (attempt,) = attempt_all([op], preparing(op, IndexAnalysis()))
    return bool(attempt.pattern) or any(r.code.kind == "failure" for _, r in attempt.declined)


class VectorLegalization(Lowering):
    def legalize(self) -> None:
        self._report = _legalize(self.edit, self.settings)

    def report(self) -> Report:
        return self._report


def _legalize(edit: Rewriter, settings: Settings) -> Report:
    root, analysis = edit.root, IndexAnalysis()
    patterns = preparing(root, analysis)
    written = [op for op in root.walk() if must_split(op) and not op.has(Trait.TERMINATOR)]
    edit.phase = "prepare"
    failures = run_greedily(edit, patterns, fold_hazards=partial(faults.fold_hazards, analysis))

    ops = list(root.walk())
    names = {pattern.rule.name for pattern in patterns}
    members = [op for op in ops if op in failures or _is_member(op, names)]
    members.sort(key=lambda op: op.is_a("func.func"))  # the first one names a chain without roots
    report = ReportBuilder(
        Groups(members, lambda op: op.is_a(OUTERPRODUCT)), settings.backend, cures.CURES
    )
    # What is left of each of the user's ops, a member of a chain if there is one.
    successors = {op.place: op for op in (*ops, *members) if not op.has(Trait.CONSTANT)}
    failed = _report_preparation(edit, failures, successors, report)
    _note_untouched(ops, patterns, report)
    report.note_gone(edit, written, {op.place for op in (*successors.values(), *members)})
    report.note_opaque(root)

    edit.phase = "convert"
    large = list(filter(must_split, producers_first(root)))
    counts = Miscounts(large)
    patterns = splitting(counts, analysis)
    attempts = attempt_all(large, patterns)
    blocked = _report_blockers(attempts, report)
    for op, reason in (*_faults(attempts, report), *counts.faults, *faults.stale_constants(root)):
        failed = failed or reason.code.kind == "failure"
        if blocked and reason.code.kind == "failure":
            report.add_ahead(op, Finding.of(reason, op.place))
        else:
            report.add(op, reason)
    context = BackendContext(edit, settings, report)
    _look_further(context, attempts, blocked, report)
    products = [op for op in ops if op.is_a(OUTERPRODUCT)]
    lowered = {op.place: not (blocked or failed) and backend.has_instruction(op) for op in products}
    apply_all(() if blocked or failed else attempts, patterns, edit)
    if not (blocked or failed):
        backend.check_allocation(context, successors)
    words = _WORDING if members else _WORDING._replace(when_idle=wording.idle(ops, products))
    return replace(report.report(root.place.source, "sme", words, stops=blocked), products=lowered)


def _look_further(
    context: BackendContext, attempts: Iterable[Attempt], blocked: bool, report: ReportBuilder
) -> None:
    by_rows = decompose.LegalizeMultiTileTransferWriteAsStoreLoop
    backend.check_backend(
        context, {a.op for a in attempts if isinstance(a.pattern, by_rows)}, blocked
    )
    for op, reason in (
        accumulators.kept_in_memory(context.ops) if context.settings.looks_ahead else ()
    ):
        report.advise(op, reason)


def _is_member(op: Operation, preparing: Container[str]) -> bool:
    if op.made_by in preparing and not op.has(Trait.CONSTANT):
        return has_vector((*op.operands, *op.results))
    return _has_large_vector(op)


def _report_preparation(
    edit: Rewriter,
    failures: Mapping[Operation, Reason],
    successors: Mapping[Place, Operation],
    report: ReportBuilder,
) -> bool:
    """Says whether mlir-opt fails."""
    dead = {
        change.op.place for change in edit.changes if change.rule is ERASE_DEAD
    } - successors.keys()
    for change in edit.changes:
        for hazard in () if change.op.place in dead else change.hazards:
            report.add_for(successors.get(change.op.place, change.op), change.op, hazard)
    fatal = [
        op for op, reason in failures.items() if op.place in successors or reason.code in _CRASHES
    ]
    for op in fatal:
        report.add(op, failures[op])
    return bool(fatal)


def _note_declined(attempt: Attempt, report: ReportBuilder) -> None:
    for pattern, reason in attempt.declined:
        if reason.code.kind == "note":
            message = f"{pattern.rule.name} declines: {reason.message}"
            report.note(attempt.op, replace(reason, message=message))


def _note_untouched(
    ops: Sequence[Operation],
    patterns: Sequence[AnyPattern],
    report: ReportBuilder,
) -> None:
    own = [op for op in ops if not op.made_by]
    for attempt in attempt_all(own, patterns):
        _note_declined(attempt, report)
    for op in own:
        if op.has(Trait.TERMINATOR) or _has_large_vector(op) or not (type := wording.matrix_of(op)):
            continue
        # An outer product is surely meant for SME, so the user should hear why it stays.
        if op.is_a(OUTERPRODUCT) and not is_tile(type):
            report.advise(op, wording.not_tile_multiple(type), type)
        else:
            report.note(op, wording.not_tile_multiple(type))


def _blockers(attempt: Attempt) -> list[Reason]:
    op = attempt.op
    if attempt.pattern or not attempt.declined:
        return [] if attempt.pattern else [wording.no_pattern(op)]
    if op.is_a(READ, WRITE):
        return list(decompose.transfer_blockers(Transfer(op)))
    return [reason for _, reason in attempt.declined if reason.code.kind == "blocker"]


def _report_blockers(attempts: Iterable[Attempt], report: ReportBuilder) -> bool:
    blocked: set[Operation | None] = set()
    for attempt in attempts:
        op = attempt.op
        for reason in _blockers(attempt):
            if op.next is None and not op.successors and op.parent and op.parent in blocked:
                help = f"This goes away with the blocker on line {op.parent.place.line}."
                report.add_consequence(op, replace(reason, help=help))
            else:
                report.add(op, reason)
            blocked.add(op)
    return bool(blocked)


def _faults(
    attempts: Iterable[Attempt], report: ReportBuilder
) -> Iterator[tuple[Operation, Reason]]:
    for attempt in attempts:
        _note_declined(attempt, report)
        reasons = [reason for _, reason in attempt.declined if reason.code.kind == "failure"]
        if attempt.pattern:
            reasons += attempt.pattern.hazards(attempt.op, attempt.plan)
        yield from ((attempt.op, reason) for reason in reasons)
