"""Integer operations on linear forms. The same operation on the same forms gives one variable."""

import itertools
import math
from collections.abc import Callable, Hashable, Sequence

from irkit.analysis.linear import HIGHEST, LOWEST, Linear, Variable, new_variable

_MOST_TERMS = 16


class Arithmetic:
    """Division rounds down, as in an affine map, and nothing overflows."""

    def __init__(self) -> None:
        self._variables: dict[Hashable, Variable] = {}

    def variable(self, key: Hashable, make: Callable[[], Variable] = Variable) -> Linear:
        if key not in self._variables:
            self._variables[key] = make()
        return self._variables[key].form

    def bounded(self, form: Linear) -> Linear:
        """`form`, or a variable for it if it has grown so large that it would slow the rest."""
        if len(form.terms) <= _MOST_TERMS and not any(abs(c) >> 64 for _, c in form.terms):
            return form
        return self.variable(form) * math.gcd(form.divisor, 2**32)

    def mul(self, left: Linear, right: Linear) -> Linear:
        total = left * right.constant + (right - right.constant) * left.constant
        for (first, a), (second, b) in itertools.product(left.terms, right.terms):
            total += self._product(first, second) * (a * b)
        return self.bounded(total)

    def _product(self, left: Variable, right: Variable) -> Linear:
        factors = (*(left.factors or [left]), *(right.factors or [right]))
        key = tuple(sorted(factors, key=lambda factor: factor.order))
        corners = [a * b for a in (left.low, left.high) for b in (right.low, right.high)]
        product = new_variable(min(corners), max(corners), [left.form, right.form])
        product.factors = key if len(key) <= _MOST_TERMS else ()
        return self.variable(key, lambda: product)

    def floordiv(self, left: Linear, right: Linear) -> Linear:
        divisor = right.number
        if divisor is None or divisor < 1:
            is_plain = left.minimum() >= 0 and right.minimum() > 0
            low, high = (0, left.maximum()) if is_plain else (LOWEST, HIGHEST)
            return self.variable(("/", left, right), lambda: new_variable(low, high, [left, right]))
        # (32 a + 12 b + 5) / 16 is 2 a + (12 b + 5) / 16, and that is 2 a + (3 b + 1) / 4.
        whole, rest = left.split(divisor)
        common = math.gcd(rest.step, divisor)
        rest, divisor = rest.split(common)[0], divisor // common

        def quotient() -> Variable:
            low, high = rest.minimum() // divisor, rest.maximum() // divisor
            return new_variable(
                low, high, [rest], lambda q: (rest - q * divisor, (q + 1) * divisor - rest - 1)
            )

        return whole + self.variable(("/", rest, divisor), quotient)

    def ceildiv(self, left: Linear, right: Linear) -> Linear:
        if right.minimum() > 0:
            return self.floordiv(left + right - 1, right)
        return self.floordiv(left * -1, right) * -1

    def mod(self, left: Linear, right: Linear) -> Linear:
        if right.terms and right.minimum() > 0:
            step = math.gcd(left.divisor, right.divisor)
            high = (right.maximum() - 1) // step
            remainder = new_variable(0, high, [left, right], lambda r: [right - r * step - 1])
            return self.variable(("%", left, right), lambda: remainder) * step
        return left - self.mul(self.floordiv(left, right), right)

    def min(self, *forms: Linear) -> Linear:
        kept: list[Linear] = []
        for form in forms:
            if not any(other.at_most(form) for other in kept):
                kept = [*(other for other in kept if not form.at_most(other)), form]
        return self._choice("min", kept)

    def max(self, *forms: Linear) -> Linear:
        return self.min(*(form * -1 for form in forms)) * -1

    def select(self, condition: Linear, *forms: Linear) -> Linear:
        if condition.number is not None:
            return forms[0 if condition.number else 1]
        return self._choice((condition, *forms), forms)

    def _choice(self, kind: Hashable, forms: Sequence[Linear]) -> Linear:
        """One of `forms`. What they have in common stays in view: min(8 a, 16) is 8 min(a, 2)."""
        if len(set(forms)) == 1:
            return forms[0]
        start = forms[0].constant
        step = math.gcd(*((form - start).divisor for form in forms))
        cases = tuple(form.split(step)[0] for form in forms)

        def choice() -> Variable:
            low, highs = min(case.minimum() for case in cases), [case.maximum() for case in cases]
            if kind == "min":
                variable = new_variable(low, min(highs), cases, lambda v: (c - v for c in cases))
            else:
                variable = Variable(max(low, LOWEST), min(max(highs), HIGHEST))
            variable.cases = cases
            return variable

        return self.variable((kind, frozenset(cases)), choice) * step + start % step
