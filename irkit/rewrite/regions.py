"""How values enter and leave the regions of loops and branches, and taking such values away."""

from collections.abc import Sequence
from typing import NamedTuple

from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.signature import SEGMENTS
from irkit.ir.structure import carried
from irkit.ir.types import I32
from irkit.rewrite.rewriter import Rewriter


class Channel(NamedTuple):
    """Operands of a loop, a branch or their terminators, and the values that each may become."""

    sources: list[tuple[Operation, int]]
    receivers: list[Value]

    @property
    def passed(self) -> tuple[Value, ...]:
        return tuple(op.operands[number] for op, number in self.sources)


def channels(op: Operation) -> list[Channel]:
    ends = [block.terminator for block in op.blocks()]
    if op.has(Trait.LOOP):
        first = len(op.operands) - len(op.results)
        return [
            Channel([(op, first + i), (ends[0], i)], [each.argument, each.result])
            for i, each in enumerate(carried(op))
        ]
    if op.name == "scf.while":
        before, after = (block.arguments for block in op.blocks())
        return [
            *(Channel([(op, i), (ends[1], i)], [value]) for i, value in enumerate(before)),
            *(Channel([(ends[0], 1 + i)], [v, op.results[i]]) for i, v in enumerate(after)),
        ]
    return [Channel([(end, i) for end in ends], [value]) for i, value in enumerate(op.results)]


def drop_channels(op: Operation, dropped: Sequence[Channel], edit: Rewriter) -> None:
    sources = {source for each in dropped for source in each.sources}
    gone = {value for each in dropped for value in each.receivers}

    def kept_operands(user: Operation) -> list[Value]:
        return [value for i, value in enumerate(user.operands) if (user, i) not in sources]

    operands, attrs = kept_operands(op), dict(op.attrs)
    if isinstance(sizes := attrs.get(SEGMENTS), IntArray):  # the initial values come last
        attrs[SEGMENTS] = IntArray(
            (*sizes.values[:-1], len(operands) - sum(sizes.values[:-1])), I32
        )
    edit.update(op, operands, attrs, [value for value in op.results if value not in gone])
    for block in op.blocks():
        if not gone.isdisjoint(block.arguments):
            edit.set(block, "arguments", tuple(v for v in block.arguments if v not in gone))
            edit.set(block, "header", None)
        edit.give(block.terminator, kept_operands(block.terminator))
