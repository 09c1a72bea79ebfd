"""The affine dialect."""

from irkit.dialects.affine import folds, ops

__all__ = ["folds", "ops"]
