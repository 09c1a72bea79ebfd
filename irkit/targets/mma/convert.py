"""The patterns that turn an accepted slice into `gpu.subgroup_mma_*` ops.

Each puts its new op before the old one, and notes which fragment stands for the old value. Only
writes are erased; the other originals stay, usually dead.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import TypeVar

from irkit.diagnostics.findings import Reason
from irkit.dialects.constants import constant, integer_of
from irkit.dialects.gpu.fragments import elementwise_kind
from irkit.dialects.gpu.types import FragmentType
from irkit.dialects.scf import ForLoop
from irkit.dialects.vector.contract import CONTRACT
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.attributes import UNIT, Attributes, Dense, Number, OpaqueAttribute
from irkit.ir.base import Attribute, Type
from irkit.ir.core import NO_ATTRIBUTES, Operation, Value
from irkit.ir.memo import once_per_object
from irkit.ir.structure import carried
from irkit.ir.types import INDEX, IntegerType, VectorType, element_of, width_of
from irkit.rewrite.names import derived
from irkit.rewrite.pattern import AnyPattern, RewritePattern
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.mma import codes
from irkit.targets.mma.blockers import unmapped
from irkit.targets.mma.prepare import kind_hazard
from irkit.targets.mma.roles import ELEMENTWISE, INTEGER_EXTENSIONS, Roles
from irkit.targets.mma.transfers import is_transposing, row_stride

Plan = TypeVar("Plan")


@dataclass
class Conversion:
    """The state of a run beside the IR. Steps change the tables through the rewriter."""

    roles: Roles = field(default_factory=Roles)
    fragments: dict[Value, Value] = field(default_factory=dict)
    # For each rebuilt loop and yield, the positions of the carried values that gained a fragment.
    doubled: dict[Operation, list[int]] = field(default_factory=dict)

    why_not: Callable[[list[Value]], Reason] = unmapped  # given the values that have no fragment

    def fragments_of(self, values: Sequence[Value]) -> list[Value] | Reason:
        if missing := [value for value in dict.fromkeys(values) if value not in self.fragments]:
            return self.why_not(missing)
        return [self.fragments[value] for value in values]


class Converting(RewritePattern[Plan]):
    def __init__(self, state: Conversion) -> None:
        self._state = state

    def _emit(
        self,
        edit: Rewriter,
        name: str,
        operands: Sequence[Value],
        type: Type,
        stands_for: Value,
        attrs: Attributes = NO_ATTRIBUTES,
    ) -> None:
        op = Operation(f"gpu.subgroup_mma_{name}", operands, [type], attrs)
        edit.insert(op, derived(stands_for.name, "frag"))
        edit.remember(self._state.fragments, stands_for, op.result)


@once_per_object
def _fragments_for(type: VectorType) -> dict[str, FragmentType]:
    return {role: FragmentType(type.shape, type.element, f"{role}Op") for role in "ABC"}


class _Source(Converting[FragmentType]):
    """An op that starts a chain, and so must choose a role."""

    def match(self, op: Operation) -> FragmentType | Reason:
        return _fragments_for(op.result.type_as(VectorType))[self._state.roles.of(op.result)]

    def hazards(self, op: Operation, plan: FragmentType) -> Iterator[Reason]:
        return scalable_hazard(op, plan)


def scalable_hazard(op: Operation, becomes: Type) -> Iterator[Reason]:
    if op.result.type_as(VectorType).scalable:
        message = f"mlir-opt turns {op.result.type} into {becomes}, which is right only at vscale 1"
        yield Reason(codes.SCALABLE_AS_FIXED, message)


def _addressing(transfer: Transfer) -> Attributes:
    return _layout(row_stride(transfer), is_transposing(transfer.map))


@lru_cache(maxsize=256)  # so that like ops share their attributes, as parsed ones do
def _layout(stride: int, transposed: bool) -> Attributes:
    attrs: dict[str, Attribute] = {"leadDimension": Number.of(stride, INDEX)}
    return attrs | ({"transpose": UNIT} if transposed else {})


@cache
def _kind(name: str) -> Attributes:
    return {"opType": elementwise_kind(ELEMENTWISE[name])}


class ConvertTransferRead(_Source):
    """A read becomes a fragment load.

    An integer extension after it only gives the sign.
    """

    roots = (READ,)
    mirrors = "convertTransferReadOp"

    def rewrite(self, op: Operation, plan: FragmentType, edit: Rewriter) -> None:
        read, value, user = Transfer(op), op.result, op.result.only_user
        if user and user.is_a(*INTEGER_EXTENSIONS):
            element = IntegerType(
                width_of(plan.element), "s" if user.name == "arith.extsi" else "u"
            )
            plan, value = replace(plan, element=element), user.result
        self._emit(edit, "load_matrix", (read.base, *read.indices), plan, value, _addressing(read))


class ConvertConstant(_Source):
    """A splat becomes a scalar constant, and a fragment filled with it."""

    roots = ("arith.constant",)
    mirrors = "convertConstantOp"

    def rewrite(self, op: Operation, plan: FragmentType, edit: Rewriter) -> None:
        splat = op.attrs["value"]
        value: Attribute | None = splat.splat if isinstance(splat, Dense) else None
        if isinstance(splat, OpaqueAttribute):
            text = splat.key.removeprefix("dense<").removesuffix(">")
            value = OpaqueAttribute(text, text, plan.element)
        assert value
        scalar = edit.insert(constant(value, plan.element), derived(op.result.name, "scalar"))
        self._emit(edit, "constant_matrix", scalar.results, plan, op.result)


class ConvertBroadcast(_Source):
    """A broadcast becomes a fragment filled with its source."""

    roots = ("vector.broadcast",)
    mirrors = "convertBroadcastOp"

    def rewrite(self, op: Operation, plan: FragmentType, edit: Rewriter) -> None:
        self._emit(edit, "constant_matrix", op.operands, plan, op.result)


class ConvertContract(Converting[list[Value]]):
    """A contract becomes one multiply-accumulate on three fragments."""

    roots = (CONTRACT,)
    mirrors = "convertContractOp"

    def match(self, op: Operation) -> list[Value] | Reason:
        return self._state.fragments_of(op.operands)

    def hazards(self, op: Operation, plan: list[Value]) -> Iterator[Reason]:
        return kind_hazard(op, "converts it")

    def rewrite(self, op: Operation, plan: list[Value], edit: Rewriter) -> None:
        self._emit(edit, "compute", plan, plan[2].type, op.result)


class ConvertElementwise(Converting[list[Value]]):
    """An elementwise op is applied to fragments. Its result has the role of its first operand."""

    roots = tuple(ELEMENTWISE)
    mirrors = "convertElementwiseOp"

    def match(self, op: Operation) -> list[Value] | Reason:
        return self._state.fragments_of(op.operands)

    def rewrite(self, op: Operation, plan: list[Value], edit: Rewriter) -> None:
        type = plan[0].type_as(FragmentType)
        if op.name == "arith.extf":
            type = replace(type, element=element_of(op.result.type))
        self._emit(edit, "elementwise", plan, type, op.result, _kind(op.name))


class ConvertTransferWrite(Converting[list[Value]]):
    """A write becomes a fragment store."""

    roots = (WRITE,)
    mirrors = "convertTransferWriteOp"

    def match(self, op: Operation) -> list[Value] | Reason:
        return self._state.fragments_of([Transfer(op).value])

    def rewrite(self, op: Operation, plan: list[Value], edit: Rewriter) -> None:
        write = Transfer(op)
        operands = (*plan, write.base, *write.indices)
        store = edit.insert(
            Operation("gpu.subgroup_mma_store_matrix", operands, (), _addressing(write))
        )
        edit.set(store, "margin", store.margin._replace(after=op.margin.after))
        edit.erase(op)


class ConvertFor(Converting[list[int]]):
    """The loop also carries the fragment of each initial value that has one."""

    roots = ("scf.for",)
    mirrors = "convertForOp"

    def match(self, op: Operation) -> list[int] | Reason:
        return [i for i, value in enumerate(ForLoop(op).inits) if value in self._state.fragments]

    def hazards(self, op: Operation, plan: list[int]) -> Iterator[Reason]:
        lower, upper, step = ForLoop(op).bounds
        bounds = map(integer_of, (lower, upper, step))
        if "unsignedCmp" in op.attrs and any(bound is None or bound < 0 for bound in bounds):
            yield Reason(
                codes.LOOP_UNSIGNED_DROPPED,
                f"mlir-opt rebuilds this loop without `unsigned`, so it compares {lower} "
                f"and {upper} as signed",
            )

    def rewrite(self, op: Operation, plan: list[int], edit: Rewriter) -> None:
        fragments, old = self._state.fragments, carried(op)
        operands, arguments, results = list(op.operands), list(op.body.arguments), list(op.results)
        for initial, argument, result in (old[position] for position in plan):
            type = fragments[initial].type
            operands.append(fragments[initial])
            arguments.append(edit.new_value(type, op.body, derived(argument.name, "frag")))
            results.append(edit.new_value(type, op, derived(result.name, "frag")))
            edit.remember(fragments, argument, arguments[-1])
            edit.remember(fragments, result, results[-1])
        edit.set(op.body, "arguments", tuple(arguments))
        edit.update(op, operands, {}, results if plan else None)
        edit.remember(self._state.doubled, op, plan)


class ConvertYield(Converting[list[int]]):
    """The yield passes on each fragment, and gives the old vector its initial value back."""

    roots = ("scf.yield",)
    mirrors = "convertYieldOp"

    def match(self, op: Operation) -> list[int] | Reason:
        plan = [i for i, value in enumerate(op.operands) if value in self._state.fragments]
        if plan and op.parent and not op.parent.is_a("scf.for"):
            return Reason(
                codes.YIELD_OUTSIDE_LOOP,
                f"{op.operands[plan[0]]} is yielded from `{op.parent.name}`; mlir-opt takes that "
                "for an `scf.for`, and crashes",
            )
        return plan

    def rewrite(self, op: Operation, plan: list[int], edit: Rewriter) -> None:
        assert op.parent
        operands = list(op.operands)
        for position in plan:
            operands.append(self._state.fragments[operands[position]])
            operands[position] = ForLoop(op.parent).inits[position]
        edit.update(op, operands, {})
        edit.remember(self._state.doubled, op, plan)


def patterns(state: Conversion) -> list[AnyPattern]:
    sources = (ConvertTransferRead, ConvertConstant, ConvertBroadcast)
    others = (ConvertContract, ConvertElementwise, ConvertTransferWrite, ConvertFor, ConvertYield)
    return [kind(state) for kind in (*sources, *others)]
