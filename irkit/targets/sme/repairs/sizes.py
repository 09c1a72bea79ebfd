"""Sizes, masks and stack buffers for vectors that grow with `vscale`."""

from collections.abc import Sequence

from irkit.analysis.bounds import BOXES
from irkit.dialects.constants import integer_of
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.affine import Dim, combine
from irkit.ir.attributes import integers
from irkit.ir.core import Value
from irkit.ir.types import I1, INDEX, MemRefType, VectorType, element_bytes
from irkit.rewrite.builder import Index, grouped
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import Cost, Site

_DEPTH = 8
_GROWS = "The scratch is on the stack. Its bytes are given for vscale 1; a tile grows with vscale²."


def extents(edit: Editor, type: VectorType) -> list[Value]:
    return [edit.extent(*dim) for dim in type.dims]


def least(edit: Editor, *bounds: Value) -> Value:
    result, *others = dict.fromkeys(bounds)
    for other in others:
        result = edit.emit("arith.minsi", [result, other], INDEX, "%bound")
    return result


def is_box(mask: Value | None, depth: int = 0) -> bool:
    """Whether it is true up to one bound in each dimension. No mask at all is a box too."""
    if mask is None or mask.defined_by(*BOXES):
        return True
    both = mask.defined_by("arith.andi") if depth < _DEPTH else None
    return both is not None and all(is_box(each, depth + 1) for each in both.operands)


def box_of(edit: Editor, mask: Value) -> list[Value]:
    """The bounds of a mask that is a box."""
    op = mask.op
    assert op
    if op.name == "arith.andi":
        sides = (box_of(edit, side) for side in op.operands)
        return [least(edit, *pair) for pair in zip(*sides, strict=True)]
    if op.name == "vector.create_mask":
        return list(op.operands)
    sizes, scalable = integers(op.attrs["mask_dim_sizes"]), mask.type_as(VectorType).scalable
    return [edit.extent(size, dim in scalable) for dim, size in enumerate(sizes)]


def create_mask(edit: Editor, bounds: Sequence[Value], type: VectorType) -> Value:
    """`--canonicalize` takes a constant bound of 8 on [8] for all of it, so none is left bare."""
    safe = [
        least(edit, bound, edit.extent(size, True))
        if scales and (integer_of(bound) or 0) >= size
        else bound
        for bound, (size, scales) in zip(bounds, type.dims, strict=True)
    ]
    return edit.emit("vector.create_mask", safe, VectorType(type.shape, I1, type.scalable), "%mask")


def what_is_left(edit: Editor, transfer: Transfer, dim: int) -> Value:
    """The elements of the buffer's dimension `dim`, from the transfer's index on."""
    size, start = edit.size(transfer.base, dim), transfer.indices[dim]
    number = integer_of(start)
    if number == 0 or (number is not None and isinstance(size, int)):
        return edit.index(size - number if isinstance(size, int) else size)
    return edit.emit("arith.subi", [edit.index(size), start], INDEX, "%left")


def live_bounds(edit: Editor, transfer: Transfer) -> dict[int, Value]:
    """How far a transfer under a box goes in each dimension of its buffer, in memory order."""
    own = zip(transfer.map.positions, transfer.vector.dims, transfer.in_bounds, strict=True)
    dims = sorted((dim, size, inside) for dim, size, inside in own if dim is not None)
    masked = box_of(edit, transfer.mask) if transfer.mask else []
    bounds = {}
    for number, (dim, size, inside) in enumerate(dims):
        limits = masked[number : number + 1] + (
            [] if inside else [what_is_left(edit, transfer, dim)]
        )
        bounds[dim] = least(edit, *limits) if limits else edit.extent(*size)
    return bounds


def address(
    edit: Editor, transfer: Transfer, at: Sequence[Index]
) -> tuple[list[Value], Value | None]:
    """The indices of the element `at` of a transfer, and whether it is moved at all."""
    offsets = {
        d: edit.index(i) for d, i in zip(transfer.map.positions, at, strict=True) if d is not None
    }
    indices, conditions = list(transfer.indices), []
    for dim, offset in offsets.items():
        indices[dim] = edit.affine(combine("+", Dim(0), Dim(1)), [indices[dim], offset], "%at")
    for moved, inside in zip(transfer.map.positions, transfer.in_bounds, strict=True):
        if moved is not None and not inside:
            size = edit.size(transfer.base, moved)
            conditions.append(edit.compare("ult", indices[moved], size, "%inside"))
    in_mask = [offsets[dim] for dim in sorted(offsets)] or [edit.index(0)]
    if transfer.mask and is_box(transfer.mask):
        pairs = zip(in_mask, box_of(edit, transfer.mask), strict=True)
        conditions += [edit.compare("slt", *pair, "%unmasked") for pair in pairs]
    elif transfer.mask:
        conditions.append(edit.extract(transfer.mask, in_mask, "%unmasked"))
    return indices, edit.all_of(conditions)


def on_the_stack(site: Site, type: VectorType) -> Value:
    """A new buffer for one `type`. It is made at the top, so that no loop grows the stack.

    The steps of a parallel loop may run at once, so there each makes its own.
    """
    edit = site.edit
    sizes = [edit.extent(size, True) for size, scales in type.dims if scales]
    shape = tuple(None if scales else size for size, scales in type.dims)
    op = grouped("memref.alloca", [MemRefType(shape, type.element)], sizes=sizes)
    site.spent.append(Cost(scratch_bytes=type.size * element_bytes(type), copies=1))
    site.remarks[_GROWS] = None
    parallel = (loop for loop in edit.point.ancestors() if loop.is_a("scf.parallel", "scf.forall"))
    if (loop := next(parallel, None)) and loop.body.first:
        return edit.insert_above(op, loop.body.first, "%packed").result
    return edit.shared(op, "%packed")
