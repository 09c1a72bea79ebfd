"""Small helpers for messages."""

from collections.abc import Iterable, Sequence


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def listed(items: Iterable[object], conjunction: str = "and", most: int = 6) -> str:
    """`a, b and c`, cut short after `most` items."""
    words = [str(item) for item in items]
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """`did you mean a or b? `, to start a help with, or nothing if no name is near."""
    from difflib import get_close_matches

    word, names = word.lower()[:80], list(known)
    holding = [name for name in names if word[2:] and word in name]
    near = list(dict.fromkeys([*get_close_matches(word, names), *holding]))[:3]
    return f"did you mean {listed(near, 'or')}? " if near else ""


def on_lines(numbers: Iterable[int]) -> str:
    """`line 3`, or `lines 3 and 7`."""
    lines = sorted(set(numbers))
    return f"{'lines' if lines[1:] else 'line'} {listed(lines)}"


def commas(items: Iterable[object]) -> str:
    return ", ".join(map(str, items))


def by(shape: Sequence[object]) -> str:
    return " x ".join(map(str, shape))


def short(op: str) -> str:
    return op.partition(".")[2] or op
