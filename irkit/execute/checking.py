"""Runs two versions of a module on the same seeded inputs, and looks for a difference."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.diagnostics.words import count, on_lines
from irkit.execute.arrays import contents, for_user
from irkit.execute.budget import ELEMENTS_PER_STEP
from irkit.execute.compare import (
    Mismatch,
    Pair,
    mismatch_in_form,
    mismatch_in_sizes,
    mismatch_of,
    pairs,
    sample_of,
    wrong_elements,
)
from irkit.execute.entry import check_options, entry_points, ops_run_by
from irkit.execute.faults import OutOfBounds, OverBudget, Undefined, Unsupported
from irkit.execute.inputs import Inputs
from irkit.execute.machine import Machine
from irkit.execute.numbers import Array, epsilon_of
from irkit.execute.records import Check, Difference, Output, Trial
from irkit.execute.rounding import rules_for
from irkit.execute.search import InputSearch
from irkit.execute.sides import LEAST_WORK, Outcome, Side, counterpart
from irkit.execute.signatures import has_more_tensors
from irkit.execute.space import Space
from irkit.execute.threads import Launch
from irkit.execute.values import scalar_of
from irkit.ir.core import Block, Operation
from irkit.ir.registry import Trait
from irkit.ir.structure import values_of
from irkit.ir.types import F64, VectorType, element_of
from irkit.rewrite.trace import Step, Trace
from irkit.syntax.module import Module

VSCALES = (1, 2, 4)
LEAST_INPUTS = 3  # for `equal`
# A function is tried on further inputs until it has taken so many steps: while few have been
# compared, while the program suggests more, and on random ones.
_STEPS_FOR_FIRST, _STEPS_FOR_PLANNED, _STEPS_FOR_RANDOM = 400_000, 160_000, 16_000
_FIRST_INPUTS, _MOST_RANDOM = 4, 24
_STEPS_PER_INPUT = 100
_SAMPLED = "the inner tiles, but for a sample"


class _Verdict(NamedTuple):
    difference: Difference | None = None
    close: bool = False
    is_sampled: bool = False


def _is_scalable(root: Operation) -> bool:
    types = {value.type for op in root.walk() for value in values_of(op)}
    vectors = (
        each for type in types for each in (type, element_of(type)) if isinstance(each, VectorType)
    )
    return any(each.scalable for each in vectors) or any(
        op.is_a("vector.vscale") for op in root.walk()
    )


def _as_arrays(inputs: Inputs) -> dict[str, Any]:
    space = inputs.space
    machine = Machine(space.function, inputs.vscale, Launch())
    values, arrays = inputs.arguments(machine), {}
    for parameter, value in zip(space.parameters, values, strict=True):
        if id(value) not in arrays:  # two arguments may be one buffer
            arrays[id(value)] = for_user(contents(machine, value), scalar_of(parameter.type))
    return {
        each.name: arrays[id(value)] for each, value in zip(space.parameters, values, strict=True)
    }


def _difference(inputs: Inputs, launch: Launch, found: Mismatch | Undefined) -> Difference:
    name, given = inputs.space.function.symbol or "", partial(_as_arrays, inputs)
    options = {key: value for key, value in inputs.launch(launch)._asdict().items() if value}
    base = Difference("value", found.message, name, inputs.vscale, given, str(inputs))
    base = replace(base, data=inputs.style.value, options={"vscale": inputs.vscale, **options})
    if isinstance(found, Undefined):
        return replace(base, kind=found.kind, place=found.place, help=found.help)
    return replace(
        base,
        output=found.output,
        index=found.position,
        expected=found.expected,
        actual=found.actual,
    )


def _is_run_as_one(op: Operation) -> bool:
    """Whether the body of `op` is run without being entered as a block."""
    return op.has(Trait.STRUCTURED) or op.is_a("scf.forall.in_parallel")


def _require_enough(
    function: Operation, compared: int, faults: list[IrkitError], entered: set[Block]
) -> None:
    """Raises unless the inputs that were compared are enough to call the function `equal`."""
    name = f"@{function.symbol}"
    if compared < LEAST_INPUTS and (long := [f for f in faults if isinstance(f, OverBudget)]):
        raise long[0]
    if not faults:
        if compared < LEAST_INPUTS:
            message = f"the execution budget allows {name} only {count(compared, 'input')}"
            raise OverBudget(message, function.place, "use smaller sizes")
        return
    first = faults[0]
    # A run that goes round a loop or a branch proves nothing about a fault inside it.
    culprits = (op for op in ops_run_by(function) if first.place and op.place == first.place)
    is_avoided = any(
        op.block not in entered and op.parent and not _is_run_as_one(op.parent) for op in culprits
    )
    if not compared:
        message = f"{name} is itself undefined on each input tried"
    elif compared < LEAST_INPUTS:
        message = f"{name} is defined on only {compared} of {compared + len(faults)} inputs tried"
    elif is_avoided and isinstance(first, OutOfBounds):
        message = f"{name} is itself undefined on each input that reaches this op"
    else:
        return
    raise Unsupported(f"{message}: {first.message}", first.place, first.help)


class _Comparison:
    """Two versions of one function."""

    def __init__(self, before: Operation, after: Operation, launch: Launch, steps: int) -> None:
        self.model = after if has_more_tensors(after, before) else before
        self.old, self.new = (Side(each, self.model, launch) for each in (before, after))
        self.rules, self._launch, self._limit = rules_for(before, after), launch, steps
        self.sample: Output | None = None
        self.has_saturated = False
        self._own_steps = 0

    @property
    def steps(self) -> int:
        return self.old.steps + self.new.steps + self._own_steps

    @property
    def steps_left(self) -> int:
        return max(self._limit - self.steps, 1)

    def is_late(self, steps: int) -> bool:
        """Whether, after so many steps, an ordinary input may no longer fit the budget."""
        return steps > self._limit // 2

    def judge(self, inputs: Inputs, original: Outcome) -> _Verdict:
        """Raises OverBudget if there is no telling."""
        try:
            outcome = self.new.run(inputs, self.steps_left, original)
            found = list(pairs(self.model, original, outcome))
        except Undefined as fault:
            return _Verdict(_difference(inputs, self._launch, fault))
        sizes = sum(pair.before.data.size for pair in found)
        self._own_steps += _STEPS_PER_INPUT + sizes // ELEMENTS_PER_STEP
        forms = (mismatch_in_form(self.model, original, outcome), *map(mismatch_in_sizes, found))
        if mismatch := next(filter(None, forms), None):
            return _Verdict(_difference(inputs, self._launch, mismatch))
        wrong = [(pair, wrong_elements(pair, self.rules)) for pair in found]
        wrong = [(pair, marks) for pair, marks in wrong if marks.any()]
        saturated, close = original.machine.has_saturated or outcome.machine.has_saturated, False
        if wrong and (self.rules.unrounded or saturated):
            steps = max(original.machine.budget.steps, outcome.machine.budget.steps)
            wrong, close = self._beyond_rounding(inputs, wrong, steps), True
            self.has_saturated |= saturated and not wrong
        if wrong:
            return _Verdict(_difference(inputs, self._launch, mismatch_of(*wrong[0])))
        if any(pair.skipped is not None and not pair.computed for pair in found):
            return self._judge_more(inputs)
        self.sample = self.sample or next(map(sample_of, found), None)
        return _Verdict(None, close, original.machine.has_skipped or outcome.machine.has_skipped)

    def _judge_more(self, inputs: Inputs) -> _Verdict:
        """The samples left nothing of some output, so fewer loops are sampled from now on."""
        larger = [work for work in LEAST_WORK if work > self.old.least_work]
        self.old.least_work = self.new.least_work = larger[0]
        return self.judge(inputs, self.old.run(inputs, self.steps_left))

    def _beyond_rounding(
        self, inputs: Inputs, wrong: list[tuple[Pair, Array]], steps: int
    ) -> list[tuple[Pair, Array]]:
        """Of the elements that differ, those that also do when no sum is rounded."""
        unrounded = self.rules.unrounded or epsilon_of(F64)
        usual = 2 * steps + _STEPS_FOR_RANDOM
        try:
            before = self.old.run(inputs, min(usual, self.steps_left), unrounded=unrounded)
            after = self.new.run(inputs, min(usual, self.steps_left), before, unrounded)
            exact = {pair.name: pair for pair in pairs(self.model, before, after)}
        except (Undefined, OverBudget):
            if self.steps_left == 1:
                raise
            return wrong  # the control flow depends on the rounding
        largest, left = max(before.machine.largest_sum, after.machine.largest_sum), []
        for pair, marks in wrong:
            other = exact.get(pair.name)
            if (
                other
                and other.before.data.size == pair.before.data.size
                and not mismatch_in_sizes(other)
            ):
                marks = marks & wrong_elements(other, self.rules, largest)
            left += [(pair, marks)] if marks.any() else []
        return left


class _Checker:
    def __init__(self, before: Operation, after: Operation, launch: Launch, seed: int) -> None:
        self._before, self._after, self._launch, self._seed = before, after, launch, seed
        self._vscales = VSCALES if _is_scalable(before) or _is_scalable(after) else VSCALES[:1]
        self._steps_left = limits.CHECK_STEPS
        self.trials: list[Trial] = []
        self.notes: list[str] = []
        self.covered: dict[str, None] = {}
        self.not_covered: dict[str, None] = {}
        self.sample: Output | None = None
        self.failing: Inputs | None = None

    def _record(self, function: Operation, inputs: Inputs, outcome: str, reason: str = "") -> None:
        name, data = function.symbol or "", inputs.style.value
        self.trials.append(Trial(name, inputs.vscale, str(inputs), outcome, reason, data))

    def check(self, function: Operation) -> Difference | None:
        """Raises if the function cannot be checked."""
        changed = counterpart(function, self._before, self._after)
        steps = max(self._steps_left, _STEPS_FOR_PLANNED)
        comparison = _Comparison(function, changed, self._launch, steps)
        try:
            return self._compare(function, comparison)
        finally:
            self._steps_left -= comparison.steps
            self.sample = self.sample or comparison.sample

    def _compare(self, function: Operation, comparison: _Comparison) -> Difference | None:
        faults: list[IrkitError] = []

        def skip(inputs: Inputs, fault: IrkitError) -> None:
            faults.append(fault)
            self._record(function, inputs, "skipped", fault.message)

        model, rules = comparison.model, comparison.rules
        others = [
            side.function for side in (comparison.old, comparison.new) if side.function is not model
        ]
        searches = {
            vscale: InputSearch(
                comparison.old, Space(model, others, rules, vscale, self._launch), self._seed, skip
            )
            for vscale in self._vscales
        }
        going, compared, entered = dict(searches), dict.fromkeys(searches, 0), set[Block]()
        covered: dict[str, None] = {}
        spent = dict.fromkeys(searches, 0)
        while going:
            # Longer vectors take longer, so the vscales get equal time, not equally many inputs.
            vscale = min(going, key=spent.__getitem__)
            search, steps = going[vscale], comparison.steps
            goes_on = self._goes_on(search, comparison, sum(compared.values()))
            if not (found := goes_on and search.next(comparison.steps_left)):
                del going[vscale]
                continue
            inputs, original = found
            reached = set(original.machine.entered)
            try:
                verdict = comparison.judge(inputs, original)
            except OverBudget as fault:
                if not comparison.is_late(steps):  # the changed function may well be endless
                    raise
                skip(inputs, fault.with_traceback(None))
                break
            outcome = "differs" if verdict.difference else "close" if verdict.close else "equal"
            self._record(function, inputs, outcome)
            if verdict.difference:
                self.failing = inputs
                return verdict.difference
            compared[vscale] += 1
            spent[vscale] += comparison.steps - steps
            entered |= reached
            del found, original
            comparison.old.release()
            comparison.new.release()
            covered.update(dict.fromkeys(search.explorer.topics_of_last))
            self.not_covered.update({_SAMPLED: None} if verdict.is_sampled else {})
        _require_enough(function, sum(compared.values()), faults, entered)
        topics = [topic for search in searches.values() for topic in search.explorer.topics]
        self.covered.update(covered)
        self.not_covered.update(dict.fromkeys(topic for topic in topics if topic not in covered))
        self.not_covered.update((f"vscale {n}", None) for n, found in compared.items() if not found)
        self._note_gaps(function, comparison, entered, faults)
        return None

    @staticmethod
    def _goes_on(search: InputSearch, comparison: _Comparison, compared: int) -> bool:
        explorer, steps = search.explorer, comparison.steps
        if compared < LEAST_INPUTS:
            return comparison.steps_left > 1
        if compared < _FIRST_INPUTS or not search.found:
            return steps < _STEPS_FOR_FIRST
        if explorer.has_plans:
            return steps < _STEPS_FOR_PLANNED
        return (
            explorer.has_choices and steps < _STEPS_FOR_RANDOM and explorer.mixtures < _MOST_RANDOM
        )

    def _note_gaps(
        self,
        function: Operation,
        comparison: _Comparison,
        entered: set[Block],
        faults: list[IrkitError],
    ) -> None:
        name = f"@{function.symbol}"
        ops = [op for op in (function, *ops_run_by(function)) if not _is_run_as_one(op)]
        idle = [
            block.first.place.line
            for op in ops
            for block in op.blocks()
            if block not in entered and block.first and (block.first.next or block.first.operands)
        ]
        if idle:
            self.notes.append(f"no input reached the code of {name} from {on_lines(idle)}")
        if long := sum(isinstance(fault, OverBudget) for fault in faults):
            self.notes.append(f"{name} went past the execution budget on {count(long, 'input')}")
        if comparison.has_saturated:
            self.notes.append(
                f"a sum in {name} that overflows stops at the limit in `nvgpu.mma.sync`, and wraps "
                "elsewhere; that was not counted as a difference"
            )

    def first_wrong_step(self, trace: Trace) -> Step | None:
        """Bisects on the input that failed. Between some steps the IR is not whole; those pass."""
        assert self.failing
        inputs = self.failing
        original = inputs.space.function

        def differs(step: Step) -> bool | None:
            try:
                root = Module.parse(Source(step.after, trace.source)).root
                function = counterpart(original, self._before, root)
                comparison = _Comparison(original, function, self._launch, limits.CHECK_STEPS)
                outcome = comparison.old.run(inputs, comparison.steps_left)
                return comparison.judge(inputs, outcome).difference is not None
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
    found = Check(record.source, other, checker.trials, difference, obstacle, tuple(notes))
    covered = tuple(topic for topic in checker.covered if topic not in checker.not_covered)
    return replace(
        found, sample=checker.sample, covered=covered, not_covered=tuple(checker.not_covered)
    )
