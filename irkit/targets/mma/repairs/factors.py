"""Finds the matrix product in what linalg's vectoriser leaves: factors with every dimension."""

from typing import NamedTuple

from irkit.analysis.reachability import search
from irkit.dialects.constants import splat_of
from irkit.dialects.vector.contract import CONTRACT, Contract, kind_of
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import AffineMap, Dim
from irkit.ir.attributes import Array, integers
from irkit.ir.core import Operation, Value
from irkit.ir.types import F32, FloatType, element_of
from irkit.targets.common.repairs.coordinates import is_elementwise, is_fixed, only_moves, shape
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.mma.repairs.contracts import iterators, tensor_cores
from irkit.targets.mma.repairs.products import narrow_factors
from irkit.targets.mma.repairs.windows import Window, Windows


class _Factor(NamedTuple):
    varying: list[int]  # the dimensions along which its elements may differ, in its source's order
    computed: set[Value]  # the elementwise ops between it and the broadcasts


def _factor(value: Value, dims: list[int]) -> _Factor:
    axes: list[int | None] = []
    computed = set()

    def behind(node: tuple[Value, Window]) -> list[tuple[Value, Window]]:
        each, window = node
        op = each.op
        if op and only_moves(op) and window.behind(op).is_plain:
            return [(op.operands[0], window.behind(op))]
        if op and is_elementwise(op) and len(shape(each)) == len(dims):
            computed.add(each)
            return [(operand, window) for operand in op.operands if shape(operand)]
        sources = Transfer(op).map.positions if op and op.is_a(READ) else range(len(window.at))
        if splat_of(each) is None:
            parts = zip(window.parts, sources, strict=True)
            axes.extend(axis for (axis, _), source in parts if source is not None)
        return []

    search([(value, Window.whole(value))], behind)
    return _Factor([dims[axis] for axis in dict.fromkeys(axes) if axis is not None], computed)


def _needed_dims(factors: list[_Factor], dims: list[list[int]]) -> list[list[int]]:
    """The dimensions of each factor, without those of the result that only the other one needs."""
    shared = [dim for dim in dims[2] if dim in dims[0] and dim in dims[1]]
    dropped = [
        {dim for dim in shared if dim not in own.varying and dim in other.varying}
        for own, other in (factors, factors[::-1])
    ]
    # A dimension along which neither varies goes to a factor that has none of its own.
    spare = (dim for dim in shared if all(dim not in each.varying for each in factors))
    for each in dropped:
        if not each and (dim := next(spare, None)) is not None:
            each.add(dim)
    return [
        [dim for dim in dict.fromkeys(factor.varying + own) if dim not in gone]
        for factor, own, gone in zip(factors, dims, dropped, strict=False)
    ]


def _is_matrix_product(left: list[int], right: list[int], result: list[int]) -> bool:
    return bool({*result} - {*left} and {*result} - {*right})


def _unmasked(op: Operation) -> Operation:
    return masked_op(op) or op


class DropRepeats(Repair[list[_Factor]]):
    """Takes from each factor of a contract the dimensions along which it only repeats itself."""

    name = "drop-repeats"
    answers = ("contract-layout", "contract-not-matmul", "mask-region-broken")
    tier = Tier.FREE
    needs = "A factor is broadcast along a dimension that the other factor and the result have"

    def match(self, op: Operation) -> list[_Factor] | NotRepaired:
        op = _unmasked(op)
        if not op.is_a(CONTRACT) or not all(map(is_fixed, op.operands)):
            return NotRepaired()
        dims = Contract(op).dims
        if _is_matrix_product(*dims):
            return NotRepaired()
        factors = list(map(_factor, narrow_factors(op), dims))
        shrinks = sum(map(len, _needed_dims(factors, dims))) < len(dims[0] + dims[1])
        return factors if shrinks else NotRepaired()

    def rewrite(self, op: Operation, plan: list[_Factor]) -> None:
        op = _unmasked(op)
        dims, operands = Contract(op).dims, [*narrow_factors(op), Contract(op).acc]
        for side, needed in enumerate(_needed_dims(plan, dims)):
            if len(needed) < len(own := dims[side]):
                sizes = tuple(shape(operands[side])[own.index(dim)] for dim in needed)
                at = tuple(Dim(needed.index(dim)) if dim in needed else 0 for dim in own)
                windows = Windows(self.site, plan[side].computed)
                operands[side], dims[side] = windows.of(operands[side], Window(sizes, at)), needed
        maps = Array(tuple(AffineMap.of_dims(len(Contract(op).iterators), *each) for each in dims))
        self.edit.mark_maybe_dead(*op.operands)
        self.edit.update(op, operands, {**op.attrs, "indexing_maps": maps})


def _is_exact(product: Operation) -> bool:
    """An f32 has room for all the digits of a product of two f16."""
    element = element_of(product.result.type)
    extensions = [factor.defined_by("arith.extf") for factor in product.operands]
    sources = {each and element_of(each.operands[0].type) for each in extensions}
    return not isinstance(element, FloatType) or (element, sources) == (F32, {FloatType("f16")})


def _dims_in(reduction: Operation) -> list[list[int]]:
    every = list(range(len(shape(reduction.operands[0]))))
    summed = integers(reduction.attrs["reduction_dims"])
    return [every, every, [dim for dim in every if dim not in summed]]


class AsContract(Repair[Operation]):
    """Writes a `multi_reduction` of a product as a contract."""

    name = "as-contract"
    answers = ("unsupported-op", "mask-region-broken")
    tier = Tier.FREE
    needs = "It adds, and each factor (on mma, either) is broadcast along a dimension of the result"
    consent = "The products are floats, other than of two f16 in f32"

    def match(self, op: Operation) -> Operation | NotRepaired:
        op = _unmasked(op)
        if not op.is_a("vector.multi_reduction") or kind_of(op) != "add":
            return NotRepaired()
        product, dims = op.operands[0].defined_by("arith.mulf", "arith.muli"), _dims_in(op)
        if not product or not is_fixed(product.result) or dims[2] == dims[0]:
            return NotRepaired()
        left, right = _needed_dims(list(map(_factor, product.operands, dims)), dims)
        by_vector = not tensor_cores(self.site).is_per_lane and len(left + right) < len(
            dims[0] + dims[1]
        )
        return product if by_vector or _is_matrix_product(left, right, dims[2]) else NotRepaired()

    def condition(self, op: Operation, plan: Operation) -> str:
        return "" if _is_exact(plan) else "the products may be summed before they are rounded"

    def rewrite(self, op: Operation, plan: Operation) -> None:
        op = _unmasked(op)
        every, _, kept = dims = _dims_in(op)
        attrs = {
            "indexing_maps": Array(tuple(AffineMap.of_dims(len(every), *each) for each in dims)),
            "iterator_types": iterators(dim not in kept for dim in every),
            "kind": op.attrs["kind"],
        }
        with self.edit.at(op):
            operands = [*plan.operands, op.operands[1]]
            contract = self.edit.emit(CONTRACT, operands, op.result.type, attrs=attrs)
        self.edit.supersede(op.result, contract)
        self.edit.remove(op)
