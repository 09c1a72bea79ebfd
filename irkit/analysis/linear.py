"""Linear forms over integer variables: their range, and what divides them.

Whatever is not linear is a variable, with inequalities that tie it to earlier variables. In
`scf.for %i = 0 to %n step 16`, %i is `16 k` with `n - 16 k - 1 >= 0`. And `min(16, %n - %i)` is a
variable `m` with `16 - m >= 0` and `n - 16 k - m >= 0`. To find the maximum of `%i + m - %n`, add
the last inequality to it: `m` cancels and 0 is left, so a mask of `m` elements ends inside `%n`.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from irkit.ir.core import Value

LOWEST, HIGHEST = -(2**63), 2**63 - 1
_MOST_ELIMINATED = 6  # variables in one search, which branches at each


@dataclass(eq=False, slots=True)
class Variable:
    low: int = LOWEST
    high: int = HIGHEST
    is_input: bool = True  # whether it depends on something whose range the IR does not state
    constraints: tuple[Linear, ...] = ()  # each holds this variable, and is at least 0
    cases: tuple[Linear, ...] = ()  # if there are any, it equals one of them
    factors: tuple[Variable, ...] = ()  # if there are any, it is their product
    counts: Value | None = None  # the loop counter or id that makes it take 0, 1, 2 and so on
    order: int = field(default_factory=itertools.count().__next__)

    @property
    def form(self) -> Linear:
        return Linear(self.low) if self.low >= self.high else Linear(0, ((self, 1),))


@dataclass(frozen=True, slots=True)
class Linear:
    """`constant`, plus each variable times its coefficient. The oldest variable comes first."""

    constant: int = 0
    terms: tuple[tuple[Variable, int], ...] = ()

    def __add__(self, other: Linear | int) -> Linear:
        if isinstance(other, int):
            return Linear(self.constant + other, self.terms)
        sums = dict(self.terms)
        for variable, coefficient in other.terms:
            sums[variable] = sums.get(variable, 0) + coefficient
        terms = sorted((term for term in sums.items() if term[1]), key=lambda term: term[0].order)
        return Linear(self.constant + other.constant, tuple(terms))

    def __mul__(self, factor: int) -> Linear:
        terms = tuple((variable, each * factor) for variable, each in self.terms if factor)
        return Linear(self.constant * factor, terms)

    def __sub__(self, other: Linear | int) -> Linear:
        return self + other * -1

    def split(self, divisor: int) -> tuple[Linear, Linear]:
        """`(a, b)` such that this is `divisor * a + b`, with the terms that divide in `a`."""
        whole = tuple((v, each // divisor) for v, each in self.terms if not each % divisor)
        rest = tuple((v, each) for v, each in self.terms if each % divisor)
        return Linear(self.constant // divisor, whole), Linear(self.constant % divisor, rest)

    @property
    def number(self) -> int | None:
        """Its value, if it has no variable."""
        return None if self.terms else self.constant

    @property
    def step(self) -> int:
        """Any two of its values differ by a multiple of this."""
        return math.gcd(*(coefficient for _, coefficient in self.terms))

    @property
    def divisor(self) -> int:
        """Each of its values is a multiple of this."""
        return math.gcd(self.constant, self.step)

    @property
    def is_input(self) -> bool:
        return any(variable.is_input for variable, _ in self.terms)

    def at_most(self, other: Linear | int) -> bool:
        """Whether that is proved. False means that it is not known."""
        ways = dict.fromkeys([(self,), self._cases()])
        return any(all((case - other).maximum() <= 0 for case in cases) for cases in ways)

    def _cases(self) -> tuple[Linear, ...]:
        """What it is for each case of its newest variable."""
        if not (self.terms and self.terms[-1][0].cases):
            return (self,)
        rest, (variable, coefficient) = Linear(self.constant, self.terms[:-1]), self.terms[-1]
        return tuple(rest + case * coefficient for case in variable.cases)

    def minimum(self) -> int:
        return -(self * -1).maximum()

    def maximum(self, depth: int = _MOST_ELIMINATED) -> int:
        """A number that it never exceeds, by Fourier-Motzkin elimination, newest variable first."""
        tied = [(v, each) for v, each in self.terms if v.constraints or v.cases]
        if not (tied and depth):
            return self.constant + sum(max(each * v.low, each * v.high) for v, each in self.terms)
        variable, coefficient = tied[-1]
        rest = self - Linear(0, (tied[-1],))
        bounds = []
        for constraint in variable.constraints:
            own = constraint.terms[-1][1]
            if own * coefficient < 0:
                combined = self * abs(own) + constraint * abs(coefficient)
                bounds.append(combined.maximum(depth - 1) // abs(own))
        if variable.cases and not bounds:
            cases = (rest + case * coefficient for case in variable.cases)
            bounds.append(max(case.maximum(depth - 1) for case in cases))
        extreme = max(coefficient * variable.low, coefficient * variable.high)
        bound = min([rest.maximum(depth - 1) + extreme, *bounds])
        return bound - (bound - self.constant) % self.step


def new_variable(
    low: int,
    high: int,
    operands: Iterable[Linear],
    constraints: Callable[[Linear], Iterable[Linear]] = lambda variable: (),
) -> Variable:
    """One that is computed from `operands`. `constraints` gives the forms that are at least 0."""
    variable = Variable(max(low, LOWEST), min(high, HIGHEST), any(f.is_input for f in operands))
    # In integers, `16 m - 16 k - 1 >= 0` says as much as `m - k - 1 >= 0`.
    forms = constraints(Linear(0, ((variable, 1),)))
    variable.constraints = tuple(form.split(form.step)[0] for form in forms)
    return variable
