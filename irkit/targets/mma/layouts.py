"""The fragments of a kernel, their roles, and where they lie in their memrefs."""

from collections.abc import Iterator, Sequence

from irkit.dialects.gpu.types import FragmentType
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.structure import values_of
from irkit.ir.types import shape_of
from irkit.rewrite.pattern import Change
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.indices import Indices
from irkit.targets.common.layouts import LayoutAnalysis
from irkit.targets.common.records import Report
from irkit.targets.common.subjects import Subjects, rewind, stand_ins
from irkit.targets.mma.transfers import row_stride
from irkit.targets.mma.view import Fragment


def converted(steps: Sequence[Change]) -> Iterator[tuple[Value, Operation, Value]]:
    """Each vector with a stand-in, at the op that defines it and at each write that stores it."""
    fragments = stand_ins(steps)
    for step in sorted(steps, key=lambda step: step.op.place.offset):
        op = step.op
        for value in [Transfer(op).value] if op.is_a(WRITE) else values_of(op):
            # The fragment of an extended read stands for the extension.
            user = value.only_user if op.is_a(READ) else None
            named = (value, *(user.results if user else ()))
            if fragment := next((fragments[each] for each in named if each in fragments), None):
                yield value, op, fragment


def analyze_layouts(written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
    found, subjects = list(converted(rewind(edit))), Subjects(report.findings)

    def lay_out(indices: Indices) -> Iterator[Fragment]:
        for value, op, fragment in found:
            type, lead = fragment.type_as(FragmentType), None
            if op.is_a(READ, WRITE):
                transfer = Transfer(op)
                lead = row_stride(transfer)
                for index, size in zip(transfer.indices, shape_of(transfer.base.type), strict=True):
                    indices.of(index, size)
            subject = subjects.of(value, op, indices)._replace(shape=type.shape)
            yield Fragment(*subject, type.role.removesuffix("Op"), str(type), lead)

    return LayoutAnalysis(lambda indices: list(lay_out(indices)), "vector that becomes a fragment")
