"""The repairs of target mma."""

from irkit.targets.common.repairs import transfers
from irkit.targets.common.repairs.pattern import AnyRepair
from irkit.targets.mma.repairs import direct, factors, integers, products, roles, staging, unroll
from irkit.targets.mma.repairs.padding import PadTile
from irkit.targets.mma.repairs.rows import ByRows


class FragmentSubview(transfers.Subview):
    takes_transposed_writes = takes_dynamic_rows = False


REPAIRS: tuple[type[AnyRepair], ...] = (
    *(transfers.InBounds, transfers.UnwrapMask, transfers.DropMask, transfers.AsTransfer),
    *(direct.FoldBroadcast, direct.ReadSlice, direct.TransposeEarly),
    *(FragmentSubview, direct.AssumeStride, direct.Maximum),
    *(factors.AsContract, factors.DropRepeats, products.SwapOperands, products.SwapProduct),
    *(products.AddExtension, products.FoldExtension, products.UnmaskContract),
    *(products.MatrixOfVector, products.WidenBf16, integers.SplitBytes),
    *(unroll.UnrollBatch, unroll.Retile, roles.Reread, roles.OwnExtension),
    *(direct.ConstantToMemory, direct.SubAsAdd, staging.SinkWrite, roles.Restage),
    *(staging.StageOut, staging.StageIn, staging.SplitEpilogue, staging.StageAround),
    *(PadTile, staging.CarryInScratch, ByRows),
)
