"""The `gpu.subgroup_mma_*` ops. A fragment is held as the whole matrix, once for each warp."""

from dataclasses import replace
from typing import Any

import numpy as np

from irkit.execute.access import Access, from_pointer, load, pattern, store, window
from irkit.execute.faults import Undefined, Unsupported
from irkit.execute.machine import Machine, semantics
from irkit.execute.numbers import Function, is_float
from irkit.execute.semantics.arith import binary, pointwise
from irkit.execute.semantics.contractions import multiply_add
from irkit.execute.values import Lanes, compact, scalar_of
from irkit.ir.attributes import Number, last_word_of
from irkit.ir.core import Operation
from irkit.ir.types import IntegerType, width_of

_BINARY = {
    **{name: name for name in ("addf", "subf", "mulf", "divf", "addi", "subi", "muli")},
    "maxf": "maximumf",
    "minf": "minimumf",
    "divs": "divsi",
    "divu": "divui",
}
_UNARY: dict[str, Function] = {"negatef": np.negative, "negates": np.negative, "extf": np.asarray}


@semantics("gpu", "subgroup_mma_load_matrix subgroup_mma_store_matrix")
def _access(op: Operation, machine: Machine) -> Function:
    fragment, base, indices = (
        (op.results or op.operands)[0],
        op.operand("base"),
        op.group("indices"),
    )
    element, stored = scalar_of(fragment.type), scalar_of(base.type)
    lead = op.attr("leadDimension", Number).integer
    distances = pattern(
        machine.shape(fragment), (1, lead) if "transpose" in op.attrs else (lead, 1)
    )
    if width_of(element) != width_of(stored) or len(indices) != len(machine.shape(base)):
        raise Unsupported(f"irkit cannot move {fragment.type} through {base.type} at these indices")

    def run(first: Any, *_: Any) -> Any:
        view = machine.values[base]
        machine.threads.whole_warps(f"`{op.name}`")
        if view.buffer.owner is machine.threads.block_itself:
            raise Undefined(
                f"{view.buffer.name} is private to each thread, but a warp moves a fragment as one",
                help="use workgroup memory",
            )
        start = window(machine, view, machine.indices(indices))
        if (position := compact(start.positions)).shape[1] > 1:
            raise Undefined("the lanes of a warp give different addresses for one fragment")
        if view.inner:  # `leadDimension` counts scalars
            position, sizes = position * view.cells, (view.end * view.cells,)
            view = replace(view, inner=(), offset=0, sizes=sizes, strides=(1,), reach=None)
        access = from_pointer(Access(view, position, start.enabled), distances)
        if not op.results:
            return store(
                machine, access, first if stored == element else first.bitcast(element, stored)
            )
        value = load(machine, access)
        return value if stored == element else value.bitcast(stored, element)

    return run


@semantics("gpu", "subgroup_mma_compute")
def _compute(op: Operation, machine: Machine) -> Function:
    type = scalar_of(op.result.type)
    if any(is_float(scalar_of(operand.type)) != is_float(type) for operand in op.operands):
        raise Unsupported("irkit cannot run a product that mixes integers and floats")

    def run(a: Lanes, b: Lanes, c: Lanes) -> Lanes:
        machine.threads.whole_warps(f"`{op.name}`")
        return multiply_add(machine, a, b, c, type)

    return run


@semantics("gpu", "subgroup_mma_elementwise")
def _elementwise(op: Operation, machine: Machine) -> Function:
    kind, type = last_word_of(op.attrs["opType"]), scalar_of(op.result.type)
    arity = 1 if kind in _UNARY else 2 if kind in _BINARY else None
    fits = (
        machine.shape(v) == machine.shape(op.result)
        and is_float(scalar_of(v.type)) == kind.endswith("f")
        for v in (*op.operands, op.result)
    )
    if len(op.operands) != arity or not all(fits):
        raise Unsupported(f"irkit cannot apply `{kind}` to these fragments")
    if kind in _UNARY:
        return pointwise(_UNARY[kind], machine.rounds_to(type))
    if not isinstance(type, IntegerType) or not type.sign:
        return binary(_BINARY[kind], type, machine)
    signless = IntegerType(type.width)
    run, convert = binary(_BINARY[kind], signless, machine), pointwise(np.asarray, signless)
    return lambda a, b: pointwise(np.asarray, type)(run(convert(a), convert(b)))
