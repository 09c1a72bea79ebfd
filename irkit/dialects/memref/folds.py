"""Memref folds that change which type a transfer sees, or make an index constant."""

from irkit.dialects.constants import filled, integer_of
from irkit.dialects.memref.ops import memref
from irkit.dialects.shared import bypass_casts
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.types import INDEX, MemRefType, StridedLayout, shape_of


@memref.folder("dim")
def fold_known_size(op: Operation) -> Folded | None:
    """The size is in the type, or is an operand of the op that made the buffer."""
    base, dim = op.operands[0], integer_of(op.operands[1])
    shape = shape_of(base.type)
    if dim is None or not 0 <= dim < len(shape):
        return None
    if (size := shape[dim]) is not None:
        return filled(size, INDEX)
    makers = ("alloc", "alloca", "view", "subview", "reinterpret_cast")
    maker = base.defined_by(*(f"memref.{name}" for name in makers))
    sizes = maker.group("sizes") if maker else ()
    return sizes[shape[:dim].count(None)] if len(sizes) == shape.count(None) else None


@memref.folder("rank")
def fold_known_rank(op: Operation) -> Folded | None:
    """The rank is in the type."""
    shape = op.operands[0].type_as(MemRefType).shape
    return None if shape is None else filled(len(shape), INDEX)


def _is_static(type: MemRefType) -> bool:
    layout = type.layout
    numbers = (*layout.strides, layout.offset) if isinstance(layout, StridedLayout) else ()
    return type.shape is not None and None not in (*type.shape, *numbers)


@memref.folder("cast subview reinterpret_cast transpose memory_space_cast")
def drop_identity_view(op: Operation) -> Folded | None:
    """A view of the whole buffer, with the same type, is the buffer."""
    base = op.operands[0]
    if base.type != op.result.type:
        return None
    if op.name == "memref.subview":
        return base if _is_static(base.type_as(MemRefType)) else None
    if op.name == "memref.reinterpret_cast":
        from_start = op.attr("static_offsets", IntArray).values == (0,)
        return base if from_start and _is_static(base.type_as(MemRefType)) else None
    if op.name == "memref.transpose":
        return base if op.attr("permutation", AffineMap).is_minor_identity else None
    return base


@memref.folder("expand_shape collapse_shape")
def cancel_reshapes(op: Operation) -> Folded | None:
    """A reshape that restores the shape from before the last one gives that buffer back."""
    other = "memref.expand_shape" if op.name == "memref.collapse_shape" else "memref.collapse_shape"
    earlier = op.operands[0].defined_by(other)
    original = earlier.operands[0] if earlier else op.operands[0]
    unambiguous = shape_of(original.type).count(None) < 2
    return original if original.type == op.result.type and unambiguous else None


memref.folder("cast load store dealloc dim")(bypass_casts)
