"""What one workbench is looking at. Each result is worked out when it is first asked for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar, cast

from irkit import api
from irkit.dumps.log import Log
from irkit.repair.records import Repaired
from irkit.session.choices import own_patterns
from irkit.session.session import Patterns, Session
from irkit.settings import FOLD_EXT, Asked, Settings
from irkit.syntax.module import HoldsModule, Module
from irkit.targets import TARGETS
from irkit.targets.common.records import Report
from irkit_widgets.messages import FixRequest

Json = dict[str, Any]
T = TypeVar("T")


class Bench:
    """`listeners` are told "subject" when the module or an option changes, and "session"."""

    def __init__(self, report: Report, patterns: Patterns = ()) -> None:
        self.report = report
        self.patterns = own_patterns(patterns)
        self.earlier: list[Module] = []  # for undoing edits
        self.log: Log | None = None  # whose timeline stands above it
        self.fixed: tuple[Repaired, FixRequest] | None = None  # the last fix
        self.listeners: list[Callable[[str], None]] = []
        self._kept: dict[str, tuple[object, object]] = {}
        # The user's steps on other subjects, for when an undo or a picker leads back there.
        self._set_aside: dict[object, tuple[object, object]] = {}

    @classmethod
    def of(cls, session: Session, backend: str | None = None) -> Bench:
        bench = cls(api.explain(session.original, session.settings, backend=backend))
        bench.adopt(session)
        return bench

    @property
    def asked(self) -> Asked:
        assert self.report.asked
        return self.report.asked

    def kept(self, name: str, make: Callable[[], T], key: object = None) -> T:
        """What `make` gives, kept until the subject or `key` changes."""
        if name not in self._kept or self._kept[name][0] != key:
            self._kept[name] = key, make()
        return cast(T, self._kept[name][1])

    @property
    def session(self) -> Session:
        return self.kept(
            "session",
            lambda: self._watch(Session(*self.asked, patterns=self.patterns)),
        )

    def adopt(self, session: Session) -> None:
        """Step through `session`, which must be on this subject."""
        self.patterns = list(session.patterns)
        self._kept["session"] = None, self._watch(session)

    def _watch(self, session: Session) -> Session:
        def moved() -> None:
            if self._kept.get("session") == (None, session):
                self.tell("session")

        session.listeners.append(moved)
        return session

    def tell(self, what: str) -> None:
        for listener in self.listeners:
            listener(what)

    def look_at(self, asked: Asked) -> None:
        """Raises IrkitError, and then nothing has changed."""
        report = replace(api.explain(*asked), shows_notes=self.report.shows_notes)
        # A backend changes only the verdict.
        old, new = (
            (module, replace(settings, backend=None)) for module, settings in (self.asked, asked)
        )
        if new != old:
            if "session" in self._kept and self.session.position:
                self._set_aside[old] = self._kept["session"]
            back = self._set_aside.pop(new, None)
            self._kept = {"session": back} if back else {}
        self.report = report

    def choose(self, target: str, fold_ext: bool, backend: str | None) -> None:
        """A change of target drops the options that the new one does not have."""
        if target != self.asked.settings.target and (known := TARGETS.get(target)):
            fold_ext = fold_ext and FOLD_EXT in known.options
            backend = backend if backend in known.backends else None
        self.look_at(Asked(self.asked.module, Settings.of(target, fold_ext, backend)))
        self.tell("subject")

    def edit(self, module: api.Input) -> None:
        """Put another module in place, in a way that `undo_edit` takes back."""
        old = self.asked.module
        if isinstance(module, str):
            module = api.parse(module, old.source.name)
        elif isinstance(module, HoldsModule):
            module = module.as_module(self.asked.settings.target)
        self.look_at(self.asked._replace(module=module))
        self.earlier.append(old)
        self.tell("subject")

    def undo_edit(self) -> None:
        if self.earlier:
            self.look_at(self.asked._replace(module=self.earlier[-1]))
            self.earlier.pop()
            self.tell("subject")
