"""Conditions that several patterns share, and their words."""

from typing import TypeVar

from irkit.analysis.indices import IndexAnalysis
from irkit.diagnostics.findings import Reason, Related
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.affine import AffineMap
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of
from irkit.ir.types import FunctionType, VectorType, element_of
from irkit.rewrite.pattern import RewritePattern
from irkit.targets.common import codes as common_codes
from irkit.targets.common.codes import REJECTED
from irkit.targets.sme import codes
from irkit.targets.sme.parts import CREATE_MASK

Plan = TypeVar("Plan")


def checked_types(op: Operation) -> list[Type]:
    """The types that decide whether the conversion must rewrite `op`."""
    if op.is_a("func.func"):
        signature = op.attr("function_type", FunctionType)
        return [*signature.inputs, *signature.results]
    # A region's argument is not checked itself, but a user that is split needs its tiles.
    entries = (region.blocks[0] for region in op.regions if region.blocks)
    used = (argument for block in entries for argument in block.arguments if argument.uses)
    return [value.type for value in (*op.results, *op.operands, *used)]


def is_awkward(type: VectorType) -> bool:
    """Whether a fixed dimension follows a scalable one, which LLVM has no type for."""
    return bool(type.scalable) and len(type.scalable) < type.rank - min(type.scalable)


def is_identity(map: AffineMap) -> bool:
    return map.dims == len(map.results) and map.is_minor_identity


def source_text(value: Value) -> str:
    """Completes "%m comes from ..."."""
    op = definer_of(value)
    if value.op is None:
        return f"an argument of `{op.name}`"
    return "a constant" if op.has(Trait.CONSTANT) else f"`{op.name}`"


def why_not_create_mask(mask: Value | None) -> str:
    if mask is None or mask.defined_by(CREATE_MASK):
        return ""
    return f"the mask {mask} comes from {source_text(mask)}, not from a `vector.create_mask`"


def in_mask_region(op: Operation, becomes: str) -> Reason | None:
    if not (mask := mask_around(op)):
        return None
    return Reason(
        common_codes.MASK_REGION_BROKEN,
        f"the pass puts {becomes} into the `vector.mask` around this op, which can hold only one "
        f"op; {REJECTED}",
        "Give the mask to the transfer as an operand, or run `--lower-vector-mask` first.",
        related=(Related(mask.place, "the mask"),),
    )


def of_vectors(transfer: Transfer) -> Reason | None:
    if not isinstance(element_of(transfer.base.type), VectorType):
        return None
    return Reason(
        codes.BUFFER_OF_VECTORS,
        f"{transfer.base} is {transfer.base.type}, but the pass addresses {transfer.vector} in it "
        "as if it held scalars; mlir-opt crashes or rejects its own output",
        at=transfer.op.place,
    )


class BoundsPattern(RewritePattern[Plan]):
    """A rewrite that drops a bounds check, which is harmless where the transfer stays inside."""

    def __init__(self, analysis: IndexAnalysis) -> None:
        self._analysis = analysis
