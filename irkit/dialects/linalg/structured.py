"""A structured op as the `linalg.generic` that it stands for."""

from __future__ import annotations

from irkit.dialects.linalg.bodies import implied_body
from irkit.dialects.linalg.named import ELEMENTWISE, NESTS, maps_of
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Array, Dense, IntArray, String, last_word_of
from irkit.ir.core import Block, Operation
from irkit.ir.types import Sizes, shape_of
from irkit.ir.views import OpView

# These have no `operandSegmentSizes`, and their results have the types of their outputs.
DESTINATION_STYLE = ("map", "reduce", "transpose", "broadcast")
NAMED = (*NESTS, *ELEMENTWISE, "contract", "copy", "elementwise", "fill")


class Structured(OpView):
    """A loop nest. At each point, `body` takes one element of each input and output, at the
    indices that their `maps` give, and yields new elements for the outputs.
    """

    __slots__ = ("inputs", "outputs")
    names = tuple(f"linalg.{name}" for name in ("generic", *NAMED, *DESTINATION_STYLE))

    def __init__(self, op: Operation) -> None:
        self.op = op
        if op.name == "linalg.reduce":
            half = len(op.operands) // 2
            self.inputs, self.outputs = op.operands[:half], op.operands[half:]
        else:
            self.inputs, self.outputs = op.group("inputs"), op.group("outputs")

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        """For each operand, inputs first, the map from the loops to its indices."""
        op, name = self.op, self.op.name.removeprefix("linalg.")
        if isinstance(stated := op.attrs.get("indexing_maps"), Array):
            return tuple(item for item in stated.items if isinstance(item, AffineMap))
        if name in NESTS:
            return maps_of(NESTS[name], self._steps("strides"), self._steps("dilations"))
        rank = max(len(shape_of(operand.type)) for operand in op.operands)
        identity = AffineMap.minor_identity(rank, rank)
        if name == "transpose":
            return identity, AffineMap.of_dims(rank, *op.attr("permutation", IntArray).values)
        if name in ("broadcast", "reduce"):
            dropped = op.attr("dimensions", IntArray).values
            fewer = AffineMap.of_dims(rank, *(dim for dim in range(rank) if dim not in dropped))
            if name == "broadcast":
                return fewer, identity
            return (identity,) * len(self.inputs) + (fewer,) * len(self.outputs)
        return tuple(identity if shape_of(v.type) else AffineMap.of_dims(rank) for v in op.operands)

    def _steps(self, name: str) -> tuple[int, ...]:
        steps = self.op.attrs.get(name)
        return steps.elements if isinstance(steps, Dense) and steps.elements else (1,)

    @property
    def iterators(self) -> tuple[str, ...]:
        """For each loop, "parallel" or "reduction"."""
        if isinstance(stated := self.op.attrs.get("iterator_types"), Array):
            return tuple(i.text if isinstance(i, String) else last_word_of(i) for i in stated.items)
        output = self.maps[-1]
        return tuple(
            "parallel" if loop in output.positions else "reduction" for loop in range(output.dims)
        )

    @property
    def extents(self) -> Sizes:
        """The trip count of each loop, or None where no operand's type gives it."""
        extents: list[int | None] = [None] * len(self.iterators)
        for operand, map in zip(self.op.operands, self.maps, strict=True):
            for loop, size in zip(map.positions, shape_of(operand.type), strict=True):
                if loop is not None and extents[loop] is None:
                    extents[loop] = size
        return tuple(extents)

    @property
    def body(self) -> Block | None:
        """The written body, or else a new block like the one that mlir-opt builds for the op.

        None if irkit does not know that block, as for complex numbers.
        """
        return self.op.body if self.op.regions else implied_body(self.op)
