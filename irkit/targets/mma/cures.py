"""The upstream steps that remove a finding of `--convert-vector-to-gpu`, cheapest first."""

from collections.abc import Callable

from irkit.analysis.matmuls import Product
from irkit.analysis.matmuls.lanes import EXTENSIONS
from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import commas, listed
from irkit.dialects.constants import integer_of
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import mask_of, masked_op
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.core import Operation
from irkit.ir.structure import definer_of
from irkit.ir.types import MemRefType, VectorType
from irkit.targets.common import lowering_steps as way
from irkit.targets.common.cures import (
    IDENTITY_LAYOUTS,
    NOT_BUFFERIZED,
    STRUCTURED,
    VECTOR_PATTERNS,
    Cure,
    CureStep,
    for_ops,
    inlining,
)
from irkit.targets.common.hardware import Shapes
from irkit.targets.mma import codes

UNROLL = "transform.apply_patterns.gpu.unroll_vectors_subgroup_mma"
_PAD = f"{STRUCTURED}pad"
_DROP_LEADING_ONES = CureStep(f"{VECTOR_PATTERNS}cast_away_vector_leading_one_dim")
_PROMOTE = CureStep(f"{STRUCTURED}promote", "{use_full_tiles_by_default}")
FOLD_HELP = (
    f"Let the contract take the narrow values, with {way.FOLD_EXTENSIONS}. The option "
    f"`fold_type_extensions_into_contract` of `{STRUCTURED}vectorize_children_and_apply_patterns` "
    "does the same."
)


def _vectors(op: Operation) -> list[VectorType]:
    types = (value.type for value in (*op.operands, *op.results))
    return [type for type in types if isinstance(type, VectorType)]


def _has_leading_ones(op: Operation) -> bool:
    larger = [type for type in _vectors(op) if type.rank > 2]
    return bool(larger) and all(set(type.dims[:-2]) == {(1, False)} for type in larger)


def _is_edge_tile(op: Operation) -> bool:
    """Whether tiling has cut a size down with an `affine.min`, as it does at a ragged edge."""
    op = masked_op(op) or op
    transfer = Transfer.of(op)
    sized = filter(None, (mask_of(op), transfer.base if transfer else None))
    return any(
        size.defined_by("affine.min") for each in sized for size in definer_of(each).operands
    )


def extends_factors(op: Operation) -> bool:
    """Whether `op` is a contract of two values that are extended alike, or extends one for it."""
    users = op.result.users if op.is_a(*EXTENSIONS) else [op]
    return bool(users) and all(user.is_a(CONTRACT) and _folds(Contract(user)) for user in users)


def _folds(contract: Contract) -> bool:
    extensions = [value.defined_by("arith.extf", "arith.extsi") for value in contract.factors]
    kinds = {op and (op.name, op.operands[0].type_as(VectorType).element) for op in extensions}
    return len(kinds) == 1 and None not in kinds


def _extends_floats(op: Operation) -> bool:
    return extends_factors(op) and any(
        value.defined_by("arith.extf") for value in (*op.operands, *op.results)
    )


def _is_multiple_of(tile: tuple[int, ...], *elements: str) -> Callable[[Operation], bool]:
    def applies(op: Operation) -> bool:
        contract = Contract.of(op)
        sizes = contract.extents if contract else []
        return (
            len(sizes) == len(tile)
            and str(_vectors(op)[0].element) in elements
            and not any(size % part for size, part in zip(sizes, tile, strict=True))
        )

    return applies


def _cuts_a_read_evenly(op: Operation) -> bool:
    read = op.operands[0].defined_by(READ) if op.is_a("vector.extract_strided_slice") else None
    users = read.result.users if read else []
    return bool(users) and all(u.name == op.name and u.result.type == op.result.type for u in users)


def _has_one_thread(op: Operation) -> bool:
    launch = next((each for each in (op, *op.ancestors()) if each.is_a("gpu.launch")), None)
    return bool(launch and all(integer_of(launch.operand(f"block_{axis}")) == 1 for axis in "xyz"))


def unrolling(codes: tuple[str, ...], tile: tuple[int, ...], *elements: str) -> Cure:
    steps = (CureStep(UNROLL, f"[{commas(tile)}]"),)
    help = "Split it into instructions with {}, or tile it to that size."
    return Cure(codes, steps, help, _is_multiple_of(tile, *elements))


def folding(*codes: str, applies: Callable[[Operation], bool]) -> Cure:
    return Cure(codes, (way.FOLD_EXTENSIONS,), FOLD_HELP, applies, is_one_cause=True)


_RANKS = ("read-rank", "write-rank", "broadcast-rank", "constant-rank", "contract-not-matmul")
_PARTIAL = ("read-masked", "write-masked", "read-out-of-bounds", "write-out-of-bounds")

# For both forms of the pass.
SHARED_CURES = (
    NOT_BUFFERIZED,
    IDENTITY_LAYOUTS,
    Cure(
        (*_RANKS, "unsupported-op"),
        (_DROP_LEADING_ONES,),
        "Drop the leading dimensions of size 1 with {}.",
        _has_leading_ones,
        is_one_cause=True,
    ),
    Cure(
        (*_PARTIAL, "unsupported-op", "mask-region-broken"),
        (CureStep(_PAD),),
        "The tiles at the edge are not full. Before you vectorize, fill them with {} on tensors, "
        f"or with {_PROMOTE} on memrefs.",
        _is_edge_tile,
    ),
    Cure(("mask-region-broken",), (CureStep("--lower-vector-mask"),), keeps_help=True),
    Cure(
        ("unsupported-op",),
        (CureStep("--lower-affine"),),
        applies=for_ops("affine.for", "affine.yield"),
    ),
    Cure(
        ("unsupported-op",),
        (CureStep("--math-expand-ops=ops=fma"),),
        "Split it into a multiply and an add, which round twice, with {}.",
        for_ops("math.fma"),
    ),
    inlining("unsupported-op", "operand-unmapped", "operand-without-registers"),
    folding("fold-not-visited", applies=extends_factors),
    Cure(
        ("slice-needs-nvgpu", "slice-operand-a", "slice-two-offsets", "slice-wrong-registers"),
        (CureStep(UNROLL, "[16, 16, 16]"),),
        "Read each small tile by itself: {} splits the read.",
        _cuts_a_read_evenly,
    ),
    Cure(
        ("partial-warp",),
        (CureStep("transform.gpu.map_nested_forall_to_threads", "block_dims = [32, 1, 1]"),),
        "If a schedule makes this launch, give each block a whole warp with {}.",
        _has_one_thread,
        keeps_help=True,
    ),
    Cure(
        ("nvvm-fragment-on-host",),
        (CureStep("--gpu-launch-sink-index-computations"), CureStep("--gpu-kernel-outlining")),
        "Outline the kernel before this pass, with {}.",
    ),
)
CURES = (
    *SHARED_CURES,
    folding("nvvm-shape", "nvvm-element-types", "nvvm-elementwise-kind", applies=_extends_floats),
    unrolling(("nvvm-shape",), (16, 16, 16), "f16"),
    unrolling(("nvvm-shape",), (16, 16, 8), "f32"),
)


def _tile_for(product: Product, shapes: Shapes) -> tuple[int, ...] | None:
    """The largest instruction for its types that divides its sizes, or else the largest."""
    factor, _, acc = product.types
    fitting = [
        t for (a, c), tiles in shapes.items() if (a.lstrip("su"), c) == (factor, acc) for t in tiles
    ]
    return max(fitting, key=lambda t: (_divides(t, product), t[0] * t[1] * t[2]), default=None)


def _divides(tile: tuple[int, ...], product: Product) -> bool:
    sizes = (
        (product.loops[n][1].number, tile[axis]) for n, axis in way.tiled_loops(product).items()
    )
    return all(size and not size % part for size, part in sizes)


def _filling(product: Product, tile: tuple[int, ...]) -> list[CureStep]:
    """Makes full tiles of those at the edge."""
    if _divides(tile, product):
        return []
    if not way.is_on_tensors(product):
        return [_PROMOTE, CureStep("--canonicalize")]
    zeros = commas(f"{'0' if type[0] == 'i' else '0.0'} : {type}" for type in product.types)
    options = f"{{padding_dimensions = [0, 1, 2], padding_values = [{zeros}]}}"
    return [CureStep(_PAD, f"pad_to_multiple_of {way.tile_sizes(product, tile)} {options}")]


def why_left_behind(product: Product, shapes: Shapes, folds_integers: bool) -> Reason | None:
    """`folds_integers` says that the pass wants contracts of i8, not of its extension."""
    if product.stage == "contract" and not way.has_spread_factors(product):
        return None
    if product.stage == "outer-products":
        message = "this matmul is lowered to outer products already, but the pass takes a contract"
        is_scalable = any(size.scalable for size in product.shape)
        help = "Its vectors are scalable, which no GPU has. Did you mean `--target sme`?"
        return Reason(codes.CONTRACT_LOWERED_EARLY, message, help if is_scalable else "")
    folds = way.widens(product) and (folds_integers or not product.types[2].startswith("i"))
    forming = [*way.forming_contract(product), *([way.FOLD_EXTENSIONS] if folds else [])]
    if product.stage in ("contract", "reduction"):
        return way.contract_not_formed(product, forming)
    tile = _tile_for(product, shapes)
    if product.stage == "loops":
        tiled = [CureStep(way.TILE, f"tile_sizes [{commas(tile or ())}]"), CureStep(way.VECTORIZE)]
        return way.in_loops(
            product, [*tiled, *(s for s in forming if s != way.LOWER_MASKS)] if tile else []
        )
    if not tile:
        pairs = listed(dict.fromkeys(f"{a.lstrip('su')} into {c}" for a, c in shapes), "or", 9)
        help = (
            f"This pass has no instruction for {product.types[0]} into {product.types[2]}. Change "
            f"the types to {pairs}; then tile and vectorize it."
        )
        return way.not_vectorized(product, [], help)
    is_batch = [letter for letter, _ in product.loops[:-3]] == [""] and product.loops[-1][0] == "k"
    if is_batch and _divides(tile, product) and isinstance(product.factors[0].type, MemRefType):
        tiled = [*way.tiling(product, tile), CureStep(way.VECTORIZE)]
        return way.not_vectorized(product, [*tiled, *forming, _DROP_LEADING_ONES, way.SINK])
    tiled = [*way.tiling(product, tile), *way.dropping_loops(product)]
    tiled += [*_filling(product, tile), CureStep(way.VECTORIZE)]
    return way.not_vectorized(product, [*tiled, *forming, *way.bufferizing(product)])
