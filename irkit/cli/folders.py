"""The inputs in a folder."""

import os
from collections.abc import Iterator
from pathlib import Path

from irkit.diagnostics.errors import IrkitError
from irkit.syntax.text import dump_headers

_FIRST_LOOK = 2**20


def _is_log(file: Path) -> bool:
    try:
        with file.open("rb") as stream:
            start = stream.read(_FIRST_LOOK)
    except OSError:
        return False
    return bool(dump_headers(start.replace(b"\0", b"").decode(errors="replace")))  # UTF-16 too


def _is_tree_of_dumps(folder: Path) -> bool:
    """`--mlir-print-ir-tree-dir` numbers its files, and starts each with a header."""
    first = next(folder.rglob("*.mlir"), None)
    numbered = (file.name[0].isdecimal() for file in folder.rglob("*.mlir"))
    return first is not None and all(numbered) and _is_log(first)


def _inputs(folder: Path) -> Iterator[Path]:
    if _is_tree_of_dumps(folder):
        yield folder
        return
    for path in sorted(folder.iterdir()):
        if path.name.startswith("."):
            continue
        if path.is_dir():
            yield from () if path.is_symlink() else _inputs(path)
        elif path.suffix == ".mlir" or (path.suffix == ".log" and path.is_file() and _is_log(path)):
            yield path


def inputs_in(name: str) -> list[str]:
    """Of a folder, each `.mlir` file and pass log at any depth. A file stands for itself."""
    folder = os.path.expanduser(name)  # noqa: PTH111 (Path would raise for an unknown user)
    if name == "-" or not os.path.isdir(folder):  # noqa: PTH112
        return [name]
    try:
        found = list(map(str, _inputs(Path(folder))))
    except OSError as error:
        raise IrkitError(f"cannot read {error.filename}: {error.strerror}") from None
    if not found:
        raise IrkitError(f"{name} has no .mlir file and no pass log")
    return found
