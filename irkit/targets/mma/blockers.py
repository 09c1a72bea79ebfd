"""Why an op keeps its slice from converting. Mirrors `supportsMMaMatrixType`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from irkit.diagnostics.findings import Reason, Related
from irkit.diagnostics.words import listed
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.attributes import Dense, OpaqueAttribute
from irkit.ir.core import Block, Operation, Value
from irkit.ir.structure import carried, definer_of
from irkit.ir.types import VectorType, shape_of
from irkit.targets.common.guesses import folded_text
from irkit.targets.common.transposes import TRANSPOSE, transposed_source
from irkit.targets.mma import codes
from irkit.targets.mma.prepare import GOAL, why_not_goal
from irkit.targets.mma.roles import ELEMENTWISE, INTEGER_EXTENSIONS
from irkit.targets.mma.transfers import transfer_blockers
from irkit.targets.mma.unsupported import USE_FOR, why_unsupported


def origin_text(value: Value) -> str:
    """Where a value comes from, in the user's terms."""
    if value.op:
        return f"comes from `{value.op.place.op}` on line {value.op.place.line}"
    owner = definer_of(value)
    if owner.symbol and value in owner.body.arguments:
        return f"is an argument of @{owner.symbol}"
    if isinstance(value.owner, Block) and value.owner is not value.owner.region.blocks[0]:
        return f"is an argument of the block {value.owner.label}"
    return f"is a block argument of the `{owner.name}` on line {owner.place.line}"


def initial_of(value: Value) -> Value:
    """What `value` starts from, if loops carry it."""
    while (loop := definer_of(value)).is_a("scf.for"):
        initials = [each.initial for each in carried(loop) if value in each[1:]]
        if not initials:
            break
        value = initials[0]
    return value


def origins_text(values: Sequence[Value]) -> str:
    clauses = []
    for value in values:
        initial = initial_of(value)
        start = "" if initial is value else f"starts from {initial}, which "
        clauses.append(f"{value} {start}{origin_text(initial)}")
    return ", and ".join(clauses)


def unmapped(missing: Sequence[Value]) -> Reason:
    in_while = any(definer_of(value).is_a("scf.while") for value in missing)
    return Reason(
        codes.OPERAND_UNMAPPED,
        f"{origins_text(missing)}, so there is no fragment for {'them' if missing[1:] else 'it'}: "
        "this op and all that depend on it stay",
        USE_FOR if in_while else "",
    )


def contract_blockers(op: Operation, goal: tuple[str, ...] = GOAL) -> Iterator[Reason]:
    if reason := why_not_goal(op, goal):
        yield reason


def _padding_help(vector: Value) -> str:
    """A padding has the type of its buffer's elements, so it is the buffer that must change."""
    for user in vector.users:
        if user.is_a(READ) and Transfer(user).padding is vector:
            return (
                f"This pads the read on line {user.place.line}, whose buffer holds vectors. Make "
                f"{Transfer(user).base} a buffer of scalars, and pad with a scalar."
            )
    return ""


def _constant(op: Operation) -> Iterator[Reason]:
    type, value = op.result.type, op.attrs["value"]
    if len(shape_of(type)) != 2:
        message = (
            f"the constant is {type}, of rank {len(shape_of(type))}, but a fragment has rank 2"
        )
        yield Reason(codes.CONSTANT_RANK, message + folded_text(op), _padding_help(op.result))
    if isinstance(value, Dense) and not value.splat:
        message = f"the {type} constant has {len(set(value.elements))} different elements"
    elif isinstance(value, OpaqueAttribute) and not re.fullmatch(r'dense<[^"\[]*>', value.key):
        message = f"the {type} constant is not written as a splat"
    else:
        return
    message += f"{folded_text(op)}, but a constant fragment repeats one value"
    yield Reason(codes.CONSTANT_NOT_SPLAT, message, _padding_help(op.result))


def _broadcast(op: Operation) -> Iterator[Reason]:
    if (rank := len(shape_of(op.result.type))) != 2:
        message = f"the broadcast gives {op.result.type}, of rank {rank}, but a fragment has rank 2"
        help = _padding_help(op.result)
        if not help and isinstance(source := op.operands[0].type, VectorType):
            help = (
                f"Keep to 2-D vectors: use the {source} itself, or read it with a broadcasting map."
            )
        yield Reason(codes.BROADCAST_RANK, message, help)


def _other_users(extension: Operation) -> list[Operation]:
    return [user for user in reversed(extension.result.users) if not user.is_a(CONTRACT)]


def _extension(op: Operation) -> Iterator[Reason]:
    source = op.operands[0]
    if not source.defined_by(READ):
        yield Reason(
            codes.EXT_SOURCE_NOT_READ,
            f"{source} {origin_text(source)}, but an integer extension converts only as part of "
            "the read before it",
        )
    if others := _other_users(op):
        users = listed(f"`{user.place.op}` on line {user.place.line}" for user in others)
        yield Reason(
            codes.EXT_USER_NOT_CONTRACT,
            f"{op.result} is used by {users}, but only a contract can take an extended fragment",
            related=(Related(others[0].place, "not a contract"),),
        )


def _strided_slice(op: Operation) -> Iterator[Reason]:
    yield Reason(
        codes.SLICE_NEEDS_NVGPU,
        f"this cuts {op.result.type} out of {op.operands[0].type}, which only the nvgpu "
        "conversion can do",
    )


Rules = Mapping[str, Callable[[Operation], Iterator[Reason]]]
RULES: Rules = {
    READ: transfer_blockers,
    WRITE: transfer_blockers,
    CONTRACT: contract_blockers,
    "arith.constant": _constant,
    "vector.broadcast": _broadcast,
    "vector.extract_strided_slice": _strided_slice,
    **dict.fromkeys(INTEGER_EXTENSIONS, _extension),
}


def blockers_of(op: Operation, rules: Rules) -> list[Reason]:
    if op.is_a("scf.for", "scf.yield", *ELEMENTWISE):
        return []
    return list(rules[op.name](op)) if op.is_a(*rules) else [why_unsupported(op)]


def _partial_read(value: Value) -> Operation | None:
    """The read or `vector.mask` that gives `value` with a mask, or maybe out of bounds."""
    read, inner = value.defined_by(READ), masked_op(value.op)
    if inner and inner.is_a(READ):
        return value.op
    return read if read and not Transfer(read).is_whole else None


def _held_back_by(transpose: Operation | None) -> Operation | None:
    if transpose and transpose.is_a(TRANSPOSE):
        return _partial_read(transposed_source(transpose)[0])
    return None


def cause_behind(op: Operation, reason: Reason) -> Operation | None:
    """The blocker without which this one would vanish too.

    A transpose folds into a full read, so a mask or a bound on that read is the one cause of the
    transpose, and of whatever the transpose stands between.
    """
    if reason.code is codes.EXT_SOURCE_NOT_READ:
        return _held_back_by(op.operands[0].op) or _partial_read(op.operands[0])
    if reason.code is codes.EXT_USER_NOT_CONTRACT:
        others = _other_users(op)
        feed_contracts = all(other.results and not _other_users(other) for other in others)
        causes = [_held_back_by(other) for other in others]
        return causes[0] if feed_contracts and all(causes) else None
    if reason.code is codes.I8_SIGNEDNESS_UNKNOWN:
        user = op.result.only_user
        extension = user.result.only_user if user and _held_back_by(user) else None
        return op if extension and extension.is_a(*INTEGER_EXTENSIONS) else None
    return _held_back_by(op)
