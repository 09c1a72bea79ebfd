"""Folds of casts."""

import math

from irkit.dialects.arith.flags import has_fastmath
from irkit.dialects.arith.ops import arith
from irkit.dialects.constants import float_of, is_poison, lanewise
from irkit.ir.attributes import signed, to_bits
from irkit.ir.core import Operation
from irkit.ir.floats import FORMATS
from irkit.ir.folds import Folded, InPlace
from irkit.ir.types import element_of, width_of
from irkit.syntax.numbers import has_bits

_EARLIER = {
    "arith.extsi": ("arith.extsi",),
    "arith.extui": ("arith.extui",),
    "arith.extf": ("arith.truncf",),
    "arith.trunci": ("arith.extsi", "arith.extui", "arith.trunci"),
    "arith.truncf": ("arith.extf",),
}


@arith.folder("bitcast")
def drop_identity_cast(op: Operation) -> Folded | None:
    """A cast to the type that the value has does nothing."""
    return op.operands[0] if op.operands[0].type == op.result.type else None


@arith.folder("extsi extui extf trunci truncf")
def merge_casts(op: Operation) -> Folded | None:
    """Two casts in a row become one, or none."""
    earlier = op.operands[0].defined_by(*_EARLIER[op.name])
    if not earlier:
        return None
    source = earlier.operands[0]
    restores = source.type == op.result.type
    if op.name == "arith.extf":
        may_skip_rounding = has_fastmath(op, "contract") and has_fastmath(earlier, "contract")
        return source if restores and may_skip_rounding else None
    if op.name == "arith.truncf" and not _is_lossless(earlier):
        return None
    if restores:
        return source
    narrows = width_of(source.type) > width_of(op.result.type)
    return InPlace([source], op.attrs) if narrows or earlier.name == op.name else None


def _is_lossless(extension: Operation) -> bool:
    narrow, wide = (
        FORMATS.get(str(element_of(v.type))) for v in (*extension.operands, extension.result)
    )
    return not (narrow and wide) or (
        narrow.exponent <= wide.exponent and narrow.mantissa <= wide.mantissa
    )


@arith.folder(
    "extsi extui trunci index_cast index_castui bitcast sitofp uitofp fptosi fptoui extf truncf"
)
def fold_constant_cast(op: Operation) -> Folded | None:
    """A constant is cast now, if the result is exact or its rounding is defined."""
    name = op.name.removeprefix("arith.")
    source, type = element_of(op.operands[0].type), element_of(op.result.type)

    def compute(bits: int) -> int | None:
        if name in ("extf", "truncf"):
            number = float_of(bits, source)
            exact = repr(float_of(to_bits(number, type), type)) == repr(number)
            return to_bits(number, type) if exact else None
        if name.startswith("fpto"):
            number = float_of(bits, source)
            lowest = -(1 << width_of(type)) // 2 if name == "fptosi" else 0
            fits = math.isfinite(number) and 0 <= int(number) - lowest < 1 << width_of(type)
            return to_bits(number, type) if fits else None
        if name == "bitcast":
            return bits
        integer = bits if "ui" in name else signed(bits, width_of(source))
        return to_bits(integer, type) if integer.bit_length() < 1024 else None

    if name == "bitcast" and is_poison(op.operands[0]) and type != op.result.type:
        return None
    return lanewise(op, compute) if has_bits(type) else None
