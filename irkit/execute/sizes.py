"""Which dynamic sizes of a function's arguments must agree.

Each size, index and loop counter lies along an axis, such as the M of a matmul. Two axes are one
if a counter runs along both, or a linalg op has one loop for both. A wrong guess only wastes
inputs.
"""

from collections.abc import Hashable, Iterator, Sequence

from irkit.analysis.reachability import search
from irkit.dialects.constants import integer_of
from irkit.dialects.linalg import Structured
from irkit.dialects.scf import loop_ranges
from irkit.dialects.shared import mixed
from irkit.execute.entry import parameters_of
from irkit.execute.faults import Unsupported
from irkit.execute.landmarks import axis_of
from irkit.execute.machine import symbol_named
from irkit.execute.memory import depends
from irkit.execute.semantics.memref import kept_dims
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import SymbolRef
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import carried
from irkit.ir.types import MemRefType, TensorType, shape_of

Dimension = tuple[int, int]  # an argument's number, and a dimension or -1 for an integer's value
_BLOCK_ID = "gpu.block_id"
_SUM = "a sum of indices along several axes"


def _is_memory(value: Value) -> bool:
    return isinstance(value.type, MemRefType | TensorType)


class Axes:
    def __init__(self, function: Operation) -> None:
        self._links: dict[Hashable, set[Hashable]] = {}
        self._along: dict[Value, Hashable] = {}  # for an index
        self._windows: set[Hashable] = set()
        self._called = {function}
        self._parameters = parameters_of(function)
        self._along.update((value, (value, -1)) for value in self._parameters)
        self._visit(function)

    def groups(self) -> Iterator[list[Dimension]]:
        """All dimensions of the arguments and their integers, with those of an axis together."""
        nodes = {
            (value, dim): (number, dim)
            for number, value in enumerate(self._parameters)
            for dim in (range(len(shape_of(value.type))) if _is_memory(value) else [-1])
        }
        while nodes:
            axis = self._axis(next(iter(nodes)))
            yield [nodes.pop(node) for node in list(nodes) if node in axis]

    def is_window(self, dimension: Dimension) -> bool:
        """Whether it is indexed by a sum, as a convolution's image is, and so must be longer."""
        return not self._windows.isdisjoint(
            self._axis((self._parameters[dimension[0]], dimension[1]))
        )

    def _axis(self, node: Hashable) -> dict[Hashable, Hashable | None]:
        return search([node], lambda each: self._links.get(each, ()))

    def _join(self, one: Hashable, other: Hashable) -> None:
        if _SUM in (one, other):
            self._windows.update({one, other} - {_SUM, None})
        elif one is not None and other is not None:
            self._links.setdefault(one, set()).add(other)
            self._links.setdefault(other, set()).add(one)

    def _same(self, one: Value, other: Value) -> None:
        if _is_memory(one):
            for dim in range(len(shape_of(one.type))):
                self._join((one, dim), (other, dim))
        elif other in self._along:
            self._along.setdefault(one, self._along[other])

    def _axis_of(self, values: Sequence[Value | int]) -> Hashable:
        nodes = [self._along[v] for v in values if isinstance(v, Value) and v in self._along]
        nodes = list(dict.fromkeys(node for node in nodes if node is not None))
        if len(nodes) > 1:  # an argument that says where to start adds no axis
            nodes = [node for node in nodes if not self._is_start(node)] or nodes[:1]
        if len(nodes) > 1 and not all(node in self._axis(nodes[0]) for node in nodes):
            return _SUM
        return nodes[0] if nodes else None

    def _is_start(self, node: Hashable) -> bool:
        return isinstance(node, tuple) and node[-1] == -1 and node not in self._links

    def _visit(self, parent: Operation) -> None:
        for op in parent.children():
            self._enter(op)
            self._visit(op)

    def _enter(self, op: Operation) -> None:
        groups = op.definition.operands.positions if op.definition else ()
        if view := Structured.of(op):
            self._enter_linalg(view)
        elif op.is_a("memref.dim", "tensor.dim"):
            self._along[op.result] = (op.operands[0], integer_of(op.operands[1]))
        elif op.is_a(_BLOCK_ID):
            self._along[op.result] = (op.name, axis_of(op))
        elif op.is_a("scf.for", "scf.forall", "scf.parallel", "affine.for"):
            uppers = [[upper] for _, upper, _ in loop_ranges(op)] or [list(op.group("upper"))]
            for counter, upper in zip(op.body.arguments, uppers, strict=False):
                self._along[counter] = (counter, None)
                self._join((counter, None), self._axis_of(upper))
            for initial, argument, result in carried(op) if op.name != "scf.parallel" else ():
                self._same(argument, initial)
                self._same(result, initial)
        elif op.is_a("func.call", "gpu.launch_func", "gpu.launch"):
            self._enter_call(op)
        elif "static_sizes" in op.attrs and "base" in groups and "reinterpret" not in op.name:
            self._enter_slice(op)
        elif "indices" in groups and "base" in groups:
            self._enter_access(op)
        elif op.is_a("memref.alloc", "memref.alloca", "tensor.empty"):
            dynamic = [dim for dim, size in enumerate(shape_of(op.result.type)) if size is None]
            for dim, size in zip(dynamic, op.operands, strict=False):
                self._join((op.result, dim), self._axis_of([size]))
        elif op.is_a("memref.copy"):
            self._same(*op.operands)
        elif op.is_a("memref.cast", "tensor.cast", "memref.assume_alignment"):
            self._same(op.result, op.operands[0])
        elif op.name.startswith(("arith.", "index.", "affine.")) and not op.has(Trait.CONSTANT):
            self._along.update(dict.fromkeys(op.results, self._axis_of(op.operands)))

    def _enter_linalg(self, view: Structured) -> None:
        for operand, map in zip(view.op.operands, view.maps, strict=True):
            for dim, (loop, index) in enumerate(zip(map.positions, map.results, strict=True)):
                if not isinstance(index, int):
                    self._join((operand, dim), _SUM if loop is None else (view.op, loop))
        for result, output in zip(view.op.results, view.outputs, strict=False):
            self._same(result, output)

    def _enter_call(self, op: Operation) -> None:
        for axis in range(3) if op.name != "func.call" else ():
            self._join((_BLOCK_ID, axis), self._axis_of(op.group(f"grid_{'xyz'[axis]}")))
            if op.regions:
                self._along[op.body.arguments[axis]] = (_BLOCK_ID, axis)
        name = op.attrs.get("callee") or op.attrs.get("kernel")
        try:
            callee = symbol_named(op, name) if isinstance(name, SymbolRef) else None
        except Unsupported:  # the run will say so
            return
        if callee and any(callee.blocks()):
            passed = op.operands if op.name == "func.call" else op.group("values")
            for parameter, value in zip(callee.body.arguments, passed, strict=False):
                self._same(parameter, value)
            if callee not in self._called:
                self._called.add(callee)
                self._visit(callee)

    def _enter_slice(self, op: Operation) -> None:
        base = op.operand("base")
        offsets, sizes = (mixed(op, group, f"static_{group}") for group in ("offsets", "sizes"))
        for dim, (offset, size) in enumerate(zip(offsets, sizes, strict=True)):
            self._index((base, dim), [offset if isinstance(offset, Value) else size])
        if "insert" in op.name:
            for result in op.results:
                self._same(result, base)
        elif len(shape_of(op.result.type)) <= len(sizes):
            for place, dim in enumerate(kept_dims(op, sizes)):
                self._join((op.result, place), self._axis_of([sizes[dim]]))

    def _enter_access(self, op: Operation) -> None:
        base, indices = op.operand("base"), op.group("indices")
        map = op.attrs.get("map")
        for dim in range(len(shape_of(base.type))):
            if isinstance(map, AffineMap):
                used = [v for n, v in enumerate(indices) if depends(map, dim, n)]
                self._index((base, dim), used)
            else:
                self._index((base, dim), indices[dim : dim + 1])
        if op.results and _is_memory(op.result):
            self._same(op.result, base)

    def _index(self, dimension: Hashable, parts: Sequence[Value | int]) -> None:
        if not self._is_start(axis := self._axis_of(parts)):
            self._join(dimension, axis)
