"""The ways between the blocks of a region."""

from collections.abc import Iterator, Sequence

from irkit.analysis.reachability import search
from irkit.ir.core import Block, Operation, Value
from irkit.ir.structure import passed_values, successors_of


def passed_to(block: Block) -> Iterator[tuple[Operation, Sequence[Value]]]:
    for branch in (each.last for each in block.region.blocks):
        if branch and branch.is_a("cf.br", "cf.cond_br"):
            ways = zip(branch.successors, passed_values(branch), strict=True)
            yield from ((branch, values) for successor, values in ways if successor is block)


def deciding_branches(block: Block) -> Iterator[Operation]:
    """The `cf` branches with one way that must lead to `block`, and another that need not."""
    blocks = block.region.blocks
    before: dict[Block, list[Block]] = {each: [] for each in blocks}
    for each in blocks:
        for successor in successors_of(each):
            before[successor].append(each)
    exits = [each for each in blocks if each is not block and not successors_of(each)]
    can_avoid = search(exits, lambda each: (b for b in before[each] if b is not block))
    for each in blocks:
        ways = {successor in can_avoid for successor in successors_of(each)}
        if len(ways) == 2 and each.last and each.last.operands:
            yield each.last
