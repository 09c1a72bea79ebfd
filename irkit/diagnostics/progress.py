"""A progress bar that appears only once work has gone on for a while, and only for a person."""

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import Any, Self, TypeVar

T = TypeVar("T")

PATIENCE_SECONDS = 0.7


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())


class Progress:
    """A context in which work goes from 0 to `total`. The bar is gone when it ends."""

    def __init__(self, doing: str, total: int | None) -> None:
        self._doing, self._total = doing, total
        self._due = time.monotonic() + PATIENCE_SECONDS if _is_watched() else None
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n  # in a notebook, an unfinished bar stays and turns red
            self._bar.close()

    def announce(self, doing: str, done: int) -> None:
        """For a few long phases: the bar must show before the next one, not after it."""
        self._doing, self._due = doing, self._due and 0.0
        self.reach(done)
        if self._bar is not None:
            self._bar.set_description(doing)

    def reach(self, done: int) -> None:
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
        elif self._due is not None and time.monotonic() >= self._due:
            from tqdm.auto import tqdm  # it loads more slowly than a small run takes

            look = "{l_bar}{bar}| {remaining} left" if self._total else "{desc}: {n_fmt}"
            self._bar = tqdm(
                desc=self._doing, total=self._total, initial=done, leave=False, bar_format=look
            )


def tracked(items: Iterable[T], doing: str) -> Iterator[T]:
    with Progress(doing, len(items) if isinstance(items, Sized) else None) as progress:
        for done, item in enumerate(items):
            progress.reach(done)
            yield item
