"""What both rewrites ask of the memory, and the plain load that both make."""

from irkit.diagnostics.findings import Reason
from irkit.dialects.amdgpu import FAT_BUFFER, is_fat_buffer
from irkit.dialects.vector.accesses import VectorAccess
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.attributes import Number
from irkit.ir.core import Value
from irkit.ir.types import MemRefType, VectorType, size_text
from irkit.rewrite.names import derived
from irkit.rewrite.rewriter import Rewriter
from irkit.targets.amdgpu import codes

WORD_BITS = 32
_FAT_POINTER_SPACE = 7  # LLVM IR's number for it


def not_fat_buffer(base: Value) -> Reason | None:
    if is_fat_buffer(base.type):
        return None
    space = base.type_as(MemRefType).space
    where = f"is in address space {space}" if space else "has no address space"
    if isinstance(space, Number) and space.integer == _FAT_POINTER_SPACE:
        where += ", which only LLVM IR takes for a buffer"
    return Reason(codes.NOT_FAT_BUFFER, f"{base} {where}, but a plain load needs {FAT_BUFFER}")


def stride_text(base: Value) -> str:
    """Why the elements of `base` are not known to be adjacent."""
    memory = base.type_as(MemRefType)
    if not memory.strides:
        return f"the layout of {base}, {memory.layout}, has no strides"
    return f"the innermost stride of {base} is {size_text(memory.strides[-1])}, not 1"


def emit_load(edit: Rewriter, access: Transfer | VectorAccess, type: VectorType) -> Value:
    """A `vector.load` from where `access` reads. As in LLVM, it drops any `alignment`."""
    operands = (access.base, *access.indices)
    return edit.emit("vector.load", operands, type, derived(access.value.name, "loaded"))
