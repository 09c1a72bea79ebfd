"""The vector dialect."""

from irkit.dialects.vector import contract, masks, ops, shape_folds, transfer_folds, transfers

__all__ = ["contract", "masks", "ops", "shape_folds", "transfer_folds", "transfers"]
