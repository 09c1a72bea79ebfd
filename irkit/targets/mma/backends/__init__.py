"""Whether the `gpu.subgroup_mma_*` ops get all the way to PTX or to SPIR-V."""

from irkit.targets.common.downstream import Outlook
from irkit.targets.mma.backends import nvvm, spirv


def foresee(outlook: Outlook) -> None:
    for name, check in (("nvvm", nvvm.check), ("spirv", spirv.check)):
        if outlook.wants(name) and outlook.has_output:
            ops = (op for op in outlook.ops if op.definition)
            if converted := [op for op in ops if op.name.startswith("gpu.subgroup_mma_")]:
                check(outlook, converted)
