"""The reason codes of the lowerings to NVVM and SPIR-V."""

from irkit.diagnostics.codes import Code, declare

OUTSIDE_THE_CHAIN = "write the tile to workgroup memory, and do it there, lane by lane"


def _later(name: str, label: str, help: str) -> Code:
    return declare(name, "downstream", label, help)


CHAIN_ON_HOST = _later(
    "chain-on-host",
    "outside every kernel",
    "Move it into the kernel, by fusing it with the matmul's loops. Or outline the kernel first, "
    "and run this pass on the `gpu.module` alone.",
)
PARTIAL_WARP = declare(
    "partial-warp",
    "miscompile",
    "not a whole warp",
    "Launch a multiple of 32 threads in each block.",
)
DIVERGENT_BRANCH = declare(
    "divergent-branch",
    "miscompile",
    "only some lanes come here",
    "Decide by the warp's number, `thread_id floordiv 32`, and not by the thread's.",
)
PER_LANE_OPERAND = declare(
    "per-lane-operand",
    "miscompile",
    "differs between the lanes of a warp",
    "Give each tile to a warp: compute this from `thread_id floordiv 32`, or map the loop to "
    "`#gpu.warp`.",
)
NO_LOWERING_FOR_TARGET = _later(
    "no-lowering-for-target",
    "only NVVM and SPIR-V take this",
    "Leave this pass out, and use the vendor's own matrix ops, such as `amdgpu.wmma` or "
    "`amdgpu.mfma`. Or go through SPIR-V.",
)
NVVM_CHIP = _later(
    "nvvm-chip", "this chip lacks the instruction", "Name a newer chip, or a newer PTX version."
)
NVVM_SHARED_ALIGNMENT = _later(
    "nvvm-shared-alignment",
    "may start at any byte",
    "Give a `workgroup` attribution `{llvm.align = 32 : i64}`, and a global `{alignment = 32}`.",
)
NVVM_SHARED_SIZE = _later(
    "nvvm-shared-size",
    "too much static shared memory",
    "Use smaller tiles, or take views of `gpu.dynamic_shared_memory`, of which there is more.",
)
NVVM_LOAD_LAYOUT = _later(
    "nvvm-load-layout",
    "loaded by columns, multiplied as rows",
    "Store this factor the other way round, so that it is read without a transpose.",
)
NVVM_OUTSIDE_ISA = declare(
    "nvvm-outside-isa",
    "note",
    "the PTX ISA does not promise this",
    "Test the kernel on your GPU, or write it as the PTX ISA asks.",
)
TF32_PRECISION = declare(
    "tf32-precision",
    "note",
    "multiplied as tf32",
    "If 10 bits of mantissa are too few, keep this matmul off the tensor cores.",
)
NEEDS_VECTOR_PASSES = declare(
    "needs-vector-passes",
    "note",
    "stays a vector op",
    "Run `--convert-vector-to-scf --convert-vector-to-llvm` before the lowering to NVVM, as the "
    "report's command does.",
)
NVVM_SHAPE = _later("nvvm-shape", "no instruction of this size", "Tile it to a size that NVVM has.")
NVVM_ELEMENT_TYPES = _later(
    "nvvm-element-types",
    "no instruction for these types",
    "Use element types that the instruction has.",
)
NVVM_MIXED_SIGNEDNESS = _later(
    "nvvm-mixed-signedness",
    "one signed, one unsigned",
    "Extend both operands alike: shift the unsigned data by 128 beforehand, and correct the sum.",
)
NVVM_ELEMENTWISE_KIND = _later(
    "nvvm-elementwise-kind",
    "NVVM lacks this kind",
    f"Take it out of the chain: {OUTSIDE_THE_CHAIN}.",
)
NVVM_F16_MIN_MAX = _later(
    "nvvm-f16-min-max",
    "an LLVM bug with f16 min and max",
    f"Accumulate in f32, or apply it (ReLU, say) outside the chain: {OUTSIDE_THE_CHAIN}.",
)
NVVM_NARROW_BYTE_TILE = _later(
    "nvvm-narrow-byte-tile", "an LLVM bug with this tile size", "Tile to 16x16x16."
)
NVVM_TF32_OPERAND = _later(
    "nvvm-tf32-operand",
    "tf32 can only be loaded",
    "Compute the operand beforehand, write it to a buffer, and read it from there.",
)
_OWN_SOURCE = (
    "Give each role a read of its own, after the last `--cse`, which merges equal reads again. "
    "Equal splats are merged too, so read those from a buffer."
)
NVVM_MIXED_ROLES = _later("nvvm-mixed-roles", "two roles in one op", _OWN_SOURCE)
NVVM_LAYOUTS_UNRELATED = declare(
    "nvvm-layouts-unrelated", "note", "two roles in one op", _OWN_SOURCE
)
NVVM_MEMORY_SPACE = _later(
    "nvvm-memory-space",
    "the warp does not share this memory",
    "Use global or workgroup memory: a `workgroup` attribution, or a `memref.global` in space 3.",
)
NVVM_ROW_STRIDE = _later(
    "nvvm-row-stride",
    "misaligned rows",
    "Pad the rows of the buffer, or copy the tile to aligned workgroup memory.",
)
NVVM_TILE_ADDRESS = _later(
    "nvvm-tile-address",
    "misaligned start",
    "Start the tile at an aligned column, or copy it to aligned workgroup memory.",
)
NVVM_FRAGMENT_ON_HOST = _later(
    "nvvm-fragment-on-host",
    "outside the `gpu.launch`",
    "Outline the kernel before this pass, with "
    "`--gpu-launch-sink-index-computations --gpu-kernel-outlining`.",
)
NVVM_SUBGROUP_QUERY = _later(
    "nvvm-subgroup-query",
    "NVVM lacks this op",
    "Compute it from `gpu.thread_id` and `gpu.block_dim`: a warp has 32 threads.",
)

SPIRV_ELEMENTWISE_KIND = _later(
    "spirv-elementwise-kind",
    "SPIR-V lacks this kind",
    f"Take it out of the chain: {OUTSIDE_THE_CHAIN}.",
)
SPIRV_MIXED_ROLES = _later("spirv-mixed-roles", "two roles in one op", _OWN_SOURCE)
SPIRV_DYNAMIC_LAYOUT = _later(
    "spirv-dynamic-layout",
    "no static address",
    "Give the buffer static strides and a static offset, and put what varies into the indices.",
)
SPIRV_MEMORY_SPACE = _later(
    "spirv-memory-space",
    "no storage class",
    "Leave the memory space out for a storage buffer, and write 3 for workgroup memory.",
)
SPIRV_SIGNED_FACTORS = _later(
    "spirv-signed-factors",
    "multiplied as unsigned",
    "Use a newer LLVM, or shift the data by 128 to make it unsigned, and correct the sum.",
)
SPIRV_ALIGNMENT = _later(
    "spirv-alignment", "misaligned", "Pad the rows, and start each tile at an aligned column."
)
SPIRV_SHAPE = _later(
    "spirv-shape", "the device lacks this shape", "Split or pad the tile to a shape that it lists."
)
SPIRV_CAPABILITY = _later(
    "spirv-capability",
    "the target lacks a capability",
    "Add it to the `spirv.target_env`, if the device has it.",
)
