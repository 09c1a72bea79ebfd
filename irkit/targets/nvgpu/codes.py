"""The reason codes that only target `nvgpu` gives."""

from irkit.diagnostics.codes import declare

_READ_DIRECTLY = "Read the small tile directly from memory."
_READ_PLAINLY = "Copy the tile to a buffer of its own shape, and read that with no map."

SLICE_NO_CONTRACT_USER = declare(
    "slice-no-contract-user",
    "blocker",
    "no contract takes this slice",
    "Read or write the small tile directly.",
)
SLICE_OPERAND_A = declare(
    "slice-operand-a", "blocker", "a slice cannot be A", "Read each tile of A by itself."
)

SCALAR_ROOT = declare(
    "scalar-root",
    "failure",
    "taken for the start of a chain",
    "Compute indices with `affine.apply` or the `index` dialect, and move other arithmetic to a "
    "function that this pass does not see.",
)
NO_PER_LANE_FORM = declare(
    "no-per-lane-form",
    "failure",
    "accepted, but never converted",
    "Apply this op after the pass, to the per-lane vectors, or use target `mma`.",
)
OPERAND_WITHOUT_REGISTERS = declare(
    "operand-without-registers",
    "failure",
    "an operand is not spread over the lanes",
    "Pass a memref instead of the vector, and read it with `vector.transfer_read`.",
)
FRAGMENT_SHAPE = declare(
    "fragment-shape",
    "failure",
    "does not fill whole registers",
    "Tile to a shape of `mma.sync`, such as m, n, k = 16, 8, 16 for f16.",
)
LDMATRIX_BROADCAST = declare(
    "ldmatrix-broadcast", "failure", "`ldmatrix` cannot repeat a row", _READ_PLAINLY
)
SLICE_SOURCE_NOT_READ = declare(
    "slice-source-not-read",
    "failure",
    "does not cut a read",
    "Write the large tile to a buffer, and read the small one from there.",
)
SLICE_TWO_OFFSETS = declare("slice-two-offsets", "failure", "cut in two directions", _READ_DIRECTLY)
SLICE_OFFSET_MISSING = declare(
    "slice-offset-missing",
    "failure",
    "needs both offsets",
    "Write out `offsets`, `sizes` and `strides` for both dimensions.",
)
SLICE_PAST_REGISTERS = declare(
    "slice-past-registers", "failure", "takes registers that do not exist", _READ_DIRECTLY
)

BROADCAST_ROW_MISREAD = declare(
    "broadcast-row-misread", "miscompile", "read from the wrong columns", _READ_PLAINLY
)
LDMATRIX_REGISTER_ORDER = declare(
    "ldmatrix-register-order",
    "miscompile",
    "the registers are exchanged",
    "Keep this tile in workgroup memory the way round that it is used, or read it in parts "
    "that are 8 wide.",
)
LDMATRIX_OUTER_DIMENSION = declare(
    "ldmatrix-outer-dimension", "miscompile", "read along the wrong dimension", _READ_PLAINLY
)
SLICE_WRONG_REGISTERS = declare(
    "slice-wrong-registers", "miscompile", "takes another part of the tile", _READ_DIRECTLY
)
STORE_LAYOUT_MISMATCH = declare(
    "store-layout-mismatch",
    "miscompile",
    "stores only part of the tile",
    "Give the write a read of its own, of a tile whose sizes are multiples of 8.",
)

LDMATRIX_NOT_USED = declare(
    "ldmatrix-not-used",
    "note",
    "loaded lane by lane",
    "The result is right as it is. For speed, copy the tile to workgroup memory first.",
)
