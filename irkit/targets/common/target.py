"""What a lowering gives the rest of irkit."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.records import Report


@dataclass(frozen=True)
class Target:
    name: str
    flag: str  # the mlir-opt pass that it mirrors
    convert: Callable[[Rewriter], Report]

    def run(self, root: Operation) -> tuple[Report, Rewriter]:
        """Run the pass on a copy of `root`. The rewriter holds that copy and every step."""
        edit = Rewriter(clone(root))
        return self.convert(edit), edit
