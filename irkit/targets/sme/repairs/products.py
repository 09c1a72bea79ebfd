"""Repairs that give SME the outer products that its instructions stand for."""

import math
from typing import NamedTuple

from irkit.dialects.constants import integer_of
from irkit.dialects.scf import ForLoop
from irkit.dialects.vector.contract import Contract, kind_of
from irkit.dialects.vector.masks import MASK, mask_of, masked_op
from irkit.dialects.vector.ops import ADD
from irkit.dialects.vector.reductions import OUTERPRODUCT, OuterProduct
from irkit.ir.affine import Dim, combine
from irkit.ir.attributes import IntArray
from irkit.ir.core import Operation, Value
from irkit.ir.effects import must_stay
from irkit.ir.structure import carried
from irkit.ir.types import INDEX, VectorType, with_element
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.transposes import EXTENSIONS, TRANSPOSE
from irkit.targets.sme.accumulators import product_behind
from irkit.targets.sme.backend import ways_of
from irkit.targets.sme.repairs import sizes


def _outer_product(
    edit: Editor, factors: list[Value], acc: Value, mask: Value | None, name: str
) -> Value:
    product = Operation(OUTERPRODUCT, [*factors, acc], [acc.type], {"kind": ADD})
    if mask is None:
        return edit.insert(product, name).result
    masking = edit.insert(Operation(MASK, [mask], [acc.type]), name)
    with edit.at(edit.add_region(masking)):
        edit.insert(Operation("vector.yield", edit.insert(product).results))
    return masking.result


class _Spread(NamedTuple):
    """A factor that is a vector of one dimension, `extension` aside, spread along the others."""

    vector: Value
    extension: Operation | None
    loop: int  # the contract's loop that it runs along


def _spread(factor: Value, loops: list[int]) -> _Spread | None:
    extension = None
    while (type := factor.type_as(VectorType)).rank > 1:
        op = factor.op
        if not op or not op.operands or not isinstance(source := op.operands[0].type, VectorType):
            return None
        if op.is_a(*EXTENSIONS) and not extension:
            extension = op
        elif op.is_a(TRANSPOSE):
            order = op.attr("permutation", IntArray).values
            loops = [loops[order.index(dim)] for dim in range(type.rank)]
        elif op.is_a("vector.broadcast") and source.rank:
            loops = loops[-source.rank :]
        elif op.is_a("vector.shape_cast") and source.rank == 1 and source.dims[0] in type.dims:
            loops = [loops[type.dims.index(source.dims[0])]]
        else:
            return None
        factor = op.operands[0]
    return _Spread(factor, extension, loops[0])


class AsOuterProduct(Repair[list[_Spread]]):
    """Writes a contract of two broadcast vectors as their outer product."""

    name = "as-outer-product"
    answers = ("sme-op-not-lowered", "mask-region-not-outerproduct")
    tier = Tier.FREE
    needs = "The contract is a sum over one k of size 1"

    def match(self, op: Operation) -> list[_Spread] | NotRepaired:
        contract = Contract.of(masked_op(op) or op)
        if not contract or kind_of(contract.op) != "add" or len(contract.dims[2]) != 2:
            return NotRepaired()
        result, mask = contract.acc.type_as(VectorType), mask_of(contract.op)
        sums = [
            size
            for loop, size in enumerate(contract.iteration_space)
            if loop not in contract.dims[2]
        ]
        if sums != [{(1, False)}] or not sizes.is_box(mask) or len(op.operands) == 2:
            return NotRepaired()
        found = [_spread(*each) for each in zip(contract.factors, contract.dims, strict=False)]
        by_loop = {each.loop: each for each in found if each}
        factors = [by_loop[loop] for loop in contract.dims[2] if loop in by_loop]
        if [each.vector.type_as(VectorType).dims[0] for each in factors] != list(result.dims):
            return NotRepaired("its factors are not one column and one row")
        if contract.lhs.type_as(VectorType).element != result.element:
            return NotRepaired("it widens its factors itself")
        return factors

    def rewrite(self, op: Operation, plan: list[_Spread]) -> None:
        edit, contract = self.edit, Contract(masked_op(op) or op)
        result, factors = contract.acc.type_as(VectorType), []
        for vector, extension, _ in plan:
            if extension:
                type = with_element(vector.type, result.element)
                vector = edit.like(extension, [vector], type, "%wide")
            factors.append(vector)
        if mask := mask_of(contract.op):
            box = sizes.box_of(edit, mask)
            rows, columns = (box[loop] for loop in contract.dims[2])
            (k,) = (bound for loop, bound in enumerate(box) if loop not in contract.dims[2])
            if (integer_of(k) or 0) < 1:
                has_k = edit.compare("sgt", k, 0, "%has_k")
                rows = edit.emit("arith.select", [has_k, rows, edit.index(0)], INDEX, "%rows")
            mask = sizes.create_mask(edit, [rows, columns], result)
        edit.supersede(op.result, _outer_product(edit, factors, contract.acc, mask, "%product"))
        edit.remove(op)


def _chain_length(value: Value, start: Value, ways: int) -> int:
    """The outer products of extended vectors that make `value` of `start`; 0 if it is not so."""
    length = 0
    while value is not start:
        product = product_behind(value) if value.op and value.only_user else None
        if not product or not product.acc or ways_of(product.op) != ways:
            return 0
        if not product.factors[1].defined_by(*EXTENSIONS):
            return 0
        value, length = product.acc, length + 1
    return length if start.only_user else 0


class ChainProducts(Repair[int]):
    """Does several steps of k in each pass of the loop, with factors of zero past its end."""

    name = "chain-products"
    answers = ("sme-product-type",)
    tier = Tier.CODE
    needs = "An `scf.for` carries only sums of integer outer products, and writes nothing"

    def match(self, op: Operation) -> int | NotRepaired:
        product, loop = masked_op(op) or op, op.parent
        if not product.is_a(OUTERPRODUCT) or not (ways := ways_of(product)):
            return NotRepaired()
        if not loop or not loop.is_a("scf.for") or ForLoop(loop).counter.type != INDEX:
            return NotRepaired("the product is in no loop whose steps could be joined")
        *body, end = loop.body
        ends = zip(end.operands, carried(loop), strict=True)
        lengths = {_chain_length(value, each.argument, ways) for value, each in ends}
        if len(lengths) != 1 or 0 in lengths or "unsignedCmp" in loop.attrs:
            return NotRepaired("its loop does not carry just sums of such products")
        if any(must_stay(each) or len(each.results) != 1 for each in body):
            return NotRepaired("its loop does more than to read and multiply")
        if any(each.regions and not OuterProduct.of(masked_op(each)) for each in body):
            return NotRepaired("its loop holds another region")
        times = ways // math.gcd(lengths.pop(), ways)
        return times if times > 1 else NotRepaired()

    def rewrite(self, op: Operation, plan: int) -> None:
        assert op.parent
        edit, loop = self.edit, ForLoop(op.parent)
        *body, end = loop.op.body
        (_, upper, step), sums = loop.bounds, end.operands
        with edit.at(end):
            for number in range(1, plan):
                later = combine("+", Dim(0), combine("*", Dim(1), number))
                k = edit.affine(later, [loop.counter, step], "%k")
                is_live = edit.compare("slt", k, upper, "%is_live")
                # A step past the end reads what the first one does, which is known to be there.
                safe = edit.emit("arith.select", [is_live, k, loop.counter], INDEX, "%safe_k")
                values = dict(zip(loop.op.body.arguments, (safe, *sums), strict=True))
                for each in body:
                    values[each.result] = self._copy(each, values, is_live)
                sums = tuple(values[value] for value in end.operands)
        edit.give(end, sums)
        with edit.at(loop.op):
            edit.redirect([(loop.op, 2)], edit.affine(combine("*", Dim(0), plan), [step], "%step"))

    def _copy(self, op: Operation, values: dict[Value, Value], is_live: Value) -> Value:
        edit, name = self.edit, op.result.name
        if not (product := OuterProduct.of(masked_op(op) or op)):
            operands = [values.get(value, value) for value in op.operands]
            edit.mark_maybe_dead(copy := edit.like(op, operands, op.result.type, name))
            return copy
        left, right = (values.get(value, value) for value in product.factors)
        assert right.op and product.acc
        narrow = right.op.operands[0]
        zeros = edit.splat(0, narrow.type_as(VectorType), "%zeros")
        narrow = edit.emit("arith.select", [is_live, narrow, zeros], narrow.type, "%or_zero")
        right = edit.like(right.op, [narrow], right.type, "%wide")
        mask = mask_of(product.op)
        acc = values[product.acc]
        return _outer_product(edit, [left, right], acc, mask and values.get(mask, mask), name)
