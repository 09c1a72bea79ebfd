"""Launches, ids, barriers and shuffles. The blocks of a grid run one after another."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from irkit.execute.budget import BYTES_PER_ELEMENT
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.numbers import Array, Function
from irkit.execute.semantics.func import callee_of
from irkit.execute.threads import Threads
from irkit.execute.values import Lanes, Shape, compact, of_index, widened
from irkit.ir.attributes import last_word_of
from irkit.ir.core import Operation
from irkit.ir.types import I32, FunctionType, MemRefType

_STEPS_PER_BLOCK = 10
# What a kernel gets that is run without its launch: the most that every CUDA device grants.
_DYNAMIC_SHARED_BYTES = 48 * 1024
_SHARED_SIZE = "dynamic_shared_memory_size"


def _thread_id(threads: Threads, axis: int) -> Array:
    return threads.ids // math.prod(threads.block[:axis]) % threads.block[axis]


_QUERIES: dict[str, Callable[[Threads, int], Any]] = {
    "thread_id": _thread_id,
    "block_id": lambda threads, axis: threads.position[axis],
    "block_dim": lambda threads, axis: threads.block[axis],
    "grid_dim": lambda threads, axis: threads.grid[axis],
    "global_id": lambda t, axis: t.position[axis] * t.block[axis] + _thread_id(t, axis),
    "lane_id": lambda threads, _: threads.ids[:1],
    "subgroup_id": lambda threads, _: threads.ids[:, :1] // threads.subgroup_size,
    "subgroup_size": lambda threads, _: threads.subgroup_size,
    "num_subgroups": lambda threads, _: threads.warps,
}


def _query(machine: Machine, name: str, axis: int) -> Lanes:
    known: dict[object, Lanes] = machine.threads.shared
    if (name, axis) not in known:
        ids = compact(of_index(_QUERIES[name](machine.threads, axis)).data)
        size = machine.largest * ids.size * BYTES_PER_ELEMENT
        machine.budget.require(size, "a vector in each thread")
        known[name, axis] = Lanes(ids)
    return known[name, axis]


@semantics("gpu", " ".join(_QUERIES))
def _id(op: Operation, machine: Machine) -> Function:
    axis = max("xyz".find(last_word_of(op.attrs.get("dimension"))), 0)
    return lambda: _query(machine, op.name.removeprefix("gpu."), axis)


def run_grid(
    machine: Machine,
    grid: Shape,
    block: Shape,
    kernel: Callable[[], Any],
    shared_size: int | None = None,
) -> None:
    if min(grid) < 0:
        raise Undefined(f"a grid cannot have the negative size {min(grid)}")
    host = machine.threads
    machine.budget.spend(math.prod(grid) * _STEPS_PER_BLOCK)
    for position in np.ndindex(*grid[::-1]):
        machine.threads = Threads(machine.launch.subgroup_size, block, grid, position[::-1])
        if shared_size is not None:
            machine.threads.shared[_SHARED_SIZE] = shared_size
        kernel()
    machine.threads = host


@semantics("gpu", "launch launch_func")
def _launch(op: Operation, machine: Machine) -> Function:
    if op.group("cluster_x"):
        raise Unsupported("irkit cannot run a launch in clusters")
    inline = machine.body(op.regions[0]) if op.regions else None
    function = op if inline else callee_of(op, "kernel", machine)
    if not inline:
        passed = tuple(value.type for value in op.group("values"))
        if passed != function.attr("function_type", FunctionType).inputs:
            raise Unsupported(f"the arguments of this launch are not those of @{function.symbol}")

    def kernel() -> None:
        if not inline:
            machine.call(function, [machine.values[value] for value in op.group("values")])
            return
        names = ("block_id", "thread_id", "grid_dim", "block_dim")
        ids = [_query(machine, name, axis) for name in names for axis in range(3)]
        inline([*ids, *machine.attributions(op.body.arguments[len(ids) :])])

    def number(group: str) -> int:
        return sum(machine.agreed(machine.values[value], "a launch") for value in op.group(group))

    def run(*_: Any) -> list[Lanes]:
        grid, block = (tuple(number(f"{of}_{axis}") for axis in "xyz") for of in ("grid", "block"))
        run_grid(machine, grid, block, kernel, number("shared_size"))
        return [of_index(0)] * len(op.results)

    return run


@semantics("gpu", "dynamic_shared_memory")
def _dynamic_shared_memory(op: Operation, machine: Machine) -> Function:
    def run() -> Any:
        shared = machine.threads.shared
        if op.name not in shared:
            size = shared.get(_SHARED_SIZE, _DYNAMIC_SHARED_BYTES)
            shared[op.name] = machine.allocate(
                op.result.name, op.result.type_as(MemRefType), [size]
            )
        return shared[op.name]

    return run


@semantics("gpu", "wait host_register host_unregister")
def _already_done(op: Operation, machine: Machine) -> Function:
    return lambda *_: [of_index(0)] * len(op.results)


@semantics("gpu", "barrier")
@semantics("nvvm", "barrier0")
@semantics("amdgpu", "lds_barrier")
def _barrier(op: Operation, machine: Machine) -> Function:
    if op.operands or op.results:
        raise Unsupported(f"irkit cannot run `{op.name}` in this form")
    return lambda: machine.threads.sync_block()


@semantics("nvvm", "bar.warp.sync")
def _warp_barrier(op: Operation, machine: Machine) -> Function:
    if op.results or [operand.type for operand in op.operands] != [I32]:
        raise Unsupported(f"irkit cannot run `{op.name}` in this form")

    def run(lanes: Lanes) -> None:
        if machine.agreed(lanes, "a barrier's mask") != -1:
            raise Unsupported("irkit cannot run a barrier for only some lanes of a warp")
        machine.threads.sync_warps()

    return run


@semantics("gpu", "shuffle")
def _shuffle(op: Operation, machine: Machine) -> Function:
    mode = last_word_of(op.attrs["mode"])

    def run(value: Lanes, offset: Lanes, width: Lanes) -> list[Lanes]:
        threads = machine.threads
        lane, distance = threads.ids % threads.subgroup_size, threads.defined(offset, "an offset")
        sources = {"xor": lane ^ distance, "up": lane - distance, "down": lane + distance}
        source = sources.get(mode, distance + 0 * lane)
        limit = np.minimum(threads.defined(width, "a width"), lane.shape[1])
        valid = (source >= 0) & (source < limit)
        where = (threads.ids // threads.subgroup_size, np.where(valid, source, lane))
        got = value.moved(lambda data: np.broadcast_to(data, lane.shape + value.shape)[where])
        there = valid & threads.among_active(lane >= 0)[where]
        return [Lanes(got.data, got.poisoned | widened(~there, got.data.ndim)), Lanes(valid)]

    return run
