"""Every repair. Within a tier, the first that matches is taken."""

from __future__ import annotations

from irkit.repair import transfers
from irkit.repair.gpu import direct, factors, integers, products, roles, staging, unroll
from irkit.repair.gpu.padding import PadTile
from irkit.repair.gpu.rows import ByRows
from irkit.repair.pattern import AnyRepair
from irkit.repair.sme import accumulators, rows
from irkit.repair.sme import transfers as tile_transfers

_ALL: tuple[type[AnyRepair], ...] = (
    transfers.InBounds,
    transfers.UnwrapMask,
    transfers.DropMask,
    transfers.AsTransfer,
    direct.FoldBroadcast,
    direct.ReadSlice,
    direct.TransposeEarly,
    transfers.Subview,
    direct.AssumeStride,
    direct.Maximum,
    direct.AffineIndex,
    factors.AsContract,
    factors.DropRepeats,
    products.SwapOperands,
    products.SwapProduct,
    products.AddExtension,
    products.FoldExtension,
    products.UnmaskContract,
    products.MatrixOfVector,
    products.WidenBf16,
    integers.SplitBytes,
    unroll.UnrollBatch,
    unroll.Retile,
    roles.Reread,
    roles.OwnExtension,
    direct.ConstantToMemory,
    direct.SubAsAdd,
    direct.BoxScalar,
    staging.SinkWrite,
    roles.Restage,
    staging.StageOut,
    staging.StageIn,
    staging.SplitEpilogue,
    staging.StageAround,
    PadTile,
    staging.CarryInScratch,
    ByRows,
    tile_transfers.MergeMasks,
    tile_transfers.BoundsToMask,
    tile_transfers.TransposeInMap,
    tile_transfers.GuardColumn,
    accumulators.MakeScalable,
    accumulators.Hoist,
    rows.RowEpilogue,
    tile_transfers.Pack,
)
REPAIRS = {repair.name: repair for repair in sorted(_ALL, key=lambda repair: repair.tier)}
