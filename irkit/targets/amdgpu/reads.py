"""The `transfer_read` pattern as LLVM's pull request 131803 proposed it. 22.1 does not ship it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import listed
from irkit.dialects.vector.accesses import has_unit_stride
from irkit.dialects.vector.masks import MASK, mask_around
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import AffineMap, Dim
from irkit.ir.core import Operation, Value
from irkit.ir.types import MemRefType, VectorType, element_of, width_of
from irkit.rewrite.names import derived
from irkit.rewrite.pattern import RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.amdgpu import codes
from irkit.targets.amdgpu.buffers import WORD_BITS, emit_load, not_fat_buffer, stride_text
from irkit.targets.common import codes as common_codes


def of_proposal(reason: Reason) -> Reason:
    """Nobody should look for this behaviour in their mlir-opt."""
    caveat = "this speaks of the proposed pattern, which LLVM 22.1 does not ship"
    return replace(reason, message=f"{reason.message} ({caveat})")


def _follows_last_dims(map: AffineMap) -> bool:
    first = map.dims - len(map.results)
    return first >= 0 and all(each in (0, Dim(dim)) for dim, each in enumerate(map.results, first))


def _no_mask(op: Operation) -> Reason:
    if mask_around(op):
        message = f"the read has no mask operand, and the `{MASK}` around it does not count"
        return Reason(codes.NO_MASK, message, "Run `--lower-vector-mask` first.")
    return Reason(codes.NO_MASK, "the read has no mask, so it needs no select")


def _memory_obstacles(base: Value) -> Iterator[Reason]:
    if not isinstance(base.type, MemRefType):
        yield Reason(common_codes.NOT_MEMREF[READ], f"{base} is a {base.type}, not a memref")
        return
    if reason := not_fat_buffer(base):
        yield reason
    if not has_unit_stride(base.type):
        help = "Read from a contiguous view, or give the memref a last stride of 1."
        yield Reason(common_codes.INNER_STRIDE[READ], stride_text(base), help)


def obstacles(op: Operation) -> Iterator[Reason]:
    """Each condition that `op` does not meet, in the order in which the pattern asks."""
    read = Transfer(op)
    if read.mask is None:
        yield _no_mask(op)
        return
    if not _follows_last_dims(read.map):
        message = f"the map {read.map.body} does not follow the last dimensions of {read.base}"
        help = "" if read.map.dims else "Load the one element with `memref.load`."
        yield Reason(codes.NOT_MINOR_IDENTITY, f"{message} in order", help)
    yield from _memory_obstacles(read.base)
    if (stored := element_of(read.base.type)) != read.vector.element:
        message = f"this reads {read.vector.element}, but {read.base} holds {stored}"
        yield Reason(codes.ELEMENT_TYPE_MISMATCH, message)
    if unsure := [dim for dim, flag in enumerate(read.in_bounds) if not flag]:
        dims = f"dimension{'s' if unsure[1:] else ''} {listed(unsure)}"
        flags = ", ".join(["true"] * len(read.in_bounds))
        yield Reason(
            common_codes.OUT_OF_BOUNDS[READ],
            f"`in_bounds` is false for {dims} of {read.vector}, and a select checks no bounds",
            f"Put the bound into {read.mask}, and set `in_bounds = [{flags}]`.",
        )
    if read.vector.rank != 1:
        help = "" if read.vector.rank else "Read a vector of one element."
        yield Reason(codes.NOT_RANK_1, f"{read.vector} has rank {read.vector.rank}, not 1", help)


class TransferReadLowering(RewritePattern[VectorType]):
    """A fat buffer may be read past its end, so load every lane and select the padding afterwards.
    This pattern was proposed for LLVM, and 22.1 does not ship it.

    The plan is the type to load.
    """

    roots = (READ,)
    mirrors = "TransferReadLowering, in pull request 131803"

    def match(self, op: Operation) -> VectorType | Reason:
        if reason := next(obstacles(op), None):
            return of_proposal(reason)
        read = Transfer(op)
        # The proposal keeps a broadcast dimension scalable, which is its one fault.
        return replace(read.vector, shape=(1,)) if read.map.results == (0,) else read.vector

    def rewrite(self, op: Operation, plan: VectorType, edit: Rewriter) -> None:
        read, name = Transfer(op), op.result.name
        fill = edit.emit("vector.broadcast", [read.padding], plan, derived(name, "fill"))
        choices = [op.operand("mask"), emit_load(edit, read, plan), fill]
        value = edit.emit("arith.select", choices, plan, derived(name, "selected"))
        if read.map.results == (0,):
            value = edit.emit("vector.broadcast", [value], read.vector)
        edit.replace(op, [value])

    def hazards(self, op: Operation, plan: VectorType) -> Iterable[Reason]:
        if 0 < width_of(plan) < WORD_BITS:
            message = (
                f"{plan.element} is narrower than a {WORD_BITS}-bit word, yet this load gets no "
                f"guard against a word that the end of {op.operand('base')} cuts in two"
            )
            yield of_proposal(Reason(codes.READ_UNGUARDED, message))
