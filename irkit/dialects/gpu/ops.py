"""Kernels, launches, ids and host-side ops of the gpu dialect."""

from pathlib import Path
from typing import Any

from irkit.dialects.define import Dialect, Violations
from irkit.dialects.gpu.types import FRAGMENT
from irkit.dialects.shared import (
    bind_argument_attrs,
    bind_signature,
    check_types,
    name_symbol,
    yields_to,
)
from irkit.ir.attributes import UNIT, Number, OpaqueAttribute, SymbolRef, words_of
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.registry import Effect, Trait
from irkit.ir.types import I32, INDEX, FunctionType, OpaqueType
from irkit.syntax.forms import Argument, NameSlot, OpDraft
from irkit.syntax.printer import attrs_text

gpu = Dialect("gpu", Path(__file__).with_suffix(".lark"), fragment=FRAGMENT)

_TOKEN = OpaqueType("!gpu.async.token", "!gpu.async.token")
Arguments = list[Argument] | None

gpu.op(
    "module",
    "",
    "module $name @targets {}",
    Trait.ISOLATED,
    Trait.GRAPH,
    regions=1,
    effect=Effect.UNKNOWN,
    complete=name_symbol,
    foreign=r"^\s*@[\w$.-]+\s*<",
)


def _bind_attributions(draft: OpDraft, workgroup: Arguments, private: Arguments) -> None:
    draft.arguments += (workgroup or []) + (private or [])
    draft.attrs["workgroup_attributions"] = Number.of(len(workgroup or ()))
    bind_argument_attrs(draft, "workgroup_attrib_attrs", workgroup or [])
    bind_argument_attrs(draft, "private_attrib_attrs", private or [])


def _complete_function(
    draft: OpDraft,
    name: SymbolRef,
    arguments: list[Argument],
    results: Arguments,
    kernel: str | None,
    **attributions: Arguments,
) -> None:
    bind_signature(draft, name, arguments, results)
    _bind_attributions(draft, **attributions)
    if kernel:
        draft.attrs["gpu.kernel"] = UNIT


def _verify_function(op: Operation) -> Violations:
    inputs = op.attr("function_type", FunctionType).inputs
    if not op.regions[0].blocks:
        yield "needs a body"
    yield from check_types("takes", op.body.arguments[: len(inputs)], inputs)


gpu.function(
    "$name $arguments $results $workgroup $private $kernel {}",
    complete=_complete_function,
    verify=_verify_function,
)
gpu.terminator("return", yields_to("gpu.func"))
gpu.op("terminator", "", "bare {}", Trait.TERMINATOR)
gpu.op("yield", "values*", "terminator {} values :values", Trait.TERMINATOR)


def _bind_waiting(draft: OpDraft, waiting: list[Any], **flags: str | None) -> None:
    is_async, dependencies = waiting
    draft.operands["after"] += dependencies or []
    draft.state("after", _TOKEN)
    draft.state("token", [_TOKEN] if is_async else [])
    draft.attrs.update({name: UNIT for name, given in flags.items() if given})


def _bind_sizes(draft: OpDraft, name: str, sizes: list[NameSlot] | None, type: Type) -> None:
    for axis, size in zip("xyz", sizes or (), strict=False):
        draft.operands[f"{name}_{axis}"].append(size)
        draft.state(f"{name}_{axis}", type)


def _complete_launch(
    draft: OpDraft, waiting: list[Any], workgroup: Arguments, private: Arguments, **grids: Any
) -> None:
    _bind_waiting(draft, waiting)
    ids, sizes = {}, {}
    for name, grid in grids.items():
        ids[name], assignments = grid or ([], [])
        if len(assignments) != len(ids[name]):
            raise draft.refuse("needs a size for each of x, y and z")
        sizes[name] = [size for size, _ in assignments]
        _bind_sizes(draft, name, [value for _, value in assignments], INDEX)
    slots = ids["grid"] + ids["block"] + sizes["grid"] + sizes["block"]
    draft.arguments += [Argument(slot, INDEX) for slot in slots + ids["cluster"] + sizes["cluster"]]
    draft.state("shared_size", I32)
    _bind_attributions(draft, workgroup, private)


def _complete_launch_func(
    draft: OpDraft, waiting: list[Any], type: Type | None, values: list[Any] | None, **grids: Any
) -> None:
    _bind_waiting(draft, waiting)
    for name, sizes in grids.items():
        _bind_sizes(draft, name, sizes, type or INDEX)
    draft.state("shared_size", I32)
    draft.operands["values"] += [slot for slot, _ in values or ()]
    draft.state("values", [type for _, type in values or ()])


_LAUNCH = (
    "after* grid_x grid_y grid_z block_x block_y block_z cluster_x? cluster_y? cluster_z? "
    "shared_size?"
)
gpu.op(
    "launch",
    f"{_LAUNCH} -> token?",
    "launch $waiting $cluster $grid $block shared_size $workgroup $private {}",
    regions=1,
    effect=Effect.NESTED,
    complete=_complete_launch,
    foreign=r"\b(module|function)\s*\(",
)
gpu.op(
    "launch_func",
    f"{_LAUNCH} values* stream? -> token?",
    "launch_func $waiting @kernel $cluster $grid $block $type shared_size $values {}",
    effect=Effect.UNKNOWN,
    complete=_complete_launch_func,
    foreign=r"^[^@]*<",
)


def _complete_query(draft: OpDraft, limit: int | None, axis: str | None = None) -> None:
    if axis not in (None, "x", "y", "z"):
        raise draft.refuse(f"needs x, y or z, not `{axis}`")
    if axis:
        draft.attrs["dimension"] = OpaqueAttribute.of(f"#gpu<dim {axis}>")
    if limit is not None:
        draft.attrs["upper_bound"] = Number.of(limit, INDEX)


def _print_query(op: Operation) -> tuple[str, ...]:
    limit = op.attrs.get("upper_bound")
    axis = "".join(f" {word}" for word in words_of(op.attrs.get("dimension"))[-1:])
    bound = f" upper_bound {limit.integer}" if isinstance(limit, Number) else ""
    type = " : index" if "subgroup" in op.name else ""
    return (f"{axis}{bound}{attrs_text(op, 'upper_bound', 'dimension')}{type}",)


gpu.op(
    "thread_id block_id block_dim grid_dim global_id "
    "cluster_id cluster_dim cluster_block_id cluster_dim_blocks",
    "-> result:index",
    "dimension_query $axis $limit {}",
    attrs={"dimension": OpaqueAttribute},
    complete=_complete_query,
    prints=_print_query,
)
gpu.op(
    "lane_id subgroup_id subgroup_size num_subgroups",
    "-> result:index",
    "lane_query $limit {}",
    complete=_complete_query,
    prints=_print_query,
)
gpu.op(
    "barrier",
    "",
    "bare {}",
    effect=Effect.UNKNOWN,
    foreign=r"^\s*(?:memfence.*)?\b(scope|named)\b",
    prints="{attrs}",
)
gpu.op("dynamic_shared_memory", "-> result:memref", "nullary {} :result")


def _complete_shuffle(draft: OpDraft, mode: str) -> None:
    draft.attrs["mode"] = OpaqueAttribute.of(f"#gpu<shuffle_mode {mode}>")
    draft.state("offset,width", I32)


gpu.op(
    "shuffle",
    "value offset width -> result valid:i1",
    "shuffle $mode value offset width {} :value,result",
    same="value result",
    effect=Effect.READ,  # of another lane
    complete=_complete_shuffle,
)
gpu.op(
    "wait", "after* -> token?", "wait $waiting {}", effect=Effect.UNKNOWN, complete=_bind_waiting
)
gpu.op(
    "alloc",
    "after* sizes:index* symbols:index* -> result:memref token?",
    "alloc $waiting $hostShared sizes symbols {} :result",
    effect=Effect.ALLOCATE,
    complete=_bind_waiting,
)
gpu.op(
    "dealloc",
    "after* base:buffer -> token?",
    "dealloc $waiting base {} :base",
    effect=Effect.WRITE,
    complete=_bind_waiting,
)
gpu.op(
    "memcpy",
    "after* base:buffer source:buffer -> token?",
    "memcpy $waiting base source :base :source {}",
    effect=Effect.WRITE,
    complete=_bind_waiting,
)
gpu.op(
    "host_register host_unregister",
    "value:buffer",
    "one_value value {} :value",
    effect=Effect.UNKNOWN,
)
gpu.op(
    "printf", "values*", "printf @format {} values :values", effect=Effect.WRITE, foreign=r'"\s*%'
)
