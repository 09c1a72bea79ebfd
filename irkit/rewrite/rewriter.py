"""The one door through which IR is edited. It records every edit in the current step."""

from __future__ import annotations

from collections.abc import Iterator, MutableMapping, Sequence
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, Any, TypeVar

from irkit.ir.attributes import Attributes
from irkit.ir.base import Type
from irkit.ir.core import Block, Operation, Region, Value, next_stamp
from irkit.ir.written import IMPLICIT
from irkit.rewrite.builder import Builder
from irkit.rewrite.edits import AddEntry, Edit, Erase, Insert, SetField, SetOperands
from irkit.rewrite.names import Names, group_of
from irkit.rewrite.pattern import AnyPattern, Change, Rule

if TYPE_CHECKING:
    from irkit.rewrite.stages import Pick, Stage

K = TypeVar("K")
V = TypeVar("V")

_INDENT = "  "


def _line_start(op: Operation) -> str:
    """A line break, and the indentation of the line that `op` stands on."""
    gaps = (each.margin.gap for each in (op, *op.ancestors()))
    return next((gap for gap in gaps if "\n" in gap), "\n")


class _Stop(Exception):
    """Unwinds a driver that was about to begin a step."""


class Rewriter(Builder):
    """Edits the IR under `root` and keeps comments, names and layout where they were.

    Where nobody will replay the run, turn `replayable` off: edits take as much memory as new ops.
    """

    def __init__(
        self, root: Operation, picks: Sequence[Pick] = (), replayable: bool = True
    ) -> None:
        super().__init__()
        self.replayable = replayable
        self.root = root
        self.picks = picks
        self.stages: list[Stage] = []
        self.phase = ""
        self.changes: list[Change] = []
        self._names = Names()
        self._stop: int | None = None

    @contextmanager
    def stopping_at(self, steps: int) -> Iterator[None]:
        """Leave this block in place of beginning a step, once there are so many."""
        self._stop = steps
        with suppress(_Stop):
            yield
        self._stop = None

    def begin(self, rule: Rule, op: Operation) -> Change:
        """Start a step; the edits that follow belong to it."""
        if len(self.changes) == self._stop:
            raise _Stop
        self._reusable = {}
        self.changes.append(Change(rule, self.phase, op))
        return self.changes[-1]

    def apply(self, pattern: AnyPattern, op: Operation, plan: Any) -> Change:
        change = self.begin(pattern.rule, op)
        change.hazards = tuple(pattern.hazards(op, plan))
        pattern.rewrite(op, plan, self)
        return change

    def _do(self, edit: Edit) -> None:
        edit.apply()
        self.changes[-1].record(edit)

    def settle(self, change: Change) -> None:
        """A driver has no more use for the edits of this step."""
        if not self.replayable:
            change.drop_edits()

    def set(self, owner: object, field: str, value: object) -> None:
        if (old := getattr(owner, field)) != value:
            self._do(SetField(owner, field, old, value))

    def remember(self, table: MutableMapping[K, V], key: K, value: V) -> None:
        self._do(AddEntry(table, key, value))

    def insert(self, op: Operation, name: str = "%v", origin: Operation | None = None) -> Operation:
        """Put a new op before the step's root. It comes from `origin`, or else from that root."""
        change = self.changes[-1]
        point, origin = self._point or change.op, origin or change.op
        block = point if isinstance(point, Block) else point.block
        assert block
        op.place, op.debug_location = origin.place, origin.debug_location
        op.made_by = change.rule.name
        for result in op.results:
            result.name = self._names.fresh(name, block)
        if isinstance(point, Block):
            op.margin = op.margin._replace(gap=_line_start(point.region.parent) + _INDENT)
            self._do(Insert(op, point, None))
        else:
            self._put(op, point)
        return op

    def add_region(self, op: Operation, *arguments: tuple[Type, str]) -> Block:
        """Give an inserted op one more region. Each argument of its block is a type and a name."""
        region = Region(op)
        block = Block(region)
        region.blocks, region.tail = (block,), _line_start(op)
        self.set(op, "regions", (*op.regions, region))
        block.arguments = tuple(self.new_value(type, block, name) for type, name in arguments)
        return block

    def new_value(self, type: Type, owner: Operation | Block, name: str) -> Value:
        """A value to add to the results of an op or the arguments of a block."""
        block = owner if isinstance(owner, Block) else owner.block
        assert block
        return Value(type, owner, self._names.fresh(name, block))

    def _put(self, op: Operation, before: Operation) -> None:
        assert before.block
        margin = before.margin
        # What stood above `before`, a comment or an alias, now stands above both.
        moved = op.margin._replace(above=margin.above, gap=margin.gap)
        self.set(op, "margin", margin if moved == margin else moved)  # most ops share theirs
        self.set(before, "margin", margin._replace(above="", gap=margin.gap or "\n"))
        self._do(Insert(op, before.block, before))

    def move(self, op: Operation, before: Operation) -> None:
        assert op.block and before.block
        for result in op.results:
            if result.name and self._names.is_shared(group_of(result.name), op.block):
                self.rename(result, self._names.fresh(group_of(result.name), before.block))
        if before.parent and before.parent.block is None:
            self.set(op, "spelling", None)  # its aliases may be defined further down
        self.erase(op)
        self._put(op, before)

    def erase(self, op: Operation) -> None:
        assert op.block
        successor, margin = op.next, op.margin
        if successor and successor.spelling != IMPLICIT:
            above, gap = successor.margin.above, successor.margin.gap
            if not margin.gap:  # the first op of a text has no line break before it
                above, gap = above.lstrip("\r\n"), gap if above.strip() else ""
            self.set(
                successor, "margin", successor.margin._replace(above=margin.above + above, gap=gap)
            )
        elif margin.above.strip():
            self.set(op.block.region, "tail", margin.above + op.block.region.tail)
        self._do(Erase(op, op.block, successor))

    def erase_block(self, block: Block) -> None:
        while block.last:
            self._do(Erase(block.last, block, None))
        self.set(block.region, "blocks", tuple(b for b in block.region.blocks if b is not block))

    def rename(self, value: Value, name: str) -> None:
        self.set(value, "name", name)
        if value.op:
            self.set(value.op, "margin", value.op.margin._replace(results=None))

    def replace_uses(self, old: Value, new: Value) -> None:
        if old.uses and not new.name and new.op and new.op.block:
            self.rename(new, self._names.fresh("%v", new.op.block))
        # Newest first, which reverses their order, as in MLIR.
        for user, number in old.ordered_uses():
            self._set_operands(user, (*user.operands[:number], new, *user.operands[number + 1 :]))

    def replace(self, op: Operation, values: Sequence[Value]) -> None:
        """Use `values` in place of the results of `op`, and erase it."""
        made = self.changes[-1].inserted
        for old, new in zip(op.results, values, strict=True):
            # Taking over the name and comment keeps the users' lines out of the diff.
            if new.op in made and new.op and len(op.results) == 1 and old.name:
                self.rename(new, old.name)
                self.set(new.op, "margin", new.op.margin._replace(after=op.margin.after))
            self.replace_uses(old, new)
        self.erase(op)

    def update(
        self,
        op: Operation,
        operands: Sequence[Value],
        attrs: Attributes | None = None,
        results: Sequence[Value] | None = None,
    ) -> None:
        """Change `op` in place. It keeps its text if only the names in it change."""
        same_types = [value.type for value in operands] == [value.type for value in op.operands]
        self._set_operands(op, tuple(operands))
        if not same_types or attrs not in (None, op.attrs) or results is not None:
            self.set(op, "spelling", IMPLICIT if op.spelling == IMPLICIT else None)
            self.set(op, "attrs", op.attrs if attrs is None else attrs)
        if results is not None:
            self.set(op, "results", tuple(results))
            self.set(op, "margin", op.margin._replace(results=None))
            self._renumber(op)

    def _renumber(self, op: Operation) -> None:
        groups: dict[str, list[Value]] = {}
        for result in op.results:
            groups.setdefault(group_of(result.name), []).append(result)
        for name, values in groups.items():
            for number, value in enumerate(values):
                if name:
                    self.set(value, "name", name if len(values) == 1 else f"{name}#{number}")
                elif len(groups) > 1 and op.block:  # results are named all or not at all
                    self.set(value, "name", self._names.fresh("%v", op.block))

    def _set_operands(self, op: Operation, operands: tuple[Value, ...]) -> None:
        stamp = next_stamp()
        kept = enumerate(zip(op.operands, operands, strict=False))
        stamps = [op.stamp_of(number) if old is new else stamp for number, (old, new) in kept]
        stamps += [stamp] * (len(operands) - len(stamps))
        self._do(SetOperands(op, (op.operands, op.stamps), (operands, tuple(stamps))))
