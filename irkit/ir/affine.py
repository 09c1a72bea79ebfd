"""Affine expressions and maps."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from irkit.diagnostics.words import commas
from irkit.ir.base import Attribute


@dataclass(frozen=True, slots=True)
class Dim:
    position: int

    def __str__(self) -> str:
        return f"d{self.position}"


@dataclass(frozen=True, slots=True)
class Symbol:
    position: int

    def __str__(self) -> str:
        return f"s{self.position}"


@dataclass(frozen=True, slots=True)
class Binary:
    operator: str
    left: Expr
    right: Expr
    depth: int = field(compare=False)

    def __str__(self) -> str:
        left, right = (
            f"({side})"
            if isinstance(side, Binary) and (self.operator != "+" or side.operator == "+")
            else str(side)
            for side in (self.left, self.right)
        )
        return f"{left} {self.operator} {right}"


Expr = int | Dim | Symbol | Binary

_OPERATORS: dict[str, Callable[[int, int], int]] = {
    "+": operator.add,
    "*": operator.mul,
    "mod": operator.mod,
    "floordiv": operator.floordiv,
    "ceildiv": lambda left, right: -(-left // right),
}


def combine(name: str, left: Expr, right: Expr) -> Expr:
    """`left name right`, with constants folded and identities dropped as MLIR's parser does."""
    commutes = name in ("+", "*")
    if isinstance(left, int) and isinstance(right, int):
        if commutes or right > 0 or (right and name != "mod"):
            return (_OPERATORS[name](left, right) + 2**63) % 2**64 - 2**63
    elif commutes and isinstance(left, int):
        left, right = right, left
    if (name, right) in (("*", 0), ("mod", 1)):
        return 0
    if right == (0 if name == "+" else 1):
        return left
    match left, right:
        case Binary(inner, rest, int(number)), int() if commutes and inner == name:
            return combine(name, rest, combine(name, number, right))
    depth = max(side.depth if isinstance(side, Binary) else 0 for side in (left, right))
    return Binary(name, left, right, depth + 1)


def substitute(expr: Expr, replace: Callable[[Dim | Symbol], Expr]) -> Expr:
    if isinstance(expr, Binary):
        left, right = substitute(expr.left, replace), substitute(expr.right, replace)
        return combine(expr.operator, left, right)
    return expr if isinstance(expr, int) else replace(expr)


def has_dims(expr: Expr) -> bool:
    if isinstance(expr, Binary):
        return has_dims(expr.left) or has_dims(expr.right)
    return isinstance(expr, Dim)


def coefficient(expr: Expr, dim: Dim) -> Expr | None:
    """What `dim` is multiplied by in `expr`, or None if `expr` divides or takes a remainder."""
    if not isinstance(expr, Binary):
        return int(expr == dim)
    left, right = coefficient(expr.left, dim), coefficient(expr.right, dim)
    if left is None or right is None or expr.operator not in ("+", "*"):
        return None
    if expr.operator == "*":
        left, right = combine("*", left, expr.right), combine("*", right, expr.left)
    return combine("+", left, right)


@dataclass(frozen=True, slots=True)
class AffineMap(Attribute):
    dims: int
    symbols: int
    results: tuple[Expr, ...]

    @classmethod
    def of_dims(cls, dims: int, *positions: int) -> AffineMap:
        return cls(dims, 0, tuple(map(Dim, positions)))

    @classmethod
    @lru_cache(maxsize=256)
    def minor_identity(cls, dims: int, results: int) -> AffineMap:
        return cls.of_dims(dims, *range(dims - results, dims))

    @property
    def is_minor_identity(self) -> bool:
        return self == AffineMap.minor_identity(self.dims, len(self.results))

    @property
    def positions(self) -> tuple[int | None, ...]:
        """For each result, the dimension that it names, or None if it is anything else."""
        return tuple(r.position if isinstance(r, Dim) else None for r in self.results)

    def evaluate(self, operands: Sequence[int | None]) -> list[Expr]:
        """The results, with each known operand (dimensions first, then symbols) put in."""

        def put_in(variable: Dim | Symbol) -> Expr:
            known = operands[self.operand_of(variable)]
            return variable if known is None else known

        return [substitute(result, put_in) for result in self.results]

    def operand_of(self, variable: Dim | Symbol) -> int:
        return variable.position + (self.dims if isinstance(variable, Symbol) else 0)

    @property
    def body(self) -> str:
        symbols = f"[{commas(map(Symbol, range(self.symbols)))}]" if self.symbols else ""
        return f"({commas(map(Dim, range(self.dims)))}){symbols} -> ({commas(self.results)})"

    def __str__(self) -> str:
        return f"affine_map<{self.body}>"
