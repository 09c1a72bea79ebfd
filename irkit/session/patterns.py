"""`irkit.Pattern`, and what lets the drivers run one without trusting it."""

import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import ClassVar, NamedTuple

from irkit.diagnostics.codes import Code
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import count, listed
from irkit.ir import core
from irkit.ir.registry import definition_of
from irkit.rewrite import pattern as driver
from irkit.rewrite.rewriter import Rewriter
from irkit.session.building import TextBuilder
from irkit.session.operands import Op, ValueView
from irkit.syntax.spelling_slips import meant_ops

# Not in the registry: a code names one condition, and only the user knows this one.
_UNCODED = Code("", "note", "", "")


class _Refusal(NamedTuple):
    why: str


class Pattern:
    """A rewrite of your own. Its class name and its docstring's first paragraph label its steps."""

    roots: ClassVar[str | Sequence[str]] = ()

    def match(self, op: Op) -> bool | _Refusal:
        """True if `rewrite` may replace `op`. Otherwise `self.decline(why)`, or False."""
        return True

    def rewrite(
        self, op: Op, build: Callable[[str], ValueView | tuple[ValueView, ...]]
    ) -> ValueView | Sequence[ValueView] | None:
        """The values that replace the results of `op`. `build(text)` makes one new op."""
        raise NotImplementedError

    def decline(self, why: str) -> _Refusal:
        """What `match` returns to refuse an op. `Session.why_not` shows the reason."""
        return _Refusal(str(why))


class Guarded(driver.RewritePattern[None]):
    """A user's pattern as the drivers take it. Each of its mistakes becomes an IrkitError."""

    def __init__(self, given: Pattern | type[Pattern]) -> None:
        kind = given if isinstance(given, type) else type(given)
        self._kind, self._name = kind, kind.__name__
        if kind.rewrite is Pattern.rewrite:
            help = "define `rewrite(self, op, build)`, which returns the value that replaces op"
            raise IrkitError(f"{self._name} has no `rewrite` method", help=help)
        with self._blamed("__init__", None):
            self._given = given() if isinstance(given, type) else given
        self.roots = self._checked_roots()

    @cached_property
    def rule(self) -> driver.Rule:
        return driver.Rule.of_class(self._kind)

    def match(self, op: core.Operation) -> Reason | None:
        with self._blamed("match", op):
            answer: object = self._given.match(Op(op))
            if isinstance(answer, _Refusal):
                return Reason(_UNCODED, answer.why)
            if type(answer).__name__ != "bool":  # NumPy's has that name too
                help = 'return True to take the op, or self.decline("why not") to leave it'
                raise IrkitError(f"it returned {answer!r:.80}", help=help)
        return None if answer else Reason(_UNCODED, "its `match` returned False")

    def rewrite(self, op: core.Operation, plan: None, edit: Rewriter) -> None:
        build = TextBuilder(op, edit)
        with self._blamed("rewrite", op):
            values = _replacements(op, self._given.rewrite(Op(op), build), build)
        edit.replace(op, values)

    def _checked_roots(self) -> tuple[str, ...]:
        roots = [self._given.roots] if isinstance(self._given.roots, str) else self._given.roots
        if not isinstance(roots, tuple | list) or not roots:
            help = 'give it the names of ops, such as `roots = ["arith.addf"]`'
            raise IrkitError(f"{self._name} does not say which ops it matches", help=help)
        for name in map(str, roots):
            if not definition_of(name):
                meant = listed((f"`{each}`" for each in meant_ops(name)), "or")
                help = f"did you mean {meant}?" if meant else "write it in full, as `arith.addf`"
                raise IrkitError(f"the root `{name}` of {self._name} is no known op", help=help)
        return tuple(dict.fromkeys(roots))

    @contextmanager
    def _blamed(self, method: str, op: core.Operation | None) -> Iterator[None]:
        who, place = f"{self._name}.{method}", op.place if op else None
        try:
            yield
        except IrkitError as error:
            raise IrkitError(f"in {who}: {error.message}", place, error.help) from None
        except Exception as error:
            message = f"{who} raised {type(error).__name__}: {error}"
            raise IrkitError(message, place, _where(error)) from error


def _where(error: Exception) -> str:
    """The last line that ran in the file, or the cell, of the user's method."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if frame.filename != __file__]
    if not theirs:
        return "irkit calls the class with no arguments, then `match(op)` and `rewrite(op, build)`"
    last = [frame for frame in theirs if frame.filename == theirs[0].filename][-1]
    return f"see line {last.lineno} of your code" + (f": {last.line}" if last.line else "")


def _replacements(op: core.Operation, answer: object, build: TextBuilder) -> list[core.Value]:
    given = [] if answer is None else answer if isinstance(answer, tuple | list) else [answer]
    values = [each._value for each in given if isinstance(each, ValueView)]
    if len(values) != len(given) or len(values) != len(op.results):
        has = f"`{op.name}` has {count(len(op.results), 'result')}"
        help = "return a value for each result: what `build` gave, or an earlier value"
        raise IrkitError(f"it returned {answer!r:.80}, but {has}", help=help)
    for old, new in zip(op.results, values, strict=True):
        if build.visible.get(new.name) is not new:
            help = "return what `build` gave in this call, or a value from before the op"
            raise IrkitError(f"it returned {new}, which is not defined before the op", help=help)
        if new.type != old.type:
            help = f"the users of {old} expect its type, so a replacement must keep that"
            raise IrkitError(f"it replaces a {old.type} by a {new.type}", help=help)
    return values
