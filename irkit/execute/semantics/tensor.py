"""The tensor dialect."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irkit.dialects.memref.checks import WINDOW, agree
from irkit.dialects.shared import mixed
from irkit.execute.access import Access, box, load, store, window
from irkit.execute.batches import captured_by, side_by_side
from irkit.execute.budget import BYTES_PER_ELEMENT, ELEMENTS_PER_STEP
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import View, tensor_of, view_of
from irkit.execute.numbers import Array, Function
from irkit.execute.semantics.memref import groups_of, kept_dims, size_along, with_dynamic
from irkit.execute.values import Lanes, Shape, all_poison, moved_together, of_index
from irkit.ir.core import Operation, Value
from irkit.ir.types import TensorType, element_of, shape_of


def updated(machine: Machine, access: Access, value: Lanes) -> Lanes | None:
    """The tensor that `access` is into, with `value` written."""
    view = access.view
    if machine.marks is not None:
        store(machine, access, value)
        return None
    machine.threads.require_order("a write to a tensor")
    if (*access.positions.shape[:2], *value.data.shape[:2]) != (1, 1, 1, 1):
        raise Unsupported("irkit cannot run code on a tensor that differs from thread to thread")
    machine.budget.spend(view.buffer.size // (2 * ELEMENTS_PER_STEP))
    store(machine, access, value)
    return tensor_of(view)


def _numbers(machine: Machine, items: Sequence[Value | int]) -> list[int]:
    use = "a tensor's size or offset"
    return [n if isinstance(n, int) else machine.agreed(machine.values[n], use) for n in items]


def _checked(machine: Machine, sizes: Sequence[int]) -> Shape:
    if min(sizes, default=0) < 0:
        raise Undefined(f"this has the negative size {min(sizes)}")
    machine.budget.require(math.prod(sizes) * BYTES_PER_ELEMENT, "this tensor")
    return tuple(sizes)


@semantics("tensor", "empty")
def empty(op: Operation, machine: Machine) -> Function:
    shape, dynamic = shape_of(op.result.type), op.group("sizes")
    if len(dynamic) != shape.count(None):
        raise Unsupported(f"{op.result.type} needs one operand for each dynamic size")

    def run(*_: Lanes) -> Lanes:
        sizes = with_dynamic(shape, _numbers(machine, dynamic))
        return all_poison(_checked(machine, sizes), element_of(op.result.type))

    return run


@semantics("tensor", "cast")
def _cast(op: Operation, machine: Machine) -> Function:
    def run(tensor: Lanes) -> Lanes:
        if not agree(op.result.type_as(TensorType).shape, tensor.shape):
            raise Undefined(f"a tensor of sizes {list(tensor.shape)} is no {op.result.type}")
        return tensor

    return run


@semantics("tensor", "expand_shape collapse_shape")
def _regroup(op: Operation, machine: Machine) -> Function:
    def run(tensor: Lanes, *_: Lanes) -> Lanes:
        if op.name == "tensor.expand_shape":
            sizes = _numbers(machine, mixed(op, "shape", "static_output_shape"))
        else:
            sizes = [math.prod(tensor.shape[dim] for dim in group) for group in groups_of(op)]
        if math.prod(_checked(machine, sizes)) != math.prod(tensor.shape):
            raise Undefined(f"a tensor of sizes {list(tensor.shape)} does not fill {sizes}")
        return tensor.reshaped(tuple(sizes))

    return run


@semantics("tensor", "dim")
def _dim(op: Operation, machine: Machine) -> Function:
    def run(tensor: Lanes | View, dim: Lanes) -> Lanes:
        sizes = tensor.sizes if isinstance(tensor, View) else tensor.shape
        return size_along(sizes, machine.agreed(dim, "a dimension"))

    return run


@semantics("tensor", "extract insert")
def _element(op: Operation, machine: Machine) -> Function:
    base, indices = op.operand("base"), op.group("indices")

    def run(first: Lanes, *_: Lanes) -> Lanes | None:
        view = view_of(machine.values[base], base, machine.vscale)
        access = window(machine, view, machine.indices(indices))
        return updated(machine, access, first) if "insert" in op.name else load(machine, access)

    return run


@semantics("tensor", "extract_slice")
def _extract_slice(op: Operation, machine: Machine) -> Function:
    lists = [mixed(op, group, f"static_{group}") for group in WINDOW]
    kept = kept_dims(op, lists[1])

    def run(tensor: Lanes | View, *_: Lanes) -> Lanes:
        offsets, sizes, steps = (_numbers(machine, each) for each in lists)
        shape, view = _checked(machine, sizes), view_of(tensor, op.operands[0], machine.vscale)
        part = load(machine, box(machine, view, shape, offsets, steps))
        return part.reshaped(tuple(shape[dim] for dim in kept) + view.inner)

    return run


@semantics("tensor", "insert_slice parallel_insert_slice")
def _insert_slice(op: Operation, machine: Machine) -> Function:
    base, lists = op.operand("base"), [mixed(op, group, f"static_{group}") for group in WINDOW]

    def run(part: Lanes, tensor: Lanes, *_: Lanes) -> Lanes | None:
        view = view_of(tensor, base, machine.vscale) if op.results else machine.destinations[base]
        offsets, sizes, steps = map(machine.indices, lists)
        if machine.marks is None:
            shape = _checked(machine, _numbers(machine, lists[1])) + view.inner
            if [n for n in part.shape if n != 1] != [n for n in shape if n != 1]:
                raise Undefined(f"a tensor of sizes {list(part.shape)} is no slice of {sizes}")
            part = part.reshaped(shape)
        access = box(machine, view, sizes, offsets, steps)
        if op.results:
            return updated(machine, access, part)
        store(machine, access, part)
        return None

    return run


def _generator(op: Operation, machine: Machine) -> Function:
    """A function from a shape to the tensor of what the body of `op` yields at each index."""
    body, captured = machine.body(op.regions[0]), captured_by([op])
    is_indexed = any(argument.uses for argument in op.body.arguments)

    def run(shape: Shape) -> Lanes:
        size, rows = math.prod(shape), machine.threads.rows
        if not size:
            return all_poison(shape, element_of(op.result.type))
        if not is_indexed:
            constant: Lanes = body([of_index(0)] * len(shape))[0]
            return constant.stretched(shape)
        point = np.indices(shape).reshape(len(shape), size)
        with side_by_side(machine, size, list(point), captured) as indices:
            element: Lanes = body(list(map(of_index, indices)))[0]

        def as_points(data: Array) -> Array:
            data = np.broadcast_to(data, (size * rows, data.shape[1])).reshape(size, rows, -1)
            return data.transpose(1, 2, 0).reshape(rows, -1, *shape)

        return element.moved(as_points)

    return run


@semantics("tensor", "generate splat")
def _generate(op: Operation, machine: Machine) -> Function:
    generate = _generator(op, machine) if op.regions else None

    def run(*operands: Lanes) -> Any:
        sizes = with_dynamic(shape_of(op.result.type), _numbers(machine, op.group("sizes")))
        shape = _checked(machine, sizes)
        return generate(shape) if generate else operands[0].stretched(shape)

    return run


@semantics("tensor", "from_elements")
def _from_elements(op: Operation, machine: Machine) -> Function:
    shape = machine.shape(op.result)
    if not op.operands:
        return lambda: all_poison(shape, element_of(op.result.type))
    return lambda *parts: moved_together(lambda *data: np.stack(data, -1), parts).reshaped(shape)


@semantics("tensor", "pad")
def _pad(op: Operation, machine: Machine) -> Function:
    generate = _generator(op, machine)
    widths = [mixed(op, side, f"static_{side}") for side in ("low", "high")]

    def run(tensor: Lanes, *_: Lanes) -> Lanes:
        low, high = (_numbers(machine, each) for each in widths)
        if min((*low, *high), default=0) < 0:
            raise Undefined(f"this pads by the negative amount {min((*low, *high))}")
        shape = _checked(machine, list(map(sum, zip(low, tensor.shape, high, strict=True))))
        machine.budget.spend(math.prod(shape) // ELEMENTS_PER_STEP)
        inside = [slice(start, start + size) for start, size in zip(low, tensor.shape, strict=True)]

        def place(part: Array, whole: Array) -> Array:
            whole = whole.copy()
            whole[:, :, *inside] = part
            return whole

        return moved_together(place, (tensor, generate(shape)))

    return run
