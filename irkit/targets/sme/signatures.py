"""The patterns for ops that only pass vectors on: each vector gives way to its tiles, in place."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import listed
from irkit.ir.attributes import Array, Attributes, Dictionary
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.types import FloatType, FunctionType, IntegerType, VectorType
from irkit.rewrite.pattern import AnyPattern, RewritePattern, Rule
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.codes import REJECTED
from irkit.targets.sme import codes, rules, wording
from irkit.targets.sme.decompose import TILES
from irkit.targets.sme.miscounts import Miscounts
from irkit.targets.sme.tiling import is_decomposable

_NO_ATTRS = Dictionary(())
_INTEGER_ATTRS = ("llvm.signext", "llvm.zeroext", "llvm.allocalign", "llvm.range")
_POINTER_ATTRS = re.compile(
    r"llvm\.(no(alias|capture|free)|read(only|none)|writeonly|nest|nonnull|sret|by(val|ref)"
    r"|inalloca|preallocated|align|alignstack|dereferenceable(_or_null)?|allocptr)"
)


class _Widen(RewritePattern[None]):
    # The attributes that mlir-opt gives the new op; None for all.
    keeps: tuple[str, ...] | None = None

    def __init__(self, counts: Miscounts) -> None:
        self._counts = counts

    def match(self, op: Operation) -> Reason | None:
        types = rules.checked_types(op)
        return None if any(map(is_decomposable, types)) else wording.nothing_to_split(op)

    def attributes(self, op: Operation) -> Attributes:
        keeps = op.attrs.keys() if self.keeps is None else self.keeps
        return {name: value for name, value in op.attrs.items() if name in keeps}

    def rewrite(self, op: Operation, plan: None, edit: Rewriter) -> None:
        self._counts.splitter.widen(op, self.attributes(op), edit)


class Shift(NamedTuple):
    """Attributes that keep their position while their argument or result moves on."""

    noun: str
    position: int
    names: tuple[str, ...]
    lands_on: Type


def _sides(function: Operation) -> Iterator[tuple[str, str, Sequence[Type]]]:
    type = function.attr("function_type", FunctionType)
    yield "argument", "arg_attrs", type.inputs
    yield "result", "res_attrs", type.results


def _shifts(function: Operation) -> Iterator[Shift]:
    for noun, name, types in _sides(function):
        if isinstance(attrs := function.attrs.get(name), Array):
            first = next((n for n, type in enumerate(types) if is_decomposable(type)), len(types))
            new = TILES.types(types, function.place)
            for position, each in enumerate(attrs.items):
                if position > first and isinstance(each, Dictionary) and each.entries:
                    yield Shift(noun, position, tuple(dict(each.entries)), new[position])


def _refuses(type: Type, name: str) -> bool:
    """The LLVM dialect checks its attributes only on types that LLVM has."""
    integer = isinstance(type, IntegerType) and not type.sign
    pointer = str(type).startswith("!llvm.ptr")
    one_row = isinstance(type, VectorType) and type.rank == 1
    if not (integer or pointer or one_row or isinstance(type, FloatType) or "!llvm." in str(type)):
        return False
    return (
        not integer
        if name in _INTEGER_ATTRS
        else not pointer and bool(_POINTER_ATTRS.fullmatch(name))
    )


def _shift_text(shift: Shift) -> str:
    names = listed(f"`{name}`" for name in shift.names)
    return (
        f"the tiles push {shift.noun} {shift.position} to the right, but mlir-opt leaves its "
        f"{names} in that position, on a {shift.lands_on}"
    )


class FunctionOpInterfaceSignatureConversion(_Widen):
    """The function takes and gives the tiles of each large vector instead."""

    roots = ("func.func",)

    def match(self, op: Operation) -> Reason | None:
        for shift in _shifts(op):
            if any(_refuses(shift.lands_on, name) for name in shift.names):
                return Reason(codes.ATTRIBUTE_SHIFT_INVALID, f"{_shift_text(shift)}; {REJECTED}")
        return super().match(op)

    def hazards(self, op: Operation, plan: None) -> Iterator[Reason]:
        if shifts := list(map(_shift_text, _shifts(op))):
            more = f", and so with {len(shifts) - 1} more" if shifts[1:] else ""
            yield Reason(codes.ATTRIBUTE_SHIFT, shifts[0] + more)

    def attributes(self, op: Operation) -> Attributes:
        attrs, sides = dict(op.attrs), []
        for _, name, types in _sides(op):
            wrong = self._counts.results.get(op) if name == "res_attrs" else None
            sides.append(wrong or self._counts.splitter.types(types, op.place))
            if isinstance(old := attrs.get(name), Array):
                attrs[name] = Array((old.items + (_NO_ATTRS,) * len(sides[-1]))[: len(sides[-1])])
        return {**attrs, "function_type": FunctionType(*sides)}


class _PassOn(_Widen):
    """For an op that needs nothing more. LLVM has a class for each, called `name`."""

    def __init__(
        self, counts: Miscounts, root: str, name: str, does: str, keeps: tuple[str, ...] | None
    ) -> None:
        super().__init__(counts)
        self.roots, self.keeps = (root,), keeps
        self.rule = Rule(name, f"{does} the tiles of each large vector instead.", name)


_PASSING_ON = (
    ("func.call", "CallOpSignatureConversion", "The call passes and receives", ("callee",)),
    ("func.return", "ReturnOpTypeConversion", "Returns", ()),
    ("scf.for", "ConvertForOpTypes", "The loop carries", None),
    ("scf.while", "ConvertWhileOpTypes", "Both regions of the loop take", ()),
    ("scf.if", "ConvertIfOpTypes", "The branches give", None),
    ("scf.index_switch", "ConvertIndexSwitchOpTypes", "The cases give", ("cases",)),
    ("scf.yield", "ConvertYieldOpTypes", "Yields", ()),
    ("scf.condition", "ConvertConditionOpTypes", "Forwards", None),
)


def patterns(counts: Miscounts) -> list[AnyPattern]:
    passing_on = (_PassOn(counts, *row) for row in _PASSING_ON)
    return [FunctionOpInterfaceSignatureConversion(counts), *passing_on]
