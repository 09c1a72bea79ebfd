"""The upstream steps that remove a finding of target `amdgpu`."""

from irkit.targets.common.cures import IDENTITY_LAYOUTS, NOT_BUFFERIZED, Cure, CureStep

CURES = (
    NOT_BUFFERIZED,
    IDENTITY_LAYOUTS,
    Cure(
        ("not-rank-1",),
        (CureStep("--convert-vector-to-scf=full-unroll"),),
        "Unroll it into a read for each row, with {}.",
    ),
)
