"""See what MLIR's matrix lowerings do to a kernel, and why they did not."""

from __future__ import annotations

from typing import TYPE_CHECKING

from irkit import examples
from irkit.api import check, explain, fix, load, load_log, lower, parse, run, slice_of, tiles
from irkit.diagnostics.errors import IrkitError
from irkit.session.patterns import Pattern
from irkit.session.session import Session, load_session
from irkit.syntax.module import Module

if TYPE_CHECKING:
    from IPython.core.interactiveshell import InteractiveShell

__all__ = [
    "IrkitError",
    "Module",
    "Pattern",
    "Session",
    "check",
    "examples",
    "explain",
    "fix",
    "load",
    "load_log",
    "load_session",
    "lower",
    "parse",
    "run",
    "slice_of",
    "tiles",
]


def load_ipython_extension(shell: InteractiveShell) -> None:
    """Called by `%load_ext irkit`."""
    from irkit.magics import IrkitMagics

    shell.register_magics(IrkitMagics)
