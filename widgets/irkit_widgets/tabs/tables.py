"""The tables that `.to_frame()` gives."""

from __future__ import annotations

from irkit.diagnostics.display import Displayable
from irkit_widgets import messages
from irkit_widgets.bench import Bench

NAMES = ("ops", "findings", "steps")


def table(bench: Bench, name: str) -> messages.TableView:
    record: Displayable = bench.asked.module if name == "ops" else bench.report
    frame = (bench.session.trace if name == "steps" else record).to_frame()
    return {"columns": list(frame.columns), "rows": frame.astype(object).to_numpy().tolist()}


QUESTIONS = (table,)
