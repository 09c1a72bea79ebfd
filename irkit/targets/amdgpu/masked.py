"""The three patterns of `--amdgpu-maskedload-to-load`."""

from functools import partial

from irkit.diagnostics.findings import Reason
from irkit.dialects.amdgpu import is_fat_buffer
from irkit.dialects.constants import splat_of
from irkit.dialects.vector.accesses import VectorAccess
from irkit.ir.attributes import UNIT
from irkit.ir.core import Operation, Value
from irkit.ir.types import INDEX, VectorType, width_of
from irkit.rewrite.names import derived
from irkit.rewrite.pattern import RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.amdgpu import codes
from irkit.targets.amdgpu.buffers import emit_load, not_fat_buffer
from irkit.targets.amdgpu.guard import Guard

LOAD, STORE = "vector.maskedload", "vector.maskedstore"
MARKER = "amdgpu.buffer_maskedload_needs_mask"


def _uniform_condition(access: Operation) -> Value | Reason:
    """The one i1 that every lane of the mask holds."""
    mask = VectorAccess(access).mask
    maker = mask.op
    if maker and maker.is_a("vector.broadcast"):
        source = maker.operands[0]
        if not isinstance(source.type, VectorType):
            return source
        origin = f"is a broadcast of a {source.type}"
    else:
        origin = f"comes from `{maker.name}`" if maker else "is an argument"
    message = f"{mask} {origin}, but a branch needs a mask that is a broadcast of one scalar i1"
    help = "Run `--canonicalize` first: it removes a mask that is all true or all false."
    return Reason(codes.MASK_NOT_UNIFORM, message, "" if splat_of(mask) is None else help)


def _load_and_select(edit: Rewriter, load: VectorAccess) -> Value:
    choices = [load.mask, emit_load(edit, load, load.vector), load.pass_thru]
    return edit.emit("arith.select", choices, load.vector, derived(load.value.name, "selected"))


class MaskedLoadLowering(RewritePattern[Guard | None]):
    """A fat buffer may be read past its end, so load every lane and select afterwards. Unless the
    mask is uniform, a guard keeps the masked load for when the buffer ends inside a word.
    """

    roots = (LOAD,)

    def match(self, op: Operation) -> Guard | Reason | None:
        if reason := not_fat_buffer(VectorAccess(op).base):
            return reason
        if MARKER in op.attrs:
            message = f"the load carries `{MARKER}`, so it already is the slow branch of a guard"
            return Reason(codes.ALREADY_GUARDED, message)
        if isinstance(_uniform_condition(op), Value):
            return None
        element = op.result.type_as(VectorType).element
        if element == INDEX or not width_of(element):
            message = f"the guard divides a word by the width of {element}, which has none"
            return Reason(codes.ELEMENT_WITHOUT_WIDTH, f"{message}, and mlir-opt crashes")
        return Guard(VectorAccess(op))

    def rewrite(self, op: Operation, plan: Guard | None, edit: Rewriter) -> None:
        name, marked = derived(op.result.name, "masked"), {**op.attrs, MARKER: UNIT}
        masked = partial(edit.emit, LOAD, op.operands, op.result.type, name, marked)
        plain = partial(_load_and_select, edit, VectorAccess(op))
        new = edit.either(plan.emit(edit), masked, plain, op.result.type) if plan else plain()
        edit.replace(op, [new])


class FullMaskedLoadToConditionalLoad(RewritePattern[Value]):
    """The lanes are all on or all off, so branch between a plain load and the pass-through."""

    roots = (LOAD,)

    def match(self, op: Operation) -> Value | Reason:
        base = VectorAccess(op).base
        if is_fat_buffer(base.type):
            return Reason(codes.FAT_BUFFER_LOAD, f"{base} is a fat buffer, which needs no branch")
        return _uniform_condition(op)

    def rewrite(self, op: Operation, plan: Value, edit: Rewriter) -> None:
        load = VectorAccess(op)
        plain = partial(emit_load, edit, load, load.vector)
        edit.replace(op, [edit.either(plan, plain, lambda: load.pass_thru, load.vector)])


class FullMaskedStoreToConditionalStore(RewritePattern[Value]):
    """The lanes are all on or all off, so branch round a plain store."""

    roots = (STORE,)

    def match(self, op: Operation) -> Value | Reason:
        return _uniform_condition(op)

    def rewrite(self, op: Operation, plan: Value, edit: Rewriter) -> None:
        store = VectorAccess(op)
        with edit.only_if(plan):
            edit.insert(Operation("vector.store", (store.value, store.base, *store.indices)))
        edit.erase(op)
