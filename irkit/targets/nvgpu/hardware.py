"""NVIDIA's tensor cores, as `mma.sync` reaches them.

The first chip of each instruction is that of the "Target ISA Notes" of `mma` in the PTX ISA.
"""

from collections.abc import Mapping

from irkit.targets.common.hardware import Shapes
from irkit.targets.mma.hardware import USUAL_CHIP, hardware_of

MMA_SYNC_INSTRUCTIONS: Mapping[int, Shapes] = {
    75: {
        ("f16", "f16"): ((16, 8, 8),),
        ("f16", "f32"): ((16, 8, 8),),
        ("i8", "i32"): ((8, 8, 16),),
        ("i4", "i32"): ((8, 8, 32),),
    },
    80: {
        ("f16", "f16"): ((16, 8, 16),),
        ("f16", "f32"): ((16, 8, 16),),
        ("i8", "i32"): ((16, 8, 16), (16, 8, 32)),
        ("i4", "i32"): ((16, 8, 32), (16, 8, 64)),
        ("f32", "f32"): ((16, 8, 4), (16, 8, 8)),
        ("f64", "f64"): ((8, 8, 4),),
    },
}
HARDWARE = hardware_of(MMA_SYNC_INSTRUCTIONS, USUAL_CHIP)
