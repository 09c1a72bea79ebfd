"""What a target's matrix hardware offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from irkit.dialects.hardware import MOST_THREADS

# By the element types of a factor and of the accumulator, each m x n x k that has an instruction.
Shapes = Mapping[tuple[str, str], Sequence[tuple[int, int, int]]]


@dataclass(frozen=True)
class Hardware:
    subgroup_size: int = 32  # the lanes of a warp
    shapes: Shapes = field(default_factory=dict)
    barrier: str = "gpu.barrier"  # the op that syncs the lanes of one warp
    scratch_bytes: int = 0  # of workgroup memory, for a block

    @property
    def most_warps(self) -> int:
        return MOST_THREADS // self.subgroup_size
