"""Tidies regions of several blocks, as the greedy driver does between sweeps."""

from collections import defaultdict
from collections.abc import Hashable, Iterator

from irkit.ir.attributes import IntArray
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.effects import must_stay
from irkit.ir.signature import SEGMENTS
from irkit.ir.structure import passed_values, reachable_blocks, successors_of
from irkit.ir.types import I32
from irkit.rewrite.names import derived
from irkit.rewrite.pattern import Rule
from irkit.rewrite.rewriter import Rewriter

_UNREACHABLE = Rule("EraseUnreachableBlock", "No branch leads here.", "eraseUnreachableBlocks")
_DEAD = Rule("EraseDeadCycle", "These block arguments lead to nothing that stays.", "runRegionDCE")
_MERGE = Rule(
    "MergeBlocks",
    "Two blocks do the same, so one serves, with an argument wherever they differ.",
    "mergeIdenticalBlocks",
)
_REDUNDANT = Rule(
    "DropBlockArgument", "The block argument always gets one value.", "dropRedundantArguments"
)

Edge = tuple[Operation, int]  # a branch, and the number of one of its successors


def erase_unreachable_blocks(region: Region, edit: Rewriter) -> None:
    reachable = set(reachable_blocks(region))
    dead = [block for block in region.blocks if block not in reachable]
    if dead and dead[0].first:
        edit.begin(_UNREACHABLE, dead[0].first)
        for block in dead:
            edit.erase_block(block)


def simplify_blocks(region: Region, edit: Rewriter) -> None:
    _erase_dead_arguments(region, edit)
    _merge_identical_blocks(region, edit)
    for block, edges in _incoming(region).items():
        for argument in reversed(block.arguments):
            received = set(_received(argument, edges))
            if len(received) == 1 and argument not in received:
                edit.begin(_REDUNDANT, edges[0][0])
                edit.replace_uses(argument, received.pop())
                _drop(argument, block, edges, edit)


def _incoming(region: Region) -> dict[Block, list[Edge]]:
    """The edges into each block that only typed branches lead to."""
    edges: defaultdict[Block, list[Edge]] = defaultdict(list)
    for branch in (block.last for block in region.blocks if block.last):
        for number, successor in enumerate(branch.successors):
            edges[successor].append((branch, number))
    return {block: into for block, into in edges.items() if all(op.definition for op, _ in into)}


def _received(argument: Value, edges: list[Edge]) -> Iterator[Value]:
    assert isinstance(argument.owner, Block)
    position = argument.owner.arguments.index(argument)
    return (passed_values(branch)[number][position] for branch, number in edges)


def _own_operands(op: Operation) -> tuple[Value, ...]:
    passed = sum(map(len, passed_values(op))) if op.successors and op.definition else 0
    return op.operands[: len(op.operands) - passed]


def _repass(branch: Operation, number: int, values: tuple[Value, ...], edit: Rewriter) -> None:
    own, passed = _own_operands(branch), passed_values(branch)
    passed[number] = values
    attrs = dict(branch.attrs)
    if SEGMENTS in attrs:
        attrs[SEGMENTS] = IntArray((len(own), *map(len, passed)), I32)
    edit.update(branch, [*own, *(value for group in passed for value in group)], attrs)
    edit.set(branch, "spelling", None)


def _drop(argument: Value, block: Block, edges: list[Edge], edit: Rewriter) -> None:
    position = block.arguments.index(argument)
    for branch, number in edges:
        values = passed_values(branch)[number]
        _repass(branch, number, values[:position] + values[position + 1 :], edit)
    edit.set(block, "arguments", block.arguments[:position] + block.arguments[position + 1 :])
    edit.set(block, "header", None)


def _erase_dead_arguments(region: Region, edit: Rewriter) -> None:
    incoming = _incoming(region)
    ops = [op for block in region.blocks for op in block]
    here = set(ops)
    live: set[Operation | Value] = set()
    pending: list[Operation | Value] = [op for op in ops if must_stay(op)]
    while pending:
        if (item := pending.pop()) not in live:
            live.add(item)
            if isinstance(item, Operation):
                pending += _own_operands(item)
                pending += (value for op in item.walk() for value in op.operands)
            elif isinstance(item.owner, Operation):
                pending += [item.owner] if item.owner in here else []
            elif item.owner in incoming:
                pending += _received(item, incoming[item.owner])
    dead = [(value, block) for block in incoming for value in block.arguments if value not in live]
    if dead:
        edit.begin(_DEAD, incoming[dead[0][1]][0][0])
        for argument, block in dead:
            _drop(argument, block, incoming[block], edit)
        for op in reversed([op for op in ops if op not in live]):
            edit.erase(op)


def _outline(block: Block) -> Hashable:
    """Equal for blocks that differ only in which values they take from outside; else unique."""
    defined = [*block.arguments, *(result for op in block for result in op.results)]
    escapes = any(user.block is not block for value in defined for user, _ in value.uses)
    if escapes or any(op.regions for op in block):
        return block
    numbers = {value: number for number, value in enumerate(defined)}
    ops = (
        (
            op.name,
            op.definition or op.spelling,
            frozenset(op.attrs.items()),
            *((numbers.get(operand), operand.type) for operand in op.operands),
        )
        for op in block
    )
    return successors_of(block), tuple(value.type for value in defined), tuple(ops)


def _merge_identical_blocks(region: Region, edit: Rewriter) -> None:
    incoming = _incoming(region)
    groups: defaultdict[Hashable, list[Block]] = defaultdict(list)
    for block in region.blocks:
        if block in incoming:
            groups[_outline(block)].append(block)
    for group in groups.values():
        if len(group) > 1:
            _merge(group, incoming, edit)
            return  # the edges have changed; the next sweep goes on


def _merge(group: list[Block], incoming: dict[Block, list[Edge]], edit: Rewriter) -> None:
    leader = group[0]
    edit.begin(_MERGE, leader.terminator)
    # For each set of differing values, one for each block, the argument that takes their place.
    arguments: dict[tuple[Value, ...], Value] = {}
    for ops in zip(*group, strict=True):
        operands = []
        for values in zip(*(op.operands for op in ops), strict=True):
            first = values[0]
            inside = leader in (first.owner, first.op and first.op.block)
            if not inside and len(set(values)) > 1 and values not in arguments:
                arguments[values] = edit.new_value(first.type, leader, derived(first.name, "in"))
            operands.append(arguments.get(values, first))
        edit.update(ops[0], operands)
    edit.set(leader, "arguments", (*leader.arguments, *arguments.values()))
    edit.set(leader, "header", None)
    for position, block in enumerate(group):
        added = [values[position] for values in arguments]
        for branch, number in incoming[block]:
            _repass(branch, number, (*passed_values(branch)[number], *added), edit)
            successors = (*branch.successors[:number], leader, *branch.successors[number + 1 :])
            edit.set(branch, "successors", successors)
    for block in group[1:]:
        edit.erase_block(block)
