"""Small helpers for messages."""

from __future__ import annotations

from collections.abc import Iterable


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], conjunction: str = "and", most: int = 6) -> str:
    """`a, b and c`, cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def on_lines(numbers: Iterable[int]) -> str:
    """`line 3`, or `lines 3 and 7`."""
    lines = sorted(set(numbers))
    return f"{'lines' if lines[1:] else 'line'} {listed(lines)}"


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))
