"""`ldmatrix` and `mma.sync`, with the layouts of NVIDIA's PTX ISA manual.

The manual puts a lane in the group `lane >> 2`, at the place `lane % 4`. A register of A holds
adjacent elements of the row `group`, a register of B those of the column `group`, and the four
lanes of a group hold them side by side along k. Registers go down the rows first, 8 at a time, and
then along k. C is laid out like A, always with two elements to a register.
"""

from functools import cache
from typing import Any

import numpy as np

from irkit.execute.access import at, from_pointer, load
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.numbers import Array, Function, is_float, rounded
from irkit.execute.semantics.contractions import multiply_add
from irkit.execute.values import Lanes, scalar_of
from irkit.ir.attributes import TRUE, integers
from irkit.ir.core import Operation
from irkit.ir.types import I64, FloatType, width_of

_ROWS, _GROUP = 8, 4
_LANES = 32  # these instructions exist for no other subgroup size
_MOST_MATRICES = _LANES // _ROWS
_TF32 = FloatType("tf32")


def _need_full_warps(machine: Machine, op: Operation) -> None:
    if (lanes := machine.threads.subgroup_size) != _LANES:
        raise Undefined(f"`{op.name}` needs warps of {_LANES} lanes, not {lanes}")
    machine.threads.whole_warps(f"`{op.name}`")
    if machine.threads.size % _LANES:
        raise Undefined(
            f"`{op.name}` needs whole warps, but the block has {machine.threads.size} threads"
        )


def _in_every_lane(data: Array) -> Array:
    return data if data.shape[1] == _LANES else data.repeat(_LANES, axis=1)


@cache
def _layout(rows: int, registers: int, per_register: int) -> tuple[Array, Array]:
    """For each [lane, register, element], its place in the row-major matrix; and the way back."""
    lane, register, element = np.indices((_LANES, registers, per_register))
    across, down = divmod(register, rows // _ROWS)
    row = down * _ROWS + (lane >> 2)
    column = (across * _GROUP + lane % _GROUP) * per_register + element
    places = row * (lane.size // rows) + column
    return places, np.argsort(places, axis=None).reshape(rows, -1)


def _matrix(value: Lanes, rows: int) -> Lanes:
    holders = _layout(rows, *value.shape)[1]
    return value.moved(lambda data: _in_every_lane(data).reshape(len(data), 1, -1).take(holders, 2))


@semantics("nvgpu", "mma.sync")
def _mma_sync(op: Operation, machine: Machine) -> Function:
    m, n, _ = integers(op.attrs["mmaShape"])
    type, places = scalar_of(op.result.type), _layout(m, *machine.shape(op.operands[2]))[0]
    if op.result.type != op.operands[2].type or is_float(type) != is_float(
        scalar_of(op.operands[0].type)
    ):
        raise Unsupported(f"irkit cannot run `{op.name}` on these types")

    def factor(value: Lanes) -> Lanes:
        if "tf32Enabled" not in op.attrs or machine.unrounded:
            return value
        return Lanes(rounded(value.data, _TF32, np.trunc), value.poison)

    def saturated(exact: Lanes) -> Lanes:
        """Integers are lowered with `satfinite`."""
        limit = 2 ** (width_of(type) - 1)
        data = np.clip(exact.data, -limit, limit - 1)
        machine.has_saturated |= not np.array_equal(data, exact.data)
        return Lanes(data, exact.poison)

    def run(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
        _need_full_warps(machine, op)
        right = _matrix(factor(b), n).moved(lambda data: data.swapaxes(-1, -2))
        operands = _matrix(factor(a), m), right, _matrix(c, m)
        if is_float(type) or machine.unrounded:
            product = multiply_add(machine, *operands, type)
        else:
            product = saturated(multiply_add(machine, *operands, I64))
        return product.moved(lambda data: data.reshape(len(data), -1).take(places, 1))

    return run


@semantics("nvgpu", "ldmatrix")
def _ldmatrix(op: Operation, machine: Machine) -> Function:
    """Lanes 8i to 8i+7 give the addresses of the rows of matrix i, which are 16 bytes long."""
    matrices, per_register = machine.shape(op.result)
    lane, matrix, element = np.indices((_LANES, matrices, per_register))
    row, column = lane >> 2, lane % _GROUP * per_register + element
    if op.attrs["transpose"] == TRUE:
        row, column = column, row
    source = (matrix % _MOST_MATRICES * _ROWS + row, column)
    # No lane is left to give the addresses of a fifth matrix.
    unloaded = matrix >= _MOST_MATRICES
    suppliers = np.arange(_LANES)[None] < matrices * _ROWS
    distances = np.arange(_GROUP * per_register)[None, None]
    indices = op.group("indices")

    def run(view: Any, *_: Lanes) -> Lanes:
        _need_full_warps(machine, op)
        starts = at(machine, view, machine.indices(indices), (), suppliers)
        rows = load(machine, from_pointer(starts, distances), as_warp=True)
        value = rows.moved(lambda data: data[:, *source])
        return Lanes(value.data, value.poisoned | unloaded) if matrices > _MOST_MATRICES else value

    return run
