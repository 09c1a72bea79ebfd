"""Turns the report on a pass into the answer for each matmul: its fate, and one cause for that."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from irkit.analysis.matmuls import Product, find_matmuls
from irkit.analysis.reachability import search
from irkit.diagnostics.findings import SOUND_VERDICTS, VERDICTS, Finding
from irkit.diagnostics.places import Place
from irkit.dialects.vector.masks import MASK, mask_around
from irkit.ir.core import Operation
from irkit.ir.registry import Trait
from irkit.ir.structure import carried_by_use, definer_of, function_of
from irkit.ir.types import VectorType
from irkit.targets.common.accumulators import ACCUMULATOR_IN_MEMORY, round_trip
from irkit.targets.common.cures import names_of
from irkit.targets.common.records import Fate, Matmul, Report

if TYPE_CHECKING:
    from irkit.targets.common.target import Target

_PASSES_ON = (
    *("vector.transfer_write", "vector.store", "vector.shape_cast", "vector.transpose"),
    *("vector.broadcast", "vector.extract", "vector.insert", "arith.select"),
)


class MatmulSurvey:
    """The matmuls of a module as written. Make it before a run that changes the module.

    It holds on to no op, so that the run can free those that it is done with.
    """

    def __init__(self, root: Operation, target: Target | None) -> None:
        """Without a `target`, no pass is predicted, and so no cause is looked for."""
        groups = find_matmuls(root)
        self._target = target
        self._written = list(map(_as_written, groups))
        self._starts = sorted(_function_starts(root))
        self._causes: dict[Place, Finding] = {}
        self._advice: list[Finding] = []
        products = {product.op for group in groups for product in group}
        own: dict[Operation, None] = {}
        for group in groups:
            for product in group if group[0].stage != "matrix-ops" else ():
                if why := target and target.why_left_behind(product):
                    place = product.op.place
                    self._causes[place] = Finding.of(why, place, kind="blocker")
                    own |= _own_ops(product.op, products, own)
            trips = (round_trip(product.op, product.acc) for product in group)
            if trip := next(filter(None, trips), None):
                self._advice.append(Finding.of(trip.reason(), trip.read.place))
        self._symptomatic = {op.place for op in own}  # the ops of the matmuls that have a cause

    @property
    def causes(self) -> list[Finding]:
        """Why matmuls are not in the form that the pass takes."""
        return list(self._causes.values())

    def matmuls(self, report: Report) -> list[Matmul]:
        """Products of one matmul that fare differently, as a peeled edge may, are listed apart."""
        found: list[Matmul] = []
        for matmul in self._written:
            by_fate: dict[Fate, list[Place]] = {}
            for place in matmul.places:
                if fate := self._fate(matmul, place, report):
                    by_fate.setdefault(fate, []).append(place)
            found += (replace(matmul, places=(*own,), fate=fate) for fate, own in by_fate.items())
        return sorted(found, key=lambda matmul: matmul.place.offset)

    def _fate(self, matmul: Matmul, place: Place, report: Report) -> Fate | None:
        """None for a product that mlir-opt erases, since nothing needs its result."""
        if not self._target or matmul.stage != self._target.takes:
            return matmul.fate
        converts = report.products.get(place)
        return None if converts is None else "converts" if converts else "left-behind"

    def applied_to(self, report: Report) -> Report:
        """`report` with its matmuls. Findings that are only symptoms become notes."""
        matmuls = self.matmuls(report)
        left = (matmul.places for matmul in matmuls if matmul.fate == "left-behind")
        firsts = (next(filter(None, map(self._causes.get, places)), None) for places in left)
        causes = {(cause.code, cause.place): cause for cause in firsts if cause}
        own = self._symptomatic if causes else set()
        findings, symptoms = list[Finding](), list[Finding]()
        for finding in report.findings:
            if cause := causes.get(key := (finding.code, finding.place)):
                # The chosen backend may fail for that same reason, which is worse than a blocker.
                if finding.verdict(report.backend) not in SOUND_VERDICTS:
                    causes[key] = replace(finding, help=cause.help, cure=cause.cure)
            elif finding.place in own and finding.kind not in ("failure", "miscompile"):
                symptoms.append(finding)
            elif finding.code != ACCUMULATOR_IN_MEMORY.name:
                findings.append(finding)
        findings += causes.values()
        findings, repeated = self._one_for_each_cause(findings, matmuls, report.backend)
        live = {place for matmul in matmuls for place in matmul.places} - own
        findings += (each for each in self._advice if each.related[-1].place in live)
        notes = [note for note in report.notes if (note.code, note.place) not in causes]
        notes += map(_as_symptom, (*symptoms, *repeated))
        return replace(
            report,
            matmuls=matmuls,
            findings=sorted(findings, key=Finding.position),
            notes=sorted(notes, key=Finding.position),
        )

    def _one_for_each_cause(
        self, findings: list[Finding], matmuls: Sequence[Matmul], backend: str | None
    ) -> tuple[list[Finding], list[Finding]]:
        """Of the findings in a function that one missing step explains, one stays."""
        cures = self._target.cures if self._target else ()
        shared = {names_of(cure.steps) for cure in cures if cure.is_one_cause}
        products = {place for matmul in matmuls for place in matmul.places}
        kept: dict[Hashable, Finding] = {}

        def rank(finding: Finding) -> tuple[int, bool]:
            return -VERDICTS.index(finding.verdict(backend)), finding.place not in products

        for finding in sorted(findings, key=rank):
            key = (
                finding.cure,
                finding.backend,
                bisect(self._starts, finding.place.offset),
            )
            is_shared = finding.cure in shared and finding.kind != "note"
            kept.setdefault(key if is_shared else finding, finding)
        staying = set(kept.values())
        return [f for f in findings if f in staying], [f for f in findings if f not in staying]


def _as_written(products: Sequence[Product]) -> Matmul:
    """With the fate that it has if no pass takes it."""
    first, places = products[0], tuple(dict.fromkeys(each.op.place for each in products))
    fate: Fate = "converted" if first.stage == "matrix-ops" else "left-behind"
    return Matmul(function_of(first.op), places, first.stage, fate, first.shape, first.types)


def _own_ops(
    product: Operation, products: Container[Operation], known: Container[Operation]
) -> dict[Operation, None]:
    """From its reads to its write, without any epilogue."""

    def before(op: Operation) -> Iterator[Operation]:
        vectors = (value for value in op.operands if isinstance(value.type, VectorType))
        inputs = (*map(definer_of, vectors), *(op.children() if op.is_a(MASK) else ()))
        return (each for each in inputs if each not in products and each not in known)

    def after(op: Operation) -> Iterator[Operation]:
        holder = op.parent if op.has(Trait.TERMINATOR) else mask_around(op)
        if holder and holder.is_a(MASK, "scf.for", "affine.for"):
            yield holder
        for user, number in (use for value in op.results for use in value.uses):
            is_sum = user.name == product.name and user not in products  # as k is unrolled
            if user not in known and (
                user.is_a(*_PASSES_ON) or is_sum or carried_by_use(user, number)
            ):
                yield user

    return dict.fromkeys([*search([product], before), *search([product], after)])


def _function_starts(module: Operation) -> Iterator[int]:
    for op in module.children():
        yield op.place.offset
        if "func" not in op.name and (op.symbol or op.has(Trait.ISOLATED)):  # an inner module
            yield from _function_starts(op)


def _as_symptom(finding: Finding) -> Finding:
    help = "This goes away with the cause that the report names."
    return replace(finding, kind="note", help=help, cure=(), _backend=None)
