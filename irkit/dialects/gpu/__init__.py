"""The gpu dialect."""

from irkit.dialects.gpu import fragments, ops

__all__ = ["fragments", "ops"]
