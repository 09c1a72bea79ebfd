"""Turns the report on a pass into the answer for each matmul: its fate, and one cause for that."""

from __future__ import annotations

from bisect import bisect
from collections.abc import Container, Hashable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from irkit.analysis.matmuls import Product, find_matmuls
from irkit.analysis.reachability import search
from irkit.diagnostics.findings import SOUND_VERDICTS, VERDICTS, Finding
from irkit.dialects.vector.masks import mask_around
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
    """The matmuls of a module as written. Make it before a run that changes the module."""

    def __init__(self, root: Operation, target: Target | None) -> None:
        """Without a `target`, no pass is predicted, and so no cause is looked for."""
        self._target = target
        self._groups = find_matmuls(root)
        self._functions = {group[0].op: function_of(group[0].op) for group in self._groups}
        self._starts = sorted(_function_starts(root))
        self._causes: dict[Operation, Finding] = {}
        self._advice: list[Finding] = []
        self._symptomatic: dict[Operation, None] = {}  # the ops of the matmuls that have a cause
        products = {product.op for group in self._groups for product in group}
        for group in self._groups if target else ():
            for product in group:
                if (
                    target
                    and product.stage != "matrix-ops"
                    and (why := target.why_left_behind(product))
                ):
                    self._causes[product.op] = Finding.of(why, product.op.place, kind="blocker")
                    self._add_own_ops(product.op, products)
            trips = (round_trip(product.op, product.acc) for product in group)
            if trip := next(filter(None, trips), None):
                self._advice.append(Finding.of(trip.reason(), trip.read.place))

    @property
    def causes(self) -> list[Finding]:
        """Why matmuls are not in the form that the pass takes."""
        return list(self._causes.values())

    def _add_own_ops(self, product: Operation, products: Container[Operation]) -> None:
        """From its reads to its write, without any epilogue."""

        def before(op: Operation) -> Iterator[Operation]:
            vectors = (value for value in op.operands if isinstance(value.type, VectorType))
            inputs = (*map(definer_of, vectors), *(op.children() if op.is_a("vector.mask") else ()))
            return (each for each in inputs if each not in products and each not in known)

        def after(op: Operation) -> Iterator[Operation]:
            holder = op.parent if op.has(Trait.TERMINATOR) else mask_around(op)
            yield from (
                [holder] if holder and holder.is_a("vector.mask", "scf.for", "affine.for") else []
            )
            for user, number in (use for value in op.results for use in value.uses):
                is_sum = user.name == product.name and user not in products  # as k is unrolled
                if user.is_a(*_PASSES_ON) or is_sum or carried_by_use(user, number):
                    yield user

        known = self._symptomatic
        known |= dict.fromkeys(
            [
                *search([product], before),
                *search([product], lambda op: (each for each in after(op) if each not in known)),
            ]
        )

    def matmuls(self, report: Report) -> list[Matmul]:
        """Products of one matmul that fare differently, as a peeled edge may, are listed apart."""
        found = []
        for group in self._groups:
            by_fate: dict[Fate, list[Product]] = {}
            for product in group:
                if fate := self._fate(product, report):
                    by_fate.setdefault(fate, []).append(product)
            for fate, (first, *others) in by_fate.items():
                places = tuple(dict.fromkeys(each.op.place for each in (first, *others)))
                function = self._functions[group[0].op]
                found.append(Matmul(function, places, first.stage, fate, first.shape, first.types))
        return sorted(found, key=lambda matmul: matmul.place.offset)

    def _fate(self, product: Product, report: Report) -> Fate | None:
        """None for a product that mlir-opt erases, since nothing needs its result."""
        if product.stage == "matrix-ops":
            return "converted"
        if not self._target or product.stage != self._target.takes:
            return "left-behind"
        converts = report.products.get(product.op.place)
        return None if converts is None else "converts" if converts else "left-behind"

    def applied_to(self, report: Report) -> Report:
        """`report` with its matmuls. Findings that are only symptoms become notes."""
        matmuls = self.matmuls(report)
        causes = {finding.place: finding for finding in self._causes.values()}
        # A fault that the pass or the chosen backend has at the product itself says it already.
        said = {
            (finding.code, finding.place)
            for finding in report.findings
            if finding.verdict(report.backend) not in SOUND_VERDICTS
        }
        added = [
            cause
            for matmul in matmuls
            if matmul.fate == "left-behind"
            for cause in [next(filter(None, map(causes.get, matmul.places)), None)]
            if cause
        ]
        own = {op.place for op in self._symptomatic} if added else set()
        restated = {(cause.code, cause.place): cause for cause in added}
        findings, symptoms = [cause for key, cause in restated.items() if key not in said], []
        for finding in report.findings:
            if cause := restated.get(key := (finding.code, finding.place)):
                findings += (
                    [replace(finding, help=cause.help, cure=cause.cure)] if key in said else []
                )
            elif finding.place in own and finding.kind not in ("failure", "miscompile"):
                symptoms.append(finding)
            elif finding.code != ACCUMULATOR_IN_MEMORY.name:
                findings.append(finding)
        findings, repeated = self._one_for_each_cause(findings, matmuls, report.backend)
        live = {place for matmul in matmuls for place in matmul.places} - own
        advice = [each for each in self._advice if each.related[-1].place in live]
        notes = [*report.notes, *map(_as_symptom, (*symptoms, *repeated))]
        return replace(
            report,
            matmuls=matmuls,
            findings=sorted([*findings, *advice], key=Finding.position),
            notes=sorted(
                (n for n in notes if (n.code, n.place) not in restated), key=Finding.position
            ),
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
            kept.setdefault(key if finding.cure in shared else finding, finding)
        staying = set(kept.values())
        return [f for f in findings if f in staying], [f for f in findings if f not in staying]


def _function_starts(module: Operation) -> Iterator[int]:
    for op in module.children():
        yield op.place.offset
        if op.regions and "func" not in op.name:
            yield from _function_starts(op) if op.symbol or op.has(Trait.ISOLATED) else ()


def _as_symptom(finding: Finding) -> Finding:
    help = "This goes away with the cause that the report names."
    return replace(finding, kind="note", help=help, cure=(), _backend=None)
