"""Orders and scopes: how ops and blocks stand to each other."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from typing import NamedTuple, TypeVar

from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.registry import Trait
from irkit.ir.types import FunctionType

N = TypeVar("N", bound=Hashable)


def successors_of(block: Block) -> tuple[Block, ...]:
    return block.last.successors if block.last else ()


def reachable_blocks(region: Region, avoiding: Block | None = None) -> list[Block]:
    """The blocks that control can reach, each after those that dominate it."""
    if not region.blocks or region.blocks[0] is avoiding:
        return []
    return reverse_postorder(
        region.blocks[0], lambda block: (s for s in successors_of(block) if s is not avoiding)
    )


def reverse_postorder(entry: N, successors: Callable[[N], Iterable[N]]) -> list[N]:
    seen, finished, stack = {entry}, [], [(entry, iter(successors(entry)))]
    while stack:
        if successor := next((node for node in stack[-1][1] if node not in seen), None):
            seen.add(successor)
            stack.append((successor, iter(successors(successor))))
        else:
            finished.append(stack.pop()[0])
    return finished[::-1]


def producers_first(parent: Operation) -> Iterator[Operation]:
    """Nested ops, with definitions before their uses and loops before their bodies."""
    for region in parent.regions:
        for block in dict.fromkeys([*reachable_blocks(region), *region.blocks]):
            for op in block:
                yield op
                if op.regions:
                    yield from producers_first(op)


def innermost_first(parent: Operation) -> Iterator[Operation]:
    """Nested ops in the order of the text, but each after those in its regions."""
    for op in parent.children():
        if op.regions:
            yield from innermost_first(op)
        yield op


def isolated_region(block: Block) -> Region:
    """The nearest region around `block` that might see no value from outside."""
    while True:
        parent = block.region.parent
        if parent.block is None or parent.definition is None or parent.has(Trait.ISOLATED):
            return block.region
        block = parent.block


def function_of(op: Operation) -> str:
    """The name of the nearest named op around `op`, or "" if there is none."""
    for parent in op.ancestors():
        if symbol := parent.symbol:
            return symbol
    return ""


def values_of(op: Operation) -> Iterator[Value]:
    """The results of `op` and the arguments of its blocks."""
    yield from op.results
    for block in op.blocks():
        yield from block.arguments


def signature_of(op: Operation) -> FunctionType:
    return FunctionType(tuple(v.type for v in op.operands), tuple(v.type for v in op.results))


def definer_of(value: Value) -> Operation:
    """The op that has `value` as a result or as a block argument."""
    owner = value.owner
    return owner if isinstance(owner, Operation) else owner.region.parent


class Carried(NamedTuple):
    """One value that a loop carries: before the loop, inside it and after it."""

    initial: Value
    argument: Value
    result: Value


def carried(loop: Operation) -> list[Carried]:
    size = len(loop.results)
    if not size:
        return []
    return list(map(Carried, loop.operands[-size:], loop.body.arguments[-size:], loop.results))


def carried_by_use(user: Operation, number: int) -> tuple[Value, ...]:
    """The argument and result that an operand of a loop, or of its terminator, becomes."""
    loop = user.parent if user.has(Trait.TERMINATOR) else user
    if loop is None or not loop.has(Trait.LOOP):
        return ()
    position = number - (len(user.operands) - len(loop.results))
    return carried(loop)[position][1:] if position >= 0 else ()


def passed_values(branch: Operation) -> list[tuple[Value, ...]]:
    """What a typed branch passes to each successor: its last operand groups, one for each."""
    assert branch.definition
    groups = branch.definition.operands.groups[-len(branch.successors) :]
    return [branch.group(group.name) for group in groups]


def scope_of(op: Operation) -> Operation:
    """The function or `gpu.launch` that runs `op`."""
    around = [op, *op.ancestors()][1:]
    found = (each for each in around if each.has(Trait.ISOLATED) or each.is_a("gpu.launch"))
    return next(found, around[-1])


def outermost_in(block: Block, op: Operation) -> Operation | None:
    """The op of `block` that is `op` or holds it."""
    return next((each for each in (op, *op.ancestors()) if each.block is block), None)
