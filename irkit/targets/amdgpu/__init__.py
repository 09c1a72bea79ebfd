"""Target `amdgpu`: the proposed `transfer_read` pattern, then `--amdgpu-maskedload-to-load`."""

from irkit.targets.amdgpu import run, verify
from irkit.targets.amdgpu.cures import CURES
from irkit.targets.common.target import Target


class Amdgpu(Target):
    name = "amdgpu"
    passes = (run.READS, run.MASKED_LOADS)
    logged_as = "loadtoload"
    key_ops = ("vector.maskedload", "vector.transfer_read")
    cures = CURES
    lowering = run.MaskedToPlain
    is_candidate = staticmethod(run.is_candidate)
    comparisons = staticmethod(verify.comparisons)


TARGET = Amdgpu()
