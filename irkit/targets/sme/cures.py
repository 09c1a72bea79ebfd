"""The upstream steps that remove a finding of target `sme`, cheapest first."""

from dataclasses import replace

from irkit.analysis.matmuls import Product
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import commas
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.core import Operation
from irkit.ir.types import VectorType, shape_of
from irkit.targets.common import lowering_steps as way
from irkit.targets.common.cures import (
    IDENTITY_LAYOUTS,
    NOT_BUFFERIZED,
    VECTOR_PATTERNS,
    Cure,
    CureStep,
    for_ops,
    in_order,
    inlining,
    names_of,
)
from irkit.targets.sme import backend, codes, wording
from irkit.targets.sme.tiling import grid_of

_DROP_UNIT_DIMS = CureStep(f"{VECTOR_PATTERNS}rank_reducing_subview_patterns")
_TO_PRODUCTS = [CureStep(f"{VECTOR_PATTERNS}lower_contraction"), CureStep("--canonicalize")]
# By the types of a factor and of the sum: the rows of an accumulator at vscale 1, and the
# products that one instruction adds up.
_TILES = {
    ("f32", "f32"): (8, 1),
    ("f64", "f64"): (4, 1),
    ("f16", "f16"): (8, 1),
    ("bf16", "bf16"): (8, 1),
    ("f16", "f32"): (4, 2),
    ("bf16", "f32"): (4, 2),
    ("i8", "i32"): (4, 4),
    ("i16", "i32"): (4, 2),
    ("i16", "i64"): (2, 4),
}


def _masks_a_transfer(op: Operation) -> bool:
    return bool(Transfer.of(masked_op(op)) and not op.optional("fallback"))


def _has_unit_dims(op: Operation) -> bool:
    transfer = Transfer.of(op)
    shape = shape_of(transfer.base.type) if transfer else ()
    return len(shape) - shape.count(1) == 2 < len(shape)


def _reads_a_whole_column(op: Operation) -> bool:
    transfer = Transfer.of(op)
    return bool(transfer and shape_of(transfer.base.type)[1:] == (1,))


CURES = (
    NOT_BUFFERIZED,
    IDENTITY_LAYOUTS,
    Cure(
        ("mask-region-not-outerproduct",),
        (CureStep("--lower-vector-mask"),),
        applies=_masks_a_transfer,
    ),
    Cure(("map-not-permutation",), (_DROP_UNIT_DIMS,), applies=_has_unit_dims),
    Cure(
        ("column-read-mask",),
        (_DROP_UNIT_DIMS, CureStep("--canonicalize")),
        "Read the column as a 1-D vector, with {}.",
        _reads_a_whole_column,
    ),
    Cure(
        ("no-pattern",),
        (CureStep("--lower-affine"),),
        applies=for_ops("affine.for", "affine.yield", "affine.if"),
    ),
    Cure(("no-pattern",), (CureStep("--lift-cf-to-scf"),), applies=for_ops("cf.br", "cf.cond_br")),
    Cure(("mask-fold-constant-dim",), (CureStep("--canonicalize"),)),
    inlining("sme-tile-in-signature"),
)


def _lowering(product: Product) -> list[CureStep]:
    """From a contract on. The pass would drop the mask of a column, so that is read in 1-D."""
    return [way.FOLD_EXTENSIONS if way.widens(product) else _DROP_UNIT_DIMS, *_TO_PRODUCTS]


def _vectorizing(product: Product, tile: tuple[str, ...]) -> list[CureStep]:
    """From a linalg op on, or else from the `linalg.matmul` that `product` has come from."""
    is_linalg = product.stage == "linalg"
    sizes = way.tile_sizes(product, tile) if is_linalg else f"[{commas(tile)}]"
    tiling = way.tiling(product, tile) if is_linalg else [CureStep(way.TILE, f"tile_sizes {sizes}")]
    steps = [
        *tiling,
        *way.dropping_loops(product),
        CureStep(way.VECTORIZE, f"vector_sizes {sizes}"),
        way.LOWER_MASKS,
    ]
    steps += [*way.forming_contract(product), *way.bufferizing(product), *_lowering(product)]
    return list(dict.fromkeys(steps))


def _retiled(reason: Reason, product: Product, tile: tuple[str, ...] | None, how: str) -> Reason:
    if not tile:
        return reason
    steps = _vectorizing(product, tile)
    edit = reason.help.removeprefix("Tile and vectorize with scalable sizes. ") or reason.code.help
    help = f"{how}: {in_order(steps)}. Or change the IR: {edit[0].lower()}{edit[1:]}"
    return replace(reason, help=help, cure=names_of(steps))


def why_left_behind(product: Product) -> Reason | None:
    rows, ways = _TILES.get((product.types[0], product.types[2]), (0, 0))
    # A k of 1 would be dropped with the other unit loops.
    depth = max(ways, 2) if way.has_more_loops(product) else ways
    tile = (f"[{rows}]", f"[{rows}]", str(depth)) if rows else None
    if product.stage == "linalg":
        if tile:
            return way.not_vectorized(product, _vectorizing(product, tile))
        lacks = f"SME has no instruction for {product.types[0]} into {product.types[2]}."
        return way.not_vectorized(product, [], f"{lacks} {backend.PRODUCT_TYPE.help}")
    if product.stage == "loops":
        return way.in_loops(product, _vectorizing(product, tile) if tile else [])
    type = product.op.result.type
    if isinstance(type, VectorType) and not grid_of(type):
        return _retiled(
            wording.not_tile_multiple(type), product, tile, "Tile the linalg op with scalable sizes"
        )
    if product.stage == "outer-products":
        fault = next(backend.product_faults(product.op), None)
        if fault and fault.code is backend.PRODUCT_TYPE:
            return _retiled(fault, product, tile, f"Give each step {ways} products to add up")
        return fault
    if product.stage == "reduction":
        return way.contract_not_formed(
            product, [*way.forming_contract(product), *_lowering(product)]
        )
    message = "this matmul is still a `vector.contract`, but SME takes only outer products"
    if way.has_spread_factors(product):
        steps = [way.SINK, way.TO_CONTRACT, *_lowering(product)]
        help = (
            "Its factors are broadcasts, which `lower_contraction` cannot take. Fold them in as "
            f"you make the contract, before any pattern drops unit dimensions: {in_order(steps)}."
        )
    else:
        help = f"Lower it before this pass: {in_order(steps := _lowering(product))}."
    if product.types[2].startswith("i") and ways and (product.shape[2].number or 1) % ways:
        help += f" Also tile k by {ways}: `smopa` adds up a chain of {ways} products."
    return Reason(codes.CONTRACT_NOT_LOWERED, message, help, cure=names_of(steps))
