"""The IR as a user's pattern sees it: plain Python values, and no way to edit."""

from __future__ import annotations

from dataclasses import dataclass

from irkit.dialects.constants import float_of, splat_of
from irkit.ir import core
from irkit.ir.attributes import signed
from irkit.ir.signature import SEGMENTS
from irkit.ir.types import FloatType, Sizes, element_of, shape_of, width_of


@dataclass(frozen=True, repr=False)
class ValueView:
    """An operand or a result. It prints as its name, so it can stand in the text of a new op."""

    _value: core.Value

    @property
    def type(self) -> str:
        return str(self._value.type)

    @property
    def shape(self) -> Sizes:
        return shape_of(self._value.type)

    @property
    def element(self) -> str:
        return str(element_of(self._value.type))

    @property
    def constant(self) -> float | None:
        """The number, if this is a scalar constant or a splat."""
        bits, element = splat_of(self._value), element_of(self._value.type)
        if bits is None:
            return None
        if isinstance(element, FloatType):
            return float_of(bits, element)
        return bits if width_of(element) == 1 else signed(bits, width_of(element))

    @property
    def producer(self) -> Op | None:
        """None for an argument of a function or a loop."""
        return Op(self._value.op) if self._value.op else None

    @property
    def users(self) -> tuple[Op, ...]:
        return tuple(map(Op, self._value.users))

    def __repr__(self) -> str:
        return self._value.name


@dataclass(frozen=True, repr=False)
class Op:
    _op: core.Operation

    @property
    def name(self) -> str:
        return self._op.name

    @property
    def line(self) -> int:
        return self._op.place.line

    @property
    def operands(self) -> tuple[ValueView, ...]:
        return tuple(map(ValueView, self._op.operands))

    @property
    def results(self) -> tuple[ValueView, ...]:
        return tuple(map(ValueView, self._op.results))

    @property
    def attributes(self) -> dict[str, str]:
        """Each as MLIR text."""
        return {name: str(value) for name, value in self._op.attrs.items() if name != SEGMENTS}

    def __repr__(self) -> str:
        return f"<{self.name}, line {self.line}>"
