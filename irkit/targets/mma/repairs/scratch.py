"""Scratch memory: workgroup buffers with a part for each warp, and the barriers around them."""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from irkit.analysis.launches import Blocks, bytes_of, is_one_threads_work
from irkit.analysis.threads import mapped_counters
from irkit.analysis.uniformity import Uniformity
from irkit.diagnostics.words import count
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import AffineMap, Dim, Expr, Symbol, combine
from irkit.ir.attributes import Dense, Number, OpaqueAttribute, String, SymbolRef
from irkit.ir.base import Attribute
from irkit.ir.core import Operation, Value
from irkit.ir.structure import outermost_in, scope_of
from irkit.ir.types import (
    I32,
    INDEX,
    MemRefType,
    VectorType,
    element_bytes,
    element_of,
    shape_of,
    width_of,
)
from irkit.ir.written import RegionHole, Spelling
from irkit.syntax.brackets import group_end, without_comments
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import Cost, RefusedError, Site
from irkit.targets.mma.repairs.contracts import tensor_cores, transposers
from irkit.targets.mma.slicing import TensorCoreTarget

_WORKGROUP = OpaqueAttribute.of("#gpu.address_space<workgroup>")
_ALIGNMENT, _ROW_ALIGNMENT = 32, 16  # in bytes, as `wmma` wants them
_OWN_COMMENT = re.compile(r"(\r?\n[ \t]*//.*)+\Z")
_HOLE = "\0"

Order = dict[Operation, int]


class ScratchSlot(NamedTuple):
    """A scratch buffer, and the row at which this warp's part of it starts."""

    buffer: Value
    start: Value | int

    def row(self, edit: Editor, number: int) -> tuple[Value, Value]:
        """The indices at which that row of a tile starts."""
        return edit.affine(combine("+", Dim(0), number), [self.start], "%row"), edit.index(0)


def _module_of(op: Operation) -> Operation:
    """The op at the top of its symbol table that holds `op`."""
    chain = [op, *op.ancestors()]
    modules = (each for each in chain if each.is_a("builtin.module", "gpu.module"))
    return chain[chain.index(next(modules, chain[-1])) - 1]


def _span(first: Operation, later: Sequence[Operation], order: Order) -> tuple[int, int]:
    """The ops from `first` to the last of `later`, with each region that only those are in."""
    around = set(first.ancestors())
    regions = {op for each in later for op in each.ancestors()} - around
    ops = [first, *later, *(inner for op in regions for inner in op.walk())]
    return order[first], max(map(order.__getitem__, ops))


def _differs_by_lane(op: Operation, uniformity: Uniformity) -> bool:
    transfer = Transfer.of(op)
    address = (transfer.base, *transfer.indices) if transfer else ()
    return bool(uniformity.of_branches(op) or any(uniformity.of_value(v, op) for v in address))


class Scratch:
    """The scratch memory of the kernel that holds `op`."""

    def __init__(self, site: Site, op: Operation) -> None:
        self._site, self._edit = site, site.edit
        self.hardware = site.hardware
        self._kernel = scope_of(op)
        self._top = _module_of(op)
        self._taken: set[Value] = set()
        self._blocks = Blocks(self._kernel, site.calls)
        self._block = self._blocks.size()
        self._is_per_thread = is_one_threads_work(op) or _differs_by_lane(op, site.uniformity)
        self._is_on_host = site.hosts.holds(op)
        self._assumption = self._ignored = ""
        where = f"@{self._kernel.symbol}" if self._kernel.symbol else "The launch"
        asked = site.request.warps
        stated = self._stated_warps(op)
        has_ids = any(id.kind not in ("lane", "size") for id in self._blocks.ids)
        if self._blocks.is_stated or stated > (asked or 0):
            self.warps = stated
            if asked not in (None, stated):
                self._ignored = (
                    f"{where} runs with {count(stated, 'warp')}, as the IR states, not {asked}."
                )
        elif asked or not (
            self._blocks.are_launched or has_ids or self._most_warps < self.hardware.most_warps
        ):
            self.warps = asked or 1
            self._assumption = (
                f"{where} has no block size, so its scratch memory assumes "
                f"{'one warp' if self.warps == 1 else f'at most {self.warps} warps'} in a block."
            ) + (" Pass --warps N for more." if not asked else "")
        else:
            self.warps = self._most_warps
            self._assumption = (
                f"{where} has no block size, so its scratch memory has room for the largest "
                f"block, {count(self.warps, 'warp')}. Pass --warps N to make it smaller."
            )

    @property
    def _most_warps(self) -> int:
        return math.ceil(self._blocks.most_threads() / self.hardware.subgroup_size)

    def _stated_warps(self, op: Operation) -> int:
        """Those of the largest launch, or else those that loops spread `op` over; or 0."""
        if self._blocks.is_stated:
            return self._most_warps
        ids = (id for loop in op.ancestors() for id in mapped_counters(loop))
        is_spread = self._blocks.is_called or any(id.kind.startswith("warp") for id in ids)
        return self._blocks.mapped_warps(self.hardware.most_warps) if is_spread else 0

    def _require_whole_warps(self) -> None:
        lanes = self.hardware.subgroup_size
        if self._site.request.backend == "spirv":
            raise RefusedError(f"staging counts on {lanes} lanes, which SPIR-V does not promise")
        if self._is_on_host:
            raise RefusedError("staging needs the lanes of a warp, but this runs on the host")
        if self._is_per_thread:
            raise RefusedError("staging needs a whole warp, but its lanes do not run this alike")
        for block in self._blocks.sizes:
            if block.threads % lanes:
                threads = count(block.threads, "thread")
                raise RefusedError(f"a block of {threads} is not whole warps of {lanes}")

    def lane(self) -> Value:
        self._require_whole_warps()
        return self._edit.shared(Operation("gpu.lane_id", (), [INDEX]), "%lane")

    def sync(self) -> None:
        """Lets every lane of the warp see what the others have written."""
        edit = self._edit
        previous = edit.point.previous
        if previous and previous.name in ("gpu.barrier", self.hardware.barrier):
            return
        # Other warps need not come this way, so only a lone warp may wait for its whole block.
        if self.warps == 1:
            edit.insert(Operation("gpu.barrier"))
        else:
            lanes = edit.scalar(Number.of(-1, I32), I32, "%all_lanes")
            barrier = Operation(self.hardware.barrier, [lanes])
            barrier.spelling = (f"{barrier.name} ", 0, " : i32")
            edit.insert(barrier)
        self._site.spent.append(Cost(barriers=1))

    def slot(
        self, type: VectorType, first: Operation, later: Sequence[Operation] = ()
    ) -> ScratchSlot:
        """Room for one `type` a warp, from `first` to the last of `later`."""
        if not width_of(type) or (width_of(type) % 8 and width_of(type) > 1):
            raise RefusedError(f"a lane cannot address one {type.element} in memory")
        self._require_whole_warps()
        shape, size = list(type.shape), element_bytes(type)
        if type.rank > 1:
            shape[-1] += -shape[-1] % max(1, _ROW_ALIGNMENT // size)
            if math.prod(shape) * size % _ALIGNMENT:
                shape[0] += 1
        wanted = MemRefType((shape[0] * self.warps, *shape[1:]), type.element, None, _WORKGROUP)
        # Not by place: a new op has that of the op that it was made for, wherever it stands.
        order = {op: number for number, op in enumerate(self._kernel.walk())}
        span, target = _span(first, later, order), tensor_cores(self._site)
        fitting = (b for b in self._buffers(first) if b.type == wanted and b not in self._taken)
        buffer = next((each for each in fitting if _is_free(each, span, target, order)), None)
        buffer = buffer or self._allocate(wanted)
        self._taken.add(buffer)
        if remark := self._assumption or self._ignored:
            self._site.remarks[remark] = None
        return ScratchSlot(buffer, self._first_row(shape[0]) if self.warps > 1 else 0)

    def reserve(self, buffer: Value) -> None:
        """Give out no slot in `buffer`, since what it holds is still needed."""
        self._taken.add(buffer)

    def table(self, value: Dense, name: str) -> Value:
        """A constant in global memory."""
        type = MemRefType(shape_of(value.type), element_of(value.type))
        text = f"{type} = {str(value).rpartition(' : ')[0]} {{alignment = {_ALIGNMENT}}}"
        return self._global(name, "constant ", text, type)

    def _buffers(self, point: Operation) -> list[Value]:
        """The scratch buffers that `point` can see."""
        entry = self._kernel.body
        last = outermost_in(entry, point)
        earlier = takewhile(lambda op: op is not last, entry)
        values = (*entry.arguments, *(op.result for op in earlier if op.is_a("memref.get_global")))
        return list(filter(self.owns, values))

    def owns(self, buffer: Value) -> bool:
        is_named = buffer.op is None or buffer.op.is_a("memref.get_global")
        return is_named and self._key(buffer) in self._site.slots

    def _key(self, buffer: Value) -> tuple[str, str]:
        return self._top.symbol or "", str(buffer.op.attrs["name"]) if buffer.op else buffer.name

    def _first_row(self, rows: int) -> Value:
        def query(name: str, axis: str) -> Symbol:
            attrs = {"dimension": OpaqueAttribute.of(f"#gpu<dim {axis}>")}
            op = Operation(f"gpu.{name}", (), [INDEX], attrs)
            operands.append(self._edit.shared(op, f"%{name.removesuffix('_id')}_{axis}"))
            return Symbol(len(operands) - 1)

        operands: list[Value] = []
        thread: Expr = 0
        for axis, size in zip("zyx", reversed(self._block or (0, 0, 0)), strict=True):
            if size != 1:
                stride = size or (thread and query("block_dim", axis))
                thread = combine("+", combine("*", thread, stride), query("thread_id", axis))
        row = combine("*", combine("floordiv", thread, self.hardware.subgroup_size), rows)
        attrs = {"map": AffineMap(0, len(operands), (row,))}
        return self._edit.shared(Operation("affine.apply", operands, [INDEX], attrs), "%warp_row")

    def _allocate(self, type: MemRefType) -> Value:
        used, limit = self._blocks.bytes_in_use(), self.hardware.scratch_bytes
        if used + bytes_of(type) > limit:
            raise RefusedError(
                f"{bytes_of(type):,} more bytes of scratch for {count(self.warps, 'warp')}, beside "
                f"the {used:,} in use, would pass the {limit // 1024} KiB of a block"
                + (
                    "; pass --warps N if a block has fewer"
                    if self.warps > 1 and not self._block
                    else ""
                )
            )
        self._site.spent.append(Cost(scratch_bytes=bytes_of(type)))
        buffer = self._attribution(type)
        if buffer is None:
            text = f"{type} = uninitialized {{alignment = {_ALIGNMENT}}}"
            buffer = self._global("scratch", "", text, type)
            if self._assumption:
                assert buffer.op
                declared = self._declarations()[buffer.op.attrs["name"]]
                warps = "one warp" if self.warps == 1 else f"at most {self.warps} warps"
                margin = declared.margin._replace(after=f"  // assumes {warps} in a block")
                self._edit.set(declared, "margin", margin)
        self._site.slots.add(self._key(buffer))
        return buffer

    def _declarations(self) -> dict[Attribute, Operation]:
        assert self._top.block
        return {SymbolRef((op.symbol,)): op for op in self._top.block if op.symbol}

    def _global(self, wish: str, keyword: str, text: str, type: MemRefType) -> Value:
        edit, declared = self._edit, self._declarations()
        names = (f"{wish}_{number}" if number else wish for number in range(len(declared) + 1))
        name = next(name for name in names if SymbolRef((name,)) not in declared)
        symbol = SymbolRef((name,))
        op = Operation("memref.global", attrs={"sym_name": String(name), "type": type})
        op.spelling = (f'memref.global "private" {keyword}{symbol} : {text}',)
        above = self._top.margin.above
        with edit.at(self._top):
            edit.insert(op)
        # The function keeps its own comment. One that opens the file stays where it is.
        own = _OWN_COMMENT.search(above)
        if own and (op.previous or without_comments(above).strip()):
            edit.set(op, "margin", op.margin._replace(above=above[: own.start()]))
            edit.set(self._top, "margin", self._top.margin._replace(above=own[0]))
        return edit.shared(Operation("memref.get_global", (), [type], {"name": symbol}), f"%{name}")

    def _attribution(self, type: MemRefType) -> Value | None:
        """A new `workgroup(...)` argument, if the kernel is a `gpu.func` in its usual form."""
        kernel, edit = self._kernel, self._edit
        spelling = kernel.spelling
        if not (kernel.is_a("gpu.func") and spelling and spelling[0] == "gpu.func"):
            return None
        buffer = edit.new_value(type, kernel.body, "%scratch")
        entry = f"{buffer}: {type} {{llvm.align = {_ALIGNMENT} : i64}}"
        edit.set(kernel, "spelling", _with_attribution(spelling, entry))
        # Last, so that the holes of the spelling keep their numbers. Parsing puts it in its place.
        edit.set(kernel.body, "arguments", (*kernel.body.arguments, buffer))
        return buffer


def _with_attribution(spelling: Spelling, entry: str) -> Spelling:
    """The text of a `gpu.func` with `entry` at the end of its `workgroup(...)`."""
    head = list(takewhile(lambda piece: not isinstance(piece, RegionHole), spelling))
    text = "".join(piece if isinstance(piece, str) else _HOLE for piece in head)
    plain, at = without_comments(text), 0
    clause = re.compile(
        r'"(?:[^"\\]|\\.)*"|[(<{]|(?<![@\w$.!#])(workgroup|private|kernel|attributes)\b'
    )
    while (found := clause.search(plain, at)) and not found[1]:
        at = found.end() if found[0][0] == '"' else group_end(plain, found.start(), len(plain))
    at, new = found.start() if found else len(text), f"workgroup({entry}) "
    if found and found[1] == "workgroup":
        opening = plain.index("(", at)
        at = group_end(plain, opening, len(plain)) - 1
        new = f", {entry}" if plain[opening + 1 : at].strip() else entry
    elif not text[at - 1].isspace():
        new = f" {new}"
    holes = [piece for piece in head if not isinstance(piece, str)]
    first, *rest = (text[:at] + new + text[at:]).split(_HOLE)
    pieces = (piece for pair in zip(holes, rest, strict=True) for piece in pair)
    return ("gpu.func", first.removeprefix("gpu.func"), *pieces, *spelling[len(head) :])


def _accesses(buffer: Value, target: TensorCoreTarget) -> Iterator[Operation]:
    """The ops that touch `buffer`, and those to which the pass moves a read to transpose it."""
    for access in buffer.users:
        yield access
        if access.is_a(READ):
            yield from transposers(access.result, target)


def _is_free(buffer: Value, span: tuple[int, int], target: TensorCoreTarget, order: Order) -> bool:
    """Whether all its accesses lie before the span, or all after it."""
    accesses = sorted(_accesses(buffer, target), key=order.__getitem__)
    if not accesses:
        return True
    start, end = _span(accesses[0], accesses, order)
    return end < span[0] or span[1] < start
