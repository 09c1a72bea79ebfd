"""What the rules about later lowerings share: the IR that is left, and the command to show."""

from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from irkit.analysis.calls import Calls
from irkit.analysis.hosts import HostCode
from irkit.analysis.launches import Blocks
from irkit.analysis.reachability import search
from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Backend, Finding, Reason
from irkit.diagnostics.words import listed
from irkit.dialects.hardware import NamedTarget, targets_around
from irkit.dialects.scf import ForLoop
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.attributes import DYNAMIC, integers
from irkit.ir.core import Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import definer_of, scope_of
from irkit.ir.types import VectorType
from irkit.rewrite.rewriter import Rewriter
from irkit.settings import FOLD_EXT, Settings
from irkit.syntax.text import chunk_spans
from irkit.targets.common.reporting import ReportBuilder

OP_NOT_FOLLOWED = declare(
    "op-not-followed",
    "note",
    "may need more passes",
    "Run the command. If it stops at one of these ops, lower that op first.",
)
OP_NOT_LOWERED = declare(
    "op-not-lowered",
    "downstream",
    "upstream has no lowering for this",
    "Write it with scalar loads, stores and arithmetic, or lower it with a pass of your own.",
)
_FOLD_FLAG = "--test-fold-arith-extf-into-vector-contract-patterns"

Node = Operation | Value


class Chunk(NamedTuple):
    """What one command builds: the file, or one of its `// -----` chunks."""

    lines: tuple[int, int] | None
    ops: list[Operation]
    names: set[str]  # of those ops, and of their dialects
    reading: str  # the flag that mlir-opt needs to read it at all, if any

    def flag_for(self, names: str, flag: str) -> str:
        """`flag`, if the chunk has one of these ops or dialects."""
        return "" if self.names.isdisjoint(names.split()) else flag

    def backend(self, name: str | None, *flags: str) -> Backend:
        schedule = self.flag_for("transform", "--test-transform-dialect-erase-schedule")
        return Backend(name, " ".join(filter(None, (self.reading, schedule, *flags))), self.lines)


class BackendContext:
    """The IR after a pass, as the next one sees it, and where to report what goes wrong there."""

    def __init__(
        self,
        edit: Rewriter,
        settings: Settings,
        report: ReportBuilder,
        whole: Operation | None = None,
    ) -> None:
        """`whole` is the module, if `edit` holds only some of its functions."""
        self.root, self.whole = edit.root, whole or edit.root
        self.settings = settings
        self._changes = edit.changes
        self._report = report
        self._blocks: dict[Operation, Blocks] = {}

    def wants(self, backend: str) -> bool:
        asked = self.settings.backend
        return asked == backend if asked else self.settings.looks_ahead

    @property
    def has_output(self) -> bool:
        """False if the pass itself fails. The IR may then be converted halfway."""
        return all(finding.kind != "failure" for finding in self._report.findings)

    @cached_property
    def ops(self) -> list[Operation]:
        """The ops that outlive `--canonicalize`, in the order of the text."""
        ops = list(self.root.walk())
        live = search(list[Node](op for op in ops if _is_observed(op)), _needs)
        return [op for op in ops if op in live]

    @cached_property
    def _origins(self) -> Mapping[Operation, Operation]:
        converting = (change for change in self._changes if change.phase != "prepare")
        return {op: change.op for change in converting for op in change.inserted}

    def origin(self, op: Operation) -> Operation:
        """The op that the conversion made `op` from; `op` itself if it was there before."""
        return self._origins.get(op, op)

    @cached_property
    def calls(self) -> Calls:
        return Calls(self.whole)

    def blocks_of(self, op: Operation) -> Blocks:
        if (function := scope_of(op)) not in self._blocks:
            self._blocks[function] = Blocks(function, self.calls)
        return self._blocks[function]

    @cached_property
    def hosts(self) -> HostCode:
        return HostCode(self.whole, self.calls)

    @cached_property
    def _chunks(self) -> dict[int, Chunk]:
        """By the offset at which each starts."""
        source = self.root.place.source
        spans, chunks = chunk_spans(source.text), {}
        for start, end in spans:
            lines = (source.line_of(start), source.line_of(end - 1)) if spans[1:] else None
            chunks[start] = Chunk(lines, [], set(), "")
        starts = list(chunks)

        def start_of(op: Operation) -> int:
            return starts[bisect_right(starts, op.place.offset) - 1]

        for op in self.ops:
            chunks[start_of(op)].ops.append(op)
            chunks[start_of(op)].names.update((op.name, op.name.partition(".")[0]))
        for op in self.whole.walk():
            if op.definition is None and _is_quoted(op):
                start = start_of(op)
                chunks[start] = chunks[start]._replace(reading="--allow-unregistered-dialect")
            elif op.name == "gpu.launch":
                chunks[start_of(op)].names.add(op.name)
        return chunks

    @cached_property
    def _starts(self) -> list[int]:
        return list(self._chunks)

    def chunk_of(self, op: Operation) -> Chunk:
        return self._chunks[self._starts[bisect_right(self._starts, op.place.offset) - 1]]

    def chunks_with(self, ops: Iterable[Operation]) -> list[Chunk]:
        return list({chunk.lines: chunk for chunk in map(self.chunk_of, ops)}.values())

    @cached_property
    def _names_targets(self) -> bool:
        return ".target" in self.root.place.source.text

    def named(self, op: Operation, backend: str) -> NamedTarget | None:
        """The target of that backend which the file names for `op`."""
        around = targets_around(op) if self._names_targets else ()
        return next((each for each in around if each.backend == backend), None)

    def bound_for(self, backend: str, ops: Sequence[Operation]) -> Sequence[Operation]:
        """Those of `ops` that may go on to `backend`, by the flag or else by the file."""
        if not (self.wants(backend) and self.has_output):
            return ()
        if self.settings.backend or not self._names_targets:
            return ops
        return [op for op in ops if self.named(op, backend) or not targets_around(op)]

    def is_chosen(self, backend: str, op: Operation) -> bool:
        return self.settings.backend == backend or bool(self.named(op, backend))

    def through(self, flag: str) -> str:
        """The flags that take the user's IR through the pass `flag`."""
        return f"{_FOLD_FLAG} {flag}" if FOLD_EXT in self.settings.options else flag

    def add(
        self,
        op: Operation,
        reason: Reason,
        backend: Backend | None,
        cause: Hashable = None,
        ahead: bool = False,
    ) -> None:
        if backend and backend.name and self.named(op, backend.name):
            backend = backend._replace(counts=True)
        origin, reason = self.origin(op), replace(reason, backend=backend)
        if ahead:
            self._report.add_ahead(origin, Finding.of(reason, origin.place))
        else:
            self._report.add(origin, reason, cause)

    def note(self, op: Operation, reason: Reason) -> None:
        """Shown only by `--all`."""
        self._report.note(self.origin(op), reason)

    def offer(self, build: Backend) -> None:
        """Give the report its command, if it is about this backend."""
        if self.settings.backend == build.name:
            self._report.builds.append(build)

    def admit(self, ops: Iterable[Operation], backend: Backend) -> None:
        """Say, if a backend was asked for, that its rules do not cover `ops`."""
        if self.settings.backend and (others := list(ops)):
            names = listed(dict.fromkeys(f"`{op.name}`" for op in others), "or", most=4)
            message = f"irkit does not check what {self.settings.backend} makes of {names}"
            self.add(others[0], Reason(OP_NOT_FOLLOWED, message), backend)


def llvm_lowers(op: Operation) -> bool | None:
    """Whether the usual passes take a `vector` or `math` op to LLVM; None if that is not known.

    LLVM holds a vector of several dimensions as an array of rows, which few ops can take.
    """
    types = (value.type for value in (*op.operands, *op.results))
    rank = max((type.rank for type in types if isinstance(type, VectorType)), default=0)
    if op.is_a("vector.extract", "vector.insert"):
        return DYNAMIC not in integers(op.attrs["static_position"])[: max(rank - 1, 0)]
    if op.is_a("vector.load", "vector.store", "vector.maskedload", "vector.maskedstore"):
        return rank <= 1
    if op.is_a("vector.mask"):
        return Transfer.of(masked_op(op)) is not None or None
    is_known = op.definition and op.name.startswith(("vector.", "math.")) and op.name != "math.erf"
    return is_known or None


def _is_quoted(op: Operation) -> bool:
    return op.place.source.text.startswith('"', op.place.offset)


def _is_observed(op: Operation) -> bool:
    if op.has(Trait.TERMINATOR):
        return bool(op.operands) and not (op.parent and op.parent.is_a("scf.for"))
    return effect_of(op) in (Effect.WRITE, Effect.UNKNOWN)


def _needed(value: Value) -> Node:
    """Only a loop tells its values apart. Any other op stands for them, which halves the search."""
    definer = definer_of(value)
    return value if definer.is_a("scf.for") else definer


def _needs(node: Node) -> Iterator[Node]:
    """A loop needs only those of its carried values that something else needs."""
    if isinstance(node, Operation):
        yield from map(_needed, ForLoop(node).bounds if node.is_a("scf.for") else node.operands)
        yield from filter(None, [node.parent])
        return
    yield (loop := definer_of(node))
    if loop.is_a("scf.for"):
        values = loop.results if node.op else loop.body.arguments[1:]
        if node in values:
            position = values.index(node)
            yield from (ForLoop(loop).inits[position], loop.body.terminator.operands[position])
