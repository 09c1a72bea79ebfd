"""Which code runs on the host, and not on the GPU."""

from collections.abc import Iterator

from irkit.analysis.calls import Calls
from irkit.analysis.reachability import search
from irkit.analysis.threads import ids_of
from irkit.dialects.hardware import known_size
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of


def _is_device_code(function: Operation) -> bool:
    """Whether it says so itself, outside any launch in it."""
    if function.parent and function.parent.name == "gpu.module":
        return True
    if known_size(function, "block") or {"gpu.kernel", "nvvm.kernel"} & function.attrs.keys():
        return True
    own = (op for op in function.walk() if not op.regions and scope_of(op) is function)
    return any(op.is_a("gpu.block_id", "gpu.barrier") or any(ids_of(op)) for op in own)


class HostCode:
    """A function is the host's if it launches a kernel, if calls tie it to one that does, or if it
    stands in a `gpu.container_module`. Any other function is taken for a kernel.
    """

    def __init__(self, root: Operation, calls: Calls) -> None:
        functions, launches = [], []
        for op in root.walk():
            if op.name == "func.func" and op.parent and op.parent.name != "gpu.module":
                functions.append(op)
            elif op.name in ("gpu.launch", "gpu.launch_func"):
                launches.append(op)
        on_device = search(launches, calls.made_by)

        def tied(function: Operation) -> Iterator[Operation]:
            callers = (scope_of(call) for call in calls.to(function))
            others = (*callers, *calls.made_by(function))
            return (each for each in others if each not in on_device and not _is_device_code(each))

        contained = (f for f in functions if f.parent and "gpu.container_module" in f.parent.attrs)
        hosts = [f for f in contained if f not in on_device and not _is_device_code(f)]
        # By place, so that the answers also hold for a copy of the module.
        self._functions = {f.place for f in search([*map(scope_of, launches), *hosts], tied)}

    def holds(self, op: Operation) -> bool:
        return bool(self._functions) and scope_of(op).place in self._functions
