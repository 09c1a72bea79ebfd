"""The pipelines that take the user's own file to LLVM IR for SME, and the ops that they cover.

Each rule was found by running the pipeline, and then `llc`, of LLVM 22.1.
"""

from collections.abc import Container
from typing import NamedTuple

from irkit.diagnostics.findings import Backend, Reason
from irkit.dialects.vector.reductions import OUTERPRODUCT
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of
from irkit.ir.types import I1, TensorType, VectorType, element_of, width_of
from irkit.targets.common.downstream import OP_NOT_LOWERED, BackendContext, Chunk, llvm_lowers
from irkit.targets.sme import rules
from irkit.targets.sme.tiling import grid_of

_LOWERED = (
    *("arith.", "affine.", "index.", "ub.poison", "scf.", "cf.", "func.", "memref.", "linalg."),
    *("llvm.", "builtin.module", "arm_sme.", "transform."),
)
_INSTRUCTIONS = (
    "absf",
    "absi",
    "sqrt",
    "rsqrt",
    "fma",
    "floor",
    "ceil",
    "round",
    "roundeven",
    "copysign",
)
_POLYNOMIALS = ("exp", "expm1", "log", "log2", "log1p", "tanh", "erf", "sin", "cos", "atan")


class Feature(NamedTuple):
    name: str
    flag: str


# By the type of the sum, as the predicates in LLVM's `AArch64SMEInstrInfo.td` have them.
_FEATURES = {
    "f16": Feature("FEAT_SME_F16F16", "+sme-f16f16"),
    "bf16": Feature("FEAT_SME_B16B16", "+sme-b16b16"),
    "f64": Feature("FEAT_SME_F64F64", "+sme-f64f64"),
    "i64": Feature("FEAT_SME_I16I64", "+sme-i16i64"),
}


def optional_feature(op: Operation) -> Feature | None:
    """What a CPU needs beyond SME itself to run `op`."""
    on_tiles = op.is_a(OUTERPRODUCT) and grid_of(op.result.type)
    return _FEATURES.get(str(element_of(op.result.type))) if on_tiles else None


def _is_scalable(op: Operation) -> bool:
    return any(isinstance(v.type, VectorType) and v.type.scalable for v in op.results)


def _needs_polynomial(op: Operation) -> bool:
    """LLVM has no `erf`, and `llc` cannot call a library function for a scalable vector."""
    name = op.name.removeprefix("math.")
    return name in _POLYNOMIALS and (name == "erf" or _is_scalable(op))


def to_sme(chunk: Chunk, *then: str) -> Backend:
    approximates = any(map(_needs_polynomial, chunk.ops)) if "math" in chunk.names else False
    return chunk.backend(
        "arm-sme",
        chunk.flag_for("linalg", "--convert-linalg-to-loops"),
        chunk.flag_for("vector.mask", "--lower-vector-mask"),
        chunk.flag_for("vector.multi_reduction", "--lower-vector-multi-reduction"),
        "--test-math-polynomial-approximation" if approximates else "",
        "--test-lower-to-arm-sme",
        *then,
    )


def to_llvm(chunk: Chunk) -> Backend:
    rest = "--convert-vector-to-llvm=enable-arm-sve --test-lower-to-llvm"
    features = sorted({each.flag for each in map(optional_feature, chunk.ops) if each})
    llc = f"llc -mtriple=aarch64-linux-gnu -mattr={','.join(['+sve', '+sme', *features])}"
    return to_sme(chunk, rest, "| mlir-translate --mlir-to-llvmir")._replace(then=llc)


def _needs_other_passes(type: Type) -> bool:
    """Whether `type` is a tensor, or a vector that is no tile, no mask of one, and not LLVM's."""
    if not isinstance(type, VectorType):
        return isinstance(type, TensorType)
    if width_of(type) == 128:  # `llc` can move these, and aborts on most else
        return True
    if not any(is_scalable for _, is_scalable in type.dims[:-1]):  # rows, or an array of them
        return bool(type.scalable) and type.shape[-1].bit_count() != 1
    return not (grid_of(type) or (type.element == I1 and type.rank == len(type.scalable) == 2))


def _lowers(op: Operation, is_on_tiles: bool) -> bool | None:
    """None if that is not known. The faults of an op on tiles have codes of their own."""
    if any(map(_needs_other_passes, rules.checked_types(op))):
        return None
    if is_on_tiles or op.name.startswith(_LOWERED):
        return True
    if _needs_polynomial(op):
        return str(element_of(op.result.type)) in ("f16", "bf16", "f32") or None
    if op.name.startswith("math.") and _is_scalable(op):
        return op.name.removeprefix("math.") in _INSTRUCTIONS or None
    return llvm_lowers(op)


def check_other_ops(context: BackendContext, on_tiles: Container[Operation]) -> None:
    for chunk in context.chunks_with(context.ops):
        backend = to_llvm(chunk)
        context.offer(backend)
        fates = {op: _lowers(op, op in on_tiles) for op in chunk.ops}
        for op in (op for op, fate in fates.items() if fate is False):
            message = f"mlir-opt cannot lower this `{op.name}` to LLVM, so the build fails"
            context.add(op, Reason(OP_NOT_LOWERED, message), backend, (scope_of(op), op.name))
        context.admit((op for op, fate in fates.items() if fate is None), backend)
