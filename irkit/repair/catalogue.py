"""Every repair. Within a tier, the first that matches is taken."""

from __future__ import annotations

from irkit.repair import transfers
from irkit.repair.gpu import direct, products, roles, staging, unroll
from irkit.repair.pattern import AnyRepair

_ALL: tuple[type[AnyRepair], ...] = (
    transfers.InBounds,
    transfers.UnwrapMask,
    direct.FoldBroadcast,
    direct.ReadSlice,
    direct.TransposeEarly,
    transfers.Subview,
    direct.AssumeStride,
    direct.Maximum,
    direct.AffineIndex,
    products.SwapOperands,
    products.SwapProduct,
    products.AddExtension,
    products.FoldExtension,
    products.UnmaskContract,
    products.MatrixOfVector,
    products.WidenBf16,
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
    staging.CarryInScratch,
)
REPAIRS = {repair.name: repair for repair in sorted(_ALL, key=lambda repair: repair.tier)}
