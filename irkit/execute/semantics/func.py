"""Calls and assertions."""

import re
from typing import Any

from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine, semantics, symbol_named
from irkit.execute.numbers import Function
from irkit.execute.semantics.vector import printer
from irkit.execute.values import Lanes
from irkit.ir.attributes import SymbolRef
from irkit.ir.core import Operation

# What mlir-runner's support libraries define.
_RUNNER_PRINT = re.compile(
    r"(_mlir_ciface_)?print(Memref(\dd)?(B?F\d+|I\d+|Ind)|B?F\d+|[IU]64|Open|Close|Comma|Newline)"
)


def callee_of(op: Operation, attribute: str, machine: Machine) -> Operation:
    name = op.attr(attribute, SymbolRef)
    function = symbol_named(op, name)
    if not function.is_a("func.func", "gpu.func") or not function.regions[0].blocks:
        raise Unsupported(f"irkit cannot run {name}, which has no body here", help="add its body")
    machine.body(function.regions[0])
    return function


@semantics("func", "call")
def _call(op: Operation, machine: Machine) -> Function:
    declared = symbol_named(op, op.attr("callee", SymbolRef))
    if _RUNNER_PRINT.fullmatch(declared.symbol or "") and not any(declared.blocks()):
        return printer(op, machine)
    function = callee_of(op, "callee", machine)
    return lambda *arguments: machine.call(function, arguments)


@semantics("func", "constant")
def _constant(op: Operation, machine: Machine) -> Function:
    function = callee_of(op, "value", machine)
    return lambda: function


@semantics("func", "call_indirect")
def _call_indirect(op: Operation, machine: Machine) -> Function:
    return lambda function, *arguments: machine.call(function, arguments)


@semantics("cf", "assert")
def _assert(op: Operation, machine: Machine) -> Function:
    def run(condition: Lanes) -> Any:
        holds = machine.threads.defined(condition, "a condition")
        machine.threads.forbid(~holds, f"the assertion {op.attrs.get('msg')} fails")

    return run
