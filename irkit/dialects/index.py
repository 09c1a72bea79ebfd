"""The index dialect. Its folds matter, since a constant index can prove a transfer in bounds."""

from pathlib import Path

from irkit.diagnostics.words import commas
from irkit.dialects.arith.integer_folds import calculate, compare
from irkit.dialects.arith.ops import INTEGER_PREDICATES
from irkit.dialects.constants import integer_of
from irkit.dialects.define import Dialect, Violations
from irkit.ir.attributes import FALSE, TRUE, Number, OpaqueAttribute, last_word_of, signed
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.folds import Folded
from irkit.ir.registry import Trait
from irkit.ir.types import I1, INDEX, width_of
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text

index = Dialect("index", Path(__file__).with_suffix(".lark"))

_COMMUTATIVE = "add mul maxs maxu mins minu and or xor"
_ORDERED = "sub divs divu ceildivs ceildivu floordivs rems remu shl shrs shru"
# An index has 32 or 64 bits. Other folds happen only if both widths agree on the low 32.
_ALIKE_IN_BOTH = ("add", "sub", "mul", "and", "or", "xor", "shl")
_NARROW, _WIDE = 32, 64


def _print_constant(op: Operation) -> tuple[str, ...]:
    value = op.attr("value", Number)
    return (f"{attrs_text(op, 'value')} {value if value.type == I1 else value.integer}",)


def _complete_truth(draft: OpDraft, word: str) -> None:
    if word not in ("true", "false"):
        raise draft.refuse(f"is true or false, not `{word}`")
    draft.attrs["value"] = TRUE if word == "true" else FALSE


index.op(
    "constant",
    "-> result:index",
    "constant {} $value",
    Trait.CONSTANT,
    attrs={"value": Number},
    complete=lambda draft, value: draft.attrs.update(value=Number.of(value, INDEX)),
    prints=_print_constant,
)
index.op(
    "bool.constant",
    "-> result:i1",
    "truth {} $word",
    Trait.CONSTANT,
    attrs={"value": Number},
    complete=_complete_truth,
    prints=_print_constant,
)
index.op("sizeof", "-> result:index", "bare {}", prints="{attrs}")
for _names, _traits in ((_COMMUTATIVE, [Trait.COMMUTATIVE]), (_ORDERED, [])):
    index.op(
        _names,
        "lhs:index rhs:index -> result:index",
        "pair lhs rhs {}",
        *_traits,
        prints=" {lhs}, {rhs}{attrs}",
    )


def _constant(number: int, type: Type) -> Operation:
    name = "index.bool.constant" if type == I1 else "index.constant"
    return Operation(name, (), [type], {"value": Number.of(number, type)})


@index.folder(f"{_COMMUTATIVE} {_ORDERED}")
def fold_index_arithmetic(op: Operation) -> Folded | None:
    """Arithmetic on constants is done now, and `x + 0`, `x - 0`, `x * 1` and `x * 0` need none."""
    name, (left, right) = op.name.removeprefix("index."), map(integer_of, op.operands)
    if left is None or right is None:
        if (name, right) in (("add", 0), ("sub", 0), ("mul", 1)):
            return op.operands[0]
        return _constant(0, INDEX) if (name, right) == ("mul", 0) else None
    wide, narrow = (
        calculate(f"{name}i", left % 2**width, right % 2**width, width)
        for width in (_WIDE, _NARROW)
    )
    if wide is None or (name.startswith("sh") and right >= _NARROW):
        return None
    return _constant(wide, INDEX) if name in _ALIKE_IN_BOTH or wide % 2**_NARROW == narrow else None


def _verify_cast(op: Operation) -> Violations:
    if (op.operands[0].type == INDEX) == (op.result.type == INDEX):
        yield f"cannot cast {op.operands[0].type} to {op.result.type}: one side must be index"


index.op(
    "casts castu",
    "in -> result",
    "cast in {} :in :result",
    verify=_verify_cast,
    prints=" {in}{attrs} : {in_type} to {result_type}",
)


@index.folder("casts castu")
def fold_cast_to_index(op: Operation) -> Folded | None:
    """A constant integer becomes an index now."""
    number = integer_of(op.operands[0])
    if number is None or op.result.type != INDEX:
        return None
    unsigned = op.name == "index.castu"
    return _constant(number % 2 ** width_of(op.operands[0].type) if unsigned else number, INDEX)


def _complete_comparison(draft: OpDraft, predicate: str) -> None:
    draft.attrs["pred"] = OpaqueAttribute.of(f"#index<cmp_predicate {predicate}>")


def _predicate(op: Operation) -> str:
    return last_word_of(op.attrs["pred"])


def _verify_comparison(op: Operation) -> Violations:
    if _predicate(op) not in INTEGER_PREDICATES:
        yield f"has no predicate `{_predicate(op)}`; it has {commas(INTEGER_PREDICATES)}"


index.op(
    "cmp",
    "lhs:index rhs:index -> result:i1",
    "comparison $predicate lhs rhs {}",
    attrs={"pred": OpaqueAttribute},
    complete=_complete_comparison,
    verify=_verify_comparison,
    prints=lambda op: (f" {_predicate(op)}({commas(op.operands)}){attrs_text(op, 'pred')}",),
)


@index.folder("cmp")
def fold_index_comparison(op: Operation) -> Folded | None:
    """Constants, or a value and itself, are compared now."""
    (left, right), predicate = op.operands, _predicate(op)
    first, second = (0, 0) if left is right else map(integer_of, op.operands)
    if first is None or second is None:
        return None

    def read(number: int, width: int) -> int:
        return signed(number % 2**width, width) if predicate[0] == "s" else number % 2**width

    wide, narrow = (
        compare(predicate[-2:], read(first, width), read(second, width))
        for width in (_WIDE, _NARROW)
    )
    return _constant(wide, I1) if wide == narrow else None
