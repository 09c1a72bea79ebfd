"""What the IR says of the hardware: memory spaces, and the sizes of a launch."""

import math
import re
from typing import NamedTuple

from irkit.ir.attributes import Number, OpaqueAttribute, last_word_of
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.types import MemRefType

MOST_THREADS = 1024  # of a block
MOST_VSCALE = 16  # Arm's vectors are up to 2,048 bits long

# Each with or without the name of a dialect before it.
_SIZE_NAMES = {
    "block": ("known_block_size", "reqntid", "reqd_work_group_size", "workgroup_size"),
    "grid": ("known_grid_size",),
}
_TARGET = re.compile(r"#(nvvm|rocdl|xevm|spirv)\.target(?:(?!#\w+\.target).)*", re.DOTALL)


def _sizes_in(text: str) -> tuple[int, ...] | None:
    """x, y and z of `array<i32: 32, 4>`, `[32 : index, 4 : index]` or `dense<[32, 4, 1]>`."""
    found = re.search(r"\[(.*?)\]|array<\w+:(.*?)>", text)
    sizes = [*map(int, re.findall(r"(?<!\w)\d+", found[1] or found[2] or ""))] if found else []
    return (*sizes, 1, 1)[:3] if 1 <= len(sizes) <= 3 and min(sizes) > 0 else None


def known_size(function: Operation, what: str) -> tuple[int, ...] | None:
    """The size in x, y and z that `function` states for its "block" or "grid"."""
    for name, attribute in function.attrs.items():
        if name.rpartition(".")[2] in _SIZE_NAMES[what]:
            return _sizes_in(str(attribute))
        # SPIR-V's `entry_point_abi` and IREE's `translation_info` have it as a field.
        has_fields = what == "block" and isinstance(attribute, OpaqueAttribute)
        if has_fields and (sizes := _sizes_in(str(attribute).partition("workgroup_size")[2])):
            return sizes
    return None


def most_threads(function: Operation) -> int:
    """Of a block, as far as `function` limits them without stating a size."""
    sizes = _sizes_in(str(function.attrs.get("nvvm.maxntid", "")))
    return min(math.prod(sizes), MOST_THREADS) if sizes else MOST_THREADS


class NamedTarget(NamedTuple):
    """A `#nvvm.target<chip = "sm_80">` or the like. `backend` is the name of its dialect."""

    backend: str
    text: str

    def field(self, name: str) -> str:
        found = re.search(rf'\b{name}\s*=\s*"?([^">]*)', self.text)
        return found[1] if found else ""


def targets_named_by(module: Operation) -> list[NamedTarget]:
    texts = (str(module.attrs.get(name, "")) for name in ("targets", "spirv.target_env"))
    found = (match for text in texts for match in _TARGET.finditer(text))
    return [NamedTarget(match[1], match[0]) for match in found]


def targets_around(op: Operation) -> list[NamedTarget]:
    """Those of the nearest op around `op` that names any."""
    return next(filter(None, map(targets_named_by, op.ancestors())), [])


def space_of(type: MemRefType) -> int | str:
    """The number or the last word of its memory space, such as 3 or "workgroup"; 0 for none."""
    space = type.space
    return space.integer if isinstance(space, Number) else last_word_of(space) or 0


def is_workgroup(type: Type) -> bool:
    return isinstance(type, MemRefType) and space_of(type) in (3, "workgroup")
