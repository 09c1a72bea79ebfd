"""The workbench as one page: the same views, with the answers recorded beforehand."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import count, islice

from irkit.ir.structure import definer_of, values_of
from irkit.ir.types import VectorType
from irkit_widgets import assets, messages
from irkit_widgets.bench import Bench, Json
from irkit_widgets.questions import answer
from irkit_widgets.tabs import explain, slices, steps, tables

# What a page holds at most. Past these, the view says that the rest needs a kernel.
MOST_STEPS = 2000
_MOST_STATE_LINES = 20_000
_MOST_CHAINS = 12
_MOST_SLICES = 24
_MOST_LAYOUTS = 12
_VSCALES = (1, 2, 4, 8, 16)


def _slice_questions(bench: Bench, subject: messages.Subject) -> Iterator[tuple[str, Json]]:
    yield "starts", {}
    for number, _ in subject["chains"][:_MOST_CHAINS]:
        yield "chain", {"number": number}
    values = (value for op in bench.asked.module.root.walk() for value in values_of(op))
    vectors = [value for value in values if value.name and isinstance(value.type, VectorType)]
    roots = [(root["value"], root["line"]) for root in slices.starts(bench)["roots"]]
    wanted = [(*root, each) for root in roots for each in ("backward", "forward", "both")]
    wanted += [(value.name, definer_of(value).place.line, "backward") for value in vectors]
    for value, line, direction in islice(dict.fromkeys(wanted), _MOST_SLICES):
        yield "value_slice", {"value": value, "line": line, "direction": direction}


def _recorded(bench: Bench, subject: messages.Subject, start: messages.Start) -> dict[str, Json]:
    answers: dict[str, Json] = {}

    def record(question: str, arguments: Json, given: messages.StepView | None = None) -> Json:
        key = json.dumps(arguments, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        answers[question + key] = dict(given) if given else answer(bench, question, arguments)
        return answers[question + key]

    for question, arguments in _slice_questions(bench, subject):
        record(question, arguments)
    if "value" in start:
        record("value_slice", {key: start[key] for key in ("value", "line", "direction")})
    for name in tables.NAMES:
        record("table", {"name": name})
    for vscale in dict.fromkeys((start.get("vscale", 2), *_VSCALES)):
        settings = {"vscale": vscale, "bounds": start.get("bounds", {})}
        first = record("layout", {**settings, "number": 0})
        for number in range(1, min(len(first.get("choices", ())), _MOST_LAYOUTS)):
            record("layout", {**settings, "number": number})
        if not first.get("scales"):
            break
    if total := record("step", {}).get("total", -1) + 1:
        positions = list(dict.fromkeys([*range(min(total, MOST_STEPS + 1)), total - 1]))
        has_room = total * len(subject["text"].split("\n")) <= _MOST_STATE_LINES
        for position in positions:
            record("seek", {"position": position}, steps.step_view(bench, position))
            if has_room or position in (0, total - 1):
                record("state", {"position": position})
        for page in count():
            if not record("outline", {"page": page})["after"]:
                break
    return answers


def section(bench: Bench, static: str, start: messages.Start, in_full: bool = True) -> str:
    """One workbench. `static` shows where scripts do not run, and `start` names the first view."""
    subject = explain.subject(bench)
    answers = _recorded(bench, subject, start) if in_full else {}
    data: messages.SavedPage = {"subject": subject, "start": start, "answers": answers}
    # With no `<` in it, nothing in the user's text can end the element.
    inert = json.dumps(data, separators=(",", ":")).replace("<", "\\u003c")
    return (
        f'<section class="irkit-export">{static}'
        f'<script type="application/json">{inert}</script></section>'
    )


def trailer() -> str:
    """What brings every section of a page to life."""
    return (
        f"<style>{assets.style()}{assets.static('page.css')}</style>\n"
        f'<script type="module">{assets.static("page.js")}</script>'
    )
