"""How a dialect says what the parts of an op's custom form mean."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, Literal, NamedTuple

from irkit.ir.attributes import Attributes
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Operation
from irkit.ir.written import Spelling
from irkit.syntax.brackets import TextError
from irkit.syntax.grammar import Grammar


class NameSlot(NamedTuple):
    """The n-th `%name` of an op's text. Ops that differ only in these names are parsed once."""

    number: int


class Argument(NamedTuple):
    slot: NameSlot | None
    type: Type
    attrs: Attributes | None = None


_lists: Callable[[], Any] = partial(defaultdict, list)
_words = cache(str.split)


@dataclass(slots=True)
class OpDraft:
    """An op as far as its text has been understood. Groups are named as in its definition."""

    operands: defaultdict[str, list[NameSlot]] = field(default_factory=_lists)
    types: defaultdict[str, list[Type]] = field(default_factory=_lists)
    attrs: dict[str, Attribute] = field(default_factory=dict)
    arguments: list[Argument] = field(default_factory=list)  # of the first region
    successors: list[str] = field(default_factory=list)
    last_region_first: bool = False

    def state(self, groups: str, stated: Type | list[Type] | None) -> None:
        """Give comma-separated `groups` their types: a list, or one type for all their values."""
        for group in groups.split(","):
            if isinstance(stated, Type):
                size = len(self.operands[group]) if group in self.operands else 1
                self.types[group] += [stated] * size
            else:
                self.types[group] += stated or ()

    def refuse(self, message: str) -> TextError:
        """An error at the op's name."""
        return TextError(message, -1)


@dataclass(frozen=True, slots=True)
class Syntax:
    """An op's custom form: a rule of the grammar, and a word in `binds` for each of its children.

    `a` binds operand group a, `:a,b` the type of groups a and b, `@a` attribute a, `{}` the
    attribute dictionary and `^` a successor. `$a` passes the child to `complete` as argument a.
    """

    grammar: Grammar
    rule: str
    binds: str
    complete: Callable[..., None] | None = None
    prints: str | Callable[[Operation], Spelling] | None = None
    defaults: Mapping[str, Attribute] = field(default_factory=dict)
    # What a left-out terminator yields: nothing, or the results of the op before it.
    implicit_terminator: Literal["", "empty", "forwarding"] = ""
    # Matches how other LLVM releases spell the op, which is then kept as opaque.
    foreign: str = ""

    def draft(self, children: list[Any]) -> OpDraft:
        draft = OpDraft()
        passed = {}
        for bind, child in zip(_words(self.binds), children, strict=True):
            mark = bind[0]
            if mark not in ":{$@^":
                slots = child if isinstance(child, list) else [] if child is None else [child]
                draft.operands[bind] += slots
            elif mark == ":":
                draft.state(bind[1:], child)
            elif mark == "{":
                draft.attrs.update(child or ())
            elif mark == "$":
                passed[bind[1:]] = child
            elif mark == "^":
                draft.successors.append(str(child))
            elif child is not None and child != []:
                draft.attrs[bind[1:]] = child
        if self.complete:
            self.complete(draft, **passed)
        return draft


SYNTAXES: dict[str, Syntax] = {}
# Op names that may be written without their dialect.
SHORTHANDS: dict[str, str] = {}
