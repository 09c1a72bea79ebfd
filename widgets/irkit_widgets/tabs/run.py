"""The check of the session's lowering, and any vector as a heat map before and after it."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from irkit import api
from irkit.diagnostics.words import on_lines
from irkit.execute.records import Check, Difference
from irkit.render import checks
from irkit.render.summary import sentence
from irkit.syntax.module import Module
from irkit.targets import TARGETS
from irkit_widgets import messages
from irkit_widgets.bench import Bench

if TYPE_CHECKING:
    from irkit.execute.numbers import Array
    from irkit.execute.watch import Recording, Watched

_MOST_VALUES = 500


def _check(bench: Bench) -> Check:
    plan = bench.session.plan
    return bench.kept("check", lambda: api.check(bench.asked.module, plan.trace), plan)


def _beside_the_verdict(bench: Bench) -> list[tuple[str, str]]:
    """Why a run can find no difference though the header says that something goes wrong."""
    report = bench.report
    if report.verdict == "miscompiles":
        lines = on_lines(each.line for each in report.findings if each.kind == "miscompile")
        why = "the Explain tab says what goes wrong there, and these inputs do not show it"
        if bench.session.plan.choices:
            why += ", or your choice of steps avoids it"
        return [("note", f"The verdict is still `miscompiles`, because of {lines}: {why}.")]
    if report.verdict == "fails":
        return [("note", "The verdict is still `fails`: this runs no backend, only the pass.")]
    return []


def checked(bench: Bench) -> messages.CheckView:
    check = _check(bench)
    difference, view = check.difference, None
    if difference and difference.output and difference.output.before.size:
        from irkit.render.heat import heat_maps  # loads NumPy, as do the imports below

        name, before, after, wrong = difference.output
        maps = heat_maps({"before": before, "after": after}, difference.index, wrong)
        view = messages.Picture(name=name, svg=maps.svg(f"Heat maps of {name}"))
    runs = [(difference.function, difference.vscale)] if difference else []
    runs += [(trial.function, trial.vscale) for trial in check.trials]
    facts = [*checks.facts_of(check).items(), *(("note", note) for note in check.notes)]
    return {
        "verdict": check.verdict,
        "headline": (
            checks.check_headline(check),
            sentence(check.reason) if check.reason else checks.coverage(check),
        ),
        "facts": [*_beside_the_verdict(bench), *facts] if check.equal else facts,
        "difference": view,
        "runs": list(dict.fromkeys(runs))[:_MOST_VALUES] or [(None, 1)],
    }


def _failing(bench: Bench, function: str | None, vscale: int) -> Difference | None:
    found = _check(bench).difference
    return found if found and (found.function, found.vscale) == (function, vscale) else None


def _recordings(
    bench: Bench, function: str | None, vscale: int
) -> tuple[Recording, Recording | None, dict[int, int]]:
    """Both runs, and for each line of the result the user's line that it came from."""
    from irkit.execute.threads import Launch
    from irkit.execute.watch import record_values

    module, plan, failing = (
        bench.asked.module,
        bench.session.plan,
        _failing(bench, function, vscale),
    )
    launch = Launch(None, TARGETS[bench.report.target].hardware.subgroup_size)

    def record(side: Module) -> Recording:
        given = list(failing.inputs.values()) if failing else None
        return record_values(
            side, module, function=function, arguments=given, vscale=vscale, launch=launch
        )

    before = record(module)
    if plan.trace.error:
        return before, None, {}
    after = record(plan.trace.result)
    starts = plan.history.lines_after(len(plan.changes))
    return before, after, {line: op.place.line for op, line in reversed(starts.items())}


def _pictures(arrays: dict[str, Array]) -> list[str]:
    from irkit.render.heat import heat_maps, window_text

    titled = {
        f"{title}{window_text(array.shape, (0,) * array.ndim)}": array
        for title, array in arrays.items()
        if array.size
    }
    alike = len({array.shape for array in titled.values()}) == 1
    groups = [titled] if alike else [{title: array} for title, array in titled.items()]
    return [heat_maps(group).svg(" and ".join(group)) for group in groups]


def heat(
    bench: Bench,
    function: str | None,
    vscale: int,
    before: int | None,
    after: int | None,
    time: int,
) -> messages.HeatView:
    """With no `before`, the first value that is wrong, or the last. With no `after`, its heirs."""
    from irkit_widgets.tabs.pairing import side_by_side

    failing = _failing(bench, function, vscale)
    key = (bench.session.plan, function, vscale)
    old, new, origins = bench.kept("recordings", lambda: _recordings(bench, function, vscale), key)
    # The op inside a `vector.mask` has a result without a name, which the mask's stands for.
    olds, news = (
        [each for each in run.values if each.name][:_MOST_VALUES] if run else []
        for run in (old, new)
    )
    faults = (run.fault for run in (old, new) if run)
    view: messages.HeatView = {
        "befores": [f"{each.name} : {each.type}, line {each.place.line}" for each in olds],
        "afters": [
            f"{e.name} : {e.type}, from line {origins.get(e.place.line, '?')}" for e in news
        ],
        "inputs": failing.summary if failing else old.inputs,
        "failed": failing is not None,
        "faults": [f"A run ended early: {f.message}." for f in faults if f],
        "times": 0,
        "pictures": [],
    }
    if not olds:
        return view
    if before is None:
        before = _first_to_show(olds, news, origins, failing is not None)
    value = olds[before := min(before, len(olds) - 1)]
    heirs = _successors(value, news, origins) if after is None else [min(after, len(news) - 1)]
    parts = [news[number] for number in heirs]
    times = max(len(each.snapshots) for each in (value, *parts))
    time = max(min(time, times - 1), 0)
    pair = side_by_side(value, parts, time)
    return view | {
        "before": before,
        "after": heirs[-1] if heirs else None,
        "time": time,
        "times": times,
        "computed": max(each.times for each in (value, *parts)),
        "pictures": _pictures(pair.arrays),
        "relation": pair.relation,
    }


def _first_to_show(
    olds: list[Watched], news: list[Watched], origins: dict[int, int], has_failed: bool
) -> int:
    from irkit_widgets.tabs.pairing import side_by_side

    data = [n for n, value in enumerate(olds) if not value.type.endswith("xi1>")]
    for number in data if has_failed else ():
        parts = [news[each] for each in _successors(olds[number], news, origins)]
        if side_by_side(olds[number], parts, 0).differs:
            return number
    return max(data, default=0)


def _successors(value: Watched, later: list[Watched], origins: dict[int, int]) -> list[int]:
    """Of the values from its line: its tiles, or the last that is named after it, or the last."""
    found = [n for n, each in enumerate(later) if origins.get(each.place.line) == value.place.line]
    stem = re.escape(value.name.replace("#", "_").removeprefix("%"))
    named = [n for n in found if re.match(rf"%[a-z]?{stem}(_|$)", later[n].name)]
    tiles = {
        int(tile[1]): n for n in named if (tile := re.search(r"_t(\d+)(_\d+)?$", later[n].name))
    }
    return [tiles[number] for number in sorted(tiles)] or (named or found)[-1:]


QUESTIONS = (checked, heat)
