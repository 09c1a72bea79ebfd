"""A pass log as a timeline whose rows open a dump in the workbench."""

from __future__ import annotations

from contextlib import suppress
from itertools import islice

from irkit.diagnostics.errors import IrkitError
from irkit.dumps.log import Dump, Log
from irkit.render import timeline
from irkit.render.views import as_html
from irkit_widgets import export
from irkit_widgets.bench import Bench

# On a page every dump has every tab, but after the first few with fewer slices and steps.
_MOST_IN_FULL = 2
_SHARE_OF_THE_REST = 0.02
_MOST_DUMPS = 24


def _bench(log: Log, dump: Dump) -> Bench | None:
    with suppress(IrkitError):  # the timeline says why
        return Bench(log.explained(dump), log=log)
    return None


def first_bench(log: Log) -> Bench | None:
    return _bench(log, log.first_to_open()) if log else None


def log_section(log: Log) -> str:
    """The timeline, with a hidden workbench for each of the dumps that matter most."""
    story = timeline.story_of(log)
    first = [log.first_to_open().index, *story.marks] if log else []
    rest = (dump.index for dump in sorted(log, key=lambda dump: not dump.changed))
    views: list[str] = []
    for index in islice(dict.fromkeys([*first, *rest]), _MOST_DUMPS):
        if bench := _bench(log, log.opened(index)):
            share = 1 if len(views) < _MOST_IN_FULL else _SHARE_OF_THE_REST
            static = "" if views else as_html(bench.report)
            section = export.section(bench, static, {"tab": "Explain"}, share)
            views.append(f'<div data-shows="{index}"{" hidden" if views else ""}>{section}</div>')
    return (
        f'<div class="irkit-log"><div>{timeline.log_html(log, story)}</div>{"".join(views)}</div>'
    )
