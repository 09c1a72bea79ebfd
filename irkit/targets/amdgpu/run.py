"""The two passes from end to end. Every verdict is read off their run."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from irkit.diagnostics.findings import Finding, Reason
from irkit.dialects.amdgpu import is_fat_buffer
from irkit.dialects.vector.accesses import VectorAccess
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import READ
from irkit.ir.core import Operation
from irkit.ir.types import VectorType
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.pattern import AnyPattern, Change
from irkit.rewrite.stages import by_root
from irkit.settings import Settings
from irkit.targets.amdgpu import codes, faults, masked, reads
from irkit.targets.amdgpu.guard import Guard
from irkit.targets.common import codes as common_codes
from irkit.targets.common.groups import Groups
from irkit.targets.common.records import Report, Wording
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.common.target import Lowering, Pass

_WORDING = Wording(
    hardware="the unmasked path",
    output="plain loads and stores, with a select or a branch for each mask",
    candidates="`vector.maskedload`, `vector.maskedstore` or masked read left to rewrite",
    when_blocked="keeps the masked ops, exits 0 and says nothing.",
)
_PROPOSAL = f"For `{READ}` this speaks of a proposed pattern, which LLVM 22.1 does not ship."


def is_masked(op: Operation) -> bool:
    """Whether `op` has a mask that no earlier run has dealt with."""
    if not op.is_a(READ, masked.LOAD, masked.STORE) or not op.group("mask"):
        return False
    guarded = op.name == masked.LOAD and masked.MARKER in op.attrs
    return not (guarded and is_fat_buffer(op.operand("base").type))


def is_candidate(op: Operation) -> bool:
    if not is_masked(op):
        return False
    # A masked scalable vector in ordinary memory is more likely meant for an Arm core.
    scalable = op.operand("mask").type_as(VectorType).scalable
    return is_fat_buffer(op.operand("base").type) or not scalable


@contextmanager
def _undone(changes: Sequence[Change]) -> Iterator[None]:
    for change in reversed(changes):
        change.undo()
    yield
    for change in changes:
        change.apply()


class MaskedToPlain(Lowering):
    def start(self) -> None:
        edit = self.edit
        edit.replayable = True  # the report undoes the steps
        edit.phase = "convert"
        self._masked = list(filter(is_masked, edit.root.walk()))
        self._proposed = READS in self.passes and any(op.name == READ for op in self._masked)
        self._patterns: list[AnyPattern] = []
        self._failures: dict[Operation, Reason] = {}

    def lower_reads(self) -> None:
        self._patterns.append(pattern := reads.TransferReadLowering())
        if self._proposed or not self.passes[1:]:  # its folds could change what the real pass does
            self._apply([pattern])

    def lower_masked_loads(self) -> None:
        patterns: list[AnyPattern] = [
            masked.MaskedLoadLowering(),
            masked.FullMaskedLoadToConditionalLoad(),
            masked.FullMaskedStoreToConditionalStore(),
        ]
        self._patterns += patterns
        self._apply(patterns)

    def _apply(self, patterns: Sequence[AnyPattern]) -> None:
        edit, start = self.edit, len(self.edit.changes)
        self._failures.update(run_greedily(edit, patterns))
        self._failures.update(faults.invalid_output(edit.root, edit.changes[start:]))

    def report(self) -> Report:
        root, changes, patterns = self.edit.root, self.edit.changes, by_root(self._patterns)
        written = [op for op in self._masked if op.name in patterns]
        rules = {pattern.rule for pattern in self._patterns}
        rewritten = {change.op: change for change in changes if change.rule in rules}
        left = dict.fromkeys(op for op in root.walk() if op.name in patterns and op.definition)
        members = [op for op in written if op in rewritten or (op in left and is_masked(op))]
        # Only the run shows which ops are live, and only the input shows how they were tied.
        with _undone(changes):
            groups = Groups(members, lambda _: True)
            report = ReportBuilder(groups, cures=self.target.cures)
            _note_passed_over(rewritten, patterns, report)
        for op, reason in self._failures.items():
            report.add(op, reason)
        for op in written:
            if op not in groups:
                report.note_erased(op, _why_gone(op, op in left))
        for op, change in rewritten.items():
            if op not in self._failures:
                _note_rewritten(op, change, left, report)
        for op in left:
            if not op.made_by:
                _report_declined(op, patterns[op.name], report, self.settings)
        report.note_opaque(root)
        wording = _WORDING._replace(caveat=_PROPOSAL) if self._proposed else _WORDING
        return report.report(root.place.source, "amdgpu", wording)


READS = Pass(
    "amdgpu-transfer-read-to-load",
    MaskedToPlain.lower_reads,
    remark="a proposal that mlir-opt 22.1 does not have",
)
MASKED_LOADS = Pass("amdgpu-maskedload-to-load", MaskedToPlain.lower_masked_loads)


def _why_gone(op: Operation, stays: bool) -> Reason:
    if stays:
        reason = Reason(codes.NO_MASK, "the mask is all true, so folding drops it")
    else:
        message = f"this `{op.name}` has no effect on any result, so it is erased"
        reason = Reason(common_codes.ROOT_ERASED, message)
    return reads.of_proposal(reason) if op.name == READ else reason


def _note_passed_over(
    rewritten: dict[Operation, Change], patterns: dict[str, list[AnyPattern]], report: ReportBuilder
) -> None:
    """Why the patterns before the one that took an op declined it."""
    for op, change in rewritten.items():
        for pattern in patterns[op.name]:
            if pattern.rule == change.rule:
                break
            if isinstance(reason := pattern.match(op), Reason):
                message = f"{pattern.rule.name} declines: {reason.message}"
                help = f"Nothing needs to change: {change.rule.name} takes it."
                report.note(op, replace(reason, message=message, help=help))


def _note_rewritten(
    op: Operation, change: Change, left: dict[Operation, None], report: ReportBuilder
) -> None:
    for hazard in change.hazards:
        report.note(op, hazard)
    for kept in change.inserted:
        # The copy in the guard's branch has its indices folded, which the original need not.
        if kept in left:
            reason = Guard(VectorAccess(kept)).explain()
            (report.advise if reason.code is codes.GUARD_KEEPS_MASK else report.note)(op, reason)


def _report_declined(
    op: Operation, patterns: Sequence[AnyPattern], report: ReportBuilder, settings: Settings
) -> None:
    reasons = [r for pattern in patterns if isinstance(r := pattern.match(op), Reason)]
    blockers = [reason for reason in reasons if reason.code.kind == "blocker"]
    for reason in blockers:
        either = " It is enough to mend one of this op's two blockers." if blockers[1:] else ""
        report.add(op, replace(reason, help=(reason.help or reason.code.help) + either))
    if blockers and settings.looks_ahead:
        later = (
            map(reads.of_proposal, islice(reads.obstacles(op), 1, None))
            if op.name == READ
            else faults.faults_once_rewritten(VectorAccess(op))
        )
        for reason in later:
            report.add_ahead(op, Finding.of(reason, op.place))
    elif reasons[0].code.kind == "note":
        overlooked = mask_around(op)
        (report.advise if overlooked else report.note)(op, reasons[0])
