"""The repairs of target sme."""

from irkit.targets.common.repairs.pattern import AnyRepair
from irkit.targets.common.repairs.transfers import Subview, UnwrapMask
from irkit.targets.sme.repairs import accumulators, products, rows, transfers

REPAIRS: tuple[type[AnyRepair], ...] = (
    *(UnwrapMask, Subview, transfers.MergeMasks, transfers.BoundsToMask),
    *(transfers.TransposeInMap, transfers.GuardColumn),
    *(products.AsOuterProduct, products.ChainProducts),
    *(accumulators.MakeScalable, accumulators.Hoist, rows.RowEpilogue, transfers.Pack),
)
