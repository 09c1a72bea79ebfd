"""Words for `unsupported-op`, which covers very different situations."""

from dataclasses import replace

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import listed
from irkit.dialects.vector.masks import MASK, masked_op
from irkit.dialects.vector.transfers import WRITE
from irkit.ir.core import Operation
from irkit.ir.registry import DEFINITIONS, Trait
from irkit.ir.types import VectorType
from irkit.targets.common.guesses import folded_text, kept_by_guess, unknown_spelling
from irkit.targets.common.transposes import TRANSPOSE, transposed_source
from irkit.targets.mma import codes

USE_FOR = "Use `scf.for`, or keep the vector in memory between iterations."
_THROUGH_MEMORY = "Write the vector to a memref, and pass that instead."
_STAGE_BEFORE = (
    "One such op drops the whole chain. End the chain before it: write the accumulator to a "
    "buffer (workgroup memory, in a GPU kernel), and apply this op to a new read."
)
_NUMBER_EXTREME = "If no NaN can occur, use `arith.{}`, which has an MMA form."
_HELP = {
    "arith.maxnumf": _NUMBER_EXTREME.format("maximumf"),
    "arith.minnumf": _NUMBER_EXTREME.format("minimumf"),
    "arith.truncf": "Write the wide result to a buffer, and truncate a new read of it.",
    "vector.load": "Read the tile with `vector.transfer_read`.",
    "vector.store": "Write the tile with `vector.transfer_write`.",
    "vector.shape_cast": "Read and write 2-D tiles, through a `memref.subview` if need be.",
    "vector.fma": "Use `arith.mulf` and `arith.addf`, which have MMA forms but round twice.",
    "ub.poison": "Start from a splat constant, such as `dense<0.0>`.",
    "affine.for": "Run `--lower-affine` first: only `scf.for` can carry a fragment.",
    "scf.while": USE_FOR,
    "scf.if": "Write the vector to memory in each branch, and read it afterwards.",
    **dict.fromkeys(
        ("func.return", "gpu.return", "func.call", "cf.br", "cf.cond_br"), _THROUGH_MEMORY
    ),
}
# A terminator that blocks only because of the op around it.
_PART_OF_PARENT = ("vector.yield", "affine.yield", "scf.condition")


def why_unsupported(op: Operation) -> Reason:
    if op.is_a(*_PART_OF_PARENT) and op.parent and op.parent.definition:
        return replace(why_unsupported(op.parent), at=op.parent.place)
    if op.is_a(MASK):
        inner = masked_op(op)
        return Reason(
            codes.UNSUPPORTED_OP,
            f"`{inner.name if inner else 'vector.yield'}` is masked by {op.operands[0]} through "
            "`vector.mask`, but a fragment op has no mask",
            "Pad the buffers, or peel the loop, so that every tile is full and needs no mask.",
        )
    if op.is_a(TRANSPOSE):
        return _transpose(op)
    vectors = (v.type for v in (*op.operands, *op.results) if isinstance(v.type, VectorType))
    types = listed(dict.fromkeys(vectors), most=3) or "vectors"
    message = f"`{op.name}` on {types} has no MMA form"
    message += folded_text(op)
    if op.definition is None:
        return _opaque(op, message)
    if op.has(Trait.TERMINATOR) or op.is_a("func.call"):
        message = f"`{op.name}` hands on {types}, which the pass cannot do with a fragment"
    is_last = op.results and all(user.is_a(WRITE) for user, _ in op.result.uses)
    usual = _STAGE_BEFORE if is_last and op.has(Trait.ELEMENTWISE) else ""
    return Reason(codes.UNSUPPORTED_OP, message, _HELP.get(op.name, usual))


def _transpose(op: Operation) -> Reason:
    source, _ = transposed_source(op)
    rule = "a transpose converts only by folding into a full read"
    message = f"this transposes {op.operands[0]} ({op.operands[0].type}), but {rule}"
    help = f"Write {source} to a buffer, and read it back with a transposing map"
    if op.made_by:
        message = (
            "for the layout of this contract, the pass adds a `vector.transpose` of "
            f"{op.operands[0]}, but {rule}"
        )
        help = f"Write {source} to a buffer and read it back"
    broadcast = source.defined_by("vector.broadcast")
    if broadcast and not isinstance(broadcast.operands[0].type, VectorType):
        help = f"Broadcast {source} straight to the transposed shape"
        help += ", and swap the dimensions in its map" if op.made_by else ""
    return Reason(codes.UNSUPPORTED_OP, message, f"{help}.")


def _opaque(op: Operation, message: str) -> Reason:
    if op.name not in DEFINITIONS:
        return Reason(codes.UNSUPPORTED_OP, message + kept_by_guess([op]))
    return unknown_spelling(op, codes.UNSUPPORTED_OP)
