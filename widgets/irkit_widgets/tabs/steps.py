"""The stepper. No answer grows with the module: lists come a page at a time."""

from __future__ import annotations

from bisect import bisect_right
from itertools import groupby, islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import count, short
from irkit.ir.core import Operation
from irkit.render.listing import shortened
from irkit.render.summary import SYMBOLS, headline, sentence
from irkit.rewrite.one_to_n import is_bridge
from irkit.session.plan import Plan
from irkit.session.session import Session
from irkit.transforms.cleanup import CLEAN_UP
from irkit_widgets import messages
from irkit_widgets.bench import Bench
from irkit_widgets.controls import with_controls
from irkit_widgets.diffs import diff_view

_PAGE = 60  # entries of the outline
_LINES_AROUND = 100
_MOST_CANDIDATES = 30


class _Outline(NamedTuple):
    serial: int  # tells one plan from the next
    firsts: list[int]  # the number of each entry's first step
    chores: list[bool]


_outlines: WeakKeyDictionary[Plan, _Outline] = WeakKeyDictionary()
_serials = iter(range(2**53))


def _outline(plan: Plan) -> _Outline:
    """A pattern's step is an entry. Folds and erasures that follow each other share one."""
    if plan not in _outlines:
        tables = (plan.own, *(stage.patterns for stage in plan.stages))
        names = {each.rule.name for table in tables for row in table.values() for each in row}
        chosen = {choice.position + 1 for choice in plan.choices}
        runs = groupby(
            plan.trace.steps,
            lambda s: s.number if s.pattern in names or s.number in chosen else s.phase,
        )
        entries = [(next(run).number, isinstance(key, str)) for key, run in runs]
        _outlines[plan] = _Outline(next(_serials), [n for n, _ in entries], [c for _, c in entries])
    return _outlines[plan]


def outline(bench: Bench, page: int) -> messages.OutlinePage:
    plan = bench.session.plan
    (_, firsts, chores), steps = _outline(plan), plan.trace.steps
    ends = [*firsts[1:], len(steps) + 1]
    chosen = {choice.position + 1 for choice in plan.choices}
    entries: list[messages.OutlineEntry] = []
    for first, end, chore in islice(
        zip(firsts, ends, chores, strict=False), page * _PAGE, (page + 1) * _PAGE
    ):
        step, many = steps[first - 1], end - first > 1
        hazards = [h for change in plan.changes[first - 1 : end - 1] for h in change.hazards]
        entries.append(
            {
                "first": first,
                "last": end - 1,
                "phase": step.phase,
                "chore": chore,
                "title": f"{end - first} folds and erasures" if many else step.pattern,
                "detail": f"steps {first} to {end - 1}"
                if many
                else f"{short(step.op)}, line {step.line}",
                "chosen": first in chosen,
                "warning": next((h.code.label for h in hazards if h.code.kind != "note"), ""),
            }
        )
    after = (page + 1) * _PAGE
    return {
        "entries": entries,
        "before": firsts[page * _PAGE] - 1 if entries else 0,
        "after": firsts[after] if after < len(firsts) else None,
    }


def step_view(bench: Bench, position: int) -> messages.StepView:
    plan = bench.session.plan
    serial, firsts, _ = _outline(plan)
    steps, error = plan.trace.steps, plan.trace.error
    view: messages.StepView = {
        "position": position,
        "total": len(steps),
        "plan": serial,
        "page": max(bisect_right(firsts, position) - 1, 0) // _PAGE,
        "has_choices": bool(plan.choices),
        "warnings": [],
        "title": "",
        "detail": "",
    }
    if position:
        step = steps[position - 1]
        view |= {
            "title": f"Step {position} of {len(steps)}: {step.pattern}",
            "detail": step.summary,
            "mirrors": step.mirrors,
            "line": step.line,
            "diff": diff_view(step.diff),
            "warnings": [
                f"{SYMBOLS[hazard.code.kind]} {sentence(hazard.message)}"
                for hazard in plan.changes[position - 1].hazards
                if hazard.code.kind != "note"
            ],
        }
    elif steps:
        view["title"] = f"{count(len(steps), 'step')} to go"
        view["detail"] = f"The first is {steps[0].pattern}, on line {steps[0].line}."
    else:
        view["title"], view["detail"] = "The pass changes nothing", headline(plan.report)[0] + "."
    if position and step.phase == CLEAN_UP:
        last = next(each.number for each in steps if each.phase == CLEAN_UP) - 1
        view["note"] = (
            f"The pass in mlir-opt stops {f'after step {last}' if last else 'before step 1'}. "
            "The later steps are irkit's clean-up, which `--canonicalize` would do."
        )
    if position == len(steps) and error:
        ending = f"mlir-opt gives up at line {error.line}: {error.message}."
        view["warnings"].append(f"{SYMBOLS[error.kind]} {ending}")
    elif position == len(steps) and plan.trace.verdict == "blocked":
        view["warnings"].append(f"{SYMBOLS['blocked']} {with_controls(headline(plan.report)[1])}")
    return view


def step(bench: Bench) -> messages.StepView:
    return step_view(bench, bench.session.position)


def seek(bench: Bench, position: int) -> messages.StepView:
    bench.session.seek(position)
    return step(bench)


def drop_choices(bench: Bench) -> messages.Done:
    bench.take_step("dropping of choices", Session.reset)
    return {}


def apply(bench: Bench, plan: int, position: int, number: int) -> messages.StepView:
    session = bench.session
    if (plan, position) != (_outline(session.plan).serial, session.position):
        raise IrkitError("the session has moved on since this rewrite was offered")
    candidate = next(islice(session.plan.candidates(position), number, None))
    bench.take_step("choice of step", lambda session: session.apply(candidate))
    return step(bench)


def _states(plan: Plan, position: int) -> tuple[dict[Operation, str], bool]:
    """What is special about ops at this point, and whether a conversion is halfway."""
    states, halfway = dict[Operation, str](), False
    for _, stage in plan.open_stages(position):
        if not stage.takes_any_edit:
            done = (
                c.op
                for c in plan.changes[stage.start : position]
                if not c.op.regions and c.inserted
            )
            states |= dict.fromkeys(done, "replaced")
            states |= dict.fromkeys(stage.stepped(position, stage.end), "awaits")
            halfway = halfway or stage.start < position < stage.end
    if position:
        states |= dict.fromkeys(plan.changes[position - 1].inserted, "new")
    return states, halfway


def state(
    bench: Bench, position: int, line: int | None = None, centre: int | None = None
) -> messages.ModuleState:
    """The candidates, and the module around `centre`, what came of `line`, or the last change."""
    plan = bench.session.plan
    position = min(position, len(plan.changes))
    starts = plan.history.lines_after(position)
    texts = plan.history.text_after(position).removesuffix("\n").split("\n")
    line = line or (plan.trace.steps[position - 1].line if position else 1)
    states, halfway = _states(plan, position)
    nearest = min(starts, key=lambda op: abs(op.place.line - line), default=None)
    centre = centre or (starts[nearest] if nearest else 1)
    first = max(min(centre - _LINES_AROUND, len(texts) - 2 * _LINES_AROUND), 1)
    shown = range(first, min(first + 2 * _LINES_AROUND, len(texts)) + 1)
    ops: dict[int, tuple[int, str]] = {}
    for op in (op for op in starts if starts[op] in shown):
        ops.setdefault(starts[op], (op.place.line, "cast" if is_bridge(op) else states.get(op, "")))
    candidates = list(islice(plan.candidates(position), _MOST_CANDIDATES + 1))
    return {
        "first": first,
        "total": len(texts),
        "centre": centre,
        "lines": [texts[number - 1] for number in shown],
        "short": {n: cut for n in shown if (cut := shortened(texts[n - 1])) != texts[n - 1]},
        "ops": ops,
        "halfway": halfway,
        "candidates": [(c.pattern, c.line) for c in candidates[:_MOST_CANDIDATES]],
        "more": len(candidates) > _MOST_CANDIDATES,
    }


def why_not(bench: Bench, line: int) -> messages.WhyNot:
    return {
        "declined": [
            {
                "pattern": each.pattern,
                "code": each.code,
                "message": with_controls(sentence(each.message)),
            }
            for each in bench.session.why_not(line)
        ]
    }


def module_text(bench: Bench, position: int) -> messages.Text:
    return {"text": bench.session.plan.history.text_after(position)}


def saved_session(bench: Bench) -> messages.Text:
    return {"text": bench.session.to_json()}


QUESTIONS = (outline, step, seek, drop_choices, apply, state, why_not, module_text, saved_session)
