"""The ops of the arith dialect."""

import operator
from collections.abc import Callable
from pathlib import Path

from irkit.diagnostics.words import commas
from irkit.dialects.arith.flags import Flags, allowing, bind_flags
from irkit.dialects.define import Dialect, Violations
from irkit.ir.attributes import Dense, Number, OpaqueAttribute
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Operation
from irkit.ir.registry import Trait
from irkit.ir.types import I1, INDEX, IntegerType, VectorType, element_of, width_of, with_element
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text

GRAMMAR = Path(__file__).with_suffix(".lark")
arith = Dialect("arith", GRAMMAR)

INTEGER_PREDICATES = ("eq", "ne", "slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge")
_ORDERS = ("eq", "gt", "ge", "lt", "le", "ne")
FLOAT_PREDICATES = (
    *("false", *(f"o{order}" for order in _ORDERS), "ord"),
    *(*(f"u{order}" for order in _ORDERS), "uno", "true"),
)


def _type_of(value: Attribute) -> Type | None:
    return value.type if isinstance(value, Number | Dense | OpaqueAttribute) else None


def _complete_constant(draft: OpDraft) -> None:
    type = _type_of(draft.attrs["value"])
    if type is None:
        raise draft.refuse("needs a value with a type, such as `0 : index`")
    draft.state("result", type)


def _verify_constant(op: Operation) -> Violations:
    value, type = op.attrs["value"], op.result.type
    if _type_of(value) != type:
        yield f"has a value that is not a {type}"
    if isinstance(type, IntegerType) and type.sign:
        yield f"needs a signless integer type, not {type}"
    if (
        isinstance(type, VectorType)
        and type.scalable
        and isinstance(value, Dense)
        and not value.splat
    ):
        yield "of a scalable vector must be a splat"


def _print_constant(op: Operation) -> tuple[str, ...]:
    return (f"{attrs_text(op, 'value')} {op.attrs['value']}",)


arith.op(
    "constant",
    "-> result",
    "constant {} @value",
    Trait.CONSTANT,
    attrs={"value": Attribute},
    complete=_complete_constant,
    verify=_verify_constant,
    prints=_print_constant,
)


def _binary(names: str, kind: str, flag: str, *traits: Trait, results: str = "result") -> None:
    arith.op(
        names,
        f"lhs:{kind} rhs:{kind} -> {results}",
        f"two_operands lhs rhs $flags {{}} :lhs,rhs,{results.replace(' ', ',')}",
        Trait.ELEMENTWISE,
        *traits,
        same=f"lhs rhs {results}",
        complete=allowing(flag),
        prints=" {lhs}, {rhs}{attrs} : {lhs_type}",
        foreign=r"\b(to_nearest_\w+|downward|upward|toward_zero)\b",
    )


_binary("addi muli", "ints", "overflow", Trait.COMMUTATIVE)
_binary("subi shli", "ints", "overflow")
_binary("divsi divui shrsi shrui", "ints", "exact")
_binary("ceildivsi ceildivui floordivsi remsi remui", "ints", "")
_binary("andi ori xori maxsi maxui minsi minui", "ints", "", Trait.COMMUTATIVE)
_binary("mulsi_extended mului_extended", "ints", "", Trait.COMMUTATIVE, results="low high")
_binary("addf mulf maximumf minimumf maxnumf minnumf", "floats", "fastmath", Trait.COMMUTATIVE)
_binary("subf divf remf", "floats", "fastmath")
arith.op(
    "addui_extended",
    "lhs:ints rhs:ints -> sum overflow:bools",
    "two_types lhs rhs $flags {} :lhs,rhs,sum :overflow",
    Trait.ELEMENTWISE,
    Trait.COMMUTATIVE,
    same="lhs rhs sum",
    complete=allowing(),
)
arith.op(
    "negf",
    "in:floats -> result",
    "one_operand in $flags {} :in,result",
    Trait.ELEMENTWISE,
    same="in result",
    complete=allowing("fastmath"),
    prints=" {in}{attrs} : {in_type}",
)
arith.op(
    "scaling_extf scaling_truncf",
    "in:floats scale:floats -> result:floats",
    "scaled_cast in scale $flags {} :in :scale :result",
    Trait.ELEMENTWISE,
    complete=allowing("fastmath", "rounding"),
)


def _cast(
    names: str,
    kinds: str,
    *flags: str,
    rule: tuple[Callable[[Type, Type], bool], str] | None = None,
) -> None:
    def verify(op: Operation) -> Violations:
        source, result = op.operands[0].type, op.result.type
        if with_element(source, I1) != with_element(result, I1):
            yield f"cannot change the shape, from {source} to {result}"
        if rule and not rule[0](element_of(source), element_of(result)):
            yield f"cannot cast {source} to {result}: {rule[1]}"

    source_kind, result_kind = kinds.split()
    arith.op(
        names,
        f"in:{source_kind} -> result:{result_kind}",
        "flagged_cast in $flags {} :in :result",
        Trait.ELEMENTWISE,
        complete=allowing(*flags),
        verify=verify,
        prints=" {in}{attrs} : {in_type} to {result_type}",
        foreign=r"\bexact\b",
    )


def _widths(compare: Callable[[int, int], bool]) -> Callable[[Type, Type], bool]:
    return lambda source, result: compare(width_of(source), width_of(result))


_WIDER = (_widths(operator.lt), "the result must be wider")
_NARROWER = (_widths(operator.gt), "the result must be narrower")
_cast("extsi extui", "fixed_ints fixed_ints", rule=_WIDER)
_cast("trunci", "fixed_ints fixed_ints", "overflow", rule=_NARROWER)
_cast("extf", "floats floats", "fastmath", rule=_WIDER)
_cast("truncf", "floats floats", "fastmath", "rounding", rule=_NARROWER)
_cast("sitofp uitofp", "fixed_ints floats")
_cast("fptosi fptoui", "floats fixed_ints")
_cast("bitcast", "any any", rule=(_widths(operator.eq), "the widths must be equal"))
_cast(
    "index_cast index_castui",
    "ints ints",
    rule=(lambda source, result: (source == INDEX) != (result == INDEX), "one side must be index"),
)


def _comparison(name: str, kind: str, predicates: tuple[str, ...], flag: str) -> None:
    def complete(draft: OpDraft, predicate: str, flags: Flags) -> None:
        if predicate not in predicates:
            raise draft.refuse(f"has no predicate `{predicate}`; it has {commas(predicates)}")
        bind_flags(draft, flags, flag)
        draft.attrs["predicate"] = Number.of(predicates.index(predicate))
        draft.state("result", with_element(draft.types["lhs"][0], I1))

    def verify(op: Operation) -> Violations:
        if op.attr("predicate", Number).bits >= len(predicates):
            yield "has an unknown predicate"
        if op.result.type != with_element(op.operands[0].type, I1):
            yield "must give one i1 for each element"

    def prints(op: Operation) -> tuple[str, ...]:
        predicate = predicates[op.attr("predicate", Number).bits]
        attrs = attrs_text(op, "predicate")
        return (f" {predicate}, {commas(op.operands)}{attrs} : {op.operands[0].type}",)

    arith.op(
        name,
        f"lhs:{kind} rhs:{kind} -> result",
        "comparison $predicate lhs rhs $flags {} :lhs,rhs",
        Trait.ELEMENTWISE,
        attrs={"predicate": Number},
        same="lhs rhs",
        complete=complete,
        verify=verify,
        prints=prints,
        foreign=r'^\s*"',
    )


_comparison("cmpi", "ints", INTEGER_PREDICATES, "")
_comparison("cmpf", "floats", FLOAT_PREDICATES, "fastmath")


def _complete_select(draft: OpDraft, first: Type, second: Type | None) -> None:
    draft.state("condition", first if second else I1)
    draft.state("if_true,if_false,result", second or first)


def _verify_select(op: Operation) -> Violations:
    if op.operands[0].type not in (I1, with_element(op.result.type, I1)):
        yield f"needs a condition of i1, or with the shape of {op.result.type}"


def _print_select(op: Operation) -> tuple[str, ...]:
    condition = op.operands[0].type
    types = [op.result.type] if condition == I1 else [condition, op.result.type]
    return (f" {commas(op.operands)}{attrs_text(op)} : {commas(types)}",)


arith.op(
    "select",
    "condition:bools if_true if_false -> result",
    "select condition if_true if_false {} $first $second",
    Trait.ELEMENTWISE,
    same="if_true if_false result",
    complete=_complete_select,
    verify=_verify_select,
    prints=_print_select,
)
