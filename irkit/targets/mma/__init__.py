"""Target `mma`: `mlir-opt --convert-vector-to-gpu`."""

from irkit.targets.common.target import Target
from irkit.targets.mma.run import run_pass

TARGET = Target("mma", "convert-vector-to-gpu", run_pass)
