"""Target `mma`: `mlir-opt --convert-vector-to-gpu`."""

from collections.abc import Callable, Mapping

from irkit.ir.core import Value
from irkit.targets.common.target import Pass
from irkit.targets.mma import run
from irkit.targets.mma.backends import WITHOUT_LOWERING, check_backend
from irkit.targets.mma.blockers import RULES
from irkit.targets.mma.cures import CURES
from irkit.targets.mma.hardware import USUAL_CHIP, WMMA, hardware_of
from irkit.targets.mma.pipeline import FOLD, VectorToGPU
from irkit.targets.mma.prepare import PrepareContractToGPUMMA
from irkit.targets.mma.roles import Roles
from irkit.targets.mma.slicing import TensorCoreTarget


class Mma(TensorCoreTarget):
    name = "mma"
    hardware, instructions = hardware_of(WMMA, USUAL_CHIP), WMMA
    passes = (FOLD, Pass("convert-vector-to-gpu", VectorToGPU.convert))
    backends: Mapping[str, str] = {"nvvm": "PTX", "spirv": "SPIR-V", **WITHOUT_LOWERING}
    lossy_notes: Mapping[str, tuple[str, ...]] = {"tf32-precision": ("tf32", "widen-bf16")}
    logged_signs = r"use-nvgpu=false|gpu\.subgroup_mma_"
    cures = CURES
    lowering = VectorToGPU
    wording, rules, relayout = run.WORDING, RULES, PrepareContractToGPUMMA()
    is_per_lane = False
    convert_accepted = staticmethod(run.convert_accepted)
    check_backend = staticmethod(check_backend)

    def roles(self) -> Callable[[Value], str]:
        return Roles().of


TARGET = Mma()
