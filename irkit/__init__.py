"""See what MLIR's matrix lowerings do to a kernel, and why they did not."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING

from irkit import examples
from irkit.api import (
    check,
    diff,
    explain,
    extract,
    fix,
    load,
    load_log,
    lower,
    parse,
    run,
    slice_of,
    tiles,
)
from irkit.diagnostics.errors import IrkitError
from irkit.syntax.module import Module

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

    from irkit.session.patterns import Pattern
    from irkit.session.session import Session, load_session
    from irkit.session.workbench import workbench

__all__ = [
    "IrkitError",
    "Module",
    "Pattern",
    "Session",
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
    "run",
    "slice_of",
    "tiles",
    "workbench",
]


# The command line never needs these, and starts sooner without them.
_ON_DEMAND = {
    "Pattern": "irkit.session.patterns",
    "Session": "irkit.session.session",
    "load_session": "irkit.session.session",
    "workbench": "irkit.session.workbench",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _ON_DEMAND:
            raise AttributeError(f"module 'irkit' has no attribute {name!r}")
        return pkgutil.resolve_name(f"{_ON_DEMAND[name]}:{name}")


def __dir__() -> list[str]:
    return list(__all__)


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Called by `%load_ext irkit`."""
    from irkit.magics import IrkitMagics

    shell.register_magics(IrkitMagics)
