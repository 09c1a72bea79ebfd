"""Vector loads and stores, plain and masked."""

from typing import Any

from irkit.dialects.define import Violations
from irkit.dialects.shared import check_indices
from irkit.dialects.vector.ops import vector
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Effect, Trait, Violation
from irkit.ir.types import MemRefType, VectorType, shape_of
from irkit.ir.views import OpView


class VectorAccess(OpView):
    """A load or store of a vector, plain or masked. `value` is what it gives or takes."""

    __slots__ = ("base", "indices", "value", "vector")
    names = tuple(
        f"vector.{name}"
        for name in ("load", "store", "maskedload", "maskedstore", "expandload", "compressstore")
    )

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.base, self.indices = op.operand("base"), op.group("indices")
        self.value = op.result if op.results else op.operand("value")
        self.vector = self.value.type_as(VectorType)

    @property
    def mask(self) -> Value:
        return self.op.operand("mask")

    @property
    def pass_thru(self) -> Value:
        return self.op.operand("fallback")


def has_unit_stride(memory: MemRefType) -> bool:
    """Whether the type promises that neighbours along the innermost dimension are adjacent."""
    return memory.strides is not None and memory.strides[-1:] in ((), (1,))


def check_plain_access(memory: MemRefType, moved: VectorType) -> Violations:
    """What `vector.load` and `vector.store` ask, and their masked forms do not."""
    if (moved.size > 1 or moved.scalable) and not has_unit_stride(memory):
        yield Violation(f"needs an innermost stride of 1, unlike {memory}", "stride")
    if moved.rank > len(shape_of(memory)):
        yield Violation(f"cannot move {moved}, which outranks {memory}", "rank")


def _verify_access(op: Operation) -> Violations:
    yield from check_indices(op)
    access = VectorAccess(op)
    memory, moved = access.base.type_as(MemRefType), access.vector
    plain = op.is_a("vector.load", "vector.store")
    if memory.element != moved.element and not (plain and memory.element == moved):
        yield f"moves {moved}, but the elements of {memory} differ"
    if plain:
        yield from check_plain_access(memory, moved)
    elif (mask := op.operand("mask").type_as(VectorType)).shape != moved.shape:
        yield f"needs a mask with the shape of {moved}, not {mask}"
    elif not moved.rank:
        yield f"needs a vector with at least one dimension, not {moved}"


def _access(names: str, signature: str, form: str, effect: Effect, **rest: Any) -> None:
    vector.op(names, signature, form, effect=effect, verify=_verify_access, **rest)


_access(
    "load",
    "base:memref indices:index* -> result:vector",
    "load base indices {} :base :result",
    Effect.READ,
    prints=" {base}[{indices}]{attrs} : {base_type}, {result_type}",
)
_access(
    "store",
    "value:vector base:memref indices:index*",
    "store value base indices {} :base :value",
    Effect.WRITE,
    prints=" {value}, {base}[{indices}]{attrs} : {base_type}, {value_type}",
)
_access(
    "maskedload expandload",
    "base:memref indices:index* mask:mask fallback:vector -> result",
    "masked_load base indices mask fallback {} :base :mask :fallback :result",
    Effect.READ,
    same="fallback result",
    prints=" {base}[{indices}], {mask}, {fallback}{attrs} "
    ": {base_type}, {mask_type}, {fallback_type} into {result_type}",
)
_access(
    "maskedstore compressstore",
    "base:memref indices:index* mask:mask value:vector",
    "masked_store base indices mask value {} :base :mask :value",
    Effect.WRITE,
    prints=" {base}[{indices}], {mask}, {value}{attrs} : {base_type}, {mask_type}, {value_type}",
)
vector.op(
    "gather",
    "base:shaped indices:index* offsets:vector mask:mask fallback:vector -> result",
    "gather base indices offsets mask fallback {} :base :offsets :mask :fallback :result",
    Trait.MASKABLE,
    same="fallback result",
    effect=Effect.READ,
    verify=check_indices,
)
vector.op(
    "scatter",
    "base:shaped indices:index* offsets:vector mask:mask value:vector -> result?",
    "scatter base indices offsets mask value {} :base :offsets :mask :value :result",
    effect=lambda op: Effect.NONE if op.results else Effect.WRITE,
    verify=check_indices,
)
