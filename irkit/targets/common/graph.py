"""How a target ties ops into chains, noted down so that it outlives later changes to the IR."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from typing import NamedTuple

from irkit.analysis.reachability import search
from irkit.diagnostics.findings import PATH_ENDS, Finding, ShortPath
from irkit.diagnostics.places import Place
from irkit.ir.core import Operation, Value
from irkit.ir.types import VectorType
from irkit.targets.common.dataflow import Inputs, inputs_of, links_among
from irkit.targets.common.records import Link, Member, Slice

Roles = Mapping[Operation, str]
Findings = Mapping[Operation, Sequence[Finding]]
# With each name, or the end of the edge (0 or 1) whose value it is, so that nodes can share them.
_Reasons = tuple[tuple[str, str | int], ...]


class Edge(NamedTuple):
    """`to` joins the slice, for the `reason` with `name` put in its `{}`."""

    to: Node
    reason: str
    name: str = ""


@dataclass(slots=True, eq=False)
class Node:
    """An op as the graph has found it. Its edges lie in columns, at half the size of tuples."""

    op: Operation
    value: str = ""
    inputs: Inputs = ()
    after: tuple[Node, ...] = ()
    reasons: _Reasons = ()
    led_by: Node | None = None  # the next on the way to a root

    @classmethod
    def of(cls, op: Operation) -> Node:
        inputs = inputs_of(op, filter(is_vector, op.operands))
        return cls(op, op.result.name if op.results else "", inputs)


def is_vector(value: Value) -> bool:
    return isinstance(value.type, VectorType)


def following(node: Node) -> tuple[Node, ...]:
    return node.after


class Graph(ABC):
    def __init__(self) -> None:
        self._nodes: dict[Operation, Node] = {}
        self._functions: dict[Operation, str] = {}  # by root
        self._reasons: dict[_Reasons, _Reasons] = {}
        self._starts: dict[Node, tuple[int, tuple[Place, ...]]] = {}

    @abstractmethod
    def chains(self) -> list[list[Operation]]:
        """The roots of each chain."""

    @abstractmethod
    def reaching(self, ops: Iterable[Operation]) -> Container[Operation]:
        """Holds the first root of each chain that has one of `ops` in its slice."""

    @abstractmethod
    def path_to(self, op: Operation) -> tuple[Place, ...]:
        """From a root to `op`. Empty if that is in no chain."""

    @abstractmethod
    def slice_of(self, roots: Sequence[Operation], roles: Roles, findings: Findings) -> Slice: ...

    def __contains__(self, op: object) -> bool:
        return op in self._nodes

    def function_of(self, root: Operation) -> str:
        return self._functions[root]

    def short_path_to(self, op: Operation) -> ShortPath | None:
        """None unless `path_to` is long enough to leave something out."""
        end = [place for place, _ in islice(groupby(self._way_back(op)), PATH_ENDS)]
        length, start = self._start_of(self._nodes[op]) if len(end) == PATH_ENDS else (0, ())
        omitted = length - 2 * PATH_ENDS
        return ShortPath((*start, *reversed(end)), omitted) if omitted > 0 else None

    def _start_of(self, last: Node) -> tuple[int, tuple[Place, ...]]:
        """The length of the path to a node, and its first places. Each node is visited once."""
        unknown, node = [], last
        while node.led_by and node not in self._starts:
            unknown.append(node)
            node = node.led_by
        length, start = self._starts.get(node, (1, (node.op.place,)))
        for each in reversed(unknown):
            if each.op.place != node.op.place:
                length += 1
                start = (*start, each.op.place) if length <= PATH_ENDS else start
            self._starts[node := each] = length, start
        return length, start

    def _connect(self, node: Node, edges: Sequence[Edge]) -> None:
        if edges:
            node.after = tuple([edge.to for edge in edges])
            reasons = tuple(
                (reason, 0 if name == node.value else 1 if name == to.value else name)
                for to, reason, name in edges
            )
            node.reasons = self._reasons.setdefault(reasons, reasons)

    def _way_back(self, op: Operation) -> Iterator[Place]:
        node = self._nodes.get(op)
        while node:
            yield node.op.place
            node = node.led_by

    def _search_from(
        self, start: Operation, roles: Roles, findings: Findings
    ) -> tuple[list[Member], list[Link]]:
        members: list[Member] = []
        numbers: dict[Operation, int] = {}
        reasons = {start: "it is the root"}

        def noting_reasons(node: Node) -> tuple[Node, ...]:
            for other, (reason, end) in zip(node.after, node.reasons, strict=True):
                name = end if isinstance(end, str) else (node, other)[end].value
                reasons.setdefault(other.op, reason.format(name))
            return node.after

        for node, leader in search([self._nodes[start]], noting_reasons).items():
            if (op := node.op) not in numbers:
                via = numbers[leader.op] if leader else None
                numbers[op] = len(members)
                way = reasons[op], 0 if via is None else members[via].depth + 1, via
                marks = op in self._functions, roles.get(op, ""), tuple(findings.get(op, ()))
                members.append(Member(op.name, op.place, self._nodes[op].value, *way, *marks))
        return members, links_among(numbers, {op: self._nodes[op].inputs for op in numbers})
