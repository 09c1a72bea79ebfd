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

# On a page, the first few dumps have every tab, and these many their Explain tab.
_MOST_IN_FULL = 2
_MOST_DUMPS = 24


def _bench(log: Log, dump: Dump) -> Bench | None:
    with suppress(IrkitError):  # the timeline says why
        bench = Bench(log.explained(dump))
        bench.log = log
        return bench
    return None


def first_bench(log: Log) -> Bench | None:
    return _bench(log, log.worst(log.target))


def log_section(log: Log) -> str:
    """The timeline, with a hidden workbench for each of the dumps that matter most."""
    story = timeline.story_of(log)
    first = [log.worst(log.target).index, *story.marks]
    rest = (dump.index for dump in sorted(log, key=lambda dump: not dump.changed))
    views: list[str] = []
    for index in islice(dict.fromkeys([*first, *rest]), _MOST_DUMPS):
        if bench := _bench(log, log.opened(index)):
            in_full = len(views) < _MOST_IN_FULL
            static = "" if views else as_html(bench.report)
            section = export.section(bench, static, {"tab": "Explain"}, in_full)
            views.append(f'<div data-shows="{index}"{" hidden" if views else ""}>{section}</div>')
    return (
        f'<div class="irkit-log"><div>{timeline.log_html(log, story)}</div>{"".join(views)}</div>'
    )
