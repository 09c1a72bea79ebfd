"""A session as JSON. It holds the user's text and choices, and nothing that irkit works out."""

import json
import os
from typing import Any, NamedTuple, TypeVar

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.session.choices import Address
from irkit.settings import FOLD_EXT, Settings
from irkit.syntax.text import opened

FORMAT = "irkit-session"
VERSION = 1
_MOST_BYTES = 8 * limits.MODULE_BYTES  # escapes make a text longer
T = TypeVar("T")


class Mark(NamedTuple):
    """A step. Its number is only a hint, as a later release may take other steps before it."""

    step: int
    address: Address


class Chosen(NamedTuple):
    address: Address
    after: Mark | None  # the step before it


class Saved(NamedTuple):
    name: str
    text: str
    first_line: int
    settings: Settings
    choices: list[Chosen]
    last: Mark | None  # the last step taken
    finished: bool


def _entry(mark: Mark | None) -> dict[str, object] | None:
    return {"step": mark.step, **mark.address._asdict()} if mark else None


def to_json(saved: Saved) -> str:
    data = {
        "format": FORMAT,
        "version": VERSION,
        "name": saved.name,
        "text": saved.text,
        "first_line": saved.first_line,
        "target": saved.settings.target,
        "fold_ext": FOLD_EXT in saved.settings.options,
        "choices": [{**c.address._asdict(), "after": _entry(c.after)} for c in saved.choices],
        "last": _entry(saved.last),
        "finished": saved.finished,
    }
    return json.dumps(data, indent=1) + "\n"


def read(path: str | os.PathLike[str]) -> Saved:
    name = os.fspath(path)
    with opened(name) as file:
        content = file.read(_MOST_BYTES)
    try:
        return _saved(json.loads(content), name)
    except (ValueError, RecursionError) as error:
        help = "irkit.load_session reads what Session.save has written; irkit.load reads MLIR"
        raise IrkitError(f"{name} is not a saved session: {error}", help=help) from None


def _saved(data: Any, name: str) -> Saved:
    if _field(data, "format", str) != FORMAT:
        raise ValueError(f'"format" is not "{FORMAT}"')
    if (version := _field(data, "version", int)) > VERSION:
        message = f"{name} has version {version}, and this irkit reads up to version {VERSION}"
        raise IrkitError(message, help="upgrade irkit")
    return Saved(
        _field(data, "name", str),
        _field(data, "text", str),
        _field(data, "first_line", int),
        Settings.of(_field(data, "target", str), _field(data, "fold_ext", bool)),
        [Chosen(_address(c), _mark(c.get("after"))) for c in _field(data, "choices", list)],
        _mark(data.get("last")),
        _field(data, "finished", bool),
    )


def _mark(entry: Any) -> Mark | None:
    return None if entry is None else Mark(_field(entry, "step", int), _address(entry))


def _address(entry: Any) -> Address:
    line, column, nth = (_field(entry, key, int) for key in ("line", "column", "nth"))
    pattern, op = (_field(entry, key, str) for key in ("pattern", "op"))
    return Address(pattern, op, line, column, nth)


def _field(data: Any, key: str, kind: type[T]) -> T:
    value = data.get(key) if isinstance(data, dict) else None
    if not isinstance(value, kind) or (isinstance(value, int) and value < 0):
        raise ValueError(f'"{key}" is missing or wrong')
    return value
