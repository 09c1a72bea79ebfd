"""The two patterns that bring contracts and transposes into the form that converts."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from irkit.analysis.aliasing import Aliasing
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import commas
from irkit.dialects.vector.contract import CONTRACT, Contract, kind_of
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.ops import ADD, permutation_of
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Array
from irkit.ir.core import Operation, Value
from irkit.ir.memo import once_per_object
from irkit.ir.signature import SEGMENTS
from irkit.ir.types import VectorType
from irkit.rewrite.names import derived
from irkit.rewrite.pattern import RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.transposes import (
    TRANSPOSE,
    TransposedRead,
    moved_past_write,
    transposed_source,
)
from irkit.targets.mma import codes

GOAL = ("mk", "kn", "mn")


def layout_of(contract: Operation) -> tuple[str, ...] | None:
    """Such as ("mk", "kn", "mn"), if the iterators are those of a matrix product."""
    if Contract(contract).iterators != ("parallel", "parallel", "reduction"):
        return None
    return tuple(map(_letters, Contract(contract).maps))


@once_per_object
def _letters(map: AffineMap) -> str:
    return "".join("mnk"[dim or 0] for dim in map.positions)


@lru_cache(maxsize=64)
def layout_text(layout: tuple[str, ...]) -> str:
    return commas(f"({commas(dims)})" for dims in layout)


def why_not_goal(contract: Operation, goal: tuple[str, ...]) -> Reason | None:
    layout = layout_of(contract)
    if layout is None:
        return Reason(
            codes.CONTRACT_NOT_MATMUL,
            f"the iterators are [{commas(Contract(contract).iterators)}], but a fragment multiply "
            "needs exactly [parallel, parallel, reduction]",
        )
    if layout == goal:
        return None
    return Reason(
        codes.CONTRACT_LAYOUT,
        f"the indexing maps are {layout_text(layout)}, which the pass does not turn into "
        f"{layout_text(goal)}",
    )


def kind_hazard(contract: Operation, how: str) -> Iterator[Reason]:
    if (kind := kind_of(contract)) != "add":
        message = f"this contract combines with `{kind}`, but mlir-opt {how} as a sum"
        yield Reason(codes.CONTRACT_KIND_DROPPED, message)


class Relayout(NamedTuple):
    swap: bool
    transpose_left: bool
    transpose_right: bool


class PrepareContractToGPUMMA(RewritePattern[Relayout]):
    """Transposes and swaps the operands of a contract until it is a row-major A x B."""

    roots = (CONTRACT,)
    goal = GOAL

    def match(self, op: Operation) -> Relayout | Reason:
        reason, layout = why_not_goal(op, self.goal), layout_of(op)
        if reason is None:
            message = f"the maps are already {layout_text(self.goal)}"
            return Reason(codes.LAYOUT_ALREADY_GOAL, message)
        if not layout or [set(dims) for dims in layout] != [set(dims) for dims in GOAL]:
            return reason
        left, right, result = layout
        if swap := result == "nm":  # then the operands trade places, and m and n their names
            left, right = right.replace("n", "m"), left.replace("m", "n")
        return Relayout(swap, left != self.goal[0], right != self.goal[1])

    def hazards(self, op: Operation, plan: Relayout) -> Iterator[Reason]:
        yield from kind_hazard(op, "rebuilds it in another layout")
        if plan.swap and mask_around(op) and not any(plan[1:]):
            message = (
                "mlir-opt swaps the operands of this contract, but keeps its mask in m, n order"
            )
            yield Reason(codes.MASK_NOT_TRANSPOSED, message)

    def rewrite(self, op: Operation, plan: Relayout, edit: Rewriter) -> None:
        left, right, accumulator = op.operands
        if plan.swap:
            left, right = right, left
        right = self._transposed(right, edit) if plan.transpose_right else right
        left = self._transposed(left, edit) if plan.transpose_left else left
        maps = (AffineMap.of_dims(3, *map("mnk".index, dims)) for dims in self.goal)
        attrs = {
            "indexing_maps": Array(tuple(maps)),
            "iterator_types": op.attrs["iterator_types"],
            "kind": ADD,
        }
        contract = Operation(CONTRACT, (left, right, accumulator), [accumulator.type], attrs)
        edit.replace(op, edit.insert(contract).results)

    def _transposed(self, value: Value, edit: Rewriter) -> Value:
        return edit.transpose(value, (1, 0))


class CombineTransferReadOpTranspose(RewritePattern[TransposedRead]):
    """Replaces the transpose of a read by a new read with a transposed map."""

    roots = (TRANSPOSE,)

    def __init__(self, aliasing: Aliasing) -> None:
        self._aliasing = aliasing

    def match(self, op: Operation) -> TransposedRead | Reason:
        source, extension = transposed_source(op)
        read = source.defined_by(READ)
        transfer = Transfer(read) if read else None
        if not read or not transfer or len(transfer.map.results) != transfer.vector.rank:
            message = f"{source} is not a read of scalars, so there is no map to transpose"
            return Reason(codes.TRANSPOSE_SOURCE_NOT_READ, message)
        if not transfer.is_whole:
            message = f"the read on line {read.place.line} is masked or may be out of bounds"
            return Reason(codes.TRANSPOSE_READ_PARTIAL, f"{message}, so the transpose stays")
        return TransposedRead(read, extension)

    def hazards(self, op: Operation, plan: TransposedRead) -> Iterator[Reason]:
        return moved_past_write(plan.read, op, self._aliasing)

    def rewrite(self, op: Operation, plan: TransposedRead, edit: Rewriter) -> None:
        old, type = Transfer(plan.read), op.result.type_as(VectorType)
        results = tuple(old.map.results[dim] for dim in permutation_of(op))
        attrs = {name: plan.read.attrs[name] for name in ("in_bounds", SEGMENTS)}
        attrs["permutation_map"] = AffineMap(old.map.dims, 0, results)
        # Under an extension, mlir-opt forgets which sizes are scalable.
        narrow = VectorType(type.shape, old.vector.element) if plan.extension else type
        read = Operation(READ, plan.read.operands, [narrow], attrs)
        last = edit.insert(read, derived(old.value.name, "t"), origin=plan.read)
        if plan.extension:
            extension = Operation(plan.extension.name, read.results, [type])
            last = edit.insert(extension, origin=plan.extension)
        edit.replace(op, last.results)
