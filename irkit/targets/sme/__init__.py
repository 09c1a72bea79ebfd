"""Target `sme`: `mlir-opt --arm-sme-vector-legalization`."""

from collections.abc import Mapping

from irkit.targets.common.target import Pass, Target
from irkit.targets.sme import run
from irkit.targets.sme.cures import CURES, why_left_behind


class Sme(Target):
    name = "sme"
    passes = (Pass("arm-sme-vector-legalization", run.VectorLegalization.legalize),)
    backends: Mapping[str, str] = {"arm-sme": "SME assembly"}
    logged_as = "vectorlegalization"
    converted_by = "vectortoarmsme"
    key_ops = ("vector.outerproduct",)
    takes = "outer-products"
    cures = CURES
    why_left_behind = staticmethod(why_left_behind)
    has_repairs = True
    repaired_notes = ("not-tile-multiple", "accumulator-in-memory")
    lowering = run.VectorLegalization
    is_candidate = staticmethod(run.is_candidate)


TARGET = Sme()
