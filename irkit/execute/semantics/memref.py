"""The memref dialect."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from irkit.dialects.hardware import is_workgroup
from irkit.dialects.memref.checks import WINDOW
from irkit.dialects.shared import mixed
from irkit.execute.access import Access, box, load, store, window
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, semantics, symbol_named
from irkit.execute.memory import View, larger, row_major, smaller
from irkit.execute.numbers import Function
from irkit.execute.semantics.arith import constant_of
from irkit.execute.values import Index, Lanes, of_index, scalar_of, shape_at
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import UNIT, Array, SymbolRef, integers
from irkit.ir.core import Operation
from irkit.ir.types import MemRefType, StridedLayout, shape_of


def with_dynamic(shape: Sequence[int | None], dynamic: Sequence[Index]) -> list[Index]:
    given = iter(dynamic)
    return [next(given) if size is None else size for size in shape]


def everything(machine: Machine, view: View) -> Access:
    if not all(isinstance(size, int) for size in view.sizes):
        raise Unsupported("irkit cannot copy a memref whose size depends on the thread")
    return box(machine, view, view.sizes)


@semantics("memref", "alloc alloca")
@semantics("gpu", "alloc")
def _allocate(op: Operation, machine: Machine) -> Function:
    type, name = op.result.type_as(MemRefType), op.result.name

    def run(*_: Any) -> list[Any]:
        dynamic = [machine.agreed(machine.values[size], "a size") for size in op.group("sizes")]
        view = machine.allocate(name, type, with_dynamic(shape_of(type), dynamic))
        return [view, *[of_index(0)] * (len(op.results) - 1)]

    return run


@semantics("memref", "dealloc")
@semantics("gpu", "dealloc")
def _free(op: Operation, machine: Machine) -> Function:
    def run(*operands: Any) -> list[Any]:
        machine.threads.require_order("a `dealloc`")
        buffer = operands[-1].buffer
        if buffer.freed:
            raise Undefined(f"{buffer.name} is freed twice")
        buffer.freed = machine.threads.active is None
        return [of_index(0)] * len(op.results)

    return run


def global_view(machine: Machine, declared: Operation) -> View:
    type, name = declared.attr("type", MemRefType), f"@{declared.symbol}"
    known: dict[Any, View] = machine.threads.shared if is_workgroup(type) else machine.globals
    if declared in known:
        return known[declared]
    threads = machine.threads
    if not is_workgroup(type):  # a batch may be the first to ask for it
        machine.threads = threads.block_itself
    view = machine.allocate(name, type, shape_at(type, machine.vscale))
    machine.threads = threads
    buffer, initial = view.buffer, declared.attrs.get("initial_value", UNIT)
    if initial != UNIT:
        data = constant_of(initial, view.sizes, view.element)
        positions = view.position(np.indices(view.sizes, sparse=True))
        buffer.cells[positions], buffer.poison = data, None
    elif machine.fill and not buffer.is_shared:
        buffer.cells, buffer.poison = machine.fill(name, view.element, buffer.size), None
    buffer.constant = "constant" in declared.attrs
    known[declared] = view
    return view


@semantics("memref", "get_global")
def _get_global(op: Operation, machine: Machine) -> Function:
    declared = symbol_named(op, op.attr("name", SymbolRef))
    if not declared.is_a("memref.global"):
        raise Unsupported(f"{op.attrs['name']} is not a `memref.global`")
    return lambda: global_view(machine, declared)


@semantics("memref", "load")
def _load(op: Operation, machine: Machine) -> Function:
    return lambda view, *indices: load(
        machine, window(machine, view, list(map(machine.threads.index, indices)))
    )


@semantics("memref", "store")
def _store(op: Operation, machine: Machine) -> Function:
    return lambda value, view, *indices: store(
        machine, window(machine, view, list(map(machine.threads.index, indices))), value
    )


@semantics("memref", "copy")
@semantics("gpu", "memcpy")
def _copy(op: Operation, machine: Machine) -> Function:
    def run(*_: Any) -> list[Any]:
        source, target = (machine.values[op.operand(name)] for name in ("source", "base"))
        read, written = everything(machine, source), everything(machine, target)
        if source.sizes != target.sizes:
            raise Undefined(f"this copies {list(source.sizes)} elements into {list(target.sizes)}")
        store(machine, written, load(machine, read))
        return [of_index(0)] * len(op.results)

    return run


def size_along(sizes: Sequence[Index], dim: int) -> Lanes:
    if not 0 <= dim < len(sizes):
        raise Undefined(f"there is no dimension {dim} in a shape of rank {len(sizes)}")
    return of_index(sizes[dim])


@semantics("memref", "dim")
def _dim(op: Operation, machine: Machine) -> Function:
    return lambda view, dim: size_along(view.sizes, machine.agreed(dim, "a dimension"))


@semantics("memref", "rank")
def _rank(op: Operation, machine: Machine) -> Function:
    return lambda view: of_index(len(view.sizes))


@semantics("memref", "memory_space_cast assume_alignment")
def _same_view(op: Operation, machine: Machine) -> Function:
    return lambda view: view


@semantics("memref", "cast")
def _cast(op: Operation, machine: Machine) -> Function:
    type = op.result.type_as(MemRefType)

    def run(view: View) -> View:
        if type.shape is None or view.layout:
            return view
        offset = type.layout.offset if isinstance(type.layout, StridedLayout) else None
        strides = row_major(view.sizes) if type.layout is None else type.strides or ()
        promises = [
            (len(type.shape), len(view.sizes)),
            (0 if type.layout is None else offset, view.offset),
            *zip(type.shape, view.sizes, strict=False),
            *((a, b) for a, b, n in zip(strides, view.strides, type.shape, strict=False) if n != 1),
        ]
        if any(promised is not None and np.any(promised != real) for promised, real in promises):
            actual = f"sizes {list(view.sizes)}, strides {list(view.strides)}, offset {view.offset}"
            raise Undefined(f"{view.buffer.name} has {actual}, so it is no {type}")
        return view

    return run


def kept_dims(op: Operation, sizes: Sequence[Any], strides: Sequence[int | None] = ()) -> list[int]:
    """The dimensions of a slice that its result has. Strides tell dimensions of size 1 apart."""
    type = op.result.type
    wanted = list(shape_of(type))
    steps = (type.strides if isinstance(type, MemRefType) and strides else None) or ()

    def match(dim: int, done: int, exact: bool) -> list[int] | None:
        if dim == len(sizes):
            return [] if done == len(wanted) else None
        size = sizes[dim] if isinstance(sizes[dim], int) else None
        fits = done < len(wanted) and wanted[done] in (size, None)
        if fits and exact and steps and size == 1:
            fits = steps[done] in (strides[dim], None)
        if fits and (rest := match(dim + 1, done + 1, exact)) is not None:
            return [dim, *rest]
        return match(dim + 1, done, exact) if size == 1 else None

    found = match(0, 0, True) or match(0, 0, False)
    if found is None:
        raise Unsupported(f"irkit cannot tell which dimensions {type} keeps")
    return found


@semantics("memref", "subview")
def _subview(op: Operation, machine: Machine) -> Function:
    lists = [mixed(op, group, f"static_{group}") for group in WINDOW]
    source = op.operands[0].type_as(MemRefType).strides or ()
    static = [
        a * b if a and isinstance(b, int) else None for a, b in zip(source, lists[2], strict=False)
    ]
    kept = kept_dims(op, lists[1], static)

    def run(view: View, *_: Lanes) -> View:
        offsets, sizes, steps = (machine.indices(each) for each in lists)
        reach, exists = [], True
        for dim, (low, high) in enumerate(view.bounds):
            offset, size, step = offsets[dim], sizes[dim], steps[dim]
            if not isinstance(size, int) or size < 0:
                machine.threads.forbid(np.atleast_2d(size < 0), "a size of this view is negative")
            if isinstance(step, int) and step > 0:
                low, high = -((offset - low) // step), -((offset - high) // step)
                reach.append((larger(low, 0), smaller(high, size)))
            else:
                reach.append((0, size))
            if dim not in kept:
                exists = exists & (reach[dim][0] < reach[dim][1])
        return view.with_shape(
            [sizes[dim] for dim in kept],
            [view.strides[dim] * steps[dim] for dim in kept if not view.layout],
            offset=view.position(offsets),
            reach=tuple((reach[dim][0], reach[dim][1] * exists) for dim in kept),
        )

    return run


@semantics("memref", "reinterpret_cast")
def _reinterpret(op: Operation, machine: Machine) -> Function:
    lists = [mixed(op, group, f"static_{group}") for group in WINDOW]

    def run(view: View, *_: Lanes) -> View:
        (offset,), sizes, strides = (machine.indices(each) for each in lists)
        return replace(view, layout=None).with_shape(sizes, strides, offset=offset)

    return run


@semantics("memref", "view")
@semantics("vector", "type_cast")
def _retype(op: Operation, machine: Machine) -> Function:
    type = op.result.type_as(MemRefType)
    element, inner = scalar_of(type), shape_at(type.element, machine.vscale)

    def run(view: View, *operands: Lanes) -> View:
        shift, *dynamic = map(machine.threads.index, operands or [of_index(0)])
        sizes, origin = (
            with_dynamic(shape_of(type), dynamic),
            view.origin + (view.offset + shift) * view.cells,
        )
        return view.with_shape(
            sizes, row_major(sizes), element=element, inner=inner, offset=0, origin=origin
        )

    return run


@semantics("memref", "reshape")
def _reshape(op: Operation, machine: Machine) -> Function:
    def run(view: View, shape: View) -> View:
        numbers = load(machine, everything(machine, shape))
        sizes = [int(size) for size in machine.threads.defined(numbers, "a size")[0, 0]]
        return view.with_shape(sizes, row_major(sizes))

    return run


def groups_of(op: Operation) -> list[tuple[int, ...]]:
    return [integers(group) for group in op.attr("reassociation", Array).items]


@semantics("memref", "expand_shape")
def _expand(op: Operation, machine: Machine) -> Function:
    shape, groups = mixed(op, "shape", "static_output_shape"), groups_of(op)

    def run(view: View, *_: Lanes) -> View:
        sizes, strides = machine.indices(shape), []
        for dim, group in enumerate(groups):
            parts = [sizes[part] for part in group]
            if np.any(math.prod(parts) != view.sizes[dim]):
                raise Undefined(
                    f"a dimension of size {view.sizes[dim]} does not split into {parts}"
                )
            strides += [stride * view.strides[dim] for stride in row_major(parts)]
        return view.with_shape(sizes, strides or [1] * len(sizes))

    return run


@semantics("memref", "collapse_shape")
def _collapse(op: Operation, machine: Machine) -> Function:
    groups = groups_of(op)

    def run(view: View) -> View:
        sizes, strides = [], []
        for group in groups:
            wide = [dim for dim in group if np.any(view.sizes[dim] != 1)] or [group[-1]]
            parts, stride = [view.sizes[dim] for dim in wide], view.strides[wide[-1]]
            steps = zip(wide, row_major(parts), strict=True)
            if any(np.any(view.strides[dim] != step * stride) for dim, step in steps):
                raise Undefined(f"dimensions {list(group)} cannot be joined: their rows have gaps")
            sizes.append(math.prod(parts))
            strides.append(stride)
        return view.with_shape(sizes, strides)

    return run


@semantics("memref", "transpose")
def _transpose(op: Operation, machine: Machine) -> Function:
    order = [dim or 0 for dim in op.attr("permutation", AffineMap).positions]
    return lambda view: view.with_shape(
        [view.sizes[dim] for dim in order],
        [view.strides[dim] for dim in order],
        reach=tuple(view.bounds[dim] for dim in order),
    )


@semantics("memref", "extract_strided_metadata")
def _metadata(op: Operation, machine: Machine) -> Function:
    return lambda view: [
        view.with_shape((), (), offset=0),
        *map(of_index, (view.offset, *view.sizes, *view.strides)),
    ]
