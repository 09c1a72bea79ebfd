"""The numbers at which a program's behaviour changes, and the inputs that lead to them.

A constant that a value is compared with, clamped to or cut by is carried back through the
arithmetic that made the value: `2 * x + 1 < 9` gives 9, 8 and at last 4 for `x`.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from irkit.analysis.calls import Calls
from irkit.dialects.constants import float_of, integer_of, splat_of
from irkit.dialects.memref.checks import WINDOW
from irkit.dialects.scf import loop_ranges
from irkit.dialects.shared import mixed
from irkit.execute.entry import ops_run_by, parameters_of
from irkit.execute.memory import evaluate
from irkit.execute.values import scalar_of, shape_at
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import IntArray, last_word_of
from irkit.ir.core import Operation, Value
from irkit.ir.floats import FORMATS
from irkit.ir.structure import definer_of
from irkit.ir.types import FloatType, shape_of, width_of

# An argument's number with a dimension, or with -1 for its value; or the name and axis of an id.
Source = tuple[int | str, int]

_SPLITS = re.compile(r"(arith|index)\.(cmp|min|max|rem|and|\w*div[su])|math\.clampf")
_KEEPS = re.compile(
    r"(arith|index)\.(ext|trunc|index_cast|cast|.itofp|fpto|min|max)|math\.abs"
    r"|vector\.(broadcast|extract|shape_cast|transpose)"
)
_FAR = 2**20
_DEEPEST, _MOST_EACH = 12, 16
IDS = ("gpu.block_id", "gpu.thread_id", "gpu.subgroup_id", "gpu.global_id")


def number_of(value: Value) -> float | None:
    """The one number that all elements of `value` are known to be."""
    while op := value.defined_by("vector.broadcast", "gpu.subgroup_mma_constant_matrix"):
        value = op.operands[0]
    element, bits = scalar_of(value.type), splat_of(value)
    if bits is None or not width_of(element):
        return None
    if isinstance(element, FloatType):
        return float_of(bits, element) if str(element) in FORMATS else None
    half = 1 << width_of(element) - 1
    return (bits + half) % (2 * half) - half


def axis_of(op: Operation) -> int:
    return max("xyz".find(last_word_of(op.attrs.get("dimension"))), 0)


def _solved(
    map: AffineMap, operands: Sequence[Value], wanted: float
) -> Iterator[tuple[Value, float]]:
    """For each result and operand, where the result is `wanted` if the other operands are 0."""
    if any(not isinstance(each, int) for each in map.evaluate([1] * len(operands))):
        return
    start = [integer_of(operand) or 0 for operand in operands]
    for result in map.results:
        for number, operand in enumerate(operands):
            try:
                low, high = (
                    evaluate(result, map, [*start[:number], x, *start[number + 1 :]])
                    for x in (0, _FAR)
                )
            except ZeroDivisionError:
                continue
            if high != low:
                yield operand, round((wanted - low) * _FAR / (high - low))


def _undone(op: Operation, number: float) -> Iterator[tuple[Value, float]]:
    """The operands that give `op` the result `number`."""
    if op.is_a("affine.apply", "affine.min", "affine.max"):
        yield from _solved(op.attr("map", AffineMap), op.operands, number)
    elif op.is_a("arith.negf"):
        yield op.operands[0], -number
    elif _KEEPS.match(op.name):
        yield from ((operand, number) for operand in op.operands)
    elif op.name.startswith(("arith.", "index.")) and len(op.operands) == 2:
        name = op.name.partition(".")[2]
        for side, (value, other) in enumerate((op.operands, op.operands[::-1])):
            known = number_of(other)
            if name.startswith("add"):
                yield value, number - (known or 0)
            elif name.startswith("sub"):
                yield value, (known or 0) - number if side else number + (known or 0)
            elif known and name.startswith("mul"):
                yield value, number / known
            elif known and "div" in name and not side:
                yield value, number * known
            elif known and name.startswith("sh") and not side and 0 < known < 64:
                yield value, number * 2 ** (-known if name.startswith("shl") else known)


def _splits(op: Operation) -> Iterator[tuple[Value, float]]:
    """The values on either side of which `op` does something else."""
    kind = last_word_of(op.attrs.get("opType"))
    if _SPLITS.match(op.name) or kind in ("maxf", "minf"):
        for number in map(number_of, op.operands):
            yield from ((each, number) for each in op.operands if number is not None)
    elif op.is_a("scf.index_switch"):
        yield from ((op.operands[0], case) for case in op.attr("cases", IntArray).values)
    elif op.is_a("arith.trunci") and width_of(scalar_of(op.result.type)) < 64:
        half = 2 ** (width_of(scalar_of(op.result.type)) - 1)
        yield from ((op.operands[0], number) for number in (half, -half, 2 * half))
    elif op.is_a("affine.min", "affine.max"):
        map_ = op.attr("map", AffineMap)
        for number in (0, *(result for result in map_.results if isinstance(result, int))):
            yield from _solved(map_, op.operands, number)
    elif op.is_a("affine.if"):
        for number in map(int, re.findall(r"\b\d{1,18}\b", str(op.attrs["condition"]))):
            yield from ((operand, number) for operand in op.operands)


def _ends(op: Operation, vscale: int) -> Iterator[tuple[Value, float]]:
    """The least and greatest index at which `op` stays inside its buffer, and its masks' ends."""
    groups = op.definition.operands.positions if op.definition else ()
    if op.is_a("vector.create_mask"):
        for bound, size in zip(op.operands, shape_at(op.result.type, vscale), strict=False):
            yield from ((bound, 0), (bound, size))
    if "base" not in groups:
        return
    sizes = shape_of(op.operand("base").type)
    starts: Sequence[Value | int] = ()
    if "static_sizes" in op.attrs and op.name != "memref.reinterpret_cast":
        starts, spans = (mixed(op, group, f"static_{group}") for group in WINDOW[:2])
        lengths = [span if isinstance(span, int) else 1 for span in spans]
    elif "indices" in groups and "map" not in op.attrs:
        starts, moved = op.group("indices"), (op.results or op.operands)[0]
        lengths = [*[1] * len(sizes), *shape_at(moved.type, vscale)][-len(sizes) :]
    for start, extent, length in zip(starts, sizes, lengths if starts else (), strict=False):
        if isinstance(start, Value):
            yield start, 0
            yield from ((start, extent - length),) if extent else ()


class Landmarks:
    """`splits` and `ends` are by input. `floats` and `integers` are for data in memory."""

    def __init__(self, functions: Sequence[Operation], vscale: int) -> None:
        self.splits: dict[Source, list[float]] = defaultdict(list)
        self.ends: dict[Source, list[float]] = defaultdict(list)
        self.counters: list[float] = []
        self.floats: list[float] = []
        self.integers: list[float] = []
        for function in functions:
            self._parameters = list(parameters_of(function))
            self._calls = Calls([function, *function.ancestors()][-1])
            self._seen: set[tuple[Value, float, bool]] = set()
            for op in ops_run_by(function):
                for value, number in _splits(op):
                    self._carry_back(
                        value, number, True, "cmp" in op.name or op.name == "affine.if"
                    )
                for value, number in _ends(op, vscale):
                    self._carry_back(value, number, False)

    def _carry_back(
        self, value: Value, number: float, splits: bool, is_tested: bool = False, depth: int = 0
    ) -> None:
        if not math.isfinite(number) or depth > _DEEPEST or number_of(value) is not None:
            return
        is_float = isinstance(scalar_of(value.type), FloatType)
        number = number if is_float else round(number)
        if (value, number, splits) in self._seen:
            return
        self._seen.add((value, number, splits))
        definer, found = definer_of(value), self.splits if splits else self.ends
        if source := self._source_of(value):
            _add(found[source], number)
        if splits and (str(value.type) != "index" or definer.is_a("memref.load")):
            _add(self.floats if is_float else self.integers, number)
        earlier: list[tuple[Value, float]] = []
        if value.op:
            earlier += _undone(value.op, number)
        elif value in definer.body.arguments:
            place = definer.body.arguments.index(value)
            for _, upper, _ in loop_ranges(definer)[place : place + 1]:
                if splits and is_tested:
                    _add(self.counters, number)
                earlier += [(upper, number + 1)] if splits and isinstance(upper, Value) else []
            for call in self._calls.to(definer) if definer.symbol else ():
                passed = call.group("values") if "kernel" in call.attrs else call.operands
                earlier += [(each, number) for each in passed[place : place + 1]]
        for operand, needed in earlier:
            self._carry_back(operand, needed, splits, is_tested, depth + 1)

    def _source_of(self, value: Value) -> Source | None:
        if value in self._parameters:
            return self._parameters.index(value), -1
        if op := value.defined_by(*IDS):
            return op.name, axis_of(op)
        op = value.defined_by("memref.dim", "tensor.dim")
        if op and op.operands[0] in self._parameters:
            return self._parameters.index(op.operands[0]), integer_of(op.operands[1]) or 0
        return None


def _add(numbers: list[float], number: float) -> None:
    if number not in numbers and len(numbers) < _MOST_EACH:
        numbers.append(number)
