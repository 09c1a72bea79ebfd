"""Backward and forward slices: what a value depends on, and what depends on it."""

import difflib
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import listed
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import carried, definer_of, function_of, passed_values, values_of
from irkit.targets.common.records import Link, Member, Slice


class _Flow(NamedTuple):
    """`op` takes `source` and passes it on to `target`, if to anything."""

    source: Value
    op: Operation
    target: Value | None


class _Inward(NamedTuple):
    """An op as the source of a block argument."""

    op: Operation


Inputs = tuple[Operation | _Inward, ...]


def _function_around(value: Value) -> str:
    definer = definer_of(value)
    return definer.symbol or function_of(definer)


def find_value(root: Operation, name: str, function: str | None, line: int | None) -> Value:
    """The one value called `name`, among those that `function` and `line` leave."""
    name = name if name.startswith("%") else f"%{name}"
    values = [
        value
        for op in root.walk()
        for value in values_of(op)
        if line in (None, op.place.line)
        and (function is None or function.removeprefix("@") == _function_around(value))
    ]
    found = [
        value
        for value in values
        if name in (value.name, f"{value.name}#0", value.name.removesuffix("#0"))
    ]
    if len(found) == 1:
        return found[0]
    if found:
        lines = listed(f"line {definer_of(v).place.line} (@{_function_around(v)})" for v in found)
        raise IrkitError(
            f"{name} is defined on {lines}",
            help="choose one with --function or --line (in Python, function= or line=)",
        )
    where = (f" in @{function.removeprefix('@')}" if function else "") + (
        f" on line {line}" if line else ""
    )
    close = difflib.get_close_matches(name, {value.name for value in values})
    help = f"did you mean {listed(close, 'or')}?" if close else ""
    raise IrkitError(f"there is no value {name}{where}", help=help)


def _flows(op: Operation) -> Iterator[_Flow]:
    yield from (_Flow(operand, op, None) for operand in op.operands)
    parent = op.parent
    if op.has(Trait.LOOP):
        controls = op.operands[: len(op.operands) - len(op.results)]
        for target in (op.body.arguments[0], *op.results):
            yield from (_Flow(control, op, target) for control in controls)
        for initial, argument, result in carried(op):
            yield from (_Flow(initial, op, target) for target in (argument, result))
    elif op.successors and op.definition:
        for block, passed in zip(op.successors, passed_values(op), strict=True):
            yield from map(_Flow, passed, [op] * len(passed), block.arguments)
    elif op.next is None and parent and parent.has(Trait.LOOP):
        for operand, (_, argument, result) in zip(op.operands, carried(parent), strict=True):
            yield from (_Flow(operand, op, target) for target in (argument, result))
    else:
        targets = [*values_of(op), *(a for block in op.successors for a in block.arguments)]
        if op.next is None and parent and not op.results and not parent.has(Trait.ISOLATED):
            if len(op.operands) == len(parent.results) and not parent.is_a("scf.while"):
                yield from map(_Flow, op.operands, [op] * len(op.operands), parent.results)
            elif parent.results:
                targets = list(values_of(parent))
        yield from (_Flow(operand, op, target) for operand in op.operands for target in targets)


class _FlowSearch:
    def __init__(self) -> None:
        self.members: list[Member] = []
        self.numbers: dict[Operation, int] = {}

    def join(self, op: Operation, reason: str, via: int | None) -> int:
        if op not in self.numbers:
            self.numbers[op] = len(self.members)
            depth = 0 if via is None else self.members[via].depth + 1
            name = op.result.name if op.results else ""
            self.members.append(Member(op.name, op.place, name, reason, depth, via, via is None))
        return self.numbers[op]

    def links(self) -> list[Link]:
        return links_among(self.numbers, {op: inputs_of(op, op.operands) for op in self.numbers})

    def follow(self, start: Value, flows: dict[Value, list[_Flow]], backward: bool) -> None:
        seen = {start}
        queue = deque([(start, 0)])
        while queue:
            value, via = queue.popleft()
            definer = definer_of(value)
            if not definer.has(Trait.ISOLATED):
                via = self.join(definer, f"it defines {value}", via)
            for flow in flows.get(value, ()):
                reason = (
                    f"it passes {flow.source} on to {value}" if backward else f"it uses {value}"
                )
                number = self.join(flow.op, reason, via)
                other = flow.source if backward else flow.target
                if other and other not in seen:
                    seen.add(other)
                    queue.append((other, number))


Flows = dict[Value, list[_Flow]]


def _flows_around(
    start: Operation, is_followed: Callable[[Operation], bool]
) -> tuple[Flows, Flows]:
    """Within the function of `start`: what flows into each value, and out of it."""
    scope = next(op for op in (start, *start.ancestors()) if op.has(Trait.ISOLATED) or not op.block)
    into, out_of = defaultdict(list), defaultdict(list)
    for flow in (flow for op in filter(is_followed, scope.walk()) for flow in _flows(op)):
        out_of[flow.source].append(flow)
        if flow.target:
            into[flow.target].append(flow)
    return into, out_of


def slice_from(value: Value, direction: str) -> Slice:
    """Follows values through ops, loops and branches, but not through memory or calls."""
    into, out_of = _flows_around(start := definer_of(value), lambda op: True)
    found = _FlowSearch()
    found.join(start, f"it defines {value}", None)
    if direction != "forward":
        found.follow(value, into, backward=True)
    if direction != "backward":
        found.follow(value, out_of, backward=False)
    return Slice(value.name, direction, _function_around(value), found.members, found.links())


def slice_around(op: Operation) -> Slice:
    """What an op takes and gives. Of one that works in place, also the other users of its output.

    The scalar bodies of linalg ops are left out.
    """
    into, out_of = _flows_around(
        op, lambda each: not (each.parent and each.parent.has(Trait.STRUCTURED))
    )
    found = _FlowSearch()
    found.join(op, "it is the start", None)
    for operand in op.operands:
        found.follow(operand, into, backward=True)
    for output in op.results or op.operands[-1:]:
        found.follow(output, out_of, backward=False)
    name, links = op.result.name if op.results else op.name, found.links()
    if not op.results and op.operands:  # the buffer goes from each of its users to the next
        users = sorted(op.operands[-1].users, key=lambda user: user.place.offset)
        numbers = (found.numbers[user] for user in users if user in found.numbers)
        links += [Link(*pair) for pair in pairwise(numbers) if Link(*pair) not in links]
    return Slice(name, "both", function_of(op), found.members, links)


def inputs_of(op: Operation, operands: Iterable[Value]) -> Inputs:
    """The ops that feed `op`."""
    ends = [block.last for block in op.blocks() if block.last] if op.results else []
    return (*(operand.op or _Inward(definer_of(operand)) for operand in operands), *ends)


def links_among(numbers: dict[Operation, int], inputs: dict[Operation, Inputs]) -> list[Link]:
    links = []
    for op, number in numbers.items():
        for each in inputs[op]:
            source = each.op if isinstance(each, _Inward) else each
            if source in numbers:
                inward = source is not each and not source.has(Trait.ISOLATED)
                links.append(Link(numbers[source], number, inward))
    return list(dict.fromkeys(links))
