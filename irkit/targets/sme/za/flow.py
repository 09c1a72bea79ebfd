"""A function as the allocator sees it: blocks and branches, and only the ops that touch tiles.

Loads, stores and splats have by then become loops over the rows of a tile.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from irkit.dialects.constants import splat_of
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.ops import ADD
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.structure import passed_values, reachable_blocks, reverse_postorder, values_of
from irkit.ir.types import FloatType, MemRefType, element_of
from irkit.targets.sme.tiling import is_tile

# fresh: `arm_sme.zero` or `get_tile`, which can be made again anywhere. foreign: no ArmSME op.
Kind = Literal["fresh", "copy", "sme", "foreign"]
_ROW_BY_ROW = (
    "arith.constant",
    "vector.broadcast",
    "vector.print",
    "arm_sme.tile_load",
    "arm_sme.tile_store",
)


@dataclass(eq=False)
class VirtualTile:
    """A tile in SSA form. `value` is the value of the module that it holds, or builds up."""

    value: Value
    maker: Action | None = None
    users: list[Action] = field(default_factory=list)

    @property
    def is_fresh(self) -> bool:
        return self.maker is not None and self.maker.kind == "fresh"


@dataclass(eq=False)
class Action:
    kind: Kind
    op: Operation
    operands: Sequence[VirtualTile]
    results: list[VirtualTile] = field(default_factory=list)


@dataclass(eq=False)
class FlowBlock:
    """A block. `incoming` has, for each branch to it, the tiles that become its arguments."""

    arguments: list[VirtualTile] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    successors: list[FlowBlock] = field(default_factory=list)
    incoming: list[list[VirtualTile]] = field(default_factory=list)

    @property
    def points(self) -> list[FlowBlock | Action]:
        """Its entry and its actions: each has a number of its own."""
        return [self, *self.actions]


class HiddenTiles(Exception):
    """Tiles are used within an op that never becomes branches."""

    def __init__(self, op: Operation) -> None:
        self.op = op


def _tiles(values: Iterable[Value]) -> list[Value]:
    return [value for value in values if is_tile(value.type)]


def is_zero(op: Operation) -> bool:
    bits = splat_of(op.result) if op.is_a("arith.constant") else None
    if bits is None:
        return False
    element = element_of(op.result.type)
    return bits == 0 or (isinstance(element, FloatType) and bits == 1 << element.width - 1)


def _moves_whole_rows(op: Operation) -> bool:
    if not op.is_a(READ, WRITE):
        return op.is_a("vector.load", "vector.store")
    transfer = Transfer(op)
    permutes = transfer.map.dims == 2 and None not in transfer.map.positions
    return isinstance(transfer.base.type, MemRefType) and all(transfer.in_bounds) and permutes


class Flow:
    """`nodes` are in the allocator's order, which puts a loop's body after all that follows it."""

    def __init__(self, function: Operation) -> None:
        self.virtuals: dict[Value, VirtualTile] = {}
        # For each op, where its effect on ZA shows: at this action, or on entering this node.
        self.moments: dict[Operation, Action | FlowBlock] = {}
        self.unconverted: list[Operation] = []
        entry = self._node = self._entered(function.body.arguments)
        self.moments[function] = entry
        self._lower_blocks(function.regions[0], None)
        self.nodes = reverse_postorder(entry, lambda node: node.successors)

    def _of(self, values: Iterable[Value]) -> list[VirtualTile]:
        return [self.virtuals[value] for value in _tiles(values)]

    def _bind(self, values: Iterable[Value], virtuals: Sequence[VirtualTile]) -> None:
        self.virtuals.update(zip(_tiles(values), virtuals, strict=True))

    def _entered(self, arguments: Sequence[Value]) -> FlowBlock:
        node = FlowBlock([VirtualTile(value) for value in _tiles(arguments)])
        self._bind(arguments, node.arguments)
        return node

    def _act(
        self, kind: Kind, op: Operation, operands: Sequence[VirtualTile], made: Iterable[Value] = ()
    ) -> list[VirtualTile]:
        action = Action(kind, op, operands)
        action.results = [VirtualTile(value, action) for value in made]
        for operand in operands:
            operand.users.append(action)
        self._node.actions.append(action)
        return action.results

    def _jump(self, op: Operation, target: FlowBlock, passed: Sequence[VirtualTile] = ()) -> None:
        pairs = zip(passed, target.arguments, strict=True)
        copies = [self._act("copy", op, [tile], [argument.value])[0] for tile, argument in pairs]
        self._act("foreign", op, copies)
        self._node.successors.append(target)
        target.incoming.append(copies)

    def _fork(self, op: Operation, ways: int) -> list[FlowBlock]:
        self._act("foreign", op, ())
        self._node.successors = [FlowBlock() for _ in range(ways)]
        return self._node.successors

    def _branch(
        self, op: Operation, ways: Sequence[tuple[FlowBlock, Sequence[VirtualTile]]]
    ) -> None:
        """Each way gets a block of its own, so that its copies do not overlap the other's."""
        for node, (target, passed) in zip(self._fork(op, len(ways)), ways, strict=True):
            self._node = node
            self._jump(op, target, passed)

    def _lower_blocks(self, region: Region, exit: FlowBlock | None) -> None:
        blocks = reachable_blocks(region)
        nodes = {block: self._entered(block.arguments) for block in blocks[1:]}
        for block in blocks:
            self._node = nodes.get(block, self._node)
            passed, end = self._lower(block), block.terminator
            if not end.successors and exit:
                self._jump(end, exit, passed)
            elif not end.successors:
                self._act("foreign", end, passed)
            elif end.definition is None:
                raise HiddenTiles(end)
            else:
                ways = zip(end.successors, passed_values(end), strict=True)
                self._branch(end, [(nodes[target], self._of(values)) for target, values in ways])

    def _lower(self, block: Block) -> list[VirtualTile]:
        """All ops but the terminator, whose tiles it returns."""
        for op in list(block)[:-1]:
            if op.is_a("scf.for", "scf.parallel", "scf.forall"):
                self._loop(op)
            elif op.is_a("scf.if", "scf.index_switch"):
                self._choice(op)
            elif op.is_a("scf.while"):
                self._while(op)
            elif op.is_a("scf.execute_region"):
                exit = self._entered(op.results)
                self._lower_blocks(op.regions[0], exit)
                self._node = exit
            else:
                self._plain(op)
        return self._of(block.terminator.operands)

    def _loop(self, op: Operation) -> None:
        if op.name != "scf.for" and _tiles(op.results):
            raise HiddenTiles(op)
        header = self._entered(op.body.arguments)
        self._jump(op, header, self._of(op.operands))
        self._node = header
        self._node, exit = self._fork(op, 2)
        self._jump(op, header, self._lower(op.body))
        self._bind(op.results, header.arguments)
        self._node = exit
        if header.arguments:
            self.moments[op] = header

    def _choice(self, op: Operation) -> None:
        join = self._entered(op.results)
        for node, region in zip(self._fork(op, len(op.regions)), op.regions, strict=True):
            self._node = node
            self._jump(op, join, self._lower(region.blocks[0]) if region.blocks else ())
        self._node = join
        if join.arguments:
            self.moments[op] = join

    def _while(self, op: Operation) -> None:
        before, after = op.blocks()
        header, exit = self._entered(before.arguments), FlowBlock()
        self._jump(op, header, self._of(op.operands))
        self._node = header
        forwarded = self._lower(before)
        self._bind(op.results, forwarded)
        if after.first is after.last and after.terminator.operands == after.arguments:
            self._branch(op, [(header, forwarded), (exit, ())])
        else:
            body = self._entered(after.arguments)
            self._branch(op, [(body, forwarded), (exit, ())])
            self._node = body
            self._jump(op, header, self._lower(after))
        self._node = exit
        if header.arguments:
            self.moments[op] = header

    def _plain(self, op: Operation) -> None:
        inner = masked_op(op)
        if not inner and any(_tiles((*n.operands, *values_of(n))) for n in op.walk()):
            raise HiddenTiles(op)
        used, made = self._of((inner or op).operands), _tiles(op.results)
        if not used and not made:
            return
        if op.is_a("vector.transpose") and (read := self._only_read(op.operands[0])):
            self._bind(made, [read])  # the load goes down the columns instead
        elif op.is_a("vector.transpose"):  # through memory
            self._drain(op, used)
            self._fill(op)
        elif op.name in ("arm_sme.zero", "arm_sme.get_tile") or is_zero(op):
            self._emit("fresh", op, used, made)
        elif not (_moves_whole_rows(op) or op.name in _ROW_BY_ROW):
            self._emit("sme" if _has_sme_form(op, inner) else "foreign", op, used, made)
        elif made:
            self._fill(op)
        else:
            self._drain(op, used)

    def _only_read(self, value: Value) -> VirtualTile | None:
        return self.virtuals[value] if value.defined_by(READ) and value.only_user else None

    def _emit(self, kind: Kind, op: Operation, used: list[VirtualTile], made: list[Value]) -> None:
        self._bind(made, self._act(kind, op, used, made))
        self.moments[op] = self._node.actions[-1]
        if kind == "foreign" and not op.is_a("func.call"):
            self.unconverted.append(op)

    def _fill(self, op: Operation) -> None:
        header = self.moments[op] = self._entered(op.results)
        self._jump(op, header, self._act("fresh", op, (), op.results))
        self._node = header
        self._node, exit = self._fork(op, 2)
        self._jump(op, header, self._act("sme", op, header.arguments, op.results))
        self._node = exit

    def _drain(self, op: Operation, tiles: list[VirtualTile]) -> None:
        header = self.moments[op] = FlowBlock()
        self._jump(op, header)
        self._node = header
        self._node, exit = self._fork(op, 2)
        self._act("sme", op, tiles)
        self._jump(op, header)
        self._node = exit


def _has_sme_form(op: Operation, masked: Operation | None) -> bool:
    if masked and not op.operands[0].defined_by("vector.create_mask"):
        return False
    if (product := masked or op).is_a("vector.outerproduct"):
        return product.attrs.get("kind", ADD) == ADD
    if op.is_a("vector.extract"):
        return is_tile(op.operands[0].type)
    if op.is_a("vector.insert"):
        return is_tile(op.result.type)
    return op.name.startswith("arm_sme.")
