"""Chains for a pass that has no slices of its own: connected groups of candidate ops."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from irkit.analysis.reachability import search
from irkit.diagnostics.places import Place
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of, function_of
from irkit.targets.common.graph import Edge, Findings, Graph, Node, Roles, following, is_vector
from irkit.targets.common.records import Slice


class Groups(Graph):
    """Two `members` are tied if one uses a value of the other, or ends or fills its region.

    Only vectors count. The roots of a group are those of its members for which `is_root` holds,
    or else its first member.
    """

    def __init__(self, members: Sequence[Operation], is_root: Callable[[Operation], bool]) -> None:
        super().__init__()
        self._nodes = {op: Node.of(op) for op in members}
        self._tie_all()
        self._roots: dict[Operation, list[Operation]] = {}  # by member
        order = {op: number for number, op in enumerate(members)}
        for op, node in self._nodes.items():
            if op not in self._roots:
                group = sorted((n.op for n in search([node], following)), key=order.__getitem__)
                roots = list(filter(is_root, group)) or group[:1]
                self._roots.update(dict.fromkeys(group, roots))
                self._functions |= {root: root.symbol or function_of(root) for root in roots}
                for each, leader in search(map(self._nodes.__getitem__, roots), following).items():
                    each.led_by = leader

    def _tie_all(self) -> None:
        edges: dict[Operation, dict[Operation, Edge]] = {op: {} for op in self._nodes}

        def tie(op: Operation, other: Operation, reason: str, name: str) -> None:
            edges[op].setdefault(other, Edge(self._nodes[other], reason, name))

        for op in edges:
            for operand in filter(is_vector, op.operands):
                if (definer := definer_of(operand)) in edges:
                    tie(op, definer, "it defines {}", operand.name)
                    tie(definer, op, "it uses {}", operand.name)
            parent = op.parent
            if parent in edges and parent and (op.next is None or parent.is_a("vector.mask")):
                tie(op, parent, "it holds the `{}`", op.name)
                tie(parent, op, "it stands in the `{}`", parent.name)
        for op, node in self._nodes.items():
            self._connect(node, list(edges[op].values()))

    def chains(self) -> list[list[Operation]]:
        return list({roots[0]: roots for roots in self._roots.values()}.values())

    def reaching(self, ops: Iterable[Operation]) -> set[Operation]:
        return {self._roots[op][0] for op in ops}

    def path_to(self, op: Operation) -> tuple[Place, ...]:
        return tuple(reversed(dict.fromkeys(self._way_back(op))))

    def slice_of(self, roots: Sequence[Operation], roles: Roles, findings: Findings) -> Slice:
        members, links = self._search_from(roots[0], roles, findings)
        members = [replace(each, findings=tuple(dict.fromkeys(each.findings))) for each in members]
        return Slice(members[0].value, "chain", self._functions[roots[0]], members, links)
