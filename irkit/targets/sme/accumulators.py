"""Advice on an accumulator that converts, but does not stay in ZA."""

from collections.abc import Iterator, Sequence

from irkit.diagnostics.codes import declare
from irkit.diagnostics.findings import Reason, Related
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.reductions import OuterProduct
from irkit.dialects.vector.transfers import READ, WRITE, Transfer
from irkit.ir.core import Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of
from irkit.targets.sme.tiling import grid_of

ACCUMULATOR_IN_MEMORY = declare(
    "accumulator-in-memory",
    "note",
    "loaded and stored on every step",
    "Hoist the read and the write out of the loop, and carry the accumulator in `iter_args`. "
    "That is the same if no other buffer of the loop overlaps this one.",
)


def product_behind(value: Value) -> OuterProduct | None:
    """The outer product, masked or not, that gives `value`."""
    return OuterProduct.of(masked_op(value.op) or value.op)


def kept_in_memory(ops: Sequence[Operation]) -> Iterator[tuple[Operation, Reason]]:
    """Reads in a loop whose tiles are updated and written back to the same place on every step."""
    for op in ops:
        loop = op.parent
        if not (op.is_a(WRITE) and grid_of(op.operands[0].type) and loop and loop.has(Trait.LOOP)):
            continue
        write = Transfer(op)
        value = write.value
        while (product := product_behind(value)) and product.acc:
            value = product.acc
        source = value.defined_by(READ)
        if not source or source.block is not op.block or value is write.value:
            continue
        read = Transfer(source)
        same_place = (read.base, read.indices, read.map) == (write.base, write.indices, write.map)
        makers = map(definer_of, (read.base, *read.indices))
        if same_place and not any(loop in (maker, *maker.ancestors()) for maker in makers):
            message = (
                f"the loop moves the whole accumulator {read.vector} from "
                f"{read.base} to ZA and back on each step"
            )
            related = (Related(op.place, "stores it again"),)
            yield source, Reason(ACCUMULATOR_IN_MEMORY, message, related=related)
