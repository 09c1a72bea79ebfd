"""Tensors, as far as transfers use them. The parser leaves these ops opaque."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np

from irkit.execute.access import Access, at, load, store, window
from irkit.execute.budget import BYTES_PER_ELEMENT, ELEMENTS_PER_STEP
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import Buffer, View, row_major
from irkit.execute.numbers import Function
from irkit.execute.semantics.memref import kept_dims, size_along, with_dynamic
from irkit.execute.semantics.scf import indices_of
from irkit.execute.values import Lanes, all_poison, scalar_of, shape_at
from irkit.ir.core import Operation, Value
from irkit.ir.types import INDEX, TensorType, element_of, shape_of
from irkit.ir.written import RespelledOperand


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


def _require(op: Operation, holds: bool) -> None:
    """An opaque op has not been verified."""
    if not holds:
        raise Unsupported(f"irkit cannot run `{op.name}` in this form")


def _tensor_operand(op: Operation, number: int, indices: int | None = None) -> Value:
    """The tensor among the operands. Only indices may follow it."""
    _require(op, len(op.results) == 1 and len(op.operands) > number)
    tensor, *rest = op.operands[number:]
    _require(op, isinstance(tensor.type, TensorType) and all(each.type == INDEX for each in rest))
    _require(op, len(rest) == (len(shape_of(tensor.type)) if indices is None else indices))
    return tensor


@semantics("tensor", "empty")
def _empty(op: Operation, machine: Machine) -> Function:
    _require(op, len(op.results) == 1 and isinstance(op.result.type, TensorType))
    shape = shape_of(op.result.type)
    _require(op, [operand.type for operand in op.operands] == [INDEX] * shape.count(None))

    def run(*dynamic: Lanes) -> Lanes:
        sizes = with_dynamic(shape, [machine.agreed(size, "a size") for size in dynamic])
        if min(sizes, default=0) < 0:
            raise Undefined(f"{op.result} would have the negative size {min(sizes)}")
        machine.budget.require(math.prod(sizes) * BYTES_PER_ELEMENT, op.result.name)
        return all_poison(tuple(sizes), element_of(op.result.type))

    return run


@semantics("tensor", "cast")
def _cast(op: Operation, machine: Machine) -> Function:
    _tensor_operand(op, 0, 0)

    def run(tensor: Lanes) -> Lanes:
        pairs = zip(shape_of(op.result.type), tensor.shape, strict=False)
        if any(promised not in (None, size) for promised, size in pairs):
            raise Undefined(f"a tensor of sizes {list(tensor.shape)} is no {op.result.type}")
        return tensor

    return run


@semantics("tensor", "dim")
def _dim(op: Operation, machine: Machine) -> Function:
    _tensor_operand(op, 0, 1)
    return lambda tensor, dim: size_along(tensor.shape, machine.agreed(dim, "a dimension"))


@semantics("tensor", "extract insert")
def _element(op: Operation, machine: Machine) -> Function:
    number = int(op.name == "tensor.insert")
    name = _tensor_operand(op, number)

    def run(*operands: Lanes) -> Lanes:
        indices = list(map(machine.threads.index, operands[number + 1 :]))
        access = window(machine, view_of(operands[number], name, machine), indices)
        return updated(machine, access, operands[0]) if number else load(machine, access)

    return run


def _slice_lists(op: Operation) -> list[list[Value | int]]:
    """The offsets, sizes and strides, read from the op's text."""
    holes = (p.operand if isinstance(p, RespelledOperand) else p for p in op.spelling or ())
    text = "".join(f"%{piece}" if isinstance(piece, int) else str(piece) for piece in holes)
    return [
        [
            op.operands[int(item[1:])] if item[0] == "%" else int(item)
            for item in re.findall(r"[%-]?\d+", each)
        ]
        for each in re.findall(r"\[([^\]]*)\]", text)[:3]
    ]


@semantics("tensor", "extract_slice insert_slice")
def _slice(op: Operation, machine: Machine) -> Function:
    number, lists = int(op.name == "tensor.insert_slice"), _slice_lists(op)
    name = _tensor_operand(op, number, len(op.operands) - number - 1)
    _require(op, [len(each) for each in lists] == [len(shape_of(name.type))] * 3)

    def run(*operands: Any) -> Lanes:
        offsets, sizes, steps = (indices_of(machine, each) for each in lists)
        _require(op, all(isinstance(n, int) for n in (*offsets, *sizes, *steps)))
        view = view_of(operands[number], name, machine)
        if min(sizes, default=0) < 0:
            raise Undefined("a size of this slice is negative")
        machine.budget.require(math.prod(sizes) * BYTES_PER_ELEMENT, "this slice")
        grid = np.indices((1, 1, *sizes), sparse=True)[2:]
        coordinates = [o + i * step for o, i, step in zip(offsets, grid, steps, strict=True)]
        access = at(machine, view, coordinates, tuple(sizes), None)
        if not number:
            kept = kept_dims(op, lists[1])
            return load(machine, access).reshaped(tuple(sizes[dim] for dim in kept))
        if [n for n in operands[0].shape if n != 1] != [n for n in sizes if n != 1]:
            raise Undefined(f"a tensor of sizes {list(operands[0].shape)} is no slice of {sizes}")
        return updated(machine, access, operands[0].reshaped(tuple(sizes)))

    return run
