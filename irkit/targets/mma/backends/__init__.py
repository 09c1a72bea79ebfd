"""Whether the `gpu.subgroup_mma_*` ops get all the way to PTX or to SPIR-V."""

from irkit.targets.common.downstream import BackendContext
from irkit.targets.mma.backends import nvvm, spirv


def check_backend(context: BackendContext) -> None:
    for name, check in (("nvvm", nvvm.check), ("spirv", spirv.check)):
        if context.wants(name) and context.has_output:
            ops = (op for op in context.ops if op.definition)
            if converted := [op for op in ops if op.name.startswith("gpu.subgroup_mma_")]:
                check(context, converted)
