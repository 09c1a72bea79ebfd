"""Typed ops. Each dialect is imported when a text first uses it."""

from irkit.ir.registry import register_dialect
from irkit.syntax.forms import SHORTHANDS

DIALECTS = (
    "affine amdgpu arith arm_sme bufferization builtin cf func gpu index linalg math memref nvgpu "
    "scf tensor ub vector"
)


def register() -> None:
    for name in DIALECTS.split():
        register_dialect(name, f"{__name__}.{name}")
    for name in ("module", "unrealized_conversion_cast"):
        SHORTHANDS[name] = f"builtin.{name}"
    for name in ("return", "call", "call_indirect", "constant"):
        SHORTHANDS[name] = f"func.{name}"
