"""Records what each vector value was during one run, for a view to draw."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.dialects.gpu.types import FragmentType
from irkit.execute.arrays import take_in
from irkit.execute.entry import check_options, function_named
from irkit.execute.inputs import Inputs
from irkit.execute.machine import Machine
from irkit.execute.numbers import Array
from irkit.execute.rounding import rules_for
from irkit.execute.search import InputSearch
from irkit.execute.sides import Side, counterpart
from irkit.execute.space import Space
from irkit.execute.threads import Launch
from irkit.execute.values import Lanes
from irkit.ir.core import Value
from irkit.ir.structure import definer_of, function_of
from irkit.ir.types import VectorType
from irkit.syntax.module import Module

MOST_SNAPSHOTS = 8  # of one value
MOST_ELEMENTS = 2**22  # of all values; first snapshots go on for as many again


@dataclass
class Watched:
    """A vector or a fragment, which the run computed `times` times.

    `snapshots` holds the first few as float64 arrays `[warp, lane, *shape]`, with NaN for poison
    and in threads that were masked. Either axis has size 1 where all along it agree.
    """

    name: str
    type: str
    function: str
    place: Place
    times: int = 0
    snapshots: list[Array] = field(default_factory=list)


class Recording(NamedTuple):
    function: str
    inputs: str  # the sizes and integers among them, if they were seeded
    values: list[Watched]  # in the order in which they were first computed
    fault: IrkitError | None  # what ended the run early


@dataclass(frozen=True)
class _Given(Inputs):
    given: Sequence[Any] = ()

    def arguments(self, machine: Machine) -> list[Any]:
        return take_in(machine, self.space.function, self.given)[0]

    def __str__(self) -> str:
        return ""


class _Recorder:
    def __init__(self, side: Side, vscale: int) -> None:
        self._side, self._vscale, self._elements = side, vscale, 0
        self.values: dict[Value, Watched] = {}

    def __call__(self, name: Value, value: Lanes) -> None:
        if not isinstance(name.type, VectorType | FragmentType):
            return
        if name not in self.values:
            op = definer_of(name)
            self.values[name] = Watched(
                name.name, str(name.type), op.symbol or function_of(op), op.place
            )
        watched = self.values[name]
        watched.times += 1
        room = MOST_ELEMENTS * (1 if watched.snapshots else 2) - self._elements
        if len(watched.snapshots) < MOST_SNAPSHOTS and value.data.size <= room:
            shown = self._side.machine(self._vscale).threads.among_active(~value.poisoned)
            watched.snapshots.append(np.where(shown, value.data.astype(np.float64), np.nan))
            self._elements += watched.snapshots[-1].size


def record_values(
    module: Module,
    original: Module | None = None,
    *,
    function: str | None = None,
    arguments: Sequence[Any] | None = None,
    vscale: int = 1,
    launch: Launch | None = None,
    seed: int = 0,
) -> Recording:
    """Run `module` once, on inputs for `original` (by default itself), which it was made from.

    They are `arguments`, which stay unchanged, or else the first on which `irkit.check` compares.
    Races are let through, and a fault is recorded. Raises IrkitError if there is no such function.
    """
    launch = launch or Launch()
    check_options(launch, vscale, seed)
    source = (original or module).root
    old = function_named(source, function)
    name, inputs, recorder = old.symbol or "", None, None
    try:
        side = Side(counterpart(old, source, module.root), old, launch)
        space = Space(old, [side.function], rules_for(old, side.function), vscale, launch)
        given = arguments is not None
        inputs = (
            _Given(space, {}, seed, 0, given=arguments or ())
            if given
            else _seeded(space, launch, seed)
        )
        recorder = _Recorder(side, vscale)
        side.watch(inputs, recorder)
        fault = None
    except IrkitError as error:
        fault = error.with_traceback(None)
    return Recording(
        name, str(inputs or ""), list(recorder.values.values()) if recorder else [], fault
    )


def _seeded(space: Space, launch: Launch, seed: int) -> Inputs:
    """If the function is defined on none, the first, so that its fault can be seen."""
    skipped: list[Inputs] = []
    side = Side(space.function, space.function, launch)
    search = InputSearch(side, space, seed, lambda inputs, _: skipped.append(inputs))
    found = search.next(limits.EXECUTION_STEPS)
    return found[0] if found else skipped[0]
