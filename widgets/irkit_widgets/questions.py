"""Everything that a view may ask. Each question is a function of the bench and JSON arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from irkit.diagnostics.errors import IrkitError
from irkit_widgets import messages
from irkit_widgets.bench import Bench, Json
from irkit_widgets.tabs import dumps, explain, run, slices, steps, tables, tiles

QUESTIONS: dict[str, Callable[..., Mapping[str, object]]] = {
    question.__name__: question
    for tab in (explain, slices, steps, tiles, tables, run, dumps)
    for question in tab.QUESTIONS
}


def answer(bench: Bench, question: str, arguments: Json) -> Json:
    try:
        return dict(QUESTIONS[question](bench, **arguments))
    except IrkitError as error:
        return dict(messages.Failure(error=str(error), line=error.line, column=error.column))
