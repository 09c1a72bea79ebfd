"""How patterns and repairs make common ops."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from irkit.dialects.arith.ops import INTEGER_PREDICATES
from irkit.dialects.constants import constant, integer_of
from irkit.dialects.shared import split_mixed
from irkit.dialects.vector.transfers import READ, WRITE, flags_attribute
from irkit.ir.affine import AffineMap, Dim, Expr, Symbol, substitute
from irkit.ir.attributes import Attributes, Dense, IntArray, Number, String, to_bits
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.registry import definition_of
from irkit.ir.signature import SEGMENTS
from irkit.ir.types import I1, I32, INDEX, MemRefType, TensorType, VectorType, element_of, shape_of
from irkit.ir.written import IMPLICIT
from irkit.rewrite.names import derived

Index = Value | int


def grouped(
    name: str,
    results: Iterable[Type] = (),
    attrs: Attributes | None = None,
    **groups: Value | Sequence[Value] | None,
) -> Operation:
    """A new op whose operands are named as in its definition. A group left out is empty."""
    definition = definition_of(name)
    assert definition and groups.keys() <= definition.operands.positions.keys()
    given = (groups.get(group.name) or () for group in definition.operands.groups)
    lists = [[each] if isinstance(each, Value) else each for each in given]
    attrs = dict(attrs or {})
    if definition.operands.segmented:
        attrs[SEGMENTS] = IntArray(tuple(map(len, lists)), I32)
    return Operation(name, [value for each in lists for value in each], results, attrs)


def extraction(whole: Value, position: Sequence[Index]) -> Operation:
    type = whole.type_as(VectorType)
    dims = type.dims[len(position) :]
    part = VectorType.of_dims(dims, type.element) if dims else type.element
    dynamic, static = split_mixed(position)
    return Operation("vector.extract", [whole, *dynamic], [part], {"static_position": static})


class Builder(ABC):
    """Each method inserts at the current point. A `name` is a wish for the name of the result."""

    def __init__(self) -> None:
        self._point: Operation | Block | None = None
        self._reusable: dict[Hashable, Value] = {}  # what this step has made before that point

    @abstractmethod
    def insert(
        self, op: Operation, name: str = "%v", origin: Operation | None = None
    ) -> Operation: ...

    @abstractmethod
    def add_region(self, op: Operation, *arguments: tuple[Type, str]) -> Block: ...

    @abstractmethod
    def set(self, owner: object, field: str, value: object) -> None: ...

    @abstractmethod
    def update(self, op: Operation, operands: Sequence[Value]) -> None: ...

    @contextmanager
    def at(self, point: Operation | Block, is_nested: bool = False) -> Iterator[None]:
        """Within this, ops go before the op `point`, or at the end of that block.

        `is_nested` says that the point is in the op just made, and so sees those before it.
        """
        outer = self._point, self._reusable
        self._point, self._reusable = point, dict(self._reusable) if is_nested else {}
        try:
            yield
        finally:
            self._point, self._reusable = outer

    def emit(
        self,
        op: str,
        operands: Sequence[Value],
        type: Type,
        name: str = "%v",
        attrs: Attributes | None = None,
    ) -> Value:
        return self.insert(Operation(op, operands, [type], attrs or {}), name).result

    def once(self, op: Operation, name: str) -> Value:
        """The result of `op`, or of an equal one that this step has made already."""
        key = (op.name, op.operands, op.result.type, *op.attrs.items())
        if key not in self._reusable:
            self._reusable[key] = self.insert(op, name).result
        return self._reusable[key]

    def shared(self, op: Operation, name: str) -> Value:
        """`once`, for an op that could stand anywhere in its function."""
        return self.once(op, name)

    def extent(self, size: int, is_scalable: bool = True) -> Value:
        """`size`, times `vscale` if it is scalable."""
        if not (is_scalable and size):
            return self.index(size)
        vscale = self.shared(Operation("vector.vscale", (), [INDEX]), "%vscale")
        return self.shared(
            Operation("arith.muli", (vscale, self.index(size)), [INDEX]), f"%c{size}_vscale"
        )

    def binary(self, op: str, left: Value, right: Value, name: str) -> Value:
        return self.once(Operation(op, (left, right), [left.type]), name)

    def extract(self, whole: Value, position: Sequence[Index], name: str) -> Value:
        return self.insert(extraction(whole, position), name).result

    def insert_into(self, part: Value, whole: Value, position: Sequence[Index], name: str) -> Value:
        dynamic, static = split_mixed(position)
        return self.emit(
            "vector.insert", [part, whole, *dynamic], whole.type, name, {"static_position": static}
        )

    def transpose(self, value: Value, order: tuple[int, ...]) -> Value:
        type, attrs = value.type_as(VectorType).permuted(order), {"permutation": IntArray(order)}
        return self.emit("vector.transpose", [value], type, derived(value.name, "t"), attrs)

    def view(self, op: str, base: Value, type: Type, **window: Sequence[Index]) -> Value:
        """A `memref.subview` or `memref.reinterpret_cast` with these offsets, sizes and strides."""
        lists = {group: split_mixed(items) for group, items in window.items()}
        attrs = {f"static_{group}": static for group, (_, static) in lists.items()}
        values = {group: dynamic for group, (dynamic, _) in lists.items()}
        new = grouped(op, [type], attrs, base=base, **values)
        return self.insert(new, derived(base.name, "view")).result

    def index(self, index: Index) -> Value:
        if isinstance(index, Value):
            return index
        return self.shared(constant(Number.of(index, INDEX), INDEX), f"%c{index}")

    def scalar(self, value: Attribute, type: Type, name: str) -> Value:
        return self.shared(constant(value, type), name)

    def zero(self, type: Type) -> Value:
        return self.scalar(Number(0, type), type, f"%zero_{type}")

    def splat(self, number: float, type: VectorType, name: str) -> Value:
        value = Dense((to_bits(number, type.element),), type)
        return self.insert(constant(value, type), name).result

    def affine(self, expr: Expr, operands: Sequence[Index], name: str) -> Value:
        """`expr`, where dimension i stands for operand i. Emits an op only if it must."""
        used: list[Value] = []

        def put_in(variable: Dim | Symbol) -> Expr:
            operand = operands[variable.position]
            if (number := integer_of(operand)) is not None:
                return number
            assert isinstance(operand, Value)
            used.extend([operand] if operand not in used else [])
            return Dim(used.index(operand))

        expr = substitute(expr, put_in)
        if isinstance(expr, int | Dim):
            return self.index(expr) if isinstance(expr, int) else used[expr.position]
        attrs = {"map": AffineMap(len(used), 0, (expr,))}
        return self.emit("affine.apply", used, INDEX, name, attrs)

    def size(self, buffer: Value, dim: int) -> Index:
        size = shape_of(buffer.type)[dim]
        if size is not None:
            return size
        dialect = "memref" if isinstance(buffer.type, MemRefType) else "tensor"
        return self.emit(f"{dialect}.dim", [buffer, self.index(dim)], INDEX, "%size")

    def compare(self, predicate: str, left: Index, right: Index, name: str) -> Value:
        attrs = {"predicate": Number.of(INTEGER_PREDICATES.index(predicate))}
        return self.emit("arith.cmpi", [self.index(left), self.index(right)], I1, name, attrs)

    def require(self, condition: Value, message: str) -> None:
        self.insert(Operation("cf.assert", [condition], attrs={"msg": String(message)}))

    def read(
        self,
        type: VectorType,
        base: Value,
        indices: Sequence[Value],
        name: str,
        map: AffineMap | None = None,
        in_bounds: Sequence[bool] = (),
        mask: Value | None = None,
        padding: Value | None = None,
    ) -> Value:
        attrs = _addressing(type, indices, map, in_bounds)
        padding = padding or self.zero(type.element)
        op = grouped(READ, [type], attrs, base=base, indices=indices, padding=padding, mask=mask)
        return self.insert(op, name).result

    def write(
        self,
        value: Value,
        base: Value,
        indices: Sequence[Value],
        map: AffineMap | None = None,
        in_bounds: Sequence[bool] = (),
        mask: Value | None = None,
    ) -> Operation:
        attrs = _addressing(value.type_as(VectorType), indices, map, in_bounds)
        results = [base.type] if isinstance(base.type, TensorType) else []
        op = grouped(WRITE, results, attrs, value=value, base=base, indices=indices, mask=mask)
        return self.insert(op, "%written")

    def load(self, base: Value, indices: Sequence[Value], name: str) -> Value:
        return self.emit("memref.load", [base, *indices], element_of(base.type), name)

    def store(self, value: Value, base: Value, indices: Sequence[Value]) -> None:
        self.insert(Operation("memref.store", [value, base, *indices]))

    def like(self, op: Operation, operands: Sequence[Value], type: Type, name: str) -> Value:
        """A copy of `op` on other operands. It keeps the user's spelling if the types stay."""
        copy = Operation(op.name, operands, [type], op.attrs)
        if [v.type for v in (*operands, copy.result)] == [
            v.type for v in (*op.operands, op.result)
        ]:
            copy.spelling = op.spelling
        return self.insert(copy, name, op).result

    def region(self, op: Operation, *arguments: tuple[Type, str]) -> Operation:
        """Give `op` a region, and return its `scf.yield`."""
        end = Operation("scf.yield")
        with self.at(self.add_region(op, *arguments)):
            self.insert(end)
        self.set(end, "spelling", IMPLICIT)
        return end

    def give(self, end: Operation, values: Sequence[Value]) -> None:
        """Make the terminator `end` yield `values`."""
        self.update(end, values)
        if values and end.spelling == IMPLICIT:
            assert end.parent
            inner = end.previous.margin.gap if end.previous else ""
            gap = inner if "\n" in inner else f"{end.parent.margin.gap}  "
            self.set(end, "spelling", None)
            self.set(end, "margin", end.margin._replace(gap=gap))
        elif not values and not (end.margin.above.strip() or end.margin.after.strip()):
            assert end.parent
            if end.parent.is_a("scf.for", "scf.if", "affine.for") and not end.parent.spelling:
                self.set(end, "spelling", IMPLICIT)

    @contextmanager
    def loop(self, lower: Index, upper: Index, step: Index, name: str) -> Iterator[Value]:
        """Within this, ops go into a new `scf.for`. Gives its counter."""
        loop = self.insert(Operation("scf.for", list(map(self.index, (lower, upper, step)))))
        with self.at(self.region(loop, (INDEX, name)), is_nested=True):
            yield loop.body.arguments[0]

    def fill(
        self, row: Value, element: Callable[[Value], Value], names: tuple[str, str, str]
    ) -> Value:
        """A loop that sets each element of the 1-D vector `row`, given its position.

        The `names` are for the result, the counter and the vector in between.
        """
        bounds = (self.index(0), self.extent(*row.type_as(VectorType).dims[0]), self.index(1))
        loop = self.insert(Operation("scf.for", (*bounds, row), [row.type]), names[0])
        end = self.region(loop, (INDEX, names[1]), (row.type, "%so_far"))
        with self.at(end, is_nested=True):
            counter, so_far = loop.body.arguments
            self.give(end, [self.insert_into(element(counter), so_far, [counter], names[2])])
        return loop.result

    @contextmanager
    def only_if(self, condition: Value | None) -> Iterator[None]:
        """Within this, ops go into a new `scf.if`, unless there is no condition."""
        if condition is None:
            yield
            return
        branch = self.insert(Operation("scf.if", [condition]))
        end = self.region(branch)
        self.set(branch, "regions", (*branch.regions, Region(branch)))  # no `else`
        with self.at(end, is_nested=True):
            yield

    def guarded_load(
        self, live: Value | None, base: Value, indices: Sequence[Value], padding: Value, name: str
    ) -> Value:
        load = partial(self.load, base, indices, "%loaded" if live else name)
        return self.either(live, load, lambda: padding, padding.type, name)

    def either(
        self,
        condition: Value | None,
        then: Callable[[], Value],
        otherwise: Callable[[], Value],
        type: Type,
        name: str = "%v",
    ) -> Value:
        """An `scf.if` that gives what one of the two makes. With no condition, just `then`."""
        if condition is None:
            return then()
        branch = self.insert(Operation("scf.if", [condition], [type]), name)
        for make in (then, otherwise):
            with self.at(end := self.region(branch), is_nested=True):
                self.give(end, [make()])
        return branch.result


def _addressing(
    type: VectorType, indices: Sequence[Value], map: AffineMap | None, in_bounds: Sequence[bool]
) -> Mapping[str, Attribute]:
    return {
        "permutation_map": map or AffineMap.minor_identity(len(indices), type.rank),
        "in_bounds": flags_attribute(in_bounds or [True] * type.rank),
    }
