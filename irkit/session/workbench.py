"""`irkit.workbench`. The widget's libraries load on first use."""

from __future__ import annotations

from typing import TYPE_CHECKING

from irkit import api
from irkit.session.session import Patterns, Session

if TYPE_CHECKING:
    from irkit_widgets.widget import Workbench


def workbench(
    module: api.Input | Session,
    target: str = "mma",
    fold_ext: bool = False,
    backend: str | None = None,
    *,
    patterns: Patterns = (),
) -> Workbench:
    """The interactive view of a module, or of a session with its own target and patterns."""
    from irkit_widgets.bench import Bench
    from irkit_widgets.widget import Workbench

    if isinstance(module, Session):
        return Workbench(Bench.of(module, backend))
    return Workbench(Bench(api.explain(module, target, fold_ext, backend), patterns))
