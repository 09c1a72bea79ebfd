"""Typed views of ops, so that a rule names an operand in place of counting to it."""

from typing import ClassVar, Self

from irkit.ir.core import Operation


class OpView:
    """An op that has one of `names` and verifies."""

    __slots__ = ("op",)
    names: ClassVar[tuple[str, ...]]

    def __init__(self, op: Operation) -> None:
        self.op = op

    @classmethod
    def of(cls, op: Operation | None) -> Self | None:
        """The view of `op`, if it is of this kind."""
        return cls(op) if op and op.is_a(*cls.names) else None
