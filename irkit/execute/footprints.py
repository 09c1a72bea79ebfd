"""What the iterations that a check leaves out would write, found from their addresses alone.

Those elements are marked as skipped. Whatever is computed from one is poison that no comparison
counts, so leaving out an iteration can hide a difference, but never make one.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any

import numpy as np

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.reachability import search
from irkit.dialects.hardware import is_workgroup
from irkit.dialects.linalg import Structured
from irkit.dialects.scf import loop_ranges
from irkit.execute.access import box, store
from irkit.execute.batches import captured_by, side_by_side
from irkit.execute.budget import ELEMENTS_PER_STEP
from irkit.execute.machine import Machine, as_list, ops_of
from irkit.execute.memory import SKIPPED, Buffer, larger, smaller, view_of
from irkit.execute.numbers import Array, Function
from irkit.execute.values import Index, Lanes, all_poison, of_index, scalar_of
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Number, last_word_of
from irkit.ir.core import Block, Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect
from irkit.ir.structure import carried, definer_of
from irkit.ir.types import FunctionType, MemRefType, TensorType

_LOOPS = ("scf.for", "scf.forall", "scf.parallel", "affine.for")
_STORES = (
    *("vector.transfer_write", "vector.store", "vector.maskedstore", "memref.store"),
    *("affine.store", "affine.vector_store", "gpu.subgroup_mma_store_matrix"),
    *("tensor.insert_slice", "tensor.parallel_insert_slice"),
)
_WRITE_NOTHING = ("gpu.barrier", "nvvm.barrier0", "nvvm.bar.warp.sync", "amdgpu.lds_barrier")
_ALLOCATIONS = ("memref.alloc", "memref.alloca")
_STEPS_PER_OP = 6
_MOST_ELEMENTS = 2**18


class _Untraceable(Exception):
    """Where an iteration writes depends on more than index arithmetic."""


def _bounds_of(loop: Operation) -> Sequence[Value]:
    return loop.operands[: len(loop.operands) - len(loop.results)]


def _counters_of(loop: Operation) -> Sequence[Value]:
    return loop.body.arguments[: len(loop_ranges(loop)) or 1]


class Footprint:
    """The ops of a loop's body or of a kernel that say where it writes."""

    @classmethod
    def of(cls, op: Operation, machine: Machine, carries: bool) -> Footprint | None:
        try:
            return cls(op, machine, carries)
        except _Untraceable:
            return None

    def __init__(self, op: Operation, machine: Machine, carries: bool) -> None:
        self._op, self._machine = op, machine
        self._inside = set(op.walk())
        self._writes: dict[Operation, Sequence[Value]] = {}  # with what each writes into
        self._scratch: list[Value] = []
        self._tensors: set[Value] = set()  # the versions of the tensors that the loop carries
        self.uses_scratch = False
        if op.regions[0].blocks[1:] or (carries and not op.is_a("scf.for")):
            raise _Untraceable
        for number in range(len(op.results) if carries else 0):
            self._follow_tensor(op, number)
        self._find_writes(op.body)
        writes: list[Operation | Value] = [*self._writes]
        self._needed = search(writes, self._needs)
        self.targets = [allocation_of(each) for all in self._writes.values() for each in all]
        self._code: dict[Operation, Function] = {}
        self.axes = {axis for axis, ids in enumerate(self._counters()) if self._needs_any(ids)}

    def _needs_any(self, values: Sequence[Value]) -> bool:
        return any(value in self._needed for value in values)

    def _counters(self) -> Iterator[Sequence[Value]]:
        if self._op.is_a(*_LOOPS):
            yield from ([counter] for counter in _counters_of(self._op))
            return
        ids = [op for op in self._inside if op.is_a("gpu.block_id", "gpu.global_id")]
        for axis in (2, 1, 0):
            own = [op.result for op in ids if last_word_of(op.attrs["dimension"]) == "xyz"[axis]]
            yield [*own, self._op.body.arguments[axis]] if self._op.is_a("gpu.launch") else own

    def _follow_tensor(self, loop: Operation, number: int) -> None:
        """Back from what `loop` yields to what it was given, through ops that overwrite a part."""
        value, argument = loop.body.terminator.operands[number], carried(loop)[number].argument
        if not isinstance(value.type, TensorType):
            raise _Untraceable
        while value is not argument:
            self._tensors.add(value)
            if (op := value.op) is None or op not in self._inside:
                raise _Untraceable
            if op.is_a("scf.for"):
                self._follow_tensor(op, op.results.index(value))
                value = carried(op)[op.results.index(value)].initial
            elif op.is_a("vector.mask"):
                value = op.body.terminator.operands[0]
            elif op.is_a(*_STORES):
                value = op.operand("base")
                self._writes[op] = [value]
            else:
                raise _Untraceable
        self._tensors.add(argument)

    def _find_writes(self, block: Block) -> None:
        for op in ops_of(block):
            effect = effect_of(op)
            if op.is_a(*_LOOPS, "scf.if", "vector.mask"):
                for inner in op.blocks():
                    self._find_writes(inner)
            elif op.name in _WRITE_NOTHING or op in self._writes:
                continue
            elif view := Structured.of(op):
                self._add_write(op, [v for v in view.outputs if isinstance(v.type, MemRefType)])
            elif op.is_a(*_STORES, "memref.copy"):
                self._add_write(op, [] if op.results else [op.operand("base")])
            elif op.is_a("memref.dealloc") and self._is_local(allocation_of(op.operands[0])):
                continue
            elif effect in (Effect.WRITE, Effect.UNKNOWN) or any(
                effect_of(inner) in (Effect.WRITE, Effect.UNKNOWN) for inner in op.walk()
            ):
                raise _Untraceable

    def _is_local(self, root: Value) -> bool:
        """Whether this memory, or a forall's output, lasts no longer than one iteration."""
        definer = definer_of(root)
        if not self._op.is_a(*_LOOPS) and is_workgroup(root.type) and definer is not self._op:
            return True
        if definer is self._op and not definer.is_a(*_LOOPS):
            type = definer.attrs.get("function_type")
            passed = len(type.inputs) if isinstance(type, FunctionType) else 0
            return root not in definer.body.arguments[:passed]
        return definer in self._inside and definer.is_a(*_ALLOCATIONS, "scf.forall")

    def _add_write(self, op: Operation, targets: Sequence[Value]) -> None:
        for target in targets:
            root = allocation_of(target)
            self.uses_scratch |= is_workgroup(root.type)
            if self._is_local(root):
                continue
            if not is_workgroup(root.type):
                self._writes[op] = targets
            elif (
                definer_of(root) in self._inside and not root.defined_by("memref.get_global")
            ) or not self._op.is_a(*_LOOPS):
                raise _Untraceable
            else:
                self._scratch.append(root)

    def _needs(self, node: Operation | Value) -> Iterator[Operation | Value]:
        if isinstance(node, Value):
            definer = definer_of(node)
            if definer not in self._inside:
                return
            is_counter = definer.is_a(*_LOOPS) and node in _counters_of(definer)
            is_pure = not definer.regions and effect_of(definer) is Effect.NONE
            if not (is_counter or node in self._tensors or is_pure):
                raise _Untraceable
            yield definer
            return
        if node.parent in self._inside:
            yield node.parent
        if node.is_a(*_LOOPS):
            yield from _bounds_of(node)
            yield from (each.initial for each in carried(node) if each.result in self._tensors)
        elif node in self._writes and not node.is_a(*_STORES):
            yield from self._writes[node]
        else:
            yield from node.operands[1:] if node in self._writes else node.operands

    def scratch(self) -> list[Buffer]:
        """The workgroup memory that the loop writes. All of it counts, whatever the addresses."""
        machine = self._machine
        views = (
            machine.build(root.op)() if root.op in self._inside else machine.values[root]
            for root in self._scratch
        )
        return [view.buffer for view in views]

    def run(self, arguments: Sequence[Any]) -> None:
        self._machine.values.update(zip(self._op.body.arguments, arguments, strict=True))
        self._run(self._op.body)

    def _run(self, block: Block) -> None:
        machine = self._machine
        for op in ops_of(block):
            if op not in self._needed:
                continue
            machine.op, values = op, machine.values
            elements = machine.size_of((*op.operands, *op.results)) * machine.threads.rows
            elements *= max(
                (values[v].data.shape[1] for v in op.operands if isinstance(values.get(v), Lanes)),
                default=1,
            )
            machine.budget.spend(_STEPS_PER_OP + 2 * elements // ELEMENTS_PER_STEP)
            if op.is_a(*_LOOPS):
                self._run_loop(op)
            elif op.is_a("scf.if"):
                condition = machine.threads.defined(values[op.operands[0]], "a condition")
                for taking, inner in zip((condition, ~condition), op.blocks(), strict=False):
                    with machine.threads.only(taking):
                        self._run(inner)
            elif op.is_a("vector.mask"):
                masked, *_ = op.body
                self._write(masked, mask=values[op.operands[0]])
                values.update((result, values[masked.operand("base")]) for result in op.results)
            elif op in self._writes:
                self._write(op)
            else:
                results = as_list(self._built(op)(*[values[each] for each in op.operands]))
                values.update(zip(op.results, results, strict=True))

    def _built(self, op: Operation) -> Function:
        if op not in self._code:
            self._code[op] = self._machine.build(op)
        return self._code[op]

    def _write(self, op: Operation, **mask: Lanes) -> None:
        machine, values = self._machine, self._machine.values
        if not op.is_a(*_STORES):
            for view in map(values.__getitem__, self._writes[op]):
                store(machine, box(machine, view, view.sizes), all_poison((), view.element))
            return
        stored, *rest = op.operands
        value = all_poison(machine.shape(stored), scalar_of(stored.type))
        # One value may be stored and be an index too, so it is not bound for longer than this.
        machine.values = {stored: value, **values}
        self._built(op)(value, *[values.get(each) for each in rest], **mask)
        machine.values = values
        values.update((result, values[op.operand("base")]) for result in op.results)

    def _ranges(self, loop: Operation) -> list[list[Index]]:
        machine = self._machine
        if not loop.is_a("affine.for"):
            return [machine.indices(bounds) for bounds in loop_ranges(loop)]
        lower, upper = (
            machine.applied(loop.attr(f"{end}BoundMap", AffineMap), loop.group(end))
            for end in ("lower", "upper")
        )
        return [[reduce(larger, lower), reduce(smaller, upper), loop.attr("step", Number).integer]]

    def _run_loop(self, loop: Operation) -> None:
        """All its trips at once; along an axis that no address depends on, only the first."""
        machine, counters, ranges = self._machine, _counters_of(loop), self._ranges(loop)
        for each in carried(loop):
            if each.result in self._tensors:
                tensor = machine.values[each.initial]
                machine.values[each.argument] = machine.values[each.result] = tensor
        extents = []
        for counter, (lower, upper, step) in zip(counters, ranges, strict=True):
            trips = int(np.max(-((lower - upper) // larger(step, 1)), initial=0))
            extents.append(trips if counter in self._needed else min(trips, 1))
        largest = max(machine.size_of(op.operands) for op in loop.walk() if op in self._needed)
        room = max(
            _MOST_ELEMENTS // (max(largest, machine.launch.subgroup_size) * machine.threads.rows), 1
        )
        captured = [*captured_by([loop]), *loop.body.arguments[len(counters) :]]
        for first in range(0, total := math.prod(extents), room):
            numbers = np.arange(first, min(first + room, total))
            point = np.unravel_index(numbers, extents)
            with side_by_side(machine, numbers.size, point, captured) as places:
                going: Any = True
                for counter, place, (lower, upper, step) in zip(
                    counters, places, self._ranges(loop), strict=True
                ):
                    machine.values[counter] = of_index(index := lower + place * step)
                    going = going & (index < upper)
                with machine.threads.only(going):
                    self._run(loop.body)


class Marks:
    """The cells that a loop's skipped iterations write, in memory and in the tensors it carries."""

    def __init__(self, machine: Machine, tensors: Sequence[Lanes], names: Sequence[Value]) -> None:
        self._machine = machine
        self._cells: dict[Buffer, Array] = {}
        self.tensors = [
            view_of(tensor, name, machine.vscale)
            for tensor, name in zip(tensors, names, strict=True)
        ]

    def cover(self, buffers: Sequence[Buffer]) -> None:
        self._cells.update((buffer, np.ones(buffer.size, bool)) for buffer in buffers)

    @contextmanager
    def recording(self) -> Iterator[None]:
        """Meanwhile a store only marks its cells."""
        self._machine.marks = self._cells
        try:
            yield
        finally:
            self._machine.marks = None

    def apply(self, tensors: Sequence[Lanes]) -> list[Lanes]:
        """Make them skipped from now on. Gives `tensors` with poison there."""
        machine = self._machine
        machine.has_skipped = True
        machine.threads.block_synced = machine.threads.clock  # the skipped ones had barriers too
        for buffer, cells in self._cells.items():
            machine.budget.spend(buffer.size // (32 * ELEMENTS_PER_STEP))
            if buffer.history is None:
                buffer.history = np.zeros(buffer.size, np.int8)
            np.copyto(buffer.history, SKIPPED, where=cells)
        machine.has_read_skipped |= bool(tensors)
        marked = (self._cells.get(view.buffer) for view in self.tensors)
        return [
            tensor
            if cells is None
            else Lanes(tensor.data, tensor.poisoned | cells.reshape(tensor.data.shape))
            for tensor, cells in zip(tensors, marked, strict=True)
        ]
