"""Where mlir-opt gets the number of a type's tiles wrong.

Its rule for a type assigns the tiles to the list being built instead of appending them, which
overwrites the results before it. What seems to have been appended is then remembered as that
type's tiles. This shows only for a type that it first meets as a later result of an op.

So the results `(index, vector<[8]x[8]xf32>)` become four tiles, and the index is lost.
"""

from collections.abc import Iterable, Sequence

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import count
from irkit.ir.attributes import SymbolRef
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.structure import signature_of
from irkit.ir.types import FunctionType
from irkit.rewrite.one_to_n import Splitter
from irkit.targets.sme import codes
from irkit.targets.sme.decompose import TILES
from irkit.targets.sme.tiling import is_decomposable


def _signature(op: Operation) -> FunctionType:
    return op.attr("function_type", FunctionType) if op.is_a("func.func") else signature_of(op)


class Miscounts:
    """Follows mlir-opt through the ops with large vectors, in the order of their conversion."""

    def __init__(self, ops: Sequence[Operation]) -> None:
        self.splitter = Splitter(is_decomposable, self._tiles, TILES.letter)
        self.faults: list[tuple[Operation, Reason]] = []
        self.results: dict[Operation, tuple[Type, ...]] = {}  # where a type is first met
        self._missing: dict[Type, int] = {}
        callees = (op.attr("callee", SymbolRef) for op in ops if op.is_a("func.call"))
        self._called = {callee.path[-1] for callee in callees}
        signatures = list(map(_signature, ops))
        # A first walk asks whether each op is legal, and stops at its first large vector.
        large = (filter(is_decomposable, each.inputs + each.results) for each in signatures)
        self._met = {next(types, None) for types in large}
        for op, signature in zip(ops, signatures, strict=True):
            self._met.update(signature.inputs)
            if any(is_decomposable(type) and type not in self._met for type in signature.results):
                self._convert(op, signature.results)

    def _tiles(self, type: Type, place: Place) -> Sequence[Type]:
        return TILES.part_types(type, place)[self._missing.get(type, 0) :]

    def _convert(self, op: Operation, results: Iterable[Type]) -> None:
        so_far: tuple[Type, ...] = ()
        for position, type in enumerate(results):
            parts = self.splitter.types([type], op.place)
            if is_decomposable(type) and type not in self._met and so_far:
                self.faults.append((op, self._fault(op, position, type, so_far, parts)))
                self._missing[type], so_far = len(so_far), ()
            self._met.add(type)
            so_far += parts
        self.results[op] = so_far

    def _fault(
        self, op: Operation, position: int, type: Type, lost: Sequence[Type], tiles: Sequence[Type]
    ) -> Reason:
        message = (
            f"mlir-opt first meets {type} as result {position} here, and lets its "
            f"{len(tiles)} tiles overwrite the {count(len(lost), 'result')} before them"
        )
        unchecked = (
            op.is_a("func.func") and not op.regions[0].blocks and op.symbol not in self._called
        )
        if len(lost) <= len(tiles) and (unchecked or set(lost) == set(tiles)):
            return Reason(codes.RESULTS_OVERWRITTEN, message)
        return Reason(
            codes.RESULTS_OVERWRITTEN_INVALID, f"{message}; it crashes or rejects its own output"
        )
