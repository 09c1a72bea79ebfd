"""What `--convert-vector-to-gpu` does with and without `use-nvgpu`: prepare, slice and block."""

import sys
from abc import abstractmethod
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from irkit.analysis.aliasing import Aliasing
from irkit.analysis.matmuls import Product
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Reason
from irkit.dialects.vector.contract import CONTRACT
from irkit.ir.core import Operation, Value
from irkit.ir.types import VectorType, shape_of
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.pattern import AnyPattern
from irkit.rewrite.rewriter import Rewriter
from irkit.rewrite.stages import by_root
from irkit.targets.common.chains import ChainGraph, has_vector
from irkit.targets.common.downstream import BackendContext
from irkit.targets.common.hardware import Hardware, Shapes
from irkit.targets.common.records import Wording
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.common.target import Target
from irkit.targets.common.transposes import TRANSPOSE
from irkit.targets.mma.backends import WITHOUT_LOWERING
from irkit.targets.mma.blockers import Rules, blockers_of, cause_behind
from irkit.targets.mma.cures import why_left_behind
from irkit.targets.mma.hardware import CHIPS, hardware_of
from irkit.targets.mma.prepare import CombineTransferReadOpTranspose, PrepareContractToGPUMMA
from irkit.targets.mma.roles import ELEMENTWISE


class TensorCoreTarget(Target):
    """What sets the two forms of the pass apart."""

    backends: Mapping[str, str] = {"nvvm": "PTX", **WITHOUT_LOWERING}
    logged_as = converted_by = "vectortogpu"
    key_ops = (CONTRACT,)
    takes = "contract"
    has_repairs = fix_keeps_a_chain = True
    instructions: Mapping[int, Shapes]  # those that each generation of chips adds
    wording: Wording
    relayout: PrepareContractToGPUMMA
    rules: Rules
    is_per_lane: bool  # whether each lane gets registers of its own, not a part of a fragment

    @abstractmethod
    def convert_accepted(
        self, edit: Rewriter, graph: ChainGraph, accepted: Container[object], report: ReportBuilder
    ) -> Mapping[Operation, str]:
        """Converts and reports on them, and returns the role of each op that chooses one."""

    @abstractmethod
    def check_backend(self, context: BackendContext) -> None:
        """Adds the downstream findings."""

    @abstractmethod
    def roles(self) -> Callable[[Value], str]:
        """Gives the role that the pass would choose for a value."""

    def backend_for(self, chip: str) -> str:
        if chip not in list(CHIPS) and not str(chip).startswith("gfx"):
            help = "give an NVIDIA chip of LLVM 22.1, such as sm_75, sm_80 or sm_90a"
            raise IrkitError(f"there is no chip {chip!r:.80}", help=help)
        return "nvvm" if chip in CHIPS else "rocdl"

    def hardware_of(self, chip: str | None) -> Hardware:
        return hardware_of(self.instructions, chip)

    def preparing(self, root: Operation) -> list[AnyPattern]:
        return [self.relayout, CombineTransferReadOpTranspose(Aliasing(root))]

    def is_candidate(self, op: Operation) -> bool:
        """The pass takes a scalable vector for a root too, but no GPU has one."""
        types = (value.type for value in (*op.operands, *op.results))
        return starts_a_chain(op) and not any(
            isinstance(t, VectorType) and t.scalable for t in types
        )

    def why_left_behind(self, product: Product) -> Reason | None:
        return why_left_behind(product, self.hardware.shapes, self.is_per_lane)

    def holds_matrix_work(self, roots: Sequence[Operation]) -> bool:
        return any(map(_is_matrix_work, roots))


class Blocker(NamedTuple):
    op: Operation
    reason: Reason
    goes_with: str  # names the other blocker without which this one would vanish, if any


def is_root(op: Operation) -> bool:
    # Scalar and tensor arithmetic are roots upstream too, but their slices hold only themselves.
    return op.is_a(CONTRACT, *ELEMENTWISE) and has_vector(op.operands)


def starts_a_chain(op: Operation) -> bool:
    """A scalar that is broadcast to one element is still scalar arithmetic, and forms no chain.

    The broadcast is a blocker, so the pass drops such a slice. That is how to get past nvgpu.
    """
    if not is_root(op):
        return False
    type = op.result.type
    single = isinstance(type, VectorType) and type.dims == ((1, False),)
    boxed = single and any(v.defined_by("vector.broadcast") for v in op.operands)
    return op.name == CONTRACT or not boxed


def graph_of(root: Operation) -> ChainGraph:
    return ChainGraph(list(filter(starts_a_chain, root.walk())))


def prepare(target: TensorCoreTarget, edit: Rewriter) -> tuple[ChainGraph, list[Blocker]]:
    edit.phase = "prepare"
    run_greedily(edit, target.preparing(edit.root))
    return sliced(target, edit.root)


def sliced(target: TensorCoreTarget, root: Operation) -> tuple[ChainGraph, list[Blocker]]:
    graph = graph_of(root)
    return graph, list(_blockers(graph, target.rules))


def _blockers(graph: ChainGraph, rules: Rules) -> Iterator[Blocker]:
    for op in graph.ops:
        for reason in blockers_of(op, rules):
            if cause := cause_behind(op, reason):
                yield Blocker(op, reason, f"the blocker on line {cause.place.line}")
            else:
                yield Blocker(
                    op, reason, "the mask that it makes" if op in graph.only_in_masks else ""
                )


def accepted_ops(graph: ChainGraph, blockers: list[Blocker]) -> set[Operation]:
    blocked = graph.reaching(blocker.op for blocker in blockers)
    return graph.reached_from(root for root in graph.roots if root not in blocked)


def threads_own_work(graph: ChainGraph, accepted: Container[Operation]) -> set[Operation]:
    """The ops of blocked chains on 1-D vectors that stand beside a contract, and apart from it."""
    rows = [op for op in graph.roots if not _is_matrix_work(op) and op not in accepted]
    if not (rows and any(op.is_a(CONTRACT) for op in graph.roots)):
        return set()
    return graph.reached_from(rows) - graph.reached_from(set(graph.roots).difference(rows))


def _is_matrix_work(root: Operation) -> bool:
    return root.is_a(CONTRACT) or len(shape_of(root.result.type)) > 1


def report_blockers(blockers: list[Blocker], report: ReportBuilder) -> None:
    for op, reason, goes_with in blockers:
        if goes_with:
            report.add_consequence(op, replace(reason, help=f"This goes away with {goes_with}."))
        else:
            # Both operands of one contract may each need a transpose.
            added = op.made_by and op.is_a(TRANSPOSE)
            report.add(op, reason, (op.place, reason.message) if added else None)


def note_untouched(root: Operation, patterns: list[AnyPattern], report: ReportBuilder) -> None:
    table = by_root(patterns)
    for op in root.walk():
        for pattern in table.get(op.name, ()) if op.definition else ():
            if isinstance(reason := pattern.match(op), Reason):
                message = sys.intern(f"{pattern.rule.name} declines: {reason.message}")
                report.note(op, replace(reason, message=message))
