"""Masks: making them, `vector.mask` regions, and their folds."""

from irkit.diagnostics.words import commas, count
from irkit.dialects.constants import filled, is_splat
from irkit.dialects.define import Violations
from irkit.dialects.shared import yields_to
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.ops import vector
from irkit.dialects.vector.transfers import READ, WRITE, Transfer, mask_type
from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation, Value
from irkit.ir.folds import Folded, Unwrapped
from irkit.ir.registry import Effect, Trait, Violation
from irkit.ir.types import I1, VectorType
from irkit.ir.written import RegionHole, Spelling
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text, types_text

MASK = "vector.mask"


def _verify_bounds(op: Operation) -> Violations:
    bounds = op.attr("mask_dim_sizes", IntArray).values if "constant" in op.name else op.operands
    wanted = max(op.result.type_as(VectorType).rank, 1)
    if len(bounds) != wanted:
        yield f"needs {count(wanted, 'bound')} for {op.result.type}"
    sizes = zip(bounds, op.result.type_as(VectorType).shape, strict=False)
    if any(isinstance(bound, int) and not 0 <= bound <= size for bound, size in sizes):
        yield f"has a bound outside {op.result.type}"


def _verify_constant_bounds(op: Operation) -> Violations:
    yield from _verify_bounds(op)
    bounds, type = op.attr("mask_dim_sizes", IntArray).values, op.result.type_as(VectorType)
    if any(bounds[dim] not in (0, type.shape[dim]) for dim in type.scalable):
        yield f"must set all or none of each scalable dimension of {type}"
    if any(bounds) and not all(bounds):
        yield "needs every bound to be 0 if one is"


def _print_constant_mask(op: Operation) -> Spelling:
    bounds = commas(op.attr("mask_dim_sizes", IntArray).values)
    return (f" [{bounds}]{attrs_text(op, 'mask_dim_sizes')} : {op.result.type}",)


vector.op(
    "create_mask",
    "bounds:index* -> result:mask",
    "create_mask bounds {} :result",
    verify=_verify_bounds,
    prints=" {bounds}{attrs} : {result_type}",
)
vector.op(
    "constant_mask",
    "-> result:mask",
    "constant_mask @mask_dim_sizes {} :result",
    attrs={"mask_dim_sizes": IntArray},
    verify=_verify_constant_bounds,
    prints=_print_constant_mask,
)


def mask_around(op: Operation) -> Operation | None:
    """The `vector.mask` whose region holds `op`."""
    parent = op.parent
    return parent if parent and parent.is_a(MASK) else None


def masked_op(op: Operation | None) -> Operation | None:
    """The op that `op` holds, if it is a `vector.mask`."""
    return op.body.terminator.previous if op and op.is_a(MASK) else None


def mask_of(op: Operation) -> Value | None:
    """The mask of the `vector.mask` around `op`, or else its own mask operand."""
    if around := mask_around(op):
        return around.operand("mask")
    return op.optional("mask") if op.is_a(READ, WRITE) else None


def _complete_mask(draft: OpDraft) -> None:
    if draft.operands["fallback"]:
        draft.state("fallback", draft.types["results"][:1])


def _expected_mask(op: Operation) -> VectorType | None:
    if op.is_a(READ, WRITE):
        transfer = Transfer(op)
        return mask_type(transfer.vector, transfer.map)
    if op.is_a(CONTRACT):
        return VectorType.of_dims(tuple(max(sizes) for sizes in Contract(op).iteration_space), I1)
    if op.is_a("vector.outerproduct"):
        return VectorType.of_dims(op.result.type_as(VectorType).dims, I1)
    return None


def _verify_mask(op: Operation) -> Violations:
    inner = masked_op(op)
    if inner is None:
        return
    if inner.previous:
        yield Violation("can hold only one op", "mask-region")
    if inner.definition and not inner.has(Trait.MASKABLE):
        yield Violation(f"cannot mask `{inner.name}`", "mask-region")
    if op.body.terminator.operands != inner.results:
        yield Violation("must yield the results of the op that it masks", "mask-region")
    if op.optional("fallback") and inner.is_a(WRITE, CONTRACT, "vector.outerproduct"):
        yield Violation(f"cannot have a pass-through value for `{inner.name}`", "mask-region")
    inner_checks = inner.definition.verify if inner.definition else None
    if inner_checks and next(iter(inner_checks(inner)), None):
        return  # the inner op reports that itself
    expected, given = _expected_mask(inner), op.operands[0].type
    if expected and expected != given:
        yield Violation(
            f"needs a mask of {expected} for `{inner.name}`, not {given}", "mask-region"
        )


def _print_mask(op: Operation) -> Spelling:
    results = f" -> {types_text(op.results)}" if op.results else ""
    types = f"{attrs_text(op)} : {op.operands[0].type}{results}"
    return (f" {commas(op.operands)} ", RegionHole(0), types)


vector.op(
    "mask",
    "mask:mask fallback? -> results*",
    "mask mask fallback {} :mask :results",
    regions=1,
    terminator="vector.yield",
    implicit_terminator="forwarding",
    effect=Effect.NESTED,
    complete=_complete_mask,
    verify=_verify_mask,
    prints=_print_mask,
)
vector.terminator("yield", yields_to(MASK))


def is_all_true(mask: Value) -> bool:
    """A `create_mask` never counts, whatever its bounds."""
    maker = mask.defined_by("vector.constant_mask")
    return _uniform_value(maker) is True if maker else is_splat(mask, 1)


def _uniform_value(constant_mask: Operation) -> bool | None:
    bounds = constant_mask.attr("mask_dim_sizes", IntArray).values
    if bounds == (constant_mask.result.type_as(VectorType).shape or (1,)):
        return True
    return None if any(bounds) else False


@vector.folder("constant_mask")
def fold_uniform_mask(op: Operation) -> Folded | None:
    """A mask that is all true or all false is a splat constant."""
    value = _uniform_value(op)
    return None if value is None else filled(int(value), op.result.type)


@vector.folder("mask")
def unwrap_mask(op: Operation) -> Folded | None:
    """A `vector.mask` that is empty or all true masks nothing."""
    inner = masked_op(op)
    if inner is None:
        return None if op.optional("fallback") else list(op.body.terminator.operands) or None
    return Unwrapped(inner) if is_all_true(op.operands[0]) else None
