"""Target `nvgpu`: `mlir-opt --convert-vector-to-gpu=use-nvgpu=true`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from irkit.ir.core import Operation, Value
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import Settings
from irkit.targets.common.records import Report
from irkit.targets.common.target import Lowering, Pass
from irkit.targets.mma.pipeline import FOLD, VectorToGPU
from irkit.targets.mma.slicing import TensorCoreTarget
from irkit.targets.nvgpu import run
from irkit.targets.nvgpu.backend import check_backend
from irkit.targets.nvgpu.blockers import RULES
from irkit.targets.nvgpu.hardware import HARDWARE
from irkit.targets.nvgpu.lane_map import role_of
from irkit.targets.nvgpu.prepare import CanonicalizeContractMatmulToMMT

if TYPE_CHECKING:
    from irkit.targets.common.layouts import LayoutAnalysis
    from irkit.targets.common.repairs.pattern import AnyRepair


class Nvgpu(TensorCoreTarget):
    name = "nvgpu"
    hardware = HARDWARE
    passes = (FOLD, Pass("convert-vector-to-gpu=use-nvgpu=true", VectorToGPU.convert))
    wording, rules, relayout = run.WORDING, RULES, CanonicalizeContractMatmulToMMT()
    is_per_lane = True
    convert_accepted = staticmethod(run.convert_accepted)
    check_backend = staticmethod(check_backend)

    def lowering(self, edit: Rewriter, settings: Settings, passes: Sequence[Pass]) -> Lowering:
        return VectorToGPU(self, edit, settings, passes)

    def roles(self) -> Callable[[Value], str]:
        return role_of

    def layouts(self, written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
        from irkit.targets.nvgpu.layouts import analyze_layouts

        return analyze_layouts(report, edit)

    def repairs(self) -> Sequence[type[AnyRepair]]:
        from irkit.targets.nvgpu.repairs import REPAIRS

        return REPAIRS


TARGET = Nvgpu()
