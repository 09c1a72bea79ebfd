"""`!gpu.mma_matrix`: a matrix that the lanes of a warp hold together, called a fragment."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from irkit.ir.base import Type
from irkit.ir.signature import Constraint
from irkit.syntax.literals import TYPE_READERS

_BODY = re.compile(r'\s*(\d{1,18})\s*x\s*(\d{1,18})\s*x([^,]+),\s*"([ABC]Op)"\s*')


@dataclass(frozen=True, slots=True)
class FragmentType(Type):
    shape: tuple[int, ...]
    element: Type
    role: str  # "AOp", "BOp" or "COp": its place in D = A * B + C

    def __str__(self) -> str:
        sizes = "".join(f"{size}x" for size in self.shape)
        return f'!gpu.mma_matrix<{sizes}{self.element}, "{self.role}">'


def _read(body: str, read_type: Callable[[str], Type]) -> Type | None:
    parts = _BODY.fullmatch(body)
    return parts and FragmentType((int(parts[1]), int(parts[2])), read_type(parts[3]), parts[4])


TYPE_READERS["gpu.mma_matrix"] = _read
FRAGMENT = Constraint("a !gpu.mma_matrix", lambda type: isinstance(type, FragmentType))
