"""Finds each matmul, at any stage from linalg to the matrix instruction.

A *product* is one op that multiplies and sums. It belongs to a matmul if it has three axes: m,
along which only its left factor varies; n, along which only its right one does; and k, along which
both vary and the sum runs. An axis is a dimension of the op itself, a loop or a thread id around
it, or what unrolling has left of one. So a dot product, a matrix-vector product and a depthwise
convolution are no matmuls, and neither is elementwise code.
"""

from collections import Counter
from collections.abc import Hashable, Iterable

from irkit.analysis.matmuls.flow import ValueFlow
from irkit.analysis.matmuls.matrix_ops import is_matrix_op
from irkit.analysis.matmuls.products import FRONT_END_OP, products_in
from irkit.analysis.matmuls.records import STAGES, Product, Size, Stage
from irkit.ir.core import Operation
from irkit.ir.structure import scope_of

__all__ = ["FRONT_END_OP", "STAGES", "Product", "Size", "Stage", "find_matmuls", "is_matrix_op"]


def find_matmuls(root: Operation) -> list[list[Product]]:
    """The products of each matmul, in the order of the text."""
    flow = ValueFlow()
    products = products_in(root, flow)
    return _grouped(products, flow) if products[1:] else [[each] for each in products]


def _grouped(products: Iterable[Product], flow: ValueFlow) -> list[list[Product]]:
    """Unrolling and peeling make several products of one matmul. They share its buffers."""
    groups: dict[Hashable, list[Product]] = {}
    repeats: Counter[Hashable] = Counter()
    for each in products:
        sources = list(dict.fromkeys(map(flow.source_of, each.factors)))[:2]
        repeats[each.factors] += 1  # the very same values again are another matmul
        # Where the result cannot be followed, as into a ZA tile, the factors must do.
        destination = flow.destination_of(each.result).buffer
        key = scope_of(each.op), each.stage, tuple(sources), destination, repeats[each.factors]
        groups.setdefault(key, []).append(each)
    return list(groups.values())
