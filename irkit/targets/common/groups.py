"""Chains for a pass that has no slices of its own: connected groups of candidate ops."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of, function_of
from irkit.ir.types import VectorType
from irkit.targets.common.dataflow import inputs_of, links_among
from irkit.targets.common.reach import search
from irkit.targets.common.records import Member, Slice


def _is_vector(value: Value) -> bool:
    return isinstance(value.type, VectorType)


class Groups:
    """Two `members` are tied if one uses a value of the other, or ends or fills its region.

    Only values for which `ties` holds count. The roots of a group are those of its members for
    which `is_root` holds, or else its first member.
    """

    def __init__(
        self,
        members: Sequence[Operation],
        is_root: Callable[[Operation], bool],
        ties: Callable[[Value], bool] = _is_vector,
    ) -> None:
        self.ops = members
        self._edges: dict[Operation, dict[Operation, str]] = {op: {} for op in members}
        self._inputs = {op: inputs_of(op, filter(ties, op.operands)) for op in members}
        self._values = {op: op.result.name for op in members if op.results}
        self._functions = {op: op.symbol or function_of(op) for op in members}
        for op in members:
            self._tie(op, ties)
        self._led_by: dict[Operation, Operation | None] = {}
        self._roots: dict[Operation, list[Operation]] = {}  # by member
        order = {op: number for number, op in enumerate(members)}
        for op in members:
            if op not in self._roots:
                group = sorted(search([op], self._edges.__getitem__), key=order.__getitem__)
                roots = list(filter(is_root, group)) or group[:1]
                self._roots.update(dict.fromkeys(group, roots))
                search(roots, self._edges.__getitem__, self._led_by)

    def _tie(self, op: Operation, ties: Callable[[Value], bool]) -> None:
        edges = self._edges
        for operand in filter(ties, op.operands):
            if (definer := definer_of(operand)) in edges:
                edges[op].setdefault(definer, f"it defines {operand}")
                edges[definer].setdefault(op, f"it uses {operand}")
        parent = op.parent
        if parent in edges and parent and (op.next is None or parent.is_a("vector.mask")):
            edges[op].setdefault(parent, f"it holds the `{op.name}`")
            edges[parent].setdefault(op, f"it stands in the `{parent.name}`")

    def __contains__(self, op: object) -> bool:
        return op in self._edges

    def chains(self) -> list[list[Operation]]:
        return list({roots[0]: roots for roots in self._roots.values()}.values())

    def reaching(self, ops: Iterable[Operation]) -> set[Operation]:
        """The first root of each group that holds one of `ops`."""
        return {self._roots[op][0] for op in ops}

    def function_of(self, root: Operation) -> str:
        return self._functions[root]

    def path_to(self, op: Operation) -> tuple[Place, ...]:
        places: dict[Place, None] = {}
        node = op if op in self else None
        while node:
            places[node.place] = None
            node = self._led_by[node]
        return tuple(reversed(places))

    def slice_of(
        self,
        roots: Sequence[Operation],
        roles: Mapping[Operation, str],
        findings: Mapping[Operation, Sequence[Finding]],
    ) -> Slice:
        found = search(roots[:1], self._edges.__getitem__)
        numbers = {op: number for number, op in enumerate(found)}
        members = list(self._members(found, numbers, set(roots), roles, findings))
        links = links_among(numbers, self._inputs)
        return Slice(members[0].value, "chain", self._functions[roots[0]], members, links)

    def _members(
        self,
        found: Mapping[Operation, Operation | None],
        numbers: Mapping[Operation, int],
        roots: set[Operation],
        roles: Mapping[Operation, str],
        findings: Mapping[Operation, Sequence[Finding]],
    ) -> Iterator[Member]:
        depths: dict[Operation | None, int] = {None: -1}
        for op, leader in found.items():
            depths[op] = depths[leader] + 1
            yield Member(
                op.name,
                op.place,
                self._values.get(op, ""),
                self._edges[leader][op] if leader else "it is the root",
                depths[op],
                numbers[leader] if leader else None,
                op in roots,
                roles.get(op, ""),
                tuple(dict.fromkeys(findings.get(op, ()))),
            )
