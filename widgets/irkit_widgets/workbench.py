"""`irkit.workbench`."""

from __future__ import annotations

from irkit import api
from irkit.session.session import Patterns, Session
from irkit.settings import Settings
from irkit_widgets.bench import Bench
from irkit_widgets.widget import Workbench


def workbench(
    module: api.Input | Session,
    target: str | Settings = "mma",
    fold_ext: bool = False,
    backend: str | None = None,
    *,
    patterns: Patterns = (),
) -> Workbench:
    """The interactive view of a module, or of a session with its own target and patterns."""
    if isinstance(module, Session):
        return Workbench(Bench.of(module, backend), tab="Steps")
    return Workbench(Bench(api.explain(module, target, fold_ext, backend), patterns))
