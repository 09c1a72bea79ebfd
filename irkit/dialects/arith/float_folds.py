"""Folds of floating-point arithmetic and comparisons."""

import math
import operator
from collections.abc import Callable

from irkit.dialects.arith.flags import has_fastmath
from irkit.dialects.arith.integer_folds import compare
from irkit.dialects.arith.ops import FLOAT_PREDICATES, arith
from irkit.dialects.constants import filled, float_of, lanewise, splat_of
from irkit.ir.attributes import Number, to_bits
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.types import I1, element_of


def _divide(a: float, b: float) -> float:
    if b:
        return a / b
    return math.nan if a == 0 or math.isnan(a) else a * math.copysign(math.inf, b)


def _extreme(choose: Callable[..., float], nan_wins: bool) -> Callable[[float, float], float]:
    def compute(a: float, b: float) -> float:
        if math.isnan(a) or math.isnan(b):
            return a if math.isnan(a) == nan_wins else b
        return choose(a, b, key=lambda x: (x, math.copysign(1, x)))

    return compute


# Each op's arithmetic, and the right operand that changes nothing.
_BINARY: dict[str, tuple[Callable[[float, float], float], float | None]] = {
    "addf": (operator.add, -0.0),
    "subf": (operator.sub, 0.0),
    "mulf": (operator.mul, 1.0),
    "divf": (_divide, 1.0),
    "remf": (lambda a, b: math.fmod(a, b) if b and math.isfinite(a) else math.nan, None),
    "maximumf": (_extreme(max, nan_wins=True), -math.inf),
    "minimumf": (_extreme(min, nan_wins=True), math.inf),
    "maxnumf": (_extreme(max, nan_wins=False), math.nan),
    "minnumf": (_extreme(min, nan_wins=False), math.nan),
}


@arith.folder(" ".join(_BINARY))
def fold_float_identity(op: Operation) -> Folded | None:
    """An operand such as the 1.0 in `x * 1.0` changes nothing. `x + 0.0` does: it turns -0.0."""
    (left, right), name = op.operands, op.name.removeprefix("arith.")
    if left is right and name.startswith(("max", "min")):
        return left
    bits = splat_of(right)
    if bits is None:
        return None
    number = float_of(bits, right.type)
    if name == "mulf" and not number and has_fastmath(op, "nnan") and has_fastmath(op, "nsz"):
        return right
    # By spelling, which tells the zeros apart and makes all NaNs alike.
    return left if repr(number) == repr(_BINARY[name][1]) else None


@arith.folder(" ".join(_BINARY))
def fold_float_constants(op: Operation) -> Folded | None:
    """Arithmetic on constants is done now."""
    type = element_of(op.result.type)
    arithmetic, _ = _BINARY[op.name.removeprefix("arith.")]

    def compute(*bits: int) -> int:
        a, b = (float_of(each, type) for each in bits)
        result = arithmetic(a, b)
        if math.isnan(result):  # the sign of a fresh NaN depends on the processor
            return (
                bits[0] if math.isnan(a) else bits[1] if math.isnan(b) else to_bits(math.nan, type)
            )
        return to_bits(result, type)

    return lanewise(op, compute)


@arith.folder("negf")
def fold_negation(op: Operation) -> Folded | None:
    """Two negations cancel, and a constant is negated now."""
    if earlier := op.operands[0].defined_by("arith.negf"):
        return earlier.operands[0]
    type = element_of(op.result.type)
    return lanewise(op, lambda bits: to_bits(-float_of(bits, type), type))


@arith.folder("cmpf")
def fold_float_comparison(op: Operation) -> Folded | None:
    """Scalar constants are compared now."""
    if op.result.type != I1:
        return None
    predicate = FLOAT_PREDICATES[op.attr("predicate", Number).bits]
    known = [float_of(bits, v.type) for v in op.operands if (bits := splat_of(v)) is not None]
    if any(map(math.isnan, known)):
        return filled(predicate[0] in "ut", I1)
    if len(known) < 2:
        return None
    outcome = {"false": 0, "uno": 0, "true": 1, "ord": 1}.get(predicate)
    return filled(compare(predicate[1:], *known) if outcome is None else outcome, I1)
