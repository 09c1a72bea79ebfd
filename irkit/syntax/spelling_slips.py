"""Tells a misspelt op from an unknown one, which irkit would keep without a word."""

from irkit.ir.registry import DEFINITIONS, UNTYPED


def _one_slip_apart(a: str, b: str) -> bool:
    """One letter added, left out or changed, or two exchanged."""
    while a and a[:1] == b[:1]:
        a, b = a[1:], b[1:]
    return a[1:] in (b, b[1:]) or a == b[1:] or (a[1::-1] == b[:2] and a[2:] == b[2:])


def meant_ops(name: str) -> list[str]:
    """The typed ops that `name` is a slip of the pen for."""
    dialect = name.partition(".")[0] + "."
    if name in DEFINITIONS or name in UNTYPED:
        return []
    return [op for op in DEFINITIONS if op.startswith(dialect) and _one_slip_apart(name, op)]
