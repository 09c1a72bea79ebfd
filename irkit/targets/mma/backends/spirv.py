"""What the lowering to SPIR-V's cooperative matrices cannot do. It enforces no list of shapes."""

import re
from collections.abc import Hashable, Iterator, Sequence

from irkit.analysis.alignment import misaligned
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.launches import Blocks
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import by, listed
from irkit.dialects.hardware import NamedTarget, is_workgroup, space_of, targets_around
from irkit.ir.attributes import Number
from irkit.ir.core import Operation
from irkit.ir.structure import function_of, scope_of
from irkit.ir.types import MemRefType, StridedLayout, element_bytes
from irkit.targets.common.downstream import BackendContext
from irkit.targets.common.hardware import Shapes
from irkit.targets.mma.backends import codes, other_ops
from irkit.targets.mma.backends.commands import Commands
from irkit.targets.mma.backends.fragments import (
    COMPUTE,
    ELEMENTWISE,
    LOAD,
    SPIRV_LACKS,
    STORE,
    kind_of,
    mixed_roles,
    moved_by,
    type_of,
)
from irkit.targets.mma.backends.memory import shared_bytes

# The capability to compute with a type, and that to keep it in a storage buffer. The latter comes
# with an extension, which is a part of SPIR-V from version 1.n on.
_NEEDS = {
    "f16": ("Float16", "StorageBuffer16BitAccess", "SPV_KHR_16bit_storage", 3),
    "i8": ("Int8", "StorageBuffer8BitAccess", "SPV_KHR_8bit_storage", 5),
    "f64": ("Float64", "", "", 0),
}
_IMPLIED = {
    "StorageUniform16": "StorageBuffer16BitAccess",
    "UniformAndStorageBuffer8BitAccess": "StorageBuffer8BitAccess",
}
_UNMAPPED_SPACES = (1, "global", "workgroup", "private")


def check(context: BackendContext, commands: Commands, converted: Sequence[Operation]) -> None:
    analysis = IndexAnalysis()
    for op in converted:
        named = context.named(op, "spirv")
        faults = list(_faults(op, analysis))
        if named and op.is_a(LOAD, STORE):
            faults += _beyond_the_target(op, named, context.blocks_of(op))
        if named and op.is_a(COMPUTE):
            faults += _unlisted_shape(op)
        for reason, cause in faults:
            context.add(op, reason, commands.to_spirv(op), cause)
    other_ops.check(context, converted, "spirv", commands.to_spirv)


def stated_shapes(op: Operation) -> Shapes:
    """The `cooperative_matrix_properties_khr` of the target around `op`, signs aside."""
    shapes: dict[tuple[str, str], list[tuple[int, int, int]]] = {}
    text = "".join(each.text for each in targets_around(op) if each.backend == "spirv")
    for properties in text.split("coop_matrix_props_khr")[1:]:
        fields = dict(reversed(re.findall(r"(\w+)\s*=\s*(?:[su](?=i\d))?(\w+)", properties)))
        m, n, k = (fields.get(f"{axis}_size", "") for axis in "mnk")
        if all(size.isdecimal() and 0 < len(size) < 5 and int(size) for size in (m, n, k)):
            types = fields.get("a_type", ""), fields.get("c_type", "")
            shapes.setdefault(types, []).append((int(m), int(n), int(k)))
    return shapes


def _unlisted_shape(op: Operation) -> Iterator[tuple[Reason, Hashable]]:
    left, _, total = map(type_of, op.operands)
    types = str(left.element).lstrip("su"), str(total.element)
    shapes, shape = stated_shapes(op), (*total.shape, left.shape[1])
    if shapes and shape not in shapes.get(types, ()):
        offered = listed(map(by, shapes.get(types, ())), "or") or "none for these types"
        message = (
            f"this multiplies {by(shape)} of {types[0]} into {types[1]}, and the target lists "
            f"{offered}; no tool complains, but the device cannot run it"
        )
        yield Reason(codes.SPIRV_SHAPE, message), None


def _faults(op: Operation, analysis: IndexAnalysis) -> Iterator[tuple[Reason, Hashable]]:
    if op.is_a(ELEMENTWISE):
        if (kind := kind_of(op)) in SPIRV_LACKS:
            message = f"mlir-opt has no SPIR-V form of `{kind}` on fragments, so the lowering fails"
            yield Reason(codes.SPIRV_ELEMENTWISE_KIND, message), None
        if mixed := mixed_roles(op):
            yield Reason(codes.SPIRV_MIXED_ROLES, f"{mixed}, which SPIR-V refuses"), None
    if op.is_a(LOAD, STORE):
        yield from list(_memory(op)) or _misalignment(op, analysis)
    if op.is_a(COMPUTE) and any(str(type_of(each).element) == "si8" for each in op.operands):
        # SPV_KHR_cooperative_matrix takes the sign from these operands, and never from the type.
        message = (
            "mlir-opt 22 does not set `MatrixASignedComponents` or `MatrixBSignedComponents`, so "
            "the GPU takes -1 for 255; this is an upstream bug, not a fault of your IR"
        )
        yield Reason(codes.SPIRV_SIGNED_FACTORS, message), scope_of(op)


def _misalignment(op: Operation, analysis: IndexAnalysis) -> Iterator[tuple[Reason, Hashable]]:
    """By Vulkan's rule VUID-RuntimeSpirv-OpCooperativeMatrixLoadKHR-08986."""
    base, shape = op.operand("base"), moved_by(op).shape
    size = element_bytes(base.type)
    unit = min(16, shape[0 if "transpose" in op.attrs else 1] * size)
    needs = f"Vulkan needs a multiple of {unit}; no tool complains, but the result is undefined"
    if (apart := op.attr("leadDimension", Number).integer * size) % unit:
        message = f"the rows of {base} are {apart} bytes apart, but {needs}"
        yield Reason(codes.SPIRV_ALIGNMENT, message), base
    elif start := misaligned(analysis, base, op.group("indices"), unit):
        message = f"this tile starts {start.offset} bytes into its buffer{start.when}, but {needs}"
        yield Reason(codes.SPIRV_ALIGNMENT, message), None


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


def _beyond_the_target(
    op: Operation, target: NamedTarget, blocks: Blocks
) -> Iterator[tuple[Reason, Hashable]]:
    type, given = op.operand("base").type_as(MemRefType), set(re.findall(r"\w+", target.text))
    version = re.search(r"v1\.(\d)", target.text)
    arithmetic, storage, extension, since = _NEEDS.get(str(type.element), ("", "", "", 0))
    given |= {implied for name, implied in _IMPLIED.items() if name in given}
    needed = ["CooperativeMatrixKHR", "SPV_KHR_cooperative_matrix", arithmetic]
    is_old = bool(version and int(version[1]) < since)
    stored = [] if is_workgroup(type) else [storage, extension if is_old else ""]
    if missing := [name for name in (*needed, *stored) if name and name not in given]:
        message = f"a matrix of {type.element} needs {listed(missing)}, which the target lacks"
        if set(missing) <= set(stored):
            message += "; mlir-opt then stores 32-bit words in the buffer, and reads past its end"
        yield Reason(codes.SPIRV_CAPABILITY, message), (function_of(op), *missing)
    limit = re.match(r"\d+", target.field("max_compute_shared_memory_size"))
    if limit and (total := shared_bytes(blocks)) > int(limit[0]):
        message = f"this kernel has {total:,} bytes of workgroup memory, and the target {limit[0]}"
        help = "Use smaller tiles, or state the device's own `max_compute_shared_memory_size`."
        yield Reason(codes.SPIRV_CAPABILITY, message, help), scope_of(op)
