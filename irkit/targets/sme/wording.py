"""Words for the ops that the conversion cannot split, or need not."""

from collections.abc import Sequence
from dataclasses import replace

from irkit.diagnostics.findings import Reason
from irkit.diagnostics.words import on_lines
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.transfers import READ
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.registry import DEFINITIONS, Trait
from irkit.ir.types import I1, VectorType, element_of
from irkit.targets.common.codes import NOTHING_TO_DO
from irkit.targets.common.guesses import folded_text, kept_by_guess, unknown_spelling
from irkit.targets.sme import codes
from irkit.targets.sme.rules import checked_types
from irkit.targets.sme.tiling import grid_of, is_decomposable, is_tile, tile_type

_USE_SCF = "Keep the control flow in `scf.for`, `scf.if` and `scf.while` until after this pass."
_TO_PRODUCTS = "Lower the contract to `vector.outerproduct` ops before this pass."
_HELP = {
    CONTRACT: _TO_PRODUCTS,
    "vector.transpose": "Put the transpose into the `permutation_map` of the read or the write.",
    "vector.shape_cast": "Read and write the vector in its 2-D shape.",
    "vector.broadcast": "Use a splat constant, or an outer product with a vector of ones.",
    "vector.extract": "Write the vector to a buffer, and read the part from there.",
    "vector.load": "Read the vector with `vector.transfer_read`.",
    "vector.store": "Write the vector with `vector.transfer_write`.",
    "arith.select": "Choose between whole vectors with `scf.if`, or select one tile at a time.",
    "ub.poison": "Start from a splat constant, such as `dense<0.0>`.",
    "affine.for": "Run `--lower-affine` first.",
    "affine.if": "Run `--lower-affine` first.",
    "func.call_indirect": "Call the function by name, with `func.call`.",
    **dict.fromkeys(("cf.br", "cf.cond_br", "cf.switch", "scf.execute_region"), _USE_SCF),
}


def _size_text(type: Type) -> str:
    down, across = grid_of(type) or (0, 0)
    return f"{type} is {down}x{across} tiles"


def no_pattern(op: Operation) -> Reason:
    if op.definition is None and op.name in DEFINITIONS:
        return unknown_spelling(op, codes.NO_PATTERN)
    type = next(filter(is_decomposable, checked_types(op)))
    message = f"{_size_text(type)}, but the pass cannot split `{op.name}`{folded_text(op)}"
    help = f"Apply this op to one {tile_type(element_of(type))} at a time."
    if op.has(Trait.ELEMENTWISE):
        help = "Write the vector to a buffer, and apply this op to 1-D rows read from there."
    elif op.regions or op.has(Trait.TERMINATOR):
        help = "Pass the vector through a buffer, or one tile at a time."
    return Reason(codes.NO_PATTERN, message + kept_by_guess([op]), _HELP.get(op.name, help))


def masks_no_product(mask: Operation) -> Reason:
    inner, help = masked_op(mask), ""
    if inner and inner.is_a(CONTRACT):
        help = _TO_PRODUCTS
    elif inner is None or not inner.is_a(READ):
        help = "Mask one tile at a time."
    elif mask.optional("fallback"):
        help = "Replace the passthru by the read's padding, then run `--lower-vector-mask` first."
    held = f"`{inner.name}`" if inner else "nothing"
    return Reason(
        codes.MASK_REGION_NOT_OUTERPRODUCT,
        f"{_size_text(mask.result.type)}, but the pass splits a `vector.mask` only around an "
        f"outer product, and this holds {held}",
        help,
    )


def not_tile_multiple(type: Type) -> Reason:
    code, tile = codes.NOT_TILE_MULTIPLE, tile_type(element_of(type))
    if is_tile(type):
        message = f"{type} is one SME tile already, so the pass leaves it as it is"
        return Reason(code, message, NOTHING_TO_DO)
    if not tile:
        help = "Use f16, bf16, f32, f64 or an integer of 8 to 128 bits."
        return Reason(code, f"SME has no tile of {element_of(type)}, so {type} stays", help)
    base = tile.shape[0]
    one = f"[{base}]x[{base}] for {tile.element}"
    if not isinstance(type, VectorType) or type.rank != 2:
        return Reason(code, f"{type} stays, since it is not 2-D; a tile is {one}")
    whole = tuple(-(-size // base) * base for size in type.shape)
    help = f"Use {replace(tile, shape=whole)}, and mask what lies past the edge."
    if len(type.scalable) < 2:
        fixed = "one fixed dimension" if type.scalable else "a fixed size"
        message = f"{type} has {fixed}, but SME needs both dimensions scalable: {one}"
        return Reason(code, message, f"Tile and vectorize with scalable sizes. {help}")
    return Reason(code, f"{type} stays, since it is no whole number of tiles: {one}", help)


def matrix_of(op: Operation) -> Type | None:
    """The first type of `op` that its author may have meant for tiles."""
    vectors = (type for type in checked_types(op) if isinstance(type, VectorType))
    return next((type for type in vectors if type.rank > 1 and type.element != I1), None)


def idle(ops: Sequence[Operation], products: Sequence[Operation]) -> tuple[str, str] | None:
    """The summary of a kernel that is meant for SME, but in which the pass splits nothing."""
    if off := [op for op in products if (type := matrix_of(op)) and not is_tile(type)]:
        which = f"{len(off)} outer products stay" if off[1:] else "The outer product stays"
        return (
            f"{which} off SME",
            f"SME takes only whole tiles: see {on_lines(op.place.line for op in off)}. mlir-opt "
            "keeps the vector ops, exits 0 and says nothing.",
        )
    if any(is_tile(type) for op in ops for type in checked_types(op)):
        return (
            "Nothing to split",
            "Each vector is one SME tile already, so `--arm-sme-vector-legalization` has nothing "
            "to split.",
        )
    return None


def nothing_to_split(op: Operation) -> Reason:
    if type := matrix_of(op):
        return not_tile_multiple(type)
    message = f"this `{op.name}` has no vector of several tiles"
    return Reason(codes.NOT_TILE_MULTIPLE, message, NOTHING_TO_DO)
