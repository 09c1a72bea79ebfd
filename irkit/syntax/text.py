"""From what people save or paste to MLIR text, and its `// -----` chunks."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import BinaryIO

import webencodings

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place, Source

SPLIT_MARKER = "// -----"
_MARKER_LINE = re.compile(rf"^[ \t]*{SPLIT_MARKER}[ \t]*\r?$", re.MULTILINE)
_FENCE = re.compile(r"^[ \t]*```[\w+-]*[ \t]*(?=\r?$)", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_ODD_SPACE = re.compile(r'("(?:\\.|[^"\\\n])*"|//.*)|([^\S\x00-\x7f])|[\u200b\ufeff]')
_LLVM_IR = re.compile(r"^(?:; ModuleID|source_filename =|target triple|define .*@)", re.MULTILINE)
_BYTECODE = b"ML\xefR"


def looks_like_path(text: str) -> bool:
    return bool(re.fullmatch(r"[^\n%(){}]{1,4096}\.(mlir|mlirbc|log|txt)", text))


def read_file(path: str | os.PathLike[str]) -> Source:
    name = os.fspath(path)
    try:
        with Path(name).expanduser().open("rb") as file:
            return read_stream(file, name)
    except (OSError, RuntimeError, ValueError) as error:
        help = "to read IR from a string, use irkit.parse" if "\n" in name else ""
        cause = getattr(error, "strerror", error)
        raise IrkitError(f"cannot read {name[:200]}: {cause}", help=help) from None


def read_stream(stream: BinaryIO, name: str) -> Source:
    data = stream.read(limits.MODULE_BYTES + 1)
    if data.startswith(_BYTECODE):
        help = "turn it into text first: mlir-opt FILE -o FILE.mlir"
        raise IrkitError(f"{name} is MLIR bytecode", help=help)
    _check_size(len(data), name)
    return source_of(re.sub(r"\r\n?", "\n", webencodings.decode(data, "utf-8")[0]), name)


def _check_size(size: int, name: str) -> None:
    if size > limits.MODULE_BYTES:
        raise IrkitError(
            f"{name} is over the limit of {limits.MODULE_BYTES >> 20} MiB for a module",
            help="cut out the function that you want explained",
        )


def source_of(text: str, name: str) -> Source:
    """`text` without what a paste adds and MLIR refuses. Every line keeps its number."""
    _check_size(len(text), name)
    if not text.isascii():
        text = _ODD_SPACE.sub(lambda match: match[1] or (" " if match[2] else ""), text)
    source = Source(_FENCE.sub("", _COLOUR.sub("", text)), name)
    if (nul := source.text.find("\0")) >= 0:
        help = "if it is text, save it as UTF-8, or as UTF-16 with a byte order mark"
        raise IrkitError("this is not text: it holds a NUL byte", Place(source, nul), help)
    if llvm := _LLVM_IR.search(source.text):
        help = "give irkit the MLIR from before the lowering to LLVM"
        raise IrkitError("this is LLVM IR, not MLIR", Place(source, llvm.start()), help)
    return source


def chunk_spans(text: str) -> list[tuple[int, int]]:
    """Where each chunk starts and ends. A marker line belongs to the chunk after it."""
    starts = [marker.start() for marker in _MARKER_LINE.finditer(text)]
    return list(zip([0, *starts], [*starts, len(text)], strict=True))
