"""Fat buffers: their address space, and the cast that makes one."""

from pathlib import Path

from irkit.dialects.define import Dialect, Violations
from irkit.ir.attributes import FALSE, TRUE, UNIT, OpaqueAttribute
from irkit.ir.base import Type
from irkit.ir.core import Operation
from irkit.ir.registry import Trait
from irkit.ir.types import MemRefType
from irkit.syntax.forms import NameSlot, OpDraft
from irkit.syntax.printer import attrs_text

amdgpu = Dialect("amdgpu", Path(__file__).with_suffix(".lark"))

FAT_BUFFER = OpaqueAttribute.of("#amdgpu.address_space<fat_raw_buffer>")
_SPELLINGS = (FAT_BUFFER, OpaqueAttribute.of("#amdgpu<address_space<fat_raw_buffer>>"))
_OPERANDS = ("validBytes", "cacheSwizzleStride")


def is_fat_buffer(type: Type) -> bool:
    return isinstance(type, MemRefType) and type.space in _SPELLINGS


def _complete_cast(draft: OpDraft, options: list[tuple[str, NameSlot | str | None]]) -> None:
    for name, value in options:
        if name in _OPERANDS and isinstance(value, NameSlot):
            draft.operands[str(name)].append(value)
        elif name == "boundsCheck" and value in ("true", "false"):
            draft.attrs["boundsCheck"] = TRUE if value == "true" else FALSE
        elif name == "resetOffset" and value is None:
            draft.attrs["resetOffset"] = UNIT
        else:
            known = "validBytes(%n), cacheSwizzleStride(%n), boundsCheck(false) and resetOffset"
            raise draft.refuse(f"cannot take this `{name}`; it takes {known}")


def _verify_cast(op: Operation) -> Violations:
    source, result = op.operands[0].type_as(MemRefType), op.result.type_as(MemRefType)
    if not is_fat_buffer(result):
        yield f"needs its result to be in {FAT_BUFFER}, unlike {result}"
    if (source.shape, source.element) != (result.shape, result.element):
        yield f"cannot change the shape or the elements, from {source} to {result}"
    if source.strides != result.strides:
        yield f"cannot change the strides, from {source} to {result}"


def _print_cast(op: Operation) -> tuple[str, ...]:
    base = op.operands[0]
    options = "".join(f" {name}({value})" for name in _OPERANDS for value in op.group(name))
    options += " boundsCheck(false)" if op.attrs.get("boundsCheck") == FALSE else ""
    options += " resetOffset" if "resetOffset" in op.attrs else ""
    attrs = attrs_text(op, "boundsCheck", "resetOffset")
    return (f" {base}{options}{attrs} : {base.type} to {op.result.type}",)


amdgpu.op(
    "fat_raw_buffer_cast",
    "base:memref validBytes? cacheSwizzleStride? -> result:memref",
    "buffer_cast base $options {} :base :result",
    Trait.VIEW,
    defaults={"boundsCheck": TRUE},
    complete=_complete_cast,
    verify=_verify_cast,
    prints=_print_cast,
)
