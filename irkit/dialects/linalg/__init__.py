"""The linalg dialect. `Structured` is the one view of its generic and named ops."""

from irkit.dialects.linalg import ops
from irkit.dialects.linalg.structured import Structured

__all__ = ["Structured", "ops"]
