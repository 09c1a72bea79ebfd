"""Fat buffers."""

from dataclasses import replace

from irkit.execute.machine import Machine, semantics
from irkit.execute.memory import View
from irkit.execute.numbers import Function
from irkit.execute.values import Lanes
from irkit.ir.attributes import FALSE
from irkit.ir.core import Operation
from irkit.ir.types import width_of


@semantics("amdgpu", "fat_raw_buffer_cast")
def _cast(op: Operation, machine: Machine) -> Function:
    def run(view: View, *operands: Lanes) -> View:
        if "resetOffset" in op.attrs:
            view = replace(view, origin=view.origin + view.offset * view.cells, offset=0)
        if op.attrs.get("boundsCheck") == FALSE:
            return view
        if not op.group("validBytes"):
            return view.as_fat_buffer()
        valid = machine.threads.index(operands[0], "a size")
        return view.as_fat_buffer(valid * 8 // width_of(view.buffer.element))

    return run
