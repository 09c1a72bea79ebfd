"""Where a run starts: the functions of a module, and the block of threads that one gets."""

from collections.abc import Iterator, Sequence
from typing import Any

from irkit.analysis.reachability import search
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import listed
from irkit.dialects.hardware import MOST_THREADS, MOST_VSCALE, known_size
from irkit.execute.machine import Machine
from irkit.execute.semantics.gpu import Kernel
from irkit.execute.threads import Launch
from irkit.ir.attributes import SymbolRef
from irkit.ir.core import Operation, Value
from irkit.ir.types import FunctionType


def check_options(launch: Launch, vscale: object = 1, seed: object = 0) -> None:
    warps, lanes = launch.warps, launch.subgroup_size
    if type(lanes) is not int or lanes not in (1, 2, 4, 8, 16, 32, 64, 128):
        raise IrkitError(f"subgroup_size is a power of two up to 128, not {lanes!r:.40}")
    ranges = [("vscale", vscale, 1, MOST_VSCALE), ("seed", seed, 0, 2**63)]
    ranges += [] if warps is None else [("warps", warps, 1, MOST_THREADS // lanes)]
    for name, sizes in (("block", launch.block), ("grid", launch.grid)):
        if sizes is not None and not (isinstance(sizes, tuple) and len(sizes) == 3):
            raise IrkitError(f"{name} is a tuple of the sizes in x, y and z, not {sizes!r:.40}")
        ranges += [(f"each size of {name}", size, 1, 2**31) for size in sizes or ()]
    for name, number, low, high in ranges:
        if not isinstance(number, int) or not low <= number <= high:
            raise IrkitError(f"{name} is a whole number from {low} to {high}, not {number!r:.40}")


def functions_of(root: Operation) -> list[Operation]:
    return [op for op in root.walk() if op.is_a("func.func", "gpu.func") and op.regions[0].blocks]


def parameters_of(function: Operation) -> Sequence[Value]:
    return function.body.arguments[: len(function.attr("function_type", FunctionType).inputs)]


def _names_used_in(function: Operation) -> Iterator[str]:
    for op in function.walk():
        yield from (name.path[-1] for name in op.attrs.values() if isinstance(name, SymbolRef))


def ops_run_by(function: Operation) -> list[Operation]:
    """Its own, and those of the functions that it may call or launch."""
    functions = functions_of([function, *function.ancestors()][-1])

    def callees(caller: Operation) -> list[Operation]:
        names = set(_names_used_in(caller))
        return [each for each in functions if each.symbol in names]

    return [op for each in search([function], callees) for op in each.walk()]


def entry_points(root: Operation) -> list[Operation]:
    """The functions that no other one calls or launches. Those set the terms for the rest."""
    functions = functions_of(root)
    called = {name for f in functions for name in _names_used_in(f) if name != f.symbol}
    return [function for function in functions if function.symbol not in called] or functions


def function_named(root: Operation, name: str | None) -> Operation:
    """With no `name`, the first entry point."""
    functions = functions_of(root) if name is not None else entry_points(root)
    for function in functions:
        if name is None or function.symbol == str(name).removeprefix("@"):
            return function
    has = listed(f"@{function.symbol}" for function in functions) or "none"
    wanted = "" if name is None else f" @{str(name).removeprefix('@')}"
    raise IrkitError(f"there is no function{wanted} with a body", help=f"the module has {has}")


def start(machine: Machine, function: Operation, arguments: Sequence[Any]) -> list[Any]:
    """Call `function` in the blocks that it states, else in those of the launch, else in a warp."""
    launch, machine.op = machine.launch, function
    warps = (launch.subgroup_size * (launch.warps or 1), 1, 1)
    block = known_size(function, "block") or launch.block or warps
    grid = known_size(function, "grid") or launch.grid or (1, 1, 1)
    with machine.running():
        return Kernel(function, machine).run(grid, block, arguments)
