"""What a folder may answer. It never edits; the driver applies its answer."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from irkit.ir.attributes import Attributes
from irkit.ir.base import Attribute
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait


class InPlace(NamedTuple):
    """The op stays, with other operands or attributes."""

    operands: Sequence[Value]
    attrs: Attributes


class Unwrapped(NamedTuple):
    """The op gives way to the one op in its region."""

    inner: Operation


# A value or a new constant op for the only result, or a list with one of them for each result.
Folded = Value | Operation | list[Value | Operation] | InPlace | Unwrapped


class Folder(NamedTuple):
    name: str
    summary: str
    fold: Callable[[Operation], Folded | None]


def constant_of(value: Value) -> Attribute | None:
    op = value.op
    return op.attrs.get("value") if op and op.has(Trait.CONSTANT) else None
