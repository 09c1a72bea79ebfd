"""Launches, ids, barriers and shuffles. No block of a grid waits for another."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irkit.dialects.shared import types_of
from irkit.execute.budget import BYTES_PER_ELEMENT
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.loops import Loop
from irkit.execute.machine import Machine, semantics
from irkit.execute.numbers import Array, Function
from irkit.execute.semantics.func import callee_of
from irkit.execute.threads import Threads
from irkit.execute.values import Index, Lanes, Shape, compact, of_index, widened
from irkit.ir.attributes import last_word_of
from irkit.ir.core import Operation
from irkit.ir.types import I32, FunctionType, MemRefType

_STEPS_PER_BLOCK = 10
# What a kernel gets that is run without its launch: the most that every CUDA device grants.
_DYNAMIC_SHARED_BYTES = 48 * 1024
_SHARED_SIZE = "dynamic_shared_memory_size"


def _thread_id(threads: Threads, axis: int) -> Array:
    return threads.spread(threads.ids // math.prod(threads.block[:axis]) % threads.block[axis])


_QUERIES: dict[str, Callable[[Threads, int], Any]] = {
    "thread_id": _thread_id,
    "block_id": lambda threads, axis: threads.position[axis],
    "block_dim": lambda threads, axis: threads.block[axis],
    "grid_dim": lambda threads, axis: threads.grid[axis],
    "global_id": lambda t, axis: t.position[axis] * t.block[axis] + _thread_id(t, axis),
    "lane_id": lambda threads, _: threads.ids[:1],
    "subgroup_id": lambda threads, _: threads.spread(threads.ids[:, :1] // threads.subgroup_size),
    "subgroup_size": lambda threads, _: threads.subgroup_size,
    "num_subgroups": lambda threads, _: threads.warps,
}


def _query(machine: Machine, name: str, axis: int) -> Lanes:
    known: dict[object, Lanes] = machine.threads.shared
    if (name, axis) not in known:
        ids = compact(of_index(_QUERIES[name](machine.threads, axis)).data)
        size = machine.largest * min(ids.size, machine.threads.ids.size) * BYTES_PER_ELEMENT
        machine.budget.require(size, "a vector in each thread")
        known[name, axis] = Lanes(ids)
    return known[name, axis]


@semantics("gpu", " ".join(_QUERIES))
def _id(op: Operation, machine: Machine) -> Function:
    axis = max("xyz".find(last_word_of(op.attrs.get("dimension"))), 0)
    return lambda: _query(machine, op.name.removeprefix("gpu."), axis)


class Kernel:
    """The body of a `gpu.launch`, or a function, as each block of a grid runs it."""

    def __init__(self, op: Operation, machine: Machine) -> None:
        self._op, self._machine, self._loop = op, machine, Loop(op, machine)

    def run(
        self, grid: Shape, block: Shape, arguments: Sequence[Any], shared_size: int | None = None
    ) -> list[Any]:
        """Gives what the last block returns."""
        op, machine = self._op, self._machine
        machine.threads.require_order("a launch")
        if min(grid) < 0:
            raise Undefined(f"a grid cannot have the negative size {min(grid)}")
        is_inline, lanes = op.is_a("gpu.launch"), machine.launch.subgroup_size

        def enter(point: list[Index]) -> list[Any]:
            position = tuple(point[::-1])
            if machine.threads.block_itself is not machine.threads:
                machine.threads.position = position
            else:
                machine.budget.spend(_STEPS_PER_BLOCK)
                machine.threads = Threads(lanes, block, grid, position)
                if shared_size is not None:
                    machine.threads.shared[_SHARED_SIZE] = shared_size
            given = arguments
            if is_inline:
                names = ("block_id", "thread_id", "grid_dim", "block_dim")
                given = [_query(machine, name, axis) for name in names for axis in range(3)]
            return [*given, *machine.attributions(op.body.arguments[len(given) :])]

        host, values, caller = machine.threads, machine.values, machine.op
        machine.threads, machine.values = Threads(lanes, block, grid), values if is_inline else {}
        ranges, results = [range(size) for size in grid[::-1]], []
        if is_inline or not op.attr("function_type", FunctionType).results:
            self._loop.run(ranges, enter, [])
        else:
            for point in np.ndindex(*grid[::-1]):
                results = machine.body(op.regions[0])(enter(list(point)))
        machine.threads, machine.values, machine.op = host, values, caller
        return results


@semantics("gpu", "launch launch_func")
def _launch(op: Operation, machine: Machine) -> Function:
    if op.group("cluster_x"):
        raise Unsupported("irkit cannot run a launch in clusters")
    function = op if op.regions else callee_of(op, "kernel", machine)
    passed = () if op.regions else op.group("values")
    if not op.regions and types_of(passed) != function.attr("function_type", FunctionType).inputs:
        raise Unsupported(f"the arguments of this launch are not those of @{function.symbol}")
    kernel = Kernel(function, machine)

    def number(group: str) -> int:
        return sum(machine.agreed(machine.values[value], "a launch") for value in op.group(group))

    def run(*_: Any) -> list[Lanes]:
        grid, block = (tuple(number(f"{of}_{axis}") for axis in "xyz") for of in ("grid", "block"))
        kernel.run(grid, block, [machine.values[value] for value in passed], number("shared_size"))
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
        threads.require_order("a shuffle")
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
