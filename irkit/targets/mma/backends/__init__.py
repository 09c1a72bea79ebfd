"""Whether the `gpu.subgroup_mma_*` ops get all the way to PTX or to SPIR-V."""

from collections.abc import Sequence

from irkit.diagnostics.findings import Backend, Reason
from irkit.dialects.gpu.types import FragmentType
from irkit.ir.core import Operation, Value
from irkit.ir.structure import scope_of
from irkit.targets.common.downstream import BackendContext
from irkit.targets.mma.backends import codes, nvvm, spirv, warps
from irkit.targets.mma.backends.commands import Commands

# A file may name these as its target, but LLVM 22.1 cannot take the converted ops there.
WITHOUT_LOWERING = {"rocdl": "AMD GPU code", "xevm": "Intel GPU code"}


def check_backend(context: BackendContext) -> None:
    if not context.has_output:
        return
    commands = Commands(context)
    converted = [op for op in context.ops if op.definition and "gpu.subgroup_mma_" in op.name]
    converted = warps.check(context, commands, converted, _plain_operands)
    for name, check in (("nvvm", nvvm.check), ("spirv", spirv.check)):
        if bound := context.bound_for(name, converted):
            check(context, commands, bound)
    check_other_vendors(context, commands, converted)


def _plain_operands(op: Operation) -> list[Value]:
    return [value for value in op.operands if not isinstance(value.type, FragmentType)]


def check_other_vendors(
    context: BackendContext, commands: Commands, converted: Sequence[Operation]
) -> None:
    for name in WITHOUT_LOWERING:
        for op in context.bound_for(name, converted):
            if context.is_chosen(name, op):
                message = f"this becomes a `{op.name}`, which mlir-opt cannot lower to {name}"
                shown = commands.to_rocdl(op) if name == "rocdl" else Backend(name, "")
                context.add(op, Reason(codes.NO_LOWERING_FOR_TARGET, message), shown, scope_of(op))
