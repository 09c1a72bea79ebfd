"""Target `sme`: `mlir-opt --arm-sme-vector-legalization`."""

from irkit.targets.common.target import Target
from irkit.targets.sme.run import is_candidate, run_pass
from irkit.targets.sme.survey import survey

TARGET = Target(
    "sme",
    run_pass,
    {"arm-sme-vector-legalization": run_pass},
    is_candidate,
    survey,
    logged_as="vectorlegalization",
    key_ops=("vector.outerproduct",),
    backends=("arm-sme",),
)
