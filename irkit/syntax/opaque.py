"""Recovers operands, results and region arguments from an op whose syntax irkit does not know."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence

from irkit.ir.attributes import String, SymbolRef
from irkit.ir.base import Attribute, Type
from irkit.ir.types import UNKNOWN
from irkit.syntax.brackets import STRING, TextError
from irkit.syntax.forms import Argument, Slot
from irkit.syntax.literals import Literals
from irkit.syntax.reader import REGION, Form, masked

_TYPE = (
    r"![\w$.-]+(?:<~*>)?|\b(?:vector|memref|tensor|complex|tuple)<~*>"
    r"|\b(?:[su]?i\d+|[bt]?f\d\w*|index)\b"
)
_ANY_TYPE = re.compile(_TYPE)
_STATED_TYPE = re.compile(rf"\s*:\s*({_TYPE})")
_BEFORE_RESULTS = re.compile(r"->|:|\b(?:to|into)\b")
_SIGNATURE = re.compile(rf"[\w\s]*(@(?:[\w$.-]+|{STRING}))\s*\(")
_LABEL = re.compile(rf"{STRING}|(\^[\w$.-]+)")


def read_opaque(
    between: Sequence[str],
    names: Sequence[str],
    result_count: int,
    literals: Literals,
    type_of: Callable[[str], Type | None],
) -> Form:
    """`between` is the text around the value `names`; `type_of` is None for a name not in scope."""
    text = "%".join(between)
    signature = _SIGNATURE.match(text)
    is_function = bool(signature) and (REGION in text or between[-1] != text) and not result_count
    form = Form([], _result_types(text, result_count, literals), {}, [], {}, guessed=True)
    regions, region = text.count(REGION), 0
    bound: set[str] = set()
    for number, name in enumerate(names):
        before, after = between[number], between[number + 1]
        region += before.count(REGION)
        stated = _stated_type(after, literals)
        assigned = after.lstrip().startswith("=")
        parameter = is_function and stated is not None and type_of(name) is None
        marked = assigned or before.rstrip().endswith(" as")
        binds = region < regions and "#" not in name and (marked or type_of(name) is None)
        if binds and name not in bound:
            if after.strip() == "=" and number + 1 < len(names):
                stated = type_of(names[number + 1])
            form.arguments.setdefault(region, []).append(Argument(Slot(number), stated or UNKNOWN))
            bound.add(name)
        elif not binds and not parameter:
            form.operands.append((Slot(number), None))
    if signature and regions:
        form.attrs = _symbol_name(literals.attribute(signature[1], signature.start(1)))
    if "^" in text:
        form.successors = [label for label in _LABEL.findall(masked(text)) if label]
    return form


def _symbol_name(symbol: Attribute) -> dict[str, Attribute]:
    return {"sym_name": String(symbol.path[-1])} if isinstance(symbol, SymbolRef) else {}


def _type_or_unknown(text: str, literals: Literals) -> Type:
    try:
        return literals.type(text)
    except TextError:
        return UNKNOWN


def _stated_type(after: str, literals: Literals) -> Type | None:
    try:
        stated = _STATED_TYPE.match(masked(after))
    except TextError:  # the name stands inside braces, or such a list follows
        return None
    return _type_or_unknown(after[slice(*stated.span(1))], literals) if stated else None


def _result_types(text: str, size: int, literals: Literals) -> list[Type]:
    """By convention, result types follow the last `->`, `to`, `into` or `:`."""
    if not size:
        return []
    hidden = masked(text)
    start = max((marker.end() for marker in _BEFORE_RESULTS.finditer(hidden)), default=len(text))
    end = hidden.find(" from ", start)
    found = list(_ANY_TYPE.finditer(hidden, start, len(text) if end < 0 else end))
    if len(found) < size:
        return [UNKNOWN] * size
    return [_type_or_unknown(text[slice(*match.span())], literals) for match in found[-size:]]
