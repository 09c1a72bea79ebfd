"""`--cse`: of two ops that must give the same results, the later one goes."""

from collections import ChainMap
from collections.abc import Hashable

from irkit.ir.core import Block, Operation, Value
from irkit.ir.effects import effect_of, must_stay
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import reachable_blocks
from irkit.rewrite.pattern import Rule
from irkit.rewrite.rewriter import Rewriter

_MERGE = Rule("MergeDuplicate", "An earlier op gives the same results.", "CSEDriver")
_Known = ChainMap[Hashable, Operation]


def eliminate_common_subexpressions(edit: Rewriter) -> None:
    _visit_regions(edit.root, ChainMap(), edit)


def _visit_regions(op: Operation, known: _Known, edit: Rewriter) -> None:
    outer: _Known = ChainMap() if op.definition is None or op.has(Trait.ISOLATED) else known
    for region in op.regions:
        after: dict[Block, _Known] = {}
        without: dict[Block, set[Block]] = {}  # what control reaches if it avoids this block
        for block in reachable_blocks(region):
            # The blocks come in an order in which the last one that dominates is the nearest.
            still = (b for b in reversed(after) if block not in without[b])
            dominator = next(still, None)
            without[block] = set(reachable_blocks(region, block))
            after[block] = (after[dominator] if dominator else outer).new_child()
            _visit_block(block, after[block], edit)


def _visit_block(block: Block, known: _Known, edit: Rewriter) -> None:
    reads: dict[Hashable, Operation] = {}  # in this block, since the last write
    for op in list(block):
        _visit_regions(op, known, edit)
        if must_stay(op):
            reads.clear()
            continue
        if not all(inner.definition for inner in (op, *op.walk())):
            continue  # what an opaque op's text says is not among its attributes
        effects = {effect_of(inner) for inner in (op, *op.walk())}
        if Effect.ALLOCATE in effects or any(len(region.blocks) > 1 for region in op.regions):
            continue
        earlier = (reads if Effect.READ in effects else known).setdefault(_key(op, {}), op)
        if earlier is not op:
            edit.begin(_MERGE, op)
            edit.replace(op, earlier.results)


def _key(op: Operation, inner: dict[Value, int]) -> Hashable:
    """What `op` computes. Values from its own regions count by their position."""
    operands = tuple(inner.get(value, value) for value in op.operands)
    blocks = []
    for block in op.blocks():
        keys: list[Hashable] = []
        for value in block.arguments:
            inner[value] = len(inner)
        for child in block:
            keys.append(_key(child, inner))
            for value in child.results:
                inner[value] = len(inner)
        blocks.append(tuple(keys))
    return (
        op.name,
        frozenset(operands) if op.has(Trait.COMMUTATIVE) else operands,
        frozenset(op.attrs.items()),
        tuple(result.type for result in op.results),
        tuple(blocks),
    )
