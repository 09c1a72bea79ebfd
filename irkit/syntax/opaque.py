"""Recovers operands, results and region arguments from an op whose syntax irkit does not know."""

import re
from collections.abc import Callable, Sequence

from irkit.ir.attributes import String, SymbolRef
from irkit.ir.base import Attribute, Type
from irkit.ir.types import UNKNOWN
from irkit.syntax.brackets import STRING, TextError, without_comments
from irkit.syntax.forms import Argument, NameSlot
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
_PARAMETERS = re.compile(r"[^():]*:")
# Braces that the scanner took for attributes, though they are empty or hold an op.
_HIDDEN_REGION = re.compile(r"\{\s*(?:\w+\.[\w.]+\s*)?\}|\w\.(?:return|yield)\b")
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
    regions, region = text.count(REGION), 0
    declares = signature and not result_count and _PARAMETERS.match(text, signature.end())
    hides_region = _HIDDEN_REGION.search(text)
    form = Form([], _result_types(text, result_count, literals), {}, [], {}, guessed=True)
    bound: set[tuple[int, str]] = set()
    for number, name in enumerate(names):
        before, after = between[number].rstrip(), between[number + 1].lstrip()
        region += before.count(REGION)
        is_unknown = type_of(name) is None
        marked = after.startswith("=") or before.endswith(" as")
        if region < regions and "#" not in name and (marked or is_unknown):
            stated = _stated_type(after, literals)
            if after.rstrip() == "=" and number + 1 < len(names):
                stated = type_of(names[number + 1])
            if (region, name) not in bound:
                argument = Argument(NameSlot(number), stated or UNKNOWN)
                form.arguments.setdefault(region, []).append(argument)
                bound.add((region, name))
            continue
        # A result that is tied to an operand names it only for the reader.
        is_tie = before.endswith("->") or after.startswith("as ")
        if not (is_unknown and (declares or hides_region or is_tie)):
            form.operands.append((NameSlot(number), None))
    form.shares_arguments = regions > 1 and 0 in form.arguments
    if signature and regions:
        form.attrs = _symbol_name(literals.attribute(signature[1], signature.start(1)))
    if "^" in text and not hides_region:
        form.successors = [label for label in _LABEL.findall(without_comments(text)) if label]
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
