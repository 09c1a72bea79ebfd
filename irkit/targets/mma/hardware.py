"""NVIDIA's tensor cores, as `wmma` reaches them.

The first chip of each instruction is that of the "Target ISA Notes" of `wmma.mma` in the PTX ISA.
"""

import re
from collections.abc import Mapping

from irkit.targets.common.hardware import Hardware, Shapes

USUAL_CHIP = "sm_80"
# The chips of LLVM 22.1, with the first version of PTX that has each, times ten.
CHIPS = {
    f"sm_{chip}": version
    for version, chips in {
        60: "20 21 30 32 35 37 50 52 53 60 61 62 70",
        61: "72",
        63: "75",
        70: "80",
        71: "86",
        74: "87",
        78: "89 90",
        80: "90a",
        86: "100 100a 101 101a",
        87: "120 120a",
        88: "100f 101f 103 103a 103f 120f 121 121a 121f",
        90: "88 110 110a 110f",
    }.items()
    for chip in chips.split()
}

_WIDE = ((16, 16, 16), (32, 8, 16), (8, 32, 16))
WMMA: Mapping[int, Shapes] = {
    70: {("f16", "f16"): _WIDE, ("f16", "f32"): _WIDE},
    72: {("si8", "i32"): _WIDE, ("ui8", "i32"): _WIDE},
    80: {("f32", "f32"): ((16, 16, 8),), ("f64", "f64"): ((8, 8, 4),)},
}


def generation(chip: str | None) -> int:
    """90 for sm_90a."""
    number = re.match(r"sm_(\d{1,4})", chip or "")
    return int(number[1]) if number else generation(USUAL_CHIP)


def hardware_of(instructions: Mapping[int, Shapes], chip: str | None) -> Hardware:
    """`instructions` has the shapes that each generation adds."""
    shapes: dict[tuple[str, str], list[tuple[int, int, int]]] = {}
    for first, added in instructions.items():
        for types, sizes in added.items() if first <= generation(chip) else ():
            shapes.setdefault(types, []).extend(sizes)
    # Every chip has more, but only as dynamic shared memory.
    return Hardware(32, shapes, "nvvm.bar.warp.sync", 48 * 1024)
