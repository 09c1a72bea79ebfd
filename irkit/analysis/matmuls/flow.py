"""Where the factors of a product come from, and where its sum goes."""

from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple, TypeVar

from irkit.analysis.aliasing import identity_of
from irkit.dialects.scf import loop_ranges
from irkit.dialects.vector.masks import masked_op
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import carried, carried_by_use, definer_of
from irkit.ir.types import I1, INDEX, IntegerType, MemRefType, TensorType, element_of

T = TypeVar("T")

_DIVISIONS = ("arith.divs", "arith.divu", "arith.floordiv", "index.div", "index.floordiv")
_REMAINDERS = ("arith.rems", "arith.remu", "index.rem")
_IDS = ("thread_id", "block_id", "global_id", "lane_id", "subgroup_id", "tid.", "ctaid.", ".id")
_LAUNCH_IDS = 6  # the first arguments of a `gpu.launch`


class Axis(NamedTuple):
    """A loop counter or an id. `digit` tells apart the quotient and the remainder of one."""

    counter: Hashable
    digit: str = ""


Axes = frozenset[Axis]
_NO_AXES: Axes = frozenset()


class Destination(NamedTuple):
    buffer: object  # None if the value is stored nowhere that irkit can follow
    axes: Axes  # along which the address varies


def base_of(op: Operation) -> Value | None:
    """The buffer or tensor that a typed op reads, writes or takes a view of."""
    has_base = op.definition and "base" in op.definition.operands.positions
    return op.operand("base") if has_base else None


def initial_of(value: Value) -> Value | None:
    """What a loop starts from, if `value` is an argument or a result that it carries."""
    loop = definer_of(value)
    if loop.has(Trait.LOOP) or loop.is_a("scf.forall"):
        return next((each.initial for each in carried(loop) if value in each[1:]), None)
    return None


def is_counter(value: Value) -> bool:
    """Whether it counts the steps of a loop, which may be made of branches."""
    block, loop = value.owner, definer_of(value)
    if not isinstance(block, Block) or not (value.type == INDEX or _is_integer(value)):
        return False
    if block is not block.region.blocks[0] or loop.name in ("affine.parallel", "scf.while"):
        return True
    return block.arguments.index(value) < (1 if loop.is_a("affine.for") else len(loop_ranges(loop)))


def _is_integer(value: Value) -> bool:
    return isinstance(value.type, IntegerType) and value.type != I1


def _own_axis(value: Value) -> Axis | None:
    op = definer_of(value)
    if value.op:
        is_id = not op.operands and any(word in op.name for word in _IDS)
        return Axis((op.name, op.attrs.get("dimension") or op.spelling)) if is_id else None
    is_id = op.is_a("gpu.launch") and value in op.body.arguments[:_LAUNCH_IDS]
    return Axis(value) if is_id or is_counter(value) else None


def _inputs(value: Value) -> list[Value]:
    """What `value` is computed from. A mask or a condition only selects, so it is left out."""
    if initial := initial_of(value):
        return [initial]
    if not (op := value.op):
        return []
    if op.definition and op.regions and not op.has(Trait.STRUCTURED) and not base_of(op):
        number = op.results.index(value)
        ends = (block.last for block in op.blocks() if block.last)
        return [each for end in ends for each in end.operands[number : number + 1]]
    return [each for each in op.operands if element_of(each.type) != I1]


def _digit(value: Value) -> str:
    op = definer_of(value)
    if op.is_a("affine.delinearize_index"):
        return str(op.results.index(value))
    if op.is_a("affine.apply"):
        return "".join(word[0] for word in ("floordiv", "mod") if word in str(op.attrs["map"]))
    return "f" if op.name.startswith(_DIVISIONS) else "m" if op.name.startswith(_REMAINDERS) else ""


def _passed(branch: Operation) -> dict[Value, int]:
    """For each argument of its successors, the operand that it passes: those come last."""
    arguments = [each for block in branch.successors for each in block.arguments]
    first = len(branch.operands) - len(arguments)
    return {each: first + number for number, each in enumerate(arguments)} if first >= 0 else {}


def _following(user: Operation, number: int) -> Value | None:
    """The value that an operand goes on in."""
    if user.successors:
        return next((each for each, given in _passed(user).items() if given == number), None)
    if user.has(Trait.TERMINATOR):
        results = user.parent.results if user.parent else ()
        return results[number] if number < len(results) else None
    if user.has(Trait.LOOP):
        value = user.operands[number]
        return next((each.argument for each in carried(user) if each.initial is value), None)
    return user.results[0] if user.results else None


def _memoized(
    start: Value,
    known: dict[Value, T],
    needs: Callable[[Value], Iterable[Value]],
    compute: Callable[[Value], T],
    meanwhile: T,
) -> T:
    """From a stack, since unrolled code has chains too long for recursion."""
    pending = [(start, False)]
    while pending:
        value, is_ready = pending.pop()
        if is_ready:
            known[value] = compute(value)
        elif value not in known:
            known[value] = meanwhile  # which ends a cycle
            pending += [(value, True), *((each, False) for each in needs(value))]
    return known[start]


class ValueFlow:
    """Each answer is kept, so all of them together take linear time."""

    def __init__(self) -> None:
        self.sums: set[Value | None] = set()  # the results of the products
        self._used: dict[Value, bool] = {}
        self._branches: dict[Region, dict[Value, list[Value]]] = {}
        self._axes: dict[Value, Axes] = {}
        self._sources: dict[Value, tuple[object, int]] = {}
        self._destinations: dict[Value, Destination] = {}

    def is_used(self, start: Value) -> bool:
        """Whether it reaches memory, a return or any op that may have an effect."""
        came_from: dict[Value, Value | None] = {start: None}
        queue = [start]
        for value in queue:
            known = self._used.get(value)
            if known or (known is None and any(_has_effect(user) for user, _ in value.uses)):
                step: Value | None = value
                while step:
                    self._used[step], step = True, came_from[step]
                return True
            for user, number in value.uses if known is None else ():
                onward = carried_by_use(user, number) or _results_through(user)
                fresh = [each for each in onward if each not in came_from]
                came_from |= dict.fromkeys(fresh, value)
                queue += fresh
        self._used |= dict.fromkeys(queue, False)
        return False

    def axes_of(self, *values: Value) -> Axes:
        """The loops and ids along which any of `values` varies."""
        each = (_memoized(v, self._axes, _inputs, self._own_axes, _NO_AXES) for v in values)
        return _NO_AXES.union(*each)

    def _own_axes(self, value: Value) -> Axes:
        if axis := _own_axis(value):
            return frozenset([axis])
        axes = _NO_AXES.union(*map(self._axes.__getitem__, _inputs(value)))
        if axes and (digit := _digit(value)):
            return frozenset(Axis(axis.counter, (axis.digit + digit)[:4]) for axis in axes)
        return axes

    def _data_input(self, value: Value) -> Value | None:
        """What gives `value` its data: of several inputs, the first that is no constant."""
        if value.op and (base := base_of(value.op)):
            return base
        inputs, owner, loop = _inputs(value), value.owner, definer_of(value)
        if loop.has(Trait.LOOP) and value.op:  # it may fill a vector element by element
            inputs.append(loop.body.terminator.operands[loop.results.index(value)])
        elif isinstance(owner, Block) and owner is not owner.region.blocks[0]:
            inputs = self._branch_inputs(owner.region).get(value, [])[::-1]
        data = (each for each in inputs if each.type != INDEX)
        return next((each for each in data if not definer_of(each).has(Trait.CONSTANT)), None)

    def _branch_inputs(self, region: Region) -> dict[Value, list[Value]]:
        if region not in self._branches:
            inputs = self._branches[region] = {}
            for branch in filter(None, (block.last for block in region.blocks)):
                for argument, number in _passed(branch).items():
                    inputs.setdefault(argument, []).append(branch.operands[number])
        return self._branches[region]

    def source_of(self, value: Value) -> tuple[object, int]:
        """The buffer or argument that its data comes from, and the products on the way."""

        def compute(value: Value) -> tuple[object, int]:
            before = self._data_input(value)
            source, depth = self._sources[before] if before else (identity_of(value), 0)
            is_sum = value in self.sums and not isinstance(value.type, MemRefType)
            return source, depth + 1 if is_sum else depth

        def needs(value: Value) -> Iterable[Value]:
            return filter(None, [self._data_input(value)])

        return _memoized(value, self._sources, needs, compute, (None, 0))

    def destination_of(self, value: Value | None) -> Destination:
        """Where a sum is stored. A buffer is its own destination."""
        nowhere = Destination(None, _NO_AXES)
        if value is None:
            return nowhere
        if isinstance(value.type, MemRefType):
            return Destination(self.source_of(value)[0], self.axes_of(value))

        def needs(value: Value) -> Iterable[Value]:
            use = _first_use(value)
            return filter(None, [use and _following(*use)])

        def compute(value: Value) -> Destination:
            if not (use := _first_use(value)):
                return nowhere
            user, later = use[0], _following(*use)
            onward = self._destinations[later] if later else nowhere
            base = base_of(user)
            if base is None or base is value:
                is_opaque_store = not (user.definition or user.results or user.successors)
                others = (each for each in user.operands if each is not value)
                return Destination(None, self.axes_of(*others)) if is_opaque_store else onward
            indices = (each for each in user.operands if each.type == INDEX)
            axes = self.axes_of(base, *indices)
            is_tensor = isinstance(base.type, TensorType)
            return Destination(self.source_of(base)[0], axes | onward.axes if is_tensor else axes)

        return _memoized(value, self._destinations, needs, compute, nowhere)


def _has_effect(user: Operation) -> bool:
    if user.has(Trait.TERMINATOR):
        return not (user.parent and user.parent.is_a("scf.for", "affine.for", "vector.mask"))
    if user.has(Trait.LOOP):
        return False
    return (
        bool(user.regions) or not user.results or effect_of(user) in (Effect.WRITE, Effect.UNKNOWN)
    )


def _results_through(user: Operation) -> tuple[Value, ...]:
    return user.parent.results if user.has(Trait.TERMINATOR) and user.parent else user.results


def _first_use(value: Value) -> tuple[Operation, int] | None:
    """Of several uses, a store comes before all others."""
    uses = [use for use in value.uses if not use[0].is_a("tensor.dim")]
    return next((use for use in uses if base_of(use[0])), uses[0] if uses else None)


def unmasked(value: Value) -> Value:
    """The result inside a `vector.mask`, or else `value`."""
    inner = masked_op(value.op)
    return inner.result if inner and inner.results else value
