"""Reads the text of one op, in custom or generic form, into a form that like ops share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from lark import Token

from irkit.diagnostics.words import count
from irkit.ir.attributes import Attributes, Dictionary, IntArray
from irkit.ir.base import Attribute, Type
from irkit.ir.registry import OpDef
from irkit.ir.signature import SEGMENTS
from irkit.ir.types import I32, FunctionType
from irkit.syntax import numbers
from irkit.syntax.affine_terms import TermBuilder
from irkit.syntax.brackets import TextError, mask, opener_pattern, without_comments
from irkit.syntax.forms import Argument, NameSlot, Syntax
from irkit.syntax.grammar import Grammar
from irkit.syntax.literals import Literals

REGION = "\0"
_MASKED = opener_pattern("<{l", r"[<{]|\bloc\s*\(")
_COMMON = Path(__file__).with_name("ops.lark")
_GENERIC = Grammar([_COMMON], _MASKED, "generic", "label")
_LOCATION = re.compile(r"\bloc\s*\(~*\)\s*$")
_slot = lru_cache(maxsize=256)(NameSlot)


def dialect_grammar(file: Path | None) -> Grammar:
    return Grammar([_COMMON, file] if file else [_COMMON], _MASKED)


def masked(text: str) -> str:
    return mask(without_comments(text), _MASKED)


@dataclass(slots=True)
class Form:
    """What an op's text means, apart from its value names. A type is None if it is not stated."""

    operands: list[tuple[NameSlot, Type | None]]
    results: list[Type]
    attrs: Attributes
    successors: list[str]
    arguments: dict[int, list[Argument]]  # by region
    last_region_first: bool = False
    guessed: bool = False  # whether the types are guesses, which a use may correct
    shares_arguments: bool = False  # whether later regions see the arguments of the first


def split_location(text: str) -> tuple[str, str]:
    """An op's text without its trailing `loc(...)`, and that."""
    location = _LOCATION.search(masked(text)) if "loc" in text else None
    return (text[: location.start()], text[location.start() :]) if location else (text, "")


def read_generic(text: str, literals: Literals, name: str, defaults: Attributes) -> Form:
    children = _GENERIC.read("generic", _OpBuilder(text, literals), f'"{name}"')
    slots, successors, properties, attrs, type = children
    operands = _typed(slots, type.inputs)
    attrs = {**defaults, **(properties or {}), **(attrs or {})}
    return Form(operands, list(type.results), attrs, list(map(str, successors or ())), {})


def read_custom(text: str, literals: Literals, definition: OpDef, syntax: Syntax) -> Form:
    builder = _OpBuilder(text, literals)
    draft = syntax.draft(syntax.grammar.read(syntax.rule, builder, f"`{definition.name}`"))
    attrs = {**syntax.defaults, **draft.attrs}
    operands, sizes = [], []
    for name, constraint, _ in definition.operands.groups:
        slots, types = draft.operands.get(name, ()), draft.types.get(name)
        operands += _typed(slots, types or [constraint.only] * len(slots))
        sizes.append(len(slots))
    if definition.operands.segmented:
        attrs[SEGMENTS] = _segments(*sizes)
    results = []
    for group in definition.results.groups:
        only = group.constraint.only
        results += draft.types[group.name] or ([only] if only and not group.repeat else [])
    arguments = {0: draft.arguments} if draft.arguments else {}
    return Form(operands, results, attrs, draft.successors, arguments, draft.last_region_first)


def read_label(text: str, literals: Literals) -> tuple[str, list[Argument]]:
    label, arguments = _GENERIC.read("label", _OpBuilder(text, literals), "this block label")
    if any(argument.slot is None for argument in arguments or ()):
        raise TextError("each argument of a block needs a name", 0, len(label))
    return str(label), arguments or []


@lru_cache(maxsize=256)
def _segments(*sizes: int) -> IntArray:
    return IntArray(sizes, I32)


def _typed(
    slots: Sequence[NameSlot], types: Sequence[Type | None]
) -> list[tuple[NameSlot, Type | None]]:
    if len(slots) != len(types):
        raise TextError(f"lists {count(len(types), 'type')} for {count(len(slots), 'value')}", -1)
    return list(zip(slots, types, strict=True))


class _OpBuilder(TermBuilder):
    def __init__(self, text: str, literals: Literals) -> None:
        super().__init__(text)
        self._literals = literals
        self._slots = 0

    def VALUE(self, _text: str, _offset: int) -> NameSlot:
        self._slots += 1
        return _slot(self._slots - 1)

    def TYPE(self, text: str, offset: int) -> Type:
        return self._literals.type(text, offset)

    def ATTRIBUTE(self, text: str, offset: int) -> Attribute:
        return self._literals.attribute(text, offset)

    SYMBOL = STRING = LITERAL = ATTRIBUTE

    def DICT(self, text: str, offset: int, margin: int = 0) -> Attributes:
        attribute = self._literals.attribute(text[margin : -margin or None], offset + margin)
        if not isinstance(attribute, Dictionary):
            raise TextError("expected attributes in `{}`", offset, len(text))
        return dict(attribute.entries)

    def properties(self, children: list[Token]) -> Attributes:
        return self.DICT(self.raw(children[0]), children[0].start_pos or 0, 1)

    def INT(self, text: str, offset: int) -> int:
        number = numbers.integer(text, offset)
        if abs(number) >= 2**63:
            raise TextError(f"{text} does not fit in 64 bits", offset, len(text))
        return number

    def angle(self, children: list[Token]) -> str:
        return self.raw(children[0])

    def ints(self, children: list[int]) -> IntArray:
        return IntArray(tuple(children))

    def function_type(self, children: list[list[Type]]) -> FunctionType:
        return FunctionType(tuple(children[0]), tuple(children[1]))

    def argument(self, children: list[Any]) -> Argument:
        return Argument(*children)

    def function_results(self, children: list[Any]) -> list[Argument]:
        return children[0] if isinstance(children[0], list) else [Argument(None, children[0])]
