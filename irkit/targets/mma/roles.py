"""The elementwise set, and which operand of D = A * B + C a value will be."""

from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.ir.core import Value
from irkit.ir.registry import Trait

# Each arith op that has an MMA form, with that form's name.
ELEMENTWISE = {
    **{f"arith.{name}": name for name in ("addf", "subf", "mulf", "divf", "extf")},
    **{f"arith.{name}": name for name in ("addi", "subi", "muli")},
    "arith.maximumf": "maxf",
    "arith.minimumf": "minf",
    "arith.negf": "negatef",
    "arith.divsi": "divs",
    "arith.divui": "divu",
}
INTEGER_EXTENSIONS = ("arith.extsi", "arith.extui")
# The ops that choose a role. All others take that of an operand.
SOURCES = ("vector.transfer_read", "arith.constant", "vector.broadcast")


class Roles:
    """Mirrors `inferFragType`. Answers are kept, or a long elementwise chain would be quadratic."""

    def __init__(self) -> None:
        self._known: dict[Value, str] = {}

    def of(self, value: Value) -> str:
        """One of the letters A, B and C."""
        passed = []
        while value not in self._known:
            user = value.only_user
            if user and user.has(Trait.ELEMENTWISE) and len(user.results) == 1:
                passed.append(value)
                value = user.result
            else:
                self._known[value] = _role_in_contracts(value)
        self._known.update(dict.fromkeys(passed, self._known[value]))
        return self._known[value]


def _role_in_contracts(value: Value) -> str:
    for user in value.users:
        if user.is_a(CONTRACT) and value in Contract(user).factors:
            return "A" if Contract(user).lhs is value else "B"
    return "C"
