"""The thread blocks that run a function: how many warps they have, and how much memory is taken."""

import math
from collections.abc import Iterator

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.calls import Calls
from irkit.analysis.reachability import search
from irkit.dialects.constants import integer_of
from irkit.dialects.hardware import is_workgroup, known_size
from irkit.ir.attributes import DYNAMIC, integers
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of, values_of
from irkit.ir.types import FunctionType, MemRefType, element_bytes, shape_of

_KERNELS = ("gpu.func", "gpu.launch")
_WARPS_IN = {"#gpu.warp<": 1, "#gpu.warpgroup<": 4}

Sizes = tuple[int, ...]


def bytes_of(type: MemRefType) -> int:
    return math.prod(size or 0 for size in shape_of(type)) * element_bytes(type)


def _mapping(op: Operation) -> str:
    return str(op.attrs.get("mapping", "")) if op.is_a("scf.forall") else ""


def is_one_threads_work(op: Operation) -> bool:
    """Whether a loop around `op` gives each of its steps to a single thread."""
    return any(
        unit in _mapping(loop) for loop in op.ancestors() for unit in ("#gpu.thread<", "#gpu.lane<")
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

    def _launches(self, kernel: Operation) -> list[Operation]:
        ops = (kernel, *self._calls.to(kernel))
        return [op for op in ops if op.is_a("gpu.launch", "gpu.launch_func")]

    def _sizes_of(self, kernel: Operation) -> list[Sizes]:
        if known := known_size(kernel, "block"):
            return [known]
        launches = self._launches(kernel)
        return [
            tuple(integer_of(op.operand(f"block_{x}")) or 0 for x in "xyz") for op in launches
        ] or [()]

    def size(self) -> Sizes | None:
        """The threads of a block in x, y and z, if the IR states one size."""
        sizes = {size for kernel in self._kernels for size in self._sizes_of(kernel)}
        size = sizes.pop() if len(sizes) == 1 else ()
        return size if size and min(size) > 0 else None

    def mapped_warps(self, most: int) -> int:
        """The most warps that an `scf.forall` spreads its steps over; 0 if none does."""
        counts = [0]
        for loop in (op for function in self._callers for op in function.walk()):
            for unit, warps in _WARPS_IN.items():
                if unit in _mapping(loop):
                    steps = integers(loop.attrs["staticUpperBound"])
                    counts.append(most if DYNAMIC in steps else warps * math.prod(steps))
        return min(max(counts), most)

    def bytes_in_use(self) -> int:
        """Of workgroup memory, in the fullest block."""
        return max(map(self._bytes_under, self._callers))

    def _bytes_under(self, kernel: Operation) -> int:
        """What it and its callees declare or its launch asks for. Arguments are the caller's."""
        owned = {}
        for function in search([kernel], self._calls.made_by):
            signature = function.attrs.get("function_type")
            passed = len(signature.inputs) if isinstance(signature, FunctionType) else 0
            own = [v for block in [*function.blocks()][:1] for v in block.arguments[passed:]]
            own += [value for op in function.walk() for value in values_of(op) if value.op]
            for value in own:
                if is_workgroup(value.type) and allocation_of(value) is value:
                    key = value.op.attrs.get("name", value) if value.op else value
                    owned[key] = bytes_of(value.type_as(MemRefType))
        asked = (
            integer_of(v) or 0 for op in self._launches(kernel) for v in op.group("shared_size")
        )
        return sum(owned.values()) + max(asked, default=0)
