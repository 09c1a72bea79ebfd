"""Matrix ops are the work of one whole warp on the GPU. These faults hold on every backend.

The PTX ISA, under `wmma.load` and `wmma.store`, leaves them undefined unless all threads of the
warp run the same instruction with the same address. SPV_KHR_cooperative_matrix asks the same of
all invocations in the subgroup.
"""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial

from irkit.analysis.uniformity import Divergence, Uniformity
from irkit.diagnostics.findings import Reason, Related
from irkit.diagnostics.words import count
from irkit.dialects.vector.contract import CONTRACT
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import scope_of
from irkit.targets.common.downstream import BackendContext
from irkit.targets.mma.backends import codes
from irkit.targets.mma.backends.commands import Commands

_SUBGROUP_SIZE = re.compile(r"\bsubgroup_size\s*=\s*([1-9]\d{0,2})\b")
_SILENT = "mlir-opt says nothing, and the result is undefined on the GPU"


def _lanes_of(function: Operation) -> int:
    """A SPIR-V kernel may state another subgroup size than NVIDIA's."""
    texts = (str(a) for op in (function, *function.ancestors()) for a in op.attrs.values())
    return next((int(found[1]) for found in map(_SUBGROUP_SIZE.search, texts) if found), 32)


def check(
    context: BackendContext,
    commands: Commands,
    converted: Sequence[Operation],
    operands: Callable[[Operation], Sequence[Value]],
) -> list[Operation]:
    """Returns those of `converted` that run on the GPU.

    `operands` gives the values of an op on which the lanes must agree.
    """
    on_device = []
    lanes_of = cache(_lanes_of)
    uniformity = cache(partial(Uniformity, context.root, context.calls, context.blocks_of))
    # A finding stands at the first op that has it, and a product says most.
    for op in sorted(converted, key=lambda op: not context.origin(op).is_a(CONTRACT)):
        if context.hosts.holds(op):
            _report_on_host(context, commands, op)
            continue
        on_device.append(op)
        lanes = lanes_of(scope_of(op))
        if fault := next(_faults(op, operands(op), uniformity(lanes), lanes), None):
            context.add(op, fault[0], None, fault[1])
    kept = set(on_device)
    return [op for op in converted if op in kept]


def _report_on_host(context: BackendContext, commands: Commands, op: Operation) -> None:
    shown = commands.to_ptx(op, "| mlir-translate --mlir-to-llvmir")._replace(name=None)
    if context.settings.backend not in (None, "nvvm"):
        shown = shown._replace(pipeline="")  # the others leave the host's code alone
    users = (user for result in op.results for user in result.users)
    launch = next((scope_of(user) for user in users if not context.hosts.holds(user)), None)
    if launch and context.origin(op).has(Trait.CONSTANT):
        message = (
            "mlir-opt moves this constant out of the kernel that uses it, and makes its fragment "
            "on the host, which cannot pass it in, so the build fails"
        )
        related = (Related(launch.place, "the kernel"),)
        context.add(op, Reason(codes.NVVM_FRAGMENT_ON_HOST, message, related=related), shown)
    else:
        message = (
            "this runs on the host, but mlir-opt converts it like the code of a kernel; only a GPU "
            "has matrix ops, so the build fails"
        )
        context.add(op, Reason(codes.CHAIN_ON_HOST, message), shown, scope_of(op))


def _threads(found: Divergence) -> str:
    first, second = found.threads
    if any((*first[1:], *second[1:])):
        return f"the threads {first} and {second}"
    return f"the threads {first[0]} and {second[0]}"


def _faults(
    op: Operation, operands: Sequence[Value], uniformity: Uniformity, lanes: int
) -> Iterator[tuple[Reason, Hashable]]:
    """Each with its cause. The first that is found explains the others."""
    for block in uniformity.blocks_of(op).sizes:
        if block.threads % lanes and uniformity.last_thread_may_run(op, block.sizes):
            threads = count(block.threads, "thread")
            last = (
                f", so its last warp has {block.threads % lanes}" if block.threads > lanes else ""
            )
            message = f"this needs all {lanes} lanes of a warp, but a block has {threads}{last}"
            related = (Related(block.stated_by.place, "the size of the block"),)
            yield Reason(codes.PARTIAL_WARP, f"{message}; {_SILENT}", related=related), block
    if found := uniformity.of_branches(op):
        message = (
            f"all lanes of a warp must run this together, but {_threads(found)} can take "
            f"different ways at the `{found.op.name}` on line {found.op.place.line}; {_SILENT}"
        )
        related = (Related(found.op.place, "the lanes part here"),)
        yield Reason(codes.DIVERGENT_BRANCH, message, related=related), found.op
    for value in operands:
        if found := uniformity.of_value(value, op):
            message = (
                f"the lanes of a warp hold one tile together, but {value} can differ between "
                f"{_threads(found)}; {_SILENT}"
            )
            related = (Related(found.op.place, f"{value} depends on the thread"),)
            yield Reason(codes.PER_LANE_OPERAND, message, related=related), value
