"""See what MLIR's matrix lowerings do to a kernel, and why they did not."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

from irkit.diagnostics.display import VIEWS
from irkit.diagnostics.errors import IrkitError
from irkit.reading import load, parse
from irkit.settings import Settings
from irkit.syntax.module import Module

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from irkit import examples
    from irkit.api import (
        check,
        diff,
        explain,
        extract,
        fix,
        load_log,
        lower,
        recipe,
        run,
        slice_of,
        tiles,
    )
    from irkit.session.patterns import Pattern
    from irkit.session.session import Session, load_session
    from irkit_widgets.widget import workbenches
    from irkit_widgets.workbench import workbench

__all__ = [
    "IrkitError",
    "Module",
    "Pattern",
    "Session",
    "Settings",
    "check",
    "diff",
    "examples",
    "explain",
    "extract",
    "fix",
    "load",
    "load_log",
    "load_session",
    "lower",
    "parse",
    "recipe",
    "run",
    "slice_of",
    "tiles",
    "workbench",
    "workbenches",
]


# Where each name is that reading a module does not need. The others are in `api`.
_ON_DEMAND = {
    "Pattern": "irkit.session.patterns:Pattern",
    "Session": "irkit.session.session:Session",
    "examples": "irkit.examples",
    "load_session": "irkit.session.session:load_session",
    "workbench": "irkit_widgets.workbench:workbench",
    "workbenches": "irkit_widgets.widget:workbenches",
}
VIEWS.update(
    {form: f"irkit.render.views:as_{form}" for form in ("text", "html", "svg", "frame")},
    page="irkit_widgets.pages:page_of",
    session_page="irkit_widgets.pages:session_page",
    timeline="irkit_widgets.widget:show_log",
)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'irkit' has no attribute {name!r}")
        return pkgutil.resolve_name(_ON_DEMAND.get(name, f"irkit.api:{name}"))


def __dir__() -> list[str]:
    return list(__all__)


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Called by `%load_ext irkit`."""
    from irkit.magics import IrkitMagics

    shell.register_magics(IrkitMagics)
