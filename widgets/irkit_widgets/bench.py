"""The one owner of a workbench's state. Each result is worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from threading import RLock
from typing import Any, Literal, TypeVar, cast

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.dumps.log import Log
from irkit.session.choices import own_patterns
from irkit.session.session import Patterns, Point, Session
from irkit.settings import FOLD_EXT, Asked, Settings
from irkit.syntax.module import HoldsModule, Module
from irkit.syntax.text import source_of
from irkit.targets import TARGETS, target_of
from irkit.targets.common.records import Report
from irkit_widgets.history import Entry, History, LastFix, State

Json = dict[str, Any]
T = TypeVar("T")
# "state": an action, which raises the revision. "position": a move along the same steps.
Event = Literal["state", "position"]


def _lowering_of(asked: Asked) -> object:
    """Equal where the steps are. A backend or a chip changes only the verdict."""
    source = asked.module.source
    return (
        source.text,
        source.name,
        source.first_line,
        replace(asked.settings, backend=None, chip=None),
    )


def _has_chip(settings: Settings) -> bool:
    try:
        target_of(settings)
    except IrkitError:
        return False
    return True


class Bench:
    """Every change is an action that can be undone. One that raises IrkitError changes nothing."""

    def __init__(self, report: Report, patterns: Patterns = (), log: Log | None = None) -> None:
        assert report.asked
        self.report = report
        self.patterns = own_patterns(patterns)
        self.log = log  # whose timeline stands above it
        self.dump = report.past.dump if log is not None and report.past else None
        self.histories = {self.dump: History(State(report.input.text, *report.asked))}
        self.revision = 0
        self.listeners: list[Callable[[Event], None]] = []
        # JupyterLab's messages come on a thread of their own, while a cell runs.
        self.lock = RLock()
        self._kept: dict[str, tuple[object, object]] = {}
        self._worked_on: dict[object, Session] = {}
        self._is_restoring = False

    @classmethod
    def of(cls, session: Session, backend: str | None = None) -> Bench:
        report = api.explain(session.original, session.settings, backend=backend)
        bench = cls(report, session.patterns)
        bench.history.state = replace(bench.state, adopted=(bench._watch(session),))
        return bench

    @property
    def history(self) -> History:
        return self.histories[self.dump]

    @property
    def state(self) -> State:
        return self.history.state

    @property
    def asked(self) -> Asked:
        return self.state.asked

    def kept(self, name: str, make: Callable[[], T], key: object = None) -> T:
        """What `make` gives, kept until the module, the target or `key` changes."""
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, make()
        return cast(T, self._kept[name][1])

    @property
    def session(self) -> Session:
        return self._session_at_hand() or self.kept("session", self._new_session)

    def edit(self, module: api.Input, label: str = "edit") -> None:
        if isinstance(module, HoldsModule):
            module = module.as_module(self.state.settings.target)
        self._act(label, self._holding(module))

    def type(self, text: str, label: str = "edit") -> None:
        """Like `edit`, but a text that cannot be read is kept too, as a draft."""
        if text == self.state.text:
            return
        try:
            self.edit(text, label)
        except IrkitError as error:
            self._act(label, replace(self.state, text=text, error=error.with_traceback(None)))

    def repair(self, fix: LastFix) -> None:
        if fix.repaired.fixes:
            self._act("fix", replace(self._holding(str(fix.repaired.result)), fix=fix))
        elif fix.before.text != self.state.text:  # in place of a fix that did change the text
            self._act("fix", replace(fix.before, fix=fix))
        else:  # nothing to undo, only reasons to show
            self.history.state = replace(self.state, fix=fix)
            self._show(self.report)

    def revert(self, earlier: State) -> None:
        self._act("return to an earlier text", replace(earlier, adopted=self.state.adopted))

    def choose(
        self, target: str | None = None, fold_ext: bool | None = None, backend: str | None = None
    ) -> None:
        """None keeps a setting, and "" is no backend. A target drops what it does not have."""
        old = new = self.state.settings
        if target is not None:
            new = replace(old, target=target)
            if known := TARGETS.get(target):
                kept = old.backend if old.backend in known.backends else None
                new = replace(new, backend=kept, options=old.options & known.options)
        if backend is not None:
            new = replace(new, backend=backend or None)
        if fold_ext is not None:
            options = new.options | {FOLD_EXT} if fold_ext else new.options - {FOLD_EXT}
            new = replace(new, options=options)
        if new.chip and (new.target, new.backend) != (old.target, old.backend):
            new = replace(new, chip=new.chip if _has_chip(new) else None)
        if new != old:
            what = "target" if target else "backend" if backend is not None else "option"
            self._act(f"change of {what}", replace(self.state, settings=new))

    def adopt(self, session: Session) -> None:
        """Look at the module and the target of `session`, and step through it."""
        old, new = self.state.settings, session.settings
        if new.target == old.target:
            new = replace(new, backend=old.backend, chip=old.chip)
        state = replace(
            self._holding(session.original),
            settings=new,
            adopted=(self._watch(session), *self.state.adopted),
        )
        self.patterns = list(session.patterns)
        self._act("change of session", state)

    def start_over(self, text: str, report: Report) -> None:
        """The cell has been run again. What the workbench held is one undo away."""
        assert report.asked
        state = State(text, *report.asked, adopted=self.state.adopted)
        is_same = text.rstrip("\n") == self.state.text.rstrip("\n")
        if report is self.report or (is_same and state.settings == self.state.settings):
            self.history.state = state
        else:
            self.history.push("run of the cell", state)
        self.history.original = text
        self._show(report)

    def open_dump(self, index: int) -> None:
        """Each dump has a history of its own. The pickers stay as they are."""
        assert self.log is not None
        settings = self.state.settings
        if (history := self.histories.get(index)) is None:
            module = replace(self.log, target=settings.target).opened(index).module
            history = History(State(module.source.text, module, settings))
        state = replace(history.state, settings=settings)
        report = self._explain(state)
        if settings != history.state.settings:
            history.push("change of settings", state)
        self.dump, self.histories[index] = index, history
        self._show(report)

    def take_step(self, label: str, move: Callable[[Session], object]) -> None:
        session = self.session
        before = session.point
        self._unrecorded(partial(move, session))
        self._act(label, self.state, (session, before))

    def undo(self) -> None:
        self._travel(self.history.undos, self.history.redos)

    def redo(self) -> None:
        self._travel(self.history.redos, self.history.undos)

    def _travel(self, ahead: list[Entry], behind: list[Entry]) -> None:
        if not ahead:
            return
        label, state, steps = ahead[-1]
        report = self._explain(state)
        way_back = Entry(label, self.state, (steps[0], steps[0].point) if steps else None)
        if steps:
            self._unrecorded(partial(Session.restore, *steps))
        behind.append(way_back)
        self.history.state = ahead.pop().state
        self._show(report)

    def _holding(self, module: Module | str) -> State:
        """The state with another module. A text keeps the name and the line numbers."""
        if isinstance(module, str):
            text, old = module, self.state.module.source
            source = Source(source_of(text, old.name).text, old.name, old.first_line)
            module = Module.parse(source)
        elif isinstance(module, Module):
            text = module.source.text
        else:
            raise IrkitError(f"expected MLIR text or a module, not {module!r:.80}")
        return replace(self.state, text=text, module=module, error=None, fix=None)

    def _explain(self, state: State) -> Report:
        if state.asked == self.report.asked:
            return self.report
        return replace(api.explain(*state.asked), shows_notes=self.report.shows_notes)

    def _act(self, label: str, state: State, steps: tuple[Session, Point] | None = None) -> None:
        report = self._explain(state)
        self.history.push(label, state, steps)
        self._show(report)

    def _show(self, report: Report) -> None:
        assert self.report.asked
        if _lowering_of(self.report.asked) != _lowering_of(self.asked):
            self._kept.clear()
        self.report = report
        self.revision += 1
        self._tell("state")

    def _tell(self, event: Event) -> None:
        for listener in self.listeners:
            listener(event)

    def _session_at_hand(self) -> Session | None:
        key = _lowering_of(self.asked)
        adopted = (each for each in self.state.adopted if _lowering_of(each.trace.asked) == key)
        return next(adopted, None) or self._worked_on.get(key)

    def _new_session(self) -> Session:
        session, key = Session(*self.asked, patterns=self.patterns), _lowering_of(self.asked)

        def keep() -> None:
            self._worked_on.setdefault(key, session)

        session.listeners.append(keep)
        return self._watch(session)

    def _watch(self, session: Session) -> Session:
        point = session.point

        def moved() -> None:
            nonlocal point
            before, point = point, session.point
            with self.lock:
                if self._is_restoring or session is not self._session_at_hand():
                    return
                if before.choices == point.choices:
                    self._tell("position")
                else:
                    self._act("choice of step", self.state, (session, before))

        session.listeners.append(moved)
        return session

    def _unrecorded(self, move: Callable[[], object]) -> None:
        self._is_restoring = True
        try:
            move()
        finally:
            self._is_restoring = False
