"""Gathers what a run says about ops into a report: one finding for each cause."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Mapping
from functools import partial

from irkit.diagnostics.findings import VERDICT_OF_KIND, Finding, Reason, worst
from irkit.diagnostics.places import Source
from irkit.ir.core import Operation
from irkit.targets.common.chains import ChainGraph
from irkit.targets.common.records import Chain, Report, Wording


class ReportBuilder:
    def __init__(self, graph: ChainGraph) -> None:
        self._graph = graph
        self._findings: dict[Hashable, Finding] = {}
        self._notes: dict[Hashable, Finding] = {}
        self._erased: list[Finding] = []
        self._of_op: defaultdict[Operation, list[Finding]] = defaultdict(list)
        self._verdicts: defaultdict[str, list[Operation]] = defaultdict(list)

    def add(self, op: Operation, reason: Reason, cause: Hashable = None) -> None:
        """Reasons with one code and one `cause` (by default, one place) make one finding."""
        key = (reason.code.name, cause or reason.at or op.place)
        if key not in self._findings:
            self._findings[key] = Finding.of(reason, op.place, partial(self._graph.path_to, op))
        self._of_op[op].append(self._findings[key])
        self._decides(op, reason)

    def add_consequence(self, op: Operation, reason: Reason) -> None:
        """A blocker that goes away with another one. It still blocks, but is only a note."""
        self.note(op, reason)
        self._decides(op, reason)

    def _decides(self, op: Operation, reason: Reason) -> None:
        if op in self._graph:
            self._verdicts[VERDICT_OF_KIND[reason.code.kind]].append(op)

    def note(self, op: Operation, reason: Reason) -> None:
        note = Finding.of(reason, op.place, partial(self._graph.path_to, op), "note")
        self._notes.setdefault((note.code, note.place), note)

    def note_erased(self, op: Operation, reason: Reason) -> None:
        self.note(op, reason)
        self._erased.append(self._notes[reason.code.name, op.place])

    def report(
        self, source: Source, target: str, wording: Wording, roles: Mapping[Operation, str]
    ) -> Report:
        graph = self._graph
        reaching = {verdict: graph.reaching(ops) for verdict, ops in self._verdicts.items()}
        chains = [
            Chain(
                graph.function_of(roots[0]),
                worst(["converts", *(v for v, nodes in reaching.items() if roots[0] in nodes)]),
                list(dict.fromkeys(root.place for root in roots)),
                partial(graph.slice_of, roots, roles, self._of_op),
            )
            for roots in graph.chains()
        ]
        findings = sorted(self._findings.values(), key=_position)
        said = {(finding.code, finding.place) for finding in findings}
        notes = sorted(
            (note for key, note in self._notes.items() if key not in said), key=_position
        )
        return Report(source, target, wording, chains, findings, notes, self._erased)


def _position(finding: Finding) -> int:
    return finding.place.offset
