"""Inserts the ops that several patterns need."""

from __future__ import annotations

from collections.abc import Sequence

from irkit.dialects.vector.transfers import WRITE, Transfer, flags_attribute
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import DYNAMIC, IntArray, Number
from irkit.ir.core import Block, Operation, Value
from irkit.ir.types import I1, INDEX, TensorType, VectorType, with_element
from irkit.rewrite.build import emit, emit_index, grouped
from irkit.rewrite.names import derived
from irkit.rewrite.rewriter import Rewriter

CREATE_MASK = "vector.create_mask"


def _position(index: Value | int) -> tuple[list[Value], dict[str, IntArray]]:
    dynamic, static = ([index], DYNAMIC) if isinstance(index, Value) else ([], index)
    return dynamic, {"static_position": IntArray((static,))}


class Emitter:
    """Serves one step, whose ops must each see those before it.

    mlir-opt spells out every offset anew, `0 * vscale` too. This makes each once, for the reader.
    """

    def __init__(self, edit: Rewriter) -> None:
        self._edit = edit
        self._made: dict[tuple[object, ...], Value] = {}

    def _once(
        self, name: str, operands: Sequence[Value], wish: str, type: VectorType | None = None
    ) -> Value:
        key = (name, type, *operands)
        if key not in self._made:
            self._made[key] = emit(self._edit, name, operands, type or INDEX, wish)
        return self._made[key]

    def index(self, number: int) -> Value:
        if (number,) not in self._made:
            self._made[number,] = emit_index(self._edit, number)
        return self._made[number,]

    def scaled(self, number: int) -> Value:
        """`number * vscale`."""
        if not number:
            return self.index(0)
        vscale = self._once("vector.vscale", (), "%vscale")
        return self._once("arith.muli", (vscale, self.index(number)), f"%c{number}_vscale")

    def binary(self, name: str, left: Value, right: Value, wish: str) -> Value:
        return self._once(name, (left, right), wish)

    def moved(self, value: Value, by: int, wish: str) -> Value:
        """`value + by * vscale`."""
        return self.binary("arith.addi", value, self.scaled(by), wish) if by else value

    def from_tile(self, start: int, value: Value, wish: str) -> Value:
        """`start * vscale + value`, which is the order of the operands in mlir-opt's stores."""
        return self.binary("arith.addi", self.scaled(start), value, wish) if start else value

    def indices(self, transfer: Transfer, origin: Sequence[int]) -> list[Value]:
        names = ("%row", "%col")
        return list(map(self.moved, transfer.indices, origin, names))

    def mask(self, tile: VectorType, bounds: Sequence[Value]) -> Value:
        type = with_element(tile, I1)
        assert isinstance(type, VectorType)
        return self._once(CREATE_MASK, bounds, "%tile_mask", type)

    def tile_mask(
        self, mask: Value | None, tile: VectorType, origin: Sequence[int]
    ) -> Value | None:
        """The part of a `create_mask` that starts at `origin`. Its bounds are not clamped."""
        if mask is None or mask.op is None:
            return None
        backwards = (-start for start in origin)
        names = ("%rows_left", "%cols_left")
        return self.mask(tile, list(map(self.moved, mask.op.operands, backwards, names)))

    def row(self, whole: Value, index: Value | int, wish: str = "") -> Value:
        key = ("row", whole, index)
        if key not in self._made:
            type = whole.type_as(VectorType)
            dynamic, attrs = _position(index)
            self._made[key] = emit(
                self._edit,
                "vector.extract",
                [whole, *dynamic],
                VectorType.of_dims(type.dims[1:], type.element),
                wish or derived(whole.name, "row"),
                attrs,
            )
        return self._made[key]

    def part(self, whole: Value, start: int, size: int) -> Value:
        """`size * vscale` elements of a 1-D vector, from `start * vscale` on."""
        key = ("part", whole, start)
        if key not in self._made:
            self._made[key] = emit(
                self._edit,
                "vector.scalable.extract",
                [whole],
                VectorType((size,), whole.type_as(VectorType).element, frozenset([0])),
                derived(whole.name, f"from{start}"),
                {"pos": Number.of(start)},
            )
        return self._made[key]

    def row_part(self, whole: Value, index: Value | int, start: int, size: int) -> Value:
        row = self.row(whole, index)
        return row if row.type_as(VectorType).size == size else self.part(row, start, size)

    def insert(self, part: Value, whole: Value, index: Value | int, wish: str) -> Value:
        dynamic, attrs = _position(index)
        return emit(self._edit, "vector.insert", [part, whole, *dynamic], whole.type, wish, attrs)

    def write(
        self,
        value: Value,
        base: Value,
        indices: Sequence[Value],
        mask: Value | None,
        map: AffineMap,
        in_bounds: Sequence[bool],
    ) -> Value:
        """Returns what the next write goes to: the new tensor, or the same memref."""
        attrs = {"permutation_map": map, "in_bounds": flags_attribute(in_bounds)}
        results = [base.type] if isinstance(base.type, TensorType) else []
        write = grouped(WRITE, results, attrs, value=value, base=base, indices=indices, mask=mask)
        return next(iter(self._edit.insert(write, "%written").results), base)

    def loop(self, rows: int, initial: Operation | None = None) -> Block:
        """An `scf.for` over `rows * vscale`, from a new constant. The caller ends its body."""
        bounds = [self.index(0), self.scaled(rows), self.index(1)]
        inits = self._edit.insert(initial, "%zero").results if initial else ()
        loop = Operation("scf.for", [*bounds, *inits], [value.type for value in inits])
        self._edit.insert(loop, "%column")
        carried = ((value.type, "%so_far") for value in inits)
        return self._edit.add_region(loop, (INDEX, "%slice"), *carried)
