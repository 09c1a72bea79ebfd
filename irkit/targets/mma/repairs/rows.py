"""Moves a tile between scratch and a plain vector by rows, which LLVM can load and store."""

from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.structure import scope_of
from irkit.ir.types import VectorType
from irkit.rewrite.names import derived
from irkit.targets.common.repairs.coordinates import is_tile
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import NotRepaired, Repair, Tier
from irkit.targets.mma.repairs.lanes import spill_rows
from irkit.targets.mma.repairs.scratch import Scratch, ScratchSlot


def _load_rows(edit: Editor, slot: ScratchSlot, type: VectorType, name: str) -> Value:
    tile, row_type = (
        edit.splat(0, type, derived(name, "rows")),
        VectorType(type.shape[1:], type.element),
    )
    for row in range(type.shape[0]):
        line = edit.emit("vector.load", [slot.buffer, *slot.row(edit, row)], row_type, "%line")
        tile = edit.insert_into(line, tile, [row], derived(name, "rows"))
    return tile


class ByRows(Repair[list[Transfer]]):
    """Moves a tile that is no fragment to or from scratch row by row, so that it reaches PTX."""

    name = "by-rows"
    answers = ("needs-vector-passes",)
    tier = Tier.LAST_RESORT
    needs = "An earlier repair left a transfer of scratch outside every chain"

    def match(self, op: Operation) -> list[Transfer] | NotRepaired:
        if any(code not in self.answers for codes in self.site.codes.values() for code in codes):
            return NotRepaired()  # until the faults are gone, any tile may yet become a fragment
        scratch = Scratch(self.site, op)
        ops = (each for each in scope_of(op).walk() if each.is_a(READ, WRITE))
        plain = (Transfer(each) for each in ops if each not in self.site.chained)
        return [
            each
            for each in plain
            if scratch.owns(each.base) and is_tile(each.value) and each.map.is_minor_identity
        ] or NotRepaired()

    def rewrite(self, op: Operation, plan: list[Transfer]) -> None:
        edit = self.edit
        for transfer in plan:
            slot, value = ScratchSlot(transfer.base, transfer.indices[0]), transfer.value
            with edit.at(transfer.op):
                if transfer.op.is_a(READ):
                    edit.supersede(value, _load_rows(edit, slot, transfer.vector, value.name))
                else:
                    spill_rows(edit, Scratch(self.site, transfer.op).lane(), value, slot)
            edit.remove(transfer.op)
