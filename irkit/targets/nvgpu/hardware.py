"""NVIDIA's tensor cores, as `mma.sync` reaches them."""

from dataclasses import replace

from irkit.targets.common.hardware import Shapes
from irkit.targets.mma import hardware

_HALF = ((16, 8, 8), (16, 8, 16))
MMA_SYNC_SHAPES: Shapes = {
    ("f16", "f16"): _HALF,
    ("f16", "f32"): _HALF,
    ("i8", "i32"): ((8, 8, 16), (16, 8, 16), (16, 8, 32)),
    ("i4", "i32"): ((8, 8, 32), (16, 8, 32), (16, 8, 64)),
    ("f32", "f32"): ((16, 8, 4), (16, 8, 8)),
    ("f64", "f64"): ((8, 8, 4),),
}
HARDWARE = replace(hardware.HARDWARE, shapes=MMA_SYNC_SHAPES)
