"""A rewriter for text that people go on working with: few new lines, and no comment lost."""

from collections.abc import Iterable, Sequence

from irkit.dialects.constants import integer_of
from irkit.ir.core import Block, Operation, Value
from irkit.ir.effects import is_dead
from irkit.ir.registry import Trait
from irkit.ir.structure import outermost_in, scope_of
from irkit.ir.types import I1
from irkit.rewrite.regions import channels, drop_channels
from irkit.rewrite.rewriter import Rewriter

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
        self._maybe_dead: list[Operation] = []
        self._successors: dict[Value, Value] = {}

    @property
    def point(self) -> Operation:
        """The op before which new ops go."""
        point = self._point or self.changes[-1].op
        assert isinstance(point, Operation)
        return point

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

    def all_of(self, conditions: Iterable[Value]) -> Value | None:
        """None if there is no condition but those that are constant and true."""
        result = None
        for each in conditions:
            if integer_of(each):
                self.mark_maybe_dead(each)
                continue
            result = self.emit("arith.andi", [result, each], I1, "%live") if result else each
        return result

    def redirect(self, uses: Iterable[Use], new: Value) -> None:
        for user, number in list(uses):
            self.mark_maybe_dead(user.operands[number])
            self.update(user, (*user.operands[:number], new, *user.operands[number + 1 :]))

    def supersede(self, old: Value, new: Value) -> None:
        """All users of `old` take `new`, which gets its name too."""
        self.redirect([use for use in old.ordered_uses() if use[0] is not new.op], new)
        self.transfer_name(old, new)
        self.mark_maybe_dead(old)

    def transfer_name(self, old: Value, new: Value) -> None:
        """If `old` is erased, `new` gets its name. A later call for `old` overrides this one."""
        if new.op and new.op.made_by and not _is_prologue(new.op):
            self._successors[old] = new

    def mark_maybe_dead(self, *values: Value) -> None:
        """These may have lost their last use."""
        self._maybe_dead += filter(None, (value.op for value in values))

    def remove(self, op: Operation) -> None:
        """Erase `op`. A comment on its line moves to a line of its own."""
        for each in (op, *op.walk()):
            self.mark_maybe_dead(*each.operands)
            if comment := each.margin.after.strip():
                above = f"{op.margin.above}{op.margin.gap}{comment}"
                self.set(op, "margin", op.margin._replace(above=above))
        block = op.block
        self.erase(op)
        for result in op.results:
            successor = self._successors.get(result)
            if successor and successor.op and successor.op.block and len(op.results) == 1:
                self._hand_over(result, successor, block)

    def _hand_over(self, old: Value, successor: Value, block: Block | None) -> None:
        """In another block the name might clash with the same name in a sibling region."""
        assert successor.op and block
        inside = outermost_in(block, successor.op)
        if (
            old.name
            and inside
            and (inside is successor.op or not self._names.is_shared(old.name, block))
        ):
            self.rename(successor, old.name)

    def sweep(self) -> None:
        """Remove the ops that this step has left without a use."""
        while self._maybe_dead:
            op = self._maybe_dead.pop()
            if self.root in op.ancestors() and not op.regions and is_dead(op):
                self.remove(op)
        self._successors.clear()

    def abandon(self) -> None:
        """Undo this step, and forget it."""
        self.changes.pop().undo()
        self._maybe_dead.clear()
        self._successors.clear()

    def carry(self, loop: Operation, initial: Value, names: tuple[str, str]) -> tuple[Value, Value]:
        """Let an `scf.for` carry one more value, at first unchanged: its argument and result."""
        argument = self.new_value(initial.type, loop.body, names[0])
        result = self.new_value(initial.type, loop, names[1])
        self.set(loop.body, "arguments", (*loop.body.arguments, argument))
        self.set(loop.body, "header", None)
        self.update(loop, [*loop.operands, initial], results=[*loop.results, result])
        self.give(loop.body.terminator, [*loop.body.terminator.operands, argument])
        return argument, result

    def drop_results(self, op: Operation, results: Sequence[Value]) -> None:
        """Take results out of a loop or a branch, with all that stands for them inside."""
        dropped = [each for each in channels(op) if each.receivers[-1] in results]
        self.mark_maybe_dead(*(value for each in dropped for value in each.passed))
        drop_channels(op, dropped, self)


def _is_prologue(op: Operation) -> bool:
    if op.is_a("affine.apply", "arith.muli", "memref.alloca"):
        return all(value.op and _is_prologue(value.op) for value in op.operands)
    return op.has(Trait.CONSTANT) or op.is_a(*_PROLOGUE)
