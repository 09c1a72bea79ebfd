"""Write the TypeScript types of the workbench's messages, from the Python ones.

python scripts/message_types.py
"""

import inspect
import json
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin, get_type_hints, is_typeddict

from irkit_widgets import messages
from irkit_widgets.questions import QUESTIONS

OUTPUT = Path(__file__).parents[1] / "widgets" / "frontend" / "src" / "messages.ts"
_HEADER = "// Written by `make frontend` from irkit_widgets/messages.py and questions.py."
_SCALARS = {str: "string", int: "number", float: "number", bool: "boolean", NoneType: "null"}


def typescript(hint: Any) -> str:
    """The type that a value of `hint` has once it has been through JSON."""
    origin, parts = get_origin(hint), get_args(hint)
    if hint in _SCALARS:
        return _SCALARS[hint]
    if hint is Any:
        return "unknown"
    if is_typeddict(hint):
        return str(hint.__name__)
    if origin is Literal:
        return " | ".join(map(json.dumps, parts))
    if origin in (Union, UnionType):
        return " | ".join(map(typescript, parts))
    if origin in (list, Sequence):
        return f"Array<{typescript(parts[0])}>"
    if origin is tuple:
        return f"[{', '.join(map(typescript, parts))}]"
    if origin is dict:
        return f"Record<{', '.join(map(typescript, parts))}>"
    raise TypeError(f"{hint} is not a type of JSON")


def _fields(hints: dict[str, Any], optional: set[str]) -> list[str]:
    return [
        f"{name}{'?' if name in optional else ''}: {typescript(hint)};"
        for name, hint in hints.items()
    ]


def message_type(message: Any) -> Iterator[str]:
    if message.__doc__:
        yield f"/** {message.__doc__} */"
    fields = _fields(get_type_hints(message), message.__optional_keys__)
    if fields:
        yield f"export interface {message.__name__} {{"
        yield from (f"  {field}" for field in fields)
        yield "}"
    else:
        yield f"export type {message.__name__} = Record<string, never>;"


def question_type(name: str, question: Callable[..., Any]) -> Iterator[str]:
    hints = get_type_hints(question)
    if not is_typeddict(hints["return"]):
        raise TypeError(f"the answer to {name} must be a TypedDict from irkit_widgets.messages")
    _bench, *parameters = inspect.signature(question).parameters.values()
    optional = {each.name for each in parameters if each.default is not each.empty}
    fields = _fields({each.name: hints[each.name] for each in parameters}, optional)
    arguments = f"{{ {' '.join(fields)} }}" if fields else "Record<string, never>"
    yield f"  {name}: {{"
    yield f"    arguments: {arguments};"
    yield f"    answer: {typescript(hints['return'])};"
    yield "  };"


def text() -> str:
    lines = [_HEADER]
    for message in filter(is_typeddict, vars(messages).values()):
        lines += ["", *message_type(message)]
    lines += ["", "export interface Questions {"]
    for name, question in QUESTIONS.items():
        lines += question_type(name, question)
    return "\n".join([*lines, "}", ""])


if __name__ == "__main__":
    OUTPUT.write_text(text(), encoding="utf-8")
