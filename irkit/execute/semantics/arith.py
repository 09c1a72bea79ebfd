"""The arith dialect, and the ops of `index`, `ub` and `arm_sme` that do the same things."""

import operator
from typing import Any

import numpy as np

from irkit.dialects.arith.ops import FLOAT_PREDICATES, INTEGER_PREDICATES
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.numbers import (
    Array,
    Function,
    as_float,
    carrier_of,
    fitter,
    is_float,
    of_bits,
    rounded,
    signed,
    unsigned,
)
from irkit.execute.semantics.merging import merged
from irkit.execute.values import (
    Lanes,
    Shape,
    all_poison,
    any_poison,
    chosen,
    of_index,
    scalar_of,
    uniform,
    widened,
)
from irkit.ir.attributes import Dense, Number, last_word_of, words_of
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Operation
from irkit.ir.types import IntegerType, width_of
from irkit.syntax.numbers import read_if_kept


def _extreme(pick: Function, sign_wins: Function) -> Function:
    """A minimum or maximum for which -0.0 is less than 0.0."""
    return lambda a, b: np.where(a == b, np.where(sign_wins(np.signbit(a)), a, b), pick(a, b))


def _truncating_division(a: Array, b: Array) -> Any:
    return a // b + ((a % b != 0) & ((a < 0) != (b < 0)))


def _ceiling_division(a: Array, b: Array) -> Any:
    return a // b + (a % b != 0)


def round_half_away(data: Array) -> Any:
    return np.trunc(data + np.copysign(0.49999999999999994, data))


# On operands that `reader` has made signed or unsigned, and before the result is fitted.
BINARY: dict[str, Function] = {
    **dict.fromkeys(("addf", "addi"), np.add),
    **dict.fromkeys(("subf", "subi"), np.subtract),
    **dict.fromkeys(("mulf", "muli"), np.multiply),
    **dict.fromkeys(("maxsi", "maxui"), np.maximum),
    **dict.fromkeys(("minsi", "minui"), np.minimum),
    "divf": np.divide,
    "remf": np.fmod,
    "maximumf": _extreme(np.maximum, np.logical_not),
    "minimumf": _extreme(np.minimum, np.asarray),
    "maxnumf": _extreme(np.fmax, np.logical_not),
    "minnumf": _extreme(np.fmin, np.asarray),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
}
_DIVISIONS: dict[str, Function] = {
    **dict.fromkeys(("divui", "floordivsi"), operator.floordiv),
    **dict.fromkeys(("ceildivsi", "ceildivui"), _ceiling_division),
    "divsi": _truncating_division,
    "remsi": lambda a, b: a - _truncating_division(a, b) * b,
    "remui": operator.mod,
}
_SHIFTS: dict[str, Function] = {
    "shli": operator.lshift,
    "shrsi": operator.rshift,
    "shrui": operator.rshift,
}
_ORDERS: dict[str, Function] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}
_ROUNDINGS: tuple[Function, ...] = (np.rint, np.floor, np.ceil, np.trunc, round_half_away)


def reader(name: str, type: Type) -> Function:
    """How the op or combining kind called `name` reads its operands."""
    return (lambda data: unsigned(data, type)) if name.endswith("ui") else signed


def pointwise(compute: Function, type: Type) -> Function:
    """An op on each element, whose result is poison where an operand is."""
    fit = fitter(type)
    return lambda *operands: Lanes(fit(compute(*[x.data for x in operands])), any_poison(operands))


def _or_poison(value: Lanes, marks: Array) -> Lanes:
    return Lanes(value.data, marks | value.poisoned) if marks.any() else value


def binary(name: str, type: Type, machine: Machine) -> Function:
    """The arith op `name` on two values whose elements are of `type`."""
    read, width = reader(name, type), width_of(type)
    if compute := BINARY.get(name):
        fit = fitter(machine.rounds_to(type))
        if machine.unrounded and name in ("addf", "subf"):

            def add(a: Array, b: Array) -> Array:
                machine.note_sum(total := compute(a, b))
                return total

            return pointwise(add, machine.rounds_to(type))
        return lambda a, b: Lanes(
            fit(compute(read(a.data), read(b.data))),
            None if a.poison is None and b.poison is None else any_poison((a, b)),
        )
    if name in _SHIFTS:
        shift = pointwise(lambda a, b: _SHIFTS[name](read(a), read(b) % width), type)
        return lambda a, b: _or_poison(shift(a, b), unsigned(b.data, type) >= width)
    quotient = pointwise(lambda a, b: _DIVISIONS[name](read(a), read(b) + (b == 0)), type)

    def divide(a: Lanes, b: Lanes) -> Any:
        threads = machine.threads
        threads.forbid(threads.defined(b, "a divisor") == 0, "an integer is divided by zero")
        if name.endswith("divsi"):
            overflows = (signed(a.data) == -(1 << width - 1)) & (signed(b.data) == -1)
            threads.forbid(overflows & ~a.poisoned, f"dividing the least {type} by -1 overflows")
        return quotient(a, b)

    return divide


@semantics("arith", " ".join([*BINARY, *_DIVISIONS, *_SHIFTS]))
@semantics("index", "add sub mul and or xor shl shrs shru maxs maxu mins minu")
@semantics("index", "divs divu ceildivs ceildivu floordivs rems remu")
def _binary(op: Operation, machine: Machine) -> Function:
    dialect, _, name = op.name.partition(".")
    name, type = name + ("i" if dialect == "index" else ""), scalar_of(op.result.type)
    run = binary(name, type, machine)
    flags = {"nsw", "nuw"}.intersection(words_of(op.attrs.get("overflowFlags")))
    if not flags:
        return run
    compute = BINARY.get(name) or (lambda a, b: a << b % width_of(type))
    reads = [reader("ui" if flag == "nuw" else "si", type) for flag in flags]

    def without_overflow(a: Lanes, b: Lanes) -> Lanes:
        result: Lanes = run(a, b)
        for read in reads:
            left, right, wrapped = (read(x.data).astype(object) for x in (a, b, result))
            result = _or_poison(result, compute(left, right) != wrapped)
        return result

    return without_overflow


@semantics("arith", "addui_extended mulsi_extended mului_extended")
def _extended(op: Operation, machine: Machine) -> Function:
    type = scalar_of(op.result.type)
    read = reader(op.name.removesuffix("_extended"), type)
    compute = operator.add if "add" in op.name else operator.mul

    def run(a: Lanes, b: Lanes) -> list[Lanes]:
        exact = compute(read(a.data).astype(object), read(b.data).astype(object))
        halves = zip(op.results, (exact, exact >> width_of(type)), strict=True)
        return [Lanes(fitter(scalar_of(v.type))(half), any_poison((a, b))) for v, half in halves]

    return run


@semantics("arith", "negf")
def _negate(op: Operation, machine: Machine) -> Function:
    type = scalar_of(op.result.type)
    if str(type) in ("f16", "bf16", "f32", "f64"):  # only the sign changes, even of a NaN
        return lambda value: Lanes(-value.data, value.poison)
    return pointwise(np.negative, machine.rounds_to(type))


def constant_of(value: Attribute, shape: Shape, element: Type) -> Array:
    value = read_if_kept(value)
    if not isinstance(value, Number | Dense):
        raise Unsupported(f"irkit cannot read the constant {str(value)[:60]}")
    bits = np.array([value.bits] if isinstance(value, Number) else value.elements, object)
    data = of_bits(bits, element)
    return np.broadcast_to(data.reshape(()), shape) if data.size == 1 else data.reshape(shape)


@semantics("arith", "constant")
@semantics("index", "constant bool.constant")
def _constant(op: Operation, machine: Machine) -> Function:
    value = uniform(
        constant_of(op.attrs["value"], machine.shape(op.result), scalar_of(op.result.type))
    )
    return lambda: value


@semantics("index", "sizeof")
def _sizeof(op: Operation, machine: Machine) -> Function:
    return lambda: of_index(width_of(op.result.type))


@semantics("ub", "poison")
@semantics("arm_sme", "get_tile")
def _poison(op: Operation, machine: Machine) -> Function:
    value = all_poison(machine.shape(op.result), scalar_of(op.result.type))
    return lambda: value


@semantics("arm_sme", "zero")
def _zero(op: Operation, machine: Machine) -> Function:
    value = uniform(np.zeros(machine.shape(op.result), carrier_of(scalar_of(op.result.type))))
    return lambda: value


@semantics("arith", "extsi extui trunci extf truncf sitofp uitofp index_cast index_castui")
@semantics("index", "casts castu")
def _cast(op: Operation, machine: Machine) -> Function:
    source, target = scalar_of(op.operands[0].type), scalar_of(op.result.type)
    read = reader("ui" if op.name.endswith(("ui", "uitofp", "castu")) else "si", source)
    if isinstance(mode := op.attrs.get("roundingmode"), Number):
        return pointwise(lambda data: rounded(data, target, _ROUNDINGS[mode.integer]), target)
    if is_float(target) and not is_float(source):
        return pointwise(lambda data: as_float(read(data), target), target)
    return pointwise(read, machine.rounds_to(target))


@semantics("arith", "fptosi fptoui")
def _to_integer(op: Operation, machine: Machine) -> Function:
    target = scalar_of(op.result.type)
    width, fit = width_of(target), fitter(target)
    if width > 64:
        raise Unsupported(f"irkit cannot convert a float to {target}")
    low, dtype = (0.0, np.uint64) if op.name.endswith("ui") else (-(2.0 ** (width - 1)), np.int64)

    def run(value: Lanes) -> Lanes:
        whole = np.trunc(value.data)
        fits = (whole >= low) & (whole < low + 2.0**width)
        return Lanes(fit(np.where(fits, whole, 0).astype(dtype)), ~fits | value.poisoned)

    return run


@semantics("arith", "bitcast")
@semantics("vector", "bitcast")
def _bitcast(op: Operation, machine: Machine) -> Function:
    source, target = scalar_of(op.operands[0].type), scalar_of(op.result.type)

    def run(value: Any) -> Any:
        if not isinstance(value, Lanes):
            raise Unsupported("irkit cannot run `arith.bitcast` on a memref")
        return value.bitcast(source, target)

    return run


@semantics("arith", "cmpi")
@semantics("index", "cmp")
def _compare_integers(op: Operation, machine: Machine) -> Function:
    if op.name == "index.cmp":
        predicate = last_word_of(op.attrs["pred"])
    else:
        predicate = INTEGER_PREDICATES[op.attr("predicate", Number).bits]
    read = reader("ui" if predicate[0] == "u" else "si", scalar_of(op.operands[0].type))
    return pointwise(lambda a, b: _ORDERS[predicate[-2:]](read(a), read(b)), IntegerType(1))


@semantics("arith", "cmpf")
def _compare_floats(op: Operation, machine: Machine) -> Function:
    predicate = FLOAT_PREDICATES[op.attr("predicate", Number).bits]
    order = _ORDERS.get(predicate[1:], lambda a, b: predicate in ("true", "ord"))
    if_unordered = predicate[0] in "ut"
    return pointwise(
        lambda a, b: np.where(np.isnan(a) | np.isnan(b), if_unordered, order(a, b)), IntegerType(1)
    )


@semantics("arith", "select")
def _select(op: Operation, machine: Machine) -> Function:
    def run(condition: Lanes, if_true: Any, if_false: Any) -> Any:
        if not isinstance(if_true, Lanes) or if_true.shape != if_false.shape:
            return merged(machine.threads.index(condition, "a condition"), if_true, if_false)
        result = chosen(condition.data, if_true, if_false)
        if condition.poison is None:
            return result
        return _or_poison(result, widened(condition.poison, result.data.ndim))

    return run
