"""Target `mma`: `mlir-opt --convert-vector-to-gpu`."""

from irkit.targets.common.target import Target
from irkit.targets.mma.run import is_root, run_pass

TARGET = Target(
    "mma",
    run_pass,
    {"convert-vector-to-gpu": run_pass},
    is_root,
    backends=("nvvm", "spirv"),
    folds_extensions=True,
)
