"""From what people save or paste to MLIR text, and its `// -----` chunks."""

from __future__ import annotations

import re

import webencodings

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place, Source

SPLIT_MARKER = "// -----"
_MARKER_LINE = re.compile(rf"^[ \t]*{SPLIT_MARKER}[ \t]*\r?$", re.MULTILINE)
_FENCE = re.compile(r"^[ \t]*```[\w+-]*[ \t]*(?=\r?$)", re.MULTILINE)
_ODD_SPACE = re.compile(r'("(?:\\.|[^"\\\n])*"|//.*)|([^\S\x00-\x7f])|[\u200b\ufeff]')
_LLVM_IR = re.compile(r"^(?:; ModuleID|source_filename =|target triple|define .*@)", re.MULTILINE)
_BYTECODE = b"ML\xefR"


def decode(data: bytes, name: str) -> str:
    if data.startswith(_BYTECODE):
        help = "turn it into text first: mlir-opt FILE -o FILE.mlir"
        raise IrkitError(f"{name} is MLIR bytecode", help=help)
    check_size(len(data), name)
    text: str = webencodings.decode(data, "utf-8")[0]
    return re.sub(r"\r\n?", "\n", text)


def check_size(size: int, name: str) -> None:
    if size > limits.MODULE_BYTES:
        raise IrkitError(
            f"{name} is over the limit of {limits.MODULE_BYTES >> 20} MiB for a module",
            help="cut out the function that you want explained",
        )


def source_of(text: str, name: str) -> Source:
    """`text` without what a paste adds and MLIR refuses. Every line keeps its number."""
    check_size(len(text), name)
    if not text.isascii():
        text = _ODD_SPACE.sub(lambda match: match[1] or (" " if match[2] else ""), text)
    source = Source(_FENCE.sub("", text), name)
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
