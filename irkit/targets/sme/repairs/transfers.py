"""Repairs of the reads, writes and masks around SME tiles."""

from contextlib import ExitStack

from irkit.dialects.vector.masks import MASK
from irkit.dialects.vector.ops import permutation_of
from irkit.dialects.vector.transfers import READ, WRITE, Transfer, mask_type
from irkit.ir.affine import AffineMap
from irkit.ir.core import Operation, Value
from irkit.ir.types import VectorType
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.repairs.transfers import readdress, why_not_addressable
from irkit.targets.common.transposes import TRANSPOSE, transposed_source
from irkit.targets.sme.repairs import sizes
from irkit.targets.sme.tiling import grid_of

NOT_LOWERED = "sme-op-not-lowered"


def is_turn(op: Operation) -> bool:
    """Whether it transposes tiles."""
    return op.is_a(TRANSPOSE) and bool(grid_of(op.result.type)) and permutation_of(op) == (1, 0)


class MergeMasks(Repair[int]):
    """Writes an `andi` of masks, or a `constant_mask`, as one `create_mask`."""

    name = "merge-masks"
    answers = ("unsupported-mask", NOT_LOWERED)
    tier = Tier.FREE
    needs = "Each part is a `create_mask` or a `constant_mask`"

    def match(self, op: Operation) -> int | NotRepaired:
        transfer = Transfer.of(op)
        mask = op.operands[0] if op.is_a(MASK) else transfer.mask if transfer else None
        if mask is None or mask.defined_by("vector.create_mask"):
            return NotRepaired()
        if not sizes.is_box(mask):
            return NotRepaired(f"{mask} need not be a box")
        return op.operands.index(mask)

    def rewrite(self, op: Operation, plan: int) -> None:
        old = op.operands[plan]
        new = sizes.create_mask(self.edit, sizes.box_of(self.edit, old), old.type_as(VectorType))
        self.edit.redirect([(op, plan)], new)
        self.edit.transfer_name(old, new)


class BoundsToMask(Repair[Transfer]):
    """Masks a transfer with what is left of its buffer, and sets `in_bounds`."""

    name = "bounds-to-mask"
    answers = (
        *("store-loop-row-bounds", "static-bounds-fold", "lift-bounds", "za-store-bounds"),
        *("sme-tile-out-of-bounds", "sme-row-bound-dropped"),
    )
    tier = Tier.FREE
    needs = "The buffer is a memref, and any mask is a box"

    def match(self, op: Operation) -> Transfer | NotRepaired:
        transfer = Transfer.of(op)
        if not transfer or not any(dim is not None for dim in transfer.map.positions):
            return NotRepaired()
        if reason := why_not_addressable(transfer):
            return NotRepaired(reason)
        if not sizes.is_box(transfer.mask):
            return NotRepaired(f"{transfer.mask} need not be a box")
        return transfer

    def rewrite(self, op: Operation, plan: Transfer) -> None:
        bounds = list(sizes.live_bounds(self.edit, plan).values())
        mask = sizes.create_mask(self.edit, bounds, mask_type(plan.vector, plan.map))
        readdress(self.edit, plan, in_bounds=[True] * plan.vector.rank, mask=mask)


class TransposeInMap(Repair[Transfer]):
    """Lets the read before a transpose, or the write after it, do the transposing."""

    name = "transpose-in-map"
    answers = ("no-pattern",)
    tier = Tier.FREE
    needs = "The transpose takes a read, or its only user is a write"

    def match(self, op: Operation) -> Transfer | NotRepaired:
        if not is_turn(op):
            return NotRepaired()
        user, read = op.result.only_user, op.operands[0].defined_by(READ)
        chosen = user if user and user.is_a(WRITE) else read
        return (
            Transfer(chosen) if chosen and len(Transfer(chosen).map.results) == 2 else NotRepaired()
        )

    def rewrite(self, op: Operation, plan: Transfer) -> None:
        edit, map = self.edit, AffineMap(plan.map.dims, 0, plan.map.results[::-1])
        if plan.op.name == WRITE:
            edit.redirect([(plan.op, 0)], op.operands[0])
            readdress(edit, Transfer(plan.op), map=map, in_bounds=plan.in_bounds[::-1])
            return
        type, padding = op.result.type_as(VectorType), plan.padding
        with edit.at(plan.op):
            new = edit.read(
                type, plan.base, plan.indices, "%v", map, plan.in_bounds[::-1], plan.mask, padding
            )
        edit.supersede(op.result, new)


class GuardColumn(Repair[Transfer]):
    """Loads a column in a loop of its own, which keeps the mask, the bounds and the padding."""

    name = "guard-column"
    answers = tuple(
        f"column-read-{flaw}" for flaw in ("mask", "bounds", "map", "rank", "element-type")
    )
    tier = Tier.CODE
    needs = "The buffer is a memref"

    def match(self, op: Operation) -> Transfer | NotRepaired:
        if not op.is_a(READ) or Transfer(op).vector.shape[1:] != (1,):
            return NotRepaired()
        return (
            NotRepaired(reason) if (reason := why_not_addressable(Transfer(op))) else Transfer(op)
        )

    def rewrite(self, op: Operation, plan: Transfer) -> None:
        edit, padding = self.edit, plan.padding
        type = VectorType.of_dims(plan.vector.dims[:1], plan.vector.element)
        start = edit.emit("vector.broadcast", [padding], type, "%padding")

        def element(row: Value) -> Value:
            indices, live = sizes.address(edit, plan, (row, 0))
            return edit.guarded_load(live, plan.base, indices, padding, "%element")

        column = edit.fill(start, element, (derived(op.result.name, "column"), "%row", "%next"))
        for user in op.result.users:
            if user.is_a("vector.shape_cast") and user.result.type == type:
                edit.supersede(user.result, column)
                edit.remove(user)
        if op.result.uses:
            edit.supersede(op.result, edit.emit("vector.shape_cast", [column], plan.vector))


class Pack(Repair[Transfer | None]):
    """Copies a vector, element by element, between its buffer and a contiguous one on the stack."""

    name = "pack"
    answers = (
        *("sme-inner-stride", "map-not-permutation", "unsupported-mask", "no-pattern", NOT_LOWERED),
        *("lift-non-strided", "lift-bounds", "read-moved-past-write", "sme-mask-not-power-of-two"),
        *BoundsToMask.answers,
    )
    tier = Tier.SCRATCH
    needs = "The buffer is a memref"

    def match(self, op: Operation) -> Transfer | NotRepaired | None:
        if is_turn(op):
            return None
        if op.is_a(TRANSPOSE):  # the pass would lift it into the read
            op = transposed_source(op)[0].op or op
        if not (transfer := Transfer.of(op)) or not transfer.vector.scalable:
            return NotRepaired()
        return NotRepaired(reason) if (reason := why_not_addressable(transfer)) else transfer

    def rewrite(self, op: Operation, plan: Transfer | None) -> None:
        with self.edit.at(plan.op if plan else op):
            self._pack(plan.op if plan else op, plan)

    def _pack(self, op: Operation, plan: Transfer | None) -> None:
        edit = self.edit
        value = plan.value if plan else op.operands[0]
        type = value.type_as(VectorType)
        packed, corner = sizes.on_the_stack(self.site, type), [edit.index(0)] * type.rank
        if op.name != READ:
            edit.write(value, packed, corner)
        if plan:
            self._copy(plan, packed)
        if op.results:
            map = None if plan else AffineMap.of_dims(2, 1, 0)
            edit.supersede(
                op.result, edit.read(op.result.type_as(VectorType), packed, corner, "%v", map)
            )
        edit.remove(op)

    def _copy(self, transfer: Transfer, packed: Value) -> None:
        edit, op = self.edit, transfer.op
        with ExitStack() as loops:
            ends = sizes.extents(edit, transfer.vector)
            at = [loops.enter_context(edit.loop(0, end, 1, "%i")) for end in ends]
            indices, live = sizes.address(edit, transfer, at)
            if op.name == READ:
                element = edit.guarded_load(
                    live, transfer.base, indices, transfer.padding, "%element"
                )
                edit.store(element, packed, at)
                return
            with edit.only_if(live):
                element = edit.load(packed, at, "%element")
                edit.store(element, transfer.base, indices)
