"""Target `sme`: `mlir-opt --arm-sme-vector-legalization`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.records import Report
from irkit.targets.common.target import Pass, Target
from irkit.targets.sme import run

if TYPE_CHECKING:
    from irkit.targets.common.layouts import LayoutAnalysis
    from irkit.targets.common.repairs.pattern import AnyRepair


class Sme(Target):
    name = "sme"
    passes = (Pass("arm-sme-vector-legalization", run.VectorLegalization.legalize),)
    backends: Mapping[str, str] = {"arm-sme": "SME assembly"}
    logged_as = "vectorlegalization"
    key_ops = ("vector.outerproduct",)
    repaired_notes = ("not-tile-multiple", "accumulator-in-memory")
    lowering = staticmethod(run.VectorLegalization)
    is_candidate = staticmethod(run.is_candidate)

    def layouts(self, written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
        from irkit.targets.sme.layouts import analyze_layouts

        return analyze_layouts(written, report, edit)

    def repairs(self) -> Sequence[type[AnyRepair]]:
        from irkit.targets.sme.repairs import REPAIRS

        return REPAIRS


TARGET = Sme()
