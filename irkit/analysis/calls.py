"""Who calls whom."""

from collections.abc import Iterator

from irkit.ir.attributes import SymbolRef
from irkit.ir.core import Operation


class Calls:
    """By the last name of a symbol, so namesakes in two modules count as one. That is safe."""

    def __init__(self, root: Operation) -> None:
        self._sites: dict[str | None, list[Operation]] = {}
        self._functions: dict[str, list[Operation]] = {}
        for op in root.walk():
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
            yield from self.targets_of(op) if op.is_a("func.call") else ()

    def targets_of(self, call: Operation) -> list[Operation]:
        return self._functions.get(_callee(call), [])


def _callee(op: Operation) -> str:
    symbol = op.attrs.get("callee") or op.attrs.get("kernel")
    return symbol.path[-1] if isinstance(symbol, SymbolRef) else ""
