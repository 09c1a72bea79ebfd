"""Runs two versions of a module on the same seeded inputs, and looks for a difference."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.diagnostics.words import count, on_lines
from irkit.dialects.arith.flags import has_fastmath
from irkit.execute.arrays import contents, for_user
from irkit.execute.compare import Mismatch, compare, pairs, sample_of
from irkit.execute.entry import check_options, entry_points, parameters_of
from irkit.execute.faults import OverBudget, Undefined, Unsupported
from irkit.execute.inputs import Explorer, Inputs
from irkit.execute.machine import Machine
from irkit.execute.records import Check, Difference, Output, Trial
from irkit.execute.sides import Outcome, Side, counterpart
from irkit.execute.threads import Launch
from irkit.execute.values import scalar_of
from irkit.ir.core import Operation
from irkit.ir.structure import values_of
from irkit.ir.types import VectorType, element_of
from irkit.rewrite.trace import Step, Trace
from irkit.syntax.module import Module

VSCALES = (1, 2, 4)
# For each vscale: how many inputs are tried at least and at most, as far as the steps allow.
_LEAST_INPUTS, _MOST_INPUTS = 3, 16
_USUAL_STEPS, _MOST_STEPS = 16_000, 400_000
_STEPS_IF_ENDLESS = 200_000
_MOST_SKIPPED = 60


class _Verdict(NamedTuple):
    difference: Difference | None
    close: bool = False


class InputSearch:
    """Inputs on which the original is defined, each with what it leaves. `skip` gets the others."""

    def __init__(
        self, side: Side, vscale: int, seed: int, skip: Callable[[Inputs, IrkitError], None]
    ) -> None:
        self._side, self._skip = side, skip
        self._explorer = Explorer(side.function, vscale, seed)
        self.has_choices = self._explorer.has_choices
        self.steps = 0  # of all its runs
        self._found = self._search()

    def next(self) -> tuple[Inputs, Outcome] | None:
        return next(self._found, None)

    def _search(self) -> Iterator[tuple[Inputs, Outcome]]:
        recipes = self._explorer.explore()
        inputs, found, skipped = next(recipes), 0, 0
        # A loop without a count is likelier to be endless on a guessed input than to be long.
        endless = any(op.is_a("scf.while") or op.successors for op in self._side.function.walk())
        allowed = to_waste = _STEPS_IF_ENDLESS if endless else limits.EXECUTION_STEPS
        while found < (_MOST_INPUTS if self.has_choices else _LEAST_INPUTS):
            try:
                outcome: Outcome | None = self._side.run(inputs, allowed)
            except (Undefined, OverBudget) as fault:
                self._skip(inputs, fault.with_traceback(None))
                outcome, skipped, to_waste = None, skipped + 1, to_waste - self._side.steps
            self.steps += self._side.steps
            if outcome:
                if not found:  # now one that takes far longer is not worth waiting for
                    allowed = to_waste = min(allowed, max(_MOST_STEPS // 4, 10 * self._side.steps))
                found += 1
                yield inputs, outcome
            elif skipped >= _MOST_SKIPPED or to_waste <= 0:
                return
            try:
                inputs = recipes.send(outcome is not None)
            except StopIteration:
                return


def _is_scalable(root: Operation) -> bool:
    types = {value.type for op in root.walk() for value in values_of(op)}
    vectors = (
        each for type in types for each in (type, element_of(type)) if isinstance(each, VectorType)
    )
    return any(each.scalable for each in vectors) or any(
        op.is_a("vector.vscale") for op in root.walk()
    )


def _as_arrays(inputs: Inputs) -> dict[str, Any]:
    function = inputs.function
    machine = Machine(function, inputs.vscale, Launch())
    return {
        parameter.name: for_user(contents(machine, value), scalar_of(parameter.type))
        for parameter, value in zip(parameters_of(function), inputs.arguments(machine), strict=True)
    }


def _difference(inputs: Inputs, found: Mismatch | Undefined) -> Difference:
    function, given = inputs.function, partial(_as_arrays, inputs)
    base = Difference(
        "value", found.message, function.symbol or "", inputs.vscale, given, str(inputs)
    )
    if isinstance(found, Undefined):
        return replace(base, kind=found.kind, place=found.place, help=found.help)
    return replace(
        base,
        output=found.output,
        index=found.position,
        expected=found.expected,
        actual=found.actual,
    )


class _Checker:
    def __init__(self, before: Operation, after: Operation, launch: Launch, seed: int) -> None:
        self._before, self._after, self._launch, self._seed = before, after, launch, seed
        self._vscales = VSCALES if _is_scalable(before) or _is_scalable(after) else VSCALES[:1]
        self._signed_zeros = not any(has_fastmath(op, "nsz") for op in before.walk())
        self.trials: list[Trial] = []
        self.notes: list[str] = []
        self.sample: Output | None = None
        self.failing: tuple[Inputs, Outcome] | None = None

    def _judge(self, side: Side, inputs: Inputs, original: Outcome) -> _Verdict:
        try:
            outcome = side.run(inputs, original=original)
        except Undefined as fault:
            return _Verdict(_difference(inputs, fault))
        mismatch, close = compare(inputs.function, original, outcome, self._signed_zeros)
        if self.sample is None and not mismatch:
            self.sample = next(map(sample_of, pairs(inputs.function, original, outcome)), None)
        return _Verdict(mismatch and _difference(inputs, mismatch), close)

    def check(self, function: Operation) -> Difference | None:
        """Raises if the function cannot be checked."""
        old = Side(function, function, self._launch)
        new = Side(counterpart(function, self._before, self._after), function, self._launch)
        faults: list[IrkitError] = []

        def skip(inputs: Inputs, fault: IrkitError) -> None:
            faults.append(fault)
            self.trials.append(
                Trial(function.symbol or "", inputs.vscale, str(inputs), "skipped", fault.message)
            )

        searches = {vscale: InputSearch(old, vscale, self._seed, skip) for vscale in self._vscales}
        counted, steps = set(), 0
        for turn in range(_MOST_INPUTS):
            spent = steps + sum(search.steps for search in searches.values())
            owed = turn < _LEAST_INPUTS and searches[1].has_choices
            if spent > (_MOST_STEPS if owed else _USUAL_STEPS):
                break
            for vscale, search in searches.items():
                if (found := search.next()) is None:
                    continue
                inputs = found[0]
                difference, close = self._judge(new, *found)
                outcome = "differs" if difference else "close" if close else "equal"
                self.trials.append(Trial(function.symbol or "", vscale, str(inputs), outcome))
                if difference:
                    self.failing = found
                    return difference
                counted.add(vscale)
                steps += new.steps
        if not counted:
            first = faults[0]
            message = f"@{function.symbol} is itself undefined on each input tried: {first.message}"
            if isinstance(first, OverBudget):
                raise first
            raise Unsupported(message, first.place, first.help)
        self._note_gaps(old, [vscale for vscale in self._vscales if vscale not in counted], faults)
        return None

    def _note_gaps(self, side: Side, untried: list[int], faults: list[IrkitError]) -> None:
        name = f"@{side.function.symbol}"
        self.notes += [f"{name} is undefined on every input tried at vscale {n}" for n in untried]
        entered = {block for machine in side.machines.values() for block in machine.entered}
        blocks = (block for op in (side.function, *side.function.walk()) for block in op.blocks())
        idle = [
            block.first.place.line
            for block in blocks
            if block not in entered and block.first and (block.first.next or block.first.operands)
        ]
        if idle:
            self.notes.append(f"no input reached the code of {name} from {on_lines(idle)}")
        if long := sum(isinstance(fault, OverBudget) for fault in faults):
            self.notes.append(f"{name} went past the execution budget on {count(long, 'input')}")

    def first_wrong_step(self, trace: Trace) -> Step | None:
        """Bisects on the input that failed. Between some steps the IR is not whole; those pass."""
        assert self.failing
        inputs, original = self.failing

        def differs(step: Step) -> bool | None:
            try:
                root = Module.parse(Source(step.after, trace.source)).root
                function = counterpart(inputs.function, self._before, root)
                side = Side(function, inputs.function, self._launch)
                return self._judge(side, inputs, original).difference is not None
            except IrkitError:
                return None

        steps = list(trace.steps)  # the last one differs, and what came before the first does not
        while steps[1:]:
            middle = (len(steps) - 1) // 2
            wrong = differs(steps[middle])
            if wrong is None:
                del steps[middle]
            else:
                steps = steps[: middle + 1] if wrong else steps[middle + 1 :]
        return trace.cause_of(steps[0]) if steps else None


def check(before: Module, after: Module | Trace, launch: Launch, seed: int = 0) -> Check:
    """A difference in one function outranks another that could not be checked."""
    check_options(launch, seed=seed)
    other = f"its lowering for {after.target}" if isinstance(after, Trace) else after.source.name
    record = Check(before.source.name, other, [])
    try:
        changed = after.result if isinstance(after, Trace) else after
    except IrkitError as error:
        return replace(record, obstacle=error)
    checker, functions = (
        _Checker(before.root, changed.root, launch, seed),
        entry_points(before.root),
    )
    difference, obstacle = (
        None,
        None if functions else IrkitError("there is no function with a body to run"),
    )
    with np.errstate(all="ignore"):
        for function in functions:
            try:
                difference = checker.check(function)
            except IrkitError as error:
                obstacle = obstacle or error.with_traceback(None)
            if difference:
                if isinstance(after, Trace):
                    difference = replace(difference, step=checker.first_wrong_step(after))
                break
    notes = checker.notes
    if isinstance(after, Trace) and after.verdict in ("blocked", "nothing-to-convert"):
        notes.append(
            f"the verdict is {after.verdict}, so the pass left some or all of it as it was"
        )
    if not difference and not obstacle and checker.sample is None:
        notes.append("no run gave a result or wrote to an argument, so only faults could differ")
    return Check(
        record.source, other, checker.trials, difference, obstacle, tuple(notes), checker.sample
    )
