"""The arith dialect."""

from irkit.dialects.arith import cast_folds, float_folds, integer_folds, ops

__all__ = ["cast_folds", "float_folds", "integer_folds", "ops"]
