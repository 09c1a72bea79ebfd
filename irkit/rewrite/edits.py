"""The only ways in which IR changes. Each can be applied again and undone."""

from collections.abc import MutableMapping
from dataclasses import dataclass
from typing import Any, Protocol

from irkit.ir.core import Block, Operation, Value


class Edit(Protocol):
    def apply(self) -> None: ...
    def undo(self) -> None: ...


@dataclass(slots=True)
class Insert:
    op: Operation
    block: Block
    before: Operation | None

    def apply(self) -> None:
        self.block.link(self.op, self.before)
        for op in self._ops():
            op.add_uses()

    def undo(self) -> None:
        for op in self._ops():
            op.drop_uses()
        self.block.unlink(self.op)

    def _ops(self) -> tuple[Operation, ...]:
        return (self.op, *self.op.walk()) if self.op.regions else (self.op,)


class Erase(Insert):
    __slots__ = ()
    apply, undo = Insert.undo, Insert.apply


@dataclass(slots=True)
class SetOperands:
    op: Operation
    old: tuple[tuple[Value, ...], int | tuple[int, ...]]
    new: tuple[tuple[Value, ...], int | tuple[int, ...]]

    def _set(self, operands: tuple[Value, ...], stamps: int | tuple[int, ...]) -> None:
        self.op.drop_uses()
        self.op.operands, self.op.stamps = operands, stamps
        self.op.add_uses()

    def apply(self) -> None:
        self._set(*self.new)

    def undo(self) -> None:
        self._set(*self.old)


@dataclass(slots=True)
class SetField:
    owner: object
    field: str
    old: object
    new: object

    def apply(self) -> None:
        setattr(self.owner, self.field, self.new)

    def undo(self) -> None:
        setattr(self.owner, self.field, self.old)


@dataclass(slots=True)
class AddEntry:
    """A new entry in a table that a conversion keeps beside the IR."""

    table: MutableMapping[Any, Any]
    key: object
    value: object

    def apply(self) -> None:
        self.table[self.key] = self.value

    def undo(self) -> None:
        del self.table[self.key]
