"""The public functions that read a module. They wait for no rewriter and no target."""

import os

from irkit import dialects
from irkit.diagnostics.errors import IrkitError
from irkit.syntax.module import Module
from irkit.syntax.text import looks_like_path, read_file, source_of

dialects.register()


def parse(text: str, name: str = "<text>") -> Module:
    """Read and verify MLIR. `name` stands for the file in messages. Raises IrkitError."""
    if not isinstance(text, str) or looks_like_path(text):
        message = f"expected MLIR text or a module, not {text!r:.80}"
        raise IrkitError(message, help="to read a file, use irkit.load")
    return Module.parse(source_of(text, name))


def load(path: str | os.PathLike[str]) -> Module:
    """Read and verify an MLIR file. Raises IrkitError."""
    return Module.parse(read_file(path))
