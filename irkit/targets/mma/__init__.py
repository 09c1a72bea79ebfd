"""Target `mma`: `mlir-opt --convert-vector-to-gpu`."""

from functools import partial

from irkit.targets.common.target import Target
from irkit.targets.mma import extensions, pipeline
from irkit.targets.mma.run import LOWERING
from irkit.targets.mma.slicing import is_root
from irkit.targets.mma.survey import survey

_run = partial(pipeline.run_pass, LOWERING)
TARGET = Target(
    "mma",
    _run,
    {"convert-vector-to-gpu": _run, extensions.FLAG: pipeline.fold_pass},
    is_root,
    survey,
    logged_as="vectortogpu",
    key_ops=("vector.contract",),
    backends=("nvvm", "spirv"),
    folds_extensions=True,
)
