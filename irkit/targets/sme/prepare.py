"""The preparing patterns that rewrite masks and reads."""

from collections.abc import Iterator
from dataclasses import replace

from irkit.analysis.aliasing import Aliasing
from irkit.analysis.bounds import mask_limits, unguarded
from irkit.analysis.indices import IndexAnalysis
from irkit.diagnostics.findings import Reason, Related
from irkit.diagnostics.words import count, listed
from irkit.dialects.constants import integer_of
from irkit.dialects.shared import mixed
from irkit.dialects.vector.ops import permutation_of
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.affine import AffineMap
from irkit.ir.core import Operation, Value
from irkit.ir.types import I1, INDEX, MemRefType, StridedLayout, VectorType, element_bytes, shape_of
from irkit.rewrite.names import derived
from irkit.rewrite.pattern import RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.codes import NOTHING_TO_DO, REJECTED
from irkit.targets.common.transposes import (
    TRANSPOSE,
    TransposedRead,
    moved_past_write,
    transposed_source,
)
from irkit.targets.sme import codes, parts, rules
from irkit.targets.sme.parts import CREATE_MASK
from irkit.targets.sme.rules import is_awkward, source_text


class FoldExtractFromVectorOfSMELikeCreateMasks(RewritePattern[Operation]):
    """Replaces one slice of a 3-D `create_mask` by a 2-D one, which can be split into tiles."""

    roots = ("vector.extract",)

    def match(self, op: Operation) -> Operation | Reason:
        whole, type = op.operands[0], op.result.type
        maker, positions = whole.defined_by(CREATE_MASK), len(_position(op))
        if not maker:
            message = f"{whole} comes from {source_text(whole)}, not from a `vector.create_mask`"
            help = "" if whole.type_as(VectorType).element == I1 else NOTHING_TO_DO
            return Reason(codes.MASK_FOLD_NOT_CREATE_MASK, message, help)
        if not isinstance(type, VectorType):
            return Reason(codes.MASK_FOLD_SCALAR_RESULT, f"this gives one {type}, not a mask")
        if len(type.scalable) != 2:
            scalable = count(len(type.scalable), "scalable dimension")
            return Reason(codes.MASK_FOLD_NOT_TWO_SCALABLE, f"{type} has {scalable}, not 2")
        if positions != 1:
            message = f"this has {count(positions, 'position')}, not 1"
            return Reason(codes.MASK_FOLD_MULTI_INDEX, message)
        if (leading := maker.operands[0]).defined_by("arith.constant"):
            message = f"the leading bound of {whole} is the constant {integer_of(leading)}"
            return Reason(codes.MASK_FOLD_CONSTANT_DIM, message)
        if type.rank != 2:
            message = f"the pass makes a `vector.create_mask` of {type} with only two bounds"
            return Reason(codes.MASK_FOLD_RANK, f"{message}; {REJECTED}")
        return maker

    def rewrite(self, op: Operation, plan: Operation, edit: Rewriter) -> None:
        (index,) = _position(op)
        slices, rows, columns = plan.operands
        inside = edit.compare("slt", index, slices, "%inside")
        rows = edit.emit("arith.select", [inside, rows, edit.index(0)], INDEX, "%rows")
        edit.replace(op, [parts.mask(edit, op.result.type_as(VectorType), [rows, columns])])


def _position(extract: Operation) -> list[Value | int]:
    return mixed(extract, "position", "static_position")


class LowerColumnTransferReadToLoops(rules.BoundsPattern[Transfer]):
    """Replaces the read of a scalable column by a loop that loads one element at a time."""

    roots = (READ,)

    def match(self, op: Operation) -> Transfer | Reason:
        read = Transfer(op)
        type, base = read.vector, read.base
        if not isinstance(base.type, MemRefType):
            return Reason(codes.COLUMN_READ_TENSOR, f"{base} is {base.type}, not a memref")
        if type.rank != 2:
            message = f"{type} has {count(type.rank, 'dimension')}, not 2"
            return Reason(codes.COLUMN_READ_NOT_2D, message)
        if type.shape[1] != 1:
            return Reason(codes.COLUMN_READ_NOT_UNIT, f"{type} is more than one column wide")
        if type.scalable != {0}:
            message = f"{type} is not scalable rows by one fixed column, as in [4]x1"
            return Reason(codes.COLUMN_READ_SCALABILITY, message)
        return self._failure(read) or read

    def _failure(self, read: Transfer) -> Reason | None:
        type, base = read.vector, read.base
        # The four bytes of an f32 zero pass for a splat only if they are whole elements.
        if type.size > 1 and 4 % (element_bytes(type) or 8):
            return Reason(
                codes.COLUMN_READ_ELEMENT_TYPE,
                f"the pass loads this column in a loop that starts from an f32 zero, and crashes "
                f"on making that a vector of {type.element}",
            )
        if (rank := len(shape_of(base.type))) != 2:
            return rules.of_vectors(read) or Reason(
                codes.COLUMN_READ_RANK,
                f"the pass loads this column with two indices, but {base} has "
                f"{count(rank, 'dimension')}; mlir-opt crashes or rejects its own output",
            )
        return rules.of_vectors(read) or rules.in_mask_region(read.op, "a loop")

    def hazards(self, op: Operation, plan: Transfer) -> Iterator[Reason]:
        loop = f"the pass loads all {plan.vector.size} * vscale rows of this column one by one"
        if plan.mask and not _masks_nothing(self._analysis, plan):
            message = f"{loop}: it drops the mask {plan.mask}, and reads past it"
            yield Reason(codes.COLUMN_READ_MASK, message)
        if unguarded(self._analysis, plan):
            message = f"{loop}: it reads past the end of {plan.base} instead of padding"
            yield Reason(codes.COLUMN_READ_BOUNDS, message)
        if plan.map.positions[0] != 0:
            message = f"{loop}: it goes down {plan.base}, though the map is {plan.map.body}"
            yield Reason(codes.COLUMN_READ_MAP, message)

    def rewrite(self, op: Operation, plan: Transfer, edit: Rewriter) -> None:
        def element(counter: Value) -> Value:
            row = edit.binary("arith.addi", counter, plan.indices[0], "%row")
            return edit.load(plan.base, [row, plan.indices[1]], "%element")

        zero = edit.splat(0, VectorType.of_dims(plan.vector.dims[:1], plan.vector.element), "%zero")
        column = edit.fill(zero, element, ("%column", "%slice", "%filled"))
        edit.replace(op, [edit.emit("vector.shape_cast", [column], plan.vector)])


def _masks_nothing(analysis: IndexAnalysis, read: Transfer) -> bool:
    limits, dims = mask_limits(read), zip(read.map.positions, read.vector.dims, strict=True)
    return bool(limits) and all(
        analysis.extent(*size).at_most(analysis.of(limits[dim]))
        for dim, size in dims
        if dim is not None
    )


class LiftIllegalVectorTransposeToMemory(rules.BoundsPattern[TransposedRead]):
    """Transposes a view of the buffer instead of the vector, which has no LLVM type."""

    roots = (TRANSPOSE,)

    def __init__(self, analysis: IndexAnalysis, aliasing: Aliasing) -> None:
        super().__init__(analysis)
        self._aliasing = aliasing

    def match(self, op: Operation) -> TransposedRead | Reason:
        old, new = op.operands[0].type_as(VectorType), op.result.type_as(VectorType)
        if not is_awkward(old) or is_awkward(new):
            which = f"{new} still has a" if is_awkward(old) else f"{old} has no"
            message = f"{which} fixed dimension after a scalable one"
            return Reason(codes.LIFT_NOT_ILLEGAL_TO_LEGAL, message)
        source, extension = transposed_source(op)
        if not (read := source.defined_by(READ)):
            message = (
                f"{source} comes from {source_text(source)}, not from a `vector.transfer_read`"
            )
            return Reason(codes.LIFT_SOURCE_NOT_READ, message)
        transfer, where = Transfer(read), f"the read on line {read.place.line}"
        if not rules.is_identity(transfer.map):
            message = f"{where} has the map {transfer.map.body}, not the identity"
            return Reason(codes.LIFT_MAP_NOT_IDENTITY, message)
        base, related = transfer.base, (Related(read.place, "the read"),)
        view = f"to transpose {where}, the pass takes a `memref.subview` of {base}"
        if not isinstance(base.type, MemRefType):
            message = f"{view}, and crashes since that is {base.type}"
            return Reason(codes.LIFT_TENSOR, message, related=related)
        if base.type.strides is None:
            message = f"{view}, but {base.type} has no strides; {REJECTED}"
            return Reason(codes.LIFT_NON_STRIDED, message, related=related)
        return rules.of_vectors(transfer) or TransposedRead(read, extension)

    def hazards(self, op: Operation, plan: TransposedRead) -> Iterator[Reason]:
        read = Transfer(plan.read)
        if dims := unguarded(self._analysis, read):
            yield Reason(
                codes.LIFT_BOUNDS,
                f"to transpose it for line {op.place.line}, mlir-opt reads from a view as large as "
                f"the vector, and so past the end of {read.base} in dimension {listed(dims, 'or')}",
                at=plan.read.place,
                related=(Related(op.place, "the transpose"),),
            )
        yield from moved_past_write(plan.read, op, self._aliasing)

    def rewrite(self, op: Operation, plan: TransposedRead, edit: Rewriter) -> None:
        old, order = Transfer(plan.read), permutation_of(op)
        view = _view(old, edit)
        type = view.type_as(MemRefType)
        strides = tuple((type.strides or ())[dim] for dim in order)
        turned = edit.emit(
            "memref.transpose",
            [view],
            replace(type, layout=StridedLayout(strides, None)),
            derived(old.base.name, "t"),
            {"permutation": AffineMap.of_dims(len(order), *order)},
        )
        corner, in_bounds = [edit.index(0)] * len(order), [old.in_bounds[dim] for dim in order]
        mask, name = old.mask and edit.transpose(old.mask, order), derived(old.value.name, "t")
        result = edit.read(
            old.vector.permuted(order), turned, corner, name, old.map, in_bounds, mask, old.padding
        )
        if plan.extension:
            result = edit.emit(plan.extension.name, [result], op.result.type)
        edit.replace(op, [result])


def _view(read: Transfer, edit: Rewriter) -> Value:
    """The part of the buffer under the vector. Its type knows no size, as in mlir-opt."""
    type, rank = read.base.type_as(MemRefType), read.vector.rank
    strides = tuple(0 if stride == 0 else None for stride in type.strides or ())
    return edit.view(
        "memref.subview",
        read.base,
        replace(type, shape=(None,) * rank, layout=StridedLayout(strides, None)),
        offsets=read.indices,
        sizes=[edit.extent(*dim) for dim in read.vector.dims],
        strides=[edit.index(1)] * rank,
    )
