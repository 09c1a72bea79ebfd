"""What each op computes, one file a dialect. Importing a file registers its ops."""

from irkit.execute.semantics import (
    affine,
    amdgpu,
    arith,
    bufferization,
    contractions,
    fragments,
    func,
    gpu,
    linalg,
    math,
    memref,
    nvgpu,
    scf,
    tensor,
    transfers,
    vector,
)

__all__ = [
    "affine",
    "amdgpu",
    "arith",
    "bufferization",
    "contractions",
    "fragments",
    "func",
    "gpu",
    "linalg",
    "math",
    "memref",
    "nvgpu",
    "scf",
    "tensor",
    "transfers",
    "vector",
]
