"""Target `mma`: `mlir-opt --convert-vector-to-gpu`."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any

from irkit.targets.common.target import Target
from irkit.targets.mma import extensions, pipeline
from irkit.targets.mma.run import LOWERING
from irkit.targets.mma.slicing import is_candidate

if TYPE_CHECKING:
    from irkit.targets.common.layouts import Survey


def _survey(*arguments: Any) -> Survey:
    from irkit.targets.mma.survey import survey  # which `explain` need not wait for

    return survey(*arguments)


_run = partial(pipeline.run_pass, LOWERING)
TARGET = Target(
    "mma",
    _run,
    {"convert-vector-to-gpu": _run, extensions.FLAG: pipeline.fold_pass},
    is_candidate,
    _survey,
    logged_as="vectortogpu",
    key_ops=("vector.contract",),
    backends=("nvvm", "spirv"),
    folds_extensions=True,
)
