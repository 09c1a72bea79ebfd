"""`vector.contract`."""

from collections.abc import Sequence

from irkit.diagnostics.words import commas, count
from irkit.dialects.define import Violations
from irkit.dialects.vector.ops import ADD, vector
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import (
    Array,
    Attributes,
    Dictionary,
    OpaqueAttribute,
    String,
    last_word_of,
    words_of,
)
from irkit.ir.base import Attribute, Type
from irkit.ir.core import Operation, Value
from irkit.ir.memo import once_per_object
from irkit.ir.registry import Trait
from irkit.ir.types import FloatType, IntegerType, VectorType, element_of
from irkit.ir.views import OpView
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text

CONTRACT = "vector.contract"
_FLOAT_KINDS = ("add", "mul", "minnumf", "maxnumf", "minimumf", "maximumf")
_INTEGER_KINDS = ("add", "mul", "minui", "minsi", "maxui", "maxsi", "and", "or", "xor")
_TRAIT = ("indexing_maps", "iterator_types", "kind")


class Contract(OpView):
    """`result = acc + lhs * rhs`, summed over the iterators that `acc` lacks."""

    __slots__ = ("acc", "lhs", "rhs")
    names = (CONTRACT,)

    def __init__(self, op: Operation) -> None:
        self.op = op
        self.lhs, self.rhs, self.acc = op.operands

    @property
    def factors(self) -> tuple[Value, Value]:
        return self.lhs, self.rhs

    @property
    def maps(self) -> tuple[AffineMap, ...]:
        items = self.op.attr("indexing_maps", Array).items
        return tuple(item for item in items if isinstance(item, AffineMap))

    @property
    def dims(self) -> list[list[int]]:
        """For each operand, the iterator of each of its dimensions."""
        return [[dim or 0 for dim in map.positions] for map in self.maps]

    @property
    def iterators(self) -> tuple[str, ...]:
        return _names(self.op.attr("iterator_types", Array))

    @property
    def iteration_space(self) -> list[set[tuple[int, bool]]]:
        """For each iterator, the sizes that the operands give it."""
        sizes: list[set[tuple[int, bool]]] = [set() for _ in self.iterators]
        for iterators, operand in zip(self.dims, self.op.operands, strict=True):
            dims = operand.type.dims if isinstance(operand.type, VectorType) else ()
            for iterator, dim in zip(iterators, dims, strict=True):
                sizes[iterator].add(dim)
        return sizes

    @property
    def extents(self) -> list[int]:
        return [max(sizes)[0] for sizes in self.iteration_space]


@once_per_object
def _names(iterators: Array) -> tuple[str, ...]:
    return tuple("".join(words_of(item)) for item in iterators.items)


def kind_of(op: Operation) -> str:
    """How a contract, an outer product or a reduction combines elements, such as "add"."""
    return last_word_of(op.attrs["kind"])


def _complete(draft: OpDraft, trait: Attributes | Attribute, _ignored: Type | None) -> None:
    if isinstance(trait, Attribute):
        if not isinstance(trait, Dictionary):
            raise draft.refuse("needs `{indexing_maps = ..., iterator_types = ...}` first")
        trait = dict(trait.entries)
    draft.attrs.update(trait)
    iterators = draft.attrs.get("iterator_types")
    if isinstance(iterators, Array):
        draft.attrs["iterator_types"] = Array(tuple(map(_iterator, iterators.items)))


def _iterator(written: Attribute) -> Attribute:
    if isinstance(written, String):
        return OpaqueAttribute.of(f"#vector.iterator_type<{written.text}>")
    return written


def _verify(op: Operation) -> Violations:
    maps, iterators = Contract(op).maps, Contract(op).iterators
    if len(maps) != 3:
        yield "needs three indexing maps"
    if not {"parallel", "reduction"}.issuperset(iterators):
        yield 'needs each iterator type to be "parallel" or "reduction"'
    for map, operand in zip(maps, op.operands, strict=True):
        rank = operand.type.rank if isinstance(operand.type, VectorType) else 0
        if (map.dims, map.symbols) != (len(iterators), 0):
            yield f"has {count(len(iterators), 'iterator')}, unlike the map {map.body}"
        if len(map.results) != rank or len(set(map.positions) - {None}) != rank:
            yield f"needs one iterator for each dimension of {operand.type}, unlike {map.body}"
    yield from _check_iterators(op, maps, iterators)
    left, right, result = (element_of(operand.type) for operand in op.operands)
    if left != right:
        yield f"needs one element type on both sides, not {left} and {right}"
    if isinstance(left, IntegerType) and left.sign:
        yield f"needs signless integers, not {left}"
    if not str(op.attrs["kind"]).startswith(("#vector.kind", "#vector<kind")):
        yield f"needs a `kind` such as {ADD}"
    if kind_of(op) not in (_FLOAT_KINDS if isinstance(result, FloatType) else _INTEGER_KINDS):
        yield f"cannot combine {result} with the kind `{kind_of(op)}`"


def _check_iterators(
    op: Operation, maps: Sequence[AffineMap], iterators: Sequence[str]
) -> Violations:
    left, right, _ = (set(map.positions) for map in maps)
    summed = {dim for dim in left & right if iterators[dim or 0] == "reduction"}
    if not summed:
        yield "needs a reduction iterator that both operands use"
    if len(left | right) != len(iterators):
        yield "has an iterator that neither operand uses"
    if bool((left | right) - summed) != isinstance(op.result.type, VectorType):
        yield "needs a vector as its accumulator just if some iterator is not contracted"
    for dim, given in enumerate(Contract(op).iteration_space):
        if len(numbers := sorted({size for size, _ in given})) > 1:
            yield f"has operands that give iterator d{dim} different sizes: {commas(numbers)}"


def _print(op: Operation) -> tuple[str, ...]:
    attrs = {**op.attrs, "iterator_types": Array(tuple(map(String, Contract(op).iterators)))}
    trait = Dictionary(tuple((name, attrs[name]) for name in _TRAIT))
    left, right, result = (operand.type for operand in op.operands)
    return (
        f" {trait} {commas(op.operands)}{attrs_text(op, *_TRAIT)} : {left}, {right} into {result}",
    )


vector.op(
    "contract",
    "lhs:vector rhs:vector acc -> result",
    "contract $trait lhs rhs acc {} :lhs :rhs $_ignored :acc,result",
    Trait.MASKABLE,
    attrs={"indexing_maps": Array, "iterator_types": Array},
    same="acc result",
    defaults={"kind": ADD},
    complete=_complete,
    verify=_verify,
    prints=_print,
)
