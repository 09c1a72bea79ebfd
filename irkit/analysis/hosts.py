"""Which code runs on the host, and not on the GPU."""

from bisect import bisect_right
from collections import defaultdict

from irkit.analysis.calls import Calls
from irkit.analysis.reachability import search
from irkit.analysis.threads import ids_of
from irkit.dialects.hardware import known_size
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of
from irkit.syntax.text import chunk_spans


def _is_device_code(function: Operation) -> bool:
    """Whether it says so itself, outside any launch in it."""
    if known_size(function, "block") or {"gpu.kernel", "nvvm.kernel"} & function.attrs.keys():
        return True
    own = (op for op in function.walk() if not op.regions and scope_of(op) is function)
    return any(op.is_a("gpu.block_id", "gpu.barrier") or any(ids_of(op)) for op in own)


def _launches(function: Operation) -> bool:
    return any(op.name in ("gpu.launch", "gpu.launch_func") for op in function.walk())


class HostCode:
    """A module with a `gpu.module` or a `gpu.launch` says where the GPU's code is. Its other
    functions are the host's. In a module with neither, each function is taken for a kernel.
    """

    def __init__(self, root: Operation, calls: Calls) -> None:
        starts = [start for start, _ in chunk_spans(root.place.source.text)]
        modules: dict[object, list[Operation]] = defaultdict(list)
        launched = []
        for op in root.walk():
            if (
                op.name in ("func.func", "gpu.module")
                and op.parent
                and op.parent.name != "gpu.module"
            ):
                modules[op.parent, bisect_right(starts, op.place.offset)].append(op)
            elif op.name == "gpu.launch":
                launched.append(op)
        on_device = search(launched, calls.made_by)
        # By place, so that the answers also hold for a copy of the module.
        self._functions = {
            op.place
            for ops in modules.values()
            if any(op.name == "gpu.module" or _launches(op) for op in ops)
            for op in ops
            if op.name == "func.func"
            and (_launches(op) or not (op in on_device or _is_device_code(op)))
        }

    def holds(self, op: Operation) -> bool:
        return bool(self._functions) and scope_of(op).place in self._functions
