"""Reads an answer however it is spelled. One that cannot be read raises IrkitError."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from IPython.core.getipython import get_ipython

from irkit import api
from irkit.course.feedback import ticked
from irkit.diagnostics.errors import IrkitError
from irkit.execute.numbers import Array, dtype_of
from irkit.ir.base import Type
from irkit.ir.structure import definer_of
from irkit.ir.types import element_of
from irkit.syntax.module import Module
from irkit.targets.common.dataflow import find_value


def _refusal(expected: str, answer: object) -> IrkitError:
    return IrkitError(f"{expected}, not `{answer!r:.40}`")


def whole_number(answer: object, what: str) -> int:
    """48, 48.0 and "48" are all 48."""
    if not (found := re.fullmatch(r"\s*(-?\d{1,18})(\.0*)?\s*", str(answer))):
        raise _refusal(f"{what} is a whole number", answer)
    return int(found[1])


def one_of(answer: object, choices: Iterable[str], what: str) -> str:
    words = re.findall(r"[^\W_]+", str(answer).lower())
    for choice in (choices := list(choices)):
        if "-".join(words) == choice.lower():
            return choice
    raise _refusal(f"{what} is {ticked(choices, 'or')}", answer)


def numbers(answer: object) -> Array:
    try:
        if not np.isnan(given := np.asarray(answer, float)).any():  # NumPy takes None for NaN
            return given
    except (TypeError, ValueError, OverflowError):
        pass
    raise _refusal("give a number or a list of numbers", answer)


def argument(answer: object, type: Type) -> object:
    """For a buffer, any numbers become an array of its element type."""
    if not isinstance(answer, np.ndarray | list | tuple):
        return answer
    try:
        return np.array(answer, dtype_of(element_of(type)))
    except (TypeError, ValueError, OverflowError):
        raise _refusal(f"give an array for the `{type}`", answer) from None


def pairs(answer: Any, what: str) -> list[tuple[int, int]]:
    try:
        return [(whole_number(one, what), whole_number(other, what)) for one, other in answer]
    except (TypeError, ValueError):
        raise _refusal("give a list of pairs, such as `[(1, 2), (3, 4)]`", answer) from None


def results(module: Module, answer: object) -> set[str]:
    """The ops meant by some values, or by a string of them, each as its first result."""
    items = (
        list(answer) if isinstance(answer, Iterable) and not isinstance(answer, str) else [answer]
    )
    if not all(isinstance(item, str | int) for item in items):
        raise _refusal('give the names of values, as in `["%a", "%b"]`', answer)
    names = set()
    for name in re.findall(r"[^\s,]+", " ".join(map(str, items))):
        value = find_value(module.root, name, None, None)
        if not (definer := definer_of(value)).results:
            help = "name only results of ops, such as the value that a read gives"
            raise IrkitError(f"`{value.name}` is an argument, which no op computes", help=help)
        names.add(definer.result.name)
    return names


def for_each(
    answer: object, keys: Iterable[str], synonyms: Mapping[str, str] | None = None
) -> dict[str, object]:
    """A dict with an entry for each of `keys`, whose `%` or `@` may be left out."""
    names = {key: key for key in keys}
    wanted = f"give a dict with an entry for each of {ticked(names)}"
    if not isinstance(answer, Mapping):
        raise _refusal(wanted, answer)
    meanings = {name.lstrip("%@"): key for name, key in {**names, **(synonyms or {})}.items()}
    entries = {}
    for name, guess in answer.items():
        if not (key := meanings.get(str(name).lstrip("%@"))):
            raise IrkitError(f"the question is not about `{name!s:.40}`", help=wanted)
        entries[key] = guess
    if missing := [key for key in names if key not in entries]:
        raise IrkitError(f"your answer lacks {ticked(missing)}")
    return entries


def kernel(answer: Module | str) -> Module:
    """`answer` may be the name of a `%%mlir` cell, whose variable does not exist after a typo.

    A cell with an error keeps its last good module, which is no longer the answer.
    """
    if isinstance(answer, str) and not answer.isidentifier():
        return api.parse(answer)
    name, shell = answer if isinstance(answer, str) else answer.source.name, get_ipython()
    history = shell.history_manager if shell else None
    for cell in reversed(history.input_hist_raw if history else []):
        magic, _, text = cell.lstrip().partition("\n")
        if magic.startswith("%%mlir") and name in magic.split():
            api.parse(text)
            break
    module = shell.user_ns.get(name) if shell and isinstance(answer, str) else answer
    if not isinstance(module, Module):
        raise IrkitError(f"run the cell that starts with `%%mlir {name}` first")
    return module
