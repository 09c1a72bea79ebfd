"""Folds of ops that only move elements about. An op that folds away blocks nothing."""

import itertools
import math
from collections.abc import Sequence

from irkit.dialects.constants import (
    POISON,
    constant,
    elements_of,
    filled,
    integer_of,
    is_poison,
    of_elements,
    splat_of,
)
from irkit.dialects.shared import mixed
from irkit.dialects.vector.ops import broadcasts, permutation_of, vector
from irkit.ir.attributes import DYNAMIC, Array, IntArray, Number, integers
from irkit.ir.core import Operation, Value
from irkit.ir.folds import Folded, InPlace
from irkit.ir.types import VectorType, element_of, shape_of

# mlir-opt leaves an insert into a larger constant alone, unless nothing else uses that constant.
_LARGEST_COPIED_CONSTANT = 256


def _keeps_order(transpose: Operation) -> bool:
    dims = transpose.operands[0].type_as(VectorType).dims
    moved = [dim for dim in permutation_of(transpose) if dims[dim] != (1, False)]
    return moved == sorted(moved)


@vector.folder(
    "broadcast shape_cast bitcast transpose extract extract_strided_slice "
    "insert insert_strided_slice"
)
def drop_identity(op: Operation) -> Folded | None:
    """The op leaves every element where it is."""
    source = op.operands[0]
    moves = op.name == "vector.transpose" and not _keeps_order(op)
    return source if source.type == op.result.type and not moves else None


@vector.folder("broadcast shape_cast transpose extract extract_strided_slice")
def fold_splat(op: Operation) -> Folded | None:
    """However a splat constant or poison is rearranged, it stays one."""
    source = op.operands[0]
    if is_poison(source) and op.name != "vector.extract_strided_slice":
        return constant(POISON, op.result.type)
    bits = splat_of(source)
    return None if bits is None else filled(bits, op.result.type)


@vector.folder("shape_cast bitcast")
def merge_reshapes(op: Operation) -> Folded | None:
    """The op can start from the value before the last rearrangement."""
    earlier = op.operands[0].op
    if not earlier or not earlier.definition:
        return None
    reshapes = op.name == "vector.shape_cast"
    if earlier.name == op.name or (
        reshapes and earlier.is_a("vector.transpose") and _keeps_order(earlier)
    ):
        return InPlace(earlier.operands, op.attrs)
    if reshapes and earlier.is_a("vector.broadcast") and earlier.operands[0].type == op.result.type:
        return earlier.operands[0]
    elements = elements_of(op.operands[0])
    return of_elements(elements, op.result.type) if reshapes and elements else None


@vector.folder("broadcast")
def skip_unit_reshape(op: Operation) -> Folded | None:
    """A `shape_cast` that only adds or drops leading 1s is part of the broadcast."""
    cast = op.operands[0].defined_by("vector.shape_cast")
    if not cast or not broadcasts(cast.operands[0].type, op.result.type_as(VectorType)):
        return None
    shapes = zip(
        shape_of(cast.operands[0].type)[::-1], shape_of(cast.result.type)[::-1], strict=False
    )
    return InPlace(cast.operands, op.attrs) if all(old == new for old, new in shapes) else None


def _position(op: Operation) -> list[Value | int]:
    return mixed(op, "position", "static_position")


def _static_position(op: Operation) -> tuple[int, ...] | None:
    position = op.attr("static_position", IntArray).values
    return None if any(index < 0 for index in position) else position


def _moved(op: Operation, operands: Sequence[Value], position: Sequence[Value | int]) -> InPlace:
    static = IntArray(tuple(index if isinstance(index, int) else DYNAMIC for index in position))
    dynamic = [index for index in position if isinstance(index, Value)]
    return InPlace([*operands, *dynamic], {**op.attrs, "static_position": static})


def _offset(position: Sequence[int], shape: Sequence[int]) -> int:
    return sum(index * math.prod(shape[dim + 1 :]) for dim, index in enumerate(position))


@vector.folder("extract insert")
def inline_constant_position(op: Operation) -> Folded | None:
    """A constant position is written into the op."""
    position, shape = _position(op), op.operand("whole").type_as(VectorType).shape
    if -1 in position:
        return constant(POISON, op.result.type)
    inlined = [
        known if (known := integer_of(index)) is not None and -1 <= known < size else index
        for index, size in zip(position, shape, strict=False)
    ]
    fixed = op.operands[: len(op.operands) - len(op.group("position"))]
    return _moved(op, fixed, inlined) if inlined != position else None


@vector.folder("extract")
def extract_from_broadcast(op: Operation) -> Folded | None:
    """What is extracted from a broadcast is in its source."""
    maker = op.operands[0].defined_by("vector.broadcast", "vector.shape_cast")
    if not maker:
        return None
    source, result = maker.operands[0], op.result.type
    old, new, kept = shape_of(source.type), shape_of(maker.result.type), shape_of(result)
    if maker.name == "vector.shape_cast" and new[len(new) - len(old) :] != old:
        return None
    if source.type == result:
        return source
    if not isinstance(source.type, VectorType) or old[len(old) - len(kept) :] != kept:
        return None
    position = _position(op)[len(new) - len(old) :]
    return _moved(
        op, [source], [0 if size == 1 else i for i, size in zip(position, old, strict=False)]
    )


@vector.folder("extract")
def extract_from_producer(op: Operation) -> Folded | None:
    """The extract looks through the op that put its elements there."""
    whole, position = op.operands[0], _static_position(op)
    if position is None:
        return None
    shape, scalar = whole.type_as(VectorType).shape, op.result.type == element_of(whole.type)
    start = _offset(position, shape)
    if elements := elements_of(whole):
        return of_elements(
            elements[start : start + math.prod(shape[len(position) :])], op.result.type
        )
    maker = whole.op
    if maker is None or maker.definition is None:
        return None
    if maker.name == "vector.from_elements" and scalar:
        return maker.operands[start]
    if maker.name == "vector.extract" and _static_position(maker) is not None:
        return _moved(op, maker.operands[:1], [*_position(maker), *position])
    if maker.name == "vector.shuffle" and scalar and len(shape_of(maker.operands[0].type)) == 1:
        first, second = maker.operands
        index, split = maker.attr("mask", IntArray).values[start], first.type_as(VectorType).size
        return (
            _moved(op, [first], [index]) if index < split else _moved(op, [second], [index - split])
        )
    if maker.name == "vector.insert":
        return _through_insert(op, maker, position)
    if maker.name == "vector.insert_strided_slice":
        return _through_patches(op, position)
    source = _through_rearrangement(maker, position, shape)
    return None if source is None else _moved(op, maker.operands[:1], source)


def _through_insert(op: Operation, insert: Operation, position: tuple[int, ...]) -> Folded | None:
    part, whole = insert.operands[:2]
    inserted = _static_position(insert)
    if inserted is None:
        return None
    if position == inserted:
        return part if part.type == op.result.type else None
    if position[: len(inserted)] == inserted:
        return _moved(op, [part], position[len(inserted) :])
    return None if inserted[: len(position)] == position else _moved(op, [whole], position)


def _through_patches(op: Operation, position: tuple[int, ...]) -> Folded | None:
    whole = op.operands[0]
    while patch := whole.defined_by("vector.insert_strided_slice"):
        part, whole = patch.operands
        shape, sizes = whole.type_as(VectorType).shape, part.type_as(VectorType).shape
        added, offsets = len(shape) - len(sizes), integers(patch.attrs["offsets"])
        inside = [index - offset for index, offset in zip(position, offsets, strict=False)]
        extents = (*[1] * added, *sizes)
        if len(position) < added or len(inside) < len(position):
            break
        if all(0 <= index < extent for index, extent in zip(inside, extents, strict=False)):
            fills_rows = extents[len(position) :] == shape[len(position) :]
            return _moved(op, [part], inside[added:]) if fills_rows else None
    return None


def _through_rearrangement(
    maker: Operation, position: tuple[int, ...], shape: tuple[int, ...]
) -> Sequence[int] | None:
    """Where the part at `position` lies in the operand of `maker`, if it is in one piece."""
    if not maker.is_a("vector.transpose", "vector.shape_cast", "vector.extract_strided_slice"):
        return None
    old, depth = maker.operands[0].type_as(VectorType).shape, len(position)
    outer = len(old) - len(shape[depth:])
    if outer < 0 or old[outer:] != shape[depth:]:
        return None
    if maker.name == "vector.transpose":
        permutation = permutation_of(maker)
        whole_rows = permutation[depth:] == tuple(range(depth, len(shape)))
        return [position[permutation.index(dim)] for dim in range(depth)] if whole_rows else None
    if maker.name == "vector.shape_cast":
        number = _offset(position, shape[:depth])
        return [number // math.prod(old[dim + 1 : outer]) % old[dim] for dim in range(outer)]
    offsets = itertools.chain(integers(maker.attrs["offsets"]), itertools.repeat(0))
    return [index + offset for index, offset in zip(position, offsets, strict=False)]


@vector.folder("insert")
def fold_insert(op: Operation) -> Folded | None:
    """An insert hides an earlier one at its position, and constants are combined now."""
    part, whole = op.operands[:2]
    earlier = whole.defined_by("vector.insert")
    if earlier and _position(earlier) == _position(op):
        return InPlace([part, earlier.operands[1], *op.operands[2:]], op.attrs)
    type, position = whole.type_as(VectorType), _static_position(op)
    new, old = elements_of(part), elements_of(whole)
    shared = type.size > _LARGEST_COPIED_CONSTANT and not whole.only_user
    if position is None or not new or not old or shared or type.scalable or type.size > 2**20:
        return None
    elements = list(old * (type.size // len(old)))
    start, size = _offset(position, type.shape), math.prod(type.shape[len(position) :])
    elements[start : start + size] = new * (size // len(new))
    return of_elements(elements, type)


@vector.folder("extract_strided_slice")
def slice_from_producer(op: Operation) -> Folded | None:
    """The slice is cut from a constant now, or from the part that was inserted there."""
    source, sizes = op.operands[0], op.result.type_as(VectorType).shape
    shape, offsets = source.type_as(VectorType).shape, integers(op.attrs["offsets"])
    given, offsets = len(offsets), offsets + (0,) * (len(shape) - len(offsets))
    if elements := elements_of(source):
        ranges = (range(start, start + size) for start, size in zip(offsets, sizes, strict=True))
        cut = [elements[_offset(index, shape)] for index in itertools.product(*ranges)]
        return of_elements(cut, op.result.type)
    while insert := source.defined_by("vector.insert_strided_slice"):
        part, source = insert.operands
        starts, extents = integers(insert.attrs["offsets"]), part.type_as(VectorType).shape
        if not len(extents) == len(shape) == len(starts):
            break
        inside = [offset - start for offset, start in zip(offsets, starts, strict=True)]
        if all(0 <= i < extent for i, extent in zip(inside, extents, strict=True)):
            if any(
                i + size > extent for i, size, extent in zip(inside, sizes, extents, strict=True)
            ):
                break
            return InPlace(
                [part], {**op.attrs, "offsets": Array(tuple(map(Number.of, inside[:given])))}
            )
    return None


@vector.folder("shuffle")
def drop_identity_shuffle(op: Operation) -> Folded | None:
    """The shuffle takes all of one operand, in order."""
    start = 0
    for operand in op.operands:
        rows = (*operand.type_as(VectorType).shape, 0)[0]
        if rows and op.attr("mask", IntArray).values == tuple(range(start, start + rows)):
            return operand if operand.type == op.result.type else None
        start += rows
    return None


@vector.folder("shuffle")
def shuffle_constants(op: Operation) -> Folded | None:
    """1-D constants are shuffled now. Any element will do for a poison one."""
    types = [operand.type_as(VectorType) for operand in op.operands]
    if types[0].rank and all(map(is_poison, op.operands)):
        return constant(POISON, op.result.type)
    known = [elements for operand in op.operands if (elements := elements_of(operand))]
    if types[0].rank != 1 or len(known) + sum(map(is_poison, op.operands)) < 2:
        return None
    any_element, picked = known[0][:1], []
    for index in op.attr("mask", IntArray).values:
        second = index >= types[0].size
        elements = (index >= 0 and elements_of(op.operands[second])) or any_element
        picked.append(elements[(index - types[0].size if second else index) % len(elements)])
    return of_elements(picked, op.result.type) if picked else None


@vector.folder("from_elements")
def fold_assembled_vector(op: Operation) -> Folded | None:
    """The elements are constants, or those of one vector in order."""
    split = op.operands[0].defined_by("vector.to_elements")
    if split and split.results == op.operands and split.operands[0].type == op.result.type:
        return split.operands[0]
    elements = [bits for operand in op.operands if (bits := splat_of(operand)) is not None]
    return of_elements(elements, op.result.type) if len(elements) == len(op.operands) else None


@vector.folder("to_elements")
def fold_split_vector(op: Operation) -> Folded | None:
    """The elements are the scalars that the vector was made of."""
    maker = op.operands[0].defined_by("vector.from_elements", "vector.broadcast")
    if not maker or isinstance(maker.operands[0].type, VectorType):
        return None
    return list(maker.operands * (len(op.results) // len(maker.operands)))
