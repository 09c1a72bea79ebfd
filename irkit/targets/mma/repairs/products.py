"""Repairs of a contract: its layout, its mask and the types of its factors."""

from collections.abc import Callable, Iterator

from irkit.analysis.bounds import box_bounds, covers
from irkit.analysis.indices import IndexAnalysis
from irkit.analysis.reachability import search
from irkit.dialects.constants import float_of, splat_of
from irkit.dialects.vector.contract import CONTRACT, Contract
from irkit.dialects.vector.masks import mask_around, mask_of, masked_op
from irkit.dialects.vector.transfers import WRITE, Transfer
from irkit.ir.affine import AffineMap, Dim
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.structure import carried_by_use, definer_of, scope_of
from irkit.ir.types import (
    F32,
    I1,
    FloatType,
    IntegerType,
    VectorType,
    element_of,
    width_of,
    with_element,
)
from irkit.rewrite.builder import Index
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import is_elementwise, is_fixed, is_tile, shape
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.common.transposes import EXTENSIONS, TRANSPOSE
from irkit.targets.mma.repairs.contracts import (
    factor_users,
    product,
    retyped,
    tensor_cores,
    why_not_a_sum,
)
from irkit.targets.mma.repairs.windows import Window, Windows, dissolves

_BF16 = FloatType("bf16")
_NARROW = [{FloatType("f16")}, {IntegerType(8)}, {IntegerType(4)}]


def with_operands(edit: Editor, contract: Operation, operands: list[Value]) -> None:
    """Change the types of a contract's factors, and keep the rest of its text."""
    spelling = retyped(contract, operands)
    edit.mark_maybe_dead(*contract.operands)
    edit.update(contract, operands)
    edit.set(contract, "spelling", spelling)


class SwapOperands(Repair[tuple[bool, tuple[str, ...]]]):
    """Names the iterators m, n, k, and puts the factor that carries m on the left."""

    name = "swap-operands"
    answers = ("contract-layout", "contract-not-matmul")
    tier = Tier.FREE
    needs = "The contract is a sum over one k, of two matrices"

    def match(self, op: Operation) -> tuple[bool, tuple[str, ...]] | NotRepaired:
        if not op.is_a(CONTRACT) or not all(map(is_tile, op.operands)):
            return NotRepaired()
        left, right, (m, n) = Contract(op).dims
        one_each = {m, n} not in ({*left}, {*right}) and not {m, n} & {*left} & {*right}
        if len(Contract(op).iterators) != 3 or not one_each:
            return NotRepaired()
        if reason := why_not_a_sum(op):
            return NotRepaired(reason)
        factors = (left, right) if m in left else (right, left)
        layout = ("".join({m: "m", n: "n"}.get(dim, "k") for dim in dims) for dims in factors)
        return m not in left, (*layout, "mn")

    def rewrite(self, op: Operation, plan: tuple[bool, tuple[str, ...]]) -> None:
        left, right, total = op.operands
        operands = (right, left, total) if plan[0] else op.operands
        self.edit.supersede(op.result, product(self.edit, op, operands, plan[1], "%v"))


class MatrixOfVector(Repair[int]):
    """Treats the vector of a matrix-vector product as a matrix of one row or column."""

    name = "vector-as-matrix"
    answers = ("contract-not-matmul",)
    tier = Tier.CODE
    needs = "The contract is a sum"

    def match(self, op: Operation) -> int | NotRepaired:
        ranks = [len(shape(value)) for value in op.operands] if op.is_a(CONTRACT) else []
        if ranks not in ([2, 1, 1], [1, 2, 1]) or not all(map(is_fixed, op.operands)):
            return NotRepaired()
        return NotRepaired(reason) if (reason := why_not_a_sum(op)) else ranks.index(2)

    def rewrite(self, op: Operation, plan: int) -> None:
        def reshaped(value: Value, sizes: tuple[int, ...]) -> Value:
            type = VectorType(sizes, element_of(value.type))
            return self.edit.emit("vector.shape_cast", [value], type, derived(value.name, "matrix"))

        dims, vector, total = Contract(op).dims, op.operands[1 - plan], Contract(op).acc
        matrix = "".join("n" if dim in dims[2] else "k" for dim in dims[plan])
        operands = [
            reshaped(vector, (1, *shape(vector))),
            op.operands[plan],
            reshaped(total, (1, *shape(total))),
        ]
        row = product(
            self.edit, op, operands, ("mk", matrix, "mn"), derived(op.result.name, "matrix")
        )
        self.edit.supersede(op.result, reshaped(row, shape(total)))


class AddExtension(Repair[list[Operation]]):
    """Extends both 8-bit factors with `extsi`, as the contract does implicitly."""

    name = "add-ext"
    answers = ("i8-signedness-unknown", "fragment-element-type")
    tier = Tier.FREE
    needs = "The accumulator is wider than the factors"

    def match(self, op: Operation) -> list[Operation] | NotRepaired:
        if len(op.results) != 1 or element_of(op.result.type) != IntegerType(8):
            return NotRepaired()
        values = search([op.result], lambda v: (u.result for u in v.users if u.is_a(TRANSPOSE)))
        users = dict.fromkeys(user for value in values for user in factor_users(value))
        return [user for user in users if width_of(user.result.type) > 8] or NotRepaired()

    def rewrite(self, op: Operation, plan: list[Operation]) -> None:
        for contract in plan:
            *factors, total = contract.operands
            with self.edit.at(contract):
                wide = [
                    converted(self.edit, "arith.extsi", v, element_of(total.type)) for v in factors
                ]
            with_operands(self.edit, contract, [*wide, total])


def converted(edit: Editor, name: str, value: Value, element: Type) -> Value:
    type = with_element(value.type, element)
    return edit.emit(name, [value], type, derived(value.name, str(element)))


def _is_extended_alike(contract: Operation, kinds: tuple[str, ...]) -> bool:
    left, right = (value.defined_by(*kinds) for value in Contract(contract).factors)
    if not left or not right or why_not_a_sum(contract):
        return False
    narrow = {element_of(op.operands[0].type) for op in (left, right)}
    return narrow in _NARROW and element_of(left.result.type) == element_of(contract.result.type)


def narrow_factors(contract: Operation) -> list[Value]:
    """Without their `extf`, if the contract can do that itself. The lanes would stage f32."""
    factors = Contract(contract).factors
    if _is_extended_alike(contract, ("arith.extf",)):
        return [definer_of(value).operands[0] for value in factors]
    return list(factors)


class FoldExtension(Repair[list[Operation]]):
    """Gives a contract the narrow factors, which it extends itself."""

    name = "fold-ext"
    answers = ("no-per-lane-form", "nvvm-elementwise-kind", "nvvm-tf32-operand")
    tier = Tier.FREE
    needs = "Both factors are `extf`, or on nvgpu both `extsi`, from one type"

    def match(self, op: Operation) -> list[Operation] | NotRepaired:
        kinds = ("arith.extf", *(["arith.extsi"] if tensor_cores(self.site).is_per_lane else []))
        users = factor_users(op.result) if op.is_a(*EXTENSIONS) else []
        plan = [user for user in users if _is_extended_alike(user, kinds)]
        if users and op.is_a("arith.extui"):
            return NotRepaired("a contract extends its factors as signed, and this one is unsigned")
        return plan or NotRepaired("the two factors are not extended alike" if users else "")

    def rewrite(self, op: Operation, plan: list[Operation]) -> None:
        for contract in plan:
            narrow = [value.op.operands[0] for value in Contract(contract).factors if value.op]
            with_operands(self.edit, contract, [*narrow, Contract(contract).acc])


class WidenBf16(Repair[list[Operation]]):
    """Multiplies bf16 factors as f32."""

    name = "widen-bf16"
    answers = ("fragment-element-type",)
    tier = Tier.CODE
    needs = "The accumulator is f32 or bf16"
    consent = "Always. It covers splitting k for NVVM."

    def match(self, op: Operation) -> list[Operation] | NotRepaired:
        # One finding speaks for every value of this type in the function.
        if _BF16 not in (element_of(value.type) for value in (*op.operands, *op.results)):
            return NotRepaired()
        contracts = (each for each in scope_of(op).walk() if each.is_a(CONTRACT))
        narrow = (each for each in contracts if element_of(each.operands[0].type) == _BF16)
        fitting = (each for each in narrow if element_of(each.result.type) in (_BF16, F32))
        return [each for each in fitting if not mask_around(each)] or NotRepaired()

    def condition(self, op: Operation, plan: list[Operation]) -> str:
        return "sums may be rounded differently, in f32 and in another order"

    def rewrite(self, op: Operation, plan: list[Operation]) -> None:
        edit = self.edit
        for contract in plan:
            with edit.at(contract):
                operands = list(map(self._widened, contract.operands))
                if operands[2] is Contract(contract).acc:
                    with_operands(edit, contract, operands)
                    continue
                name = derived(contract.result.name, "f32")
                wide = edit.like(contract, operands, operands[2].type, name)
                edit.supersede(contract.result, converted(edit, "arith.truncf", wide, _BF16))
                edit.mark_maybe_dead(contract.result, *contract.operands)

    def _widened(self, value: Value) -> Value:
        if element_of(value.type) == F32:
            return value
        if (bits := splat_of(value)) is not None and isinstance(value.type, VectorType):
            type = VectorType(value.type.shape, F32)
            return self.edit.splat(float_of(bits, _BF16), type, derived(value.name, "f32"))
        return converted(self.edit, "arith.extf", value, F32)


def _is_only_seen_within(analysis: IndexAnalysis, value: Value, box: list[Index]) -> bool:
    """Whether every element of `value` outside `box` ends up masked off."""
    leaks = []

    def after(each: Value) -> Iterator[Value]:
        for user, number in each.uses:
            if user.is_a(WRITE) and number == 0:
                write, mask = Transfer(user), mask_of(user)
                if not (mask and write.map.is_minor_identity and box_bounds(analysis, mask) == box):
                    leaks.append(user)
            elif user.is_a("scf.for", "scf.yield") and (onward := carried_by_use(user, number)):
                yield from onward
            elif (user.is_a(CONTRACT) and number == 2) or _is_harmless(user):
                yield user.result
            elif user.is_a("vector.yield") and user.parent:
                yield from user.parent.results
            else:
                leaks.append(user)

    search([value], after)
    return not leaks


def _is_harmless(op: Operation) -> bool:
    """An integer division by a stray 0 would be undefined even where nothing reads it."""
    return is_elementwise(op) and isinstance(element_of(op.result.type), FloatType)


class UnmaskContract(Repair[list[Index]]):
    """Pads the factors beyond the mask's k with -0.0 and 0.0, whose product changes no sum."""

    name = "unmask-contract"
    answers = ("unsupported-op", "mask-region-broken", "mask-not-transposed")
    tier = Tier.CODE
    needs = "The contract is a sum, and the mask a `create_mask` or `constant_mask`"

    def match(self, op: Operation) -> list[Index] | NotRepaired:
        contract = masked_op(op)
        if not contract or not contract.is_a(CONTRACT) or not all(map(is_fixed, contract.operands)):
            return NotRepaired()
        if reason := why_not_a_sum(contract):
            return NotRepaired(reason)
        return box_bounds(self.site.indices, op.operands[0]) or NotRepaired(
            f"{op.operands[0]} need not be a box"
        )

    def rewrite(self, op: Operation, plan: list[Index]) -> None:
        edit, contract = self.edit, masked_op(op)
        assert contract
        dims, extents = Contract(contract).dims, Contract(contract).extents
        summed = [extents[d] if d in dims[2] else bound for d, bound in enumerate(plan)]
        total = Contract(contract).acc
        factors = [
            self._padded(value, [summed[dim] for dim in own], zero)
            for value, own, zero in zip(narrow_factors(contract), dims, (-0.0, 0.0), strict=False)
        ]
        result = edit.like(contract, [*factors, total], total.type, derived(op.result.name, "all"))
        box = [plan[dim] for dim in dims[2]]
        if not _is_only_seen_within(self.site.indices, op.result, box):
            result = self._within(box, result, lambda: (*op.operands, total)[1])
        edit.supersede(op.result, result)
        edit.remove(op)

    def _padded(self, value: Value, box: list[Index], zero: float) -> Value:
        if extension := value.defined_by(*EXTENSIONS):  # it must stay next to the contract
            narrow = self._padded(extension.operands[0], box, zero)
            return self.edit.like(extension, [narrow], value.type, derived(value.name, "padded"))
        return self._within(
            box, value, lambda: self.edit.splat(zero, value.type_as(VectorType), "%fill")
        )

    def _within(self, box: list[Index], value: Value, outside: Callable[[], Value]) -> Value:
        if covers(box, shape(value)):
            return value
        edit, type = self.edit, value.type_as(VectorType)
        mask = edit.emit(
            "vector.create_mask", list(map(edit.index, box)), with_element(type, I1), "%box"
        )
        return edit.emit(
            "arith.select", [mask, value, outside()], type, derived(value.name, "padded")
        )


class SwapProduct(Repair[Operation]):
    """Computes the transposed product, so that the write needs no map."""

    name = "swap-product"
    answers = ("write-permutation",)
    tier = Tier.FREE
    needs = "The write takes a contract of reads and constants"
    consent = "Always"

    def match(self, op: Operation) -> Operation | NotRepaired:
        write = Transfer(op) if op.is_a(WRITE) else None
        contract = write.value.defined_by(CONTRACT) if write and write.is_whole else None
        if not write or not contract or op.results or contract.result.only_user is not op:
            return NotRepaired()
        turned = write.map.results[::-1] == AffineMap.minor_identity(write.map.dims, 2).results
        simple = all(
            is_tile(v) and dissolves(self.site, v, Window.whole(v)) for v in contract.operands
        )
        return contract if turned and simple and not why_not_a_sum(contract) else NotRepaired()

    def condition(self, op: Operation, plan: Operation) -> str:
        return "NVVM feeds the column-major loads to a row-major multiply"

    def rewrite(self, op: Operation, plan: Operation) -> None:
        write, turned = Transfer(op), Window(shape(plan.result)[::-1], (Dim(1), Dim(0)))
        self.edit.write(
            Windows(self.site, [plan.result]).of(plan.result, turned), write.base, write.indices
        )
        self.edit.remove(op)
