"""Target `mma`: `mlir-opt --convert-vector-to-gpu`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from irkit.ir.core import Operation, Value
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import Settings
from irkit.targets.common.records import Report
from irkit.targets.common.target import Lowering, Pass
from irkit.targets.mma import run
from irkit.targets.mma.backends import check_backend
from irkit.targets.mma.blockers import RULES
from irkit.targets.mma.hardware import HARDWARE
from irkit.targets.mma.pipeline import FOLD, VectorToGPU
from irkit.targets.mma.prepare import PrepareContractToGPUMMA
from irkit.targets.mma.roles import Roles
from irkit.targets.mma.slicing import TensorCoreTarget

if TYPE_CHECKING:
    from irkit.targets.common.layouts import LayoutAnalysis
    from irkit.targets.common.repairs.pattern import AnyRepair


class Mma(TensorCoreTarget):
    name = "mma"
    hardware = HARDWARE
    passes = (FOLD, Pass("convert-vector-to-gpu", VectorToGPU.convert))
    backends: Mapping[str, str] = {"nvvm": "PTX", "spirv": "SPIR-V"}
    wording, rules, relayout = run.WORDING, RULES, PrepareContractToGPUMMA()
    is_per_lane = False
    convert_accepted = staticmethod(run.convert_accepted)
    check_backend = staticmethod(check_backend)

    def lowering(self, edit: Rewriter, settings: Settings, passes: Sequence[Pass]) -> Lowering:
        return VectorToGPU(self, edit, settings, passes)

    def roles(self) -> Callable[[Value], str]:
        return Roles().of

    def layouts(self, written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
        from irkit.targets.mma.layouts import analyze_layouts

        return analyze_layouts(report, edit)

    def repairs(self) -> Sequence[type[AnyRepair]]:
        from irkit.targets.mma.repairs import REPAIRS

        return REPAIRS


TARGET = Mma()
