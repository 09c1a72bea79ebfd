"""The vector dialect."""

from irkit.dialects.vector import (
    accesses,
    contract,
    masks,
    ops,
    reductions,
    shape_folds,
    transfer_folds,
    transfers,
)

__all__ = [
    "accesses",
    "contract",
    "masks",
    "ops",
    "reductions",
    "shape_folds",
    "transfer_folds",
    "transfers",
]
