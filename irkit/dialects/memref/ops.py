"""The ops of the memref dialect."""

from pathlib import Path
from typing import Any

import irkit.dialects.memref.checks as checks
from irkit.diagnostics.words import commas, count
from irkit.dialects.define import Dialect, Violations
from irkit.dialects.shared import (
    bind_call,
    bind_groups,
    bind_window,
    check_indices,
    mixed,
    name_symbol,
    yields_to,
)
from irkit.ir.affine import AffineMap
from irkit.ir.attributes import UNIT, Array, IntArray, Number, OpaqueAttribute, SymbolRef
from irkit.ir.core import Operation
from irkit.ir.registry import UNTYPED, Effect, Trait
from irkit.ir.types import I32, MemRefType, TensorType, element_of, shape_of
from irkit.syntax.forms import OpDraft
from irkit.syntax.printer import attrs_text

memref = Dialect("memref", Path(__file__).with_suffix(".lark"))

UNTYPED.add("memref.realloc")


def _verify_alloc(op: Operation) -> Violations:
    wanted = shape_of(op.result.type).count(None)
    if len(op.group("sizes")) != wanted:
        yield f"needs {count(wanted, 'size')} for {op.result.type}"


def _print_alloc(op: Operation) -> tuple[str, ...]:
    symbols = f"[{commas(op.group('symbols'))}]" if op.group("symbols") else ""
    return (f"({commas(op.group('sizes'))}){symbols}{attrs_text(op)} : {op.result.type}",)


memref.op(
    "alloc alloca",
    "sizes:index* symbols:index* -> result:memref",
    "alloc sizes symbols {} :result",
    effect=Effect.ALLOCATE,
    verify=_verify_alloc,
    prints=_print_alloc,
)
memref.op(
    "alloca_scope",
    "-> results*",
    "alloca_scope :results {}",
    regions=1,
    terminator="memref.alloca_scope.return",
    implicit_terminator="empty",
    effect=Effect.NESTED,
)
memref.terminator("alloca_scope.return", yields_to("memref.alloca_scope"))
memref.op(
    "dealloc",
    "base:buffer",
    "one_memref base {} :base",
    effect=Effect.WRITE,
    prints=" {base}{attrs} : {base_type}",
)
memref.op("rank", "base:buffer -> result:index", "one_memref base {} :base")
memref.op(
    "dim",
    "base:buffer index:index -> result:index",
    "dim {} base index :base",
    prints="{attrs} {base}, {index} : {base_type}",
)


def _complete_access(draft: OpDraft) -> None:
    draft.state("value", element_of(draft.types["base"][0]))


def _verify_access(op: Operation) -> Violations:
    yield from check_indices(op)
    value, base = op.results[0] if op.results else op.operands[0], op.operand("base")
    if value.type != element_of(base.type):
        yield f"moves {value.type}, which is not the element of {base.type}"


memref.op(
    "load",
    "base:memref indices:index* -> value",
    "load base indices {} :base",
    Trait.ANY_SIZES,
    effect=Effect.READ,
    complete=_complete_access,
    verify=_verify_access,
    prints=" {base}[{indices}]{attrs} : {base_type}",
)
memref.op(
    "store",
    "value base:memref indices:index*",
    "store value base indices {} :base",
    Trait.ANY_SIZES,
    effect=Effect.WRITE,
    complete=_complete_access,
    verify=_verify_access,
    prints=" {value}, {base}[{indices}]{attrs} : {base_type}",
)
memref.op(
    "copy",
    "source:buffer base:buffer",
    "copy source base {} :source :base",
    verify=checks.verify_copy,
    effect=Effect.WRITE,
    prints=" {source}, {base}{attrs} : {source_type} to {base_type}",
)


def _complete_global(
    draft: OpDraft, constant: str | None, name: SymbolRef, initial: str | None
) -> None:
    name_symbol(draft, name)
    type = draft.attrs["type"]
    if not isinstance(type, MemRefType):
        raise draft.refuse(f"needs a memref type, not {type}")
    if constant:
        draft.attrs["constant"] = UNIT
    if initial:
        elements = OpaqueAttribute(initial, initial, TensorType(type.shape, type.element))
        draft.attrs["initial_value"] = UNIT if initial == "uninitialized" else elements


memref.op(
    "global",
    "",
    "global @sym_visibility $constant $name @type $initial {}",
    effect=Effect.UNKNOWN,
    complete=_complete_global,
)
memref.op(
    "get_global",
    "-> result:memref",
    "get_global @name :result {}",
    attrs={"name": SymbolRef},
    prints=lambda op: (f" {op.attrs['name']} : {op.result.type}{attrs_text(op, 'name')}",),
)


def _view(names: str, operands: str, form: str, **rest: Any) -> None:
    rest.setdefault("verify", checks.verify_view)
    memref.op(names, f"base:buffer {operands} -> result:buffer", form, Trait.VIEW, **rest)


_CAST = {
    "form": "cast base {} :base :result",
    "prints": " {base}{attrs} : {base_type} to {result_type}",
}
_view("cast", "", verify=checks.verify_cast, **_CAST)
_view("memory_space_cast", "", **_CAST)


def _print_window(op: Operation) -> tuple[str, ...]:
    offsets, sizes, strides = (commas(mixed(op, each, f"static_{each}")) for each in checks.WINDOW)
    window = f"[{offsets}] [{sizes}] [{strides}]"
    if op.name == "memref.reinterpret_cast":
        window = f" to offset: [{offsets}], sizes: [{sizes}], strides: [{strides}]"
    base, attrs = op.operands[0], attrs_text(op, *(f"static_{each}" for each in checks.WINDOW))
    return (f" {base}{window}{attrs} : {base.type} to {op.result.type}",)


for _name, _verify in (
    ("subview", checks.verify_subview),
    ("reinterpret_cast", checks.verify_reinterpret_cast),
):
    _view(
        _name,
        "offsets:index* sizes:index* strides:index*",
        f"{_name} base $offsets $sizes $strides {{}} :base :result",
        attrs={f"static_{group}": IntArray for group in checks.WINDOW},
        complete=bind_window,
        verify=_verify,
        prints=_print_window,
    )
_view("view", "shift:index sizes:index*", "view base shift sizes {} :base :result", verify=None)
memref.op(
    "reshape",
    "values:buffer* -> results:buffer",
    "reshape values values {} $type",
    complete=bind_call,
)


_REGROUPING: dict[str, Any] = {
    "attrs": {"reassociation": Array},
    "complete": bind_groups,
    "verify": checks.verify_regrouping,
}
_view(
    "expand_shape",
    "shape:index*",
    "expand_shape base $groups $shape {} :base :result",
    foreign=r"^(?![\s\S]*output_shape)[\s\S]*\binto\b",
    **_REGROUPING,
)
_view("collapse_shape", "", "collapse_shape base $groups {} :base :result", **_REGROUPING)


def _complete_transpose(draft: OpDraft, before: list[str], after: list[str]) -> None:
    if sorted(before) != sorted(after):
        raise draft.refuse("needs a permutation")
    draft.attrs["permutation"] = AffineMap.of_dims(len(before), *map(before.index, after))


def _print_transpose(op: Operation) -> tuple[str, ...]:
    base, map = op.operands[0], op.attr("permutation", AffineMap)
    return (f" {base} {map.body}{attrs_text(op, 'permutation')} : {base.type} to {op.result.type}",)


_view(
    "transpose",
    "",
    "transpose base $before $after {} :base :result",
    attrs={"permutation": AffineMap},
    complete=_complete_transpose,
    verify=checks.verify_transpose,
    prints=_print_transpose,
)
_view(
    "assume_alignment",
    "",
    "assume_alignment base $bytes {} :base,result",
    same="base result",
    complete=lambda draft, bytes: draft.attrs.update(alignment=Number.of(bytes, I32)),
)
memref.op(
    "extract_strided_metadata",
    "base:memref -> results*",
    "metadata base :base :results {}",
    verify=checks.verify_metadata,
    prints=" {base} : {base_type} -> {result_type}{attrs}",
)
memref.op(
    "extract_aligned_pointer_as_index",
    "base:buffer -> result:index",
    "metadata base :base :result {}",
)
