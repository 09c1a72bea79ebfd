"""The math dialect. Its ops are written like those of arith."""

import math
from collections.abc import Callable

from irkit.diagnostics.words import commas
from irkit.dialects.arith.flags import Flags, allowing, bind_flags
from irkit.dialects.arith.ops import GRAMMAR
from irkit.dialects.constants import float_of, lanewise
from irkit.dialects.define import Dialect
from irkit.ir.attributes import signed, to_bits
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.registry import UNTYPED, Trait
from irkit.ir.types import F32, F64, I1, element_of, width_of, with_element
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text, types_text

dialect = Dialect("math", GRAMMAR)

UNTYPED.add("math.abs")  # before LLVM 16


def _whole(rounding: Callable[[float], int]) -> Callable[[float], float]:
    return lambda x: math.copysign(rounding(x), x) if math.isfinite(x) else x


_IN_PYTHON = (
    "acos acosh asin asinh atan atan2 atanh cos cosh erf erfc exp exp2 expm1 "
    "log log10 log1p log2 sin sinh sqrt tan tanh"
)
# mlir-opt folds these for every float type, and the second table for f32 and f64 only.
_EXACT: dict[str, Callable[..., float]] = {
    "absf": abs,
    "ceil": _whole(math.ceil),
    "floor": _whole(math.floor),
    "roundeven": _whole(round),
    "copysign": math.copysign,
}
_LIBRARY: dict[str, Callable[..., float]] = {
    **{name: getattr(math, name) for name in _IN_PYTHON.split()},
    "powf": math.pow,
    "round": _whole(lambda x: int(x + math.copysign(0.49999999999999994, x))),
    "trunc": _whole(math.trunc),
}
_COUNTS: dict[str, Callable[[int, int], int]] = {
    "absi": lambda bits, width: abs(signed(bits, width)),
    "ctlz": lambda bits, width: width - bits.bit_length(),
    "cttz": lambda bits, width: (bits & -bits).bit_length() - 1 if bits else width,
    "ctpop": lambda bits, _: bits.bit_count(),
}
_TWO_OPERANDS = ("atan2", "copysign", "powf")


def _print(op: Operation) -> tuple[str, ...]:
    types = op.operands if op.name == "math.fpowi" else op.operands[:1]
    return (f" {commas(op.operands)}{attrs_text(op)} : {types_text(types)}",)


def _uniform(names: str, kind: str, rule: str, operands: str, results: str = "result") -> None:
    groups = f"{operands} {results}"
    dialect.op(
        names,
        " ".join(f"{operand}:{kind}" for operand in operands.split()) + f" -> {results}",
        f"{rule} {operands} $flags {{}} :{groups.replace(' ', ',')}",
        Trait.ELEMENTWISE,
        same=groups,
        complete=allowing("fastmath" if kind == "floats" else ""),
        prints=_print,
    )


def _complete_test(draft: OpDraft, flags: Flags) -> None:
    bind_flags(draft, flags, "fastmath")
    draft.state("result", with_element(draft.types["in"][0], I1))


_UNARY = [name for name in (*_EXACT, *_LIBRARY, "cbrt", "rsqrt") if name not in _TWO_OPERANDS]
_uniform(" ".join(_UNARY), "floats", "one_operand", "in")
_uniform("sincos", "floats", "one_operand", "in", "sin cos")
_uniform(" ".join(_TWO_OPERANDS), "floats", "two_operands", "lhs rhs")
_uniform("fma", "floats", "three_operands", "a b c")
_uniform(" ".join(_COUNTS), "ints", "one_operand", "in")
_uniform("ipowi", "ints", "two_operands", "lhs rhs")
dialect.op(
    "fpowi",
    "lhs:floats rhs:ints -> result",
    "two_types lhs rhs $flags {} :lhs,result :rhs",
    Trait.ELEMENTWISE,
    same="lhs result",
    complete=allowing("fastmath"),
    prints=_print,
)
dialect.op(
    "isfinite isinf isnan isnormal",
    "in:floats -> result:bools",
    "one_operand in $flags {} :in",
    Trait.ELEMENTWISE,
    complete=_complete_test,
    prints=_print,
)


def _outside_domain(name: str, x: float) -> float | None:
    """What C's library gives where Python's raises, if mlir-opt folds it at all."""
    if name.startswith("log"):
        return -math.inf if x == (-1 if name == "log1p" else 0) else None
    if name == "atanh" and abs(x) == 1:
        return x * math.inf
    return None if name == "sqrt" else math.nan


@dialect.folder(" ".join([*_EXACT, *_LIBRARY]))
def fold_math_constants(op: Operation) -> Folded | None:
    """A function of constants is computed now."""
    name, type = op.name.removeprefix("math."), element_of(op.result.type)

    def compute(*bits: int) -> int | None:
        numbers = [float_of(each, type) for each in bits]
        negative = math.copysign(1, numbers[0]) < 0
        if name in _LIBRARY and type not in (F32, F64):
            return None
        if negative and name in ("sqrt", "log", "log2", "log10"):
            return None
        try:
            result: float | None = (_EXACT | _LIBRARY)[name](*numbers)
        except OverflowError:
            result = -math.inf if negative and name == "sinh" else math.inf
        except ValueError:
            result = _outside_domain(name, numbers[0])
        return None if result is None else to_bits(result, type)

    return lanewise(op, compute)


@dialect.folder(" ".join(_COUNTS))
def fold_bit_count(op: Operation) -> Folded | None:
    """A function of a constant's bits is computed now."""
    function, width = _COUNTS[op.name.removeprefix("math.")], width_of(op.result.type)
    return lanewise(op, lambda bits: function(bits, width) % (1 << width))
