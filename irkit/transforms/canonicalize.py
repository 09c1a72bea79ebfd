"""`--canonicalize`, as far as it folds ops and simplifies `scf` loops and branches."""

from collections.abc import Callable, Sequence

from irkit.analysis.reachability import search
from irkit.dialects.constants import integer_of
from irkit.dialects.scf import ForLoop
from irkit.ir.attributes import integers
from irkit.ir.core import Block, Operation, Value
from irkit.ir.structure import definer_of, innermost_first
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.pattern import Rule
from irkit.rewrite.regions import Channel, channels, drop_channels
from irkit.rewrite.rewriter import Rewriter

_TIDY = Rule("TidyControlFlow", "An scf op needs less than it has.", "the canonicalizer")
_STRUCTURED = ("scf.for", "scf.if", "scf.while", "scf.index_switch")


def canonicalize(edit: Rewriter) -> None:
    changed = True
    while changed:
        run_greedily(edit, [])
        changed = False
        for op in list(innermost_first(edit.root)):
            if op.block and op.is_a(*_STRUCTURED):
                edit.begin(_TIDY, op)
                changed |= any(rule(op, edit) for rule in _RULES)


def _is_inside(value: Value, op: Operation) -> bool:
    definer = definer_of(value)
    return definer is op or op in definer.ancestors()


def _replace_uses(old: Value, new: Value, edit: Rewriter) -> bool:
    used = bool(old.uses)
    edit.replace_uses(old, new)
    return used


def _forward_constant_channels(op: Operation, edit: Rewriter) -> bool:
    """What can only ever be one value from outside is that value."""
    passed = {value: each.passed for each in channels(op) for value in each.receivers}
    changed = False
    for value in passed:
        origins = [v for v in search([value], lambda v: passed.get(v, ())) if v not in passed]
        if len(origins) == 1 and not _is_inside(origins[0], op):
            changed |= _replace_uses(value, origins[0], edit)
    return changed


def _merge_equal_channels(op: Operation, edit: Rewriter) -> bool:
    first: dict[object, Channel] = {}
    changed = False
    for channel in channels(op):
        earlier = first.setdefault((channel.receivers[0].owner, channel.passed), channel)
        if earlier is not channel:
            for old, new in zip(channel.receivers, earlier.receivers, strict=True):
                changed |= _replace_uses(old, new, edit)
    return changed


def _drop_unused_channels(op: Operation, edit: Rewriter) -> bool:
    unused = [each for each in channels(op) if not any(value.uses for value in each.receivers)]
    if unused:
        drop_channels(op, unused, edit)
    return bool(unused)


def _splice(block: Block, before: Operation, edit: Rewriter) -> tuple[Value, ...]:
    """Move the ops of `block` away. Returns what it yielded."""
    for inner in list(block)[:-1]:
        edit.move(inner, before)
    return block.terminator.operands


def _inline(op: Operation, blocks: Sequence[Block], edit: Rewriter) -> bool:
    edit.replace(op, _splice(blocks[0], op, edit) if blocks else ())
    return True


def _inline_known_branch(op: Operation, edit: Rewriter) -> bool:
    if not op.is_a("scf.if", "scf.index_switch") or (key := integer_of(op.operands[0])) is None:
        return False
    if op.name == "scf.if":
        return _inline(op, op.regions[0 if key else 1].blocks, edit)
    cases = integers(op.attrs["cases"])
    return _inline(op, op.regions[1 + cases.index(key) if key in cases else 0].blocks, edit)


def _inline_short_loop(op: Operation, edit: Rewriter) -> bool:
    if not (loop := ForLoop.of(op)):
        return False
    lower, upper, step = map(integer_of, loop.bounds)
    span = None if lower is None or upper is None else upper - lower
    if loop.bounds[0] is loop.bounds[1] or (span is not None and span <= 0):
        edit.replace(op, loop.inits)
        return True
    if span is None or step is None or step < span:
        return False
    for argument, value in zip(op.body.arguments, (loop.bounds[0], *loop.inits), strict=True):
        edit.replace_uses(argument, value)
    return _inline(op, [op.body], edit)


def _select_outside_values(op: Operation, edit: Rewriter) -> bool:
    """An `scf.if` that only chooses between values from outside is an `arith.select`."""
    changed = False
    for channel in channels(op) if op.name == "scf.if" else ():
        (result,) = channel.receivers
        if result.uses and not any(_is_inside(value, op) for value in channel.passed):
            select = Operation("arith.select", (op.operands[0], *channel.passed), [result.type])
            changed |= _replace_uses(result, edit.insert(select).result, edit)
    return changed


def _join_ifs(op: Operation, edit: Rewriter) -> bool:
    """Two `scf.if` in a row on one condition are one."""
    first = op.previous
    if not (first and first.is_a("scf.if") and op.name == "scf.if"):
        return False
    if first.operands != op.operands:
        return False
    for region, later in zip(first.regions, op.regions, strict=True):
        if not later.blocks:
            continue
        if not region.blocks:
            edit.set(region, "blocks", later.blocks)
            edit.set(later.blocks[0], "region", region)
            edit.set(later, "blocks", ())
            continue
        end = region.blocks[0].terminator
        there = dict(zip(first.results, end.operands, strict=True))
        for inner in (each for top in later.blocks[0] for each in (top, *top.walk())):
            edit.update(inner, [there.get(value, value) for value in inner.operands])
        edit.update(end, end.operands + _splice(later.blocks[0], end, edit))
    for result in op.results:
        edit.set(result, "owner", first)
    edit.update(first, first.operands, results=first.results + op.results)
    edit.erase(op)
    return True


def _inline_repeated_condition(op: Operation, edit: Rewriter) -> bool:
    """Within an `scf.if`, its condition is known."""
    inner = op
    for outer in op.ancestors() if op.name == "scf.if" else ():
        if outer.is_a("scf.if") and outer.operands == op.operands and inner.block:
            return _inline(op, op.regions[outer.regions.index(inner.block.region)].blocks, edit)
        inner = outer
    return False


_RULES: tuple[Callable[[Operation, Rewriter], bool], ...] = (
    _inline_known_branch,
    _inline_short_loop,
    _inline_repeated_condition,
    _join_ifs,
    _forward_constant_channels,
    _select_outside_values,
    _merge_equal_channels,
    _drop_unused_channels,
)
