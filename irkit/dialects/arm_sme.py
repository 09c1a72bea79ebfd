"""The one `arm_sme` op that vector legalization emits."""

from irkit.dialects.define import Dialect, Violations
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.types import VectorType, width_of

arm_sme = Dialect("arm_sme")

GET_TILE = "arm_sme.get_tile"
# Fewer than legalization splits: that also takes f128 and integers with a sign.
ELEMENTS = ("i8", "i16", "i32", "i64", "i128", "f16", "bf16", "f32", "f64")


def holds(element: Type) -> bool:
    """Whether the dialect's ops take a tile of `element`."""
    return str(element) in ELEMENTS


def _verify_tile(op: Operation) -> Violations:
    type = op.result.type_as(VectorType)
    if not holds(type.element) or type.dims != ((128 // width_of(type), True),) * 2:
        yield f"gives one tile, such as vector<[4]x[4]xf32>, not {type}"


arm_sme.op(
    "get_tile",
    "-> result:vector",
    "nullary {} :result",
    verify=_verify_tile,
    prints="{attrs} : {result_type}",
)
