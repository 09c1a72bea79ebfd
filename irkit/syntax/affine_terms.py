"""Affine expressions as the grammars build them, before their names are bound."""

from collections.abc import Callable
from typing import Any, NamedTuple

from lark import Token

from irkit.diagnostics import limits
from irkit.ir.affine import Expr, combine, has_dims
from irkit.syntax.brackets import too_deep
from irkit.syntax.grammar import TreeReader, error_at


class Term(NamedTuple):
    operator: Token
    left: Any
    right: Any
    depth: int


class TermBuilder(TreeReader):
    def binary(self, children: list[Any]) -> Term:
        left, operator, right = children
        depth = max(side.depth if isinstance(side, Term) else 0 for side in (left, right))
        if depth >= limits.NESTING:
            raise too_deep(operator.start_pos)
        return Term(operator, left, right, depth + 1)

    def negated(self, children: list[Any]) -> Term:
        return self.binary([children[0], Token("MULTIPLY", "*", 0), -1])


def bound(term: Any, variable: Callable[[Any], Expr]) -> Expr:
    """`term` as an expression; `variable` gives the meaning of each leaf that is not a number."""
    if not isinstance(term, Term):
        return term if isinstance(term, int) else variable(term)
    name, left, right = str(term.operator), bound(term.left, variable), bound(term.right, variable)
    if name == "-":
        name, right = "+", combine("*", right, -1)
    if name != "+" and has_dims(right) and (name != "*" or has_dims(left)):
        raise error_at(term.operator, f"this `{name}` by a dimension is not affine")
    return combine(name, left, right)
