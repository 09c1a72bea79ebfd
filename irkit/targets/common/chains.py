"""The slices that `--convert-vector-to-gpu` grows from its roots (`getSliceContract`).

Upstream grows one slice for each root, and again for each member. Its rules are reachability in
one directed graph, so here one search from the blockers decides every root.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of, function_of
from irkit.ir.types import VectorType
from irkit.targets.common.dataflow import inputs_of, links_among
from irkit.targets.common.reach import components, search
from irkit.targets.common.records import Link, Member, Slice


class _Body(NamedTuple):
    """A loop entered from outside. Only then does it pull in the ops of its body."""

    loop: Operation


Node = Operation | _Body


class _Edge(NamedTuple):
    node: Node
    reason: str
    value: str = ""
    is_mask: bool = False


def _vectors(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if isinstance(value.type, VectorType)]


def has_vector(values: Iterable[Value]) -> bool:
    for value in values:  # noqa: SIM110, a generator costs three times as much, on every edge
        if isinstance(value.type, VectorType):
            return True
    return False


def _op_of(node: Node) -> Operation:
    return node.loop if isinstance(node, _Body) else node


def _entered(op: Operation, reason: str, value: str = "") -> Iterator[_Edge]:
    if has_vector(op.operands):
        yield _Edge(_Body(op) if op.is_a("scf.for") else op, reason, value)


def _users(values: Iterable[Value]) -> Iterator[_Edge]:
    for value in values:
        for user in reversed(value.users):
            yield from _entered(user, "it uses {}", value.name)


def _inside(op: Operation) -> Iterator[_Edge]:
    for child in op.children():
        yield from _entered(child, "it has a vector operand, and stands in the body of {}", op.name)


def _producers(op: Operation) -> Iterator[_Edge]:
    takes_mask = op.definition and "mask" in op.definition.operands.positions
    mask = op.optional("mask") if takes_mask else None
    for operand in op.operands:
        definer = definer_of(operand)
        simple = len(definer.regions) == 1 and len(definer.regions[0].blocks) == 1
        if has_vector(definer.results) and (
            operand.op or (simple and not definer.has(Trait.ISOLATED))
        ):
            yield _Edge(definer, "it defines {}", operand.name, operand is mask)


def _edges(node: Node) -> Iterator[_Edge]:
    if isinstance(node, _Body):
        yield _Edge(node.loop, "")
        yield from _inside(node.loop)
        return
    if has_vector(node.results):
        yield from _producers(node)
    if node.is_a("scf.for"):
        yield from _users((*node.results, *node.body.arguments[1:]))
    elif has_vector(node.operands):
        yield from _users(node.results)
        yield from _inside(node)


class ChainGraph:
    """Which op pulls which into a slice. It keeps its answers when the IR changes afterwards."""

    def __init__(self, roots: Sequence[Operation]) -> None:
        self.roots = roots
        self._edges: dict[Node, list[_Edge]] = {}
        self._before: dict[Node, list[Node]] = {}
        nodes = search(list[Node](roots), self._discover)
        self.ops = [node for node in nodes if isinstance(node, Operation)]
        self._root_set = set(roots)
        self._inputs = {op: inputs_of(op, _vectors(op.operands)) for op in self.ops}
        self._values = {op: op.result.name for op in self.ops if op.results}
        self._functions = {root: function_of(root) for root in roots}
        # Paths start at a contract where one leads there, and go round masks where they can.
        self._led_by: dict[Node, Node | None] = {}
        contracts = [root for root in roots if root.name == "vector.contract"]
        for starts in (contracts, roots):
            search(starts, self._after_but_masks, self._led_by)
        self.only_in_masks = {op for op in self.ops if op not in self._led_by}
        for node, leader in nodes.items():
            self._led_by.setdefault(node, leader)

    def _discover(self, node: Node) -> Iterator[Node]:
        self._edges[node] = list(_edges(node))
        for edge in self._edges[node]:
            self._before.setdefault(edge.node, []).append(node)
        return self._after(node)

    def _after(self, node: Node) -> Iterator[Node]:
        return (edge.node for edge in self._edges[node])

    def _after_but_masks(self, node: Node) -> Iterator[Node]:
        return (edge.node for edge in self._edges[node] if not edge.is_mask)

    def _preceding(self, node: Node) -> list[Node]:
        return self._before.get(node, [])

    def __contains__(self, op: object) -> bool:
        return op in self._edges

    def reaching(self, ops: Iterable[Operation]) -> Mapping[Node, object]:
        """Whatever has one of `ops` in its slice."""
        return search(ops, self._preceding)

    def reached_from(self, roots: Iterable[Operation]) -> Mapping[Node, object]:
        return search(roots, self._after)

    def chains(self) -> list[list[Operation]]:
        """The roots, grouped by those that have each other in their slices."""
        leaders = components(self._edges, self._after, self._preceding)
        groups: dict[Node, list[Operation]] = {}
        for root in self.roots:
            groups.setdefault(leaders[root], []).append(root)
        return list(groups.values())

    def function_of(self, root: Operation) -> str:
        return self._functions[root]

    def path_to(self, op: Operation) -> tuple[Place, ...]:
        places: list[Place] = []
        node: Node | None = op if op in self else None
        while node:
            if _op_of(node).place not in places[-1:]:
                places.append(_op_of(node).place)
            node = self._led_by[node]
        return tuple(reversed(places))

    def slice_of(
        self,
        roots: Sequence[Operation],
        roles: Mapping[Operation, str],
        findings: Mapping[Operation, Sequence[Finding]],
    ) -> Slice:
        start = next((root for root in roots if root.name == "vector.contract"), roots[0])
        members: list[Member] = []
        numbers: dict[Operation, int] = {}
        reasons = {start: "it is the root"}

        def after(node: Node) -> Iterator[Node]:
            for edge in self._edges[node]:
                reasons.setdefault(_op_of(edge.node), edge.reason.format(edge.value))
                yield edge.node

        starts: list[Node] = [start]
        for node, leader in search(starts, after).items():
            if (op := _op_of(node)) not in numbers:
                via = None if leader is None else numbers[_op_of(leader)]
                numbers[op] = len(members)
                members.append(
                    Member(
                        op.name,
                        op.place,
                        self._values.get(op, ""),
                        reasons[op],
                        0 if via is None else members[via].depth + 1,
                        via,
                        op in self._root_set,
                        roles.get(op, ""),
                        tuple(findings.get(op, ())),
                    )
                )
        members, links = _marked_once(members), self._links(members, numbers)
        return Slice(members[0].value, "chain", self._functions[start], members, links)

    def _links(self, members: list[Member], numbers: dict[Operation, int]) -> list[Link]:
        links = links_among(numbers, self._inputs)
        joined = {frozenset(link[:2]) for link in links}
        # An op may also join through a region or an induction variable, with no vector between.
        for number, member in enumerate(members):
            if member.via is not None and frozenset((member.via, number)) not in joined:
                outer, inner = sorted((member.via, number), key=lambda n: members[n].place.offset)
                links.append(Link(outer, inner, inward=True))
        return links


def _marked_once(members: list[Member]) -> list[Member]:
    """Several ops can share a finding. The one that it names keeps it, or else the first."""
    keepers: dict[Finding, Member] = {}
    for member in members:
        for finding in member.findings:
            if finding not in keepers or (member.op, member.place) == (finding.op, finding.place):
                keepers[finding] = member

    def with_own(member: Member) -> Member:
        own = tuple(finding for finding in member.findings if keepers[finding] is member)
        return member if own == member.findings else replace(member, findings=own)

    return list(map(with_own, members))
