"""Which differences between two functions are put down to rounding.

A lowering may sum in another order, and then rounds elsewhere. To tell that from a fault, both
sides run again without rounding in the types that the original sums in. Any order then gives the
same, however long the sum is. A narrower type still rounds, and so shows.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from irkit.dialects.arith.flags import has_fastmath
from irkit.dialects.linalg import Structured
from irkit.dialects.vector.contract import kind_of
from irkit.execute.entry import ops_run_by
from irkit.execute.numbers import epsilon_of
from irkit.execute.values import scalar_of
from irkit.ir.attributes import last_word_of
from irkit.ir.core import Operation, Value
from irkit.ir.floats import FORMATS

PRODUCTS = ("vector.contract", "vector.outerproduct", "gpu.subgroup_mma_compute", "nvgpu.mma.sync")
_REDUCTIONS = (*PRODUCTS, "vector.reduction", "vector.multi_reduction", "vector.scan")
_ADDITIONS = ("arith.addf", "arith.subf", "math.fma", "vector.fma")
_LOOSE = ("reassoc", "contract", "arcp", "afn")


class Rules(NamedTuple):
    unrounded: float  # the epsilon of the coarsest type whose rounding may differ; 0 for none
    signed_zeros: bool
    finite: bool  # whether fast-math flags rule out NaN and infinities


def _epsilons(values: Iterable[Value]) -> Iterator[float]:
    elements = (scalar_of(value.type) for value in values)
    return (epsilon_of(element) for element in elements if str(element) in FORMATS)


def _sums_in(ops: Iterable[Operation]) -> tuple[set[float], set[float]]:
    """The epsilons of the types of the reductions, and of the single additions."""
    reductions: set[float] = set()
    additions: set[float] = set()
    for op in ops:
        if view := Structured.of(op):
            body = list(view.body or ())
            if "reduction" not in view.iterators:
                additions |= _sums_in(body)[1]
            elif any(inner.is_a(*_ADDITIONS, "arith.mulf") for inner in body):
                reductions.update(_epsilons(view.outputs))
        elif op.is_a(*_REDUCTIONS):
            if "kind" not in op.attrs or kind_of(op) in ("add", "mul"):
                reductions.update(_epsilons(op.results))
        elif (
            op.is_a(*_ADDITIONS)
            or last_word_of(op.attrs.get("opType")) in ("addf", "subf")
            or any(has_fastmath(op, flag) for flag in _LOOSE)
        ):
            additions.update(_epsilons(op.results))
    return reductions, additions


def rules_for(before: Operation, after: Operation) -> Rules:
    ops = ops_run_by(before)
    reductions, additions = _sums_in(ops)
    old, new = reductions or additions, set().union(*_sums_in(ops_run_by(after)))
    # A coarse sum elsewhere is no excuse where the finest type has plainly been given up.
    is_narrowed = old and new and min(new) > min(old)
    return Rules(
        min(old) if is_narrowed else max(old, default=0.0),
        signed_zeros=not any(has_fastmath(op, "nsz") for op in ops),
        finite=any(has_fastmath(op, "nnan") or has_fastmath(op, "ninf") for op in ops),
    )
