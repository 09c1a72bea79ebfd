"""Where the converted IR is invalid or means something else, read off the run itself."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from irkit.analysis.reachability import search
from irkit.diagnostics.findings import Reason, Related
from irkit.diagnostics.words import count, listed
from irkit.dialects.gpu.fragments import FRAGMENT_ELEMENTS
from irkit.dialects.gpu.types import FragmentType
from irkit.dialects.vector.masks import MASK, mask_around
from irkit.ir.core import Operation, Value
from irkit.ir.effects import effect_of
from irkit.ir.registry import Effect, Trait, Violation
from irkit.ir.structure import carried, carried_by_use, definer_of, function_of
from irkit.ir.types import F64, TensorType, element_of
from irkit.ir.verify import violations
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common import codes as common_codes
from irkit.targets.common.codes import REJECTED
from irkit.targets.common.guesses import kept_by_guess
from irkit.targets.common.reporting import ReportBuilder
from irkit.targets.mma import codes
from irkit.targets.mma.convert import Conversion

_CODE_OF_RULE = {
    "role": codes.FRAGMENT_ROLE_CONFLICT,
    "element": codes.FRAGMENT_ELEMENT_TYPE,
    "fill": codes.FRAGMENT_FROM_VECTOR,
    "stride": codes.TRANSFER_STRIDED_ROW,
}


class Fault(NamedTuple):
    op: Operation  # in a chain, if the fault is
    reason: Reason
    cause: Hashable = None


def report_hazards(edit: Rewriter, report: ReportBuilder) -> None:
    for change in edit.changes:
        for hazard in change.hazards:
            once = hazard.code is codes.SCALABLE_AS_FIXED
            # An op that preparation replaced is in no chain, but the one in its place is.
            op = next(filter(report.in_a_chain, (change.op, *change.inserted[::-1])), change.op)
            hazard = replace(hazard, at=hazard.at or change.op.place)
            report.add(op, hazard, (hazard.code, change.op.block) if once else None)


# The fault of a new op, given the op that it was made for and what the verifier says.
Describe = Callable[[Operation, Operation, Violation], Fault]


def invalid_output(edit: Rewriter, state: Conversion, describe: Describe) -> Iterator[Fault]:
    """What the verifier says about the ops that the steps touched."""
    sources: dict[Operation, Operation] = {}
    for change in edit.changes:
        made = change.inserted
        # A converted op itself is unchanged, unless it is a loop or a yield.
        untouched = change.phase == "convert" and made and change.op.block
        for op in made if untouched else (change.op, *made):
            sources[op] = change.op if change.phase == "convert" else op
            if mask := mask_around(op):
                sources[mask] = sources[op]
        if change.op.is_a("scf.for") and change.op.block:
            sources.setdefault(change.op.body.terminator, change.op)
    for op, violation in violations(op for op in edit.root.walk() if op in sources):
        if op.is_a(MASK):
            yield Fault(sources[op], _broken_mask(op, violation))
        elif op.is_a("scf.yield") and op.parent:
            yield Fault(sources[op], _loop_mismatch(op, op.parent, violation, state))
        else:
            yield describe(op, sources[op], violation)


def _broken_mask(mask: Operation, violation: Violation) -> Reason:
    message = f"the pass rewrites the op in this `vector.mask`, which {violation.message}"
    return Reason(common_codes.MASK_REGION_BROKEN, f"{message}; {REJECTED}", at=mask.place)


def _loop_mismatch(
    end: Operation, loop: Operation, violation: Violation, state: Conversion
) -> Reason:
    taken, given = (len(state.doubled.get(op, ())) for op in (loop, end))
    message = f"the converted loop carries {count(taken, 'fragment')}, but this yields {given}"
    if taken == given:
        message = f"in the converted loop, this {violation.message}"
    related = (Related(loop.place, "the loop"),)
    return Reason(
        codes.LOOP_FRAGMENT_MISMATCH, f"{message}; {REJECTED}", at=end.place, related=related
    )


def fragment_fault(
    givers: dict[Value, Value], op: Operation, source: Operation, violation: Violation
) -> Fault:
    """`givers` keeps what `_role_giver` has found, or a long chain would be walked for each op."""
    value = violation.value
    code = _CODE_OF_RULE.get(violation.rule, common_codes.INVALID_OUTPUT)
    lead = guess = help = ""
    cause: Hashable = None
    related: tuple[Related, ...] = ()
    if value and isinstance(value.type, TensorType):
        code = codes.TRANSFER_ON_TENSOR
        guess = kept_by_guess(user for result in source.results for user in result.users)
    elif value and code is codes.FRAGMENT_ELEMENT_TYPE:
        element = (
            value.type.element if isinstance(value.type, FragmentType) else element_of(value.type)
        )
        cause = (function_of(op), element)
        if str(element) not in FRAGMENT_ELEMENTS:
            lead = f"there are no fragments of {element}, only of {listed(FRAGMENT_ELEMENTS)}: "
        if element == F64:
            help = "An f64 fragment can be loaded but not filled: read the value from a buffer."
    elif value and code is codes.FRAGMENT_ROLE_CONFLICT:
        cause = value = _role_giver(value, givers)
        related = (Related(definer_of(value).place, f"this becomes {value.type}"),)
    message = f"{lead}this becomes a `{op.name}`, which {violation.message}; {REJECTED}{guess}"
    return Fault(source, Reason(code, message, help, op.place, related), cause)


def _role_giver(fragment: Value, known: dict[Value, Value]) -> Value:
    """The fragment from which this one has inherited its role."""
    giver = fragment
    while op := giver.defined_by("gpu.subgroup_mma_compute", "gpu.subgroup_mma_elementwise"):
        giver = known.get(giver) or op.operands[2 if op.name.endswith("compute") else 0]
    known[fragment] = giver
    return giver


def lost_loop_values(state: Conversion, declined: Mapping[Operation, Reason]) -> Iterator[Fault]:
    """A converted yield gives the old vector its initial value back, which misleads its readers."""
    stale: list[Value] = []
    for end, positions in state.doubled.items():
        loop = end.parent
        if not (end.is_a("scf.yield") and loop and loop in state.doubled):
            continue
        old = carried(loop)
        if positions != state.doubled[loop]:
            message = "this yields the fragment of one carried value in the place of another"
            yield Fault(end, Reason(codes.LOOP_VALUE_LOST, message))
        for position, fragment in zip(positions, end.operands[-len(positions) :], strict=False):
            _, argument, result = old[position]
            if state.fragments.get(argument) is not fragment:  # not just passed round
                stale += [argument, result]
    wrong = search(stale, _computed_from)
    reported = set()
    for value in wrong:
        if any(_observes(user) for user, _ in value.uses):
            op = _first_declined(value, wrong, declined)
            if op and op not in reported:
                reported.add(op)
                message = "this op stays a vector op, and after the conversion the loop hands it "
                yield Fault(op, Reason(codes.LOOP_VALUE_LOST, message + "only its initial value"))


def _observes(op: Operation) -> bool:
    returns = op.next is None and op.parent is not None and op.parent.has(Trait.ISOLATED)
    return returns or effect_of(op) in (Effect.WRITE, Effect.UNKNOWN)


def _computed_from(value: Value) -> Iterator[Value]:
    for user, number in value.uses:
        carries = user.has(Trait.LOOP) or user.is_a("scf.yield")
        yield from carried_by_use(user, number) if carries else user.results


def _first_declined(
    value: Value | None, led_by: Mapping[Value, Value | None], declined: Mapping[Operation, Reason]
) -> Operation | None:
    first = None
    while value:
        first = value.op if value.op in declined else first
        value = led_by[value]
    return first
