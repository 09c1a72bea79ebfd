"""Where in its allocation a tile starts, as far as alignment is concerned."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.linear import Linear
from irkit.ir.core import Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of
from irkit.ir.types import width_of


class Misaligned(NamedTuple):
    offset: int  # bytes from the start of the allocation
    when: str  # such as " in the second iteration of line 3", or ""


def misaligned(
    analysis: IndexAnalysis, base: Value, indices: Sequence[Value], unit: int
) -> Misaligned | None:
    """An offset that the tile certainly takes, and that is no multiple of `unit` bytes.

    Allocations and arguments count as aligned, and an unknown index as well chosen.
    """
    bits, view = analysis.element(base, indices) * width_of(base.type), base.op
    while view and view.has(Trait.VIEW):
        if view.is_a("memref.view"):  # its type has no offset, though it moves the start
            bits += analysis.of(view.operand("shift")) * 8
        view = view.operands[0].op if view.operands[0] is not allocation_of(base) else None
    choices = [
        (variable, coefficient)
        for variable, coefficient in bits.terms
        if variable.cases and not any(case.terms for case in variable.cases)
    ]
    if len(choices) != 1:  # several may hang together, so that not every mix of them occurs
        return _no_multiple(bits, unit)
    ((choice, coefficient),) = choices
    cases = (bits + (case - choice.form) * coefficient for case in choice.cases)
    found = next(filter(None, (_no_multiple(each, unit) for each in cases)), None)
    return found and found._replace(when=found.when or " on one side of a condition")


def _no_multiple(bits: Linear, unit: int) -> Misaligned | None:
    unknown = [coefficient for variable, coefficient in bits.terms if not variable.counts]
    modulus = math.gcd(8 * unit, *unknown)
    if bits.constant % modulus:
        return Misaligned(bits.constant // 8, " when its unknown indices are 0" if unknown else "")
    for variable, coefficient in bits.terms:
        if (counter := variable.counts) and coefficient % modulus:
            op = definer_of(counter)
            is_id = op.is_a("gpu.block_id", "gpu.launch")
            when = (
                f"when {counter} is 1"
                if is_id
                else f"in the second iteration of line {op.place.line}"
            )
            return Misaligned((bits.constant + coefficient) // 8, f" {when}")
    return None
