"""The route from linalg to `mma.sync`. It is that of `wmma`, with other shapes."""

import math
from collections.abc import Sequence

from irkit.targets.common.recipes.route import Tile
from irkit.targets.mma.recipe import TensorCoreRoute


class MmaSyncRoute(TensorCoreRoute):
    products = ("nvgpu.mma.sync",)
    loads = ("nvgpu.ldmatrix", "vector.load", "memref.load")
    keeps_integer_extensions = False

    def instruction_for(self, types: tuple[str, str], sizes: Sequence[int]) -> Tile:
        """The largest that divides the sizes, or else the largest."""

        def merit(shape: Tile) -> tuple[bool, int]:
            fits = all(size % unit == 0 for size, unit in zip(sizes, shape, strict=True))
            return fits, math.prod(shape)

        return max(self._shapes(types), key=merit)


ROUTE = MmaSyncRoute
