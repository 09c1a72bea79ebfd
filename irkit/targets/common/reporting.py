"""Gathers what a run says about ops into a report: one finding for each cause."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from irkit.diagnostics.codes import Kind
from irkit.diagnostics.findings import Backend, Finding, Reason, ShortPath, worst
from irkit.diagnostics.places import Place, Source
from irkit.ir.core import Operation
from irkit.ir.effects import must_stay
from irkit.ir.registry import DEFINITIONS
from irkit.rewrite.greedy import ERASE_DEAD
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common import codes
from irkit.targets.common.cures import Cure, with_cure
from irkit.targets.common.graph import Graph
from irkit.targets.common.records import Chain, Report, Wording


@dataclass(frozen=True, slots=True)
class _PathTo:
    """A fifth of the size of a `partial`, and there may be a note on every op."""

    graph: Graph
    op: Operation

    def __call__(self) -> tuple[Place, ...]:
        return self.graph.path_to(self.op)

    def shortened(self) -> ShortPath | None:
        return self.graph.short_path_to(self.op)


class ReportBuilder:
    """A finding on an op of the graph decides the verdict of the chains that hold that op."""

    def __init__(
        self, graph: Graph, backend: str | None = None, cures: Sequence[Cure] = ()
    ) -> None:
        self._cures = cures
        self._graph = graph
        self._backend = backend
        self._findings: dict[Hashable, Finding] = {}
        self._notes: dict[Hashable, Finding] = {}
        self._erased: list[Finding] = []
        self._left_out: set[Operation] = set()
        self.builds: list[Backend] = []  # for each chunk, the way through the backend
        self._of_op: defaultdict[Operation, list[Finding]] = defaultdict(list)
        self._verdicts: defaultdict[str, list[Operation]] = defaultdict(list)

    def add(
        self, op: Operation, reason: Reason, cause: Hashable = None, kind: Kind | None = None
    ) -> None:
        """Reasons with one code and one `cause` (by default, one place) make one finding.

        A downstream reason is left out if another backend was asked for.
        """
        self._add(op, self._finding(op, reason, kind), cause)

    def add_for(self, successor: Operation, op: Operation, reason: Reason) -> None:
        """A reason about `op`, which a step has since replaced with `successor`."""
        finding = self._finding(successor, reason, None)
        self._add(successor, with_cure(finding, op, self._cures), None)

    def in_a_chain(self, op: Operation) -> bool:
        return op in self._graph

    def advise(self, op: Operation, reason: Reason, cause: Hashable = None) -> None:
        """A note that the user should see without asking for notes."""
        self.add(op, reason, cause, "note")

    def add_ahead(self, op: Operation, finding: Finding) -> None:
        """What a run without the blockers finds. It is no fact about this run, so only a note."""
        kind: Kind = "downstream" if finding.kind == "downstream" else "note"
        path = _PathTo(self._graph, op)
        message = f"once the blockers are gone, {finding.message}"
        self._add(
            op, replace(finding, kind=kind, message=message, ahead=True, _find_path=path), None
        )

    @property
    def findings(self) -> list[Finding]:
        return sorted(self._findings.values(), key=Finding.position)

    def _finding(self, op: Operation, reason: Reason, kind: Kind | None) -> Finding:
        return Finding.of(reason, op.place, _PathTo(self._graph, op), kind)

    def _add(self, op: Operation, finding: Finding, cause: Hashable) -> None:
        if self._backend and finding.backend not in (None, self._backend):
            return
        key = (finding.code, finding.backend, cause or finding.place)
        kept = self._findings.setdefault(key, with_cure(finding, op, self._cures))
        if (
            finding.backend == self._backend or not finding.is_aside
        ):  # one that nobody asked about marks no op
            self._of_op[op].append(kept)
        self._decides(op, finding)

    def add_consequence(self, op: Operation, reason: Reason) -> None:
        """A blocker that goes away with another one. It still blocks, but is only a note."""
        note = self._finding(op, reason, "note")
        self._notes.setdefault((note.code, note.place), note)
        self._decides(op, self._finding(op, reason, None))

    def _decides(self, op: Operation, finding: Finding) -> None:
        if op in self._graph:
            self._verdicts[finding.verdict(self._backend)].append(op)

    def note(self, op: Operation, reason: Reason) -> None:
        """Shown only by `--all`."""
        note = self._finding(op, reason, "note")
        self._notes.setdefault((note.code, note.place), with_cure(note, op, self._cures))

    def leave_out(self, root: Operation, reason: Reason) -> None:
        """The chain of `root` is not meant to convert, so the report has only a note on it."""
        self.note(root, reason)
        self._left_out.add(root)

    def note_erased(self, op: Operation, reason: Reason) -> None:
        self.note(op, reason)
        self._erased.append(self._notes[reason.code.name, op.place])

    def note_gone(
        self, edit: Rewriter, written: Iterable[Operation], remaining: Container[Place]
    ) -> None:
        """Say what the steps so far did to each of the `written` ops that is not `remaining`."""
        folded = {c.op.place for c in edit.changes if c.rule is not ERASE_DEAD and not c.op.block}
        for op in written:
            if op.place not in remaining:
                fate, help = "has no effect on any result, so mlir-opt erases it", ""
                if op.place in folded:
                    fate, help = "folds away", "Nothing needs to change."
                self.note_erased(op, Reason(codes.ROOT_ERASED, f"this `{op.name}` {fate}", help))

    def note_opaque(self, root: Operation) -> None:
        opaque: dict[str, Operation] = {}
        for op in root.walk():
            if op.definition is None:
                opaque.setdefault(op.name, op)
        for name, op in opaque.items():
            what = f"this spelling of `{name}`" if name in DEFINITIONS else f"`{name}`"
            guess = "and assumes that it is " + (
                "neither folded nor erased" if must_stay(op) else "not folded"
            )
            self.note(op, Reason(codes.OP_OPAQUE, f"irkit does not know {what}, {guess}"))

    def report(
        self,
        source: Source,
        target: str,
        wording: Wording,
        roles: Mapping[Operation, str] | None = None,
        stops: bool = False,
    ) -> Report:
        """`stops` says that a blocker ends the pass with an error."""
        graph = self._graph
        reaching = {verdict: graph.reaching(ops) for verdict, ops in self._verdicts.items()}

        def verdict_of(root: Operation) -> str:
            verdict = worst(["converts", *(v for v, nodes in reaching.items() if root in nodes)])
            stopped = stops and root in reaching.get("blocked", ())
            return "blocked" if stopped and verdict == "miscompiles" else verdict

        chains = [
            Chain(
                graph.function_of(roots[0]),
                verdict_of(roots[0]),
                list(dict.fromkeys(root.place for root in roots)),
                partial(graph.slice_of, roots, roles or {}, self._of_op),
            )
            for roots in graph.chains()
            if roots[0] not in self._left_out
        ]
        report = Report(source, target, wording, chains, [], [], self._erased, self._backend, stops)
        return self.with_advice(report)

    def with_advice(self, report: Report) -> Report:
        """`report` with the findings and notes as they stand now. Its verdicts stay."""
        findings = self.findings
        said = {(finding.code, finding.place) for finding in findings}
        unsaid = (note for key, note in self._notes.items() if key not in said)
        notes = sorted(unsaid, key=Finding.position)
        return replace(report, findings=findings, notes=notes, builds=self.builds)
