"""Layers: each linalg matmul, with the elementwise ops around it that can share its tiles."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of
from irkit.dialects.linalg import Structured
from irkit.ir.affine import AffineMap, Dim, coefficient
from irkit.ir.core import Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect
from irkit.ir.structure import definer_of
from irkit.ir.types import MemRefType, Sizes, TensorType, element_of, shape_of


class Loops(NamedTuple):
    """The positions of a matmul's loops. All its other loops are taken one step at a time."""

    m: int
    n: int
    k: int


def structured_ops(root: Operation) -> list[Structured]:
    return [view for op in root.walk() if (view := Structured.of(op))]


def multiplies_and_adds(view: Structured) -> bool:
    body = view.body
    if not body or len(view.outputs) != 1 or "reduction" not in view.iterators:
        return False
    total = body.terminator.operands[0].defined_by("arith.addf", "arith.addi")
    terms = total.operands if total else ()
    is_product = any(term.defined_by("arith.mulf", "arith.muli") for term in terms)
    return len(view.inputs) == 2 and body.arguments[-1] in terms and is_product


def _moves_with(map: AffineMap, loop: int) -> bool:
    return any(coefficient(result, Dim(loop)) != 0 for result in map.results)


def loops_of(view: Structured) -> Loops | None:
    """m and n are the last loops of the result that only one factor moves with."""
    if not multiplies_and_adds(view) or None in view.maps[-1].positions:
        return None
    left, right, result = view.maps
    kept = [loop for loop in result.positions if loop is not None]
    own = [
        [loop for loop in kept if _moves_with(one, loop) and not _moves_with(other, loop)]
        for one, other in ((left, right), (right, left))
    ]
    shared = [loop for loop in left.positions if loop in right.positions and loop not in kept]
    if not all(own) or not shared or shared[-1] is None:
        return None
    m, n = sorted((loops[-1] for loops in own), key=kept.index)
    return Loops(m, n, shared[-1])


@dataclass(frozen=True)
class Layer:
    """`ops` stand in this order in one block, and `matmul` is among them."""

    ops: tuple[Structured, ...]
    matmul: Structured
    loops: Loops

    @property
    def sizes(self) -> Sizes:
        """m, n and k."""
        return tuple(self.matmul.extents[loop] for loop in self.loops)

    @property
    def types(self) -> tuple[str, str]:
        """The element types of a factor and of the accumulator."""
        operands = self.matmul.op.operands
        return str(element_of(operands[0].type)), str(element_of(operands[-1].type))

    @property
    def shape(self) -> Sizes:
        return shape_of(self.matmul.outputs[0].type)

    @property
    def axes(self) -> tuple[int, int]:
        """The dimensions of the result that m and n run along."""
        positions = self.matmul.maps[-1].positions
        return positions.index(self.loops.m), positions.index(self.loops.n)

    @property
    def is_strided(self) -> bool:
        """Whether m or n skips elements of a factor, as in a convolution with strides."""
        indices = (index for map in self.matmul.maps for index in map.results)
        steps = (coefficient(index, Dim(loop)) for index in indices for loop in self.loops)
        return any(step not in (0, 1) for step in steps)

    @property
    def is_swapped(self) -> bool:
        """Whether the left operand of the multiplication is the factor that moves with n."""
        body = self.matmul.body
        assert body
        terms = definer_of(body.terminator.operands[0]).operands
        left = definer_of(next(term for term in terms if term.op)).operands[0]
        while left.op and left.op.operands:
            left = left.op.operands[0]
        return _moves_with(self.matmul.maps[int(left is body.arguments[1])], self.loops.n)

    @property
    def is_on_tensors(self) -> bool:
        return isinstance(self.matmul.outputs[0].type, TensorType)

    def tile_of(self, view: Structured, m: object, n: object, others: object = 1) -> list[object]:
        """Tile sizes for the loops of `view` that run along the result, and 0 for the rest."""
        sizes = dict(zip(self.axes, (m, n), strict=True))
        positions = view.maps[-1].positions
        return [
            sizes.get(positions.index(loop), others) if loop in positions else 0
            for loop in range(len(view.iterators))
        ]


def is_elementwise(view: Structured) -> bool:
    return (
        "reduction" not in view.iterators
        and view.op.name != "linalg.transpose"  # upstream numbers its loops another way
        and all(None not in map.positions for map in view.maps)
        and bool(view.iterators)
        and len(set(view.maps[-len(view.outputs) :])) == 1
        and bool(view.body)
        and not any(op.name in ("tensor.extract", "memref.load") for op in view.op.walk())
    )


def _storage(value: Value) -> Value:
    return allocation_of(value) if isinstance(value.type, MemRefType) else value


def _share_tiles(ops: Sequence[Structured]) -> bool:
    """Whether a tile of each op needs only the same tile of what the others make."""
    made = {value for view in ops for value in view.op.results}
    # A tensor that an op takes as `outs` may become the very buffer that it writes.
    made |= {value for view in ops for value in view.outputs}
    stores = set(map(_storage, made))
    if len(stores) < len(made):  # two views of one buffer
        return False
    return all(
        operand in made and map == view.maps[-1]
        for view in ops
        for operand, map in zip(view.op.operands, view.maps, strict=True)
        if _storage(operand) in stores
    )


def _feeds(producer: Structured, consumers: Sequence[Structured]) -> bool:
    ops = [view.op for view in consumers]
    if results := producer.op.results:
        return all(each.uses and set(each.users).issubset(ops) for each in results)
    return any(output in op.operands for output in producer.outputs for op in ops)


def _neighbours(start: Operation, direction: str) -> Iterator[Structured]:
    """The linalg ops next to `start`, up to the first other op that touches memory."""
    op = start
    while op := getattr(op, direction):
        if view := Structured.of(op):
            yield view
        elif op.regions or (
            effect_of(op) is not Effect.NONE and not op.is_a("memref.alloc", "memref.alloca")
        ):
            return


def _connected(ops: list[Structured], matmul: Structured) -> list[Structured]:
    """The longest run around `matmul` in which each op feeds a later one."""
    at = ops.index(matmul)
    for end in range(len(ops), at, -1):
        if all(_feeds(ops[each], ops[each + 1 : end]) for each in range(at, end - 1)):
            break
    start = at
    while start and _feeds(ops[start - 1], ops[start:end]):
        start -= 1
    return ops[start:end]


def _layer_around(matmul: Structured, loops: Loops, taken: set[Operation]) -> Layer:
    ops, shape = [matmul], shape_of(matmul.outputs[0].type)
    for direction in ("next", "previous"):
        for view in _neighbours(matmul.op, direction):
            wider = [*ops, view] if direction == "next" else [view, *ops]
            fits = is_elementwise(view) and shape_of(view.outputs[0].type) == shape
            if view.op in taken or not fits or not _share_tiles(wider):
                break
            ops = wider
    return Layer(tuple(_connected(ops, matmul)), matmul, loops)


def layers_in(root: Operation, fuses: bool = True) -> list[Layer]:
    layers: list[Layer] = []
    taken: set[Operation] = set()
    for view in structured_ops(root):
        if loops := loops_of(view):
            layer = _layer_around(view, loops, taken) if fuses else Layer((view,), view, loops)
            layers.append(layer)
            taken.update(each.op for each in layer.ops)
    return layers


def _role(view: Structured) -> str:
    kind = view.op.name.removeprefix("linalg.")
    if loops_of(view):
        return "conv" if kind.startswith("conv") else "matmul"
    if kind in ("generic", "map", "elementwise"):
        return "reduce" if "reduction" in view.iterators else "elementwise"
    return kind


def handles_of(root: Operation) -> dict[Operation, str]:
    """A name for each linalg op, in the order of the text."""
    seen: Counter[str] = Counter()
    names = {}
    for view in structured_ops(root):
        role = _role(view)
        seen[role] += 1
        names[view.op] = f"%{role}{seen[role] if seen[role] > 1 else ''}"
    return names
