"""What both backends ask about the converted ops."""

from irkit.dialects.gpu.types import FragmentType
from irkit.ir.attributes import last_word_of
from irkit.ir.core import Operation, Value

LOAD, STORE, COMPUTE, FILL, ELEMENTWISE = (
    f"gpu.subgroup_mma_{name}"
    for name in ("load_matrix", "store_matrix", "compute", "constant_matrix", "elementwise")
)
NVVM_KINDS = ("addf", "mulf", "divf", "maxf", "minf")
SPIRV_LACKS = ("maxf", "minf", "muli")


def type_of(fragment: Value) -> FragmentType:
    return fragment.type_as(FragmentType)


def moved_by(transfer: Operation) -> FragmentType:
    return type_of(transfer.result if transfer.is_a(LOAD) else transfer.operands[0])


def kind_of(elementwise: Operation) -> str:
    return last_word_of(elementwise.attrs["opType"])


def mixed_roles(elementwise: Operation) -> str:
    """A sentence on the operands' roles, or "" if they have the same one."""
    first, *others = dict.fromkeys(type_of(operand).role for operand in elementwise.operands)
    return f'this combines fragments of the roles "{first}" and "{others[0]}"' if others else ""
