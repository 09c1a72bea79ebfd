"""What a kernel needs of its NVIDIA chip: instructions, a version of PTX, and shared memory."""

import re
from collections.abc import Mapping, Sequence

from irkit.analysis.launches import bytes_of
from irkit.diagnostics.findings import Reason
from irkit.ir.attributes import integers
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of, scope_of
from irkit.ir.types import IntegerType, MemRefType, element_of
from irkit.targets.common.downstream import BackendContext
from irkit.targets.common.hardware import Shapes
from irkit.targets.mma.backends import codes, other_ops
from irkit.targets.mma.backends.commands import Commands
from irkit.targets.mma.backends.fragments import COMPUTE, LOAD, STORE, moved_by, type_of
from irkit.targets.mma.backends.memory import shared_bytes
from irkit.targets.mma.hardware import CHIPS, generation, hardware_of

_REFUSED = "so the build fails"


def check_kernels(
    context: BackendContext,
    commands: Commands,
    converted: Sequence[Operation],
    instructions: Mapping[int, Shapes],
) -> None:
    """What concerns a whole kernel, and its other ops."""
    for first in {scope_of(op): op for op in reversed(converted)}.values():
        blocks, chip = context.blocks_of(first), commands.chip_of(first)
        limit = hardware_of(instructions, chip).scratch_bytes
        if (total := shared_bytes(blocks)) > limit:
            message = (
                f"this kernel has {total:,} bytes of static shared memory; ptxas allows {limit:,}"
            )
            largest = max(
                blocks.shared_buffers, key=lambda each: bytes_of(each.type_as(MemRefType))
            )
            reason = Reason(codes.NVVM_SHARED_SIZE, message, at=definer_of(largest).place)
            context.add(first, reason, commands.to_ptx(first))
    for op in converted:
        if message := _why_not_on_chip(context, commands, op, instructions):
            context.add(op, Reason(codes.NVVM_CHIP, message), commands.to_ptx(op), scope_of(op))
    other_ops.check_subgroup_queries(context, commands, converted)
    other_ops.check(context, converted, "nvvm", commands.to_ptx)


def _first_chip(op: Operation, instructions: Mapping[int, Shapes]) -> tuple[int, int]:
    """The first generation that has the instruction of `op`, and the first version of PTX."""
    if op.is_a("nvgpu.ldmatrix"):
        return min(instructions), 65
    if op.is_a("nvgpu.mma.sync"):
        types = str(element_of(op.operands[0].type)), str(element_of(op.result.type))
        shape = integers(op.attrs["mmaShape"])
        having = (first for first, added in instructions.items() if shape in added.get(types, ()))
        return next(having, 0), 65
    if not op.is_a(LOAD, STORE, COMPUTE):
        return 0, 0
    type = type_of(op.operands[0]) if op.is_a(COMPUTE) else moved_by(op)
    side = 1 if type.role == "COp" else 0
    having = (
        n for n, added in instructions.items() for pair in added if pair[side] == str(type.element)
    )
    version = 63 if isinstance(type.element, IntegerType) else 60 if type.shape == (16, 16) else 61
    return next(having, 0), version


def _why_not_on_chip(
    context: BackendContext, commands: Commands, op: Operation, instructions: Mapping[int, Shapes]
) -> str:
    chip, (first, version) = commands.chip_of(op), _first_chip(op, instructions)
    named = context.named(op, "nvvm") if commands.keeps_targets(op) else None
    if chip not in CHIPS:
        return f"LLVM 22.1 knows no chip {chip:.40}, {_REFUSED}"
    if generation(chip) < first:
        unnamed = (
            " (an `#nvvm.target` without a chip means that)"
            if named and not named.field("chip")
            else ""
        )
        return f"this needs sm_{first} or later, but the chip is {chip}{unnamed}, {_REFUSED}"
    stated = re.search(r"ptx(\d{2,3})", named.field("features")) if named else None
    given, needed = int(stated[1]) if stated else CHIPS[chip], max(version, CHIPS[chip])
    if named and given < needed:
        return (
            f'on {chip} this needs `features = "+ptx{needed}"` or later in the `#nvvm.target`, '
            f"which now stands for ptx{given}, {_REFUSED}"
        )
    return ""
