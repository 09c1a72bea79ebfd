"""Values of one shape that are computed from each other, so that they change shape together."""

from collections.abc import Collection, Iterable, Iterator, Sequence

from irkit.analysis.reachability import search
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import READ, WRITE
from irkit.ir.core import Operation, Value
from irkit.ir.structure import carried, carried_by_use, definer_of, scope_of, values_of
from irkit.ir.types import element_of
from irkit.targets.common.repairs.coordinates import is_elementwise, is_fixed
from irkit.targets.common.repairs.editor import Use
from irkit.targets.common.repairs.pattern import NotRepaired, Site
from irkit.targets.common.repairs.transfers import UnwrapMask
from irkit.targets.common.transposes import EXTENSIONS
from irkit.targets.mma.backends.spirv import stated_shapes
from irkit.targets.mma.repairs.contracts import summed_dims, tensor_cores


def _is_computed(value: Value) -> bool:
    op = definer_of(value)
    if mask_around(op) or not is_fixed(value):
        return False
    return op.is_a("scf.for") or bool(value.op and (op.is_a(CONTRACT) or is_elementwise(op)))


def _passed_on(user: Operation, number: int) -> Sequence[Value]:
    """What a use flows into, element for element."""
    if user.is_a("scf.for", "scf.yield"):
        return carried_by_use(user, number)
    keeps = is_elementwise(user) or (user.is_a(CONTRACT) and number == 2)
    return user.results if keeps and not mask_around(user) else ()


def _sources(value: Value) -> Sequence[Value]:
    op = definer_of(value)
    if not op.is_a("scf.for"):
        return [Contract(op).acc] if op.is_a(CONTRACT) else op.operands
    position, each = next((i, each) for i, each in enumerate(carried(op)) if value in each[1:])
    return (*each, op.body.terminator.operands[position])


def group_of(start: Value) -> dict[Value, object]:
    def linked(value: Value) -> Iterator[Value]:
        later = (each for use in value.uses for each in _passed_on(*use))
        return filter(_is_computed, (*_sources(value), *later))

    return dict(search([start], linked)) if _is_computed(start) else {}


def contracts_in(values: Iterable[Value]) -> list[Operation]:
    return [op for value in values if (op := value.defined_by(CONTRACT))]


def depth_of(contract: Operation) -> int:
    return [*summed_dims(contract).values()][-1]


def start_of(op: Operation) -> Value | None:
    """The value that `op` writes or computes, or the first that is computed from what it reads."""
    if op.is_a(READ):  # its finding stands for each transfer of its type
        return next((value for use in op.result.uses for value in _passed_on(*use)), None)
    if op.is_a(WRITE):
        return op.operands[0] if is_fixed(op.operands[0]) else None
    return op.result if len(op.results) == 1 and _is_computed(op.result) else None


def in_order(group: Collection[Value]) -> list[Value]:
    """As in the text."""
    ops = scope_of(definer_of(next(iter(group)))).walk() if group else ()
    return [value for op in ops for value in values_of(op) if value in group]


def exits(group: Iterable[Value]) -> list[Use]:
    """The uses of its values that lead out of the group."""
    return [use for value in group for use in value.ordered_uses() if not _passed_on(*use)]


def unwrap_writes(site: Site, group: Iterable[Value]) -> None:
    """A write in a `vector.mask` can take no part of a value."""
    unwrap = UnwrapMask(site)
    for mask in [mask_around(user) for user, _ in exits(group) if user.is_a(WRITE)]:
        if mask and not isinstance(plan := unwrap.match(mask), NotRepaired):
            unwrap.rewrite(mask, plan)


def entries(group: Collection[Value]) -> list[Use]:
    """The uses by which other vectors flow into the group."""
    ops = dict.fromkeys(map(definer_of, group))
    users = (user for op in ops for user in (op, *(block.terminator for block in op.blocks())))
    return [
        (user, number)
        for user in users
        for number, value in enumerate(user.operands)
        if is_fixed(value)
        and value not in group
        and any(each in group for each in _passed_on(user, number))
    ]


def instructions(site: Site, value: Value) -> Sequence[tuple[int, int, int]]:
    """Each m x n x k that suits the contract that gives `value`, or else just its element type."""
    table, total = site.hardware.shapes, str(element_of(value.type))
    if not (op := value.defined_by(CONTRACT)):
        return next((sizes for (_, c), sizes in table.items() if c == total), ())
    factor = op.operands[0]
    extension = factor.defined_by(*EXTENSIONS)
    element = str(element_of((extension.operands[0] if extension else factor).type))
    if site.request.backend == "spirv" and (stated := stated_shapes(op)):
        return stated.get((element, total), ())
    if element == "i8" and not tensor_cores(site).is_per_lane:
        return table.get(("si8", "i32"), ())[:1]  # the others crash the translation
    sizes = table.get((element, total), ())
    return sorted(sizes, key=lambda each: -min(each[:2]) * each[0])
