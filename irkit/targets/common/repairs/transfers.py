"""Repairs of one read or write that serve every target."""

from collections.abc import Sequence

from irkit.analysis.bounds import box_bounds, covers, fits
from irkit.dialects.vector.accesses import VectorAccess
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.transfers import READ, WRITE, Transfer, flags_attribute
from irkit.ir.affine import AffineMap, Dim, combine
from irkit.ir.core import Operation, Value
from irkit.ir.types import MemRefType, StridedLayout, element_of, shape_of
from irkit.rewrite.builder import grouped
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import is_fixed, is_tile, shape
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier


def why_not_addressable(transfer: Transfer) -> str:
    """What keeps `memref.load` or `memref.store` from moving one element; "" if nothing does."""
    type = transfer.base.type
    if not isinstance(type, MemRefType):
        return f"{transfer.base} is a tensor, which has no address; bufferize first"
    return f"{transfer.base} holds vectors" if type.element != transfer.vector.element else ""


def readdress(
    edit: Editor,
    transfer: Transfer,
    base: Value | None = None,
    indices: Sequence[Value] | None = None,
    map: AffineMap | None = None,
    in_bounds: Sequence[bool] | None = None,
    mask: Value | None = None,
    unmasked: bool = False,
) -> None:
    """Change what is given of a transfer, in place."""
    op = transfer.op
    attrs = {
        **op.attrs,
        "permutation_map": map or transfer.map,
        "in_bounds": flags_attribute(in_bounds or transfer.in_bounds),
    }
    own = {"padding": transfer.padding} if op.name == READ else {"value": transfer.value}
    new = grouped(
        op.name,
        (),
        attrs,
        base=base or transfer.base,
        indices=transfer.indices if indices is None else indices,
        mask=None if unmasked else mask or transfer.mask,
        **own,
    )
    edit.mark_maybe_dead(*op.operands)
    edit.update(op, new.operands, new.attrs)


class InBounds(Repair[list[bool | None]]):
    """Sets `in_bounds`."""

    name = "in-bounds"
    answers = ("read-out-of-bounds", "write-out-of-bounds")
    tier = Tier.FREE
    needs = "Loop bounds, block sizes and the buffer's size do not show an overrun"
    consent = "They do not prove the bound either"

    def match(self, op: Operation) -> list[bool | None] | NotRepaired:
        transfer = Transfer.of(op)
        if not transfer or all(transfer.in_bounds):
            return NotRepaired()
        if False in (plan := fits(self.site.indices, transfer)):
            return NotRepaired(f"the tile can run past the end of {transfer.base}")
        return plan

    def condition(self, op: Operation, plan: list[bool | None]) -> str:
        return f"the tile never runs past the end of {Transfer(op).base}" if None in plan else ""

    def assume(self, op: Operation, plan: list[bool | None]) -> None:
        edit, transfer = self.edit, Transfer(op)
        for dim, extent, fit in zip(
            transfer.map.positions, transfer.vector.shape, plan, strict=True
        ):
            if dim is not None and not fit:
                end = edit.affine(combine("+", Dim(0), extent), [transfer.indices[dim]], "%end")
                inside = edit.compare("sle", end, edit.size(transfer.base, dim), "%inside")
                edit.require(inside, self.condition(op, plan))

    def rewrite(self, op: Operation, plan: list[bool | None]) -> None:
        readdress(self.edit, Transfer(op), in_bounds=[True] * len(plan))


class DropMask(Repair[Transfer]):
    """Takes away a mask that is true everywhere."""

    name = "drop-mask"
    answers = ("read-masked", "write-masked")
    tier = Tier.FREE
    needs = "Constants and loop bounds prove it"

    def match(self, op: Operation) -> Transfer | NotRepaired:
        transfer = Transfer.of(op)
        mask = transfer.mask if transfer else None
        bounds = box_bounds(self.site.indices, mask) if mask and is_fixed(mask) else None
        if transfer and mask and bounds and covers(bounds, shape(mask) or (1,)):
            return transfer
        return NotRepaired()

    def rewrite(self, op: Operation, plan: Transfer) -> None:
        readdress(self.edit, plan, unmasked=True)


class AsTransfer(Repair[None]):
    """Writes a `vector.load` or `vector.store` of a tile as a transfer that is in bounds."""

    name = "as-transfer"
    answers = ("unsupported-op",)
    tier = Tier.FREE
    needs = "The buffer holds scalars, in two dimensions or more"

    def match(self, op: Operation) -> NotRepaired | None:
        if not op.is_a("vector.load", "vector.store"):
            return NotRepaired()
        access = VectorAccess(op)
        tile, buffer = access.value, access.base.type
        plain = element_of(buffer) == element_of(tile.type) and len(shape_of(buffer)) > 1
        return None if plain and is_tile(tile) else NotRepaired()

    def rewrite(self, op: Operation, plan: None) -> None:
        edit, access = self.edit, VectorAccess(op)
        if op.results:
            edit.supersede(op.result, edit.read(access.vector, access.base, access.indices, "%v"))
        else:
            edit.write(access.value, access.base, access.indices)
        self.edit.remove(op)


class Subview(Repair[list[int]]):
    """Goes through a 2-D `memref.subview` of the two dimensions that the transfer moves."""

    name = "subview"
    answers = (
        *("read-permutation", "write-permutation", "read-dynamic-stride", "write-dynamic-stride"),
        *("ldmatrix-outer-dimension", "map-not-permutation", "sme-op-not-lowered"),
    )
    tier = Tier.FREE
    needs = "The later of the two has stride 1; on a GPU the other has a static stride"
    takes_transposed_writes = takes_dynamic_rows = True

    def match(self, op: Operation) -> list[int] | NotRepaired:
        transfer = Transfer.of(op)
        type = transfer.base.type if transfer else None
        if not transfer or not isinstance(type, MemRefType) or len(transfer.indices) < 3:
            return NotRepaired()
        dims = [dim for dim in transfer.map.positions if dim is not None]
        if len(dims) != 2 or transfer.vector.rank != 2 or not type.strides:
            return NotRepaired()
        kept = sorted(dims)
        if op.name == WRITE and kept != dims and not self.takes_transposed_writes:
            return NotRepaired()
        outer, inner = (type.strides[dim] for dim in kept)
        if inner != 1 or (outer is None and not self.takes_dynamic_rows):
            return NotRepaired(f"dimensions {kept[0]} and {kept[1]} of {type} lack such strides")
        return kept

    def rewrite(self, op: Operation, plan: list[int]) -> None:
        transfer = Transfer(op)
        base, whole = transfer.base, transfer.base.type_as(MemRefType)
        assert whole.strides
        layout = StridedLayout(tuple(whole.strides[dim] for dim in plan), None)
        shape = tuple(shape_of(whole)[dim] for dim in plan)
        dims = range(len(transfer.indices))
        plane = self.edit.view(
            "memref.subview",
            base,
            MemRefType(shape, whole.element, layout, whole.space),
            offsets=[0 if dim in plan else transfer.indices[dim] for dim in dims],
            sizes=[self.edit.size(base, dim) if dim in plan else 1 for dim in dims],
            strides=[1] * len(dims),
        )
        map = AffineMap(2, 0, tuple(Dim(plan.index(dim or 0)) for dim in transfer.map.positions))
        readdress(self.edit, transfer, plane, [transfer.indices[dim] for dim in plan], map)


class UnwrapMask(Repair[Transfer]):
    """Takes a read or write out of its `vector.mask`, and gives it the mask as an operand."""

    name = "unwrap-mask"
    answers = ("unsupported-op", "mask-region-broken", "mask-region-not-outerproduct")
    tier = Tier.FREE
    needs = "A pass-through value has the shape of the mask"

    def match(self, op: Operation) -> Transfer | NotRepaired:
        transfer = Transfer.of(masked_op(op))
        if not transfer or transfer.mask:
            return NotRepaired()
        if op.group("fallback") and not transfer.map.is_minor_identity:
            return NotRepaired("its pass-through value is not in the order of its mask")
        return transfer

    def rewrite(self, op: Operation, plan: Transfer) -> None:
        edit, inner = self.edit, plan.op
        mask, *fallback = op.operands
        edit.move(inner, op)
        readdress(edit, plan, mask=mask)
        for old, new in zip(op.results, inner.results, strict=True):
            edit.rename(new, edit.new_value(new.type, inner, derived(old.name, "masked")).name)
            if fallback:
                new = edit.emit("arith.select", [mask, new, *fallback], new.type)
            edit.supersede(old, new)
            edit.rename(new, old.name)
        edit.remove(op)
