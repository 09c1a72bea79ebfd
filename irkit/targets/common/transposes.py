"""Transposes of reads, which more than one pass moves into the read."""

from collections.abc import Iterator
from typing import NamedTuple

from irkit.analysis.aliasing import Aliasing
from irkit.diagnostics.findings import Reason, Related
from irkit.dialects.vector.transfers import Transfer
from irkit.ir.core import Operation, Value
from irkit.targets.common import codes

TRANSPOSE = "vector.transpose"
EXTENSIONS = ("arith.extsi", "arith.extui", "arith.extf")


class TransposedRead(NamedTuple):
    read: Operation
    extension: Operation | None


def transposed_source(transpose: Operation) -> tuple[Value, Operation | None]:
    """What is transposed, looking through one extension, and that extension."""
    extension = transpose.operands[0].defined_by(*EXTENSIONS)
    return (extension or transpose).operands[0], extension


def moved_past_write(read: Operation, transpose: Operation, aliasing: Aliasing) -> Iterator[Reason]:
    if write := aliasing.writer_between(read, transpose):
        does = "may write" if write.definition else "irkit does not know, and guesses writes"
        yield Reason(
            codes.READ_MOVED_PAST_WRITE,
            f"to transpose it for line {transpose.place.line}, mlir-opt moves this read there, "
            f"past line {write.place.line}, which {does} to {Transfer(read).base}",
            at=read.place,
            related=(Related(write.place, "the read moves past this"),),
        )
