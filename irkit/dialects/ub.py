"""The ub dialect."""

from irkit.dialects.constants import POISON
from irkit.dialects.define import Dialect
from irkit.ir.registry import Trait

ub = Dialect("ub")

ub.op(
    "poison",
    "-> result",
    "nullary {} :result",
    Trait.CONSTANT,
    defaults={"value": POISON},
    prints=" : {result_type}",
    foreign=r"^\s*<",
)
ub.op("unreachable", "", "bare {}", Trait.TERMINATOR)
