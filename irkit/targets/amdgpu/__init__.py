"""Target `amdgpu`: the proposed `transfer_read` pattern, then `--amdgpu-maskedload-to-load`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.amdgpu import run, verify
from irkit.targets.common.records import Report
from irkit.targets.common.target import Target

if TYPE_CHECKING:
    from irkit.targets.common.layouts import LayoutAnalysis


class Amdgpu(Target):
    name = "amdgpu"
    passes = (run.READS, run.MASKED_LOADS)
    logged_as = "loadtoload"
    key_ops = ("vector.maskedload", "vector.transfer_read")
    lowering = staticmethod(run.MaskedToPlain)
    is_candidate = staticmethod(run.is_candidate)
    trials = staticmethod(verify.trials)

    def layouts(self, written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
        from irkit.targets.amdgpu.layouts import analyze_layouts

        return analyze_layouts(report, edit)


TARGET = Amdgpu()
