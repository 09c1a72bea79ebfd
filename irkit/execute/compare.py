"""What "equal" means for the results and the memory that two runs leave."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from irkit.diagnostics.words import commas, count
from irkit.execute.arrays import contents
from irkit.execute.entry import parameters_of
from irkit.execute.faults import Unsupported
from irkit.execute.memory import COMPUTED, SKIPPED, Buffer, View, cells_of
from irkit.execute.numbers import Array, is_float
from irkit.execute.pages import cells_on
from irkit.execute.records import Output
from irkit.execute.rounding import Rules
from irkit.execute.sides import Outcome
from irkit.execute.values import Lanes, scalar_of
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.types import FunctionType

# What f64 itself may lose in a long sum, as a share of the largest sum of the run.
_F64_NOISE = 2.0**-42
_SAMPLE = 64  # rows and columns


class Pair(NamedTuple):
    """One thing that both runs leave. For memory, the values are those of its `cells`."""

    name: str
    element: Type
    before: Lanes
    after: Lanes
    views: tuple[View, View] | None = None
    cells: Array = None  # None for all
    skipped: Array | None = None  # the elements that either run has left out
    computed: int = 0  # how many both have written, if any are skipped


class Mismatch(NamedTuple):
    message: str
    output: Output | None = None
    position: tuple[int, ...] | None = None
    expected: Any = None
    actual: Any = None


def _read(buffer: Buffer, cells: Array | None) -> tuple[Lanes, Array | None]:
    """The values and the history."""
    if cells is None:
        return Lanes(buffer.cells, buffer.poison), buffer.history
    return buffer.read(cells), None if buffer.history is None else buffer.history[cells]


def _memory(name: str, before: View | None, after: View | None) -> Iterator[Pair]:
    if before is None or after is None:
        return
    old, new = before.buffer, after.buffer
    if not any(each.written or each.history is not None for each in (old, new)):
        return
    if (old.element, before.sizes, old.size) != (new.element, after.sizes, new.size):
        raise Unsupported(f"{name} has another type or size afterwards, so it cannot be compared")
    if old.freed:
        return
    cells = None
    if old.pages and new.pages:
        cells = cells_on(np.union1d(old.pages.touched, new.pages.touched))
        cells = cells[cells < old.size]
    (ours, one), (theirs, other) = _read(old, cells), _read(new, cells)
    pair = Pair(name, old.element, ours, theirs, (before, after), cells)
    if histories := [each for each in (one, other) if each is not None]:
        latest = reduce(np.maximum, histories)
        pair = pair._replace(skipped=latest == SKIPPED, computed=int((latest == COMPUTED).sum()))
    yield pair


def _value(outcome: Outcome, value: Lanes | View) -> tuple[Lanes, Array | None]:
    """Its elements, and which of them were skipped."""
    machine = outcome.machine
    has_read_skipped = machine.has_read_skipped
    with machine.running():
        elements = contents(machine, value)
    machine.has_read_skipped = has_read_skipped
    is_sampled = value.buffer.history is not None if isinstance(value, View) else has_read_skipped
    return elements, elements.poison if is_sampled else None


def _values(name: str, type: Type, *sides: tuple[Outcome, Lanes | View]) -> Pair:
    (old, one), (new, other) = (_value(*side) for side in sides)
    pair = Pair(name, scalar_of(type), old, new)
    if (marks := [each for each in (one, other) if each is not None]) and old.shape == new.shape:
        skipped = reduce(np.logical_or, marks)
        return pair._replace(skipped=skipped, computed=int((~skipped).sum()))
    return pair


def pairs(function: Operation, before: Outcome, after: Outcome) -> Iterator[Pair]:
    """`function` is the one that the inputs were made for."""
    seen: dict[Buffer, Any] = {}
    for parameter, old, new in zip(
        parameters_of(function), before.arguments, after.arguments, strict=True
    ):
        if isinstance(old, View) and old.buffer not in seen:
            seen[old.buffer] = (id(old), id(new))
            yield from _memory(parameter.name, old, new)
    types = function.attr("function_type", FunctionType).results
    for number, (type, old, new) in enumerate(
        zip(types, before.results, after.results, strict=True)
    ):
        if (id(old), id(new)) not in seen.values():
            name = f"result #{number}" if types[1:] else "the result"
            yield _values(name, type, (before, old), (after, new))
    for symbol in before.globals() | after.globals():
        yield from _memory(f"@{symbol}", before.global_named(symbol), after.global_named(symbol))
    printed = zip(before.machine.printed, after.machine.printed, strict=False)
    for number, ((type, old), (_, new)) in enumerate(printed, 1):
        yield _values(f"print {number}", type, (before, old), (after, new))


def wrong_elements(pair: Pair, rules: Rules, largest_sum: float | None = None) -> Array:
    """Poison may become anything, and one NaN is as good as another.

    `largest_sum` is given for unrounded runs, which need only be close.
    """
    old, new = pair.before.data, pair.after.data
    wrong: Array = old != new
    if old.dtype == new.dtype == np.float64:
        if rules.signed_zeros:
            wrong = old.view(np.int64) != new.view(np.int64)
        if wrong.any():
            wrong &= np.isfinite(old) if rules.finite else ~(np.isnan(old) & np.isnan(new))
        if largest_sum is not None and wrong.any():
            slack = rules.unrounded * np.abs(old) + _F64_NOISE * largest_sum
            wrong &= ~(np.isfinite(old) & (np.abs(old - new) <= slack) & (old != new))
    if pair.after.poison is not None:
        wrong = wrong | pair.after.poison
    for ignored in (pair.before.poison, pair.skipped):
        wrong = wrong if ignored is None else wrong & ~ignored
    return wrong


def _known(buffer: Buffer, cells: Array) -> Lanes:
    value, history = _read(buffer, cells)
    return value if history is None else Lanes(value.data, value.poisoned | (history == SKIPPED))


def _as_shown(pair: Pair, wrong: Array) -> tuple[str, list[Lanes]]:
    """Before, after and wrong, without the thread axes and with the indices that the IR uses."""
    name, values = pair.name, [pair.before, pair.after, Lanes(wrong)]
    if pair.views is None:
        warp, lane = np.unravel_index(wrong.argmax(), wrong.shape)[:2] if wrong.size else (0, 0)
        name += f" in lane {lane} of warp {warp}" * (wrong.shape[:2] != (1, 1))
        thread = (slice(warp, warp + 1), slice(lane, lane + 1))
        return name, [
            v.moved(lambda data: np.broadcast_to(data, wrong.shape)[thread]) for v in values
        ]
    cells = cells_of(pair.views[0])[None, None]
    marks = wrong[cells] if pair.cells is None else np.isin(cells, pair.cells[wrong])
    if marks.any() or not wrong.any():
        return name, [*(_known(view.buffer, cells) for view in pair.views), Lanes(marks)]
    return f"the memory around {name}", [v.moved(lambda data: data[None, None]) for v in values]


def _output(name: str, values: list[Lanes]) -> Output:
    old, new = (
        np.where(v.poisoned, np.nan, v.data.astype(np.float64))[0, 0, ...] for v in values[:2]
    )
    return Output(name, old, new, values[2].data[0, 0, ...])


def sample_of(pair: Pair) -> Output:
    if pair.views:
        sizes = pair.views[0].sizes
        corner = tuple(
            min(n, _SAMPLE if dim >= len(sizes) - 2 else 1) for dim, n in enumerate(sizes)
        )
        pair = pair._replace(views=(replace(pair.views[0], sizes=corner), pair.views[1]))
    shape = np.broadcast_shapes(pair.before.data.shape, pair.after.data.shape)
    return _output(*_as_shown(pair, np.zeros(shape, bool)))


def mismatch_of(pair: Pair, wrong: Array) -> Mismatch:
    name, values = _as_shown(pair, wrong)
    output = _output(name, values)
    index = tuple(int(i) for i in np.unravel_index(output.wrong.argmax(), output.wrong.shape))
    expected, actual = (
        "poison" if value.poisoned[0, 0, *index] else value.data.item(0, 0, *index)
        for value in values[:2]
    )
    where = (
        f"{name}{' at ' if name[0] not in '%@' or ' ' in name else ''}[{commas(index)}]"
        if index
        else name
    )
    message = f"{where} should be {_number(expected, pair.element)}"
    message += f", but is {_number(actual, pair.element)}"
    if index:
        total = int(output.wrong.sum())
        verb = "differs" if total == 1 else "differ"
        message += f"; {total} of {count(output.wrong.size, 'element')} {verb}"
    return Mismatch(message, output, index, expected, actual)


def _number(number: Any, element: Type) -> str:
    if isinstance(number, float) and is_float(element):
        short = f"{number:.9g}"  # enough for every type but f64
        return repr(number) if str(element) == "f64" or number == 0 else short
    return str(number).lower()


def mismatch_in_form(function: Operation, before: Outcome, after: Outcome) -> Mismatch | None:
    """One that is not in the elements."""
    old, new = len(before.machine.printed), len(after.machine.printed)
    if old != new:
        return Mismatch(f"it should print {count(old, 'value')}, but prints {new}")
    for parameter, kept, freed in zip(
        parameters_of(function), before.arguments, after.arguments, strict=True
    ):
        if isinstance(kept, View) and freed.buffer.freed and not kept.buffer.freed:
            return Mismatch(f"{parameter.name} should stay allocated, but is freed")
    return None


def mismatch_in_sizes(pair: Pair) -> Mismatch | None:
    if pair.before.shape == pair.after.shape:
        return None
    sizes = [list(side.shape) for side in (pair.before, pair.after)]
    return Mismatch(f"{pair.name} should have the sizes {sizes[0]}, not {sizes[1]}")
