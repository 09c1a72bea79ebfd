"""The upstream steps that remove a finding of target `nvgpu`, besides those of `mma`."""

from irkit.targets.common.cures import Cure, CureStep
from irkit.targets.mma.cures import SHARED_CURES, extends_factors, folding, unrolling

CURES = (
    *SHARED_CURES,
    folding("no-per-lane-form", applies=extends_factors),
    unrolling(("nvvm-shape",), (16, 8, 16), "f16"),
    Cure(
        ("nvvm-tf32-not-enabled",),
        (CureStep("--test-nvgpu-mmasync-f32-to-tf32-patterns"),),
        "If the 11 bits of tf32 are enough, run {} after this pass.",
    ),
)
