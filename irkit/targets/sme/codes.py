"""The reason codes of target `sme`."""

from irkit.diagnostics.codes import Code, declare
from irkit.targets.common.codes import NOTHING_TO_DO

_IDENTITY_MAP = "Take a `memref.subview` of the vector's rank, and use the identity map."
_CREATE_MASK = "Make the mask with `vector.create_mask`."
_AVOID_COLUMN = (
    "Transpose the buffer beforehand and read a row of it, or pad it so that the whole column "
    "can be read."
)

# The conversion needs the op, and fails.

UNSUPPORTED_MASK = declare(
    "unsupported-mask",
    "blocker",
    "its mask cannot be split",
    "Make the mask with one `vector.create_mask`, in this function.",
)
MAP_NOT_PERMUTATION = declare(
    "map-not-permutation",
    "blocker",
    "its map drops or repeats a dimension",
    "Take a rank-reducing `memref.subview` with two dimensions, and use that.",
)
MASK_REGION_NOT_OUTERPRODUCT = declare(
    "mask-region-not-outerproduct",
    "blocker",
    "masks no outer product",
    "Run `--lower-vector-mask` before this pass.",
)
NO_PATTERN = declare(
    "no-pattern", "blocker", "cannot be split into tiles", "Apply this op to one tile at a time."
)
CONTRACT_NOT_LOWERED = declare(
    "contract-not-lowered",
    "blocker",
    "SME takes outer products",
    "Lower the contract to `vector.outerproduct` ops before this pass.",
)


def _note(name: str, label: str, help: str = NOTHING_TO_DO) -> Code:
    return declare(name, "note", label, help)


# The op stays, or the next pattern takes it.

NOT_TILE_MULTIPLE = _note(
    "not-tile-multiple", "not split into tiles", "Use multiples of the tile, in both dimensions."
)
STORE_LOOP_TENSOR = _note("store-loop-tensor", "a tensor", "Bufferize first to get the loop.")
STORE_LOOP_TRANSPOSED = _note("store-loop-transposed", "transposes")
STORE_LOOP_MASK_TOO_WIDE = _note("store-loop-mask-too-wide", "its mask is too wide")
MASK_FOLD_NOT_CREATE_MASK = _note("mask-fold-not-create-mask", "no `create_mask`", _CREATE_MASK)
MASK_FOLD_SCALAR_RESULT = _note("mask-fold-scalar-result", "gives a scalar")
MASK_FOLD_NOT_TWO_SCALABLE = _note("mask-fold-not-two-scalable", "not the mask of a tile")
MASK_FOLD_MULTI_INDEX = _note(
    "mask-fold-multi-index", "not one position", "Extract from a mask of three dimensions."
)
MASK_FOLD_CONSTANT_DIM = _note(
    "mask-fold-constant-dim", "the leading bound is constant", "Run `--canonicalize` first."
)
LIFT_NOT_ILLEGAL_TO_LEGAL = _note("lift-not-illegal-to-legal", "not lifted")
LIFT_SOURCE_NOT_READ = _note(
    "lift-source-not-read", "transposes no read", "Transpose straight after the read."
)
LIFT_MAP_NOT_IDENTITY = _note("lift-map-not-identity", "the read has a map", _IDENTITY_MAP)
COLUMN_READ_TENSOR = _note("column-read-tensor", "a tensor", "Bufferize before this pass.")
COLUMN_READ_NOT_2D = _note("column-read-not-2d", "not a column")
COLUMN_READ_NOT_UNIT = _note("column-read-not-unit", "not one column")
COLUMN_READ_SCALABILITY = _note("column-read-scalability", "not a scalable column")
ZA_STORE_MASK = _note("za-store-mask", "no `create_mask`", _CREATE_MASK)
ZA_STORE_MAP_NOT_IDENTITY = _note("za-store-map-not-identity", "has a map", _IDENTITY_MAP)
ZA_STORE_NOT_TRANSPOSE = _note("za-store-not-transpose", "writes no transpose")
ZA_STORE_NOT_2D = _note("za-store-not-2d", "not 2-D")
ZA_STORE_NOT_LEGAL_TO_ILLEGAL = _note("za-store-not-legal-to-illegal", "needs no tile")
ZA_STORE_SHAPE = _note(
    "za-store-shape", "does not fit a tile", "Reshape or pad the vector before the transpose."
)

# mlir-opt crashes, or rejects its own output.

COLUMN_READ_RANK = declare(
    "column-read-rank",
    "failure",
    "not a 2-D buffer",
    "Read the column from a 2-D `memref.subview` or `memref.expand_shape` of the buffer.",
)
COLUMN_READ_ELEMENT_TYPE = declare(
    "column-read-element-type",
    "failure",
    "crashes mlir-opt",
    "Read the column as a 1-D vector, with the map `(d0, d1) -> (d0)`.",
)
MASK_FOLD_RANK = declare(
    "mask-fold-rank",
    "failure",
    "leaves more than two dimensions",
    "Make the smaller mask with a `vector.create_mask` of its own.",
)
LIFT_TENSOR = declare("lift-tensor", "failure", "crashes mlir-opt", "Bufferize before this pass.")
LIFT_NON_STRIDED = declare(
    "lift-non-strided",
    "failure",
    "the layout has no strides",
    "Run `--normalize-memrefs` first, or copy the data to a strided buffer.",
)
ZA_STORE_RAGGED_ROWS = declare(
    "za-store-ragged-rows",
    "failure",
    "its rows do not fill whole tiles",
    "Pad the rows to a multiple of the tile's, or write the last rows on their own.",
)
ZA_STORE_ELEMENT_TYPE = declare(
    "za-store-element-type",
    "failure",
    "no tile has these elements",
    "Cast the elements to a signless integer of 8 to 128 bits before the transpose.",
)
BUFFER_OF_VECTORS = declare(
    "buffer-of-vectors", "failure", "its elements are vectors", "Use a 2-D buffer of scalars."
)
FUNC_CONSTANT_STALE = declare(
    "func-constant-stale",
    "failure",
    "keeps the old signature",
    "Call the function by name, or let it take and give single tiles.",
)
ATTRIBUTE_SHIFT_INVALID = declare(
    "attribute-shift-invalid",
    "failure",
    "an attribute lands on a type that cannot have it",
    "Put the vectors of several tiles last among the arguments and among the results.",
)
RESULTS_OVERWRITTEN_INVALID = declare(
    "results-overwritten-invalid",
    "failure",
    "loses results",
    "Make this vector the first result, or give it as single tiles.",
)

# mlir-opt succeeds, and the program computes something else.

STORE_LOOP_ROW_BOUNDS = declare(
    "store-loop-row-bounds",
    "miscompile",
    "writes rows past the end",
    "Mask the write with a `vector.create_mask` of the rows that are left in the buffer.",
)
STATIC_BOUNDS_FOLD = declare(
    "static-bounds-fold",
    "miscompile",
    "taken to be in bounds",
    "Mask it with a `vector.create_mask` of what is left in the buffer.",
)
SCALABLE_OVERLAP_FOLD = declare(
    "scalable-overlap-fold",
    "miscompile",
    "misses a later write",
    "Multiply the indices by `vector.vscale` if the vectors are meant to lie apart, or bufferize "
    "before this pass.",
)
COLUMN_READ_MASK = declare("column-read-mask", "miscompile", "loses its mask", _AVOID_COLUMN)
COLUMN_READ_BOUNDS = declare("column-read-bounds", "miscompile", "loses its padding", _AVOID_COLUMN)
COLUMN_READ_MAP = declare(
    "column-read-map",
    "miscompile",
    "loses its map",
    "Read a 1-D vector, and make it a column with `vector.shape_cast`.",
)
LIFT_BOUNDS = declare(
    "lift-bounds",
    "miscompile",
    "loses its padding",
    "Mask the read with a `vector.create_mask` of what is left in the buffer.",
)
ZA_STORE_BOUNDS = declare(
    "za-store-bounds",
    "miscompile",
    "checks the wrong dimension",
    "Mask the write with a `vector.create_mask` of what is left in the buffer.",
)
RESULTS_OVERWRITTEN = declare(
    "results-overwritten", "miscompile", "loses results", RESULTS_OVERWRITTEN_INVALID.help
)
ATTRIBUTE_SHIFT = declare(
    "attribute-shift",
    "miscompile",
    "an attribute moves to another value",
    ATTRIBUTE_SHIFT_INVALID.help,
)
