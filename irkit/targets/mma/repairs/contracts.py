"""What the repairs know about contracts and their layouts."""

from collections.abc import Iterable, Iterator, Sequence

from irkit.dialects.vector.contract import CONTRACT, Contract, kind_of
from irkit.dialects.vector.masks import mask_around
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import Array, OpaqueAttribute
from irkit.ir.core import Operation, Value
from irkit.ir.written import Spelling
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import Site
from irkit.targets.common.transposes import EXTENSIONS, TRANSPOSE
from irkit.targets.mma import prepare
from irkit.targets.mma.slicing import TensorCoreTarget


def tensor_cores(site: Site) -> TensorCoreTarget:
    assert isinstance(site.request.target, TensorCoreTarget)
    return site.request.target


def iterators(summed: Iterable[bool]) -> Array:
    kinds = ("reduction" if each else "parallel" for each in summed)
    return Array(tuple(OpaqueAttribute.of(f"#vector.iterator_type<{kind}>") for kind in kinds))


def relayout_of(contract: Operation, target: TensorCoreTarget) -> prepare.Relayout:
    """What preparation does to the operands of `contract`. Left and right are after the swap."""
    plan = target.relayout.match(contract)
    return plan if isinstance(plan, prepare.Relayout) else prepare.Relayout(False, False, False)


def is_transposed(contract: Operation, operand: int, target: TensorCoreTarget) -> bool:
    swap, *transposed = relayout_of(contract, target)
    return operand < 2 and transposed[operand ^ swap]


def transposers(value: Value, target: TensorCoreTarget) -> Iterator[Operation]:
    """The ops at which the pass reads `value` anew, in order to transpose it."""
    for user, number in value.ordered_uses():
        if user.is_a(TRANSPOSE) or (user.is_a(CONTRACT) and is_transposed(user, number, target)):
            yield user
        if user.is_a(TRANSPOSE, *EXTENSIONS):
            yield from transposers(user.result, target)


def factor_users(value: Value) -> list[Operation]:
    """The contracts outside masks that multiply `value`."""
    contracts = (user for user in value.users if user.is_a(CONTRACT) and not mask_around(user))
    return [contract for contract in contracts if value in Contract(contract).factors]


def summed_dims(contract: Operation) -> dict[int, int]:
    """With their extents. The last is the matrix unit's k: the longest that both factors have."""
    left, right, result = Contract(contract).dims
    extents = Contract(contract).extents
    summed = (dim for dim in dict.fromkeys(left + right) if dim not in result)
    order = sorted(summed, key=lambda dim: (dim in left and dim in right, extents[dim]))
    return {dim: extents[dim] for dim in order}


def why_not_a_sum(contract: Operation) -> str:
    if (kind := kind_of(contract)) == "add":
        return ""
    return f"the contract combines with `{kind}`, and the matrix unit only adds"


def product(
    edit: Editor, like: Operation, operands: Sequence[Value], layout: Sequence[str], name: str
) -> Value:
    """A matrix product in `layout`, which keeps the spelling of the contract `like` if it can."""
    maps = Array(tuple(AffineMap.of_dims(3, *map("mnk".index, dims)) for dims in layout))
    attrs = {**like.attrs, "indexing_maps": maps, "iterator_types": iterators((False, False, True))}
    op = Operation(CONTRACT, operands, [operands[2].type], attrs)
    if attrs == like.attrs:
        op.spelling = retyped(like, operands)
    return edit.insert(op, name, like).result


def retyped(contract: Operation, operands: Sequence[Value]) -> Spelling | None:
    """The text of `contract`, and so its aliases, for operands of other types."""
    spelling = contract.spelling
    if not spelling or spelling[0] != CONTRACT or 2 not in spelling or len(contract.attrs) > 3:
        return None
    left, right, result = (operand.type for operand in operands)
    tail = "".join(piece for piece in spelling[spelling.index(2) + 1 :] if isinstance(piece, str))
    if "{" in tail or "//" in tail:
        return None
    return (*spelling[: spelling.index(2) + 1], f" : {left}, {right} into {result}")
