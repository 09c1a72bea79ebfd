"""Short ways for a pattern to insert common ops."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from irkit.dialects.constants import constant
from irkit.ir.attributes import Attributes, IntArray, Number
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.registry import definition_of
from irkit.ir.signature import SEGMENTS
from irkit.ir.types import I32, INDEX
from irkit.rewrite.rewriter import Rewriter


def grouped(
    name: str,
    results: Iterable[Type] = (),
    attrs: Attributes | None = None,
    **groups: Value | Sequence[Value] | None,
) -> Operation:
    """A new op whose operands are named as in its definition. A group left out is empty."""
    definition = definition_of(name)
    assert definition and groups.keys() <= definition.operands.positions.keys()
    given = (groups.get(group.name) or () for group in definition.operands.groups)
    lists = [[each] if isinstance(each, Value) else each for each in given]
    attrs = dict(attrs or {})
    if definition.operands.segmented:
        attrs[SEGMENTS] = IntArray(tuple(map(len, lists)), I32)
    return Operation(name, [value for each in lists for value in each], results, attrs)


def emit(
    edit: Rewriter,
    name: str,
    operands: Sequence[Value],
    type: Type,
    wish: str = "%v",
    attrs: Attributes | None = None,
) -> Value:
    """Insert an op with one result, and give that result a name like `wish`."""
    return edit.insert(Operation(name, operands, [type], attrs or {}), wish).result


def emit_index(edit: Rewriter, number: int) -> Value:
    return edit.insert(constant(Number.of(number, INDEX), INDEX), f"%c{number}").result
