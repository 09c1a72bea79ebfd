"""Target `amdgpu`: the proposed `transfer_read` pattern, then `--amdgpu-maskedload-to-load`."""

from functools import partial

from irkit.targets.amdgpu.run import MASKED_LOADS, READS, is_candidate, run_passes
from irkit.targets.amdgpu.survey import survey
from irkit.targets.amdgpu.trials import trials
from irkit.targets.common.target import Target

TARGET = Target(
    "amdgpu",
    partial(run_passes, (READS, MASKED_LOADS)),
    {
        "amdgpu-transfer-read-to-load": partial(run_passes, (READS,)),
        "amdgpu-maskedload-to-load": partial(run_passes, (MASKED_LOADS,)),
    },
    is_candidate,
    survey,
    logged_as="loadtoload",
    key_ops=("vector.maskedload", "vector.transfer_read"),
    trials=trials,
)
