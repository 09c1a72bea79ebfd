"""What the rules about later lowerings share: the IR that is left, and the command to show."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property

from irkit.analysis.reachability import search
from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Backend, Finding, Reason
from irkit.diagnostics.words import listed
from irkit.dialects.scf import ForLoop
from irkit.ir.core import Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import definer_of, function_of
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
_FOLD_FLAG = "--test-fold-arith-extf-into-vector-contract-patterns"

Node = Operation | Value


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
        self.root, self._whole = edit.root, whole or edit.root
        self.settings = settings
        self._changes = edit.changes
        self._report = report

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

    def beside(self, converted: Iterable[Operation]) -> list[Operation]:
        """The ops of each function that holds one of `converted`."""
        functions = set(map(function_of, converted))
        return [op for op in self.ops if function_of(op) in functions]

    @cached_property
    def _origins(self) -> Mapping[Operation, Operation]:
        converting = (change for change in self._changes if change.phase != "prepare")
        return {op: change.op for change in converting for op in change.inserted}

    def origin(self, op: Operation) -> Operation:
        """The op that the conversion made `op` from; `op` itself if it was there before."""
        return self._origins.get(op, op)

    @cached_property
    def reading(self) -> str:
        """The flags, each with a space after it, that mlir-opt needs to read this input at all."""
        split = len(chunk_spans(self.root.place.source.text)) > 1
        foreign = any(op.definition is None and _is_quoted(op) for op in self._whole.walk())
        return ("--split-input-file " if split else "") + (
            "--allow-unregistered-dialect " if foreign else ""
        )

    def starting_with(self, flag: str) -> str:
        """The flags that take the user's IR through the pass `flag`."""
        fold = f"{_FOLD_FLAG} " if FOLD_EXT in self.settings.options else ""
        return self.reading + fold + flag

    def add(
        self,
        op: Operation,
        reason: Reason,
        backend: Backend,
        cause: Hashable = None,
        ahead: bool = False,
    ) -> None:
        origin, reason = self.origin(op), replace(reason, backend=backend)
        if ahead:
            self._report.add_ahead(origin, Finding.of(reason, origin.place))
        else:
            self._report.add(origin, reason, cause)

    def admit(self, ops: Iterable[Operation], backend: Callable[[Operation], Backend]) -> None:
        """Say, if a backend was asked for, that its rules do not cover `ops`."""
        if self.settings.backend and (others := list(ops)):
            names = listed(dict.fromkeys(f"`{op.name}`" for op in others), "or", most=4)
            message = f"irkit does not check what {self.settings.backend} makes of {names}"
            self.add(others[0], Reason(OP_NOT_FOLLOWED, message), backend(others[0]))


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
