"""Which value a `%name` means while the text is read, and whether it may be used there."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import count
from irkit.ir.base import Type
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of, reachable_blocks


class Use(NamedTuple):
    op: Operation
    operand: int
    name: str
    type: Type | None
    place: Callable[[], Place]


@dataclass(slots=True)
class _Frame:
    region: Region
    visible: dict[str, Sequence[Value]]
    # What each name defined here meant before.
    hidden: dict[str, Sequence[Value] | None] = field(default_factory=dict)
    waiting: list[Use] = field(default_factory=list)


class Scopes:
    def __init__(self) -> None:
        self._frames: list[_Frame] = []
        self._guessed: set[Value] = set()

    def enter(self, region: Region) -> None:
        isolated = not self._frames or region.parent.has(Trait.ISOLATED)
        self._frames.append(_Frame(region, {} if isolated else self._frames[-1].visible))

    def share_arguments(self, region: Region) -> None:
        """Enter a scope, around an op's later regions, that has the arguments of `region`."""
        self.enter(region)
        for value in region.blocks[0].arguments:
            self.define(value.name, [value], region.parent.place, guessed=False)

    def leave(self) -> None:
        frame = self._frames[-1]
        outer = self._frames[-2] if len(self._frames) > 1 else None
        for use in frame.waiting:
            if use.name.partition("#")[0] in frame.hidden:
                self._resolve_late(use, frame.region)
            elif outer and outer.visible is frame.visible:
                outer.waiting.append(use)
            else:
                raise self._undefined(use)
        _check_dominance(frame.region)
        for name, before in frame.hidden.items():
            if before is None:
                del frame.visible[name]
            else:
                frame.visible[name] = before
        self._frames.pop()

    def define(self, name: str, values: Sequence[Value], place: Place, guessed: bool) -> None:
        frame = self._frames[-1]
        before = frame.visible.get(name)
        if before is not None and not self._may_shadow(name):
            first = definer_of(before[0]).place.line
            raise IrkitError(f"{name} is already defined, on line {first}", place, "rename one")
        frame.hidden[name] = before
        frame.visible[name] = values
        for number, value in enumerate(values):
            value.name = name if len(values) == 1 else f"{name}#{number}"
        if guessed:
            self._guessed.update(values)

    def _may_shadow(self, name: str) -> bool:
        """An opaque op may be isolated from above, for all that irkit knows."""
        for frame in reversed(self._frames):
            if name in frame.hidden:
                return False
            if frame.region.parent.definition is None:
                break
        return True

    def find(self, name: str) -> Value | None:
        visible = self._frames[-1].visible
        if values := visible.get(name):
            return values[0]
        group, _, number = name.partition("#")
        values = visible.get(group, ())
        return (
            values[int(number)]
            if values and len(number) < 9 and int(number) < len(values)
            else None
        )

    def wait(self, use: Use) -> None:
        """Note a use of a name that a later block may still define."""
        self._frames[-1].waiting.append(use)

    def check(self, value: Value, use: Use) -> None:
        if use.type is None:
            return
        if value in self._guessed:
            self._guessed.remove(value)
            value.type = use.type
        if value.type != use.type:
            line = definer_of(value).place.line
            message = (
                f"{use.name} is used as {use.type}, but line {line} gives it the type {value.type}"
            )
            raise IrkitError(message, use.place())

    def is_settled(self, value: Value, type: Type | None) -> bool:
        """A quick test that `check` has nothing to do."""
        return type is None or (value.type is type and value not in self._guessed)

    def _resolve_late(self, use: Use, region: Region) -> None:
        value = self.find(use.name)
        if value is None:
            raise self._undefined(use)
        typed = value.op and value.op.definition and use.op.definition
        if value.op and typed and value.op.block is _block_in(region, use.op):
            if _runs_in_order(value.op.block):
                message = f"{use.name} is used before line {value.op.place.line} defines it"
                raise IrkitError(message, use.place())
            use.op.definition = None  # so that no folder follows a cycle
        self.check(value, use)
        op = use.op
        op.drop_uses()
        op.operands = (*op.operands[: use.operand], value, *op.operands[use.operand + 1 :])
        op.add_uses()

    def _undefined(self, use: Use) -> IrkitError:
        visible = self._frames[-1].visible
        group = use.name.partition("#")[0]
        if group in visible:
            help = f"{group} has {count(len(visible[group]), 'result')}"
        elif close := difflib.get_close_matches(group, visible, n=1, cutoff=0.7):
            help = f"did you mean {close[0]}?"
        elif len(self._frames) == 1:
            help = "paste the whole function, or wrap these ops in a func.func that takes it"
        else:
            help = "a value can be used only after its definition, and within its region"
        return IrkitError(f"{use.name} is not defined here", use.place(), help)


def _block_in(region: Region, op: Operation) -> Block | None:
    return next(
        (o.block for o in (op, *op.ancestors()) if o.block and o.block.region is region), None
    )


def _runs_in_order(block: Block | None) -> bool:
    """Not so in a graph region, as that of an unknown op may be, nor in an unreachable block."""
    assert block
    parent = block.region.parent
    is_graph = parent.definition is None or parent.has(Trait.GRAPH)
    return not is_graph and block in reachable_blocks(block.region)


def _check_dominance(region: Region) -> None:
    if region.parent.definition is None:
        return
    for block in region.blocks[1:]:
        values = [*block.arguments, *(result for op in block for result in op.results)]
        away = [(v, op) for v in values for op, _ in v.uses if _block_in(region, op) is not block]
        bypassing = set(reachable_blocks(region, avoiding=block)) if away else set()
        for value, user in away:
            if _block_in(region, user) in bypassing:
                message = f"{value} is not defined on every path that leads here"
                raise IrkitError(message, user.place)
