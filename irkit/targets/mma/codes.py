"""The reason codes of target `mma`."""

from irkit.diagnostics.codes import declare
from irkit.targets.common.codes import NOTHING_TO_DO, for_transfers

_STAGE = "write the vector to a buffer and read it back"


MASKED = for_transfers(
    "masked",
    "masked",
    "Pad the buffer, or peel the loop, so that every tile is full and needs no mask.",
)
RANK = for_transfers(
    "rank",
    "not a 2-D vector",
    "Drop unit dimensions or unroll to 2-D tiles; read a single row with a broadcasting map.",
    "Drop unit dimensions, or unroll to 2-D tiles.",
)
DYNAMIC_STRIDE = for_transfers(
    "dynamic-stride",
    "the row stride is dynamic",
    "Make the row length static in the memref's type. A `memref.cast` will not do: it is folded.",
)
PERMUTATION = for_transfers(
    "permutation",
    "unsupported permutation map",
    "Take a rank-reducing `memref.subview`, so that the tile lies in the last two dimensions.",
    "Write the last two dimensions in order: take a subview, or compute the transposed product.",
)
I8_SIGNEDNESS_UNKNOWN = declare(
    "i8-signedness-unknown",
    "blocker",
    "signed or unsigned?",
    "Give each operand a read of its own, followed by one `arith.extsi` or `arith.extui`.",
)
CONTRACT_NOT_MATMUL = declare(
    "contract-not-matmul",
    "blocker",
    "not a plain matrix product",
    "Unroll batch dimensions, keep both operands 2-D, and put the reduction last.",
)
CONTRACT_LAYOUT = declare(
    "contract-layout",
    "blocker",
    "unsupported indexing maps",
    "Swap the two operands and their maps, so that the left one carries m and the right one n.",
)
CONSTANT_RANK = declare(
    "constant-rank", "blocker", "not a 2-D vector", "Use a 2-D splat, and compute on 2-D vectors."
)
CONSTANT_NOT_SPLAT = declare(
    "constant-not-splat",
    "blocker",
    "not a splat",
    "Put the values in a `memref.global` and read them from there.",
)
BROADCAST_RANK = declare(
    "broadcast-rank",
    "blocker",
    "not a 2-D vector",
    "Broadcast the scalar straight to a 2-D vector.",
)
EXT_SOURCE_NOT_READ = declare(
    "ext-source-not-read",
    "blocker",
    "does not extend a read",
    "Extend right after the `vector.transfer_read`, or make the value in the wide type.",
)
EXT_USER_NOT_CONTRACT = declare(
    "ext-user-not-contract",
    "blocker",
    "used by more than contracts",
    "Give each other user a read and an extension of its own.",
)
SLICE_NEEDS_NVGPU = declare(
    "slice-needs-nvgpu",
    "blocker",
    "a fragment cannot be cut",
    "Read the small tile directly from memory.",
)
UNSUPPORTED_OP = declare(
    "unsupported-op",
    "blocker",
    "no MMA form",
    f"End the chain at this op: on each side that touches the chain, {_STAGE}.",
)
OPERAND_UNMAPPED = declare(
    "operand-unmapped",
    "blocker",
    "an operand has no fragment",
    "Pass a memref instead of the vector, and read it with `vector.transfer_read`.",
)
CONTRACT_LOWERED_EARLY = declare(
    "contract-lowered-early",
    "blocker",
    "no longer a contract",
    "No upstream pass makes a contract of outer products again. Run this pass before "
    "`lower_contraction` and `--convert-vector-to-llvm`.",
)

YIELD_OUTSIDE_LOOP = declare(
    "yield-outside-loop",
    "failure",
    "mlir-opt crashes here",
    "Write the vector to memory inside the region, instead of yielding it.",
)
LOOP_FRAGMENT_MISMATCH = declare(
    "loop-fragment-mismatch",
    "failure",
    "the loop and its yield disagree",
    "Make both the initial and the yielded value come from the chain, and use the iter_arg in it.",
)
FRAGMENT_ROLE_CONFLICT = declare(
    "fragment-role-conflict",
    "failure",
    "a fragment has the wrong role",
    "Give each role a read of its own, after the last `--cse`, which merges equal reads again. "
    f"For a product or an iter_arg, {_STAGE}.",
)
FRAGMENT_ELEMENT_TYPE = declare(
    "fragment-element-type",
    "failure",
    "no fragment of this element type",
    "Multiply f16, f32, f64 or extended i8 reads, and accumulate in f16, f32, f64 or i32.",
)
FRAGMENT_FROM_VECTOR = declare(
    "fragment-from-vector",
    "failure",
    "the source is a vector",
    "Broadcast a scalar, or read the row with a map such as `(d0) -> (0, d0)`.",
)
TRANSFER_ON_TENSOR = declare(
    "transfer-on-tensor", "failure", "a tensor, not a memref", "Bufferize before this pass."
)
TRANSFER_STRIDED_ROW = declare(
    "transfer-strided-row",
    "failure",
    "the elements are not adjacent",
    "Copy the row to a contiguous buffer.",
)
FOLD_SOURCES_DIFFER = declare(
    "fold-sources-differ",
    "failure",
    "extended from different types",
    "Extend both operands from one type, or leave the fold out.",
)

CONTRACT_KIND_DROPPED = declare(
    "contract-kind-dropped",
    "miscompile",
    "becomes a sum",
    "Lower this contract before the pass; a matrix unit can only add.",
)
MASK_NOT_TRANSPOSED = declare(
    "mask-not-transposed",
    "miscompile",
    "m and n are exchanged, the mask is not",
    "Write the contract with the maps (m, k), (k, n), (m, n), and the mask to match.",
)
LOOP_UNSIGNED_DROPPED = declare(
    "loop-unsigned-dropped",
    "miscompile",
    "becomes a signed loop",
    "Drop `unsigned` if the bounds are below the sign bit; otherwise count in a wider type.",
)
LOOP_VALUE_LOST = declare(
    "loop-value-lost",
    "miscompile",
    "sees the loop's initial value",
    "Make every operand here come from a read, a splat or a broadcast, so that it converts too.",
)
SCALABLE_AS_FIXED = declare(
    "scalable-as-fixed",
    "miscompile",
    "the scalable size is taken as fixed",
    "Tile with fixed sizes for a GPU.",
)

LAYOUT_ALREADY_GOAL = declare("layout-already-goal", "note", "already in layout", NOTHING_TO_DO)
FOLD_CHANGES_VERDICT = declare(
    "fold-changes-verdict", "note", "the fold matters here", "Try with and without `--fold-ext`."
)
FOLD_NOT_BOTH_EXTENDED = declare(
    "fold-not-both-extended",
    "note",
    "nothing to fold",
    "To fold, extend both operands with `arith.extf`, or both with `arith.extsi`.",
)
FOLD_NOT_VISITED = declare(
    "fold-not-visited",
    "note",
    "the fold does not come here",
    "Fold before the kernel is outlined, or give the contract the narrow values yourself.",
)
TRANSPOSE_SOURCE_NOT_READ = declare(
    "transpose-source-not-read",
    "note",
    "not the transpose of a read",
    "Transpose right after the read, with at most one extension in between.",
)
TRANSPOSE_READ_PARTIAL = declare(
    "transpose-read-partial",
    "note",
    "the read is masked or out of bounds",
    "Read a full tile that is in bounds.",
)
THREAD_ARITHMETIC = declare(
    "thread-arithmetic", "note", "stays vector code, as it should", NOTHING_TO_DO
)
