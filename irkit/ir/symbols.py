"""Checks ops against the functions and globals that they name."""

from collections.abc import Iterator

from irkit.ir.attributes import SymbolRef
from irkit.ir.core import Operation
from irkit.ir.registry import Violation
from irkit.ir.structure import signature_of


def symbol_violations(scope: Operation) -> Iterator[tuple[Operation, Violation]]:
    """A symbol may be missing: people paste one function out of a larger module."""
    symbols: dict[str, Operation] = {}
    for op in scope.children():
        if op.definition and op.symbol and symbols.setdefault(op.symbol, op) is not op:
            line = symbols[op.symbol].place.line
            yield op, Violation(f"defines @{op.symbol} again, after line {line}", "redefinition")
    for op in scope.children():
        if op.symbol and "function_type" in op.attrs:
            for user in op.walk():
                yield from _check_user(user, symbols)
        elif op.regions:
            yield from symbol_violations(op)


def _check_user(
    op: Operation, symbols: dict[str, Operation]
) -> Iterator[tuple[Operation, Violation]]:
    name = op.attrs.get("callee") or op.attrs.get("name")
    if op.definition and isinstance(name, SymbolRef) and (named := symbols.get(name.path[-1])):
        declared = named.attrs.get("function_type") or named.attrs.get("type")
        used = signature_of(op)
        if declared and declared != used and used.results != (declared,):
            message = f"does not fit {name}, which line {named.place.line} declares as {declared}"
            yield op, Violation(message)
