"""Recognises the ops that multiply and sum, and keeps those that have the axes of a matmul."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from math import prod
from typing import NamedTuple

from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.matmuls import matrix_ops
from irkit.analysis.matmuls.flow import Axes, ValueFlow, is_counter
from irkit.analysis.matmuls.lanes import EXTENSIONS, MOVES, extracted, narrow_type, varying_dims
from irkit.analysis.matmuls.records import UNKNOWN_SHAPE, Product, Size, Stage
from irkit.analysis.reachability import search
from irkit.dialects.vector.contract import CONTRACT, Contract, kind_of
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.reductions import OUTERPRODUCT, OuterProduct
from irkit.ir.affine import AffineMap, Dim, coefficient
from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.types import INDEX, VectorType, element_of

_MULTIPLIES = ("arith.mulf", "arith.muli", "llvm.fmul", "llvm.mul", "complex.mul")
_ADDS = ("arith.addf", "arith.addi", "arith.subf", "llvm.fadd", "llvm.add", "complex.add")
_WITH_EFFECTS = ("llvm.call", "llvm.inline_asm", "nvvm.wgmma")
_FUSED = ("vector.fma", "math.fma", "llvm.intr.fma", "llvm.intr.fmuladd")
_REDUCTIONS = ("vector.multi_reduction", "vector.reduction")
_BEFORE_THE_SUM = (*EXTENSIONS, *MOVES, "arith.truncf", "arith.select")
# Ops that irkit cannot read, but whose name says enough.
_NAMED = re.compile(
    r"linalg\.(?:\w*matmul\w*|\w*mmt4d|contract|conv_\dd_\w+)|iree_linalg_ext\.\w*attention"
)
# Those of front ends count as linalg, the first stage.
FRONT_END_OP = re.compile(
    r"tosa\.(?:matmul|conv[23]d)|(?:stablehlo|mhlo)\.(?:dot|dot_general|convolution)"
    r"|torch\.aten\.(?:b?mm|addmm|matmul|linear|conv[123]d|convolution)|onnx\.(?:MatMul|Gemm|Conv)"
)

_Form = tuple[tuple[Size, ...], tuple[str, ...], tuple[tuple[str, Size], ...]]


class _Candidate(NamedTuple):
    """A multiply and a sum, with the dimensions of its own along which each factor varies."""

    op: Operation
    stage: Stage
    factors: tuple[Value, ...]
    acc: Value | None
    result: Value
    sizes: Sequence[Size]
    left: frozenset[int]
    right: frozenset[int]
    summed: frozenset[int]
    types: tuple[str, ...] = ()


def products_in(root: Operation, flow: ValueFlow) -> list[Product]:
    found: list[Product | _Candidate] = []
    for op in root.walk():
        found += _recognised(op)
    candidates = [each for each in found if isinstance(each, _Candidate)]
    flow.sums.update(each.result for each in found if each.stage not in ("loops", "reduction"))
    axes = _AxisSearch(candidates, flow)
    products = (axes.product_of(each) if isinstance(each, _Candidate) else each for each in found)
    distinct = {each.op: each for each in products if each}
    # From the end, so that each product of a long sum finds the next one decided.
    return [each for each in reversed(distinct.values()) if _matters(each.op, flow)][::-1]


def _matters(op: Operation, flow: ValueFlow) -> bool:
    """A conversion leaves the old ops behind, unused. An op on a ZA tile needs no result."""
    return not op.results or op.name.startswith(_WITH_EFFECTS) or any(map(flow.is_used, op.results))


def _recognised(op: Operation) -> Iterable[Product | _Candidate]:
    name = op.name
    if name in _MULTIPLIES or name in _FUSED:
        in_linalg = op.parent and op.parent.has(Trait.STRUCTURED)
        is_data = op.results and op.operands[1:] and element_of(op.result.type) != INDEX
        return _multiply_add(op) if is_data and not in_linalg else ()
    if op.definition:
        if name == CONTRACT:
            return _contract(Contract(op)) if kind_of(op) == "add" else ()
        if name == OUTERPRODUCT:
            return _outer_product(OuterProduct(op)) if kind_of(op) == "add" else ()
        if op.has(Trait.STRUCTURED):
            return _structured(op)
    elif _NAMED.fullmatch(name) or FRONT_END_OP.fullmatch(name):
        return [_by_name(op)]
    return [matrix_ops.product_of(op)] if matrix_ops.is_matrix_op(op) else ()


def _by_name(op: Operation) -> Product:
    result = op.result if op.results else next(reversed(op.operands), None)
    types = tuple(str(element_of(value.type)) for value in (*op.operands[:2], result) if value)
    return Product(op, "linalg", op.operands[:2], None, result, UNKNOWN_SHAPE, (*types, *"???")[:3])


def _sizes(value: Value) -> list[Size]:
    return [Size(*dim) for dim in value.type.dims] if isinstance(value.type, VectorType) else []


def _sum_of(multiply: Operation) -> tuple[Operation, Value] | None:
    """The op that adds up what `multiply` gives, and the operand in which that arrives."""

    def moved(value: Value) -> Iterator[Value]:
        return (user.result for user in value.users if user.is_a(*_BEFORE_THE_SUM))

    for value in search([multiply.result], moved):
        for user in value.users:
            reduces = user.is_a(*_REDUCTIONS) and user.operands[0] is value
            if (user.name in _ADDS and user.results) or (reduces and kind_of(user) == "add"):
                return user, value
    return None


def _multiply_add(op: Operation) -> Iterator[_Candidate]:
    found = (op, op.result) if op.name in _FUSED else _sum_of(op)
    if not found:
        return
    add, term = found
    others = add.operands[2:] if add is op else [each for each in add.operands if each is not term]
    sizes, factors = _sizes(op.result), op.operands[:2]
    # Where a reduction has been lowered, any dimension may be the one that is gone.
    summed = range(len(sizes)) if len(_sizes(add.result)) < len(sizes) else range(0)
    is_direct = add.is_a("vector.multi_reduction") and _sizes(term) == sizes
    stated = add.attr("reduction_dims", IntArray).values if is_direct else summed
    stage: Stage = "reduction" if sizes[1:] else "loops"
    left, right = map(varying_dims, factors)
    acc = next(iter(others), None)
    yield _Candidate(add, stage, factors, acc, add.result, sizes, left, right, frozenset(stated))


def _contract(contract: Contract) -> Iterator[_Candidate]:
    dims, op = contract.dims, contract.op
    left, right = map(frozenset, dims[:2])
    if not (left - right and right - left):  # the factors may be broadcast to all dimensions
        left, right = (
            frozenset(own[dim] for dim in varying_dims(factor))
            for own, factor in zip(dims, contract.factors, strict=False)
        )
    pairs = (
        zip(own, _sizes(f), strict=True) for own, f in zip(dims, contract.factors, strict=False)
    )
    sizes = [size for _, size in sorted(dict(chain(*pairs)).items())]
    summed = frozenset(range(len(sizes))) - frozenset(dims[2])
    yield _Candidate(
        op, "contract", contract.factors, contract.acc, op.result, sizes, left, right, summed
    )


def _outer_product(product: OuterProduct) -> Iterator[_Candidate]:
    """With a scalar on the right it is only a multiply-add of one row."""
    op, sizes = product.op, _sizes(product.op.result)
    users = (mask_around(op) or op).result.users
    if not product.acc and not any(user.name in (OUTERPRODUCT, *_ADDS) for user in users):
        return  # nothing is summed
    if sizes[1:]:
        stage: Stage = "outer-products"
        sizes, dims = [*sizes, Size(1)], [(0, 2), (1, 2), (2,)]
    else:
        stage, dims = "loops", [(0,), (), ()]
    left, right, summed = map(frozenset, dims)
    yield _Candidate(op, stage, product.factors, product.acc, op.result, sizes, left, right, summed)


def _loops_in(map: AffineMap) -> frozenset[int]:
    dims = range(map.dims)
    return frozenset(d for d in dims for each in map.results if coefficient(each, Dim(d)) != 0)


def _structured(op: Operation) -> Iterator[Product | _Candidate]:
    from irkit.dialects.linalg import Structured  # loaded by now, and most modules never need it

    view = Structured(op)
    if not (body := view.body):
        yield from [_by_name(op)] if _NAMED.fullmatch(op.name) else []
        return
    operands = dict(zip(body.arguments, op.operands, strict=False))
    loops = dict(zip(body.arguments, map(_loops_in, view.maps), strict=False))

    def behind(value: Value) -> list[Value]:
        inputs = search([value], lambda v: v.op.operands if v.op and v.op.block is body else ())
        return [each for each in inputs if each in operands]

    for inner in body:
        if inner.name not in (*_MULTIPLIES, *_FUSED):
            continue
        for each in _multiply_add(inner):
            outputs = body.arguments[len(view.inputs) :]
            output = next((v for v in behind(each.acc) if v in outputs), None) if each.acc else None
            sides = list(map(behind, each.factors))
            if output and all(sides):
                left, right = (frozenset().union(*map(loops.__getitem__, side)) for side in sides)
                sizes = list(map(Size, view.extents))
                summed = frozenset(range(len(sizes))) - loops[output]
                acc, factors = operands[output], tuple(operands[side[0]] for side in sides)
                result = op.results[outputs.index(output)] if op.results else acc
                types = tuple(str(element_of(value.type)) for value in (*factors, acc))
                yield _Candidate(
                    op, "linalg", factors, acc, result, sizes, left, right, summed, types
                )


def _total(sizes: Iterable[Size]) -> Size:
    counts, scalable = zip(*sizes, strict=True)
    return Size(None if None in counts else prod(counts), any(scalable))


class _AxisSearch:
    """Looks for m, n and k in an op's own dimensions, then in loops, then in unrolled code."""

    def __init__(self, candidates: Sequence[_Candidate], flow: ValueFlow) -> None:
        self._candidates, self._flow = candidates, flow
        self._indices = IndexAnalysis()
        self._shared: dict[_Form, _Form] = {}  # unrolled code has thousands of equal products

    def product_of(self, each: _Candidate) -> Product | None:
        own = each.left - each.right, each.right - each.left, each.left & each.right & each.summed
        shape = [_total(each.sizes[dim] for dim in dims) if dims else None for dims in own]
        if None in shape:
            if not (
                each.stage == "contract"
                or all(map(self._flow.axes_of, each.factors))
                or any(map(extracted, each.factors))
            ):
                return None
            looped = [
                _total(map(self._trips, axes)) if axes else None for axes in self._loops(each)
            ]
            ways = zip(shape, looped, self._unrolled(each), strict=True)
            shape = [next(filter(None, sizes), None) for sizes in ways]
            if None in shape:
                return None
        types = each.types or (*map(narrow_type, each.factors), str(element_of(each.result.type)))
        sizes = tuple(filter(None, shape))
        letters = {dim: letter for letter, dims in zip("mnk", own, strict=True) for dim in dims}
        loops = tuple((letters.get(dim, ""), size) for dim, size in enumerate(each.sizes))
        return Product(
            *each[:5], *self._shared.setdefault((sizes, types, loops), (sizes, types, loops))
        )

    def _loops(self, each: _Candidate) -> tuple[Axes, Axes, Axes]:
        left, right = map(self._flow.axes_of, each.factors)
        stored = self._flow.destination_of(each.result).axes
        if each.stage == "linalg" and each.acc:
            stored |= self._flow.axes_of(each.acc)
        whole = {axis.counter for axis in stored if not axis.digit}
        summed = frozenset(
            axis
            for axis in (left & right) - stored
            if isinstance(axis.counter, Value)
            and is_counter(axis.counter)
            and axis.counter not in whole
        )
        return left - right, right - left, summed

    def _trips(self, axis: tuple[Hashable, str]) -> Size:
        counter, digit = axis
        if digit or not isinstance(counter, Value):
            return Size(None)
        form = self._indices.of(counter)
        if form.is_input or len(form.terms) > 1:
            return Size(None)
        return Size(form.terms[0][0].high + 1 if form.terms else 1)

    @cached_property
    def _partners(self) -> Mapping[Hashable, set[Hashable]]:
        """For each factor, the rows or elements of one other vector that it is multiplied by."""
        partners: defaultdict[Hashable, set[Hashable]] = defaultdict(set)
        for each in self._candidates:
            for one, other in (each.factors, each.factors[::-1]):
                if part := extracted(other):
                    partners[extracted(one) or one, part[0]].add(part)
        return partners

    @cached_property
    def _chained(self) -> set[Value]:
        """The sums that go on from, or into, a sum of other parts of the same two factors."""
        by_result = {each.result: each for each in self._candidates}
        chained: set[Value] = set()
        for each in self._candidates:
            if each.acc and (before := by_result.get(each.acc)):
                pairs = list(zip(each.factors, before.factors, strict=True))
                same = all(self._flow.source_of(a) == self._flow.source_of(b) for a, b in pairs)
                if same and all((extracted(a) or a) != (extracted(b) or b) for a, b in pairs):
                    chained |= {each.result, before.result}
        return chained

    def _unrolled(self, each: _Candidate) -> list[Size | None]:
        sizes: list[Size | None] = []
        for one, other in (each.factors[::-1], each.factors):
            part = extracted(other)
            count = len(self._partners[extracted(one) or one, part[0]]) if part else 0
            sizes.append(Size(count) if count > 1 else None)
        return [*sizes, Size(None) if each.result in self._chained else None]
