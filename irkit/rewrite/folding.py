"""Applies what folders answer, and keeps one copy of each constant."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

from irkit.diagnostics.findings import Reason
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Operation, Region, Value
from irkit.ir.folds import Folded, InPlace, Unwrapped, constant_of
from irkit.ir.registry import Trait
from irkit.ir.structure import isolated_region
from irkit.rewrite.pattern import Rule
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import Proposal

_MERGE = Rule(
    "MergeConstant",
    "An equal constant is already there, so this one's users take that.",
    "OperationFolder::insertKnownConstant",
)
_HOIST = Rule(
    "HoistConstant",
    "A constant outside the function's leading run of constants moves to the very top.",
    "OperationFolder::insertKnownConstant",
)
_COMMUTE = Rule(
    "MoveConstantRight",
    "A commutative op takes its constant on the right, where the other folds look for it.",
    "foldCommutative",
)


# How a fold, faithful to mlir-opt, changes what the program computes.
FoldHazards = Callable[[Operation, Folded], Iterable[Reason]]


def folds(op: Operation, edit: Rewriter, hazards: FoldHazards | None = None) -> Iterator[Proposal]:
    """Each folder of `op` that has an answer."""
    for folder in op.definition.folders if op.definition else ():
        if (folded := folder.fold(op)) is not None:
            rule = Rule(folder.name, folder.summary, f"the folder of {op.name}")
            yield Proposal(rule, partial(_apply, rule, op, folded, edit, hazards))
    if (
        op.has(Trait.COMMUTATIVE)
        and constant_of(op.operands[0])
        and not constant_of(op.operands[1])
    ):
        yield Proposal(_COMMUTE, partial(_commute, op, edit))


def _commute(op: Operation, edit: Rewriter) -> None:
    edit.begin(_COMMUTE, op)
    edit.update(op, op.operands[::-1])


def _apply(
    rule: Rule, op: Operation, folded: Folded, edit: Rewriter, hazards: FoldHazards | None
) -> None:
    change = edit.begin(rule, op)
    change.hazards = tuple(hazards(op, folded)) if hazards else ()
    if isinstance(folded, InPlace):
        edit.update(op, folded.operands, folded.attrs)
    elif isinstance(folded, Unwrapped):
        edit.move(folded.inner, before=op)
        edit.replace(op, folded.inner.results)
    else:
        answers = folded if isinstance(folded, list) else [folded]
        values = [a if isinstance(a, Value) else edit.insert(a, "%cst").result for a in answers]
        edit.replace(op, values)


class Constants:
    """The constants met so far in one sweep, which lead the function that they are in."""

    def __init__(self, edit: Rewriter) -> None:
        self._edit = edit
        self._known: dict[tuple[Region, str, Attribute, Type], Operation] = {}
        self._leading: set[Operation | None] = {None}

    def add(self, op: Operation) -> None:
        assert op.block
        region = isolated_region(op.block)
        first = self._known.setdefault((region, op.name, op.attrs["value"], op.result.type), op)
        entry = region.blocks[0]
        if first is not op:
            self._edit.begin(_MERGE, op)
            self._edit.replace(op, first.results)
        elif entry.first and (op.block is not entry or op.previous not in self._leading):
            self._edit.begin(_HOIST, op)
            self._edit.move(op, before=entry.first)
        self._leading.add(first)
