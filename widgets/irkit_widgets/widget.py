"""The workbench in a notebook."""

from __future__ import annotations

import json
import traceback
from dataclasses import replace
from itertools import count
from pathlib import PurePath
from typing import Any

import anywidget
import traitlets
from IPython.display import DisplayHandle, display

from irkit.diagnostics.errors import IrkitError
from irkit.dumps.log import Log
from irkit.render.summary import findings_to_show, split_asides
from irkit.render.views import as_html, as_text
from irkit.session.session import Session
from irkit.syntax.module import Module
from irkit.targets.common.records import Report
from irkit_widgets import actions, assets, messages
from irkit_widgets.bench import Bench, Event, Json
from irkit_widgets.cell import Cell, marks_of
from irkit_widgets.pages import bench_page
from irkit_widgets.questions import answer
from irkit_widgets.tabs import explain
from irkit_widgets.timeline import first_bench

# By the name of the module or the file. An older one of that name gets a number: "k (1)".
workbenches: dict[str, Workbench] = {}


class Workbench(anywidget.AnyWidget):
    """Setting `module`, `target`, `backend` or `session`, or moving the session, redraws it."""

    _esm = assets.static("widget.js")
    _css = assets.style()
    # In the widget's state, so that the first tab needs no answer from a kernel that may be busy.
    _subject = traitlets.Dict().tag(sync=True)
    _status = traitlets.Dict().tag(sync=True)
    _timeline = traitlets.Dict(None, allow_none=True).tag(sync=True)
    _cell_run = traitlets.Dict(None, allow_none=True).tag(sync=True)
    _start = traitlets.Dict().tag(sync=True)
    _id = traitlets.Unicode().tag(sync=True)

    def __init__(self, bench: Bench, tab: str = "Explain") -> None:
        super().__init__(_start={"tab": tab}, _timeline=None, _cell_run=None)
        self.bench = bench
        self._id = self.model_id
        self._cell: Cell | None = None
        self._name = ""
        self._asking: str | None = None
        self._sent: Report | None = None  # the report that the views have
        self._timelines: dict[str, str] = {}  # by target
        self._spare: DisplayHandle | None = None
        self._spare_shows: object = None
        self._register()
        bench.listeners.append(self._changed)
        self.on_msg(self._received)

    @property
    def module(self) -> Module:
        """The module as edited so far. `session.module` is the one at the current step."""
        return self.bench.asked.module

    @module.setter
    def module(self, module: Module | str) -> None:
        with self.bench.lock:
            self.bench.edit(module)

    @property
    def text(self) -> str:
        """The text as it was typed, also if it has a syntax error."""
        return self.bench.state.text

    @property
    def target(self) -> str:
        return self.bench.asked.settings.target

    @target.setter
    def target(self, target: str) -> None:
        with self.bench.lock:
            self.bench.choose(target=target)

    @property
    def backend(self) -> str | None:
        return self.bench.asked.settings.backend

    @backend.setter
    def backend(self, backend: str | None) -> None:
        with self.bench.lock:
            self.bench.choose(backend=backend or "")

    @property
    def session(self) -> Session:
        """What the Steps tab shows. Each module and target has one of its own."""
        with self.bench.lock:
            return self.bench.session

    @session.setter
    def session(self, session: Session) -> None:
        if not isinstance(session, Session):
            raise IrkitError(f"expected a session, not {session!r:.80}")
        with self.bench.lock:
            self.bench.adopt(session)

    def to_html(self) -> str:
        """The workbench as one page that needs neither a kernel nor a network."""
        with self.bench.lock:
            return bench_page(self.bench, "Explain")

    def follow_run(self, cell: Cell | None, report: Report) -> None:
        """`%%mlir` has been run. From now on the changes go to `cell`."""
        with self.bench.lock, self.hold_sync():
            self._cell, self._spare = cell, None
            run = messages.CellRun(id=cell.id, source=cell.source) if cell else None
            self.set_trait("_cell_run", run)
            self.bench.start_over(cell.body if cell else report.input.text, report)
            self._register()

    def _register(self) -> None:
        log = self.bench.log
        name = PurePath(self.bench.report.source if log is None else log.source).name
        workbenches.pop(self._name, None)
        if older := workbenches.get(name):
            older._list_as(
                next(key for n in count(1) if (key := f"{name} ({n})") not in workbenches)
            )
        self._list_as(name)

    def _list_as(self, name: str) -> None:
        self._name, workbenches[name] = name, self
        self._publish()

    def _publish(self) -> None:
        """In one message, so that no view shows half of a change."""
        bench = self.bench
        head = self._cell.head_for(bench.state.settings) if self._cell else ""
        python = f"irkit.workbenches[{json.dumps(self._name, ensure_ascii=False)}]"
        with self.hold_sync():
            if self._sent is not bench.report:
                self._subject, self._sent = dict(explain.subject(bench)), bench.report
            if bench.log is not None:
                self._timeline = dict(self._timeline_of(bench.log))
            self._status = dict(actions.status(bench, head, python))

    def _timeline_of(self, log: Log) -> messages.Timeline:
        if self.target not in self._timelines:
            self._timelines[self.target] = as_html(replace(log, target=self.target))
        edited = [
            dump
            for dump, history in self.bench.histories.items()
            if dump is not None and history.state.text != history.original
        ]
        return {"html": self._timelines[self.target], "edited": edited}

    def _changed(self, event: Event) -> None:
        if event == "position":
            self.send(messages.SessionMoved(moved_by=self._asking))
            return
        self._publish()
        if self._asking is None:
            self._update_spare()

    def _received(self, _widget: object, message: messages.Request, _buffers: object) -> None:
        view, question, arguments = message["view"], message["question"], message["arguments"]
        with self.bench.lock:
            self._asking = view
            try:
                found = answer(self.bench, question, arguments, message["revision"])
            except Exception:  # as from a user's pattern; a callback's traceback would go unseen
                found = dict(messages.Failure(error=traceback.format_exc(limit=-3)))
            finally:
                self._asking = None
            now = self.bench.revision
            self.send(
                messages.Reply(view=view, number=message["number"], revision=now, answer=found)
            )
            self._update_spare()

    def _static_html(self) -> str:
        return (self._timeline["html"] if self._timeline else "") + as_html(self.bench.report)

    def _repr_mimebundle_(self, **kwargs: Any) -> tuple[Json, Json]:
        data, metadata = super()._repr_mimebundle_(**kwargs) or ({}, {})
        text = as_text(self.bench.report if self.bench.log is None else self.bench.log)
        return {**data, "text/html": self._static_html(), "text/plain": text}, metadata

    def _ipython_display_(self) -> None:
        with self.bench.lock:
            data, metadata = self._repr_mimebundle_()
            display(data, metadata=metadata, raw=True)
            self._spare = self._spare or DisplayHandle()
            self._spare.display(**self._spare_output(data["text/html"]))

    def _spare_output(self, html: str) -> Json:
        """In a reopened notebook JupyterLab prefers a dead widget to the HTML beside it."""
        report, error = self.bench.report, self.bench.state.error
        self._spare_shows = report.asked, error
        spare = (
            f"<style>{assets.static('spare.css')}</style>"
            '<div class="irkit-spare" style="display:none">'
            f"<p>This is a saved report. Run the cell to get the workbench.</p>{html}</div>"
        )
        findings = split_asides(findings_to_show(report), bool(report.backend))[0]
        marks = marks_of([error] if error else findings) if self._cell else {}
        data = {"text/html": spare, "text/plain": ""}
        return {"obj": data, "metadata": {"spare": True, **marks}, "raw": True}

    def _update_spare(self) -> None:
        """So that what the notebook saves beside the cell's text is the report of that text."""
        report, error = self.bench.report, self.bench.state.error
        if self._spare and self._cell and self._spare_shows != (report.asked, error):
            self._spare.update(**self._spare_output(as_html(error or report)))


def show_log(log: Log) -> None:
    if bench := first_bench(log):
        display(Workbench(bench))
    else:
        display({"text/html": as_html(log), "text/plain": as_text(log)}, raw=True)
