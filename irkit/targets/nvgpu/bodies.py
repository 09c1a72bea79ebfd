"""The scalar arithmetic that a named linalg op has in a body which its text leaves out."""

from __future__ import annotations

from irkit.dialects.linalg import Structured
from irkit.ir.core import Operation
from irkit.ir.types import FloatType, element_of
from irkit.targets.mma.roles import ELEMENTWISE


def _root_in(op: Operation) -> str | None:
    if view := Structured.of(op):
        return next((inner.name for inner in view.body or () if inner.name in ELEMENTWISE), None)
    if "conv_" in op.name or "matmul" in op.name:  # a rare one, or in another release's spelling
        is_float = isinstance(element_of(op.operands[-1].type), FloatType)
        return "arith.mulf" if is_float else "arith.muli"
    return "arith.addi" if op.name == "linalg.fill_rng_2d" else None


def hidden_roots(root: Operation) -> dict[Operation, str]:
    """Each such op that outlives the preparation, with the name of a root in its body."""
    named = [op for op in root.walk() if op.name.startswith("linalg.") and op.operands]
    dead: set[Operation] = set()
    for op in reversed(named):
        users = (user for result in op.results for user in result.users)
        if op.results and all(user in dead for user in users):
            dead.add(op)
    alive = (op for op in named if not op.regions and op not in dead)
    return {op: name for op in alive if (name := _root_in(op))}
