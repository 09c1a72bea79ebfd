"""Checkers that run a kernel, and so judge an answer by what it computes."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from irkit import api
from irkit.course import answers
from irkit.course.feedback import Feedback, checker, right, said, unanswered, wrong
from irkit.diagnostics.findings import SOUND_VERDICTS
from irkit.diagnostics.words import commas
from irkit.execute.entry import function_named, parameters_of
from irkit.execute.numbers import Array
from irkit.execute.records import Check
from irkit.ir.base import Type
from irkit.ir.types import shape_of
from irkit.render.summary import sentence
from irkit.syntax.module import Module

_TRIALS = 10  # a 2 x 2 matrix is often symmetric by chance, which hides a transpose


def _run(module: Module, arguments: Sequence[Any]) -> Array:
    """The kernel's result, or else its last buffer. `arguments` stay as they are."""
    copies = [each.copy() if isinstance(each, np.ndarray) else each for each in arguments]
    result = api.run(module, function_named(module.root, None).symbol or "", *copies)
    buffers = [each for each in copies if isinstance(each, np.ndarray)]
    return np.asarray(buffers[-1] if result is None else result)


def _parameter_types(module: Module) -> list[Type]:
    return [each.type for each in parameters_of(function_named(module.root, None))]


def _first_difference(one: Array, other: Array) -> tuple[int, ...] | None:
    same = (one == other) | (np.isnan(one) & np.isnan(other))
    return next((tuple(map(int, index)) for index in np.argwhere(~same)), None)


def _element(index: tuple[int, ...]) -> str:
    return f"element [{commas(index)}]" if index else "the result"


def _against_numpy(answer: Module, start: Module, formula: Callable[..., Array]) -> str:
    """How the kernel departs from `formula`. Small whole numbers keep every sum exact."""
    types = _parameter_types(start)
    random = np.random.default_rng(0)
    for _ in range(_TRIALS):
        data = [random.integers(-3, 4, [n or 0 for n in shape_of(type)]) for type in types]
        arguments = list(map(answers.argument, data, types))
        actual, expected = _run(answer, arguments), formula(*data)
        if actual.shape != expected.shape:
            return f"Your result has the shape {actual.shape}, and NumPy's has {expected.shape}."
        if (at := _first_difference(actual, expected)) is not None:
            values = f"{actual[at]:g}, where NumPy has {expected[at]:g}"
            return f"On random inputs, {_element(at)} is {values}."
    return ""


def departure(check: Check) -> str:
    """What a failed check has to say."""
    difference = check.difference
    if difference is None:
        return f"It could not be compared with the original: {check.reason}."
    where = f"on line {difference.place.line}, " if difference.place else ""
    return f"It no longer does what the original does: {where}{difference.message}."


def objection(module: Module, target: str, backend: str | None) -> list[str]:
    """Why the verdict is not `converts`; nothing if it is."""
    report = api.explain(module, target, backend=backend)
    if report.verdict == "converts":
        return []
    if report.verdict in SOUND_VERDICTS:
        return [f"There is nothing left for target {target} to convert."]
    causes = [f for f in report.findings if f.verdict(report.backend) not in SOUND_VERDICTS]
    return [f"The verdict is `{report.verdict}`.", *map(said, causes[:3])]


def _skeleton(module: Module, free: str) -> list[object]:
    """All that the ops say, apart from names and from the attribute `free`."""
    ops = list(module.root.walk())
    values = [
        v for op in ops for v in (*op.results, *(a for b in op.blocks() for a in b.arguments))
    ]
    ignored = dict.fromkeys([free, "sym_name"])
    return [(op.name, [*map(values.index, op.operands)], {**op.attrs, **ignored}) for op in ops]


def _words(module: Module) -> list[str]:
    return re.sub("//.*", "", str(module)).split()


@checker
def grade_kernel(
    answer: Module | str,
    start: Module,
    target: str | None = "mma",
    backend: str | None = None,
    *,
    computes: Callable[..., Array] | None = None,
    changing: str = "",
    without: Sequence[str] = (),
) -> Feedback:
    """`answer` is an edited copy of `start`, or its name. It must do the same, and convert.

    `computes` asks instead for that NumPy formula of the arguments, in the last of them. `changing`
    names the one attribute that may differ, and `without` ops that the lowering must not have.
    """
    answer = answers.kernel(answer)
    if _words(answer) == _words(start):
        return unanswered("Edit the kernel in the cell above, run it, and run this cell again.")
    if changing and _skeleton(answer, changing) != _skeleton(start, changing):
        return wrong(f"You have changed more than the `{changing}`, and those are enough.")
    if computes:
        problem, passed = _against_numpy(answer, start, computes), "It agrees with NumPy"
    else:
        check = api.check(start, answer)
        problem, passed = "" if check else departure(check), "It does what the original does"
    if problem:
        return wrong(problem)
    if target is None:
        return right(f"{passed} on every input tried.")
    if objections := objection(answer, target, backend):
        return wrong(f"{passed}, which is half of the task.", *objections)
    lowered = api.lower(answer, target).result.root.walk() if without else ()
    if left := next((op.name for op in lowered if op.name in without), None):
        return wrong(f"It converts, but its lowering still has a `{left}`.")
    further = f", and gets through backend {backend}" if backend else ""
    return right(f"{passed} on every input tried. It converts on target {target}{further}.")


@checker
def grade_result(module: Module, arguments: Sequence[Any], guess: Any) -> Feedback:
    """What the kernel gives for `arguments`. One number stands for all of the elements."""
    actual, given = _run(module, arguments), answers.numbers(guess)
    if given.ndim and not actual.ndim:
        return wrong("The result is a single number.")
    if not given.ndim and len(np.unique(actual)) > 1:
        return wrong(f"The result has {actual.size} elements, which are not all alike. List them.")
    if given.ndim and given.shape != actual.shape:
        return wrong(f"The result has the shape {actual.shape}, and your answer {given.shape}.")
    at = _first_difference(everywhere := np.broadcast_to(given, actual.shape), actual)
    if at is None:
        return right("That is what `irkit.run` gives.")
    side = "less" if actual[at] < everywhere[at] else "more"
    return wrong(
        sentence(f"{_element(at if given.ndim else ())} is {side} than {everywhere[at]:g}")
    )


@checker
def grade_counterexample(module: Module, *arguments: Any, target: str = "mma") -> Feedback:
    """`arguments` must make the kernel and its lowering give different results."""
    arguments = tuple(map(answers.argument, arguments, _parameter_types(module)))
    before = _run(module, arguments)
    after = _run(api.lower(module, target).result, arguments)
    if (at := _first_difference(before, after)) is None:
        return wrong("On this input the kernel and its lowering agree, so a test would pass.")
    values = f"{before[at]:g} before the pass and {after[at]:g} after it"
    return right(sentence(f"{_element(at)} is {values}"))
