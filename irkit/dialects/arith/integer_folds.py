"""Folds of integer arithmetic, comparisons and `select`."""

import operator
from collections.abc import Callable
from typing import Any

from irkit.dialects.arith.ops import INTEGER_PREDICATES, arith
from irkit.dialects.constants import filled, is_poison, is_splat, lanewise, splat_of
from irkit.ir.attributes import Number, signed, words_of
from irkit.ir.core import Operation, Value
from irkit.ir.folds import Folded, InPlace, constant_of
from irkit.ir.types import I1, element_of, width_of


def _toward_zero(a: int, b: int) -> int:
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _upward(a: int, b: int) -> int:
    return -(-a // b)


_UNSIGNED: dict[str, Callable[[int, int], int]] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "andi": operator.and_,
    "ori": operator.or_,
    "xori": operator.xor,
    "shli": operator.lshift,
    "shrui": operator.rshift,
    "divui": operator.floordiv,
    "ceildivui": _upward,
    "remui": operator.mod,
    "maxui": max,
    "minui": min,
}
_SIGNED: dict[str, Callable[[int, int], int]] = {
    "shrsi": operator.rshift,
    "divsi": _toward_zero,
    "ceildivsi": _upward,
    "floordivsi": operator.floordiv,
    "remsi": lambda a, b: a - b * _toward_zero(a, b),
    "maxsi": max,
    "minsi": min,
}
_BINARY = " ".join([*_UNSIGNED, *_SIGNED])


def _short(op: Operation) -> str:
    return op.name.removeprefix("arith.")


def _special_operands(name: str, width: int) -> tuple[int | None, int | None]:
    """The bits of the right operand that changes nothing, and of the one that is the result."""
    ones, lowest = (1 << width) - 1, (1 << width) >> 1
    if "div" in name:
        return 1, None
    return {
        "muli": (1, 0),
        "andi": (ones, 0),
        "ori": (0, ones),
        "maxui": (0, ones),
        "minui": (ones, 0),
        "maxsi": (lowest, lowest - 1),
        "minsi": (lowest - 1, lowest),
        "remsi": (None, None),
        "remui": (None, None),
    }.get(name, (0, None))


@arith.folder(_BINARY)
def fold_integer_identity(op: Operation) -> Folded | None:
    """An operand such as the 0 in `x + 0` or `x * 0` decides the result without arithmetic."""
    (left, right), name = op.operands, _short(op)
    if left is right and name in ("subi", "xori"):
        return filled(0, left.type)
    if left is right and name.startswith(("andi", "ori", "max", "min")):
        return left
    bits = splat_of(right)
    if bits is None:
        return None
    if bits == 1 and name.startswith("rem"):
        return filled(0, left.type)
    neutral, absorbing = _special_operands(name, width_of(left.type))
    return left if bits == neutral else right if bits == absorbing else None


def _other_operand(value: Value, producer: str, known: Value) -> Value | None:
    op = value.defined_by(producer)
    if op and op.operands[1] is known:
        return op.operands[0]
    commutes = producer != "arith.subi"
    return op.operands[1] if op and commutes and op.operands[0] is known else None


@arith.folder("addi subi xori divsi divui")
def cancel_inverse(op: Operation) -> Folded | None:
    """The op undoes the one before it, as in `(x - y) + y`."""
    (left, right), name = op.operands, _short(op)
    if name.startswith("div"):
        product = left.defined_by("arith.muli")
        exact = product and f"n{name[3]}w" in words_of(product.attrs.get("overflowFlags"))
        return _other_operand(left, "arith.muli", right) if exact else None
    inverse = {"addi": "arith.subi", "subi": "arith.addi", "xori": "arith.xori"}[name]
    swapped = _other_operand(right, inverse, left) if name != "subi" else None
    return _other_operand(left, inverse, right) or swapped


@arith.folder("andi ori")
def fold_repeated_operand(op: Operation) -> Folded | None:
    """A value meets itself, or its complement, a second time."""
    for one, other in (op.operands, op.operands[::-1]):
        flip = other.defined_by("arith.xori")
        if flip and flip.operands[0] is one and is_splat(flip.operands[1], -1):
            return filled(0, one.type) if op.name == "arith.andi" else flip.operands[1]
        if op.name == "arith.andi" and _other_operand(other, op.name, one):
            return other
    return None


def calculate(name: str, a: int, b: int, width: int) -> int | None:
    """The bits that the arith op called `name` gives on these bits, if that is defined."""
    if (name.startswith("sh") and b >= width) or (not b and ("div" in name or "rem" in name)):
        return None
    if name == "ceildivsi" and a and 1 << width in (2 * a, 2 * b):
        return None  # mlir-opt negates the operands, which overflows
    if name in _UNSIGNED:
        return _UNSIGNED[name](a, b) % (1 << width)
    result = _SIGNED[name](signed(a, width), b if name == "shrsi" else signed(b, width))
    return None if 2 * result >= 1 << width else result % (1 << width)


@arith.folder(_BINARY)
def fold_integer_constants(op: Operation) -> Folded | None:
    """Arithmetic on constants is done now."""
    name, width = _short(op), width_of(op.result.type)

    if name.startswith("sh") and any(map(is_poison, op.operands)):
        return None
    return lanewise(op, lambda a, b: calculate(name, a, b, width))


def compare(order: str, left: Any, right: Any) -> int:
    """Whether `left order right`, for an order such as "lt"."""
    return int(getattr(operator, order)(left, right))


def _predicate(op: Operation) -> str:
    return INTEGER_PREDICATES[op.attr("predicate", Number).bits]


@arith.folder("cmpi")
def fold_integer_comparison(op: Operation) -> Folded | None:
    """The outcome is known, or the constant moves to the right."""
    (left, right), predicate = op.operands, _predicate(op)
    order, width = predicate[-2:], width_of(left.type)
    if left is right:
        return filled(compare(order, 0, 0), op.result.type)
    extension = left.defined_by("arith.extsi", "arith.extui") if predicate == "ne" else None
    truth = extension.operands[0] if extension else left
    tests_truth = predicate in ("eq", "ne") and is_splat(right, predicate == "eq")
    if tests_truth and element_of(truth.type) == I1:
        return truth
    if constant_of(left) and not constant_of(right):
        mirrored = predicate.translate(str.maketrans("lg", "gl"))
        attrs = {**op.attrs, "predicate": Number.of(INTEGER_PREDICATES.index(mirrored))}
        return InPlace((right, left), attrs)
    if any(map(is_poison, op.operands)):
        return None
    if predicate[0] == "s":
        return lanewise(op, lambda a, b: compare(order, signed(a, width), signed(b, width)))
    return lanewise(op, lambda a, b: compare(order, a, b))


@arith.folder("select")
def fold_select(op: Operation) -> Folded | None:
    """The choice is known, or makes no difference."""
    condition, if_true, if_false = op.operands
    if if_true is if_false or is_splat(condition, 1):
        return if_true
    if is_splat(condition, 0) or is_poison(if_true):
        return if_false
    if is_poison(if_false):
        return if_true
    if op.result.type == I1 and is_splat(if_true, 1) and is_splat(if_false, 0):
        return condition
    test = condition.defined_by("arith.cmpi")
    if test and _predicate(test) in ("eq", "ne") and set(test.operands) == {if_true, if_false}:
        return if_true if _predicate(test) == "ne" else if_false
    return None if is_poison(condition) else lanewise(op, lambda c, a, b: a if c else b)
