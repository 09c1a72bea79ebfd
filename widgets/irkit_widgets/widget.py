"""The workbench in a notebook."""

from __future__ import annotations

import traceback
from dataclasses import replace
from typing import Any

import anywidget
import traitlets
from IPython.display import display

from irkit.diagnostics.errors import IrkitError
from irkit.dumps.log import Log
from irkit.render.views import as_html, as_text
from irkit.session.session import Session
from irkit.settings import FOLD_EXT, Asked
from irkit.syntax.module import Module
from irkit_widgets import assets, messages
from irkit_widgets.bench import Bench, Json
from irkit_widgets.pages import bench_page
from irkit_widgets.questions import answer
from irkit_widgets.tabs import explain
from irkit_widgets.timeline import first_bench


class Workbench(anywidget.AnyWidget):
    """Setting `module`, `target`, `backend` or `session`, or moving the session, redraws it."""

    _esm = assets.static("widget.js")
    _css = assets.style()
    # In the widget's state, so that the first tab needs no answer from a kernel that may be busy.
    _subject = traitlets.Dict().tag(sync=True)
    _timeline = traitlets.Dict().tag(sync=True)

    def __init__(self, bench: Bench) -> None:
        past, timeline = bench.report.past, Json()
        if bench.log is not None and past:
            timeline = dict(messages.Timeline(html=as_html(bench.log), current=past.dump))
        super().__init__(_subject=explain.subject(bench), _timeline=timeline)
        self.bench = bench
        self._asking: str | None = None
        bench.listeners.append(self._changed)
        self.on_msg(self._received)

    @property
    def module(self) -> Module:
        """The module as edited so far. `session.module` is the one at the current step."""
        return self.bench.asked.module

    @module.setter
    def module(self, module: Module | str) -> None:
        self.bench.edit(module)

    @property
    def target(self) -> str:
        return self.bench.asked.settings.target

    @target.setter
    def target(self, target: str) -> None:
        self.bench.choose(target, FOLD_EXT in self.bench.asked.settings.options, self.backend)

    @property
    def backend(self) -> str | None:
        return self.bench.asked.settings.backend

    @backend.setter
    def backend(self, backend: str | None) -> None:
        self.bench.choose(self.target, FOLD_EXT in self.bench.asked.settings.options, backend)

    @property
    def session(self) -> Session:
        """What the Steps tab shows. Each module and target has one of its own."""
        return self.bench.session

    @session.setter
    def session(self, session: Session) -> None:
        if not isinstance(session, Session):
            raise IrkitError(f"expected a session, not {session!r:.80}")
        old, asked = self.module, session.trace.asked
        backend = self.backend if asked.settings.target == self.target else None
        self.bench.look_at(Asked(asked.module, replace(asked.settings, backend=backend)))
        if asked.module is not old:
            self.bench.earlier.append(old)
        self.bench.adopt(session)
        self.bench.tell("subject")
        self.bench.tell("session")

    def to_html(self) -> str:
        """The workbench as one page that needs neither a kernel nor a network."""
        return bench_page(self.bench, "Explain")

    def _changed(self, what: str) -> None:
        if what == "subject":
            self._subject = dict(explain.subject(self.bench))
        else:
            self.send(messages.SessionMoved(moved_by=self._asking))

    def _received(self, _widget: object, message: messages.Request, _buffers: object) -> None:
        self._asking = message["view"]
        try:
            found = answer(self.bench, message["question"], message["arguments"])
        except Exception:  # as from a user's pattern; a callback's traceback would go unseen
            found = dict(messages.Failure(error=traceback.format_exc(limit=-3)))
        finally:
            self._asking = None
        self.send(messages.Reply(view=message["view"], number=message["number"], answer=found))

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[Json, Json]:
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        report, log = self.bench.report, self.bench.log
        html = self._timeline.get("html", "") + as_html(report)
        text = as_text(report if log is None else log)
        return {**data, "text/html": html, "text/plain": text}, metadata

    def _ipython_display_(self) -> None:
        data, metadata = self._repr_mimebundle_()
        display(data, metadata=metadata, raw=True)
        # In a reopened notebook JupyterLab prefers a dead widget to the HTML beside it.
        spare = (
            f"<style>{assets.static('spare.css')}</style>"
            f'<div class="irkit-spare" style="display:none">{data["text/html"]}</div>'
        )
        display({"text/html": spare, "text/plain": ""}, metadata={"spare": True}, raw=True)


def show_log(log: Log) -> None:
    if bench := first_bench(log):
        display(Workbench(bench))
    else:
        display({"text/html": as_html(log), "text/plain": as_text(log)}, raw=True)
