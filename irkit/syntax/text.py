"""From what people save or paste to MLIR text, and its `// -----` chunks."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice, pairwise
from pathlib import Path
from typing import BinaryIO

import webencodings

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place, Source
from irkit.syntax.brackets import left_open
from irkit.syntax.pasted import cleaned, log_prefix, without_prefix, without_prose

SPLIT_MARKER = "// -----"
# The second kind is that of LLVM's `split-file`.
_MARKER_LINE = re.compile(rf"^[ \t]*(?:{SPLIT_MARKER}|//--- \S+\.mlir)[ \t]*\r?$", re.MULTILINE)
_ALL_COMMENT = re.compile(r"\s*+//.*+\s*+")
_FUNCTION = re.compile(r"\bfunc(?:\.func)? +@")
_LLVM_IR = re.compile(r"^(?:; ModuleID|source_filename =|target triple|define .*@)", re.MULTILINE)
# PowerShell puts the program's name before the first line that it redirects.
DUMP_HEADER = re.compile(
    r"^(?:[\w .:\\-]{1,260} : )?// (?:-----//|\*\*\*) IR Dump (Before|After) (.{0,4096}?)"
    r"(?: //-----.*| \*\*\*.*)?$",
    re.MULTILINE,
)
_BEFORE_LLVM = "give irkit the MLIR from before the lowering to LLVM"
_UNPACK = "unpack it first, or pipe it in: {} FILE | irkit explain -"
_FIRST_LOOK = 2**20
_OTHER_FORMATS = {
    b"ML\xefR": ("MLIR bytecode", "turn it into text first: mlir-opt FILE -o FILE.mlir"),
    b"BC\xc0\xde": ("LLVM bitcode", _BEFORE_LLVM),
    b"\x1f\x8b": ("compressed", _UNPACK.format("zcat")),
    b"\xfd7zXZ": ("compressed", _UNPACK.format("xzcat")),
    b"\x28\xb5\x2f\xfd": ("compressed", _UNPACK.format("zstdcat")),
    b"PK\x03\x04": ("a zip archive", "unpack it first"),
}


def looks_like_path(text: str) -> bool:
    return bool(re.fullmatch(r"[^\n%(){}]{1,4096}\.(mlir|mlirbc|log|txt)", text))


@contextmanager
def opened(name: str) -> Iterator[BinaryIO]:
    try:
        with Path(name).expanduser().open("rb") as file:
            yield file
    except (OSError, RuntimeError, ValueError) as error:
        help = "to read IR from a string, use irkit.parse" if "\n" in name else ""
        cause = getattr(error, "strerror", error)
        raise IrkitError(f"cannot read {name[:200]}: {cause}", help=help) from None


def read_file(path: str | os.PathLike[str]) -> Source:
    with opened(name := os.fspath(path)) as file:
        return _source_of_bytes(file.read(limits.MODULE_BYTES + 1), name)


def read_unless_log(stream: BinaryIO, name: str) -> Source | bytes:
    """The module in `stream`, or if it is a pass log, as much as was read to find that out."""
    data = b""
    for size in (_FIRST_LOOK, limits.MODULE_BYTES + 1):
        data += stream.read(size - len(data))
        if dump_headers(_text_of(data)):
            return data
        if len(data) < size:  # a terminal would wait for a second end of input
            break
    return _source_of_bytes(data, name)


def dump_headers(text: str) -> list[re.Match[str]]:
    """The first two lines that start a dump."""
    if "Dump" not in text:
        return []
    prefix = log_prefix(text := cleaned(text))
    return list(islice(DUMP_HEADER.finditer(prefix.sub("", text) if prefix else text), 2))


def _text_of(data: bytes) -> str:
    return re.sub(r"\r\n?", "\n", webencodings.decode(data, "utf-8")[0])


def _source_of_bytes(data: bytes, name: str) -> Source:
    check_format(data, name)
    check_size(len(data), name)
    source = source_of(_text_of(data), name)
    source.is_file = True
    source.data = None if data == source.text.encode(errors="replace") else data
    return source


def check_format(start: bytes, name: str) -> None:
    for magic, (kind, help) in _OTHER_FORMATS.items():
        if start.startswith(magic):
            raise IrkitError(f"{name} is {kind}", help=help)


def check_size(size: int, name: str) -> None:
    if size > limits.MODULE_BYTES:
        raise IrkitError(
            f"{name} is over the limit of {limits.MODULE_BYTES >> 20} MiB for a module",
            help="cut out the function that you want explained",
        )


def source_of(text: str, name: str) -> Source:
    check_size(len(text), name)
    source = Source(without_prefix(without_prose(without_prefix(cleaned(text)))), name)
    for header in dump_headers(source.text)[1:]:
        help = "read it from its file with irkit.load_log, or cut out one dump"
        raise IrkitError("this is a pass log, not a module", Place(source, header.start()), help)
    if (nul := source.text.find("\0")) >= 0:
        help = "if it is text, save it as UTF-8, or as UTF-16 with a byte order mark"
        raise IrkitError("this is not text: it holds a NUL byte", Place(source, nul), help)
    if llvm := _LLVM_IR.search(source.text):
        raise IrkitError("this is LLVM IR, not MLIR", Place(source, llvm.start()), _BEFORE_LLVM)
    if _ALL_COMMENT.fullmatch(source.text) and (lost := _FUNCTION.search(source.text)):
        help = "the line breaks were lost: remove the `//` comments, or copy the text again"
        place = Place(source, lost.start())
        raise IrkitError("all of this is on one line, inside a `//` comment", place, help)
    return source


def chunk_spans(text: str) -> list[tuple[int, int]]:
    """Where each chunk starts and ends. A marker line belongs to the chunk after it.

    Inside a region that a later chunk closes, a marker is only a comment.
    """
    starts = [0, *(marker.start() for marker in _MARKER_LINE.finditer(text))]
    spans: list[tuple[int, int]] = []
    unclosed: list[int] = []  # for each open brace, the number of its span
    for start, end in pairwise([*starts, len(text)]):
        opened = left_open(text[start:end]) if starts[1:] else 0
        if 0 < -opened <= len(unclosed):
            start = spans[unclosed[opened]][0]
            del spans[unclosed[opened] :], unclosed[opened:]
        unclosed += [len(spans)] * opened
        spans.append((start, end))
    return spans
