"""Contractions, outer products and reductions. A sum is made in f64 and rounded once."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from irkit.dialects.vector.contract import Contract, kind_of
from irkit.execute.budget import BYTES_PER_ELEMENT, ELEMENTS_PER_STEP
from irkit.execute.faults import Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.numbers import Array, Function, fitter, is_float, signed
from irkit.execute.semantics.arith import BINARY, reader
from irkit.execute.values import Lanes, Shape, any_poison, chosen, moved_together, scalar_of
from irkit.ir.attributes import TRUE, Number, integers
from irkit.ir.base import Type
from irkit.ir.core import Operation

_MULTIPLICATIONS_PER_STEP = 96 * ELEMENTS_PER_STEP
_EXACT_IN_F64 = 2**53


def _kind(op: Operation) -> str:
    return kind_of(op) if "kind" in op.attrs else "add"


def combiner(kind: str, type: Type) -> Function:
    """A combining kind, or the arith op of that name, on two arrays."""
    name = kind if kind in BINARY else kind + ("f" if is_float(type) else "i")
    if name not in BINARY or name.endswith("f") != is_float(type):
        raise Unsupported(f"irkit cannot combine {type} by `{kind}`")
    read, fit = reader(name, type), np.asarray if is_float(type) else fitter(type)
    return lambda a, b: fit(BINARY[name](read(a), read(b)))


def _reduced(combine: Function, terms: Lanes, enabled: Array | None) -> Lanes:
    """Combine along the last axis, half with half. The first term must be enabled."""
    data, poison = terms.data, terms.poison
    if enabled is not None:
        data, enabled = np.broadcast_arrays(data, enabled)
        poison = None if poison is None else poison & enabled
    while (size := data.shape[-1]) > 1:
        half = size // 2
        low, high, odd = (
            (..., slice(half)),
            (..., slice(half, 2 * half)),
            (..., slice(2 * half, None)),
        )
        pairs = combine(data[low], data[high])
        if enabled is not None:
            pairs = np.where(enabled[high], np.where(enabled[low], pairs, data[high]), data[low])
            enabled = np.concatenate([enabled[low] | enabled[high], enabled[odd]], -1)
        data = np.concatenate([pairs, data[odd]], -1)
    return Lanes(data[..., 0], None if poison is None else poison.any(axis=-1))


def accumulated(
    machine: Machine,
    combine: Function,
    type: Type,
    terms: Lanes,
    acc: Lanes,
    mask: Lanes | None = None,
) -> Lanes:
    """`acc` combined with those of `terms[..., k]` that `mask` enables."""
    row = moved_together(lambda a, rest: np.concatenate([a[..., None], rest], -1), (acc, terms))
    enabled = None
    if mask:
        enabled = machine.threads.defined(mask, "a mask")
        enabled = np.concatenate([np.ones_like(enabled[..., :1]), enabled], -1)
    total = _reduced(combine, row, enabled)
    return Lanes(machine.summed(total.data, type), total.poison)


def _product(left: Array, right: Array) -> Array:
    if left.dtype == right.dtype == np.int64 and left.size and right.size:
        largest = math.prod(max(int(x.max()), -int(x.min())) for x in (left, right))
        if largest * left.shape[-1] < _EXACT_IN_F64:  # NumPy multiplies floats far faster
            return (left.astype(np.float64) @ right.astype(np.float64)).astype(np.int64)
    return left @ right


def multiply_add(machine: Machine, a: Lanes, b: Lanes, c: Lanes, type: Type) -> Lanes:
    """`a @ b + c` over the last two axes."""
    left, right, acc = (np.ascontiguousarray(signed(each.data)) for each in (a, b, c))
    results = max(len(left), len(right)) * math.prod(c.shape)
    machine.budget.spend(results * left.shape[-1] // _MULTIPLICATIONS_PER_STEP)
    exact = _product(left, right) + acc
    if is_float(type) and (minus_zero := acc.view(np.int64) == np.iinfo(np.int64).min).any():
        # The library's sums start from +0.0, but a sum of nothing but -0.0 is -0.0.
        signs = np.copysign(1.0, left) @ np.copysign(1.0, right)
        exact = np.where(minus_zero & (exact == 0) & (signs == -left.shape[-1]), -0.0, exact)
    poison = None
    if a.poison is not None or b.poison is not None or c.poison is not None:
        poison = a.poisoned.any(-1, keepdims=True) | b.poisoned.any(-2, keepdims=True) | c.poisoned
    return Lanes(machine.summed(exact, type), poison)


def _regrouper(
    have: Sequence[Any], groups: Sequence[Sequence[Any]], sizes: dict[Any, int]
) -> Function:
    """Reorders a value whose axes are the iterators `have`, to one axis for each group."""
    if missing := [dim for group in groups for dim in group if dim not in have]:
        # An iterator that only the other operand has: this one repeats along it.
        added, regroup = (
            [sizes[dim] for dim in missing],
            _regrouper([*have, *missing], groups, sizes),
        )
        axes = (..., *[None] * len(added))
        return lambda value: regroup(
            value.moved(lambda x: np.broadcast_to(x[axes], (*x.shape, *added)))
        )
    order = (0, 1, *(2 + have.index(dim) for group in groups for dim in group))
    shape = tuple(math.prod(sizes[dim] for dim in group) for group in groups)
    if list(map(list, groups)) == [[dim] for dim in have]:
        return lambda value: value
    return lambda value: value.moved(lambda x: x.transpose(order).reshape(x.shape[:2] + shape))


@semantics("vector", "contract")
def _contract(op: Operation, machine: Machine) -> Function:
    lhs, rhs, out = (map.positions for map in Contract(op).maps)
    sizes: dict[Any, int] = {}
    for dims, operand in zip((lhs, rhs, out), op.operands, strict=True):
        for dim, size in zip(dims, machine.shape(operand), strict=True):
            if sizes.setdefault(dim, size) != size:
                raise Unsupported(f"iterator d{dim} is scalable in only some of the operands")
    type = scalar_of(op.result.type)
    if is_float(type) != is_float(scalar_of(op.operands[0].type)):
        raise Unsupported("irkit cannot run a contraction that mixes integers and floats")
    return contraction(machine, (lhs, rhs, out), sizes, type, kind_of(op))


def contraction(
    machine: Machine,
    operands: Sequence[Sequence[Any]],
    sizes: dict[Any, int],
    type: Type,
    kind: str = "add",
) -> Function:
    """`operands` gives the iterators along both factors and the accumulator."""
    (lhs, rhs, out), iterators = operands, sorted(sizes)
    batch = [dim for dim in out if dim in lhs and dim in rhs]
    m, n = [dim for dim in out if dim not in rhs], [dim for dim in out if dim not in lhs]
    k, outer = [dim for dim in iterators if dim not in out], [[dim] for dim in batch]
    as_a, as_b = _regrouper(lhs, [*outer, m, k], sizes), _regrouper(rhs, [*outer, k, n], sizes)
    as_c, as_mask = (
        _regrouper(out, [*outer, m, n], sizes),
        _regrouper(iterators, [*outer, m, n, k], sizes),
    )
    made = [*batch, *m, *n]
    as_result, split = (
        _regrouper(made, [[dim] for dim in out], sizes),
        tuple(sizes[dim] for dim in made),
    )
    sums, combine = kind == "add", combiner(kind, type)
    fit: Function = np.asarray if is_float(type) else fitter(type)

    def run(a: Lanes, b: Lanes, c: Lanes, mask: Lanes | None = None) -> Any:
        a, b, c = as_a(a), as_b(b), as_c(c)
        if sums and (mask is None or (mask.poison is None and mask.data.all())):
            return as_result(multiply_add(machine, a, b, c, type).reshaped(split))
        a = a.moved(lambda data: data[..., :, None, :])
        b = b.moved(lambda data: data.swapaxes(-1, -2)[..., None, :, :])
        terms = math.prod(np.broadcast_shapes(a.data.shape, b.data.shape))
        machine.budget.require(3 * terms * BYTES_PER_ELEMENT, "this contraction")
        machine.budget.spend(terms // ELEMENTS_PER_STEP)
        products = Lanes(fit(signed(a.data) * signed(b.data)), any_poison((a, b)))
        return as_result(
            accumulated(machine, combine, type, products, c, mask and as_mask(mask)).reshaped(split)
        )

    return run


@semantics("vector", "outerproduct")
def _outerproduct(op: Operation, machine: Machine) -> Function:
    type = scalar_of(op.result.type)
    combine, fit = combiner(_kind(op), type), fitter(machine.rounds_to(type))
    column: Shape = (-1, *(1 for _ in machine.shape(op.operands[1])))
    row: Shape = (1, *machine.shape(op.operands[1]))

    def run(a: Lanes, b: Lanes, acc: Lanes | None = None, mask: Lanes | None = None) -> Lanes:
        a, b = a.reshaped(column), b.reshaped(row)
        product = signed(a.data) * signed(b.data)
        if acc is None:
            result = Lanes(machine.summed(product, type), any_poison((a, b)))
        else:
            exact = combine(product if is_float(type) else fit(product), acc.data)
            result = Lanes(machine.summed(exact, type), any_poison((a, b, acc)))
        if mask is None:
            return result
        unset = acc or Lanes(result.data, np.array(True))
        return chosen(machine.threads.defined(mask, "a mask"), result, unset)

    return run


@semantics("vector", "reduction multi_reduction")
def _reduction(op: Operation, machine: Machine) -> Function:
    sizes, type = dict(enumerate(machine.shape(op.operands[0]))), scalar_of(op.result.type)
    gone = integers(op.attrs["reduction_dims"]) if "reduction_dims" in op.attrs else list(sizes)
    kept = [[dim] for dim in sizes if dim not in gone]
    as_rows = _regrouper(list(sizes), [*kept, [dim for dim in sizes if dim in gone]], sizes)
    combine = combiner(_kind(op), type)
    neutral = {"add": 0, "or": 0, "xor": 0, "maxui": 0, "mul": 1, "and": -1, "minui": -1}

    def run(source: Lanes, acc: Lanes | None = None, mask: Lanes | None = None) -> Lanes:
        if acc:
            return accumulated(machine, combine, type, as_rows(source), acc, mask and as_rows(mask))
        enabled = machine.threads.defined(as_rows(mask), "a mask") if mask else None
        total = _reduced(combine, as_rows(source), enabled)
        total = Lanes(machine.summed(total.data, type), total.poison)
        if enabled is None:
            return total
        # With no term enabled, a kind whose neutral element depends on the lowering gives poison.
        nothing = fitter(type)(np.array([[neutral.get(kind_of(op), 0)]]))
        return chosen(enabled.any(-1), total, Lanes(nothing, np.array(kind_of(op) not in neutral)))

    return run


@semantics("vector", "scan")
def _scan(op: Operation, machine: Machine) -> Function:
    type, dim = scalar_of(op.result.type), op.attrs.get("reduction_dim")
    shape = machine.shape(op.result)
    if not isinstance(dim, Number) or not 0 <= dim.integer < len(shape):
        raise Unsupported("`vector.scan` needs a `reduction_dim` of its source")
    combine, axis = combiner(_kind(op), type), 2 + dim.integer

    def run(source: Lanes, initial: Lanes) -> list[Lanes]:
        rows = source.moved(lambda data: np.moveaxis(data, axis, -1))
        if op.attrs.get("inclusive") != TRUE:
            rows = moved_together(
                lambda first, rest: np.concatenate([first[..., None], rest[..., :-1]], -1),
                (initial, rows),
            )
        data, distance = rows.data, 1
        while distance < data.shape[-1]:
            later = combine(data[..., :-distance], data[..., distance:])
            data, distance = np.concatenate([data[..., :distance], later], -1), 2 * distance
        totals = Lanes(machine.summed(data, type), np.logical_or.accumulate(rows.poisoned, -1))
        return [
            totals.moved(lambda x: np.moveaxis(x, -1, axis)),
            totals.moved(lambda x: x[..., -1]),
        ]

    return run
