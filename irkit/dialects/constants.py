"""Reading and making constants, for folders."""

from collections.abc import Callable, Sequence

from irkit.ir.attributes import Dense, Number, OpaqueAttribute, signed, to_bits
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Operation, Value
from irkit.ir.floats import FORMATS
from irkit.ir.folds import constant_of
from irkit.ir.types import ShapedType, element_of, shape_of, width_of

POISON = OpaqueAttribute.of("#ub.poison")
_OF_POISON = {"value": POISON}


def constant(value: Attribute, type: Type) -> Operation:
    if value == POISON:
        return Operation("ub.poison", (), [type], _OF_POISON)
    return Operation("arith.constant", (), [type], {"value": value})


def filled(bits: int, type: Type) -> Operation | None:
    """The constant of `type` whose every element has these bits."""
    return of_elements([bits], type)


def of_elements(elements: Sequence[int], type: Type) -> Operation | None:
    if not isinstance(type, ShapedType):
        return constant(Number(elements[0], type), type)
    static = type.shape is not None and None not in shape_of(type)
    return constant(Dense.of(elements, type), type) if static else None


def is_poison(value: Value) -> bool:
    return constant_of(value) == POISON


def elements_of(value: Value) -> tuple[int, ...] | None:
    """The bit patterns of a constant; just one for a scalar or a splat."""
    attribute = constant_of(value)
    if isinstance(attribute, Number):
        return (attribute.bits,)
    return attribute.elements if isinstance(attribute, Dense) else None


def splat_of(value: Value) -> int | None:
    elements = elements_of(value)
    return elements[0] if elements and len(elements) == 1 else None


def integer_of(value: Value | int) -> int | None:
    """The value of a scalar integer constant."""
    if isinstance(value, int):
        return value
    attribute = constant_of(value)
    return signed(attribute.bits, width_of(value.type)) if isinstance(attribute, Number) else None


def is_splat(value: Value, number: float) -> bool:
    bits = splat_of(value)
    return bits is not None and bits == to_bits(number, element_of(value.type))


def float_of(bits: int, type: Type) -> float:
    return FORMATS[str(element_of(type))].decode(bits)


def lanewise(op: Operation, compute: Callable[..., int | None]) -> Operation | None:
    """The constant that `op` gives on constants. `compute` maps bits to bits, or to None."""
    if any(map(is_poison, op.operands)):
        return constant(POISON, op.result.type)
    columns = [elements for operand in op.operands if (elements := elements_of(operand))]
    if len(columns) != len(op.operands):
        return None
    size = max(map(len, columns))
    lanes = zip(*(column * (size // len(column)) for column in columns), strict=True)
    results = [bits for lane in lanes if (bits := compute(*lane)) is not None]
    return of_elements(results, op.result.type) if len(results) == size else None
