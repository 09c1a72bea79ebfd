"""NVIDIA's tensor cores, as `wmma` reaches them."""

from irkit.targets.common.hardware import Hardware, Shapes

_WIDE = ((16, 16, 16), (32, 8, 16), (8, 32, 16))
WMMA: Shapes = {
    ("f16", "f16"): _WIDE,
    ("f16", "f32"): _WIDE,
    ("si8", "i32"): _WIDE,
    ("ui8", "i32"): _WIDE,
    ("f32", "f32"): ((16, 16, 8),),
    ("f64", "f64"): ((8, 8, 4),),
}
HARDWARE = Hardware(32, WMMA, "nvvm.bar.warp.sync", 48 * 1024)
