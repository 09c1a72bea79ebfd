"""The memref dialect."""

from irkit.dialects.memref import folds, ops

__all__ = ["folds", "ops"]
