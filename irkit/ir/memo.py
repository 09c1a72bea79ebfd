"""A cache for questions about types and attributes, which many ops share."""

from collections.abc import Callable
from functools import wraps
from typing import TypeVar

A = TypeVar("A")
R = TypeVar("R")

_MOST = 4096


def once_per_object(function: Callable[[A], R]) -> Callable[[A], R]:
    """Unlike `functools.cache` it goes by identity: hashing a nested value costs as much again."""
    known: dict[int, tuple[A, R]] = {}

    @wraps(function)
    def cached(argument: A) -> R:
        entry = known.get(id(argument))
        if entry is None:
            if len(known) == _MOST:
                known.clear()
            # Holding on to the argument keeps its id from being given out again.
            entry = known[id(argument)] = (argument, function(argument))
        return entry[1]

    return cached
