"""The reason codes of target `amdgpu`."""

from irkit.diagnostics.codes import declare
from irkit.targets.common.codes import NOTHING_TO_DO

NOT_FAT_BUFFER = declare(
    "not-fat-buffer",
    "blocker",
    "not a fat buffer",
    "Load from the result of an `amdgpu.fat_raw_buffer_cast`: only a buffer load may run past the "
    "end without a fault.",
)
MASK_NOT_UNIFORM = declare(
    "mask-not-uniform",
    "blocker",
    "lanes may differ",
    "If the lanes are all on or all off, make the mask with one `vector.broadcast` of an i1.",
)
NOT_MINOR_IDENTITY = declare(
    "not-minor-identity",
    "blocker",
    "not along the innermost dimension",
    "Read along the innermost dimension: transpose the buffer, or read rows and transpose those.",
)
ELEMENT_TYPE_MISMATCH = declare(
    "element-type-mismatch",
    "blocker",
    "another element type",
    "Read the stored type, then use `vector.bitcast`.",
)
NOT_RANK_1 = declare(
    "not-rank-1", "blocker", "not a 1-D vector", "Unroll the read into 1-D reads, one for each row."
)

ELEMENT_WITHOUT_WIDTH = declare(
    "element-without-width",
    "failure",
    "no width in bits",
    "Store i32 or i64 in the buffer, and convert after the load.",
)
ACCESS_INNER_STRIDE = declare(
    "access-inner-stride",
    "failure",
    "elements are not known to be adjacent",
    "Give the memref a last stride of 1, or use `vector.gather` or `vector.scatter`.",
)
LAYOUT_NOT_STRIDED = declare(
    "layout-not-strided",
    "failure",
    "the layout has no strides",
    "Run `--normalize-memrefs` first, or give the memref a strided layout.",
)
VECTOR_OUTRANKS_MEMREF = declare(
    "vector-outranks-memref",
    "failure",
    "more dimensions than the memref",
    "Give the memref as many dimensions as the vector, with `memref.expand_shape`.",
)
SCALABLE_BROADCAST = declare(
    "scalable-broadcast",
    "failure",
    "a scalable broadcast",
    "Read a vector of one element, then `vector.broadcast` it yourself.",
)

NO_MASK = declare("no-mask", "note", "no mask to remove", NOTHING_TO_DO)
ALREADY_GUARDED = declare("already-guarded", "note", "rewritten before", NOTHING_TO_DO)
FAT_BUFFER_LOAD = declare("fat-buffer-load", "note", "left to MaskedLoadLowering", NOTHING_TO_DO)
GUARD_KEEPS_MASK = declare(
    "guard-keeps-mask",
    "note",
    "stays, behind a run-time guard",
    f"{NOTHING_TO_DO} There is no guard if the mask is one broadcast i1, and it is never true for "
    "elements of 32 bits or more.",
)
GUARD_NEVER_TRUE = declare(
    "guard-never-true",
    "note",
    "stays, in a branch that never runs",
    "Run `--canonicalize` afterwards to remove the `scf.if` and the masked load in it.",
)
READ_UNGUARDED = declare(
    "read-unguarded",
    "note",
    "no guard at the end of the buffer",
    "Write it as a `vector.maskedload` to get the guard, or pad the buffer to whole words.",
)
