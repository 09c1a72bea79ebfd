"""Target `nvgpu`: `mlir-opt --convert-vector-to-gpu=use-nvgpu=true`."""

from collections.abc import Callable

from irkit.ir.core import Value
from irkit.targets.common.target import Pass
from irkit.targets.mma.pipeline import FOLD, VectorToGPU
from irkit.targets.mma.slicing import TensorCoreTarget
from irkit.targets.nvgpu import run
from irkit.targets.nvgpu.backend import check_backend
from irkit.targets.nvgpu.blockers import RULES
from irkit.targets.nvgpu.cures import CURES
from irkit.targets.nvgpu.hardware import HARDWARE, MMA_SYNC_INSTRUCTIONS
from irkit.targets.nvgpu.lane_map import role_of
from irkit.targets.nvgpu.prepare import CanonicalizeContractMatmulToMMT


class Nvgpu(TensorCoreTarget):
    name = "nvgpu"
    hardware, instructions = HARDWARE, MMA_SYNC_INSTRUCTIONS
    passes = (FOLD, Pass("convert-vector-to-gpu=use-nvgpu=true", VectorToGPU.convert))
    logged_signs = r"use-nvgpu=true|nvgpu\.(?:mma\.sync|ldmatrix)|vector-to-nvgpu"
    cures = CURES
    lowering = VectorToGPU
    wording, rules, relayout = run.WORDING, RULES, CanonicalizeContractMatmulToMMT()
    is_per_lane = True
    convert_accepted = staticmethod(run.convert_accepted)
    check_backend = staticmethod(check_backend)

    def roles(self) -> Callable[[Value], str]:
        return role_of


TARGET = Nvgpu()
