"""Whether a read gives the same data if it runs later."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property

from irkit.dialects.hardware import MOST_VSCALE
from irkit.dialects.vector.transfer_folds import are_disjoint
from irkit.dialects.vector.transfers import WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.effects import allocation_of, effect_of
from irkit.ir.registry import Effect, Trait
from irkit.ir.types import MemRefType, ScalarType, ShapedType

_REPEATING = ("scf.while", "scf.parallel", "scf.forall")

Origins = Callable[[Value], set[object]]


def identity_of(buffer: Value) -> object:
    """What all views of one allocation or global have in common."""
    allocation = allocation_of(buffer)
    symbol = allocation.defined_by("memref.get_global")
    return symbol.attrs["name"] if symbol else allocation


class Writers:
    """The ops that may write each buffer. Buffers overlap only if they share an origin."""

    def __init__(
        self, root: Operation, origins_of: Origins = lambda buffer: {identity_of(buffer)}
    ) -> None:
        self._root, self._origins_of = root, origins_of

    def _written_by(self, op: Operation) -> set[object]:
        return {origin for buffer in written(op) for origin in self._origins_of(buffer)}

    @cached_property
    def _written_anywhere(self) -> set[object]:
        return {origin for op in self._root.walk() for origin in self._written_by(op)}

    def between(self, read: Operation, later: Operation) -> Operation | None:
        """An op that may write what `read` reads, after `read` and before `later`."""
        source = Transfer(read)
        origins = self._origins_of(source.base)
        if origins.isdisjoint(self._written_anywhere):
            return None
        for op in ops_between(read, later):
            if origins & self._written_by(op):
                same_view = op.is_a(WRITE) and op.operand("base") is source.base
                if not (same_view and are_disjoint(Transfer(op), source, MOST_VSCALE)):
                    return op
        return None


def written(op: Operation) -> list[Value]:
    effect = effect_of(op)
    if effect is Effect.WRITE and op.definition and "base" in op.definition.operands.positions:
        return [op.operand("base")]
    buffers = [value for value in op.operands if isinstance(value.type, MemRefType)]
    if op.definition:
        return buffers if effect is Effect.UNKNOWN else []
    # A guess: an op that makes data of one buffer only reads it, and a destination comes last.
    gives_data = any(isinstance(result.type, ShapedType | ScalarType) for result in op.results)
    return [] if gives_data and len(buffers) < 2 else buffers[-1:]


def ops_between(first: Operation, last: Operation) -> Iterator[Operation]:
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
