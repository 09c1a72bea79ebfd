"""The upstream steps from a linalg matmul to a contract, which all targets share."""

from collections.abc import Sequence

from irkit.analysis.matmuls import FRONT_END_OP, Product
from irkit.analysis.matmuls.lanes import varying_dims
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import commas
from irkit.dialects.vector.masks import mask_around
from irkit.ir.core import Value
from irkit.ir.types import TensorType, shape_of
from irkit.targets.common import codes
from irkit.targets.common.cures import (
    BUFFERIZE,
    STRUCTURED,
    VECTOR_PATTERNS,
    CureStep,
    in_order,
    names_of,
)

TILE, VECTORIZE = f"{STRUCTURED}tile_using_for", f"{STRUCTURED}vectorize"
LOWER_MASKS = CureStep(f"{VECTOR_PATTERNS}lower_masked_transfers")
FOLD_EXTENSIONS = CureStep(f"{VECTOR_PATTERNS}fold_arith_extension")
SINK = CureStep(f"{VECTOR_PATTERNS}sink_ops")
_SPLIT_MAPS = CureStep(f"{VECTOR_PATTERNS}transfer_permutation_patterns")
TO_CONTRACT = CureStep(f"{VECTOR_PATTERNS}reduction_to_contract")
_DROP_UNIT_LOOPS = CureStep("transform.apply_patterns.linalg.fold_unit_extent_dims_via_slices")


def widens(product: Product) -> bool:
    return product.types[0] != product.types[2]


def _has_tensors(product: Product) -> bool:
    return any(isinstance(factor.type, TensorType) for factor in product.factors)


def has_more_loops(product: Product) -> bool:
    """Than m, n and k, as a batch or a convolution has."""
    return product.stage == "linalg" and len(product.loops) > 3


def is_on_tensors(product: Product) -> bool:
    """Whether the steps are those for tensors. Upstream drops unit loops only there."""
    return _has_tensors(product) or has_more_loops(product)


def bufferizing(product: Product) -> list[CureStep]:
    return [CureStep(BUFFERIZE)] if is_on_tensors(product) else []


def tiled_loops(product: Product) -> dict[int, int]:
    """Of each of m, n and k, the longest loop: for each of those loops in order, 0, 1 or 2."""

    def length(loop: int) -> tuple[float, int]:
        return product.loops[loop][1].number or float("inf"), loop

    loops = range(len(product.loops))
    longest = {
        max(own, key=length): axis
        for axis, letter in enumerate("mnk")
        if (own := [loop for loop in loops if product.loops[loop][0] == letter])
    }
    return dict(sorted(longest.items()))


def tiling(product: Product, tile: Sequence[object]) -> list[CureStep]:
    """To the sizes m, n and k of `tile`, and 1 in each other loop."""
    chosen = tiled_loops(product)
    sizes = [str(tile[chosen[n]]) if n in chosen else "1" for n in range(len(product.loops))]
    is_tile = sizes == [str(size) for _, size in product.loops]
    return [] if is_tile else [CureStep(TILE, f"tile_sizes [{commas(sizes)}]")]


def dropping_loops(product: Product) -> list[CureStep]:
    """After `tiling`, leaves an op of three loops."""
    generalize = (
        [] if product.op.name == "linalg.generic" else [CureStep(f"{STRUCTURED}generalize")]
    )
    return [*generalize, _DROP_UNIT_LOOPS] if has_more_loops(product) else []


def tile_sizes(product: Product, tile: Sequence[object]) -> str:
    """In the order of the three loops that are left."""
    return f"[{commas(tile[axis] for axis in tiled_loops(product).values())}]"


def forming_contract(product: Product) -> list[CureStep]:
    """From what `transform.structured.vectorize` leaves. An extension hides the broadcasts."""
    masks = (
        [LOWER_MASKS] if mask_around(product.op) or product.op.name.startswith("arith.add") else []
    )
    return [*masks, _SPLIT_MAPS, *([SINK] if widens(product) else []), TO_CONTRACT]


def has_spread_factors(product: Product) -> bool:
    """Whether a contract multiplies matrices that are broadcast along a third dimension."""
    return any(map(_is_spread, product.factors))


def _is_spread(factor: Value) -> bool:
    shape = shape_of(factor.type)
    return len(shape) > 2 and not {d for d, size in enumerate(shape) if size != 1} <= varying_dims(
        factor
    )


def in_front_end(name: str) -> Reason:
    how = "its front end"
    if name.startswith("tosa."):
        passes = "tosa-to-linalg-named,tosa-to-linalg,tosa-to-arith"
        how = f"`--pass-pipeline='builtin.module(func.func({passes}),canonicalize)'`"
    help = f"Lower it to linalg with {how}. Then ask irkit again for the steps from there."
    return Reason(codes.NOT_VECTORIZED, f"this `{name}` is not lowered to linalg yet", help)


def not_vectorized(product: Product, steps: Sequence[CureStep], otherwise: str = "") -> Reason:
    """`otherwise` is the help where there are no `steps`."""
    if FRONT_END_OP.fullmatch(product.op.name):
        return in_front_end(product.op.name)
    message = f"this `{product.op.name}` was never vectorized, so the pass does not see it"
    if not otherwise and len(tiled_loops(product)) < 3:
        otherwise = "Keep m, n and k in one linalg op, and tile and vectorize that."
    is_too_late = CureStep(BUFFERIZE) in steps and not _has_tensors(product)
    when = "earlier, while it is on tensors" if is_too_late else "before this pass"
    help = otherwise or f"Tile and vectorize it {when}: {in_order(steps)}."
    return Reason(codes.NOT_VECTORIZED, message, help, cure=() if otherwise else names_of(steps))


def in_loops(product: Product, steps: Sequence[CureStep]) -> Reason:
    what = "1-D vectors" if product.result and shape_of(product.result.type) else "scalars"
    help = (
        "No upstream pass makes a matmul of loops again. Keep it as a linalg op: in place of "
        f"`--convert-linalg-to-loops` or the like, use {in_order(steps)}."
    )
    message = f"this matmul is computed on {what}, which the pass does not take for a matmul"
    return Reason(codes.MATMUL_IN_LOOPS, message, help if steps else "", cure=names_of(steps))


def contract_not_formed(product: Product, steps: Sequence[CureStep]) -> Reason:
    name, way = product.op.name, in_order(steps)
    if product.stage == "contract":
        message = "this contract multiplies broadcasts of the two matrices, not the matrices"
        help = f"Fold the broadcasts into it: {way}."
    elif name == "vector.multi_reduction":
        message = f"this matmul is a multiply and a `{name}`, not yet a `vector.contract`"
        help = (
            f"Make the contract: {way}. For a named linalg op, the option "
            f"`create_named_contraction` of `{VECTORIZE}` makes it at once."
        )
    else:
        message = f"this `{name}` is the sum of a matmul that never became a `vector.contract`"
        help = (
            "`--canonicalize` or `lower_multi_reduction` has taken its `vector.multi_reduction` "
            f"apart. Make the contract before those, right after you vectorize: {way}."
        )
    return Reason(codes.CONTRACT_NOT_FORMED, message, help, cure=names_of(steps))
