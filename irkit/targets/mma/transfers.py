"""What a read or write must be like to become a fragment load or store.

Mirrors `transferReadSupportsMMAMatrixType` and `transferWriteSupportsMMAMatrixType`, which stop
at the first condition that fails. Here each condition speaks for itself.
"""

from collections.abc import Iterator

from irkit.diagnostics.findings import Reason, Related
from irkit.diagnostics.words import commas, count, listed, on_lines
from irkit.dialects.constants import integer_of
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import AffineMap, Dim
from irkit.ir.core import Operation
from irkit.ir.types import IntegerType, MemRefType, shape_of, size_text
from irkit.targets.common import codes as common_codes
from irkit.targets.mma import codes
from irkit.targets.mma.roles import INTEGER_EXTENSIONS

_GUESS_DEPTH = 8
_ONE_ELEMENT = "Load the one element with `memref.load`, and broadcast it."
_TRANSPOSED = (
    "Stage it through memory: write the tile to a scratch buffer with no map, and copy it "
    "transposed from there. Or compute the transposed product, or use an LLVM release after 22, "
    "which converts transposed writes on target mma."
)


def is_transposing(map: AffineMap) -> bool:
    row, column = Dim(map.dims - 2), Dim(map.dims - 1)
    return map.results in ((column, row), (column, 0))


def row_stride(transfer: Transfer) -> int:
    """The `leadDimension`: elements from one row to the next, or 0 if one row is repeated."""
    type = transfer.base.type
    strides = type.strides if isinstance(type, MemRefType) else None
    return 0 if 0 in transfer.map.results or not strides or len(strides) < 2 else strides[-2] or 0


def transfer_blockers(op: Operation) -> Iterator[Reason]:
    transfer = Transfer(op)
    for rule in (whole_tile, _strides, _signedness, permutation):
        yield from rule(transfer)


def whole_tile(transfer: Transfer) -> Iterator[Reason]:
    for rule in (_mask, _bounds, _rank):
        yield from rule(transfer)


def _words(transfer: Transfer) -> tuple[str, str]:
    return ("read", "fragment load") if transfer.op.name == READ else ("write", "fragment store")


def _mask(transfer: Transfer) -> Iterator[Reason]:
    if mask := transfer.mask:
        this, fragment_op = _words(transfer)
        yield Reason(
            codes.MASKED[transfer.op.name],
            f"the {this} is masked by {mask}, but a {fragment_op} moves every element",
            related=(Related(mask.op.place, "the mask is made here"),) if mask.op else (),
        )


def _bounds(transfer: Transfer) -> Iterator[Reason]:
    sizes = shape_of(transfer.base.type)
    doubts, overruns = [], False
    for flag, dim, extent in zip(
        transfer.in_bounds, transfer.map.positions, transfer.vector.shape, strict=False
    ):
        if not flag and dim is not None:
            start = integer_of(transfer.indices[dim])
            overruns |= sizes[dim] is not None and max(start or 0, 0) + extent > (sizes[dim] or 0)
            doubts.append(
                f"dimension {dim} (size {size_text(sizes[dim])}) is taken {extent} at a time "
                f"from {transfer.indices[dim] if start is None else start}"
            )
    if doubts:
        flags = commas(str(flag).lower() for flag in transfer.in_bounds)
        yield Reason(
            common_codes.OUT_OF_BOUNDS[transfer.op.name],
            f"in_bounds is [{flags}], so the {_words(transfer)[0]} "
            f"{'runs' if overruns else 'may run'} past {transfer.base.type}: {listed(doubts)}"
            + _guess(transfer),
            "Pad the buffer to a whole number of tiles." if overruns else "",
        )


def _guess(transfer: Transfer) -> str:
    """Owns up if the bounds come, through a few ops, from an opaque one that looks foldable."""
    values = [transfer.base, *transfer.indices]
    for _ in range(_GUESS_DEPTH):
        makers = dict.fromkeys(value.op for value in values if value.op)
        for op in makers:
            if op.definition is None and op.name.endswith((".constant", ".cast")):
                return f"; irkit does not know `{op.name}`, and guesses that it does not fold"
        values = [value for op in makers if op.definition for value in op.operands]
    return ""


def _rank(transfer: Transfer) -> Iterator[Reason]:
    type, code = transfer.vector, codes.RANK[transfer.op.name]
    this, fragment_op = _words(transfer)
    if type.rank != 2:
        moves = "gives" if this == "read" else "takes"
        message = (
            f"the {this} {moves} {type}, of rank {type.rank}, but a {fragment_op} needs rank 2"
        )
        yield Reason(code, message, _broadcast_help(transfer))
    elif this == "write" and not transfer.map.results:
        message = f"the write stores {type} as one element of {transfer.base.type}, which is rank 0"
        yield Reason(code, message, "Write to a memref of scalars.")


def _broadcast_help(transfer: Transfer) -> str:
    """A row that is read only to be broadcast, as a bias is, can be read as a matrix."""
    user = transfer.value.only_user
    if not user or not user.is_a("vector.broadcast") or transfer.vector.rank != 1:
        return ""
    map = AffineMap(transfer.map.dims, 0, (0, *transfer.map.results))
    if not _is_loadable(map) or shape_of(user.result.type)[1:] != transfer.vector.shape:
        return ""
    return (
        f"Let the read do the broadcast of line {user.place.line}: read {user.result.type} "
        f"with `permutation_map = {map}`."
    )


def inner_stride(transfer: Transfer, type: MemRefType) -> Iterator[Reason]:
    code = common_codes.INNER_STRIDE[transfer.op.name]
    needs = f"but a {_words(transfer)[1]} needs"
    if not type.strides:
        yield Reason(code, f"the layout of {type} has no strides, {needs} them")
    elif (inner := type.strides[-1]) != 1:
        stride = "dynamic" if inner is None else inner
        yield Reason(code, f"the last stride is {stride} in {type}, {needs} 1")


def _strides(transfer: Transfer) -> Iterator[Reason]:
    type = transfer.base.type
    if not isinstance(type, MemRefType) or len(shape_of(type)) < 2:
        return
    yield from inner_stride(transfer, type)
    if type.strides and type.strides[-2] is None:
        yield Reason(
            codes.DYNAMIC_STRIDE[transfer.op.name],
            f"the row stride is dynamic in {type}, but a {_words(transfer)[1]} needs a constant "
            "`leadDimension`",
        )


def _signedness(transfer: Transfer) -> Iterator[Reason]:
    value, element = transfer.value, transfer.vector.element
    if transfer.op.name != READ or not (isinstance(element, IntegerType) and element.width == 8):
        return
    user = value.only_user
    if user and user.is_a(*INTEGER_EXTENSIONS):
        return
    uses = f"it goes to `{user.place.op}`" if user else f"it has {count(len(value.uses), 'use')}"
    yield Reason(
        codes.I8_SIGNEDNESS_UNKNOWN,
        f"the pass learns the sign of {transfer.vector} only from a single use by an extension, "
        f"but {uses} ({on_lines(user.place.line for user in value.users)})",
    )


def _is_loadable(map: AffineMap) -> bool:
    repeats_row = map.results == (0, Dim(map.dims - 1))
    return map.is_minor_identity or repeats_row or is_transposing(map)


def permutation(transfer: Transfer) -> Iterator[Reason]:
    map, is_read = transfer.map, transfer.op.name == READ
    if transfer.vector.rank != 2 or (_is_loadable(map) if is_read else map.is_minor_identity):
        return
    i, j = Dim(map.dims - 2), Dim(map.dims - 1)
    allowed = [f"({i}, {j})", f"({j}, {i})"] if map.dims > 1 else []
    allowed += [f"(0, {j})", f"({j}, 0)"]
    folded = ", once a transpose is folded into it" if transfer.op.made_by else ""
    takes = listed(allowed if is_read else allowed[:1], "or") if map.dims else "a row or a column"
    yield Reason(
        codes.PERMUTATION[transfer.op.name],
        f"the map is {map.body}{folded}, but a {_words(transfer)[1]} takes only {takes}",
        _ONE_ELEMENT if set(map.results) == {0} else _TRANSPOSED if is_transposing(map) else "",
    )
