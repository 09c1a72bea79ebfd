"""Repairs that give one use of a value a fragment of its own."""

from collections.abc import Iterator
from typing import NamedTuple

from irkit.diagnostics.places import Place
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import mask_around
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.attributes import Dense
from irkit.ir.clone import clone
from irkit.ir.core import Operation, Value
from irkit.ir.folds import constant_of
from irkit.rewrite.greedy import run_greedily
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.common.repairs.coordinates import is_elementwise, is_tile
from irkit.targets.common.repairs.editor import Use
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Site, Tier
from irkit.targets.common.transposes import TRANSPOSE
from irkit.targets.mma.blockers import initial_of
from irkit.targets.mma.repairs.contracts import relayout_of, tensor_cores
from irkit.targets.mma.repairs.direct import from_table
from irkit.targets.mma.repairs.lanes import ScratchTrip
from irkit.targets.mma.repairs.windows import Window, Windows, dissolves
from irkit.targets.mma.roles import ELEMENTWISE, INTEGER_EXTENSIONS, SOURCES

CONFLICTS: tuple[str, ...] = (
    *("fragment-role-conflict", "loop-fragment-mismatch", "store-layout-mismatch"),
    *("invalid-output", "nvvm-mixed-roles", "spirv-mixed-roles"),
)


class Factor(NamedTuple):
    """A contract's operand that must get its own fragment, and what it is after preparation."""

    use: Use
    prepared: Value

    @property
    def value(self) -> Value:
        return self.use[0].operands[self.use[1]]


def _giver(value: Value) -> Value:
    """The read or splat from which `value` has its role."""
    while op := (value := initial_of(value)).defined_by(
        CONTRACT, *ELEMENTWISE, *INTEGER_EXTENSIONS
    ):
        value = op.operands[2 if op.name == CONTRACT else 0]
    return value


class Conflicts:
    """Roles are chosen after preparation has folded and merged, so they are read off a copy."""

    def __init__(self, site: Site) -> None:
        self._target = tensor_cores(site)
        self._written = {op.place: op for op in site.edit.root.walk() if op.is_a(CONTRACT)}
        edit = Rewriter(clone(site.edit.root))
        run_greedily(edit, self._target.preparing(edit.root))
        self._prepared: dict[Place, Operation] = {}
        for op in edit.root.walk():  # a contract comes after the transposes that are made for it
            self._prepared[op.place] = op
        self._role_of = self._target.roles()

    def factors(self, written: Operation) -> list[Factor]:
        op, found = self._prepared.get(written.place), {}
        for contract, side in self._wrong(op) if op else ():
            own = self._written.get(contract.place)
            if own and own.block and not mask_around(own):
                use = own, side ^ relayout_of(own, self._target).swap
                found[use] = Factor(use, contract.operands[side])
        return list(found.values())

    def _role(self, value: Value) -> str:
        giver = _giver(value)
        chooses = giver.defined_by(*SOURCES, "vector.extract_strided_slice")
        return self._role_of(giver) if chooses else "C"

    def _wrong(self, op: Operation) -> Iterator[Use]:
        accumulators = [Transfer(op).value] if op.is_a(WRITE) else list(op.operands)
        if op.is_a(CONTRACT):
            yield from (
                (op, side) for side in (0, 1) if self._role(op.operands[side]) != "AB"[side]
            )
            accumulators = [Contract(op).acc]
        elif op.is_a("scf.yield") and op.parent:
            accumulators += op.parent.operands
        for value in accumulators:
            if is_tile(value) and self._role(value) != "C":
                value = _giver(value)
                while (user := value.only_user) and is_elementwise(user):
                    value = user.result
                yield from (
                    use for use in value.ordered_uses() if use[0].is_a(CONTRACT) and use[1] < 2
                )


class _OwnFragment(Repair[list[Factor]]):
    answers = CONFLICTS

    def _factors(self, op: Operation) -> list[Factor]:
        return self.site.once(Conflicts).factors(op)


def _can_repeat(site: Site, factor: Factor) -> bool:
    """Equal constants are merged again, so a copy of one gets no role of its own."""
    if constant_of(_giver(factor.prepared)) is not None:
        return isinstance(constant_of(factor.prepared), Dense)
    return dissolves(site, factor.value, Window.whole(factor.value))


class Reread(_OwnFragment):
    """Gives a factor its own read or splat, where one value would need two roles. `--cse`
    would merge the reads again and undo this, so do not run it before the conversion.
    """

    name = "reread"
    tier = Tier.CODE
    needs = "The value comes from reads and constants alone"

    def match(self, op: Operation) -> list[Factor] | NotRepaired:
        return [each for each in self._factors(op) if _can_repeat(self.site, each)] or NotRepaired()

    def rewrite(self, op: Operation, plan: list[Factor]) -> None:
        for factor in plan:
            value, known = factor.value, constant_of(factor.prepared)
            if isinstance(known, Dense) and known.splat:
                with self.edit.at(factor.use[0]):
                    own = from_table(self.site, Dense(known.elements, value.type), value.name)
            else:
                own = Windows(self.site, copies=True).of(value, Window.whole(value))
            self.edit.redirect([factor.use], own)


class Restage(_OwnFragment):
    """Stores a fragment to scratch, and loads it again in the role that a contract needs."""

    name = "restage"
    tier = Tier.SCRATCH
    answers = (*CONFLICTS, "fragment-element-type")
    needs = "Scratch memory"

    def match(self, op: Operation) -> list[Factor] | NotRepaired:
        total = Contract(op).acc if op.is_a(CONTRACT) else None
        if total and total.defined_by(*INTEGER_EXTENSIONS):  # its fragment would stay narrow
            return [Factor((op, 2), total)]
        return self._factors(op) or NotRepaired()

    def rewrite(self, op: Operation, plan: list[Factor]) -> None:
        for factor in plan:
            with self.edit.at(factor.use[0]):
                self.edit.redirect(
                    [factor.use], ScratchTrip(self.site, factor.use[0]).through(factor.value)
                )


def factor_uses(value: Value) -> list[Use]:
    """The uses by which `value` becomes a factor of a contract, transposed or not."""
    return [
        (user, number)
        for user, number in value.ordered_uses()
        if (user.is_a(CONTRACT) and number < 2)
        or (user.is_a(TRANSPOSE) and factor_uses(user.result))
    ]


class OwnExtension(Repair[list[Use]]):
    """Gives the contracts their own read and extension, where other ops share those."""

    name = "own-ext"
    answers = ("i8-signedness-unknown", "ext-user-not-contract")
    tier = Tier.CODE
    needs = "An extension feeds a contract"

    def match(self, op: Operation) -> list[Use] | NotRepaired:
        uses = op.result.ordered_uses() if op.is_a(READ, *INTEGER_EXTENSIONS) else []
        if op.is_a(READ):
            own = [use for use in uses if use[0].is_a(*INTEGER_EXTENSIONS, TRANSPOSE)]
            return own[: len(uses) - 1] or NotRepaired()
        own = factor_uses(op.result) if uses else []
        return own if own and own != uses else NotRepaired()

    def rewrite(self, op: Operation, plan: list[Use]) -> None:
        for uses in [[use] for use in plan] if op.is_a(READ) else [plan]:
            self.edit.redirect(uses, Windows(self.site, copies=True).anew(op.result))
