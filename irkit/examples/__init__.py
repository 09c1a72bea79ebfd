"""The bundled kernels, and one pass log. The first line of each kernel says what it computes."""

from pathlib import Path

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import did_you_mean
from irkit.syntax.module import Module

__all__ = ["load", "names", "path"]

_FOLDER = Path(__file__).parent
_LOG = "pipeline.log"


def names() -> list[str]:
    """The name of each kernel."""
    return sorted(file.stem for file in _FOLDER.glob("*.mlir"))


def path(name: str) -> Path:
    """The file of a kernel, or of the pass log `pipeline.log`."""
    if name == _LOG:
        return _FOLDER / _LOG
    stem = str(name).removesuffix(".mlir")
    if stem not in names():
        help = did_you_mean(stem, [*names(), _LOG]) + "irkit.examples.names() lists the kernels"
        raise IrkitError(f"there is no example {name!r:.80}", help=help)
    return _FOLDER / f"{stem}.mlir"


def load(name: str) -> Module:
    """A kernel as a module. Messages call it by its file's name, wherever irkit is installed."""
    if name == _LOG:
        help = f'read it with irkit.load_log(irkit.examples.path("{_LOG}"))'
        raise IrkitError(f"{_LOG} is a pass log, not a kernel", help=help)
    file = path(name)
    return api.parse(file.read_text(encoding="utf-8"), file.name)
