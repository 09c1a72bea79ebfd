"""The workbench as one page: the same views, with the answers recorded beforehand."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from itertools import count

from irkit import api
from irkit.ir.structure import definer_of, values_of
from irkit.ir.types import VectorType
from irkit_widgets import actions, assets, messages
from irkit_widgets.bench import Bench, Json
from irkit_widgets.questions import answer
from irkit_widgets.tabs import explain, slices, steps, tables

# What a page holds at most. Past these, the view says that the rest needs a kernel.
MOST_STEPS = 2000
_MOST_STATE_LINES = 20_000
_MOST_CHAINS = 12
_MOST_LAYOUTS = 12
_VSCALES = (1, 2, 4, 8, 16)
# A slice costs the ops of the module to find, and its picture takes room.
_MOST_SLICED_OPS, _LEAST_VALUES = 4000, 6
_MOST_SLICE_BYTES = 2_000_000


class _Recording:
    """Questions with their answers. Equal answers are held once."""

    def __init__(self, bench: Bench) -> None:
        self._bench = bench
        self.questions: dict[str, int] = {}
        self.answers: list[Mapping[str, object]] = []
        self.size = 0
        self._numbers: dict[str, int] = {}

    def ask(self, question: str, **arguments: object) -> Json:
        found = answer(self._bench, question, arguments)
        self.add(question, arguments, found)
        return found

    def add(self, question: str, arguments: Json, found: Mapping[str, object]) -> None:
        key = json.dumps(arguments, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        text = json.dumps(found)
        number = self._numbers.setdefault(text, len(self.answers))
        if number == len(self.answers):
            self.size += len(text)
            self.answers.append(found)
        self.questions[question + key] = number


def _record_slices(
    recording: _Recording, bench: Bench, start: messages.Start, share: float
) -> None:
    """Every value of a small module; of a large one the roots, then the first vectors."""
    starts, ops = slices.starts(bench), list(bench.asked.module.root.walk())
    values = [value for op in ops for value in values_of(op) if value.name]
    values.sort(key=lambda value: not isinstance(value.type, VectorType))
    roots = [(root["value"], root["line"]) for root in starts["roots"]]
    first = [(start["value"], start["line"])] if "value" in start else []
    named = ((value.name, definer_of(value).place.line) for value in values)
    wanted = list(dict.fromkeys([*first, *roots, *named]))
    most = int(share * max(_MOST_SLICED_OPS // max(len(ops), 1), _LEAST_VALUES))
    held, full = [], recording.size + share * _MOST_SLICE_BYTES
    for value, line in wanted[: max(most, 1)]:
        held.append((value, line))
        for direction in api.DIRECTIONS:
            recording.ask("value_slice", value=value, line=line, direction=direction)
        if recording.size > full:
            break
    if len(held) < len(wanted):
        starts["roots"] = [
            each for each in starts["roots"] if (each["value"], each["line"]) in held
        ]
        starts["held"] = [each for each in held if each not in roots]
    recording.add("starts", {}, starts)
    for number in dict.fromkeys(root["chain"] for root in starts["roots"]):
        recording.ask("chain", number=number)


def _record_layouts(recording: _Recording, start: messages.Start, share: float) -> None:
    for vscale in dict.fromkeys((start.get("vscale", 2), *_VSCALES)):
        ask = partial(recording.ask, "layout", vscale=vscale, bounds=start.get("bounds", {}))
        first = ask(number=0)
        for number in range(1, min(len(first.get("choices", ())), int(share * _MOST_LAYOUTS))):
            ask(number=number)
        if not first.get("scales"):
            break


def _record_steps(recording: _Recording, bench: Bench, share: float) -> None:
    if not (total := recording.ask("step").get("total", -1) + 1):
        return
    lines = bench.report.input.text.count("\n") + 1
    has_room = total * lines <= share * _MOST_STATE_LINES
    for position in dict.fromkeys([*range(min(total, int(share * MOST_STEPS) + 1)), total - 1]):
        recording.add("seek", {"position": position}, steps.step_view(bench, position))
        if has_room or position in (0, total - 1):
            recording.ask("state", position=position)
    for page in count():
        if not recording.ask("outline", page=page)["after"]:
            break


def section(bench: Bench, static: str, start: messages.Start, share: float = 1) -> str:
    """One workbench. `static` shows where scripts do not run, and `start` names the first view.

    It holds that `share` of the slices, layouts and steps that a page has room for.
    """
    subject, recording = explain.subject(bench), _Recording(bench)
    for number, _ in subject["chains"][:_MOST_CHAINS]:
        recording.ask("chain", number=number)
    for name in tables.NAMES:
        recording.ask("table", name=name)
    _record_slices(recording, bench, start, share)
    _record_layouts(recording, start, share)
    _record_steps(recording, bench, share)
    data: messages.SavedPage = {
        "subject": subject,
        "status": actions.status(bench),
        "start": start,
        "questions": recording.questions,
        "answers": recording.answers,
    }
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
