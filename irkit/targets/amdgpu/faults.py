"""Where the rewritten IR is invalid, read off the verifier."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from irkit.diagnostics.findings import Reason
from irkit.dialects.vector.accesses import VectorAccess, check_plain_access
from irkit.dialects.vector.masks import MASK, mask_around
from irkit.dialects.vector.transfers import READ
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Violation
from irkit.ir.types import MemRefType, VectorType, shape_of
from irkit.ir.verify import violations
from irkit.rewrite.pattern import Change
from irkit.targets.amdgpu import codes
from irkit.targets.amdgpu.buffers import stride_text
from irkit.targets.amdgpu.reads import of_proposal
from irkit.targets.common import codes as common_codes
from irkit.targets.common.codes import REJECTED


def invalid_output(
    root: Operation, changes: Sequence[Change]
) -> Iterator[tuple[Operation, Reason]]:
    """Each of the user's ops that the steps turned into something that does not verify."""
    sources: dict[Operation, Operation] = {}
    for change in changes:
        source = sources.setdefault(change.op, change.op)
        for op in change.inserted:
            sources.setdefault(op, source)
            if mask := mask_around(op):
                sources.setdefault(mask, source)
    touched = [op for op in root.walk() if op in sources]
    # Loads first: a load says more about the cause than the guard in front of it.
    found = sorted(violations(touched), key=lambda each: not each[0].is_a("vector.load"))
    faults: dict[Operation, Reason] = {}
    for op, violation in found:
        faults.setdefault(sources[op], _reason(op, sources[op], violation))
    for source, reason in faults.items():
        reason = replace(reason, message=f"{reason.message}; {REJECTED}")
        yield source, of_proposal(reason) if source.is_a(READ) else reason


def faults_once_rewritten(access: VectorAccess) -> Iterator[Reason]:
    """What would be wrong with the plain form of a masked load or store."""
    base, moved = access.base, access.vector
    for violation in check_plain_access(base.type_as(MemRefType), moved):
        assert isinstance(violation, Violation)
        yield _plain_access(access.op.name.replace("masked", ""), base, moved, violation.rule)


def _plain_access(name: str, base: Value, moved: VectorType, rule: str) -> Reason:
    if rule == "rank":
        rank = f"{base} has rank {len(shape_of(base.type))}"
        message = f"{rank}, and a plain `{name}` of {moved} needs at least rank {moved.rank}"
        return Reason(codes.VECTOR_OUTRANKS_MEMREF, message)
    strided = base.type_as(MemRefType).strides is not None
    code = codes.ACCESS_INNER_STRIDE if strided else codes.LAYOUT_NOT_STRIDED
    return Reason(code, f"{stride_text(base)}, and a plain `{name}` needs adjacent elements")


def _reason(op: Operation, source: Operation, violation: Violation) -> Reason:
    if op.is_a("vector.load", "vector.store") and violation.rule in ("rank", "stride"):
        access = VectorAccess(op)
        reason = _plain_access(op.name, access.base, access.vector, violation.rule)
        if op.made_by:
            return reason
        return replace(reason, message=f"once the `memref.cast` is folded away, {reason.message}")
    if violation.rule == "not-strided":
        message = f"{stride_text(op.operands[0])}, and the guard asks for them"
        return Reason(codes.LAYOUT_NOT_STRIDED, message)
    if op.is_a("affine.max") and not shape_of(source.operand("base").type):
        message = f"{source.operand('base')} has rank 0, so the guard finds no size for it"
        return Reason(codes.VECTOR_OUTRANKS_MEMREF, message)
    if op.is_a(MASK):
        message = f"the read becomes several ops, but the `{MASK}` around it {violation.message}"
        help = "Join the two masks with `arith.andi`, and drop the `vector.mask`."
        return Reason(common_codes.MASK_REGION_BROKEN, message, help)
    if source.is_a(READ) and (type := source.result.type_as(VectorType)).scalable:
        loaded = replace(type, shape=(1,))
        message = f"to broadcast one element to {type}, this loads {loaded}"
        return Reason(codes.SCALABLE_BROADCAST, f"{message}, which is `vscale` elements and not 1")
    return Reason(common_codes.INVALID_OUTPUT, f"the `{op.name}` made here {violation.message}")
