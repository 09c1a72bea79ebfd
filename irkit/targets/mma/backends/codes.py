"""The reason codes of the lowerings to NVVM and SPIR-V."""

from irkit.diagnostics.codes import Code, declare

OUTSIDE_THE_CHAIN = "write the tile to workgroup memory, and do it there, lane by lane"


def _later(name: str, label: str, help: str) -> Code:
    return declare(name, "downstream", label, help)


NVVM_SHAPE = _later("nvvm-shape", "no instruction of this size", "Tile it to a size that NVVM has.")
NVVM_ELEMENT_TYPES = _later(
    "nvvm-element-types",
    "no instruction for these types",
    "Change the buffers to one of those combinations.",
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
SPIRV_CAPABILITY = _later(
    "spirv-capability",
    "the target lacks a capability",
    "Add it to the `spirv.target_env`, if the device has it.",
)
