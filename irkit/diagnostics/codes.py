"""The one namespace of reason codes. Each target declares its own."""

from dataclasses import dataclass
from typing import Literal

Kind = Literal["blocker", "failure", "miscompile", "downstream", "note"]


@dataclass(frozen=True, slots=True)
class Code:
    """One condition: its stable name, a few words for the caret, and the usual way out."""

    name: str
    kind: Kind
    label: str
    help: str


CODES: dict[str, Code] = {}


def declare(name: str, kind: Kind, label: str, help: str) -> Code:
    if name in CODES:
        raise ValueError(f"reason code {name} is declared twice")
    CODES[name] = Code(name, kind, label, help)
    return CODES[name]
