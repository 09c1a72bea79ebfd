"""The verifier: first what an op's definition declares, then its own checks."""

from collections.abc import Hashable, Iterable, Iterator

from irkit.diagnostics.words import count
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.registry import OpDef, Trait, Violation
from irkit.ir.signature import SEGMENTS, Signature
from irkit.ir.types import UNKNOWN, MemRefType


def violations(ops: Iterable[Operation]) -> Iterator[tuple[Operation, Violation]]:
    """The first violation of each op that has one. Opaque ops have none.

    Declared shapes come first for all ops, because an op's own checks may look at its neighbours.
    """
    well_formed = []
    for op in _distinct(ops):
        if op.definition:
            if violation := next(_declared(op, op.definition), None):
                yield op, violation
            elif op.definition.verify:
                well_formed.append(op)
    for op in well_formed:
        assert op.definition and op.definition.verify
        if found := next(iter(op.definition.verify(op)), None):
            yield op, Violation(found) if isinstance(found, str) else found


def _distinct(ops: Iterable[Operation]) -> Iterator[Operation]:
    """Skips ops that were read from the same text as an earlier one, as far as checks can tell."""
    seen = set()
    for op in ops:
        if op.spelling and not (op.regions or op.has(Trait.TERMINATOR)):
            kind = _without_sizes if op.has(Trait.ANY_SIZES) else id
            key = (id(op.attrs), op.name, *[kind(v.type) for v in (*op.operands, *op.results)])
            if key in seen:
                continue
            seen.add(key)
        yield op


def _without_sizes(type: Type) -> Hashable:
    if isinstance(type, MemRefType) and type.shape is not None:
        return len(type.shape), id(type.element), id(type.layout), id(type.space)
    return id(type)


def _declared(op: Operation, definition: OpDef) -> Iterator[Violation]:
    if misfit := _misfit(op, "operand", op.operands, definition.operands):
        yield misfit
    if misfit := _misfit(op, "result", op.results, definition.results):
        yield misfit
    if definition.same_type:
        yield from _one_type(op, definition)
    for name, kind in definition.attrs.items():
        if name not in op.attrs:
            yield Violation(f"needs the attribute `{name}`")
        elif not isinstance(op.attrs[name], kind):
            yield Violation(f"cannot have {op.attrs[name]} as its `{name}`")
    if len(op.successors) != definition.successors:
        yield Violation(f"needs {count(definition.successors, 'successor')}")
    if op.next and Trait.TERMINATOR in definition.traits:
        yield Violation("must be the last op of its block")
    if definition.regions not in (None, len(op.regions)):
        yield Violation(f"needs {count(definition.regions or 0, 'region')}")
    if op.regions and Trait.GRAPH not in definition.traits:
        yield from _terminators(op, definition)


def _misfit(
    op: Operation, noun: str, values: tuple[Value, ...], signature: Signature
) -> Violation | None:
    groups = signature.group_of_each(len(values), op.attrs)
    if groups is None:
        segments = f", as counted by `{SEGMENTS}`" if signature.segmented else ""
        return Violation(f"has {count(len(values), noun)}, but takes ({signature}){segments}")
    for value, (name, (wanted, holds, only), _) in zip(values, groups, strict=True):
        if value.type is not only and not holds(value.type) and value.type != UNKNOWN:
            return Violation(f"needs its `{name}` to be {wanted}, not {value.type}", "type", value)
    return None


def _one_type(op: Operation, definition: OpDef) -> Iterator[Violation]:
    results = definition.results.spans(len(op.results), op.attrs)
    groups = (op.results[results[n]] if n in results else op.group(n) for n in definition.same_type)
    alike = [value for group in groups for value in group]
    for value in alike[1:]:
        if value.type != alike[0].type:
            message = f"needs one type throughout, but has {alike[0].type} and {value.type}"
            yield Violation(message, "same-type", value)


def _terminators(op: Operation, definition: OpDef) -> Iterator[Violation]:
    wanted = definition.terminator
    if wanted and any(len(region.blocks) > 1 for region in op.regions):
        yield Violation("cannot have more than one block in a region")
    if wanted and op.regions and not op.regions[0].blocks:
        yield Violation("needs a body")
    for block in op.blocks():
        last = block.last
        if wanted and not (last and last.name == wanted):
            yield Violation(f"needs its body to end in `{wanted}`")
        if last is None or (last.definition and not last.has(Trait.TERMINATOR)):
            yield Violation("has a block that does not end in a terminator, such as `return`")
