"""Builds the scalar body that the custom form of a named op leaves out."""

from __future__ import annotations

from collections.abc import Sequence

from irkit.dialects.linalg.named import FUNCTIONS, NESTS, arity_of
from irkit.ir.attributes import Attributes, Dictionary, Number, last_word_of
from irkit.ir.base import Type
from irkit.ir.core import NO_ATTRIBUTES, Block, Operation, Region, Value
from irkit.ir.types import I1, INDEX, FloatType, IntegerType, element_of, width_of

# Where `linalg.map { arith.addf }` keeps the op in its braces. No printed form has this name.
PAYLOAD = "<payload>"


class _NoBody(Exception):
    """The op has no meaning on these element types."""


class _Builder:
    def __init__(self, op: Operation) -> None:
        self._op = op
        region = Region(op)
        self.block = block = Block(region)
        region.blocks = (block,)
        block.arguments = tuple(Value(element_of(v.type), block, v.name) for v in op.operands)

    def add(
        self,
        name: str,
        operands: Sequence[Value],
        *types: Type,
        attrs: Attributes = NO_ATTRIBUTES,
    ) -> Operation:
        op = Operation(name, operands, types, attrs)
        op.place = self._op.place
        self.block.link(op)
        op.add_uses()
        return op

    def apply(self, function: str, *operands: Value) -> Value:
        type = operands[-1].type
        names = FUNCTIONS.get(function, ("", "", ""))
        name = names[0] if isinstance(type, FloatType) else names[2 if type == I1 else 1]
        if not name or not width_of(type) or len(operands) != arity_of(function):
            raise _NoBody
        if function == "square":
            operands *= 2
        elif function == "reciprocal":
            one = self.add("arith.constant", [], type, attrs={"value": Number.of(1, type)})
            operands = (one.result, *operands)
        return self.add(name, operands, type).result

    def cast(self, value: Value, type: Type, unsigned: bool) -> Value:
        source, sign = value.type, "u" if unsigned else "s"
        if source == type:
            return value
        widens = width_of(type) > width_of(source)
        match source, type:
            case FloatType(), FloatType() if width_of(type) != width_of(source):
                name = "extf" if widens else "truncf"
            case IntegerType(), IntegerType():
                name = f"ext{sign}i" if widens else "trunci"
            case FloatType(), IntegerType():
                name = f"fpto{sign}i"
            case IntegerType(), FloatType():
                name = f"{sign}itofp"
            case _, IntegerType() if source == INDEX:
                name = "index_cast"
            case _:
                raise _NoBody
        return self.add(f"arith.{name}", [value], type).result


def implied_body(op: Operation) -> Block | None:
    """The block that mlir-opt gives `op`. It is no part of the IR. None for odd element types."""
    builder = _Builder(op)
    try:
        builder.add("linalg.yield", [_yielded(op, builder)])
    except _NoBody:
        return None
    return builder.block


def _yielded(op: Operation, builder: _Builder) -> Value:
    name = op.name.removeprefix("linalg.")
    *inputs, output = builder.block.arguments
    if isinstance(payload := op.attrs.get(PAYLOAD), Dictionary):
        ((inner, attrs),) = payload.entries
        assert isinstance(attrs, Dictionary)
        operands = [output, *inputs] if name == "reduce" else inputs
        return builder.add(inner, operands, output.type, attrs=dict(attrs.entries)).result
    if name == "elementwise":
        name = last_word_of(op.attrs.get("kind")).removesuffix("_signed")
    if name in FUNCTIONS or op.name == "linalg.elementwise":
        return builder.apply(name, *inputs)
    unsigned = "unsigned" in name or last_word_of(op.attrs.get("cast")) == "cast_unsigned"

    def cast(number: int) -> Value:
        return builder.cast(inputs[number], output.type, unsigned)

    if name in ("fill", "copy", "transpose", "broadcast"):
        return cast(0)
    body = NESTS[name].body if name in NESTS else "multiply-add"
    if body.startswith("pool"):
        return builder.apply(body.split()[1], output, cast(0))
    if body == "quantized":
        factors = [builder.apply("sub", cast(side), cast(side + 2)) for side in (0, 1)]
    else:
        factors = [cast(0), cast(1)]
    return builder.apply("add", output, builder.apply("mul", *factors))
