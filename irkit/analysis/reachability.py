"""Searches on directed graphs, all in linear time and without recursion."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

N = TypeVar("N", bound=Hashable)


def search(
    starts: Iterable[N],
    following: Callable[[N], Iterable[N]],
    found: dict[N, N | None] | None = None,
) -> dict[N, N | None]:
    """Each node reached, nearest first, with the node that led to it. Goes on from `found`."""
    found = {} if found is None else found
    queue = [start for start in starts if start not in found]
    found.update(dict.fromkeys(queue))
    for node in queue:
        for other in following(node):
            if other not in found:
                found[other] = node
                queue.append(other)
    return found


def _postorder(nodes: Iterable[N], following: Callable[[N], Iterable[N]]) -> list[N]:
    seen: set[N] = set()
    finished = []
    for start in nodes:
        stack = [] if start in seen else [(start, iter(following(start)))]
        seen.add(start)
        while stack:
            for other in stack[-1][1]:
                if other not in seen:
                    seen.add(other)
                    stack.append((other, iter(following(other))))
                    break
            else:
                finished.append(stack.pop()[0])
    return finished


def components(
    nodes: Iterable[N], following: Callable[[N], Iterable[N]], preceding: Callable[[N], Iterable[N]]
) -> dict[N, N]:
    """For each node, one node that stands for all those that it reaches and is reached by."""
    leaders: dict[N, N] = {}
    for leader in reversed(_postorder(nodes, following)):
        if leader not in leaders:
            group = search([leader], lambda node: (n for n in preceding(node) if n not in leaders))
            leaders.update(dict.fromkeys(group, leader))
    return leaders
