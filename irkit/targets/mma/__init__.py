"""Target `mma`: `mlir-opt --convert-vector-to-gpu`."""

from collections.abc import Callable, Mapping

from irkit.ir.core import Value
from irkit.targets.common.target import Pass
from irkit.targets.mma import run
from irkit.targets.mma.backends import check_backend
from irkit.targets.mma.blockers import RULES
from irkit.targets.mma.cures import CURES
from irkit.targets.mma.hardware import HARDWARE
from irkit.targets.mma.pipeline import FOLD, VectorToGPU
from irkit.targets.mma.prepare import PrepareContractToGPUMMA
from irkit.targets.mma.roles import Roles
from irkit.targets.mma.slicing import TensorCoreTarget


class Mma(TensorCoreTarget):
    name = "mma"
    hardware = HARDWARE
    passes = (FOLD, Pass("convert-vector-to-gpu", VectorToGPU.convert))
    backends: Mapping[str, str] = {"nvvm": "PTX", "spirv": "SPIR-V"}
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
