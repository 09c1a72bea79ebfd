"""The operands or results that an op takes, written as `base:memref indices:index* mask:mask?`."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from irkit.ir.attributes import Attributes, IntArray
from irkit.ir.base import Type
from irkit.ir.types import (
    I1,
    INDEX,
    FloatType,
    IntegerType,
    MemRefType,
    TensorType,
    VectorType,
    element_of,
)

SEGMENTS = "operandSegmentSizes"


class Constraint(NamedTuple):
    description: str
    holds: Callable[[Type], bool]
    only: Type | None = None


def _values_of(holds: Callable[[Type], bool]) -> Callable[[Type], bool]:
    return lambda type: not isinstance(type, MemRefType) and holds(element_of(type))


def _signless(type: Type) -> bool:
    return isinstance(type, IntegerType) and not type.sign


CONSTRAINTS = {
    "any": Constraint("any type", lambda _: True),
    "index": Constraint("index", lambda type: type == INDEX, INDEX),
    "i1": Constraint("i1", lambda type: type == I1, I1),
    "counter": Constraint("index or a signless integer", lambda t: t == INDEX or _signless(t)),
    "bools": Constraint("of i1", _values_of(lambda type: type == I1)),
    "floats": Constraint("floating-point", _values_of(lambda type: isinstance(type, FloatType))),
    "ints": Constraint("a signless integer type", _values_of(lambda t: t == INDEX or _signless(t))),
    "fixed_ints": Constraint("a signless integer type of fixed width", _values_of(_signless)),
    "vector": Constraint("a vector", lambda type: isinstance(type, VectorType)),
    "mask": Constraint("a vector of i1", lambda t: isinstance(t, VectorType) and t.element == I1),
    "buffer": Constraint("a memref", lambda type: isinstance(type, MemRefType)),
    "memref": Constraint(
        "a ranked memref", lambda type: isinstance(type, MemRefType) and type.shape is not None
    ),
    "shaped": Constraint(
        "a ranked memref or tensor",
        lambda type: isinstance(type, MemRefType | TensorType) and type.shape is not None,
    ),
}


class OperandGroup(NamedTuple):
    name: str
    constraint: Constraint
    repeat: str  # "" once, "?" at most once, "*" any number of times

    def admits(self, size: int) -> bool:
        return size == 1 or (size == 0 and self.repeat != "") or (size > 0 and self.repeat == "*")


class Signature:
    def __init__(self, text: str, constraints: dict[str, Constraint] = CONSTRAINTS) -> None:
        self.groups: list[OperandGroup] = []
        for item in text.split():
            name, _, kind = item.rstrip("?*").partition(":")
            repeat = item[-1] if item[-1] in "?*" else ""
            self.groups.append(OperandGroup(name, constraints[kind or "any"], repeat))
        self.positions = {group.name: i for i, group in enumerate(self.groups)}
        # With several groups of open size, an attribute says where each ends.
        self.segmented = sum(bool(group.repeat) for group in self.groups) > 1
        self._spans: dict[object, dict[str, slice]] = {}
        self._members: dict[object, list[OperandGroup]] = {}

    def sizes(self, total: int, attrs: Attributes) -> Sequence[int]:
        if self.segmented:
            segments = attrs.get(SEGMENTS)
            return segments.values if isinstance(segments, IntArray) else ()
        return [total - len(self.groups) + 1 if group.repeat else 1 for group in self.groups]

    def group_of_each(self, total: int, attrs: Attributes) -> Sequence[OperandGroup] | None:
        """The group of each of `total` values, or None if so many do not fit."""
        key = (total, self.sizes(total, attrs)) if self.segmented else total
        if key not in self._members:
            sizes = self.sizes(total, attrs)
            if len(sizes) != len(self.groups) or sum(sizes) != total:
                return None
            pairs = list(zip(self.groups, sizes, strict=True))
            if not all(group.admits(size) for group, size in pairs):
                return None
            self._members[key] = [group for group, size in pairs for _ in range(size)]
        return self._members[key]

    def spans(self, total: int, attrs: Attributes) -> dict[str, slice]:
        """Where each group lies among `total` values."""
        key = self.sizes(total, attrs) if self.segmented else total
        if key not in self._spans:
            ends = list(accumulate(self.sizes(total, attrs), initial=0))
            self._spans[key] = dict(zip(self.positions, map(slice, ends, ends[1:]), strict=False))
        return self._spans[key]

    def __str__(self) -> str:
        return ", ".join(group.name + group.repeat for group in self.groups)
