"""Who calls whom, and so which buffers may be one and the same."""

from __future__ import annotations

from collections.abc import Iterator

from irkit.ir.attributes import SymbolRef
from irkit.ir.core import Operation, Value
from irkit.ir.effects import allocation_of
from irkit.ir.structure import definer_of
from irkit.ir.types import MemRefType
from irkit.repair.pattern import Site
from irkit.targets.common.memory import identity_of
from irkit.targets.common.reach import search


class Calls:
    """By the last name of a symbol, so namesakes in two modules count as one. That is safe."""

    def __init__(self, site: Site) -> None:
        self._sites: dict[str | None, list[Operation]] = {}
        self._functions: dict[str, list[Operation]] = {}
        for op in site.edit.root.walk():
            if name := _callee(op):
                self._sites.setdefault(name, []).append(op)
            elif op.symbol and op.regions:
                self._functions.setdefault(op.symbol, []).append(op)

    def to(self, function: Operation) -> list[Operation]:
        """The calls and launches of `function`."""
        return self._sites.get(function.symbol, [])

    def made_by(self, function: Operation) -> Iterator[Operation]:
        """The functions that `function` calls itself."""
        for op in function.walk():
            yield from self._functions.get(_callee(op), ()) if op.is_a("func.call") else ()

    def origins_of(self, buffer: Value) -> set[object]:
        """The allocations, globals and arguments that `buffer` may be a view of."""
        return set(map(identity_of, search([allocation_of(buffer)], self._sources)))

    def _sources(self, buffer: Value) -> Iterator[Value]:
        op = definer_of(buffer)
        if buffer.op is None and op.symbol and buffer in op.body.arguments:
            position = op.body.arguments.index(buffer)
            passed = (
                call.group("values") if call.attrs.get("kernel") else call.operands
                for call in self.to(op)
            )
            given = [value for values in passed for value in values[position : position + 1]]
        else:  # a select, a branch, a loop or a call may hand on any buffer that it is given
            ends = (block.last for block in op.blocks() if block.last)
            given = [value for each in (op, *ends) for value in each.operands]
        return (allocation_of(value) for value in given if isinstance(value.type, MemRefType))


def _callee(op: Operation) -> str:
    symbol = op.attrs.get("callee") or op.attrs.get("kernel")
    return symbol.path[-1] if isinstance(symbol, SymbolRef) else ""
