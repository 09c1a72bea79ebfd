"""Keeps only the touched parts of a large buffer, since a kernel often works on one tile of it."""

import numpy as np

from irkit.execute.numbers import Array

PAGE = 256
LARGEST_DENSE = 2**18


class Pages:
    """Gives each page of cells a slot in a short array, when it is first touched."""

    def __init__(self, size: int) -> None:
        self._slots = np.zeros(size // PAGE + 1, np.int32)  # counted from 1; 0 is untouched
        self.touched = np.zeros(0, np.int64)  # page numbers, in the order of their slots

    def places(self, cells: Array) -> Array:
        pages, within = divmod(cells, PAGE)
        slots = self._slots[pages]
        if not slots.all():
            new = np.unique(pages[slots == 0])
            self._slots[new] = np.arange(new.size) + self.touched.size + 1
            self.touched = np.concatenate([self.touched, new])
            slots = self._slots[pages]
        return (slots - 1).astype(np.int64) * PAGE + within


def cells_on(pages: Array) -> Array:
    return np.add.outer(pages * PAGE, np.arange(PAGE)).ravel()
