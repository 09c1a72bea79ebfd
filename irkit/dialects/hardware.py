"""What the IR says of the hardware: memory spaces, and the sizes of a launch."""

from irkit.ir.attributes import Number, integers, last_word_of
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.types import MemRefType

MOST_THREADS = 1024  # of a block
MOST_VSCALE = 16  # Arm's vectors are up to 2,048 bits long


def known_size(function: Operation, what: str) -> tuple[int, ...] | None:
    """The size in x, y and z that `function` states for its "block" or "grid"."""
    name = f"known_{what}_size"
    attribute = function.attrs.get(name) or function.attrs.get(f"gpu.{name}")
    sizes = integers(attribute) if attribute else ()
    return sizes if len(sizes) == 3 else None


def space_of(type: MemRefType) -> int | str:
    """The number or the last word of its memory space, such as 3 or "workgroup"; 0 for none."""
    space = type.space
    return space.integer if isinstance(space, Number) else last_word_of(space) or 0


def is_workgroup(type: Type) -> bool:
    return isinstance(type, MemRefType) and space_of(type) in (3, "workgroup")
