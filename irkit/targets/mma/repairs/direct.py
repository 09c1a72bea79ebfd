"""Repairs that say the same thing in a form that converts, without scratch memory."""

from collections.abc import Sequence
from dataclasses import replace

from irkit.analysis.reachability import search
from irkit.dialects.arith.flags import has_fastmath
from irkit.dialects.arith.ops import FLOAT_PREDICATES
from irkit.dialects.constants import float_of, splat_of
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import READ, Transfer
from irkit.ir.attributes import TRUE, Dense, IntArray, Number, OpaqueAttribute
from irkit.ir.core import Operation, Value
from irkit.ir.folds import constant_of
from irkit.ir.registry import Trait
from irkit.ir.types import F32, I1, MemRefType, StridedLayout, VectorType, element_of, with_element
from irkit.rewrite.builder import Index
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import (
    is_elementwise,
    is_fixed,
    is_tile,
    only_moves,
    shape,
)
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Site, Tier
from irkit.targets.common.repairs.transfers import readdress
from irkit.targets.mma.repairs.contracts import is_transposed, tensor_cores, transposers
from irkit.targets.mma.repairs.scratch import Scratch
from irkit.targets.mma.repairs.windows import Window, Windows, dissolves

RANKS = ("read-rank", "constant-rank", "broadcast-rank")
SLICES = (
    *("slice-needs-nvgpu", "slice-no-contract-user", "slice-operand-a", "slice-source-not-read"),
    *("slice-two-offsets", "slice-offset-missing", "slice-past-registers", "slice-wrong-registers"),
)
MISREAD = (
    *("ldmatrix-broadcast", "ldmatrix-register-order", "ldmatrix-outer-dimension"),
    *("broadcast-row-misread", "nvvm-ldmatrix-blocks"),
)


def first_tile(op: Operation) -> Operation | None:
    """`op` if it gives a tile, or else the op that rearranges what `op` gives into one."""

    def after(each: Operation) -> list[Operation]:
        users = () if is_tile(each.result) else each.result.users
        return [user for user in users if only_moves(user) or is_elementwise(user)]

    is_source = op.is_a(READ) or op.has(Trait.CONSTANT)
    is_row = len(op.results) == 1 and not is_tile(op.result)
    ops = search([op], after) if is_source or is_row or only_moves(op) or is_elementwise(op) else ()
    return next((each for each in ops if is_tile(each.result)), None)


class _Rebuilding(Repair[Operation]):
    """Replaces an op that only moves elements by what it is made of, made in its shape."""

    def rewrite(self, op: Operation, plan: Operation) -> None:
        self.edit.supersede(plan.result, Windows(self.site).anew(plan.result))

    def _if_it_dissolves(self, mover: Operation | None) -> Operation | NotRepaired:
        if not mover or not only_moves(mover) or not shape(mover.operands[0]):
            return NotRepaired()
        if not dissolves(self.site, mover.result, Window.whole(mover.result)):
            return NotRepaired(f"{mover.operands[0]} does not come from reads and constants alone")
        return mover


class FoldBroadcast(_Rebuilding):
    """Lets the read or the splat itself do a broadcast."""

    name = "fold-broadcast"
    answers = (*RANKS, "fragment-from-vector", "read-permutation")
    tier = Tier.FREE
    needs = "The vector comes from reads and constants alone"

    def match(self, op: Operation) -> Operation | NotRepaired:
        tile = first_tile(op)
        return self._if_it_dissolves(tile if tile and tile.is_a("vector.broadcast") else None)


class ReadSlice(_Rebuilding):
    """Reads just the tile that a slice, an extract, a transpose or a reshape picks."""

    name = "read-slice"
    answers = (*RANKS, *SLICES, "unsupported-op")
    tier = Tier.FREE
    needs = "The vector comes from reads and constants alone; a dropped dimension is in bounds"

    def match(self, op: Operation) -> Operation | NotRepaired:
        tile = first_tile(op)
        return self._if_it_dissolves(tile if tile and not tile.is_a("vector.broadcast") else None)


class TransposeEarly(Repair[list[Operation]]):
    """Gives a contract the target's layout, and transposes its factors where they are made."""

    name = "transpose-early"
    answers = (*("read-moved-past-write", "read-permutation", "unsupported-op"), *MISREAD)
    tier = Tier.FREE
    needs = "The pass would transpose a factor or a read"

    def match(self, op: Operation) -> list[Operation] | NotRepaired:
        target = tensor_cores(self.site)
        users = dict.fromkeys(transposers(op.result, target) if op.is_a(READ) else ())
        if op.is_a(CONTRACT) and any(is_transposed(op, side, target) for side in (0, 1)):
            users[op] = None
        return [u for u in users if is_fixed(u.result) and not mask_around(u)] or NotRepaired()

    def rewrite(self, op: Operation, plan: list[Operation]) -> None:
        for user in plan:
            self.edit.supersede(user.result, Windows(self.site, [user.result]).anew(user.result))


def _with_row_stride(buffer: Value, stride: int) -> MemRefType:
    return replace(buffer.type_as(MemRefType), layout=StridedLayout((stride, 1)))


class AssumeStride(Repair[int]):
    """Reinterprets a buffer as one whose rows are N elements apart: `--allow assume-stride=N`."""

    name = "assume-stride"
    argument = "the row stride in elements"
    answers = ("read-dynamic-stride", "write-dynamic-stride")
    tier = Tier.FREE
    needs = "The buffer is 2-D, with offset 0 and a last stride of 1"
    consent = "Always"

    def match(self, op: Operation) -> int | NotRepaired:
        transfer = Transfer.of(op)
        type = transfer.base.type if transfer else None
        if not isinstance(type, MemRefType) or type.strides != (None, 1):
            return NotRepaired()
        if type.layout and type.layout != StridedLayout((None, 1)):
            return NotRepaired(f"{type} may have an offset")
        return int(self.request.allow.get(self.name) or 0)

    def condition(self, op: Operation, plan: int) -> str:
        return f"the rows of {Transfer(op).base} are {plan or 'N'} elements apart"

    def assume(self, op: Operation, plan: int) -> None:
        base = Transfer(op).base
        self.edit.emit("memref.cast", [base], _with_row_stride(base, plan))

    def rewrite(self, op: Operation, plan: int) -> None:
        base = Transfer(op).base
        type = _with_row_stride(base, plan)
        sizes = [self.edit.size(base, dim) for dim in (0, 1)]
        window: dict[str, Sequence[Index]] = {"offsets": [0], "sizes": sizes, "strides": [plan, 1]}
        readdress(
            self.edit, Transfer(op), self.edit.view("memref.reinterpret_cast", base, type, **window)
        )


def from_table(site: Site, value: Dense, name: str) -> Value:
    """A read of a new constant global."""
    edit = site.edit
    assert isinstance(value.type, VectorType)
    table = Scratch(site, edit.point).table(value, derived(name, "table")[1:])
    return edit.read(value.type, table, [edit.index(0)] * value.type.rank, derived(name, "read"))


class ConstantToMemory(Repair[Dense]):
    """Reads a constant tile from a `memref.global`."""

    name = "constant-to-memory"
    answers = (
        "constant-not-splat",
        "fragment-element-type",
        "nvvm-tf32-operand",
        "nvvm-fragment-on-host",
    )
    tier = Tier.CODE
    needs = "Its elements are written out"

    def match(self, op: Operation) -> Dense | NotRepaired:
        value = constant_of(op.result) if len(op.results) == 1 and is_tile(op.result) else None
        wrong_type = "fragment-element-type" in self.site.codes[op]
        if not isinstance(value, Dense) or (wrong_type and str(element_of(value.type)) != "f64"):
            return NotRepaired()
        return value

    def rewrite(self, op: Operation, plan: Dense) -> None:
        self.edit.supersede(op.result, from_table(self.site, plan, op.result.name))


class SubAsAdd(Repair[Value]):
    """Writes x - y as x + y * -1.0, and -y as y * -1.0."""

    name = "sub-as-add"
    answers = ("nvvm-elementwise-kind",)
    tier = Tier.CODE
    needs = "The sign and payload of a NaN do not matter"

    def match(self, op: Operation) -> Value | NotRepaired:
        return op.operands[-1] if op.is_a("arith.subf", "arith.negf") else NotRepaired()

    def rewrite(self, op: Operation, plan: Value) -> None:
        edit, type, name = self.edit, plan.type_as(VectorType), derived(plan.name, "negated")
        if (bits := splat_of(plan)) is not None:
            result = edit.splat(-float_of(bits, type), type, name)
        else:
            factor = edit.splat(-1, type, "%minus_one")
            result = edit.emit("arith.mulf", [plan, factor], type, name, op.attrs)
        if op.name == "arith.subf":
            result = edit.emit("arith.addf", [op.operands[0], result], type, attrs=op.attrs)
        edit.supersede(op.result, result)


class Maximum(Repair[str]):
    """Writes `maxnumf` as `maximumf`, and `minnumf` as `minimumf`."""

    name = "maximum"
    answers = ("unsupported-op",)
    tier = Tier.FREE
    needs = "For NVVM the elements are not f16"
    consent = "The op lacks `fastmath<nnan>`"

    def match(self, op: Operation) -> str | NotRepaired:
        if not op.is_a("arith.maxnumf", "arith.minnumf") or not is_tile(op.result):
            return NotRepaired()
        backend, element = self.request.backend, element_of(op.result.type)
        if backend and (backend, element) != ("nvvm", F32):
            return NotRepaired(f"{backend} lacks it for {element}")
        return op.name.replace("numf", "imumf")

    def condition(self, op: Operation, plan: str) -> str:
        left, right = op.operands
        return "" if has_fastmath(op, "nnan") else f"neither {left} nor {right} holds a NaN"

    def assume(self, op: Operation, plan: str) -> None:
        edit, marks = self.edit, with_element(op.result.type, I1)
        ordered = {"predicate": Number.of(FLOAT_PREDICATES.index("ord"))}
        numbers = edit.emit("arith.cmpf", op.operands, marks, attrs=ordered)
        every = {
            "kind": OpaqueAttribute.of("#vector.kind<and>"),
            "reduction_dims": IntArray((0, 1)),
        }
        operands = [numbers, edit.scalar(TRUE, I1, "%true")]
        edit.require(
            edit.emit("vector.multi_reduction", operands, I1, attrs=every), self.condition(op, plan)
        )

    def rewrite(self, op: Operation, plan: str) -> None:
        new = self.edit.emit(plan, op.operands, op.result.type, attrs=op.attrs)
        self.edit.supersede(op.result, new)
