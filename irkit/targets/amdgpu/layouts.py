"""Mask, load and select, lane by lane, for each masked load that becomes a plain one."""

import math
from collections.abc import Sequence
from itertools import product

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.dialects.constants import elements_of
from irkit.dialects.vector.transfers import READ
from irkit.ir.core import Operation, Value
from irkit.ir.structure import function_of
from irkit.ir.types import VectorType
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.amdgpu.view import Lane, MaskedLoad
from irkit.targets.common.indices import Indices
from irkit.targets.common.layouts import LayoutAnalysis
from irkit.targets.common.records import Report
from irkit.targets.common.subjects import Subjects


def _mask_bits(
    mask: Value, positions: Sequence[tuple[int, ...]], indices: Indices
) -> list[bool | None]:
    """Whether the mask is on at each position, where that is known."""
    if (bits := elements_of(mask)) and len(bits) == len(positions):
        return list(map(bool, bits))
    spread = mask.defined_by("vector.broadcast")
    if spread and not isinstance(spread.operands[0].type, VectorType):
        flag = indices.of(spread.operands[0], 1)
        return [bool(flag) if isinstance(flag, int) else None] * len(positions)
    # A value given for any other mask is the number of its leading rows that are on.
    rows = indices.shape(mask.type_as(VectorType))[:1] or (1,)
    bounds = indices.mask_bounds(mask) or (indices.of(mask, rows[0]),)

    def is_on(position: tuple[int, ...]) -> bool | None:
        pairs = zip(position or (0,), bounds, strict=False)
        tests = [at < bound if isinstance(bound, int) else None for at, bound in pairs]
        return False if False in tests else None if None in tests else True

    return list(map(is_on, positions))


def analyze_layouts(written: Operation, report: Report, edit: Rewriter) -> LayoutAnalysis:
    subjects, found = Subjects(report.findings), []
    for step in reversed(edit.changes):
        made = {op.name for op in step.inserted}
        step.undo()  # so that each op is as the step found it
        if step.op.is_a(READ, "vector.maskedload") and "vector.load" in made:
            form = "branch" if "arith.select" not in made else "select"
            form = "guarded" if made >= {"arith.select", "scf.if"} else form
            found.append((step.op, form, function_of(step.op)))
    found.sort(key=lambda each: each[0].place.offset)

    def lay_out(op: Operation, form: str, function: str, indices: Indices) -> MaskedLoad:
        subject, mask = subjects.of(op.result, op, indices, function), op.operand("mask")
        assert subject.memory
        if (total := math.prod(subject.shape)) > limits.LANES_PER_VALUE:
            limit = f"the limit of {limits.LANES_PER_VALUE:,} lanes for a value"
            raise IrkitError(f"{subject.type} is {total:,} lanes, which is past {limit}", op.place)
        positions = list(product(*map(range, subject.shape)))
        repeats = None in subject.memory.dims  # one element, broadcast
        bits = _mask_bits(mask, positions[:1] if repeats else positions, indices)
        lanes = (
            Lane(number, bits[0 if repeats else number], subject.memory.address(position))
            for number, position in enumerate(positions)
        )
        padding = op.operand("padding") if op.is_a(READ) else op.operands[-1]
        return MaskedLoad(*subject, mask.name, padding.name, form, tuple(lanes))

    return LayoutAnalysis(
        lambda indices: [lay_out(*each, indices) for each in found],
        "masked load that becomes a plain one",
    )
