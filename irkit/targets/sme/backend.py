"""Whether the tiles get through the rest of `--test-lower-to-arm-sme`.

The rules look at whole vectors, before the split: what holds for one holds for each of its tiles.
"""

from collections.abc import Container, Iterator, Mapping

from irkit.diagnostics.codes import Code, declare
from irkit.diagnostics.findings import Backend, Reason, Related
from irkit.diagnostics.places import Place
from irkit.dialects.constants import integer_of
from irkit.dialects.hardware import MOST_VSCALE
from irkit.dialects.vector.masks import MASK, mask_around, mask_of, masked_op
from irkit.dialects.vector.reductions import OUTERPRODUCT, OuterProduct
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.attributes import Number, last_word_of
from irkit.ir.clone import clone
from irkit.ir.core import Operation, Value
from irkit.ir.structure import definer_of, function_of
from irkit.ir.types import IntegerType, MemRefType, element_of, width_of
from irkit.targets.common.downstream import BackendContext
from irkit.targets.sme import commands, rules
from irkit.targets.sme.accumulators import product_behind
from irkit.targets.sme.tiling import grid_of, is_tile
from irkit.targets.sme.za.occupancy import Za


def _later(name: str, label: str, help: str) -> Code:
    return declare(f"sme-{name}", "downstream", label, help)


OUT_OF_BOUNDS = _later(
    "tile-out-of-bounds",
    "not known to be in bounds",
    "Mask it with a `vector.create_mask` of what is left, and set `in_bounds = [true, true]`.",
)
INNER_STRIDE = _later(
    "inner-stride",
    "taken to be contiguous",
    "Bufferize with identity layouts (`function-boundary-type-conversion=identity-layout-map`), "
    "or copy the data to a contiguous buffer.",
)
ROW_BOUND_DROPPED = _later(
    "row-bound-dropped",
    "the mask loses its row bound",
    "Pass the bound as a run-time value, or multiply it by `vector.vscale` if all rows are meant.",
)
MASK_SIZE = _later(
    "mask-not-power-of-two",
    "no predicate of this size",
    "Use sizes that are powers of two, or write the vector in parts that are.",
)
PRODUCT_KIND = _later("product-kind", "SME only adds", "Use `kind = add`, or work row by row.")
PRODUCT_TYPE = _later(
    "product-type",
    "no outer product of this type",
    "Use a float type. Integers lower only as chains of 2 products of extended i16, or of 4 of "
    "extended i8 (into i32) or i16 (into i64).",
)
TILE_IN_SIGNATURE = _later(
    "tile-in-signature",
    "tiles cannot be passed",
    "Pass a memref, or run `--inline` and `--symbol-dce` first.",
)
TILE_COPY_NEEDED = _later(
    "tile-copy-needed",
    "overwrites a tile that is still needed",
    "Store the old value before this op and read it again afterwards. Start from zero or from a "
    "read, not from another splat: the pass makes one tile of that stand for all.",
)
OP_NOT_LOWERED = _later(
    "op-not-lowered", "no form on a tile", "Store the tile, and do this row by row on 1-D vectors."
)

OPTIONAL_FEATURE = declare(
    "sme-optional-feature",
    "note",
    "not on every CPU with SME",
    "If your CPU has the feature, name it in the `-mattr` of `llc`. If not, accumulate in f32.",
)
_LATE = (OP_NOT_LOWERED, MASK_SIZE, TILE_IN_SIGNATURE)  # these show only in the translation
_FLOATS = ("f16", "bf16", "f32", "f64")
# For the bits of the operands and of the result, how many products fuse into one instruction.
_FUSED = {(16, 32): 2, (8, 32): 4, (16, 64): 4}
_LOWERED = (
    *("arm_sme.", "scf.", "cf.", "arith.constant", "func.", "vector.yield", "vector.transpose"),
    *("vector.broadcast", "vector.print", "vector.load", "vector.store"),
)
_FAILS = "so the lowering fails"
_ONE_MASK = "Make the mask with one `vector.create_mask`."


def check_backend(
    context: BackendContext, store_loops: Container[Operation], blocked: bool
) -> None:
    """`store_loops` holds the writes that become one loop over the rows."""
    if not (context.wants("arm-sme") and context.has_output):
        return
    on_tiles = [op for op in context.ops if any(map(grid_of, rules.checked_types(op)))]
    found = [(op, reason) for op in on_tiles for reason in _faults(op, op in store_loops)]
    for op, reason in found:
        chunk = context.chunk_of(op)
        backend = commands.to_llvm(chunk) if reason.code in _LATE else commands.to_sme(chunk)
        if reason.code is ROW_BOUND_DROPPED:
            backend = chunk.backend("arm-sme", "--arm-sme-vector-legalization --canonicalize")
        cause = (function_of(op), reason.message) if reason.code is INNER_STRIDE else None
        # There is no other backend, so what it gets wrong in silence counts with no flag.
        backend = backend._replace(counts=reason.code in (INNER_STRIDE, ROW_BOUND_DROPPED))
        context.add(op, reason, backend, cause, ahead=blocked)
    for op in on_tiles:
        if feature := commands.optional_feature(op):
            element = element_of(op.result.type)
            message = f"an outer product into {element} needs the optional feature {feature.name}"
            help = f"If your CPU has it, add `{feature.flag}` to the `-mattr` of `llc`."
            context.add(
                op, Reason(OPTIONAL_FEATURE, message, help), None, (function_of(op), feature)
            )
    if context.settings.backend and not blocked:
        commands.check_other_ops(context, set(on_tiles))


def check_allocation(context: BackendContext, successors: Mapping[Place, Operation]) -> None:
    """Once the vectors are split. `successors` has the op that stood at each place before."""
    if not context.wants("arm-sme"):
        return
    za = Za(clone(context.root), {})

    def backend(op: Operation) -> Backend:
        return commands.to_sme(context.chunk_of(op))

    for op, tile, always in za.moves:
        source = definer_of(tile).place
        message = (
            f"this updates the tile from line {source.line} in place, though it is needed again; "
            f"SME cannot copy a tile, so the allocation fails{'' if always else ' on some runs'}"
        )
        reason = Reason(TILE_COPY_NEEDED, message, related=(Related(source, "the tile"),))
        context.add(successors.get(op.place, op), reason, backend(op))
    for op in za.unconverted:
        if op.is_a("arith.select") and op.place.op == "scf.if":
            message = (
                "`--canonicalize` turns this choice between two finished tiles into an "
                f"`arith.select`, which SME lacks, {_FAILS}"
            )
            reason = Reason(OP_NOT_LOWERED, message, "Read or store the tile within each branch.")
            context.add(successors.get(op.place, op), reason, backend(op))
    for op in list(za.left_out)[:1]:
        context.admit(za.left_out, backend(op))


def _faults(op: Operation, by_rows: bool) -> Iterator[Reason]:
    if op.is_a(READ, WRITE):
        yield from _transfer(Transfer(op), by_rows)
    elif op.is_a(OUTERPRODUCT):
        yield from product_faults(op)
    elif op.is_a("func.func") and op.regions[0].blocks:
        message = f"@{op.symbol} takes or returns tiles, which live only in ZA, {_FAILS}"
        yield Reason(TILE_IN_SIGNATURE, message)
    elif op.is_a("func.call"):
        yield Reason(TILE_IN_SIGNATURE, f"this passes tiles, which live only in ZA, {_FAILS}")
    # On a larger vector, any other op blocks the pass itself.
    elif any(map(is_tile, rules.checked_types(op))) and not _is_lowered(op):
        yield Reason(OP_NOT_LOWERED, f"SME has no `{op.name}` on a whole tile, {_FAILS}")


def _is_lowered(op: Operation) -> bool:
    if op.is_a(MASK):
        return OuterProduct.of(masked_op(op)) is not None
    return op.name.startswith(_LOWERED) or op.is_a("vector.extract", "vector.insert")


def _why_not_a_tile_access(transfer: Transfer) -> tuple[str, str] | None:
    """What is wrong, and what to do about it."""
    if not isinstance(transfer.base.type, MemRefType):
        return f"{transfer.base} is a tensor", "Bufferize first."
    if str(transfer.vector.element) == "f128":
        return "its elements are f128", "Move them as i128."
    if not is_tile(transfer.vector):
        return None  # the pass has checked the rest
    if transfer.map.dims != 2 or None in transfer.map.positions:
        why = f"the map {transfer.map.body} is no permutation"
        return why, "Take a rank-reducing `memref.subview`, and read without a broadcast."
    why = rules.why_not_create_mask(transfer.mask)
    return (why, _ONE_MASK) if why else None


def _transfer(transfer: Transfer, by_rows: bool) -> Iterator[Reason]:
    what = "load" if transfer.op.name == READ else "store"
    if refusal := _why_not_a_tile_access(transfer):
        message = f"this cannot become a tile {what}, since {refusal[0]}, {_FAILS}"
        yield Reason(OP_NOT_LOWERED, message, refusal[1])
        return
    if not (by_rows or all(transfer.in_bounds)):
        message = f"a tile {what} checks no bounds, and `in_bounds` is not all true, {_FAILS}"
        yield Reason(OUT_OF_BOUNDS, message)
    if by_rows and transfer.mask:
        yield from _row_mask(transfer)
    # A row of a splat, or with a bounds check, takes the general lowering, which fits any buffer.
    if not by_rows or (transfer.in_bounds[1] and not transfer.value.defined_by("arith.constant")):
        yield from _buffer(transfer)


def _buffer(transfer: Transfer) -> Iterator[Reason]:
    type = transfer.base.type_as(MemRefType)
    if type.space is not None and not (isinstance(type.space, Number) and not type.space.integer):
        message = (
            f"{transfer.base} is in a memory space, which tile loads and stores lack, {_FAILS}"
        )
        yield Reason(OP_NOT_LOWERED, message, "Use a memref without a memory space.")
    stride = (type.strides or (None,))[-1]
    if stride != 1:
        known = "an unknown inner stride" if stride is None else f"the inner stride {stride}"
        message = (
            f"{transfer.base} has {known}, but tile loads and stores assume 1; mlir-opt says "
            "nothing, and the code moves the wrong elements"
        ) + (" unless it is 1" if stride is None else "")
        yield Reason(INNER_STRIDE, message)


def _row_mask(write: Transfer) -> Iterator[Reason]:
    assert write.mask and write.mask.op
    limits, shape = write.mask.op.operands, write.vector.shape
    rows, related = integer_of(limits[0]), (Related(write.mask.op.place, "the mask"),)
    is_empty = any(bound is not None and bound <= 0 for bound in map(integer_of, limits))
    if is_empty or all(map(_is_scaled, limits, shape)):
        return  # the mask folds away
    if rows is not None and rows >= shape[0]:
        if rows < shape[0] * MOST_VSCALE:
            vscale = 1 << (rows // shape[0]).bit_length()
            message = (
                f"`--canonicalize` drops the row bound {rows} as if [{shape[0]}] were "
                f"{shape[0]}, so at vscale {vscale} this stores {shape[0] * vscale} rows"
            )
            yield Reason(ROW_BOUND_DROPPED, message, related=related)
    elif odd := [size for size in shape if size.bit_count() != 1]:
        message = (
            f"SVE has no predicate of [{odd[0]}] lanes for a row of {write.mask.type}; mlir-opt "
            "exits 0 with vector ops left over, and the translation fails"
        )
        yield Reason(MASK_SIZE, message, related=related)


def _extension_behind(factor: Value) -> Operation | None:
    """The fusion moves an extension past an extract, and legalization past a read's transpose."""
    if row := factor.defined_by("vector.extract"):
        factor = row.operands[0]
    transpose = factor.defined_by("vector.transpose") if row else None
    extension = (transpose.operands[0] if transpose else factor).defined_by(
        "arith.extsi", "arith.extui"
    )
    return (
        None
        if transpose and extension and not extension.operands[0].defined_by(READ)
        else extension
    )


def ways_of(product: Operation) -> int:
    """How many integer products like this one fuse, or 0 if they never do."""
    extensions = [_extension_behind(value) for value in OuterProduct(product).factors]
    left, right = (width_of(op.operands[0].type) if op else 0 for op in extensions)
    ways = _FUSED.get((left, width_of(product.result.type)), 0) if left == right else 0
    return 0 if ways == 2 and len({op and op.name for op in extensions}) > 1 else ways


def product_faults(op: Operation) -> Iterator[Reason]:
    kind = last_word_of(op.attrs.get("kind"))
    if kind not in ("", "add"):
        yield Reason(
            PRODUCT_KIND, f"SME's outer product adds, but this is of kind {kind}, {_FAILS}"
        )
    element = element_of(op.result.type)
    if str(element) not in _FLOATS and not (isinstance(element, IntegerType) and _fuses(op)):
        yield Reason(PRODUCT_TYPE, f"SME has no plain outer product of {element}, {_FAILS}")
    if is_tile(op.result.type) and (why := rules.why_not_create_mask(_folded(mask_of(op)))):
        yield Reason(OP_NOT_LOWERED, f"{why}, {_FAILS}", _ONE_MASK)


def _folded(mask: Value | None) -> Value | None:
    """`--canonicalize` makes a `create_mask` of the slice that `lower_contraction` cuts."""
    slice = mask and mask.defined_by("vector.extract")
    turned = slice and slice.operands[0].defined_by("vector.transpose")
    whole = turned and turned.operands[0].defined_by("vector.create_mask")
    return whole.result if whole and integer_of(whole.operands[-1]) is not None else mask


def has_instruction(product: Operation) -> bool:
    """Whether an outer product becomes one of the `mopa` instructions."""
    return bool(grid_of(product.result.type)) and not any(product_faults(product))


def _fuses(product: Operation) -> bool:
    """The last product of a chain answers for it: they must come in whole groups."""
    ways = ways_of(product)
    held = mask_around(product) or product
    value, length = held.result, 0
    if ways and not (value.only_user and value.only_user.is_a(OUTERPRODUCT)):
        step = product_behind(value)
        while step and ways_of(step.op) == ways:
            length += 1
            step = product_behind(step.acc) if step.acc and step.acc.only_user else None
    return bool(ways) and length % ways == 0


def _is_scaled(value: Value, at_least: int) -> bool:
    """Whether `value` is `vscale` times a constant of `at_least`, as `--canonicalize` sees it."""
    product = value.defined_by("arith.muli", "index.mul")
    factors = product.operands if product else (value,)
    others = [integer_of(factor) for factor in factors if not factor.defined_by("vector.vscale")]
    return len(others) < len(factors) and (next(iter(others), 1) or 0) >= at_least
