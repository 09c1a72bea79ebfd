"""What the search for matmuls gives."""

from typing import Literal, NamedTuple, get_args

from irkit.ir.core import Operation, Value

Stage = Literal["linalg", "loops", "reduction", "contract", "outer-products", "matrix-ops"]
STAGES: tuple[Stage, ...] = get_args(Stage)


class Size(NamedTuple):
    """`number` is None if it is known only at run time."""

    number: int | None
    scalable: bool = False

    def __str__(self) -> str:
        return (
            "?"
            if self.number is None
            else f"[{self.number}]"
            if self.scalable
            else f"{self.number}"
        )


UNKNOWN_SHAPE = (Size(None),) * 3


class Product(NamedTuple):
    """One op that multiplies and sums. Of a multiply and an add, `op` is the add."""

    op: Operation
    stage: Stage
    factors: tuple[Value, ...]
    acc: Value | None
    result: Value | None  # for an op that works in place, the buffer
    shape: tuple[Size, ...]  # m, n and k
    types: tuple[str, ...]  # of A and B before any extension, and of the sum; "?" if unknown
    loops: tuple[tuple[str, Size], ...] = ()  # its own dimensions, each as "m", "n", "k" or ""
