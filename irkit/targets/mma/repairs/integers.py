"""Products of wide integers on a unit that multiplies only bytes."""

from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import mask_around
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.structure import scope_of
from irkit.ir.types import I32, IntegerType, VectorType, element_of, width_of, with_element
from irkit.rewrite.names import derived, numbered
from irkit.targets.common.repairs.coordinates import is_tile
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.transposes import TRANSPOSE
from irkit.targets.mma.repairs.contracts import retyped, why_not_a_sum
from irkit.targets.mma.repairs.products import converted
from irkit.targets.mma.roles import INTEGER_EXTENSIONS

_BYTE, _SHORT = IntegerType(8), IntegerType(16)


def _is_wide(factor: Value) -> bool:
    """Whether it has more than 8 bits in memory."""
    while op := factor.defined_by(TRANSPOSE, *INTEGER_EXTENSIONS):
        factor = op.operands[0]
    return element_of(factor.type) in (_SHORT, I32)


def _must_split(op: Operation) -> bool:
    if not op.is_a(CONTRACT) or mask_around(op) or not all(map(is_tile, op.operands)):
        return False
    factors, total = (element_of(value.type) for value in (Contract(op).rhs, op.result))
    fits = (factors, total) in ((_SHORT, _SHORT), (_SHORT, I32), (I32, I32))
    return fits and any(map(_is_wide, Contract(op).factors)) and not why_not_a_sum(op)


class SplitBytes(Repair[list[Operation]]):
    """Multiplies wide integers byte by byte, as in long multiplication: 10 products for i32."""

    name = "split-bytes"
    answers = ("fragment-element-type", "ext-source-not-read")
    tier = Tier.CODE
    needs = "The contract is a sum of i16 or i32"

    def match(self, op: Operation) -> list[Operation] | NotRepaired:
        # One finding speaks for every value of its type in the function.
        if not any(element_of(v.type) in (_SHORT, I32) for v in (*op.operands, *op.results)):
            return NotRepaired()
        return list(filter(_must_split, scope_of(op).walk())) or NotRepaired()

    def rewrite(self, op: Operation, plan: list[Operation]) -> None:
        for contract in plan:
            with self.edit.at(contract):
                self.edit.supersede(contract.result, self._long_product(contract))

    def _long_product(self, contract: Operation) -> Value:
        edit, (*factors, start) = self.edit, contract.operands
        element, type = element_of(start.type), VectorType(start.type_as(VectorType).shape, I32)
        left, right = (self._bytes(factor, element) for factor in factors)
        name, total = derived(contract.result.name, "part"), edit.splat(0, type, "%zero")
        # Horner's rule in base 256. The places above the accumulator's width wrap away.
        for place in reversed(range(len(left))):
            for a, b in zip(left[: place + 1], right[place::-1], strict=True):
                total = edit.like(contract, [a, b, total], type, name)
                assert total.op
                edit.set(total.op, "spelling", retyped(contract, total.op.operands))
            if place:
                total = edit.emit("arith.muli", [total, edit.splat(256, type, "%base")], type, name)
        if element != I32:
            total = converted(edit, "arith.trunci", total, element)
        return edit.emit("arith.addi", [start, total], start.type)

    def _bytes(self, factor: Value, element: Type) -> list[Value]:
        """The bytes of `factor` as an `element`, lowest first, each extended for a contract."""
        edit, parts = self.edit, []
        if element_of(factor.type) != element:
            factor = converted(edit, "arith.extsi", factor, element)
        type = factor.type_as(VectorType)
        for place in range(width_of(element) // 8):
            name, shifted = numbered(factor.name, "b", place), factor
            if place:
                shifted = edit.emit(
                    "arith.shrui", [factor, edit.splat(8 * place, type, "%bits")], type, name
                )
            byte = edit.emit("arith.trunci", [shifted], with_element(type, _BYTE), name)
            parts.append(converted(edit, "arith.extui", byte, I32))
        return parts
