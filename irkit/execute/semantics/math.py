"""The math dialect. A function is computed in f64 and rounded once."""

import math
from typing import Any

import ml_dtypes
import numpy as np

from irkit.execute.machine import Machine, semantics
from irkit.execute.numbers import Array, Function, bits_of, dtype_of, fused_multiply_add, signed
from irkit.execute.semantics.arith import pointwise, round_half_away
from irkit.execute.values import scalar_of
from irkit.ir.core import Operation
from irkit.ir.types import F64, width_of

_AS_IN_NUMPY = (
    "cbrt ceil copysign cos cosh exp exp2 expm1 floor isfinite isinf isnan "
    "log log10 log1p log2 sin sinh sqrt tan tanh trunc"
)
_INVERSES = "cos cosh sin sinh tan tanh tan2"


def _integer_power(base: Array, exponent: Array) -> Any:
    base, exponent = signed(base), signed(exponent)
    power = base ** np.abs(exponent)
    return np.where((exponent < 0) & (np.abs(base) != 1), 0, power)


_FUNCTIONS: dict[str, Function] = {
    **{name: getattr(np, name) for name in _AS_IN_NUMPY.split()},
    **{f"a{name}": getattr(np, f"arc{name}") for name in _INVERSES.split()},
    # NumPy has no error function, so the C library's is mapped over the array.
    **{name: np.frompyfunc(getattr(math, name), 1, 1) for name in ("erf", "erfc")},
    "absf": np.abs,
    "absi": np.abs,
    "fpowi": lambda base, exponent: base ** signed(exponent).astype(np.float64),
    "ipowi": _integer_power,
    "powf": np.power,
    "round": round_half_away,
    "roundeven": np.rint,
    "rsqrt": lambda data: 1 / np.sqrt(data),
}


@semantics("math", " ".join(_FUNCTIONS))
def _function(op: Operation, machine: Machine) -> Function:
    type = machine.rounds_to(scalar_of(op.result.type))
    return pointwise(_FUNCTIONS[op.name.removeprefix("math.")], type)


@semantics("math", "sincos")
def _sincos(op: Operation, machine: Machine) -> Function:
    type = machine.rounds_to(scalar_of(op.result.type))
    parts = [pointwise(function, type) for function in (np.sin, np.cos)]
    return lambda value: [part(value) for part in parts]


@semantics("math", "isnormal")
def _is_normal(op: Operation, machine: Machine) -> Function:
    least = float(ml_dtypes.finfo(dtype_of(scalar_of(op.operands[0].type))).smallest_normal)
    return pointwise(lambda x: np.isfinite(x) & (np.abs(x) >= least), scalar_of(op.result.type))


@semantics("math", "fma")
@semantics("vector", "fma")
def _fma(op: Operation, machine: Machine) -> Function:
    type = scalar_of(op.result.type)
    if machine.rounds_to(type) != type:
        return pointwise(lambda a, b, c: a * b + c, F64)

    def run(a: Array, b: Array, c: Array) -> Array:
        if type == F64:
            machine.budget.spend(np.broadcast(a, b, c).size)
        return fused_multiply_add(a, b, c, type)

    return pointwise(run, type)


@semantics("math", "ctlz cttz ctpop")
def _count_bits(op: Operation, machine: Machine) -> Function:
    type = scalar_of(op.result.type)

    def count(data: Array) -> Any:
        bits = bits_of(data, type)
        digits = (bits[..., None] >> np.arange(width_of(type)).astype(bits.dtype) & 1) == 1
        if op.name == "math.ctpop":
            return digits.sum(axis=-1)
        digits = digits[..., ::-1] if op.name == "math.ctlz" else digits
        return (~np.logical_or.accumulate(digits, axis=-1)).sum(axis=-1)

    return pointwise(count, type)
