"""How a real mlir-opt can check this target, though it lacks the proposed pattern."""

from irkit.dialects.vector.transfers import READ
from irkit.ir.core import Operation
from irkit.settings import Settings
from irkit.targets.amdgpu.run import MASKED_LOADS, READS, is_masked
from irkit.targets.common.target import Comparison

_PASS = "--amdgpu-maskedload-to-load"
_LOWER_READS = """
module attributes {transform.with_named_sequence} {
  transform.named_sequence @irkit_lower_reads(%root: !transform.any_op {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func", "gpu.func"]} in %root
      : (!transform.any_op) -> !transform.any_op
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.lower_transfer max_transfer_rank = 1
    } : !transform.any_op
    transform.yield
  }
}
"""
_REAL = Comparison((_PASS,), (MASKED_LOADS,))
# That pipeline lowers more reads than the proposal, but makes a select for just the same ones.
_STAND_IN = Comparison(
    ("--transform-interpreter=entry-point=irkit_lower_reads", _PASS),
    (READS, MASKED_LOADS),
    frozenset(["arith.select"]),
    _LOWER_READS,
    "The proposed pattern is held against the nearest pipeline, which lowers reads to masked loads",
)


def comparisons(root: Operation, settings: Settings) -> list[Comparison]:
    has_reads = any(op.name == READ and is_masked(op) for op in root.walk())
    return [_REAL, _STAND_IN] if has_reads else [_REAL]
