"""Whether a read gives the same data if it runs later."""

from __future__ import annotations

from collections.abc import Iterator

from irkit.dialects.vector.transfer_folds import are_disjoint
from irkit.dialects.vector.transfers import WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.effects import allocation_of, effect_of
from irkit.ir.registry import Effect, Trait
from irkit.ir.types import MemRefType

_REPEATING = ("scf.while", "scf.parallel", "scf.forall")


def overwriter(read: Operation, later: Operation) -> Operation | None:
    """An op that may write what `read` reads, after `read` and before `later`.

    Different function arguments and allocations are taken not to overlap.
    """
    source = Transfer(read)
    if not isinstance(source.base.type, MemRefType):
        return None
    buffer = _identity(source.base)
    for op in _between(read, later):
        if any(_identity(written) == buffer for written in _written(op)):
            same_view = op.is_a(WRITE) and op.operand("base") is source.base
            if not (same_view and are_disjoint(Transfer(op), source)):
                return op
    return None


def _identity(buffer: Value) -> object:
    allocation = allocation_of(buffer)
    symbol = allocation.defined_by("memref.get_global")
    return symbol.attrs["name"] if symbol else allocation


def _written(op: Operation) -> Iterator[Value]:
    effect = effect_of(op)
    if effect is Effect.WRITE and op.definition and "base" in op.definition.operands.positions:
        yield op.operand("base")
    elif effect is Effect.UNKNOWN and not op.results:
        yield from (value for value in op.operands if isinstance(value.type, MemRefType))


def _between(first: Operation, last: Operation) -> Iterator[Operation]:
    """The ops that can run after `first` and before `last`, which uses what `first` gives."""
    for op in (last, *last.ancestors()):
        if op is not last and (op.has(Trait.LOOP) or op.is_a(*_REPEATING)):
            yield from op.walk()
        earlier = op.previous
        while earlier and earlier is not first:
            yield from (earlier, *earlier.walk())
            earlier = earlier.previous
        if earlier:
            return
        if op.block and first.block and op.block.region is first.block.region:
            break
    following = first.next
    while following:
        yield from (following, *following.walk())
        following = following.next
