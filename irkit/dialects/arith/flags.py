"""`fastmath<...>`, `overflow<...>`, `exact` and rounding modes."""

from collections.abc import Callable

from irkit.ir.attributes import UNIT, Number, OpaqueAttribute, words_of
from irkit.ir.core import Operation
from irkit.ir.types import I32
from irkit.syntax.forms import OpDraft

Flags = list[list[str]]

ROUNDING_MODES = ("to_nearest_even", "downward", "upward", "toward_zero", "to_nearest_away")
_ENUMS = {
    "fastmath": (
        "fastmath",
        {"none", "reassoc", "nnan", "ninf", "nsz", "arcp", "contract", "afn", "fast"},
    ),
    "overflow": ("overflowFlags", {"none", "nsw", "nuw"}),
}


def bind_flags(draft: OpDraft, flags: Flags, *allowed: str) -> None:
    for word, options in flags:
        if word in allowed and word in _ENUMS and options:
            name, known = _ENUMS[word]
            draft.attrs[name] = attribute = OpaqueAttribute.of(f"#arith.{word}{options}")
            if not attribute.words or not known.issuperset(attribute.words):
                raise draft.refuse(f"cannot have {word}{options}")
        elif word == "exact" and word in allowed:
            draft.attrs["isExact"] = UNIT
        elif word in ROUNDING_MODES and "rounding" in allowed:
            draft.attrs["roundingmode"] = Number(ROUNDING_MODES.index(word), I32)
        else:
            raise draft.refuse(f"does not take `{word}`")


def allowing(*allowed: str) -> Callable[[OpDraft, Flags], None]:
    return lambda draft, flags: bind_flags(draft, flags, *allowed)


def has_fastmath(op: Operation, flag: str) -> bool:
    return not {flag, "fast"}.isdisjoint(words_of(op.attrs.get("fastmath")))
