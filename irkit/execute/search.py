"""Finds inputs on which the original of a check is defined."""

from collections.abc import Callable, Collection

from irkit.diagnostics.errors import IrkitError
from irkit.execute.entry import ops_run_by
from irkit.execute.explore import Explorer
from irkit.execute.faults import OverBudget, Undefined
from irkit.execute.inputs import Inputs
from irkit.execute.memory import View
from irkit.execute.sides import Outcome, Side
from irkit.execute.space import Space

_STEPS_IF_ENDLESS = 200_000
_LEAST_PATIENCE = 100_000
_MOST_SKIPPED = 60


class InputSearch:
    """Gives each such input with what it leaves. `skip` gets the others."""

    def __init__(
        self, side: Side, space: Space, seed: int, skip: Callable[[Inputs, IrkitError], None]
    ) -> None:
        self._side, self._skip = side, skip
        self.explorer = Explorer(space, seed)
        self._recipes = self.explorer.explore()
        self._written: Collection[int] | None = None
        self.found = self._skipped = self._wasted = 0
        # A loop without a count is likelier to be endless on a guessed input than to be long.
        endless = any(op.is_a("scf.while") or op.successors for op in ops_run_by(side.function))
        self._patience = _STEPS_IF_ENDLESS if endless else None

    def next(self, steps: int) -> tuple[Inputs, Outcome] | None:
        side, last = self._side, self._side.steps + steps
        while self._skipped < _MOST_SKIPPED and side.steps < last:
            allowed, first = min(last - side.steps, self._patience or steps), side.steps
            if self._wasted > (self._patience or steps):
                break
            try:
                inputs = self._recipes.send(self._written)
            except StopIteration:
                break
            try:
                outcome = side.run(inputs, allowed)
            except (Undefined, OverBudget) as fault:
                self._skip(inputs, fault.with_traceback(None))
                self._written, self._skipped = None, self._skipped + 1
                self._wasted += side.steps - first
                continue
            if not self.found:  # now one that takes far longer is not worth waiting for
                self._patience = min(allowed, max(_LEAST_PATIENCE, 10 * (side.steps - first)))
                self._skipped = self._wasted = 0
            self.found += 1
            buffers = {n: v.buffer for n, v in enumerate(outcome.arguments) if isinstance(v, View)}
            self._written = [number for number, buffer in buffers.items() if buffer.written]
            return inputs, outcome
        return None
