"""Tensors, as far as transfers use them."""

import math
from collections.abc import Sequence

import numpy as np

from irkit.dialects.memref.checks import WINDOW, agree
from irkit.dialects.shared import mixed
from irkit.execute.access import Access, at, load, store, window
from irkit.execute.budget import BYTES_PER_ELEMENT, ELEMENTS_PER_STEP
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import Buffer, View, row_major
from irkit.execute.numbers import Function
from irkit.execute.semantics.memref import groups_of, kept_dims, size_along, with_dynamic
from irkit.execute.semantics.scf import indices_of
from irkit.execute.values import Lanes, Shape, all_poison, scalar_of, shape_at
from irkit.ir.core import Operation, Value
from irkit.ir.types import TensorType, element_of, shape_of


def view_of(tensor: Lanes, name: Value, machine: Machine) -> View:
    """A tensor as memory, so that it is read and written like a memref. A store copies it."""
    if tensor.data.shape[:2] != (1, 1):
        raise Unsupported("irkit cannot run code on a tensor that differs from thread to thread")
    element, inner = scalar_of(name.type), shape_at(element_of(name.type), machine.vscale)
    sizes = tensor.shape[: len(tensor.shape) - len(inner)]
    buffer = Buffer(name.name, element, tensor.data.ravel())
    buffer.poison = None if tensor.poison is None else tensor.poison.flatten()
    buffer.whole = (0, sizes, row_major(sizes))
    return View(buffer, element, inner, 0, sizes, row_major(sizes))


def updated(machine: Machine, access: Access, value: Lanes) -> Lanes:
    """The tensor that `access` is into, with `value` written."""
    view = access.view
    if (*access.positions.shape[:2], *value.data.shape[:2]) != (1, 1, 1, 1):
        raise Unsupported("irkit cannot run code on a tensor that differs from thread to thread")
    machine.budget.spend(view.buffer.size // (8 * ELEMENTS_PER_STEP))
    store(machine, access, value)
    whole = Lanes(view.buffer.cells, view.buffer.poison)
    return whole.moved(lambda data: data.reshape(1, 1, *view.sizes, *view.inner))


def _numbers(machine: Machine, items: Sequence[Value | int]) -> list[int]:
    use = "a tensor's size or offset"
    return [n if isinstance(n, int) else machine.agreed(machine.values[n], use) for n in items]


def _checked(machine: Machine, op: Operation, sizes: Sequence[int]) -> Shape:
    if min(sizes, default=0) < 0:
        raise Undefined(f"this has the negative size {min(sizes)}")
    machine.budget.require(math.prod(sizes) * BYTES_PER_ELEMENT, op.result.name)
    return tuple(sizes)


@semantics("tensor", "empty")
def _empty(op: Operation, machine: Machine) -> Function:
    shape = shape_of(op.result.type)
    if len(op.operands) != shape.count(None):
        raise Unsupported(f"{op.result.type} needs one operand for each dynamic size")

    def run(*_: Lanes) -> Lanes:
        sizes = with_dynamic(shape, _numbers(machine, op.operands))
        return all_poison(_checked(machine, op, sizes), element_of(op.result.type))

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
        if math.prod(_checked(machine, op, sizes)) != math.prod(tensor.shape):
            raise Undefined(f"a tensor of sizes {list(tensor.shape)} does not fill {sizes}")
        return tensor.reshaped(tuple(sizes))

    return run


@semantics("tensor", "dim")
def _dim(op: Operation, machine: Machine) -> Function:
    return lambda tensor, dim: size_along(tensor.shape, machine.agreed(dim, "a dimension"))


@semantics("tensor", "extract insert")
def _element(op: Operation, machine: Machine) -> Function:
    base, indices = op.operand("base"), op.group("indices")

    def run(first: Lanes, *_: Lanes) -> Lanes:
        view = view_of(machine.values[base], base, machine)
        access = window(machine, view, indices_of(machine, indices))
        return updated(machine, access, first) if "insert" in op.name else load(machine, access)

    return run


@semantics("tensor", "extract_slice insert_slice")
def _slice(op: Operation, machine: Machine) -> Function:
    base, lists = op.operand("base"), [mixed(op, group, f"static_{group}") for group in WINDOW]

    def run(first: Lanes, *_: Lanes) -> Lanes:
        offsets, sizes, steps = (_numbers(machine, each) for each in lists)
        shape, view = _checked(machine, op, sizes), view_of(machine.values[base], base, machine)
        grid = np.indices((1, 1, *shape), sparse=True)[2:]
        coordinates = [o + i * step for o, i, step in zip(offsets, grid, steps, strict=True)]
        access = at(machine, view, coordinates, shape, None)
        if op.name == "tensor.extract_slice":
            kept = kept_dims(op, lists[1])
            return load(machine, access).reshaped(tuple(shape[dim] for dim in kept))
        if [n for n in first.shape if n != 1] != [n for n in shape if n != 1]:
            raise Undefined(f"a tensor of sizes {list(first.shape)} is no slice of {sizes}")
        return updated(machine, access, first.reshaped(shape))

    return run
