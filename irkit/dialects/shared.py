"""Pieces of syntax and checks that several dialects have in common."""

from collections.abc import Callable, Iterator, Sequence

from irkit.diagnostics.words import commas, count
from irkit.dialects.define import Violations
from irkit.ir.attributes import DYNAMIC, Array, Dictionary, IntArray, Number, String, SymbolRef
from irkit.ir.base import Type
from irkit.ir.core import Operation, Value
from irkit.ir.folds import InPlace
from irkit.ir.registry import Violation
from irkit.ir.types import UNKNOWN, FunctionType, MemRefType, TensorType, shape_of
from irkit.syntax.forms import Argument, NameSlot, OpDraft


def name_symbol(draft: OpDraft, name: SymbolRef | None) -> None:
    if name:
        draft.attrs["sym_name"] = String(name.path[-1])


def bind_mixed(draft: OpDraft, group: str, attribute: str, items: Sequence[NameSlot | int]) -> None:
    """Split a list such as `[%i, 0]` into operands and the array that marks their places."""
    draft.operands[group] += [item for item in items if isinstance(item, NameSlot)]
    draft.attrs[attribute] = IntArray(tuple(i if isinstance(i, int) else DYNAMIC for i in items))


def bind_window(draft: OpDraft, **lists: Sequence[NameSlot | int]) -> None:
    """Bind `offsets`, `sizes` and `strides`."""
    for group, items in lists.items():
        bind_mixed(draft, group, f"static_{group}", items)


def bind_groups(
    draft: OpDraft, groups: list[IntArray], shape: Sequence[NameSlot | int] | None = None
) -> None:
    arrays = (Array(tuple(map(Number.of, group.values))) for group in groups)
    draft.attrs["reassociation"] = Array(tuple(arrays))
    if shape is not None:
        bind_mixed(draft, "shape", "static_output_shape", shape)


def mixed(op: Operation, group: str, attribute: str) -> list[Value | int]:
    operands = iter(op.group(group))
    return [next(operands) if i == DYNAMIC else i for i in op.attr(attribute, IntArray).values]


def check_mixed(op: Operation, group: str, attribute: str) -> Iterator[str]:
    if op.attr(attribute, IntArray).values.count(DYNAMIC) != len(op.group(group)):
        yield f"needs one operand for each dynamic entry of `{attribute}`"


def bind_carried(
    draft: OpDraft, assignments: list[list[NameSlot]] | None, types: list[Type]
) -> None:
    """`iter_args(%argument = %initial, ...)`, with one type for each."""
    if len(assignments or ()) != len(types):
        carried = count(len(assignments or ()), "value")
        raise draft.refuse(f"carries {carried}, but lists {count(len(types), 'type')}")
    for (argument, initial), type in zip(assignments or (), types, strict=True):
        draft.arguments.append(Argument(argument, type))
        draft.operands["inits"].append(initial)
    draft.state("inits", types)


def bind_signature(
    draft: OpDraft, name: SymbolRef, arguments: list[Argument], results: list[Argument] | None
) -> None:
    name_symbol(draft, name)
    results = results or []
    draft.arguments += arguments
    types = (tuple(each.type for each in side) for side in (arguments, results))
    draft.attrs["function_type"] = FunctionType(*types)
    bind_argument_attrs(draft, "arg_attrs", arguments)
    bind_argument_attrs(draft, "res_attrs", results)


def bind_argument_attrs(draft: OpDraft, name: str, arguments: list[Argument]) -> None:
    if any(argument.attrs for argument in arguments):
        dictionaries = (Dictionary(tuple((each.attrs or {}).items())) for each in arguments)
        draft.attrs[name] = Array(tuple(dictionaries))


def bind_call(draft: OpDraft, type: FunctionType) -> None:
    if len(type.inputs) != len(draft.operands["values"]):
        raise draft.refuse(f"has {count(len(draft.operands['values']), 'operand')}, unlike {type}")
    draft.state("values", list(type.inputs))
    draft.state("results", list(type.results))


def types_of(values: Sequence[Value]) -> tuple[Type, ...]:
    return tuple(value.type for value in values)


def check_types(what: str, values: Sequence[Value], wanted: Sequence[Type]) -> Iterator[Violation]:
    actual = types_of(values)
    pairs = zip(actual, wanted, strict=False)
    if len(actual) != len(wanted) or any(a != b and UNKNOWN not in (a, b) for a, b in pairs):
        yield Violation(f"{what} ({commas(actual)}), but ({commas(wanted)}) is needed", "types")


def check_indices(op: Operation, base: str = "base") -> Iterator[str]:
    type = op.operand(base).type
    if len(op.group("indices")) != len(shape_of(type)):
        yield f"needs {count(len(shape_of(type)), 'index', 'indices')} into {type}"


def yields_to(*parents: str) -> Callable[[Operation], Violations]:
    """The check of a terminator that gives its parent's results, or its function's."""

    def verify(op: Operation) -> Violations:
        parent = op.parent
        if parent is None or (parent.block and not parent.definition):
            return
        if not parent.is_a(*parents):
            yield f"can only end {' or '.join(f'`{name}`' for name in parents)}"
        type = parent.attrs.get("function_type")
        if isinstance(type, FunctionType):
            yield from check_types("returns", op.operands, type.results)
        elif not parent.is_a("scf.while"):
            yield from check_types("yields", op.operands, types_of(parent.results))

    return verify


def bypass_casts(op: Operation) -> InPlace | None:
    """Use the memref from before a `memref.cast`, whose type may say more or less about it."""
    operands = []
    for operand in op.operands:
        cast = operand.defined_by("memref.cast")
        ranked = cast and cast.operands[0].type_as(MemRefType).shape is not None
        operands.append(cast.operands[0] if cast and ranked else operand)
    return InPlace(operands, op.attrs) if tuple(operands) != op.operands else None


def bypass_tensor_casts(op: Operation) -> InPlace | None:
    """Use the tensor from before a `tensor.cast` that only forgets sizes."""
    base = op.operands[0]
    if not (cast := base.defined_by("tensor.cast")):
        return None
    before, after = cast.operands[0].type_as(TensorType), base.type_as(TensorType)
    if before.shape is None or after.shape is None or len(before.shape) != len(after.shape):
        return None
    sizes = zip(before.shape, after.shape, strict=True)
    if before.encoding != after.encoding or any(new not in (old, None) for old, new in sizes):
        return None
    return InPlace([cast.operands[0], *op.operands[1:]], op.attrs)


def check_loop(op: Operation, counter: Type) -> Iterator[Violation]:
    results = types_of(op.results)
    yield from check_types("starts from", op.group("inits"), results)
    yield from check_types("has the block arguments", op.body.arguments, (counter, *results))


def split_mixed(items: Sequence[Value | int]) -> tuple[list[Value], IntArray]:
    """The reverse of `mixed`."""
    static = IntArray(tuple(item if isinstance(item, int) else DYNAMIC for item in items))
    return [item for item in items if isinstance(item, Value)], static
