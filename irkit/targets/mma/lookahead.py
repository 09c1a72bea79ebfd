"""Takes the blockers out of a copy of the IR, so that a second run shows what lies behind them.

The copy need not compute the same. It only has to keep the types, shapes and buffers of the ops
that stay, since later faults depend on those. Functions without a blocker are left out.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from irkit.diagnostics.places import Place
from irkit.dialects.constants import POISON, constant
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.masks import mask_around, masked_op
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.affine import AffineMap
from irkit.ir.base import Type
from irkit.ir.clone import clone, twins
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of, values_of
from irkit.ir.types import FloatType, MemRefType, VectorType, element_of, shape_of
from irkit.rewrite.builder import grouped
from irkit.rewrite.pattern import Rule
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common import codes as common_codes
from irkit.targets.common.chains import ChainGraph
from irkit.targets.mma import codes, slicing
from irkit.targets.mma.roles import INTEGER_EXTENSIONS
from irkit.targets.mma.slicing import Blocker, TensorCoreTarget

# Taking out one blocker can uncover another, as a mask hides a stride.
_ROUNDS = 4
_REMOVE_BLOCKER = Rule("RemoveBlocker", "Stands for whatever the user does about this blocker.", "")
_PARTIAL = {*codes.MASKED.values(), *common_codes.OUT_OF_BOUNDS.values()}


@dataclass
class Unblocked:
    """The copy, prepared again. `removed` has the places of the ops that are gone from it."""

    edit: Rewriter
    graph: ChainGraph = field(default_factory=lambda: ChainGraph([]))
    blockers: list[Blocker] = field(default_factory=list)
    removed: set[Place] = field(default_factory=set)


def remove_blockers(
    target: TensorCoreTarget, root: Operation, blockers: list[Blocker], in_place: bool
) -> Unblocked:
    if not in_place:
        root, blockers = _copied(root, blockers)
    unblocked = Unblocked(Rewriter(root, replayable=False), blockers=blockers)
    for _ in range(_ROUNDS):
        causes: dict[Operation, list[Blocker]] = {}
        for blocker in unblocked.blockers:
            if not blocker.goes_with:
                causes.setdefault(blocker.op, []).append(blocker)
        # The IR is prepared already, and losing an elementwise op gives no pattern new work.
        stays_prepared = all(_is_float_elementwise(blocker.op) for blocker in unblocked.blockers)
        for op, of_op in causes.items():
            if unblocked.edit.root in op.ancestors():
                change = unblocked.edit.begin(_REMOVE_BLOCKER, op)
                _remove(op, of_op, unblocked)
                unblocked.edit.settle(change)
        unblocked.graph, unblocked.blockers = (
            slicing.sliced(target, unblocked.edit.root)
            if stays_prepared
            else slicing.prepare(target, unblocked.edit)
        )
        if not unblocked.blockers:
            break
    return unblocked


def _copied(root: Operation, blockers: list[Blocker]) -> tuple[Operation, list[Blocker]]:
    """A copy of the functions that hold `blockers`, and the same blockers in that copy."""
    blocking = {blocker.op for blocker in blockers}
    around = {each for op in blocking for each in (op, *op.ancestors())}
    others = {op for op in root.walk() if op.is_a("func.func", "gpu.func") and op not in around}
    copy = clone(root, others)
    copies = {op: twin for op, twin in twins(root, copy) if op in blocking}
    return copy, [blocker._replace(op=copies[blocker.op]) for blocker in blockers]


def _is_tile(type: Type) -> bool:
    return len(shape_of(type)) == 2 and isinstance(type, VectorType)


def _is_float_elementwise(op: Operation) -> bool:
    types = [value.type for value in (*op.operands, *op.results)]
    on_tiles = all(_is_tile(type) and isinstance(element_of(type), FloatType) for type in types)
    return op.has(Trait.ELEMENTWISE) and on_tiles


def _remove(op: Operation, blockers: list[Blocker], unblocked: Unblocked) -> None:
    edit = unblocked.edit
    if inner := masked_op(op):
        edit.move(inner, op)
        edit.replace(op, inner.results)
    elif mask_around(op) and op.has(Trait.TERMINATOR):
        return  # it goes with the mask
    elif op.is_a(READ, WRITE) and _is_tile(Transfer(op).vector):
        _mend_transfer(Transfer(op), {b.reason.code for b in blockers} <= _PARTIAL, edit)
    else:
        for each in _with_dependants(op):
            unblocked.removed.add(each.place)
            _cut(each, edit)


def _mend_transfer(transfer: Transfer, keeps_buffer: bool, edit: Rewriter) -> None:
    op, kept = transfer.op, transfer if keeps_buffer else None
    if op.name == WRITE:
        _transfer(edit, transfer.vector, transfer.value, kept)
        edit.replace(op, [transfer.base] * len(op.results))
    elif kept:
        edit.replace(op, _transfer(edit, transfer.vector, None, kept).results)
    else:
        _read_anew(op.result, edit)


def _transfer(
    edit: Rewriter, type: VectorType, written: Value | None, like: Transfer | None = None
) -> Operation:
    """A read, or a write of `written`, of a full tile: where `like` is, or in a new buffer."""
    if like:
        base, indices, map = like.base, like.indices, like.map
    else:
        base = edit.insert(grouped("memref.alloc", [MemRefType(type.shape, type.element)])).result
        indices, map = (edit.index(0),) * 2, AffineMap.minor_identity(2, 2)
    in_bounds = [True] * len(map.results)
    if written:
        return edit.write(written, base, indices, map, in_bounds)
    padding = edit.scalar(POISON, type.element, "%v")
    return definer_of(edit.read(type, base, indices, "%v", map, in_bounds, padding=padding))


def _read_anew(value: Value, edit: Rewriter) -> None:
    """Each use gets a read of its own, so that the copy has no role conflict of our making."""
    type, extension = value.type_as(VectorType), value.defined_by(*INTEGER_EXTENSIONS)
    for user, number in value.ordered_uses():
        with edit.at(mask_around(user) or user):
            if extension and user.is_a(CONTRACT):
                narrow = _transfer(edit, extension.operands[0].type_as(VectorType), None)
                new = edit.emit(extension.name, narrow.results, type)
            else:
                new = _transfer(edit, type, None).result
        edit.update(user, (*user.operands[:number], new, *user.operands[number + 1 :]))


def _with_dependants(op: Operation) -> Iterator[Operation]:
    """`op`, and the ops that take its vectors of another rank: those must change with it."""
    found = {op: None}
    queue = [op]
    for each in queue:
        for value in each.results:
            if isinstance(value.type, VectorType) and not _is_tile(value.type):
                queue += [user for user in value.users if user not in found]
                found.update(dict.fromkeys(value.users))
    return (each for each in queue if each.block and not each.is_a("scf.for", "scf.yield"))


def _cut(op: Operation, edit: Rewriter) -> None:
    """Parts `op` from the chain, as if every tile went to it and came from it through memory."""
    change = edit.begin(_REMOVE_BLOCKER, op)
    ends = [block.last for block in op.blocks() if block.last]
    for value in values_of(op):
        if _is_tile(value.type):
            _read_anew(value, edit)
    for user in (op, *ends):
        with edit.at(user):
            edit.update(user, [_stored(value, edit) for value in user.operands])
    if not (op.regions or op.has(Trait.TERMINATOR) or any(value.uses for value in op.results)):
        edit.erase(op)
    edit.settle(change)


def _stored(value: Value, edit: Rewriter) -> Value:
    """Keeps a tile alive by a write, and gives an unrelated value to use in its place."""
    if not isinstance(value.type, VectorType):
        return value
    if _is_tile(value.type) and value.op and not value.defined_by(READ, *INTEGER_EXTENSIONS):
        _transfer(edit, value.type, value)
    return edit.insert(constant(POISON, value.type)).result
