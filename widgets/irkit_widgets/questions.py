"""Everything that a view may ask. Each question is a function of the bench and JSON arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from irkit.diagnostics.errors import IrkitError
from irkit_widgets import actions, messages
from irkit_widgets.bench import Bench, Json
from irkit_widgets.controls import with_controls
from irkit_widgets.tabs import recipes, run, slices, steps, tables, tiles

QUESTIONS: dict[str, Callable[..., Mapping[str, object]]] = {
    question.__name__: question
    for module in (actions, slices, steps, tiles, tables, run, recipes)
    for question in module.QUESTIONS
}
_STALE = messages.Failure(error="Nothing was done: the workbench had changed by then.", stale=True)


def answer(bench: Bench, question: str, arguments: Json, revision: int | None = None) -> Json:
    """`revision` names the state that the question was meant for. In another it does nothing."""
    function = QUESTIONS[question]
    if revision not in (None, bench.revision) and function not in actions.IN_ANY_STATE:
        return dict(_STALE)
    try:
        return dict(function(bench, **arguments))
    except IrkitError as error:
        said = with_controls(str(error))
        return dict(messages.Failure(error=said, line=error.line, column=error.column))
