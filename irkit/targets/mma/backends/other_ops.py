"""What the commands make of the ops beside the converted ones.

Each rule was found by running the command with LLVM 22.1. An op that no rule knows gets a note.
"""

from collections.abc import Callable, Iterator, Sequence

from irkit.analysis.threads import mapped_counters
from irkit.diagnostics.findings import Backend, Reason
from irkit.dialects.hardware import is_workgroup
from irkit.dialects.vector.transfers import READ, WRITE
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.structure import scope_of
from irkit.ir.types import F32, MemRefType, TensorType
from irkit.targets.common.chains import has_vector
from irkit.targets.common.downstream import OP_NOT_LOWERED, BackendContext, Chunk, llvm_lowers
from irkit.targets.mma.backends import codes
from irkit.targets.mma.backends.commands import Commands, is_in_a_kernel, wraps

# Whether the command lowers an op, or None if that is not known.
Rule = Callable[[Operation], bool | None]

_STRUCTURE = ("builtin.module", "gpu.module", "gpu.func", "gpu.launch", "gpu.launch_func")
_EVERYWHERE = (
    *("arith.", "affine.", "index.", "ub.poison", "scf.for", "scf.if", "scf.while", "scf.yield"),
    *("scf.condition", "linalg.", "gpu.subgroup_mma_", "gpu.barrier", "gpu.shuffle", "gpu.return"),
    *("gpu.terminator", "gpu.thread_id", "gpu.block_", "gpu.grid_dim", "gpu.global_id"),
    *("gpu.lane_id", "memref.load", "memref.store", "memref.subview", "memref.expand_shape"),
    *("memref.collapse_shape", "memref.reinterpret_cast", "func.func", "func.return"),
)
_SUBGROUP_QUERIES = ("gpu.subgroup_id", "gpu.num_subgroups", "gpu.subgroup_size")
_ON_NVVM = (
    *("scf.", "cf.", "func.call", "memref.", "math.", "nvvm.", "gpu.printf", *_SUBGROUP_QUERIES),
    *("gpu.dynamic_shared_memory", "nvgpu.ldmatrix", "nvgpu.mma.sync"),
)
_ON_HOST = (
    *("scf.", "cf.", "func.", "memref.", "llvm.", "gpu.alloc", "gpu.dealloc", "gpu.memcpy"),
    *("gpu.memset", "gpu.wait", "gpu.host_", "vector.print"),
)


def _is_contiguous(buffer: Value) -> bool:
    return not buffer.type_as(MemRefType).layout


def _nvvm_lowers(op: Operation) -> bool | None:
    if op.name in ("arith.remf", "gpu.subgroup_reduce", "vector.print"):
        return False
    if op.is_a("memref.load", "memref.store", "vector.load", "vector.store", READ, WRITE):
        space = str(op.operand("base").type_as(MemRefType).space)
        if space.startswith("#") and not space.startswith("#gpu."):
            return False  # that of SPIR-V, or of another compiler
    if op.is_a("memref.copy"):  # any other copy calls a function of the host
        return True if all(map(_is_contiguous, op.operands)) else None
    if op.is_a("vector.mask", "vector.multi_reduction") and scope_of(op).is_a("gpu.func"):
        return None  # the passes for these visit only a `func.func`
    return op.name.startswith((*_EVERYWHERE, *_ON_NVVM)) or llvm_lowers(op)


def _host_lowers(op: Operation) -> bool | None:
    return op.name.startswith((*_EVERYWHERE, *_ON_HOST)) or llvm_lowers(op)


def _spirv_lowers(op: Operation) -> bool | None:
    if op.is_a("memref.alloc"):
        return is_workgroup(op.result.type)
    if op.is_a(
        READ, WRITE, "vector.load", "vector.store", "vector.maskedload", "vector.maskedstore"
    ):
        return False  # a buffer is an array of scalars, and SPIR-V cannot cast a pointer into it
    if op.is_a("scf.parallel", "scf.index_switch", "memref.copy", "memref.get_global", "func.call"):
        return False
    if has_vector((*op.operands, *op.results)) or op.name == "index.sizeof":
        return None
    if op.name.startswith("math."):  # their pass does not see the target, so it knows only f32
        return (op.name != "math.erf" and op.result.type == F32) or None
    is_known = op.name.startswith((*_EVERYWHERE, *_SUBGROUP_QUERIES, "memref.dealloc"))
    return is_known or None


def _stays_behind(op: Operation, chunk: Chunk, is_wrapped: bool) -> bool:
    """Whether `op` is the GPU's, but the command leaves it, or a copy of it, with the host."""
    if is_wrapped or is_in_a_kernel(op):
        return is_wrapped and is_in_a_kernel(op)
    if op.is_a("func.func") or (
        op.is_a("memref.global") and not is_workgroup(op.attr("type", Type))
    ):
        return False
    symbol = op if op.symbol else scope_of(op)
    is_private = "private" in str(symbol.attrs.get("sym_visibility"))
    return not (is_private and "gpu.launch" in chunk.names)


def _fates(
    context: BackendContext, first: Operation, on_device: Rule, on_host: Rule
) -> Iterator[tuple[Operation, bool | None]]:
    chunk, is_wrapped = context.chunk_of(first), wraps(context, first)
    for op in chunk.ops:
        if op.name.startswith("transform.") or op.name in _STRUCTURE:
            continue
        if any(isinstance(value.type, TensorType) for value in (*op.operands, *op.results)):
            yield op, None
        elif context.hosts.holds(op):
            yield op, on_host(op)
        elif mapped_counters(op) or _stays_behind(op, chunk, is_wrapped):
            yield op, None  # the command would run a loop that is meant for threads in each of them
        else:
            yield op, on_device(op)


def check(
    context: BackendContext,
    converted: Sequence[Operation],
    name: str,
    build: Callable[[Operation], Backend],
) -> None:
    """Of the backend `name`, for each chunk that holds one of `converted`."""
    if context.settings.backend != name:
        return
    rules = (_nvvm_lowers, _host_lowers) if name == "nvvm" else (_spirv_lowers, lambda op: True)
    firsts = {context.chunk_of(op).lines: op for op in reversed(converted)}
    for first in reversed(firsts.values()):
        backend = build(first)
        context.offer(backend)
        fates = dict(_fates(context, first, *rules))
        for op, fate in fates.items():
            if fate is False:
                message = f"mlir-opt cannot lower this `{op.name}` to {name}, so the build fails"
                context.add(op, Reason(OP_NOT_LOWERED, message), backend, (scope_of(op), op.name))
            elif fate and op.is_a(READ, WRITE) and not context.hosts.holds(op):
                message = f"this `{op.name}` is in no chain, so it needs passes of its own"
                context.note(op, Reason(codes.NEEDS_VECTOR_PASSES, message))
        context.admit((op for op, fate in fates.items() if fate is None), backend)


def check_subgroup_queries(
    context: BackendContext, commands: Commands, converted: Sequence[Operation]
) -> None:
    for op in (op for chunk in context.chunks_with(converted) for op in chunk.ops):
        if op.name in _SUBGROUP_QUERIES and context.bound_for("nvvm", [op]):
            message = f"NVVM has no `{op.name}`, so the lowering fails"
            context.add(op, Reason(codes.NVVM_SUBGROUP_QUERY, message), commands.to_ptx(op))
