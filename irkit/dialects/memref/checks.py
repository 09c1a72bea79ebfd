"""Checks that the result type of a view is the one that its operands give.

A transfer takes its strides from that type, so a wrong one would give a wrong `leadDimension`.
"""

import math

from irkit.dialects.define import Violations
from irkit.dialects.shared import check_mixed, check_types
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import DYNAMIC, Array, IntArray, integers
from irkit.ir.core import Operation
from irkit.ir.registry import Violation
from irkit.ir.types import INDEX, MemRefType, Sizes, StridedLayout, element_of, shape_of

WINDOW = ("offsets", "sizes", "strides")


def agree(one: Sizes | None, other: Sizes | None) -> bool:
    if one is None or other is None:
        return True
    pairs = zip(one, other, strict=False)
    return len(one) == len(other) and all(a == b or None in (a, b) for a, b in pairs)


def verify_view(op: Operation) -> Violations:
    source, result = op.operands[0].type, op.result.type
    if element_of(source) != element_of(result):
        yield f"cannot change the element type, from {source} to {result}"


def _types(op: Operation) -> tuple[MemRefType, MemRefType]:
    return op.operands[0].type_as(MemRefType), op.result.type_as(MemRefType)


def verify_cast(op: Operation) -> Violations:
    yield from verify_view(op)
    source, result = _types(op)
    strides_agree = agree(source.strides, result.strides) or 1 in shape_of(source)
    if not (agree(source.shape, result.shape) and strides_agree and source.space == result.space):
        yield f"cannot cast {source} to {result}: they disagree"


def verify_copy(op: Operation) -> Violations:
    source, target = (operand.type_as(MemRefType) for operand in op.operands)
    if source.element != target.element or not agree(source.shape, target.shape):
        yield f"needs one shape and element type, but has {source} and {target}"


def _window(op: Operation) -> list[Sizes]:
    lists = (op.attr(f"static_{group}", IntArray).values for group in WINDOW)
    return [tuple(None if number == DYNAMIC else number for number in each) for each in lists]


def _check_window(op: Operation, ranks: tuple[int, ...]) -> Violations:
    yield from verify_view(op)
    for group, numbers, rank in zip(WINDOW, _window(op), ranks, strict=True):
        yield from check_mixed(op, group, f"static_{group}")
        if len(numbers) != rank:
            yield f"has {len(numbers)} {group}, but needs {rank}"


def verify_reinterpret_cast(op: Operation) -> Violations:
    result = _types(op)[1]
    rank = len(shape_of(result))
    yield from _check_window(op, (1, rank, rank))
    _, sizes, strides = _window(op)
    if not (agree(sizes, result.shape) and agree(strides, result.strides)):
        yield f"has sizes or strides that are not those of {result}"


def _product(a: int | None, b: int | None) -> int | None:
    return 0 if 0 in (a, b) else None if a is None or b is None else a * b


def _offset_of(type: MemRefType) -> int | None:
    return type.layout.offset if isinstance(type.layout, StridedLayout) else 0


def _is_without_unit_dims(kept: list[Sizes], full: list[Sizes]) -> bool:
    """Whether `kept` is `full` less some entries that start with a size of 1."""
    rest = list(kept)
    for dim in full:
        if rest and rest[0] == dim:
            rest.pop(0)
        elif dim[0] != 1:
            return False
    return not rest


def verify_subview(op: Operation) -> Violations:
    source, result = _types(op)
    yield from _check_window(op, (len(shape_of(source)),) * 3)
    offsets, sizes, steps = _window(op)
    for start, size, step, whole in zip(offsets, sizes, steps, shape_of(source), strict=True):
        if size and None not in (start, step, whole):
            last = (start or 0) + (size - 1) * (step or 0)
            if not (0 <= (start or 0) < (whole or 0) and 0 <= last < (whole or 0)):
                yield f"reaches outside {source}"
    plain = all(isinstance(each.layout, StridedLayout | None) for each in (source, result))
    if source.strides is None or result.strides is None or not plain:
        return
    terms = [_offset_of(source), *map(_product, offsets, source.strides)]
    offset = None if None in terms else sum(filter(None, terms))
    strides = tuple(map(_product, steps, source.strides))
    wanted = MemRefType(sizes, source.element, StridedLayout(strides, offset), source.space)
    kept: list[Sizes] = list(zip(shape_of(result), result.strides, strict=True))
    fits = _is_without_unit_dims(kept, list(zip(sizes, strides, strict=True)))
    if not fits or (_offset_of(result), result.space) != (offset, source.space):
        yield f"gives {wanted}, or that without sizes of 1, but not {result}"


def _check_strided(type: MemRefType) -> Violations:
    if type.strides is None:
        yield Violation(f"needs a layout with strides, unlike that of {type}", "not-strided")


def verify_transpose(op: Operation) -> Violations:
    yield from verify_view(op)
    source, result = _types(op)
    yield from _check_strided(source)
    order = op.attr("permutation", AffineMap).positions
    dims = list(zip(shape_of(source), source.strides or (), strict=True))
    if len(order) != len(dims) or set(order) != set(range(len(dims))):
        yield f"needs a permutation of the dimensions of {source}"
    shape, strides = (tuple(dims[dim or 0][part] for dim in order) for part in (0, 1))
    if (result.shape, result.strides, result.space) != (shape, strides, source.space):
        layout = StridedLayout(strides, _offset_of(source))
        yield f"gives {MemRefType(shape, source.element, layout, source.space)}, not {result}"


def verify_metadata(op: Operation) -> Violations:
    source = op.operands[0].type_as(MemRefType)
    yield from _check_strided(source)
    start = MemRefType((), source.element, None, source.space)
    yield from check_types("gives", op.results, [start, *[INDEX] * (1 + 2 * len(shape_of(source)))])


def verify_regrouping(op: Operation) -> Violations:
    yield from verify_view(op)
    fine, coarse = _types(op)[:: 1 if op.name == "memref.collapse_shape" else -1]
    groups = [integers(group) for group in op.attr("reassociation", Array).items]
    dims = [dim for group in groups for dim in group]
    if len(groups) != len(shape_of(coarse)) or dims not in ([], [*range(len(shape_of(fine)))]):
        yield f"needs to group each dimension of {fine}, in order, into one of {coarse}"
    for group, size in zip(groups, shape_of(coarse), strict=True):
        parts = [shape_of(fine)[dim] for dim in group]
        if None not in (size, *parts) and size != math.prod(part or 0 for part in parts):
            yield f"cannot make a size of {size} from the sizes {parts}"
