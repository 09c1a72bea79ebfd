"""One side of a check: a function that is run on inputs made for both, and what it leaves."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from irkit.execute.budget import Budget
from irkit.execute.entry import entry_points, functions_of, start
from irkit.execute.faults import OverBudget, Undefined, Unsupported
from irkit.execute.inputs import Inputs
from irkit.execute.machine import Machine
from irkit.execute.memory import Buffer, View
from irkit.execute.races import Conflict, Scope
from irkit.execute.sampling import Sampling
from irkit.execute.semantics.memref import global_view
from irkit.execute.signatures import CallingConvention
from irkit.execute.threads import Launch
from irkit.execute.values import Lanes
from irkit.ir.core import Operation, Value

# A run that takes more steps than this is begun again, on a sample of its loops' iterations.
_STEPS_IN_FULL = 24_000
# The steps from which a loop is sampled. The later ones serve where a sample leaves nothing to
# compare, as when one product feeds another.
LEAST_WORK = (2_000, 200_000, 2**62)


def counterpart(function: Operation, original: Operation, root: Operation) -> Operation:
    """The function of `root` that has the name of `function`, or is the only one to start from."""
    ours, theirs = functions_of(original), functions_of(root)
    number = [each for each in ours if each.symbol == function.symbol].index(function)
    namesakes = [each for each in theirs if each.symbol == function.symbol]
    entries = entry_points(root)
    if entry_points(original) == [function] and len(entries) == 1:
        return entries[0] if entries[0] in namesakes or not namesakes else namesakes[0]
    if number >= len(namesakes):
        raise Unsupported(
            f"{root.place.source.name} has no `func.func` or `gpu.func` @{function.symbol}"
        )
    return namesakes[number]


@dataclass
class Outcome:
    """It is valid until its machine runs again."""

    machine: Machine
    arguments: list[Any] = field(default_factory=list)
    results: list[Lanes | View] = field(default_factory=list)
    # For each buffer, the widest race that leaves the meaning of vector code alone.
    latent_races: dict[object, Scope] = field(default_factory=dict)

    def globals(self) -> dict[str | None, Operation]:
        """Those that the run has touched, but for scratch memory."""
        return {declared.symbol: declared for declared in self.machine.globals}

    def global_named(self, name: str | None) -> View | None:
        for op in self.machine.root.walk():
            if op.symbol == name and op.is_a("memref.global"):
                return global_view(self.machine, self.globals().get(name, op))
        return None


class Side:
    """`model` is the function whose signature the inputs are made for."""

    def __init__(self, function: Operation, model: Operation, launch: Launch) -> None:
        self.function, self._launch = function, launch
        self._signature = CallingConvention(function, model)
        self._machines: dict[tuple[int, float], Machine] = {}
        self._is_long: dict[int, bool] = {}  # by vscale, from the first run that ended
        self.least_work = LEAST_WORK[0]
        self.steps = 0  # of all its runs

    def machine(self, vscale: int, unrounded: float = 0.0) -> Machine:
        if (key := (vscale, unrounded)) not in self._machines:
            self._machines[key] = Machine(self.function, vscale, self._launch, unrounded)
        return self._machines[key]

    def run(
        self, inputs: Inputs, steps: int, original: Outcome | None = None, unrounded: float = 0.0
    ) -> Outcome:
        """A race stops the run unless `original` has it too. The original's own may be latent."""
        machine = self.machine(inputs.vscale, unrounded)
        if not self._is_long.get(inputs.vscale):
            machine.reset(Budget(min(steps, _STEPS_IN_FULL)))
            try:
                outcome = self._run(machine, inputs, original)
            except OverBudget:
                if steps <= _STEPS_IN_FULL or not machine.budget.is_spent:
                    raise
            else:
                self._is_long.setdefault(inputs.vscale, False)
                return outcome
        machine.reset(Budget(steps))
        marked, is_odd = inputs.space.marked_counters, bool(inputs.number % 2)
        machine.sampling = Sampling(self.least_work, inputs.middle, marked, is_odd)
        try:
            outcome = self._run(machine, inputs, original)
        except Undefined:
            if machine.has_read_skipped:  # it may be the fault of what was left out
                raise machine.budget.exhausted() from None
            raise
        self._is_long.setdefault(inputs.vscale, True)
        return outcome

    def release(self) -> None:
        """Let go of the memory of the last runs."""
        for machine in self._machines.values():
            machine.reset(Budget())

    def watch(self, inputs: Inputs, observe: Callable[[Value, Any], None]) -> None:
        """Run in order and in full, and let races through."""
        machine = self.machine(inputs.vscale)
        machine.reset(Budget())
        machine.observe = observe
        self._run(machine, inputs, None, finds_races=False)

    def _run(
        self, machine: Machine, inputs: Inputs, original: Outcome | None, finds_races: bool = True
    ) -> Outcome:
        outcome = Outcome(machine)

        def on_race(buffer: Buffer, conflict: Conflict) -> None:
            known = original and conflict.scope <= original.latent_races.get(buffer.key, 0)
            if finds_races and not (known if original else conflict.latent):
                raise conflict.error
            races = outcome.latent_races
            races[buffer.key] = max(conflict.scope, races.get(buffer.key, Scope.WARP))

        machine.on_race, machine.fill, machine.op = on_race, inputs.fill, self.function
        machine.launch = inputs.launch(self._launch)
        results = original.results if original else ()
        shapes = [each.shape if isinstance(each, Lanes) else each.sizes for each in results]
        try:
            with machine.running():
                outcome.arguments = inputs.arguments(machine)
                arguments = self._signature.arguments(
                    machine, outcome.arguments, inputs.gap, shapes
                )
                returned = start(machine, self.function, arguments)
                outcome.results = self._signature.results(arguments, returned)
        finally:
            self.steps += machine.budget.steps
        return outcome
