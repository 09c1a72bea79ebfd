"""The greedy driver: erase, fold and rewrite until nothing changes.

It visits ops in MLIR's order, last first, because that order decides the use lists, and those
decide the roles of fragments.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.progress import Progress
from irkit.ir.core import Operation, Value
from irkit.ir.effects import is_dead
from irkit.ir.registry import Trait
from irkit.ir.structure import innermost_first
from irkit.rewrite.blocks import erase_unreachable_blocks, simplify_blocks
from irkit.rewrite.edits import Erase, Insert, SetOperands
from irkit.rewrite.folding import Constants, FoldHazards, folds
from irkit.rewrite.pattern import AnyPattern, Rule
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import Proposal, Stage

ERASE_DEAD = Rule(
    "EraseDeadOp", "Nothing uses its results and it writes nothing.", "isOpTriviallyDead"
)


def run_greedily(
    edit: Rewriter,
    patterns: Sequence[AnyPattern],
    folding: bool = True,
    scope: Operation | None = None,
    fold_hazards: FoldHazards | None = None,
) -> dict[Operation, Reason]:
    """Returns the failures. Each would end mlir-opt; here its op stays, so that all are found.

    Only the ops inside `scope` are visited, if one is given.
    """
    stage = _Greedy(edit, patterns, folding, scope or edit.root, fold_hazards)
    stage.run()
    return stage.failures


class _Greedy(Stage):
    takes_any_edit = True

    def __init__(
        self,
        edit: Rewriter,
        patterns: Sequence[AnyPattern],
        folding: bool,
        scope: Operation,
        fold_hazards: FoldHazards | None,
    ) -> None:
        super().__init__(edit, patterns)
        self._scope = scope
        self._folding = folding
        self._fold_hazards = fold_hazards

    def resume(self) -> None:
        self.failures: dict[Operation, Reason] = {}
        self._worklist: dict[Operation, None] = {}
        self._seen = len(self.edit.changes)
        self._limit = self._seen + limits.REWRITE_STEPS_PER_OP * sum(1 for _ in self._scope.walk())
        while self._sweep():
            pass

    def covers(self, op: Operation) -> bool:
        return bool(self._way_up(op))

    def ready(self, position: int) -> Iterable[Operation]:
        return self._scope.walk()

    def offers(self, op: Operation) -> Iterator[Proposal]:
        if is_dead(op):
            yield Proposal(ERASE_DEAD, partial(self._erase, op))
        if self._folding:
            yield from folds(op, self.edit, self._fold_hazards)
        yield from super().offers(op)

    def _erase(self, op: Operation) -> None:
        self.edit.begin(ERASE_DEAD, op)
        self.edit.erase(op)

    def _sweep(self) -> bool:
        """Visit every op once, and again whatever a step touches. Says if another is needed."""
        edit = self.edit
        constants = Constants(edit)
        ops = list(innermost_first(self._scope))
        for op in ops:
            if self._folding and op.has(Trait.CONSTANT):
                constants.add(op)
            self._follow_changes()
            if op.block:
                self._add(op)
        start = len(edit.changes)
        regions = (region for op in (*ops, self._scope) for region in op.regions)
        branching = [region for region in regions if self._folding and len(region.blocks) > 1]
        for region in branching:
            erase_unreachable_blocks(region, edit)
        self._follow_changes()
        with Progress(self.phase, len(ops)) as progress:
            while self._worklist:
                progress.reach(max(0, len(ops) - len(self._worklist)))
                self._visit(self._worklist.popitem()[0])
                self._follow_changes()
        for region in branching:
            if region.parent is self._scope or self._way_up(region.parent):
                simplify_blocks(region, edit)
        self._seen = len(edit.changes)
        return self._seen > start

    def _visit(self, op: Operation) -> None:
        edit = self.edit
        if len(edit.changes) > self._limit:
            limit = f"the limit of {limits.REWRITE_STEPS_PER_OP} steps for each op"
            raise IrkitError(f"rewriting does not end within {limit}", op.place)
        for _, outcome in self.offers(op):
            if not isinstance(outcome, Reason):
                outcome()
                if not op.made_by:  # one op may become thousands, but only once
                    self._limit += limits.REWRITE_STEPS_PER_OP * len(edit.changes[-1].inserted)
                return
            if outcome.code.kind == "failure":
                self.failures.setdefault(op, outcome)

    def _way_up(self, op: Operation) -> list[Operation]:
        """`op` and the ops around it, below the scope. Empty if `op` has been erased."""
        way = [op]
        for parent in op.ancestors():
            if parent is self._scope:
                return way
            way.append(parent)
        return []

    def _add(self, op: Operation) -> None:
        if op not in self._worklist:
            self._worklist.update(dict.fromkeys(self._way_up(op)))

    def _follow_changes(self) -> None:
        changes = self.edit.changes
        while self._seen < len(changes):
            for edit in changes[self._seen].edits:
                if isinstance(edit, Erase):
                    if edit.op.block is None:  # and not just moved
                        self._forget(edit.op)
                elif isinstance(edit, Insert | SetOperands):
                    self._add(edit.op)
            self.edit.settle(changes[self._seen])
            self._seen += 1

    def _forget(self, erased: Operation) -> None:
        for op in (*reversed(list(erased.walk())), erased):
            self._worklist.pop(op, None)
            for operand in op.operands:
                if operand.op and _has_few_users(operand):
                    self._add(operand.op)


def _has_few_users(value: Value) -> bool:
    """Whether at most one op still uses `value`, so that its producer may now be rewritten."""
    users = (user for user, _ in value.uses)
    first = next(users, None)
    return all(user is first for user in users)
