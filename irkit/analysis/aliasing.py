"""Which buffers may be the same memory, and whether a read gives the same data if it runs later."""

from collections.abc import Iterator
from functools import cached_property

from irkit.analysis.bounds import never_overlap
from irkit.analysis.calls import Calls
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.reachability import search
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.attributes import Array
from irkit.ir.core import Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import definer_of
from irkit.ir.types import FunctionType, MemRefType, ScalarType, ShapedType

_REPEATING = ("scf.while", "scf.parallel", "scf.forall")


def allocation_of(buffer: Value) -> Value:
    """The buffer that `buffer` is a view of."""
    seen = {buffer}
    while buffer.op and buffer.op.has(Trait.VIEW) and buffer.op.operands[0] not in seen:
        buffer = buffer.op.operands[0]
        seen.add(buffer)
    return buffer


def identity_of(buffer: Value) -> object:
    """What all views of one allocation or global have in common."""
    allocation = allocation_of(buffer)
    symbol = allocation.defined_by("memref.get_global")
    return symbol.attrs["name"] if symbol else allocation


class Aliasing:
    """Buffers overlap only if they share an origin. Arguments do so only through a call."""

    def __init__(
        self, root: Operation, calls: Calls | None = None, for_any_caller: bool = False
    ) -> None:
        """Pass the module's `calls` if `root` is only a function of it.

        With `for_any_caller`, the arguments of a function that the module does not call overlap
        too, if they have one element type and memory space, and lack `llvm.noalias`.
        """
        self._root, self._calls, self._for_any_caller = root, calls, for_any_caller
        self._indices = IndexAnalysis()

    @cached_property
    def calls(self) -> Calls:
        return self._calls or Calls(self._root)

    def origins_of(self, buffer: Value) -> set[object]:
        """The allocations, globals and arguments that `buffer` may be a view of."""
        buffers = search([allocation_of(buffer)], self._sources)
        passed = (each.type_as(MemRefType) for each in buffers if self._may_be_passed_twice(each))
        return {*map(identity_of, buffers), *((type.element, type.space) for type in passed)}

    def _may_be_passed_twice(self, buffer: Value) -> bool:
        function = definer_of(buffer)
        if not self._for_any_caller or buffer.op or not isinstance(buffer.type, MemRefType):
            return False
        signature = function.attrs.get("function_type")
        inputs = len(signature.inputs) if isinstance(signature, FunctionType) else 0
        if buffer not in function.body.arguments[:inputs] or self.calls.to(function):
            return False
        position, attributes = (
            function.body.arguments.index(buffer),
            function.attrs.get("arg_attrs"),
        )
        own = attributes.items[position : position + 1] if isinstance(attributes, Array) else ()
        return "llvm.noalias" not in "".join(map(str, own))

    def may_alias(self, one: Value, other: Value) -> bool:
        return not self.origins_of(one).isdisjoint(self.origins_of(other))

    def _sources(self, buffer: Value) -> Iterator[Value]:
        op = definer_of(buffer)
        if buffer.op is None and op.symbol and buffer in op.body.arguments:
            position = op.body.arguments.index(buffer)
            passed = (
                call.group("values") if call.attrs.get("kernel") else call.operands
                for call in self.calls.to(op)
            )
            given = [value for values in passed for value in values[position : position + 1]]
        else:  # a select, a branch, a loop or a call may hand on any buffer that it is given
            ends = (block.last for block in op.blocks() if block.last)
            given = [value for each in (op, *ends) for value in each.operands]
        return (allocation_of(value) for value in given if isinstance(value.type, MemRefType))

    def _written_by(self, op: Operation) -> set[object]:
        return {origin for buffer in written(op) for origin in self.origins_of(buffer)}

    @cached_property
    def _written_anywhere(self) -> set[object]:
        return {origin for op in self._root.walk() for origin in self._written_by(op)}

    def writer_between(self, read: Operation, later: Operation) -> Operation | None:
        """An op that may write what `read` reads, after `read` and before `later`."""
        source = Transfer(read)
        origins = self.origins_of(source.base)
        if origins.isdisjoint(self._written_anywhere):
            return None
        for op in ops_between(read, later):
            if origins & self._written_by(op):
                write = Transfer.of(op)
                if not (write and never_overlap(self._indices, write, source)):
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
