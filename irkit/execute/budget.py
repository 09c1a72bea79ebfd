"""What one run may spend, so that an endless loop or a huge allocation ends with a message."""

import weakref

from irkit.diagnostics import limits
from irkit.execute.faults import OverBudget

BYTES_PER_ELEMENT = 8
# An op costs one more step for this many elements that it handles.
ELEMENTS_PER_STEP = 1024
_CACHED, _UNCACHED_COST = 2**22, 4  # a larger array is slower by about that much
_MIB = 2**20


class Budget:
    def __init__(self, steps: int | None = None) -> None:
        self.limit = limits.EXECUTION_STEPS if steps is None else steps
        self.steps = 0
        self.is_spent = False
        self._bytes = 0

    def spend(self, steps: int) -> None:
        self.steps += steps
        if self.steps > self.limit:
            raise self.exhausted()

    def handle(self, elements: int) -> None:
        """Spend for one pass over an array."""
        self.spend(elements // ELEMENTS_PER_STEP * (1 if elements <= _CACHED else _UNCACHED_COST))

    def foresee(self, first: int, done: int, total: int) -> None:
        """Give up early on a loop that has taken the steps since `first` for `done` iterations.

        Twice the limit leaves room for iterations that grow shorter, as in a triangle.
        """
        spent = self.steps - first
        if spent > self.limit // 32 and spent * total > 2 * self.limit * done > 0:
            raise self.exhausted()

    def exhausted(self) -> OverBudget:
        self.is_spent = True
        message = f"the run goes past the execution budget of {self.limit:,} steps"
        return OverBudget(message, help="see that each loop ends, or use smaller sizes")

    def require(self, size: int, what: str) -> None:
        """Refuse if `size` more bytes would not fit."""
        if self._bytes + size > limits.EXECUTION_BYTES:
            raise OverBudget(
                f"{what} needs {-(-size // _MIB):,} MiB, which takes the run past the execution "
                f"budget of {limits.EXECUTION_BYTES // _MIB:,} MiB",
                help=f"use smaller sizes; irkit holds each element in {BYTES_PER_ELEMENT} bytes",
            )

    def hold(self, holder: object, size: int, what: str) -> None:
        """Count `size` bytes for as long as `holder` lives."""
        self.require(size, what)
        self.handle(size // BYTES_PER_ELEMENT)
        self._bytes += size
        weakref.finalize(holder, self._release, size)

    def _release(self, size: int) -> None:
        self._bytes -= size
