"""What a user has made of one text, and the ways back and forth."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.repair.records import Repaired
from irkit.session.session import Point, Session
from irkit.settings import Asked, Settings
from irkit.syntax.module import Module
from irkit_widgets.messages import FixRequest


class LastFix(NamedTuple):
    """It was asked of the state `before`, for one finding or with None for all."""

    repaired: Repaired
    request: FixRequest
    finding: Finding | None
    before: State


@dataclass(frozen=True)
class State:
    """`text` is as it was typed. If it has an `error`, `module` is the last that could be read."""

    text: str
    module: Module
    settings: Settings
    error: IrkitError | None = None
    fix: LastFix | None = None
    adopted: tuple[Session, ...] = ()  # given from Python, the newest first

    @property
    def asked(self) -> Asked:
        return Asked(self.module, self.settings)


class Entry(NamedTuple):
    """Where an undo or a redo leads. `label` names the action that lies between."""

    label: str
    state: State
    steps: tuple[Session, Point] | None = None


class History:
    def __init__(self, state: State) -> None:
        self.state = state
        self.original = state.text
        self.undos: list[Entry] = []
        self.redos: list[Entry] = []
        # A new action ends what could be redone, so each text is also kept here, with its cause.
        self.texts = {state.text: "as opened"}

    def push(self, label: str, state: State, steps: tuple[Session, Point] | None = None) -> None:
        """`steps` is where a session stood before the action, if that moved it."""
        self.undos.append(Entry(label, self.state, steps))
        self.redos.clear()
        self.texts.setdefault(state.text, f"{label} with an error" if state.error else label)
        self.state = state
