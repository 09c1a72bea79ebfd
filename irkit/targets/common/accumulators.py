"""Advice on an accumulator that goes to memory and back on each step of k."""

from collections.abc import Iterator
from typing import NamedTuple

from irkit.analysis.aliasing import allocation_of
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.matmuls.flow import ValueFlow, base_of, initial_of, unmasked
from irkit.analysis.reachability import search
from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Reason, Related
from irkit.dialects.vector.masks import mask_around, mask_of
from irkit.dialects.vector.transfers import READ, WRITE
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of
from irkit.ir.types import INDEX, TensorType
from irkit.targets.common.cures import STRUCTURED, CureStep, in_order, names_of

ACCUMULATOR_IN_MEMORY = declare(
    "accumulator-in-memory",
    "note",
    "loaded and stored on every step",
    "Hoist the read and the write out of the loop, and carry the accumulator in `iter_args`. "
    "That is the same if no other buffer of the loop overlaps this one.",
)
_LOADS = (READ, "vector.load", "gpu.subgroup_mma_load_matrix", "arm_sme.tile_load")
_STORES = (WRITE, "vector.store", "gpu.subgroup_mma_store_matrix", "arm_sme.tile_store")
_FOLD_VIEWS = CureStep("--fold-memref-alias-ops")
_MOVE_INVARIANTS = CureStep("--loop-invariant-code-motion")
_HOIST_ON_TENSORS = CureStep("--loop-invariant-subset-hoisting")
_HOIST = CureStep(f"{STRUCTURED}hoist_redundant_vector_transfers")


class RoundTrip(NamedTuple):
    """In `loop`, a tile is read, summed into, and written back to the same place."""

    loop: Operation
    read: Operation
    product: Operation
    write: Operation

    @property
    def base(self) -> Value:
        return _address(self.read)[0]

    @property
    def has_address_outside(self) -> bool:
        """Whether the address is computed before the loop already."""
        return not any(map(self.is_inside, _address(self.read)))

    def is_inside(self, value: Value) -> bool:
        maker = definer_of(value)
        return self.loop in (maker, *maker.ancestors())

    def reason(self) -> Reason:
        tile = self.read.result.type
        message = (
            f"the loop on line {self.loop.place.line} loads and stores the whole accumulator "
            f"{tile} in {self.base} on each step of k"
        )
        help, steps = self._way_out()
        related = Related(self.write.place, "stores it again"), Related(self.product.place, "sums")
        return Reason(
            ACCUMULATOR_IN_MEMORY,
            message,
            help.replace("{}", in_order(steps)),
            self.read.place,
            related,
            cure=names_of(steps),
        )

    def _way_out(self) -> tuple[str, list[CureStep]]:
        """The help, which says what keeps the pair from being hoisted, and its steps."""
        moves = [_MOVE_INVARIANTS] if any(map(self.is_inside, self.read.operands)) else []
        if isinstance(self.base.type, TensorType):
            unmask = [CureStep("--lower-vector-mask")] if mask_around(self.read) else []
            return "Keep it in registers with {}.", [*unmask, _MOVE_INVARIANTS, _HOIST_ON_TENSORS]
        others = self._other_users()
        if other := next((op for op in others if not _is_left_by_bufferization(op)), None):
            return (
                f"The `{other.name}` on line {other.place.line} uses the same buffer in the loop, "
                "so no pass can hoist the pair. Move that op out, or give it another buffer.",
                [],
            )
        if not self.read.is_a(READ):
            return "Only vector transfers can be hoisted: run {} before they are lowered.", [_HOIST]
        if mask_of(self.read):
            return (
                "The mask keeps it there, since upstream hoists no masked transfer on a memref. "
                "Hoist it while it is a tensor: run {} before you bufferize. Or change the IR: "
                "read it before the loop, and carry it in `iter_args`.",
                [_MOVE_INVARIANTS, _HOIST_ON_TENSORS],
            )
        if view := self.base.op if allocation_of(self.base) is not self.base else None:
            cause = f"The `{view.name}` on line {view.place.line} keeps it from being hoisted."
            if all(op.is_a("memref.subview") for op in _views(self.base)):
                tidy = [CureStep("--cse"), CureStep("--canonicalize")] if others else []
                return f"{cause} Run {{}}.", [*tidy, _FOLD_VIEWS, _MOVE_INVARIANTS, _HOIST]
            return f"{cause} {ACCUMULATOR_IN_MEMORY.help}", []
        condition = "That is the same if no other buffer of the loop overlaps this one."
        return f"Keep it in registers with {{}}. {condition}", [*moves, _HOIST]

    def _other_users(self) -> list[Operation]:
        buffer = allocation_of(self.base)
        return [
            op
            for op in self.loop.walk()
            if op.name not in (self.read.name, self.write.name) and not op.has(Trait.VIEW)
            if not op.is_a("memref.dim") and buffer in map(allocation_of, op.operands)
        ]


def _is_left_by_bufferization(op: Operation) -> bool:
    """A yield of the buffer, or a copy onto itself. Neither changes it."""
    is_idle_copy = op.is_a("memref.copy") and len(set(map(allocation_of, op.operands))) == 1
    return is_idle_copy or op.is_a("scf.yield")


def _views(buffer: Value) -> Iterator[Operation]:
    while buffer is not allocation_of(buffer) and buffer.op:
        yield buffer.op
        buffer = buffer.op.operands[0]


def _address(access: Operation) -> list[Value]:
    """Its buffer, then its indices."""
    base = base_of(access) or access.operands[0 if access.results else 1]
    return [base, *(value for value in access.operands if value.type == INDEX)]


def _whole_of(base: Value) -> Value:
    """The buffer, or the tensor before any loop, that `base` is a part of."""
    *_, whole = search([base], _around)
    return whole


def _around(part: Value) -> list[Value]:
    if part.op and (part.op.has(Trait.VIEW) or part.op.is_a("tensor.extract_slice")):
        return [part.op.operands[0]]
    return list(filter(None, [initial_of(part)]))


def _write_after(product: Operation) -> Operation | None:
    """The op that stores the sum, after any more products into it."""
    op = product
    while op.name == product.name and op.results:
        if not (user := (mask_around(op) or op).result.only_user):
            return None
        op = user
    return op if op.name in _STORES else None


def round_trip(product: Operation, acc: Value | None) -> RoundTrip | None:
    read = unmasked(acc).op if acc else None
    if not read or read.name not in _LOADS or not (write := _write_after(product)):
        return None
    loop = (mask_around(read) or read).parent
    if not (loop and loop.has(Trait.LOOP) and loop is (mask_around(write) or write).parent):
        return None
    (base, *start), (written, *end) = _address(read), _address(write)
    flow, indices, trip = ValueFlow(), IndexAnalysis(), RoundTrip(loop, read, product, write)
    is_same_place = (
        _whole_of(base) is _whole_of(written)
        and (base is written or (base.op and written.op and base.op.attrs == written.op.attrs))
        and flow.axes_of(base) == flow.axes_of(written)
        and list(map(indices.of, start)) == list(map(indices.of, end))
        and read.attrs.get("permutation_map") == write.attrs.get("permutation_map")
    )
    moves = loop.body.arguments[0] in {axis.counter for axis in flow.axes_of(base, *start)}
    return trip if is_same_place and not moves and not trip.is_inside(_whole_of(base)) else None
