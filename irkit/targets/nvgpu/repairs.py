"""The repairs of target nvgpu: those for scalar arithmetic, and most of target mma's."""

from irkit.dialects.constants import integer_of
from irkit.ir.affine import Dim, Expr, combine
from irkit.ir.core import Operation
from irkit.ir.registry import Trait
from irkit.ir.types import INDEX, element_of
from irkit.ir.written import RegionHole
from irkit.targets.common.repairs import transfers
from irkit.targets.common.repairs.coordinates import shape
from irkit.targets.common.repairs.pattern import AnyRepair, NotRepaired, Repair, Tier
from irkit.targets.mma.repairs import direct, factors, products, roles, staging, unroll
from irkit.targets.mma.repairs.lanes import boxed
from irkit.targets.mma.repairs.padding import PadTile
from irkit.targets.mma.repairs.rows import ByRows

_AFFINE = {"arith.addi": "+", "arith.subi": "+", "arith.muli": "*"}


_INDEX_OPS = {"arith.muli": "index.mul", "arith.divsi": "index.divs", "arith.divui": "index.divu"}


def _hides_its_body(op: Operation) -> bool:
    return op.definition is None or op.has(Trait.STRUCTURED)


class AffineIndex(Repair[Expr | None]):
    """Writes index arithmetic with `affine.apply`, or else with the `index` dialect."""

    name = "affine-index"
    answers = ("scalar-root",)
    tier = Tier.FREE
    needs = "The operands have the type `index`"

    def match(self, op: Operation) -> Expr | NotRepaired | None:
        if _hides_its_body(op) or op.result.type != INDEX:
            return NotRepaired()
        linear = op.name != "arith.muli" or any(integer_of(v) is not None for v in op.operands)
        if op.name not in _AFFINE or not linear:
            return None
        right = combine("*", Dim(1), -1) if op.name == "arith.subi" else Dim(1)
        return combine(_AFFINE[op.name], Dim(0), right)

    def rewrite(self, op: Operation, plan: Expr | None) -> None:
        if plan is None:
            new = self.edit.emit(_INDEX_OPS[op.name], op.operands, INDEX)
        else:
            new = self.edit.affine(plan, op.operands, "%v")
        self.edit.supersede(op.result, new)


class BoxScalar(Repair[None]):
    """Does scalar arithmetic on vectors of one element, which the pass leaves alone."""

    name = "box-scalar"
    answers = ("scalar-root",)
    tier = Tier.CODE
    needs = "The operands are scalars"

    def match(self, op: Operation) -> NotRepaired | None:
        if _hides_its_body(op):
            return NotRepaired(f"irkit cannot edit the body of `{op.name}`; vectorise it first")
        is_scalar = element_of(op.result.type) == op.result.type
        return None if is_scalar else NotRepaired(f"{op.result.type} is no scalar; bufferize first")

    def rewrite(self, op: Operation, plan: None) -> None:
        edit = self.edit
        if op.parent and op.parent.is_a("scf.for") and any(map(shape, op.parent.results)):
            # The loop would pull any op on vectors that stands directly in it into its chain.
            aside = Operation("scf.execute_region", (), [op.result.type])
            aside.spelling = (f"{aside.name} -> {op.result.type} ", RegionHole(0))
            end = edit.region(edit.insert(aside))
            with edit.at(end):
                edit.give(end, [boxed(edit, op, op.operands, "%scalar")])
            new = aside.result
        else:
            new = boxed(edit, op, op.operands, "%scalar")
        edit.supersede(op.result, new)


class UntransposedSubview(transfers.Subview):
    takes_transposed_writes = False


REPAIRS: tuple[type[AnyRepair], ...] = (
    *(transfers.InBounds, transfers.UnwrapMask, transfers.DropMask, transfers.AsTransfer),
    *(direct.ReadSlice, direct.TransposeEarly, UntransposedSubview, AffineIndex),
    *(factors.AsContract, factors.DropRepeats, products.SwapOperands),
    *(products.FoldExtension, products.UnmaskContract, products.WidenBf16),
    *(unroll.UnrollBatch, unroll.Retile, roles.Reread),
    *(direct.ConstantToMemory, BoxScalar, staging.SinkWrite, roles.Restage),
    *(staging.StageOut, staging.StageIn, staging.SplitEpilogue, staging.StageAround),
    *(PadTile, staging.CarryInScratch, ByRows),
)
