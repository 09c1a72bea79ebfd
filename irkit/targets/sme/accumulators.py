"""The outer products that sum into one accumulator."""

from collections.abc import Iterator, Sequence

from irkit.diagnostics.findings import Reason
from irkit.dialects.vector.masks import masked_op
from irkit.dialects.vector.reductions import OuterProduct
from irkit.ir.core import Operation, Value
from irkit.targets.common.accumulators import round_trip
from irkit.targets.sme.tiling import grid_of


def product_behind(value: Value) -> OuterProduct | None:
    """The outer product, masked or not, that gives `value`."""
    return OuterProduct.of(masked_op(value.op) or value.op)


def kept_in_memory(ops: Sequence[Operation]) -> Iterator[tuple[Operation, Reason]]:
    """The reads of accumulators that `fix` may hoist, since their address is known outside."""
    for product in filter(None, map(OuterProduct.of, ops)):
        trip = round_trip(product.op, product.acc) if grid_of(product.op.result.type) else None
        if trip and trip.has_address_outside:
            yield trip.read, trip.reason()
