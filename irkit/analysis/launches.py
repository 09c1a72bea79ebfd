"""The thread blocks that run a function: their size, and the workgroup memory that they take."""

import math
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of, identity_of
from irkit.analysis.calls import Calls
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.reachability import search
from irkit.analysis.threads import ThreadId, ids_of, mapped_counters
from irkit.dialects.constants import integer_of
from irkit.dialects.hardware import MOST_THREADS, is_workgroup, known_size, most_threads
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of, scope_of
from irkit.ir.types import FunctionType, MemRefType, element_bytes, shape_of

_KERNELS = ("gpu.func", "gpu.launch")
_WARPS_IN = {"warp": 1, "warpgroup": 4}

Sizes = tuple[int, ...]


class BlockSize(NamedTuple):
    """The threads in x, y and z, with 0 where that is not known, and the op that says so."""

    sizes: Sizes
    stated_by: Operation

    @property
    def threads(self) -> int:
        return math.prod(self.sizes)


def bytes_of(type: MemRefType) -> int:
    return math.prod(size or 0 for size in shape_of(type)) * element_bytes(type)


def is_one_threads_work(op: Operation) -> bool:
    """Whether a loop around `op` gives each of its steps to a single lane.

    An `scf.parallel` over `thread_y` or `thread_z` alone leaves x to the lanes of a warp.
    """
    return any(
        id.kind in ("thread", "lane") and (loop.is_a("scf.forall") or id.axis == "x")
        for loop in op.ancestors()
        for id in mapped_counters(loop)
    )


class Blocks:
    """Those of the kernels that are `function` or call it."""

    def __init__(self, function: Operation, calls: Calls) -> None:
        def callers(each: Operation) -> Iterator[Operation]:
            return map(scope_of, () if each.is_a(*_KERNELS) else calls.to(each))

        self._calls = calls
        self._callers = list(search([function], callers))
        self._kernels = [f for f in self._callers if f.is_a(*_KERNELS) or known_size(f, "block")]

    @property
    def are_launched(self) -> bool:
        return bool(self._kernels)

    @property
    def is_called(self) -> bool:
        return len(self._callers) > 1

    @property
    def is_stated(self) -> bool:
        """Whether the IR gives the whole size of each of them."""
        return bool(self.sizes) and all(each.threads for each in self.sizes)

    def _launches(self, kernel: Operation) -> list[Operation]:
        ops = (kernel, *self._calls.to(kernel))
        return [op for op in ops if op.is_a("gpu.launch", "gpu.launch_func")]

    @cached_property
    def sizes(self) -> list[BlockSize]:
        """One for each launch, and for each kernel that states a size or is not launched here."""
        found, analysis = [], IndexAnalysis()
        for kernel in self._kernels:
            known, launches = known_size(kernel, "block"), self._launches(kernel)
            if known or not launches:
                found.append(BlockSize(known or (0, 0, 0), kernel))
            for op in launches:
                forms = (analysis.of(op.operand(f"block_{axis}")) for axis in "xyz")
                sizes = tuple(max(form.number or 0, 0) for form in forms)
                if all(sizes) or not known:
                    found.append(BlockSize(sizes, op))
        return found

    def size(self) -> Sizes | None:
        """The threads of a block in x, y and z, if the IR states one size."""
        sizes = {each.sizes for each in self.sizes}
        size = sizes.pop() if len(sizes) == 1 else ()
        return size if size and min(size) > 0 else None

    @cached_property
    def ids(self) -> list[ThreadId]:
        """Those that the kernels use, in their own code or in what they call."""
        functions = search(self._callers, self._calls.made_by)
        ops = (op for function in functions for op in (function, *function.walk()))
        return [
            id for op in ops for id in ids_of(op) if id.value.uses or definer_of(id.value).regions
        ]

    def bound(self, axis: str) -> int | None:
        """The size along `axis` that the `upper_bound` of an id or of a size allows."""
        asked = (id for id in self.ids if id.value.op and id.kind in ("thread", "size"))
        return min((id.bound for id in asked if id.axis == axis and id.bound), default=None)

    def most_threads(self) -> int:
        """Of any block that the IR permits."""
        if self.is_stated:
            return max(each.threads for each in self.sizes)
        bounded = math.prod(self.bound(axis) or MOST_THREADS for axis in "xyz")
        return min(bounded, max(map(most_threads, self._kernels or self._callers[:1])))

    def mapped_warps(self, most: int) -> int:
        """The most warps that an `scf.forall` spreads its steps over; 0 if none does."""
        counts = [0]
        for loop in (op for function in self._callers for op in function.walk()):
            if ids := [id for id in mapped_counters(loop) if id.kind in _WARPS_IN]:
                counts.append(_WARPS_IN[ids[0].kind] * math.prod(id.bound or most for id in ids))
        return min(max(counts), most)

    def bytes_in_use(self) -> int:
        """Of workgroup memory, in the fullest block, with what its launch asks for."""

        def under(kernel: Operation) -> int:
            launches = self._launches(kernel)
            asked = (integer_of(v) or 0 for op in launches for v in op.group("shared_size"))
            return _total(self._buffers_under(kernel)) + max(asked, default=0)

        return max(map(under, self._callers))

    @cached_property
    def shared_buffers(self) -> list[Value]:
        """The static workgroup buffers that are in use, in the fullest block."""
        used = ([b for b in self._buffers_under(kernel) if b.uses] for kernel in self._callers)
        return max(used, key=_total)

    def _buffers_under(self, kernel: Operation) -> list[Value]:
        """What it and its callees declare. Arguments are the caller's."""
        owned = {}
        for function in search([kernel], self._calls.made_by):
            signature = function.attrs.get("function_type")
            passed = len(signature.inputs) if isinstance(signature, FunctionType) else 0
            own = [v for block in [*function.blocks()][:1] for v in block.arguments[passed:]]
            own += [value for op in function.walk() for value in op.results if not op.regions]
            for value in own:
                if is_workgroup(value.type) and allocation_of(value) is value:
                    owned[identity_of(value)] = value
        return list(owned.values())


def _total(buffers: list[Value]) -> int:
    return sum(bytes_of(buffer.type_as(MemRefType)) for buffer in buffers)
