"""What "equal" means for the results and the memory that two runs leave."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from irkit.diagnostics.words import commas, count
from irkit.execute.arrays import cells_of
from irkit.execute.entry import parameters_of
from irkit.execute.faults import Unsupported
from irkit.execute.memory import View
from irkit.execute.numbers import Array, epsilon_of, is_float
from irkit.execute.pages import cells_on
from irkit.execute.records import Output
from irkit.execute.sides import Outcome
from irkit.execute.values import Lanes, scalar_of
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.types import FunctionType

# Where a sum was rounded: how many units in the last place of an output's largest element.
TOLERANCE = 8
_TF32_EPSILON = 2.0**-10
_SAMPLE = 64  # rows and columns


class Pair(NamedTuple):
    """One thing that both runs leave. For memory, the values are those of its `cells`."""

    name: str
    element: Type
    before: Lanes
    after: Lanes
    views: tuple[View, View] | None = None
    cells: Array = None


class Mismatch(NamedTuple):
    message: str
    output: Output | None = None
    position: tuple[int, ...] | None = None
    expected: Any = None
    actual: Any = None


def _memory(name: str, before: View | None, after: View | None) -> Iterator[Pair]:
    if before is None or after is None:
        return
    old, new = before.buffer, after.buffer
    if not (old.written or new.written):
        return
    if (old.element, before.sizes, old.size) != (new.element, after.sizes, new.size):
        raise Unsupported(f"{name} has another type or size afterwards, so it cannot be compared")
    if not old.freed:
        if old.pages and new.pages:
            cells = cells_on(np.union1d(old.pages.touched, new.pages.touched))
        else:
            cells = np.arange(old.size)
        yield Pair(name, old.element, old.read(cells), new.read(cells), (before, after), cells)


def pairs(function: Operation, before: Outcome, after: Outcome) -> Iterator[Pair]:
    for parameter, old, new in zip(
        parameters_of(function), before.arguments, after.arguments, strict=True
    ):
        if isinstance(old, View):
            yield from _memory(parameter.name, old, new)
    types = function.attr("function_type", FunctionType).results
    for number, (type, old, new) in enumerate(
        zip(types, before.results, after.results, strict=True)
    ):
        yield Pair(f"result #{number}" if types[1:] else "the result", scalar_of(type), old, new)
    for name in before.globals() | after.globals():
        yield from _memory(f"@{name}", before.global_named(name), after.global_named(name))
    printed = zip(before.machine.printed, after.machine.printed, strict=False)
    for number, ((type, old), (_, new)) in enumerate(printed, 1):
        yield Pair(f"print {number}", scalar_of(type), old, new)


def wrong_elements(pair: Pair, epsilon: float, signed_zeros: bool) -> Array:
    """Poison may become anything, and one NaN is as good as another."""
    old, new = pair.before.data, pair.after.data
    wrong: Array = old != new
    if old.dtype == new.dtype == np.float64:
        if signed_zeros:
            wrong = old.view(np.int64) != new.view(np.int64)
        if wrong.any():
            wrong &= ~(np.isnan(old) & np.isnan(new))
        if epsilon and wrong.any():
            counted = np.isfinite(old) & ~pair.before.poisoned
            largest = np.max(np.abs(old), where=counted, initial=0)
            wrong &= ~(np.abs(old - new) <= TOLERANCE * epsilon * largest)
    if pair.after.poison is not None:
        wrong = wrong | pair.after.poison
    return wrong if pair.before.poison is None else wrong & ~pair.before.poison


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
    marks = np.isin(cells, pair.cells[wrong])
    if marks.any() or not wrong.any():
        return name, [*(view.buffer.read(cells) for view in pair.views), Lanes(marks)]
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


def compare(
    function: Operation, before: Outcome, after: Outcome, signed_zeros: bool
) -> tuple[Mismatch | None, bool]:
    """The first mismatch, and whether anything was let through as rounding."""
    old, new = len(before.machine.printed), len(after.machine.printed)
    if old != new:
        return Mismatch(f"it should print {count(old, 'value')}, but prints {new}"), False
    for parameter, kept, freed in zip(
        parameters_of(function), before.arguments, after.arguments, strict=True
    ):
        if isinstance(kept, View) and freed.buffer.freed and not kept.buffer.freed:
            return Mismatch(f"{parameter.name} should stay allocated, but is freed"), False
    close = False
    for pair in pairs(function, before, after):
        # The changed module must not earn a wide tolerance by rounding something else coarsely.
        most = max(epsilon_of(pair.element), _TF32_EPSILON) if is_float(pair.element) else 0
        epsilon = max(before.machine.epsilon, min(after.machine.epsilon, most))
        if pair.before.shape != pair.after.shape:
            sizes = [list(side.shape) for side in (pair.before, pair.after)]
            return Mismatch(f"{pair.name} should have the sizes {sizes[0]}, not {sizes[1]}"), False
        if (wrong := wrong_elements(pair, 0, signed_zeros)).any():
            if not epsilon or (wrong := wrong_elements(pair, epsilon, signed_zeros)).any():
                return mismatch_of(pair, wrong), False
            close = True
    return None, close
