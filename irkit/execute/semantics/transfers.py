"""The vector ops that read and write memory."""

from typing import Any

import numpy as np

from irkit.dialects.vector.transfers import READ, Transfer
from irkit.execute.access import Access, at, load, store, window
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import View, view_of
from irkit.execute.numbers import Array, Function, signed
from irkit.execute.semantics.tensor import updated
from irkit.execute.values import Lanes, scalar_of, widened
from irkit.ir.core import Operation, Value
from irkit.ir.types import element_of, shape_of, width_of


def _memory(machine: Machine, base: Value) -> View:
    return view_of(machine.values[base], base, machine.vscale)


def _write(machine: Machine, op: Operation, access: Access, value: Lanes) -> Any:
    return updated(machine, access, value) if op.results else store(machine, access, value)


@semantics("vector", "transfer_read transfer_write")
def _transfer(op: Operation, machine: Machine) -> Function:
    transfer = Transfer(op)
    base, dims = transfer.base, transfer.map.positions
    stored, moved = scalar_of(base.type), transfer.vector.element
    full = machine.shape(transfer.value)
    shape = full[: len(dims)]
    padded = [
        dim
        for dim, safe in zip(dims, transfer.in_bounds, strict=True)
        if not safe and dim is not None
    ]
    padding = op.operand("padding") if op.name == READ else None
    recut = width_of(stored) != width_of(moved)
    if recut and not shape_of(element_of(base.type)):
        if transfer.mask or not shape:
            raise Unsupported(f"irkit cannot move {transfer.vector} through a mask as {stored}")
        shape = (*shape[:-1], shape[-1] * width_of(moved) // width_of(stored))
    # A mask is in the order of memory, and has no axis for a broadcast.
    in_memory = sorted(dim for dim in dims if dim is not None)
    order = (0, 1, *(2 + in_memory.index(dim) for dim in dims if dim is not None))
    mask_shape = tuple(1 if dim is None else size for dim, size in zip(dims, shape, strict=True))

    def lanes_of(mask: Lanes) -> Array:
        data = machine.threads.defined(mask, "a mask")
        return (data.transpose(order) if in_memory else data).reshape(data.shape[:2] + mask_shape)

    def run(*operands: Any, mask: Lanes | None = None) -> Any:
        enabled = lanes_of(mask) if mask else None
        if transfer.mask:
            own = lanes_of(operands[-1])
            enabled = own if enabled is None else own & enabled
        indices = machine.indices(transfer.indices)
        access = window(machine, _memory(machine, base), indices, shape, dims, enabled, padded)
        if padding is None:
            value = operands[0] if stored == moved else operands[0].bitcast(moved, stored)
            return _write(machine, op, access, value)
        fallback = machine.values[padding]
        if fallback.shape:
            fallback = fallback.stretched(shape + fallback.shape)
        value = load(machine, access, fallback)
        return value if stored == moved else value.bitcast(stored, moved)

    return run


@semantics("vector", "load store maskedload maskedstore")
def _contiguous(op: Operation, machine: Machine) -> Function:
    base, indices = op.operand("base"), op.group("indices")
    value = op.result if op.results else op.operand("value")
    shape = () if element_of(base.type) == value.type else machine.shape(value)
    masked = "masked" in op.name

    def run(*operands: Any) -> Any:
        mask = machine.threads.defined(operands[-2], "a mask") if masked else None
        access = window(machine, machine.values[base], machine.indices(indices), shape, mask=mask)
        if op.results:
            return load(machine, access, operands[-1] if masked else None)
        return store(machine, access, machine.values[value])

    return run


@semantics("vector", "gather scatter expandload compressstore")
def _scattered(op: Operation, machine: Machine) -> Function:
    indexed, reads = (
        op.is_a("vector.gather", "vector.scatter"),
        op.is_a("vector.gather", "vector.expandload"),
    )
    shape = machine.shape(op.operands[-1])

    def run(*operands: Any, mask: Lanes | None = None) -> Any:
        threads, view = machine.threads, _memory(machine, op.operands[0])
        enabled = threads.defined(operands[-2], "a mask")
        enabled = enabled & threads.defined(mask, "a mask") if mask else enabled
        if indexed:
            threads.forbid(operands[-3].poisoned & enabled, "an offset is poison")
        offsets = signed(operands[-3].data) if indexed else np.cumsum(enabled, axis=-1) - 1
        coordinates = [widened(i, enabled.ndim) for i in machine.indices(op.group("indices"))]
        if coordinates:
            coordinates[-1] = coordinates[-1] + offsets
        # Offsets run on into the next rows.
        for dim in reversed(range(1, len(coordinates) if indexed else 0)):
            size = np.maximum(widened(view.sizes[dim], enabled.ndim), 1)
            carry, coordinates[dim] = divmod(coordinates[dim], size)
            coordinates[dim - 1] = coordinates[dim - 1] + carry
        access = at(machine, view, coordinates, shape, enabled)
        return (
            load(machine, access, operands[-1])
            if reads
            else _write(machine, op, access, operands[-1])
        )

    return run
