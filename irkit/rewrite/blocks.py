"""Tidies regions of several blocks, as the greedy driver does between sweeps."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from irkit.ir.attributes import IntArray
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.signature import SEGMENTS
from irkit.ir.structure import passed_values, reachable_blocks
from irkit.ir.types import I32
from irkit.rewrite.pattern import Rule
from irkit.rewrite.rewriter import Rewriter

_UNREACHABLE = Rule("EraseUnreachableBlock", "No branch leads here.", "eraseUnreachableBlocks")
_ARGUMENT = Rule(
    "DropBlockArgument",
    "The block argument is unused, or always receives the same value.",
    "simplifyRegions",
)

Edge = tuple[Operation, int]


def erase_unreachable_blocks(region: Region, edit: Rewriter) -> None:
    reachable = set(reachable_blocks(region))
    dead = [block for block in region.blocks if block not in reachable]
    if dead and dead[0].first:
        edit.begin(_UNREACHABLE, dead[0].first)
        for block in dead:
            edit.erase_block(block)


def drop_needless_arguments(region: Region, edit: Rewriter) -> None:
    edges: defaultdict[Block, list[Edge]] = defaultdict(list)
    for branch in (block.last for block in region.blocks if block.last):
        for number, successor in enumerate(branch.successors):
            edges[successor].append((branch, number))
    for block, incoming in edges.items():
        if not all(branch.definition for branch, _ in incoming):
            continue
        for position, argument in reversed(list(enumerate(block.arguments))):
            received = {passed_values(branch)[number][position] for branch, number in incoming}
            only_circles = all(_passes_to(use, argument, edges[block]) for use in argument.uses)
            if only_circles or (len(received) == 1 and argument not in received):
                edit.begin(_ARGUMENT, incoming[0][0])
                if not only_circles:
                    edit.replace_uses(argument, received.pop())
                _drop(block, position, incoming, edit)


def _passes_to(use: tuple[Operation, int], argument: Value, incoming: Sequence[Edge]) -> bool:
    """Whether this use only hands `argument` back to itself."""
    assert isinstance(argument.owner, Block)
    position = argument.owner.arguments.index(argument)
    return any(
        use
        == (branch, len(branch.operands) - sum(map(len, passed_values(branch)[number:])) + position)
        for branch, number in incoming
    )


def _drop(block: Block, position: int, incoming: Sequence[Edge], edit: Rewriter) -> None:
    for branch, number in incoming:
        passed = [list(values) for values in passed_values(branch)]
        own = branch.operands[: len(branch.operands) - sum(map(len, passed))]
        del passed[number][position]
        attrs = dict(branch.attrs)
        if SEGMENTS in attrs:
            attrs[SEGMENTS] = IntArray((len(own), *map(len, passed)), I32)
        edit.update(branch, [*own, *(value for values in passed for value in values)], attrs)
    edit.set(block, "arguments", block.arguments[:position] + block.arguments[position + 1 :])
    edit.set(block, "header", None)
