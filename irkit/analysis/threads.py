"""The values that tell one thread of a block from another: ids, and counters of mapped loops."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from irkit.dialects.constants import integer_of
from irkit.dialects.scf import loop_ranges
from irkit.ir.attributes import Number, last_word_of
from irkit.ir.core import Operation, Value

# `kind` is "thread", "global" or "lane" for an id, "size" for the block's size, and "warp".
_QUERIES = {
    "gpu.thread_id": "thread",
    "gpu.global_id": "global",
    "gpu.block_dim": "size",
    "gpu.lane_id": "lane",
    "gpu.subgroup_id": "warp",
    "nvvm.read.ptx.sreg.tid": "thread",
    "nvvm.read.ptx.sreg.ntid": "size",
    "nvvm.read.ptx.sreg.laneid": "lane",
    "nvvm.read.ptx.sreg.warpid": "warp",
    "rocdl.workitem.id": "thread",
}
_LAUNCH_ARGUMENTS = {"thread": 3, "size": 9}  # where x stands among the arguments of `gpu.launch`
# `#gpu.thread<x>` of `scf.forall`, or `processor = thread_x` of `scf.parallel`
_MAPPING = re.compile(r"#gpu\.(\w+)<(?:processor\s*=\s*([a-z]+)_?)?(\w*)")


class ThreadId(NamedTuple):
    """`axis` is "x", "y", "z", "" or, for a loop, "linear_dim_0" and so on."""

    value: Value
    kind: str
    axis: str
    bound: int | None = None  # what the IR says that it stays below


def mapped_counters(loop: Operation) -> list[ThreadId]:
    """The counters that `loop` spreads over lanes, threads, warps or warpgroups."""
    if "mapping" not in loop.attrs or not loop.is_a("scf.forall", "scf.parallel"):
        return []
    found = []
    mappings = _MAPPING.findall(str(loop.attrs["mapping"]))
    for counter, bounds, (unit, processor, axis) in zip(
        loop.body.arguments, loop_ranges(loop), mappings, strict=False
    ):
        lower, upper, step = map(integer_of, bounds)
        steps = None if lower is None or upper is None or not step else -((lower - upper) // step)
        if (kind := processor or unit) in ("lane", "thread", "warp", "warpgroup"):
            found.append(ThreadId(counter, kind, axis, steps))
    return found


def ids_of(op: Operation) -> Iterator[ThreadId]:
    """Those that `op` defines."""
    name, axis = (op.name[:-2], op.name[-1]) if op.name[-2:-1] == "." else (op.name, "")
    if name in _QUERIES and op.results:
        bound = op.attrs.get("upper_bound")
        axis = axis or last_word_of(op.attrs.get("dimension"))
        limit = bound.integer if isinstance(bound, Number) else None
        yield ThreadId(op.result, _QUERIES[name], axis, limit)
    elif op.is_a("gpu.launch"):
        for kind, start in _LAUNCH_ARGUMENTS.items():
            for value, axis in zip(op.body.arguments[start:], "xyz", strict=False):
                yield ThreadId(value, kind, axis)
    elif op.regions:
        yield from mapped_counters(op)
