"""What a check finds. Views draw these, so this file does not load NumPy."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from irkit.diagnostics.display import Displayable
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.rewrite.trace import Step

if TYPE_CHECKING:
    from irkit.execute.numbers import Array

Verdict = Literal["equal", "differs", "unchecked"]


class Output(NamedTuple):
    """A result or a buffer as both sides left it, in float64, with NaN for poison."""

    name: str
    before: Array
    after: Array
    wrong: Array


class Trial(NamedTuple):
    """One input. `outcome` is `equal`, `close` (but for rounding), `differs` or `skipped`."""

    function: str
    vscale: int
    inputs: str  # its sizes and integers
    outcome: str
    reason: str = ""
    data: str = ""  # what kind of numbers the buffers hold


@dataclass(frozen=True)
class Difference:
    """`kind` is `value`, `out-of-bounds`, `race` or `undefined`."""

    kind: str
    message: str
    function: str
    vscale: int
    make_inputs: Callable[[], dict[str, Any]] = field(repr=False)
    summary: str = ""  # the sizes and integers among the inputs
    help: str = ""
    place: Place | None = None  # of the op that faults, in the module after
    output: Output | None = field(default=None, repr=False)
    index: tuple[int, ...] | None = None  # of the first wrong element of `output`
    expected: Any = None
    actual: Any = None
    step: Step | None = field(default=None, repr=False)
    data: str = ""  # what kind of numbers the buffers hold
    options: dict[str, Any] = field(default_factory=dict)  # the keywords for `irkit.run`

    @property
    def inputs(self) -> dict[str, Any]:
        """For each argument's name, a fresh copy of what `irkit.run` takes for it."""
        return self.make_inputs()


@dataclass(frozen=True, repr=False)
class Check(Displayable):
    """Whether two modules did the same on the inputs tried. That is testing, not proof."""

    source: str
    compared_with: str
    trials: list[Trial]
    difference: Difference | None = None
    obstacle: IrkitError | None = None  # why it could not be checked
    notes: tuple[str, ...] = ()
    sample: Output | None = None  # something that the first input computed
    covered: tuple[str, ...] = ()  # the kinds of input on which the two were compared
    not_covered: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        return "differs" if self.difference else "unchecked" if self.obstacle else "equal"

    @property
    def equal(self) -> bool:
        return self.verdict == "equal"

    @property
    def reason(self) -> str:
        """Why the verdict is not `equal`."""
        found = self.difference or self.obstacle
        return found.message if found else ""

    def __bool__(self) -> bool:
        return self.equal
