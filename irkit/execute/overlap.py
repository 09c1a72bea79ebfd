"""Which arguments a caller may give one buffer for."""

from collections.abc import Iterator
from itertools import combinations

from irkit.analysis.aliasing import Aliasing, identity_of
from irkit.analysis.reachability import search
from irkit.dialects.hardware import known_size
from irkit.dialects.linalg import Structured
from irkit.execute.entry import ops_run_by, parameters_of
from irkit.execute.landmarks import IDS
from irkit.execute.rounding import PRODUCTS
from irkit.ir.attributes import Array, Dictionary
from irkit.ir.core import Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect
from irkit.ir.types import MemRefType

_LOOPS = ("scf.for", "scf.forall", "scf.parallel", "affine.for", "gpu.launch")
_LOOPS_OF_A_MATMUL = 3


def _is_exclusive(function: Operation, number: int) -> bool:
    listed = function.attrs.get("arg_attrs")
    own = listed.items[number] if isinstance(listed, Array) else None
    names = [name for name, _ in own.entries] if isinstance(own, Dictionary) else []
    return any(name.endswith(("noalias", "restrict")) for name in names)


def _is_tiled_product(op: Operation, writers: set[Operation], is_spread: bool) -> bool:
    """Whether `op` multiplies matrices, and some of the product is stored before all is read."""
    loops = [loop for loop in op.ancestors() if loop.is_a(*_LOOPS)]
    depth = sum(len(loop.body.arguments) - len(loop.results) for loop in loops)
    is_scalar = op.is_a("arith.mulf", "arith.muli", "vector.fma", "math.fma")
    if op.name in PRODUCTS or (is_scalar and depth >= _LOOPS_OF_A_MATMUL):
        return is_spread or not writers.isdisjoint(loops)
    return False


def _factors(function: Operation) -> set[object]:
    """The memory that the factors of a tiled matmul come from."""
    ops = ops_run_by(function)
    stores = [op for op in ops if effect_of(op) is Effect.WRITE and len(op.operands) > 1]
    stored: dict[object, list[Value]] = {}
    for op in stores:
        stored.setdefault(identity_of(op.operands[1]), []).append(op.operands[0])

    def sources(value: Value) -> Iterator[Value]:
        if not isinstance(value.type, MemRefType):
            yield from value.op.operands if value.op else ()
            if masking := value.defined_by("vector.mask"):
                yield from masking.body.terminator.operands
        elif identity_of(value) not in parameters_of(function):
            yield from stored.get(identity_of(value), ())

    writers = {loop for op in stores for loop in op.ancestors()}
    is_spread = bool(known_size(function, "grid")) or any(op.is_a(*IDS) for op in ops)
    products = [op for op in ops if _is_tiled_product(op, writers, is_spread)]
    factors = [factor for op in products for factor in op.operands[:2]]
    for view in filter(None, map(Structured.of, ops)):
        factors += view.inputs if "reduction" in view.iterators else ()
    reached = search(factors, sources)
    aliasing = Aliasing([function, *function.ancestors()][-1])
    return {o for v in reached if isinstance(v.type, MemRefType) for o in aliasing.origins_of(v)}


def overlapping_pairs(function: Operation) -> tuple[list[tuple[int, int]], list[tuple[int, int]]]:
    """Pairs of memrefs of one type: those to try, and those in which one is a factor.

    A matmul that overwrites its own factor tile by tile computes nothing that a caller could want.
    """
    parameters = parameters_of(function)
    free = [
        number
        for number, parameter in enumerate(parameters)
        if isinstance(parameter.type, MemRefType) and not _is_exclusive(function, number)
    ]
    pairs = [(a, b) for a, b in combinations(free, 2) if parameters[a].type == parameters[b].type]
    factors = _factors(function) if pairs else set()
    left_out = [pair for pair in pairs if any(parameters[n] in factors for n in pair)]
    return [pair for pair in pairs if pair not in left_out], left_out
