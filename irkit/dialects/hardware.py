"""The sizes that the hardware fixes, and those that a kernel states about its launch."""

from __future__ import annotations

from irkit.ir.attributes import integers
from irkit.ir.core import Operation

MOST_THREADS = 1024  # of a block
MOST_VSCALE = 16  # Arm's vectors are up to 2,048 bits long


def known_size(function: Operation, what: str) -> tuple[int, ...] | None:
    """The size in x, y and z that `function` states for its "block" or "grid"."""
    name = f"known_{what}_size"
    attribute = function.attrs.get(name) or function.attrs.get(f"gpu.{name}")
    sizes = integers(attribute) if attribute else ()
    return sizes if len(sizes) == 3 else None
