"""The slices that `--convert-vector-to-gpu` grows from its roots (`getSliceContract`).

Upstream grows one slice for each root, and again for each member. Its rules are reachability in
one directed graph, so here one search from the blockers decides every root.

With `%d = contract %a, %b, %c`, `%e = math.erf %d` and a write of `%e`, the contract pulls in its
three reads and its user `%e`, which pulls in the write. `%e` is a blocker. Searching backwards from
it reaches the contract, so that root is blocked, and so is any other root that the search reaches.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, zip_longest

from irkit.analysis.reachability import components, search
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of, function_of
from irkit.ir.types import VectorType
from irkit.targets.common.graph import Edge, Findings, Graph, Node, Roles, following
from irkit.targets.common.records import Link, Member, Slice

_IN_BODY = "it has a vector operand, and stands in the body of {}"


def has_vector(values: Iterable[Value]) -> bool:
    for value in values:  # noqa: SIM110, a generator costs three times as much, on every edge
        if isinstance(value.type, VectorType):
            return True
    return False


def _pulled_in_by(op: Operation) -> Iterator[Value]:
    """The operands whose definers `op` pulls in."""
    for operand in op.operands if has_vector(op.results) else ():
        definer = definer_of(operand)
        simple = len(definer.regions) == 1 and len(definer.regions[0].blocks) == 1
        if has_vector(definer.results) and (
            operand.op or (simple and not definer.has(Trait.ISOLATED))
        ):
            yield operand


def _mask_of(op: Operation) -> Value | None:
    takes_mask = op.definition and "mask" in op.definition.operands.positions
    return op.optional("mask") if takes_mask else None


class ChainGraph(Graph):
    """Which op pulls which into a slice."""

    def __init__(self, roots: Sequence[Operation]) -> None:
        super().__init__()
        self.roots = roots
        self._functions = {root: function_of(root) for root in roots}
        # A second node for a loop entered from outside. Only that pulls in the ops of its body.
        self._bodies: dict[Operation, Node] = {}
        self._after_but_masks: dict[Node, tuple[Node, ...]] = {}
        starts = list(map(self._node, roots))
        found = search(starts, self._discover)
        self.ops = [node.op for node in found if self._nodes.get(node.op) is node]
        # Paths start at a contract where one leads there, and go round masks where they can.
        unmasked: dict[Node, Node | None] = {}
        for each in ([node for node in starts if node.op.name == "vector.contract"], starts):
            search(each, lambda node: self._after_but_masks.get(node, node.after), unmasked)
        self.only_in_masks = {op for op, node in self._nodes.items() if node not in unmasked}
        for node, leader in found.items():
            node.led_by = unmasked.get(node, leader)

    def _node(self, op: Operation) -> Node:
        if op not in self._nodes:
            self._nodes[op] = Node.of(op)
        return self._nodes[op]

    def _entered(self, ops: Iterable[Operation], reason: str, name: str) -> Iterator[Edge]:
        for op in ops:
            if has_vector(op.operands):
                is_loop = op.is_a("scf.for")
                node = self._bodies.setdefault(op, Node(op)) if is_loop else self._node(op)
                yield Edge(node, reason, name)

    def _users(self, values: Iterable[Value]) -> Iterator[Edge]:
        for value in values:
            yield from self._entered(reversed(value.users), "it uses {}", value.name)

    def _onward(self, op: Operation) -> Iterator[Edge]:
        if op.is_a("scf.for"):
            yield from self._users((*op.results, *op.body.arguments[1:]))
        elif has_vector(op.operands):
            yield from self._users(op.results)
            yield from self._entered(op.children(), _IN_BODY, op.name) if op.regions else ()

    def _discover(self, node: Node) -> tuple[Node, ...]:
        op = node.op
        if self._bodies.get(op) is node:
            inside = self._entered(op.children(), _IN_BODY, op.name)
            self._connect(node, [Edge(self._node(op), ""), *inside])
            return node.after
        operands = list(_pulled_in_by(op))
        edges = [Edge(self._node(definer_of(v)), "it defines {}", v.name) for v in operands]
        self._connect(node, [*edges, *self._onward(op)])
        if operands and (mask := _mask_of(op)) in operands:
            pairs = zip_longest(node.after, operands)
            self._after_but_masks[node] = tuple(other for other, via in pairs if via is not mask)
        return node.after

    def _preceding(self) -> Callable[[Node], list[Node]]:
        before = defaultdict(list)
        for node in chain(self._nodes.values(), self._bodies.values()):
            for other in node.after:
                before[other].append(node)
        return lambda node: before.get(node, [])

    def _reached(
        self, ops: Iterable[Operation], step: Callable[[Node], Iterable[Node]]
    ) -> set[Operation]:
        found = search(map(self._nodes.__getitem__, ops), step)
        return {node.op for node in found if self._nodes[node.op] is node}

    def reaching(self, ops: Iterable[Operation]) -> set[Operation]:
        """Whatever has one of `ops` in its slice."""
        ops = list(ops)
        return self._reached(ops, self._preceding()) if ops else set()

    def reached_from(self, roots: Iterable[Operation]) -> set[Operation]:
        return self._reached(roots, following)

    def chains(self) -> list[list[Operation]]:
        """The roots, grouped by those that have each other in their slices."""
        leaders = components(self._nodes.values(), following, self._preceding())
        groups: dict[Node, list[Operation]] = {}
        for root in self.roots:
            groups.setdefault(leaders[self._nodes[root]], []).append(root)
        return list(groups.values())

    def path_to(self, op: Operation) -> tuple[Place, ...]:
        return tuple(place for place, _ in groupby(self._way_back(op)))[::-1]

    def slice_of(self, roots: Sequence[Operation], roles: Roles, findings: Findings) -> Slice:
        start = next((root for root in roots if root.name == "vector.contract"), roots[0])
        members, links = self._search_from(start, roles, findings)
        members = _marked_once(members)
        links += _region_links(members, links)
        return Slice(members[0].value, "chain", self._functions[start], members, links)


def _region_links(members: list[Member], links: list[Link]) -> list[Link]:
    """An op may also join through a region or an induction variable, with no vector between."""
    joined, more = {frozenset(link[:2]) for link in links}, []
    for number, member in enumerate(members):
        if member.via is not None and frozenset((member.via, number)) not in joined:
            outer, inner = sorted((member.via, number), key=lambda n: members[n].place.offset)
            more.append(Link(outer, inner, inward=True))
    return more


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
