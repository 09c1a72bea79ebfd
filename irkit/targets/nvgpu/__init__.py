"""Target `nvgpu`: `mlir-opt --convert-vector-to-gpu=use-nvgpu=true`."""

from functools import partial

from irkit.targets.common.target import Target
from irkit.targets.mma import pipeline
from irkit.targets.mma.slicing import is_candidate
from irkit.targets.nvgpu.run import LOWERING
from irkit.targets.nvgpu.survey import survey

_run = partial(pipeline.run_pass, LOWERING)
TARGET = Target(
    "nvgpu",
    _run,
    {"convert-vector-to-gpu=use-nvgpu=true": _run},
    is_candidate,
    survey,
    logged_as="vectortogpu",
    key_ops=("vector.contract",),
    backends=("nvvm",),
    folds_extensions=True,
)
