"""The patterns that split constants, outer products and transfers into tiles."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from irkit.analysis.bounds import unguarded
from irkit.diagnostics.findings import Reason, Related
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import count
from irkit.dialects.constants import constant
from irkit.dialects.vector.masks import MASK, mask_of, masked_op
from irkit.dialects.vector.reductions import OUTERPRODUCT, OuterProduct
from irkit.dialects.vector.transfers import READ, WRITE, Transfer, row_bits
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Dense, OpaqueAttribute
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of
from irkit.ir.types import MemRefType, VectorType, element_of
from irkit.rewrite.one_to_n import Splitter
from irkit.rewrite.pattern import RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.sme import codes, parts, rules, wording
from irkit.targets.sme.tiling import GRANULE_BITS, is_decomposable, origins, tile_type

_WIDEST_LOOP_MASK = 16


def _tile_of(type: Type) -> VectorType:
    tile = tile_type(element_of(type))
    assert tile
    return tile


def _tile_types(type: Type, place: Place) -> list[Type]:
    assert isinstance(type, VectorType)
    return [_tile_of(type)] * len(origins(type, place))


TILES = Splitter(is_decomposable, _tile_types, "t")


def _mask_blocker(mask: Value | None) -> Reason | None:
    if not (mask and (message := rules.why_not_create_mask(mask))):
        return None
    help = ""
    if mask.defined_by("arith.andi"):
        help = "Make one `vector.create_mask` from the `arith.minsi` of each pair of bounds."
    elif mask.defined_by("vector.extract", "vector.transpose"):
        help = "Run `--canonicalize` first, or make this mask with a `vector.create_mask`."
    return Reason(
        codes.UNSUPPORTED_MASK,
        f"{message}, whose bounds the pass needs to make a mask for each tile",
        help,
        related=(Related(definer_of(mask).place, "the mask comes from here"),),
    )


def transfer_blockers(transfer: Transfer) -> Iterator[Reason]:
    if reason := _mask_blocker(transfer.mask):
        yield reason
    map, base = transfer.map, transfer.base
    if None in map.positions:
        yield Reason(
            codes.MAP_NOT_PERMUTATION,
            f"the map {map.body} broadcasts, but the pass splits only plain and transposed reads",
            "Read and broadcast one tile at a time, or use an outer product with a vector of ones.",
        )
    elif len(map.results) != map.dims:
        yield Reason(
            codes.MAP_NOT_PERMUTATION,
            f"{base} has {count(map.dims, 'dimension')}, so the map {map.body} drops some, but the "
            "pass splits only transfers whose map keeps them all",
        )


class LegalizeArithConstantOpsByDecomposition(RewritePattern[Attribute]):
    """One splat of the size of a tile stands for every tile of this one."""

    roots = ("arith.constant",)

    def match(self, op: Operation) -> Attribute | Reason:
        if not is_decomposable(op.result.type):
            return wording.not_tile_multiple(op.result.type)
        value, tile = op.attrs["value"], _tile_of(op.result.type)
        if isinstance(value, Dense):
            return Dense(value.elements, tile)
        if isinstance(value, OpaqueAttribute) and value.text.startswith("dense<"):
            return OpaqueAttribute(value.text, value.key, tile)
        return wording.no_pattern(op)

    def rewrite(self, op: Operation, plan: Attribute, edit: Rewriter) -> None:
        types = _tile_types(op.result.type, op.place)
        tile = edit.insert(constant(plan, types[0]), TILES.name(op.result, 0)).result
        TILES.replace(op, [tile] * len(types), edit)


class ProductPlan(NamedTuple):
    op: Operation
    mask: Value | None


class LegalizeVectorOuterProductOpsByDecomposition(RewritePattern[ProductPlan]):
    """One outer product for each tile, of the parts of the two vectors that meet there."""

    roots: tuple[str, ...] = (OUTERPRODUCT,)

    def match(self, op: Operation) -> ProductPlan | Reason:
        if not is_decomposable(op.result.type):
            return wording.not_tile_multiple(op.result.type)
        return _mask_blocker(mask_of(op)) or ProductPlan(op, mask_of(op))

    def rewrite(self, op: Operation, plan: ProductPlan, edit: Rewriter) -> None:
        product = plan.op
        root = product.parent if plan.mask else product
        assert root
        type = product.result.type_as(VectorType)
        tile, accumulator = _tile_of(type), OuterProduct(product).acc
        attrs = {name: value for name, value in product.attrs.items() if name == "kind"}
        results = []
        with edit.at(root):
            starts = TILES.parts(accumulator, edit) if accumulator else ()
            for number, origin in enumerate(origins(type, product.place)):
                mask = parts.tile_mask(edit, plan.mask, tile, origin)
                sides = map(
                    partial(parts.part, edit), OuterProduct(product).factors, origin, tile.shape
                )
                new = Operation(OUTERPRODUCT, [*sides, *starts[number : number + 1]], [tile], attrs)
                name = TILES.name(root.result, number)
                inserted = _insert_masked(new, mask, name, product, edit) if mask else None
                results.append((inserted or edit.insert(new, name)).result)
            TILES.replace(root, results, edit)


def _insert_masked(
    op: Operation, mask: Value, name: str, origin: Operation, edit: Rewriter
) -> Operation:
    outer = edit.insert(Operation(MASK, [mask], [op.result.type]), name, origin.parent)
    with edit.at(edit.add_region(outer)):
        edit.insert(op, "%product", origin)
        edit.insert(Operation("vector.yield", op.results))
    return outer


class LegalizeMaskedVectorOuterProductOpsByDecomposition(
    LegalizeVectorOuterProductOpsByDecomposition
):
    """One masked outer product for each tile, with the part of the mask that lies there."""

    roots = (MASK,)

    def match(self, op: Operation) -> ProductPlan | Reason:
        inner = masked_op(op)
        if inner and inner.is_a(OUTERPRODUCT):
            return super().match(inner)
        if any(is_decomposable(result.type) for result in op.results):
            return wording.masks_no_product(op)
        return wording.not_tile_multiple(op.results[0].type if op.results else op.operands[0].type)


def _memory_origins(transfer: Transfer) -> list[tuple[int, ...]]:
    step = 1 if rules.is_identity(transfer.map) else -1
    return [origin[::step] for origin in origins(transfer.vector, transfer.op.place)]


def _why_not_tiles(transfer: Transfer) -> Reason | None:
    if not is_decomposable(transfer.vector):
        return wording.not_tile_multiple(transfer.vector)
    return next(transfer_blockers(transfer), None)


def _rows_misfit(transfer: Transfer) -> Reason | None:
    """In a buffer of vectors, a row of a tile must still be whole elements."""
    element = element_of(transfer.base.type)
    fits = not is_decomposable(element) and not GRANULE_BITS % (row_bits(element) or 1)
    return None if fits else rules.of_vectors(transfer)


class LegalizeTransferReadOpsByDecomposition(RewritePattern[None]):
    """One read for each tile, at its place in the buffer and with its part of the mask."""

    roots = (READ,)

    def match(self, op: Operation) -> Reason | None:
        read = Transfer(op)
        return _why_not_tiles(read) or _rows_misfit(read)

    def rewrite(self, op: Operation, plan: None, edit: Rewriter) -> None:
        read = Transfer(op)
        tile, results = _tile_of(read.vector), []
        for number, origin in enumerate(_memory_origins(read)):
            mask = parts.tile_mask(edit, read.mask, tile, origin)
            where = read.base, parts.indices(edit, read, origin), TILES.name(op.result, number)
            results.append(edit.read(tile, *where, read.map, read.in_bounds, mask, read.padding))
        TILES.replace(op, results, edit)


class LegalizeMultiTileTransferWriteAsStoreLoop(rules.BoundsPattern[None]):
    """One loop over the rows of a tile, which stores that row of every tile."""

    roots = (WRITE,)

    def match(self, op: Operation) -> Reason | None:
        write, instead = Transfer(op), "so each tile gets a write of its own"
        if reason := _why_not_tiles(write):
            return reason
        if not isinstance(write.base.type, MemRefType):
            return Reason(codes.STORE_LOOP_TENSOR, f"{write.base} is a tensor, {instead}")
        if not rules.is_identity(write.map):
            message = f"the map {write.map.body} transposes, {instead}"
            return Reason(codes.STORE_LOOP_TRANSPOSED, message)
        if write.mask and max(write.vector.shape) > _WIDEST_LOOP_MASK:
            message = f"{write.mask.type} is more than [{_WIDEST_LOOP_MASK}] long, {instead}"
            return Reason(codes.STORE_LOOP_MASK_TOO_WIDE, message)
        return rules.of_vectors(write) or rules.in_mask_region(op, "a loop")

    def hazards(self, op: Operation, plan: None) -> Iterator[Reason]:
        write = Transfer(op)
        if 0 in unguarded(self._analysis, write):
            yield Reason(
                codes.STORE_LOOP_ROW_BOUNDS,
                f"the rows may be out of bounds, but the pass stores all {write.vector.shape[0]} * "
                f"vscale of them in a loop that checks only the columns of {write.base}",
            )

    def rewrite(self, op: Operation, plan: None, edit: Rewriter) -> None:
        write = Transfer(op)
        tiles, base = TILES.parts(write.value, edit), _tile_of(write.vector).shape[0]
        along_row = AffineMap.of_dims(2, 1)
        with edit.loop(edit.index(0), edit.extent(base), 1, "%slice") as counter:
            for tile, (row, column) in zip(tiles, _memory_origins(write), strict=True):
                in_vector = parts.from_tile(edit, row, counter, "%vector_row")
                indices = [
                    edit.binary("arith.addi", in_vector, write.indices[0], "%row"),
                    parts.from_tile(edit, column, write.indices[1], "%col"),
                ]
                mask = write.mask and parts.row_part(edit, write.mask, in_vector, column, base)
                value = parts.row(edit, tile, counter)
                edit.write(value, write.base, indices, along_row, write.in_bounds[1:], mask)
        TILES.replace(op, (), edit)


class LegalizeTransferWriteOpsByDecomposition(RewritePattern[None]):
    """One write for each tile, at its place in the buffer and with its part of the mask."""

    roots = (WRITE,)

    def match(self, op: Operation) -> Reason | None:
        write = Transfer(op)
        return (
            _why_not_tiles(write)
            or _rows_misfit(write)
            or rules.in_mask_region(op, "a write for each tile")
        )

    def rewrite(self, op: Operation, plan: None, edit: Rewriter) -> None:
        write = Transfer(op)
        tiles, target = TILES.parts(write.value, edit), write.base
        for tile, origin in zip(tiles, _memory_origins(write), strict=True):
            mask = parts.tile_mask(edit, write.mask, tile.type_as(VectorType), origin)
            indices = parts.indices(edit, write, origin)
            stored = edit.write(tile, target, indices, write.map, write.in_bounds, mask)
            target = stored.result if stored.results else target
        TILES.replace(op, [target] * len(op.results), edit)
