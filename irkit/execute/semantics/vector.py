"""The vector ops that move elements about, and masks."""

from typing import Any

import numpy as np

from irkit.dialects.shared import mixed
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.ops import permutation_of
from irkit.execute.access import load
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, as_list, semantics
from irkit.execute.memory import View
from irkit.execute.numbers import Array, Function, fitter
from irkit.execute.semantics.memref import everything
from irkit.execute.values import (
    Lanes,
    Shape,
    any_poison,
    chosen,
    moved_together,
    of_index,
    scalar_of,
    steps_along,
    uniform,
    widened,
)
from irkit.ir.attributes import IntArray, Number, integers
from irkit.ir.core import Operation
from irkit.ir.types import VectorType

_THREADS = (slice(None), slice(None))


@semantics("vector", "broadcast")
@semantics("gpu", "subgroup_mma_constant_matrix")
def _broadcast(op: Operation, machine: Machine) -> Function:
    shape = machine.shape(op.result)
    return lambda value: value.stretched(shape)


@semantics("vector", "shape_cast")
def _shape_cast(op: Operation, machine: Machine) -> Function:
    shape = machine.shape(op.result)
    return lambda value: value.reshaped(shape)


@semantics("vector", "transpose")
def _transpose(op: Operation, machine: Machine) -> Function:
    order = (0, 1, *(2 + dim for dim in permutation_of(op)))
    return lambda value: value.moved(lambda data: data.transpose(order))


def _placed(where: tuple[Any, ...], part: Lanes, whole: Lanes) -> Lanes:
    def place(part: Array, whole: Array) -> Array:
        result = whole.copy()
        result[where] = part.reshape(result[where].shape)
        return result

    return moved_together(place, (part, whole))


@semantics("vector", "extract insert")
def _at_position(op: Operation, machine: Machine) -> Function:
    position, inserts = mixed(op, "position", "static_position"), op.name == "vector.insert"
    sizes, shape = machine.shape(op.operand("whole")), machine.shape(op.result)

    def run(*operands: Lanes) -> Lanes:
        whole, indices = operands[inserts], machine.indices(position)
        outside: Any = False
        for index, size in zip(indices, sizes, strict=False):
            outside = outside | (index < 0) | (index >= size)
        where = (*_THREADS, *indices)
        if outside is not False:  # the position is wrong, or it is each thread's own
            threads = np.broadcast_shapes(np.shape(outside), *(x.data.shape[:2] for x in operands))
            whole = whole.moved(lambda data: np.broadcast_to(data, threads + sizes))
            inside = (np.where(outside, 0, index) for index in indices)
            where = (*np.indices(threads, sparse=True), *inside)
        if inserts:
            result = _placed(where, operands[0], whole)
        else:
            result = whole.moved(lambda data: data[where].reshape(data.shape[:2] + shape))
        if outside is False:
            return result
        return Lanes(result.data, result.poisoned | widened(outside, result.data.ndim))

    return run


def _box(op: Operation, machine: Machine, offsets: Shape, sizes: Shape) -> tuple[slice, ...]:
    whole = machine.shape(op.operands["insert" in op.name])
    starts = offsets + (0,) * (len(whole) - len(offsets))
    box = list(zip(starts, (1,) * (len(whole) - len(sizes)) + sizes, whole, strict=False))
    if len(starts) > len(whole) or any(not 0 <= at <= n - size for at, size, n in box):
        raise Undefined(f"{list(sizes)} elements at {list(offsets)} do not fit in {list(whole)}")
    return (*_THREADS, *(slice(at, at + size) for at, size, _ in box))


@semantics("vector", "extract_strided_slice insert_strided_slice scalable.extract scalable.insert")
def _slice(op: Operation, machine: Machine) -> Function:
    inserts = "insert" in op.name
    part = op.operands[0] if inserts else op.result
    if "scalable" in op.name:
        scale = machine.vscale if part.type_as(VectorType).scalable else 1
        offsets: Shape = (op.attr("pos", Number).integer * scale,)
    else:
        offsets = integers(op.attrs["offsets"])
    box = _box(op, machine, offsets, machine.shape(part))
    if inserts:
        return lambda part, whole: _placed(box, part, whole)
    return lambda whole: whole.moved(lambda data: data[box])


@semantics("vector", "shuffle")
def _shuffle(op: Operation, machine: Machine) -> Function:
    picks, shape = np.array(op.attr("mask", IntArray).values), machine.shape(op.result)
    rows = sum((machine.shape(operand) or (1,))[0] for operand in op.operands)
    if picks.max() >= rows:
        raise Undefined(f"there is no row {picks.max()} among the {rows} of its operands")
    unset = widened((picks < 0)[None, None], 2 + len(shape))

    def run(*operands: Lanes) -> Lanes:
        parts = [operand.reshaped((-1, *shape[1:])) for operand in operands]
        result = moved_together(
            lambda *data: np.concatenate(data, 2)[:, :, np.maximum(picks, 0)], parts
        )
        return Lanes(result.data, result.poisoned | unset)

    return run


@semantics("vector", "interleave from_elements")
def _side_by_side(op: Operation, machine: Machine) -> Function:
    shape = machine.shape(op.result)
    return lambda *parts: moved_together(lambda *data: np.stack(data, -1), parts).reshaped(shape)


@semantics("vector", "deinterleave to_elements")
def _dealt_out(op: Operation, machine: Machine) -> Function:
    shape, hands = machine.shape(op.result), len(op.results)

    def hand(value: Lanes, number: int) -> Lanes:
        return value.reshaped((*shape, hands)).moved(lambda data: data[..., number])

    return lambda value: [hand(value, number) for number in range(hands)]


@semantics("vector", "step")
def _step(op: Operation, machine: Machine) -> Function:
    value = uniform(fitter(scalar_of(op.result.type))(np.arange(machine.shape(op.result)[0])))
    return lambda: value


@semantics("vector", "vscale")
def _vscale(op: Operation, machine: Machine) -> Function:
    value = of_index(machine.vscale)
    return lambda: value


@semantics("vector", "create_mask constant_mask")
def _create_mask(op: Operation, machine: Machine) -> Function:
    shape = machine.shape(op.result)
    steps = [steps_along(axis, shape) for axis in range(len(shape))] or [np.zeros((1, 1), int)]

    def run(*bounds: Lanes) -> Lanes:
        mask: Any = True
        for step, bound in zip(steps, bounds, strict=True):
            mask = mask & (step < widened(bound.data, step.ndim))
        return Lanes(mask, widened(any_poison(bounds), mask.ndim))

    if op.operands:
        return run
    scalable, sizes = op.result.type_as(VectorType).scalable, integers(op.attrs["mask_dim_sizes"])
    mask = run(
        *(of_index(n * (machine.vscale if i in scalable else 1)) for i, n in enumerate(sizes))
    )
    return lambda: mask


@semantics("vector", "mask")
def _mask(op: Operation, machine: Machine) -> Function:
    inner = masked_op(op)
    masked = machine.build(inner) if inner else None

    def run(mask: Lanes, fallback: Lanes | None = None) -> list[Any]:
        values = machine.values
        machine.entered.add(op.body)
        if inner and masked:
            machine.op = inner
            result = masked(*[values[operand] for operand in inner.operands], mask=mask)
            machine.bind(inner.results, as_list(result))
        results = [values[operand] for operand in op.body.terminator.operands]
        if fallback is None:
            return results
        if mask.shape != fallback.shape:
            raise Unsupported("irkit cannot run a pass-through value whose shape is not the mask's")
        return [chosen(machine.threads.defined(mask, "a mask"), results[0], fallback)]

    return run


@semantics("vector", "print")
@semantics("gpu", "printf")
def printer(op: Operation, machine: Machine) -> Function:
    def run(*values: Any) -> None:
        machine.threads.require_order("a print")
        for operand, value in zip(op.operands, values, strict=True):
            if isinstance(value, View):
                value = load(machine, everything(machine, value))
            if (active := machine.threads.active) is not None:
                value = chosen(active, value, Lanes(value.data, np.array(True)))
            machine.budget.hold(machine.budget, value.data.nbytes, "what is printed")
            machine.printed.append((operand.type, value))

    return run
