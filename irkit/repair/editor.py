"""A rewriter for text that people go on working with: few new lines, and no comment lost."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager

from irkit.dialects.arith.ops import INTEGER_PREDICATES
from irkit.dialects.constants import constant, integer_of
from irkit.dialects.vector.transfers import READ, WRITE, flags_attribute
from irkit.ir.affine import AffineMap, Dim, Expr, Symbol, substitute
from irkit.ir.attributes import Dense, IntArray, Number, String, to_bits
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Block, Operation, Value
from irkit.ir.effects import is_dead
from irkit.ir.registry import Trait
from irkit.ir.signature import SEGMENTS
from irkit.ir.structure import carried, outermost_in, scope_of
from irkit.ir.types import I1, I32, INDEX, MemRefType, VectorType, shape_of
from irkit.ir.written import IMPLICIT
from irkit.rewrite.build import emit, grouped
from irkit.rewrite.rewriter import Rewriter

Index = Value | int
Use = tuple[Operation, int]

_PROLOGUE = ("gpu.lane_id", "gpu.thread_id", "gpu.block_dim", "memref.get_global", "vector.vscale")


def first_after(value: Value) -> Operation:
    """The first op that can use `value`."""
    following = value.owner.first if isinstance(value.owner, Block) else value.owner.next
    assert following
    return following


class Editor(Rewriter):
    def __init__(self, root: Operation) -> None:
        super().__init__(root)
        self._suspects: list[Operation] = []
        self._heirs: dict[Value, Value] = {}

    @property
    def point(self) -> Operation:
        """The op before which new ops go."""
        point = self._point or self.changes[-1].op
        assert isinstance(point, Operation)
        return point

    # --- Values that a function needs only once

    def shared(self, op: Operation, name: str) -> Value:
        """The result of `op`, whose operands are shared too, at the top of the function."""
        entry = scope_of(self.point).body
        limit, anchor = outermost_in(entry, self.point), entry.first
        while anchor and anchor is not limit and _is_prologue(anchor):
            same = (anchor.name, anchor.operands, anchor.attrs) == (op.name, op.operands, op.attrs)
            if (
                same
                and not op.is_a("memref.alloca")
                and anchor.result.type == op.result.type
                and anchor.result.name
            ):
                return anchor.result
            anchor = anchor.next
        assert anchor
        return self.insert_above(op, anchor, name).result

    def insert_above(self, op: Operation, anchor: Operation, name: str = "%v") -> Operation:
        """Insert before `anchor`, which keeps the comments above it."""
        above = anchor.margin.above
        with self.at(anchor):
            self.insert(op, name)
        self.set(op, "margin", op.margin._replace(above=""))
        self.set(anchor, "margin", anchor.margin._replace(above=above))
        return op

    def index(self, index: Index) -> Value:
        if isinstance(index, Value):
            return index
        return self.shared(constant(Number.of(index, INDEX), INDEX), f"%c{index}")

    def scalar(self, value: Attribute, type: Type, name: str) -> Value:
        return self.shared(constant(value, type), name)

    def zero(self, type: Type) -> Value:
        return self.scalar(Number(0, type), type, f"%zero_{type}")

    # --- Common ops

    def splat(self, number: float, type: VectorType, name: str) -> Value:
        value = Dense((to_bits(number, type.element),), type)
        return self.insert(constant(value, type), name).result

    def affine(self, expr: Expr, operands: Sequence[Index], name: str) -> Value:
        """`expr`, where dimension i stands for operand i. Emits an op only if it must."""
        used: list[Value] = []

        def put_in(variable: Dim | Symbol) -> Expr:
            operand = operands[variable.position]
            if (number := integer_of(operand)) is not None:
                return number
            assert isinstance(operand, Value)
            used.extend([operand] * (operand not in used))
            return Dim(used.index(operand))

        expr = substitute(expr, put_in)
        if isinstance(expr, int | Dim):
            return self.index(expr) if isinstance(expr, int) else used[expr.position]
        attrs = {"map": AffineMap(len(used), 0, (expr,))}
        return emit(self, "affine.apply", used, INDEX, name, attrs)

    def size(self, buffer: Value, dim: int) -> Index:
        size = shape_of(buffer.type)[dim]
        if size is not None:
            return size
        dialect = "memref" if isinstance(buffer.type, MemRefType) else "tensor"
        return emit(self, f"{dialect}.dim", [buffer, self.index(dim)], INDEX, "%size")

    def compare(self, predicate: str, left: Index, right: Index, name: str) -> Value:
        attrs = {"predicate": Number.of(INTEGER_PREDICATES.index(predicate))}
        return emit(self, "arith.cmpi", [self.index(left), self.index(right)], I1, name, attrs)

    def require(self, condition: Value, message: str) -> None:
        self.insert(Operation("cf.assert", [condition], attrs={"msg": String(message)}))

    def all_of(self, conditions: Iterable[Value]) -> Value | None:
        """None if there is no condition but those that are constant and true."""
        result = None
        for each in conditions:
            if integer_of(each):
                self.suspect(each)
                continue
            result = emit(self, "arith.andi", [result, each], I1, "%live") if result else each
        return result

    def read(
        self,
        type: VectorType,
        base: Value,
        indices: Sequence[Value],
        name: str,
        map: AffineMap | None = None,
        in_bounds: Sequence[bool] = (),
        mask: Value | None = None,
        padding: Value | None = None,
    ) -> Value:
        attrs = _addressing(type, indices, map, in_bounds)
        padding = padding or self.zero(type.element)
        op = grouped(READ, [type], attrs, base=base, indices=indices, padding=padding, mask=mask)
        return self.insert(op, name).result

    def write(
        self,
        value: Value,
        base: Value,
        indices: Sequence[Value],
        map: AffineMap | None = None,
        in_bounds: Sequence[bool] = (),
        mask: Value | None = None,
    ) -> Operation:
        attrs = _addressing(value.type_as(VectorType), indices, map, in_bounds)
        return self.insert(
            grouped(WRITE, (), attrs, value=value, base=base, indices=indices, mask=mask)
        )

    def load(self, base: Value, indices: Sequence[Value], type: Type, name: str) -> Value:
        return emit(self, "memref.load", [base, *indices], type, name)

    def store(self, value: Value, base: Value, indices: Sequence[Value]) -> None:
        self.insert(Operation("memref.store", [value, base, *indices]))

    def like(self, op: Operation, operands: Sequence[Value], type: Type, name: str) -> Value:
        """A copy of `op` on other operands. It keeps the user's spelling if the types stay."""
        copy = Operation(op.name, operands, [type], op.attrs)
        if [v.type for v in (*operands, copy.result)] == [
            v.type for v in (*op.operands, op.result)
        ]:
            copy.spelling = op.spelling
        return self.insert(copy, name, op).result

    def region(self, op: Operation, *arguments: tuple[Type, str]) -> Operation:
        """Give `op` a region, and return its `scf.yield`."""
        end = Operation("scf.yield")
        with self.at(self.add_region(op, *arguments)):
            self.insert(end)
        self.set(end, "spelling", IMPLICIT)
        return end

    def give(self, end: Operation, values: Sequence[Value]) -> None:
        """Make the terminator `end` yield `values`."""
        self.update(end, values)
        if values and end.spelling == IMPLICIT:
            assert end.parent
            inner = end.previous.margin.gap if end.previous else ""
            gap = inner if "\n" in inner else f"{end.parent.margin.gap}  "
            self.set(end, "spelling", None)
            self.set(end, "margin", end.margin._replace(gap=gap))
        elif not values and not (end.margin.above.strip() or end.margin.after.strip()):
            assert end.parent
            if end.parent.is_a("scf.for", "scf.if", "affine.for") and not end.parent.spelling:
                self.set(end, "spelling", IMPLICIT)

    @contextmanager
    def loop(self, lower: Index, upper: Index, step: Index, name: str) -> Iterator[Value]:
        """Within this, ops go into a new `scf.for`. Gives its counter."""
        loop = self.insert(Operation("scf.for", list(map(self.index, (lower, upper, step)))))
        with self.at(self.region(loop, (INDEX, name))):
            yield loop.body.arguments[0]

    @contextmanager
    def only_if(self, condition: Value | None) -> Iterator[None]:
        point = self.point
        if condition:
            branch = self.insert(Operation("scf.if", [condition]))
            point = self.region(branch)
            self.add_region(branch)
            self.set(branch.regions[1], "blocks", ())
        with self.at(point):
            yield

    def guarded_load(
        self, live: Value | None, base: Value, indices: Sequence[Value], padding: Value, name: str
    ) -> Value:
        loaded = "%loaded" if live else name
        return self.either(
            live, lambda: self.load(base, indices, padding.type, loaded), padding, name
        )

    def either(
        self, condition: Value | None, build: Callable[[], Value], fallback: Value, name: str
    ) -> Value:
        """What `build` makes, which runs only if `condition` holds, or else `fallback`."""
        if condition is None:
            return build()
        branch = self.insert(Operation("scf.if", [condition], [fallback.type]), name)
        then, otherwise = self.region(branch), self.region(branch)
        with self.at(then):
            self.give(then, [build()])
        self.give(otherwise, [fallback])
        return branch.result

    # --- Changing and removing the user's ops

    def redirect(self, uses: Iterable[Use], new: Value) -> None:
        for user, number in list(uses):
            self.suspect(user.operands[number])
            self.update(user, (*user.operands[:number], new, *user.operands[number + 1 :]))

    def supersede(self, old: Value, new: Value) -> None:
        """All users of `old` take `new`, which gets its name too."""
        self.redirect([use for use in old.ordered_uses() if use[0] is not new.op], new)
        self.bequeath(old, new)

    def bequeath(self, old: Value, new: Value) -> None:
        """If `old` is swept away, `new` gets its name. The last heir counts."""
        if new.op and new.op.made_by and not _is_prologue(new.op):
            self._heirs[old] = new

    def suspect(self, *values: Value) -> None:
        """These may have lost their last use."""
        self._suspects += filter(None, (value.op for value in values))

    def remove(self, op: Operation) -> None:
        """Erase `op`. A comment on its line moves to a line of its own."""
        for each in (op, *op.walk()):
            self.suspect(*each.operands)
            if comment := each.margin.after.strip():
                above = f"{op.margin.above}{op.margin.gap}{comment}"
                self.set(op, "margin", op.margin._replace(above=above))
        block = op.block
        self.erase(op)
        for result in op.results:
            heir = self._heirs.get(result)
            if heir and heir.op and heir.op.block and len(op.results) == 1:
                self._hand_over(result, heir, block)

    def _hand_over(self, old: Value, heir: Value, block: Block | None) -> None:
        """In another block the name might clash with the same name in a sibling region."""
        assert heir.op and block
        inside = outermost_in(block, heir.op)
        if (
            old.name
            and inside
            and (inside is heir.op or not self._names.is_shared(old.name, block))
        ):
            self.rename(heir, old.name)

    def sweep(self) -> None:
        """Remove the ops that this step has left without a use."""
        while self._suspects:
            op = self._suspects.pop()
            if self.root in op.ancestors() and not op.regions and is_dead(op):
                self.remove(op)
        self._heirs.clear()

    def abandon(self) -> None:
        """Undo this step, and forget it."""
        self.changes.pop().undo()
        self._suspects.clear()
        self._heirs.clear()

    def carry(self, loop: Operation, initial: Value, names: tuple[str, str]) -> tuple[Value, Value]:
        """Let an `scf.for` carry one more value, at first unchanged: its argument and result."""
        argument = self.new_value(initial.type, loop.body, names[0])
        result = self.new_value(initial.type, loop, names[1])
        self.set(loop.body, "arguments", (*loop.body.arguments, argument))
        self.set(loop.body, "header", None)
        self.update(loop, [*loop.operands, initial], results=[*loop.results, result])
        self.give(loop.body.terminator, [*loop.body.terminator.operands, argument])
        return argument, result

    def drop_results(self, op: Operation, dropped: Sequence[Value]) -> None:
        """Take results out of a loop or a branch, with all that stands for them inside."""
        kept = [i for i, result in enumerate(op.results) if result not in dropped]
        operands, attrs = list(op.operands), dict(op.attrs)
        if op.has(Trait.LOOP):
            old = carried(op)
            operands[-len(old) :] = [old[i][0] for i in kept]
            self.set(op.body, "arguments", (op.body.arguments[0], *(old[i][1] for i in kept)))
            self.set(op.body, "header", None)
            if isinstance(sizes := attrs.get(SEGMENTS), IntArray):
                attrs[SEGMENTS] = IntArray((*sizes.values[:-1], len(kept)), I32)
        self.suspect(*op.operands)
        self.update(op, operands, attrs, [op.results[i] for i in kept])
        for end in (block.terminator for block in op.blocks()):
            self.suspect(*end.operands)
            self.give(end, [end.operands[i] for i in kept])


def _is_prologue(op: Operation) -> bool:
    if op.is_a("affine.apply", "arith.muli", "memref.alloca"):
        return all(value.op and _is_prologue(value.op) for value in op.operands)
    return op.has(Trait.CONSTANT) or op.is_a(*_PROLOGUE)


def _addressing(
    type: VectorType, indices: Sequence[Value], map: AffineMap | None, in_bounds: Sequence[bool]
) -> Mapping[str, Attribute]:
    return {
        "permutation_map": map or AffineMap.minor_identity(len(indices), type.rank),
        "in_bounds": flags_attribute(in_bounds or [True] * type.rank),
    }
