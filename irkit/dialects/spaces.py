"""Memory spaces, which the IR gives by number or by name."""

from __future__ import annotations

from irkit.ir.attributes import Number, last_word_of
from irkit.ir.base import Type
from irkit.ir.types import MemRefType


def space_of(type: MemRefType) -> int | str:
    """The number or the last word of its memory space, such as 3 or "workgroup"; 0 for none."""
    space = type.space
    return space.integer if isinstance(space, Number) else last_word_of(space) or 0


def is_workgroup(type: Type) -> bool:
    return isinstance(type, MemRefType) and space_of(type) in (3, "workgroup")
