"""The 1:N driver: each value of some types gives way to several values.

Between steps, an `unrealized_conversion_cast` joins the parts of a value for the users that are
still to come. All state is thus in the IR, and the steps may come in any order.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.places import Place
from irkit.diagnostics.progress import tracked
from irkit.ir.attributes import Attributes
from irkit.ir.base import Type
from irkit.ir.core import Block, Operation, Value
from irkit.ir.structure import definer_of
from irkit.rewrite.names import derived, group_of, numbered
from irkit.rewrite.pattern import AnyPattern
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import Proposal, Stage, by_root, offers_of

_CAST = "builtin.unrealized_conversion_cast"


def is_bridge(op: Operation) -> bool:
    """Whether `op` is a cast that stands between converted ops and the others."""
    return op.name == _CAST and bool(op.made_by)


@dataclass(frozen=True)
class Splitter:
    """Which types split, into which parts, and the edits that go with that."""

    splits: Callable[[Type], bool]
    part_types: Callable[[Type, Place], Sequence[Type]]  # may refuse, at that place
    letter: str  # "t" names the parts of %a %a_t0, %a_t1, ...

    def types(self, types: Iterable[Type], place: Place) -> tuple[Type, ...]:
        lists = (self.part_types(type, place) if self.splits(type) else [type] for type in types)
        return tuple(part for parts in lists for part in parts)

    def name(self, whole: Value, number: int) -> str:
        return numbered(whole.name, self.letter, number)

    def parts(self, value: Value, edit: Rewriter) -> Sequence[Value]:
        """What stands for `value` in converted ops."""
        if not self.splits(value.type):
            return (value,)
        if value.op and is_bridge(value.op):
            return value.op.operands
        types = self.part_types(value.type, definer_of(value).place)
        return edit.insert(Operation(_CAST, [value], types), derived(value.name, "part")).results

    def replace(self, op: Operation, parts: Sequence[Value], edit: Rewriter) -> None:
        """Put `parts` in place of the only result of `op`, if it has one, and erase it."""
        used = [value for each in (op, *op.walk()) for value in each.operands]
        if op.results and self.splits(op.result.type):
            self._join(op.result, parts, edit)
            edit.erase(op)
        else:
            edit.replace(op, parts)
        _release(used, edit)

    def widen(self, op: Operation, attrs: Attributes, edit: Rewriter) -> None:
        """Split the operands, results and region arguments of `op` where they stand."""
        assert op.block
        used, old = op.operands, op.results
        operands = [part for value in used for part in self.parts(value, edit)]
        results = {value: self._new_parts(value, op, edit) for value in old}
        edit.update(op, operands, attrs, [part for each in results.values() for part in each])
        self._join_all(results, op.next or op.block, edit)
        for block in (region.blocks[0] for region in op.regions if region.blocks):
            arguments = {value: self._new_parts(value, block, edit) for value in block.arguments}
            edit.set(block, "arguments", tuple(p for each in arguments.values() for p in each))
            edit.set(block, "header", None)
            self._join_all(arguments, block.first or block, edit)
        _release(used, edit)

    def _new_parts(self, value: Value, owner: Operation | Block, edit: Rewriter) -> list[Value]:
        if not self.splits(value.type):
            return [value]
        types = self.part_types(value.type, definer_of(value).place)
        if not value.name or "#" in value.name:  # the parts stay in its group
            return [Value(type, owner, group_of(value.name)) for type in types]
        return [edit.new_value(type, owner, self.name(value, n)) for n, type in enumerate(types)]

    def _join_all(
        self, parts: dict[Value, list[Value]], point: Operation | Block, edit: Rewriter
    ) -> None:
        with edit.at(point):
            for whole in parts:
                if self.splits(whole.type):
                    self._join(whole, parts[whole], edit)

    def _join(self, whole: Value, parts: Sequence[Value], edit: Rewriter) -> None:
        for early in filter(is_bridge, whole.users):
            for old, new in zip(early.results, parts, strict=True):
                edit.replace_uses(old, new)
            edit.erase(early)
        if whole.uses:
            cast = Operation(_CAST, parts, [whole.type])
            joined = edit.insert(cast, derived(whole.name, "whole")).result
            if "#" not in whole.name:  # this keeps the users' lines out of the diff
                edit.rename(joined, whole.name)
            edit.replace_uses(whole, joined)


def _release(values: Iterable[Value], edit: Rewriter) -> None:
    for value in dict.fromkeys(values):
        if value.op and is_bridge(value.op) and not any(each.uses for each in value.op.results):
            edit.erase(value.op)


@dataclass
class Attempt:
    """The pattern that takes an op, if one does, and why each before it does not."""

    op: Operation
    declined: list[tuple[AnyPattern, Reason]] = field(default_factory=list)
    pattern: AnyPattern | None = None
    plan: Any = None


def attempt_all(ops: Iterable[Operation], patterns: Sequence[AnyPattern]) -> list[Attempt]:
    """Match without editing. MLIR converts all of `ops` or none, so the caller looks first.

    A plan must hold whichever other ops have been converted by then.
    """
    table = by_root(patterns)
    attempts = [Attempt(op) for op in ops]
    for attempt in attempts:
        for pattern in table.get(attempt.op.name, ()) if attempt.op.definition else ():
            plan = pattern.match(attempt.op)
            if not isinstance(plan, Reason):
                attempt.pattern, attempt.plan = pattern, plan
                break
            attempt.declined.append((pattern, plan))
            if plan.code.kind == "failure":
                break
    return attempts


def apply_all(attempts: Iterable[Attempt], patterns: Sequence[AnyPattern], edit: Rewriter) -> None:
    _AllAtOnce(edit, attempts, patterns).run()


class _AllAtOnce(Stage):
    def __init__(
        self, edit: Rewriter, attempts: Iterable[Attempt], patterns: Sequence[AnyPattern]
    ) -> None:
        super().__init__(edit, patterns)
        self._attempts = {attempt.op: attempt for attempt in attempts}

    def resume(self) -> None:
        done = self.stepped(self.start)
        for op, attempt in tracked(self._attempts.items(), self.edit.phase):
            assert attempt.pattern
            if op not in done:
                self.edit.apply(attempt.pattern, op, attempt.plan)

    def covers(self, op: Operation) -> bool:
        return op in self._attempts

    def ready(self, position: int) -> Iterable[Operation]:
        return self.stepped(position, self.end)

    def offers(self, op: Operation) -> Iterator[Proposal]:
        """What was found before any step, and then the patterns that the driver never got to."""
        attempt = self._attempts[op]
        assert attempt.pattern
        yield from (Proposal(pattern.rule, reason) for pattern, reason in attempt.declined)
        yield Proposal(
            attempt.pattern.rule, partial(self.edit.apply, attempt.pattern, op, attempt.plan)
        )
        yield from offers_of(self.patterns[op.name][len(attempt.declined) + 1 :], op, self.edit)
