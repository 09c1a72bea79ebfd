"""The reason codes that more than one target gives."""

from irkit.diagnostics.codes import Code, declare

REJECTED = "mlir-opt then rejects its own output"
NOTHING_TO_DO = "Nothing needs to change."


def for_transfers(name: str, label: str, help: str, write_help: str = "") -> dict[str, Code]:
    return {
        "vector.transfer_read": declare(f"read-{name}", "blocker", label, help),
        "vector.transfer_write": declare(f"write-{name}", "blocker", label, write_help or help),
    }


OUT_OF_BOUNDS = for_transfers(
    "out-of-bounds",
    "not known to be in bounds",
    "If the tile always fits, set `in_bounds = [true, true]`. If not, pad the buffer.",
)
INNER_STRIDE = for_transfers(
    "inner-stride",
    "rows are not known to be contiguous",
    "Copy the tile to a contiguous buffer, or give the memref a last stride of 1.",
    "Store to a contiguous buffer and copy from there, or give the memref a last stride of 1.",
)
NOT_MEMREF = for_transfers("not-memref", "a tensor, not a memref", "Bufferize before this pass.")

MASK_REGION_BROKEN = declare(
    "mask-region-broken",
    "failure",
    "the pass overlooks this mask",
    "Pad to full tiles and drop the mask, or run `--lower-vector-mask` before this pass.",
)
INVALID_OUTPUT = declare(
    "invalid-output",
    "failure",
    "does not verify afterwards",
    "Keep this op away from the pass: use fixed-size 2-D vectors of the buffer's element type.",
)
READ_MOVED_PAST_WRITE = declare(
    "read-moved-past-write",
    "miscompile",
    "read again, later",
    "Put the transpose into the read's `permutation_map` yourself.",
)
ROOT_ERASED = declare(
    "root-erased",
    "note",
    "gone before the conversion",
    "If it was meant to convert, write its result to memory.",
)
OP_OPAQUE = declare(
    "op-opaque",
    "note",
    "not checked",
    "If a verdict looks wrong, run `mlir-opt --canonicalize` first.",
)

# A matmul is not in the form that the pass takes. Each target gives its own cure.

NOT_VECTORIZED = declare(
    "not-vectorized", "blocker", "not vector ops yet", "Tile and vectorize it before this pass."
)
MATMUL_IN_LOOPS = declare(
    "matmul-in-loops",
    "blocker",
    "the sum of a matmul",
    "No upstream pass makes a matmul of loops again. Keep it as a linalg op, and tile and "
    "vectorize that.",
)
CONTRACT_NOT_FORMED = declare(
    "contract-not-formed",
    "blocker",
    "the sum of a matmul",
    "Make a `vector.contract` of the multiply and the sum before this pass.",
)
NO_MATRIX_LOWERING = declare(
    "no-matrix-lowering",
    "blocker",
    "stays off the matrix hardware",
    "Write it with the hardware's own matrix ops, such as `amdgpu.mfma`, or use a compiler that "
    "does, such as IREE.",
)

# What a pass log shows, though irkit would predict otherwise.

PASS_FAILED = declare(
    "pass-failed",
    "failure",
    "the pipeline stopped",
    "Fix the error that the pass reports. `irkit log` lists its messages.",
)
PASS_NOT_RUN = declare(
    "pass-not-run",
    "blocker",
    "would convert, but is never converted",
    "Add the conversion to the pipeline, anchored on an op that holds this function. To ask what "
    "it would do with this dump, name the dump: `irkit explain LOG@INDEX`.",
)
LOWERED_BY_ANOTHER_PASS = declare(
    "lowered-by-another-pass",
    "blocker",
    "lowered without matrix instructions",
    "Run the conversion before that pass.",
)
NOT_CONVERTED = declare(
    "not-converted",
    "blocker",
    "the pass left it",
    "LLVM 22 converts this. Check the release and the options of your pass, with `--verify`.",
)
OF_A_LOG = (PASS_FAILED, PASS_NOT_RUN, LOWERED_BY_ANOTHER_PASS, NOT_CONVERTED)
