"""Each integer of a program as a linear form, however its arithmetic is spelled.

Like MLIR's `ValueBounds`, it takes arithmetic on `index` not to overflow. A narrower integer keeps
its form only where it cannot wrap.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from functools import reduce

from irkit.analysis.arithmetic import Arithmetic
from irkit.analysis.linear import Linear, Variable, new_variable
from irkit.dialects.arith.ops import INTEGER_PREDICATES
from irkit.dialects.constants import integer_of
from irkit.dialects.hardware import MOST_VSCALE, known_size
from irkit.dialects.scf import loop_ranges
from irkit.dialects.shared import mixed
from irkit.ir.affine import AffineMap, Binary, Expr
from irkit.ir.attributes import Number, last_word_of, signed, words_of
from irkit.ir.core import Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect, Trait
from irkit.ir.structure import carried, definer_of, scope_of
from irkit.ir.types import (
    FloatType,
    IndexType,
    IntegerType,
    MemRefType,
    ShapedType,
    StridedLayout,
    VectorType,
    shape_of,
    width_of,
)

_MOST_IDS = 2**31 - 1
_SIZES_OF_IDS = {"thread_id": "block", "block_id": "grid"}
_SIZES = {"block_dim": "block", "grid_dim": "grid"}
_OTHER_IDS = ("gpu.lane_id", "gpu.subgroup_id", "gpu.global_id")
_LAUNCH_ARGUMENTS = [
    (query, axis) for query in ("block_id", "thread_id", "grid_dim", "block_dim") for axis in "xyz"
]
# The ops of arith and index by what they compute. `_UNSIGNED` ones do that on operands from 0 on.
_SIGNED = {
    "add": "arith.addi index.add",
    "sub": "arith.subi index.sub",
    "mul": "arith.muli index.mul",
    "shl": "arith.shli index.shl",
    "shr": "arith.shrsi index.shrs",
    "and": "arith.andi index.and",
    "min": "arith.minsi index.mins",
    "max": "arith.maxsi index.maxs",
    "floordiv": "arith.floordivsi index.floordivs",
    "ceildiv": "arith.ceildivsi index.ceildivs",
    "cast": "arith.index_cast arith.extsi arith.trunci index.casts",
}
_UNSIGNED = {
    "shr": "arith.shrui index.shru",
    "min": "arith.minui index.minu",
    "max": "arith.maxui index.maxu",
    "floordiv": "arith.divui arith.divsi index.divu index.divs",
    "ceildiv": "arith.ceildivui index.ceildivu",
    "mod": "arith.remui arith.remsi index.remu index.rems",
    "cast": "arith.index_castui arith.extui index.castu",
}
_KINDS = {
    name: (kind, table is _UNSIGNED)
    for table in (_SIGNED, _UNSIGNED)
    for kind, names in table.items()
    for name in names.split()
}
_SAME_OFFSET = ("memref.cast", "memref.expand_shape", "memref.collapse_shape")
_SAME_SIZES = ("memref.cast", "memref.memory_space_cast", "memref.assume_alignment", "tensor.cast")


class IndexAnalysis:
    """Answers are kept, which is safe across edits that leave each value its meaning.

    `vscale` and `given`, by the names of values, fix what is otherwise known only at run time.
    """

    def __init__(self, vscale: int | None = None, given: Mapping[str, int] | None = None) -> None:
        self.arithmetic = Arithmetic()
        self.vscale = Linear(vscale) if vscale else Variable(1, MOST_VSCALE).form
        self.forms: dict[Value, Linear] = {}
        self._given = given or {}

    def of(self, value: Value | int) -> Linear:
        """The form of an integer. That of a memref is its offset, in elements."""
        if isinstance(value, int):
            return Linear(value)
        # Operands first, from a stack: unrolled code has chains too long for recursion.
        pending = [(value, False)]
        while pending:
            top, is_ready = pending.pop()
            if is_ready:
                self.forms[top] = self._define(top)
            elif top not in self.forms:
                self.forms[top] = self._unknown(top)  # which ends a cycle, in a graph region
                pending += [(top, True), *((each, False) for each in self._inputs_of(top))]
        return self.forms[value]

    def extent(self, size: int, is_scalable: bool) -> Linear:
        return self.vscale * size if is_scalable else Linear(size)

    def size(self, buffer: Value, dim: int) -> Linear:
        """Of a memref or a tensor."""
        seen = {buffer}
        while (size := (shape := shape_of(buffer.type))[dim]) is None:
            op = buffer.op
            takes_sizes = op and op.definition and "sizes" in op.definition.operands.positions
            if op and takes_sizes and len(sizes := op.group("sizes")) == shape.count(None):
                return self.of(sizes[shape[:dim].count(None)])
            source = op.operands[0] if op and op.is_a(*_SAME_SIZES) else buffer
            if source in seen or not shape_of(source.type):
                return self.arithmetic.variable((buffer, dim), lambda: Variable(low=0))
            seen.add(buffer := source)
        return Linear(size)

    def element(self, buffer: Value, indices: Iterable[Value | int]) -> Linear:
        """How many elements lie between the start of the allocation and this one."""
        strides, total = buffer.type_as(MemRefType).strides, self.of(buffer)
        if strides is None:
            return Variable().form
        for dim, (index, stride) in enumerate(zip(indices, strides, strict=False)):
            known = self.arithmetic.variable((buffer, "stride", dim)) if stride is None else stride
            total += self.arithmetic.mul(self.of(index), Linear() + known)
        return total

    def _unknown(self, value: Value) -> Linear:
        half = 2 ** ((0 if isinstance(value.type, ShapedType) else width_of(value.type)) or 64) // 2
        return Variable(-half, half - 1).form

    def _define(self, value: Value) -> Linear:
        op, type = definer_of(value), value.type
        if isinstance(type, MemRefType):
            form = self._offset(value, type)
        elif (
            isinstance(type, IntegerType | IndexType) and (number := integer_of(value)) is not None
        ):
            return Linear(number)
        elif value.name in self._given:
            return Linear(self._given[value.name])
        elif op.definition is None or not isinstance(type, IntegerType | IndexType):
            form = None
        else:
            form = self._result(op, value) if value.op else self._argument(op, value)
            form = form and self._in_width(form, op, type.width)
        return self.arithmetic.bounded(form) if form else self.forms[value]

    def _offset(self, buffer: Value, type: MemRefType) -> Linear | None:
        if op := buffer.defined_by("memref.subview"):
            return self.element(op.operand("base"), mixed(op, "offsets", "static_offsets"))
        if op := buffer.defined_by("memref.reinterpret_cast"):
            return sum(map(self.of, mixed(op, "offsets", "static_offsets")), Linear())
        if op := buffer.defined_by(*_SAME_OFFSET):
            return self.of(op.operand("base"))
        if isinstance(type.layout, StridedLayout) and type.layout.offset is not None:
            return Linear(type.layout.offset)
        return None if type.layout else Linear()

    def _result(self, op: Operation, value: Value) -> Linear | None:
        if op.name in _KINDS:
            return self._computed(op, *_KINDS[op.name])
        if op.is_a("arith.select"):
            return self._selected(op)
        query = op.name.removeprefix("gpu.")
        match op.name:
            case "affine.apply" | "affine.min":
                return self.arithmetic.min(*self._applied(op, "map", "values"))
            case "affine.max":
                return self.arithmetic.max(*self._applied(op, "map", "values"))
            case "affine.linearize_index":
                parts = map(self.of, op.group("parts"))
                strides = self._strides(op, len(op.group("parts")))
                return reduce(Linear.__add__, map(self.arithmetic.mul, parts, strides))
            case "affine.delinearize_index":
                position, strides = op.results.index(value), self._strides(op, len(op.results))
                linear = self.of(op.operand("linear"))
                rest = reduce(self.arithmetic.mod, strides[:position], linear)
                return self.arithmetic.floordiv(rest, strides[position])
            case "scf.if":
                given = [
                    block.terminator.operands[op.results.index(value)] for block in op.blocks()
                ]
                if any(integer_of(each) is None for each in given):
                    return None
                return self.arithmetic.select(self.of(op.operands[0]), *map(self.of, given))
            case "vector.vscale":
                return self.vscale
            case "memref.dim" | "tensor.dim":
                buffer, dim = op.operands[0], self.of(op.operands[1]).number
                is_known = dim is not None and 0 <= dim < len(shape_of(buffer.type))
                return self.size(buffer, dim or 0) if is_known else None
            case _ if query in _SIZES_OF_IDS or query in _SIZES:
                return self._query(scope_of(op), query, last_word_of(op.attrs["dimension"]), value)
            case name if name in _OTHER_IDS:
                key = (scope_of(op), name, op.attrs.get("dimension"))
                return self.arithmetic.variable(key, lambda: Variable(0, _MOST_IDS))
        return None

    def _computed(self, op: Operation, kind: str, is_unsigned: bool) -> Linear | None:
        forms, arithmetic = list(map(self.of, op.operands)), self.arithmetic
        if op.has(Trait.COMMUTATIVE) and not forms[0].terms:
            forms.reverse()
        left, right = forms[0], forms[-1]
        if is_unsigned and min(form.minimum() for form in forms) < 0:
            # A negative number counts as a huge one, which these two still cut down.
            limit = right.maximum() if "remu" in op.name or "minu" in op.name else -1
            if right.minimum() < 0 or limit < 0:
                return None
            high = limit - 1 if kind == "mod" else limit
            return arithmetic.variable((kind, *forms), lambda: Variable(0, high))
        number = None if right.terms else right.constant
        match kind:
            case "cast":
                return left
            case "add":
                return left + right
            case "sub":
                return left - right
            case "shl" if number is not None and 0 <= number < 64:
                return left * (1 << number)
            case "shr" if number is not None and 0 <= number < 64:
                return arithmetic.floordiv(left, Linear(2**number))
            case "and" if number is not None and left.number is not None:
                return Linear(left.number & number)
            case "and" if number and number > 0 and (number + 1).bit_count() == 1:
                return arithmetic.mod(left, Linear(number + 1))
            case "and" if number and number < 0 and number.bit_count() == 1:
                return left - arithmetic.mod(left, Linear(-number))
            case "shl" | "shr" | "and":
                return None
        form: Linear = getattr(arithmetic, kind)(*forms)
        return form

    def _selected(self, op: Operation) -> Linear:
        condition, *choices = map(self.of, op.operands)
        test = op.operands[0].defined_by("arith.cmpi")
        predicate = INTEGER_PREDICATES[test.attr("predicate", Number).integer] if test else ""
        compared = list(map(self.of, test.operands)) if test else []
        if predicate.startswith("s") and choices in (compared, compared[::-1]):
            is_min = predicate.startswith("sl") == (choices == compared)
            return self.arithmetic.min(*choices) if is_min else self.arithmetic.max(*choices)
        return self.arithmetic.select(condition, *choices)

    def _applied(self, op: Operation, attribute: str, group: str) -> list[Linear]:
        return self._results_of(op.attr(attribute, AffineMap), op.group(group))

    def _results_of(self, map: AffineMap, operands: Sequence[Value]) -> list[Linear]:
        def form_of(expr: Expr) -> Linear:
            if not isinstance(expr, Binary):
                return self.of(expr if isinstance(expr, int) else operands[map.operand_of(expr)])
            left, right = form_of(expr.left), form_of(expr.right)
            if expr.operator == "+":
                return left + right
            form: Linear = getattr(self.arithmetic, expr.operator.replace("*", "mul"))(left, right)
            return form

        return [form_of(result) for result in map.results]

    def _strides(self, op: Operation, parts: int) -> list[Linear]:
        inner_first = map(self.of, mixed(op, "basis", "static_basis")[::-1][: parts - 1])
        return list(itertools.accumulate(inner_first, self.arithmetic.mul, initial=Linear(1)))[::-1]

    def _argument(self, op: Operation, value: Value) -> Linear | None:
        if value not in op.body.arguments:
            return None
        position = op.body.arguments.index(value)
        if op.is_a("gpu.launch") and position < len(_LAUNCH_ARGUMENTS):
            return self._query(op, *_LAUNCH_ARGUMENTS[position], value)
        if op.is_a("affine.for") and position == 0:
            lower = self.arithmetic.max(*self._applied(op, "lowerBoundMap", "lower"))
            upper = self.arithmetic.min(*self._applied(op, "upperBoundMap", "upper"))
            return self._counter(value, lower, upper, Linear(op.attr("step", Number).integer))
        ranges = loop_ranges(op)
        if position >= len(ranges):
            return self._advanced(op, value) if op.is_a("scf.for", "affine.for") else None
        lower, upper, step = map(self.of, ranges[position])
        if "unsignedCmp" in op.attrs and min(lower.minimum(), upper.minimum()) < 0:
            upper = Variable().form
        return self._counter(value, lower, upper, step)

    def _advanced(self, loop: Operation, value: Value) -> Linear | None:
        """A carried value to which each iteration adds the same number."""
        position = loop.body.arguments.index(value) - 1
        add = loop.body.terminator.operands[position].defined_by("arith.addi", "index.add")
        others = [each for each in add.operands if each is not value] if add else []
        amount = integer_of(others[0]) if len(others) == 1 else None
        if amount is None:
            return None
        counter = loop.body.arguments[0]
        rounds = [each for each, _ in self.of(counter).terms if each.counts is counter]
        return (
            self.of(carried(loop)[position].initial) + rounds[0].form * amount if rounds else None
        )

    def _query(self, kernel: Operation, query: str, axis: str, value: Value) -> Linear:
        """An id or a size, which is the same whether an op asks for it or a launch gives it."""
        what = _SIZES_OF_IDS.get(query) or _SIZES[query]
        if kernel.is_a("gpu.launch"):
            size = self.of(kernel.operand(f"{what}_{axis}"))
        elif known := known_size(kernel, what):
            size = Linear(known["xyz".index(axis)])
        else:
            size = self.arithmetic.variable((kernel, what, axis), lambda: Variable(1, _MOST_IDS))
        if query in _SIZES:
            return size
        high = min(size.maximum(), _MOST_IDS) - 1
        id = new_variable(0, high, [size], lambda id: [size - id - 1] if size.terms else [])
        id.counts = value if query == "block_id" else None
        return self.arithmetic.variable((kernel, query, axis), lambda: id)

    def _inputs_of(self, value: Value) -> list[Value]:
        """The integers and buffers that its form may depend on."""
        op = definer_of(value)
        if op.definition is None or (value.op and effect_of(op) is Effect.READ):
            return []
        launch = [scope_of(op)] if op.name.startswith("gpu.") else []
        operands = (operand for each in (op, *launch) for operand in each.operands)
        return [each for each in operands if not isinstance(each.type, VectorType | FloatType)]

    def _counter(self, value: Value, lower: Linear, upper: Linear, step: Linear) -> Linear:
        """`lower + unit * k`. A step that is a number is the unit, and k counts iterations."""
        unit, room = step.divisor or 1, upper - lower - 1
        high = room.maximum() // unit
        k = new_variable(0, high, [room, step], lambda k: [room - k * unit] if room.terms else [])
        k.counts = None if step.terms else value
        return lower + k.form * unit

    def _in_width(self, form: Linear, op: Operation, width: int) -> Linear | None:
        if form.number is not None:
            return Linear(signed(form.number % 2**width, width))
        if width >= 64 or "nsw" in words_of(op.attrs.get("overflowFlags")):
            return form
        return (
            form
            if -(2 ** (width - 1)) <= form.minimum() and form.maximum() < 2 ** (width - 1)
            else None
        )
