"""Reading layouts off a run of a pass."""

from collections import defaultdict
from collections.abc import Iterable

from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.structure import function_of
from irkit.ir.types import VectorType, shape_of
from irkit.rewrite.edits import AddEntry
from irkit.rewrite.pattern import Change
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.indices import Indices
from irkit.targets.common.layouts import LayoutSubject, Memory

_LOADS, _STORES = ("vector.load", "vector.maskedload"), ("vector.store",)


def rewind(edit: Rewriter) -> list[Change]:
    """Undo the conversion, which leaves the prepared module. Returns the steps undone."""
    steps = [change for change in edit.changes if change.phase == "convert"]
    for change in reversed(steps):
        change.undo()
    return steps


def stand_ins(steps: Iterable[Change]) -> dict[Value, Value]:
    """For each vector that an ordered conversion has mapped, the value that stands for it."""
    entries = (each for step in steps for each in step.edits if isinstance(each, AddEntry))
    return {
        entry.key: entry.value
        for entry in entries
        if isinstance(entry.key, Value) and isinstance(entry.value, Value)
    }


class Subjects:
    """Describes a value at an op, with the findings on that op's line of the user's text."""

    def __init__(self, findings: Iterable[Finding]) -> None:
        self._findings: dict[Place, list[Finding]] = defaultdict(list)
        for finding in findings:
            self._findings[finding.place].append(finding)

    def of(
        self, value: Value, op: Operation, indices: Indices, function: str = ""
    ) -> LayoutSubject:
        type = value.type_as(VectorType)
        return LayoutSubject(
            value.name,
            str(type),
            function or op.symbol or function_of(op),
            op.name,
            op.place,
            indices.shape(type),
            _memory(op, type, indices),
            tuple(self._findings.get(op.place, ())),
        )


def _memory(op: Operation, type: VectorType, indices: Indices) -> Memory | None:
    if not op.is_a(READ, WRITE, *_LOADS, *_STORES):
        return None
    base = op.operand("base")
    shape = shape_of(base.type)
    dims: Iterable[int | None] = range(len(shape) - type.rank, len(shape))
    if op.is_a(READ, WRITE):
        dims = Transfer(op).map.positions
    start = tuple(map(indices.of, op.group("indices")))
    return Memory(base.name, str(base.type), shape, start, tuple(dims), op.is_a(WRITE, *_STORES))
