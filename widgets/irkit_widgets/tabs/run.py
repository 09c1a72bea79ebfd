"""The check of the session's lowering, and any vector as a heat map before and after it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from irkit import api
from irkit.render import checks
from irkit.render.summary import sentence
from irkit_widgets import messages
from irkit_widgets.bench import Bench

if TYPE_CHECKING:
    from irkit.execute.numbers import Array
    from irkit.execute.watch import Recording, Watched

_MOST_VALUES = 500


def checked(bench: Bench) -> messages.CheckView:
    plan = bench.session.plan
    check = bench.kept("check", lambda: api.check(bench.asked.module, plan.trace), plan)
    difference, view = check.difference, None
    if difference and difference.output and difference.output.before.size:
        from irkit.render.heat import heat_maps  # loads NumPy, as do the imports below

        name, before, after, wrong = difference.output
        maps = heat_maps({"before": before, "after": after}, difference.index, wrong)
        view = messages.Picture(name=name, svg=maps.svg(f"Heat maps of {name}"))
    runs = [(difference.function, difference.vscale)] if difference else []
    runs += [(trial.function, trial.vscale) for trial in check.trials]
    return {
        "verdict": check.verdict,
        "headline": (
            checks.check_headline(check),
            sentence(check.reason) if check.reason else checks.coverage(check),
        ),
        "facts": [*checks.facts_of(check).items(), *(("note", note) for note in check.notes)],
        "difference": view,
        "runs": list(dict.fromkeys(runs))[:_MOST_VALUES] or [(None, 1)],
    }


def _recordings(
    bench: Bench, function: str | None, vscale: int
) -> tuple[Recording, Recording | None, dict[int, int]]:
    """Both runs, and for each line of the result the user's line that it came from."""
    from irkit.execute.watch import record_values

    module, plan = bench.asked.module, bench.session.plan
    before = record_values(module, function=function, vscale=vscale)
    if plan.trace.error:
        return before, None, {}
    after = record_values(plan.trace.result, module, function=function, vscale=vscale)
    starts = plan.history.lines_after(len(plan.changes))
    return before, after, {line: op.place.line for op, line in reversed(starts.items())}


def _matrix(value: Watched, time: int) -> tuple[Array, str] | None:
    """What the first warp had. Where its lanes differ, each is a row."""
    if time >= len(value.snapshots):
        return None
    lanes = value.snapshots[time][0]
    if len(lanes) == 1:
        return lanes[0], value.name
    return lanes.reshape(len(lanes), -1), f"{value.name}, a row for each lane"


def _pictures(sides: dict[str, Watched], time: int) -> list[str]:
    from irkit.render.heat import heat_maps, window_text

    arrays = {}
    for side, value in sides.items():
        if (found := _matrix(value, time)) and found[0].size:
            part = window_text(found[0].shape, (0,) * found[0].ndim)
            arrays[f"{side}: {found[1][:40]}{part}"] = found[0]
    alike = len({array.shape for array in arrays.values()}) == 1
    groups = [arrays] if alike else [{title: array} for title, array in arrays.items()]
    return [heat_maps(group).svg(" and ".join(group)) for group in groups]


def heat(
    bench: Bench,
    function: str | None,
    vscale: int,
    before: int | None,
    after: int | None,
    time: int,
) -> messages.HeatView:
    """With no `before`, the last value that is no mask. With no `after`, what came of `before`."""
    key = (bench.session.plan, function, vscale)
    old, new, origins = bench.kept("recordings", lambda: _recordings(bench, function, vscale), key)
    olds, news = old.values[:_MOST_VALUES], new.values[:_MOST_VALUES] if new else []
    faults = (run.fault for run in (old, new) if run)
    view: messages.HeatView = {
        "befores": [f"{each.name} : {each.type}, line {each.place.line}" for each in olds],
        "afters": [
            f"{e.name} : {e.type}, from line {origins.get(e.place.line, '?')}" for e in news
        ],
        "inputs": old.inputs,
        "faults": [f"A run ended early: {f.message}." for f in faults if f],
        "times": 0,
        "pictures": [],
    }
    if not olds:
        return view
    if before is None:
        data = (n for n, value in enumerate(olds) if not value.type.endswith("xi1>"))
        before = max(data, default=0)
    before = min(before, len(olds) - 1)
    sides = {"before": olds[before]}
    if after is None:
        after = _successor(olds[before], news, origins)
    if after is not None and after < len(news):
        sides["after"] = news[after]
    times = max(len(value.snapshots) for value in sides.values())
    time = max(min(time, times - 1), 0)
    view |= {"before": before, "after": after, "time": time, "times": times}
    return view | {"computed": olds[before].times, "pictures": _pictures(sides, time)}


def _successor(value: Watched, later: list[Watched], origins: dict[int, int]) -> int | None:
    """Of the values from the same line, the last that is named after `value`, or else the last."""
    successors = [
        n for n, each in enumerate(later) if origins.get(each.place.line) == value.place.line
    ]
    named = [n for n in successors if f"{later[n].name}_".startswith(f"{value.name}_")]
    return next(reversed(named or successors), None)


QUESTIONS = (checked, heat)
