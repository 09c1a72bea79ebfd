"""What the lowering to SPIR-V's cooperative matrices cannot do. It enforces no list of shapes."""

import re
from collections.abc import Hashable, Iterator, Sequence

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import listed
from irkit.dialects.hardware import space_of
from irkit.ir.core import Operation
from irkit.ir.structure import function_of
from irkit.ir.types import MemRefType, StridedLayout, VectorType
from irkit.targets.common.downstream import BackendContext
from irkit.targets.mma.backends import codes
from irkit.targets.mma.backends.commands import Commands, target_environment
from irkit.targets.mma.backends.fragments import (
    ELEMENTWISE,
    LOAD,
    SPIRV_LACKS,
    STORE,
    kind_of,
    mixed_roles,
)

_CAPABILITIES = {"f16": "Float16", "f64": "Float64", "i8": "Int8"}
_UNMAPPED_SPACES = (1, "global", "workgroup", "private")
_FOLLOWED = (
    *("arith.", "affine.apply", "affine.for", "affine.m", "scf.for", "scf.if", "scf.yield"),
    *("gpu.", "memref.load", "memref.store", "memref.subview", "func.return", "builtin.module"),
)


def check(context: BackendContext, converted: Sequence[Operation]) -> None:
    commands = Commands(context)
    for op in converted:
        for reason, cause in _faults(op):
            context.add(op, reason, commands.to_spirv(op), cause)
    context.admit(filter(_is_unknown, context.beside(converted)), commands.to_spirv)


def _is_unknown(op: Operation) -> bool:
    on_vectors = any(isinstance(value.type, VectorType) for value in op.results)
    return on_vectors or not op.name.startswith(_FOLLOWED)


def _faults(op: Operation) -> Iterator[tuple[Reason, Hashable]]:
    if op.is_a(ELEMENTWISE):
        if (kind := kind_of(op)) in SPIRV_LACKS:
            message = f"mlir-opt has no SPIR-V form of `{kind}` on fragments, so the lowering fails"
            yield Reason(codes.SPIRV_ELEMENTWISE_KIND, message), None
        if mixed := mixed_roles(op):
            yield Reason(codes.SPIRV_MIXED_ROLES, f"{mixed}, which SPIR-V refuses"), None
    if op.is_a(LOAD, STORE):
        yield from _memory(op)


def _memory(op: Operation) -> Iterator[tuple[Reason, Hashable]]:
    buffer = op.operand("base")
    while view := buffer.defined_by("memref.subview"):  # the command folds these into the indices
        buffer = view.operands[0]
    type = buffer.type_as(MemRefType)
    dynamic_offset = isinstance(type.layout, StridedLayout) and type.layout.offset is None
    if dynamic_offset or None in (type.strides or ()):
        what = "offset" if dynamic_offset else "stride"
        message = f"{buffer} is a {type}, and mlir-opt cannot address a dynamic {what} in SPIR-V"
        yield Reason(codes.SPIRV_DYNAMIC_LAYOUT, message), buffer
    if (space := space_of(buffer.type_as(MemRefType))) in _UNMAPPED_SPACES:
        message = f"mlir-opt finds no SPIR-V storage class for {buffer}, which is a {type}"
        yield Reason(codes.SPIRV_MEMORY_SPACE, message), (function_of(op), space)
    if environment := target_environment(op):
        needed = ("CooperativeMatrixKHR", _CAPABILITIES.get(str(type.element)))
        given = re.findall(r"\w+", environment)
        if missing := [name for name in needed if name and name not in given]:
            message = f"a matrix of {type.element} needs {listed(missing)}, which the target lacks"
            yield Reason(codes.SPIRV_CAPABILITY, message), (function_of(op), *missing)
