"""How a dialect declares its ops and their folders."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from irkit.diagnostics.words import commas
from irkit.ir.attributes import String
from irkit.ir.base import Attribute
from irkit.ir.core import Operation
from irkit.ir.folds import Folded, Folder
from irkit.ir.registry import DEFINITIONS, Effect, OpDef, Trait, Violation
from irkit.ir.signature import CONSTRAINTS, Constraint, Signature
from irkit.ir.types import FunctionType
from irkit.syntax.forms import SYNTAXES, Syntax
from irkit.syntax.printer import attrs_text, types_text
from irkit.syntax.reader import dialect_grammar

Violations = Iterable[Violation | str]
F = TypeVar("F", bound=Callable[[Operation], Folded | None])


class Dialect:
    def __init__(self, name: str, grammar: Path | None = None, **constraints: Constraint) -> None:
        self._name = name
        self._grammar = dialect_grammar(grammar)
        self._constraints = CONSTRAINTS | constraints

    def op(
        self,
        names: str,
        signature: str,
        form: str,
        *traits: Trait,
        attrs: Mapping[str, type[Attribute]] | None = None,
        same: str = "",
        regions: int | None = 0,
        successors: int = 0,
        terminator: str = "",
        effect: Effect | Callable[[Operation], Effect] = Effect.NONE,
        verify: Callable[[Operation], Violations] | None = None,
        **syntax: Any,
    ) -> None:
        """Define the ops in `names`.

        `signature` is `operands -> results` (see `Signature`), and `same` lists groups that have
        one type. `form` is a grammar rule followed by its binds (see `Syntax`).
        """
        operands, _, results = signature.partition("->")
        rule, _, binds = form.partition(" ")
        self._grammar.add_start(rule)
        for short in names.split():
            name = f"{self._name}.{short}"
            DEFINITIONS[name] = OpDef(
                name,
                Signature(operands, self._constraints),
                Signature(results, self._constraints),
                attrs or {},
                tuple(same.split()),
                regions,
                successors,
                terminator,
                frozenset(traits),
                effect,
                verify,
            )
            SYNTAXES[name] = Syntax(self._grammar, rule, binds, **syntax)

    def terminator(self, name: str, verify: Callable[[Operation], Violations]) -> None:
        """An op that ends a block and hands values to the op around it."""
        form = "terminator {} values :values"
        self.op(name, "values*", form, Trait.TERMINATOR, verify=verify, prints=_print_terminator)

    def function(self, binds: str, **rest: Any) -> None:
        """The dialect's `func` op, whose rule is `function`."""
        attrs: dict[str, type[Attribute]] = {"sym_name": String, "function_type": FunctionType}
        form, unknown = f"function {binds}", Effect.UNKNOWN
        self.op("func", "", form, Trait.ISOLATED, attrs=attrs, regions=1, effect=unknown, **rest)

    def folder(self, names: str) -> Callable[[F], F]:
        """Add a folder to the ops in `names`. Its name and docstring describe its steps."""

        def register(fold: F) -> F:
            title = fold.__name__.title().replace("_", "")
            for name in names.split():
                folder = Folder(title, " ".join((fold.__doc__ or "").split()), fold)
                DEFINITIONS[f"{self._name}.{name}"].folders.append(folder)
            return fold

        return register


def _print_terminator(op: Operation) -> tuple[str, ...]:
    values = f" {commas(op.operands)} : {types_text(op.operands)}" if op.operands else ""
    return (attrs_text(op) + values,)
