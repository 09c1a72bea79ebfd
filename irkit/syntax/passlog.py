"""Splits a pass log into its dumps, a block at a time, without parsing any.

The text of the dumps goes to a temporary file. So a log may come through a pipe, be larger than
memory, or be overwritten by the next compiler run while it is being looked at.
"""

from __future__ import annotations

import hashlib
import io
import os
import re
import sys
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO, NamedTuple

import webencodings

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.progress import Progress
from irkit.syntax.pasted import cleaned, log_prefix
from irkit.syntax.text import DUMP_HEADER, check_format, opened

_BLOCK = 2**20
_MOST_DIAGNOSTICS = 5
_LONGEST_DIAGNOSTIC = 300
_UNINDENTED = re.compile(r"\n(?=[^ \t])")
_TITLE = re.compile(
    r"(?P<name>.*?)(?P<failed> Failed)?"
    r"(?:(?: \(|: )(?P<flag>[\w.-]*)(?P<options>\{.*\})?\)?)?"
    r"""(?: \('(?P<op>[^']*)' operation(?:: @(?P<symbol>.*))?\))?"""
)
_DIAGNOSTIC = re.compile(r"(?:\S.*?: )?(?:error|warning|remark|LLVM ERROR): |.*Assertion .* failed")
_OP = re.compile(r'(?:%[^=]+= )?(?:(module|"builtin\.module"|func)|"?\w+(?:\.\w+)+"?)(?:[ (]|$)')
_BESIDE_OPS = ("#", "!", "//", "}", ")")


class Header(NamedTuple):
    when: str  # "before" or "after"
    title: str  # the pass's class
    name: str  # its flag, or else its class
    failed: bool
    # With --mlir-print-ir-module-scope, the dump shows more than the symbol that the pass ran on.
    symbol: str | None
    options: str  # releases after 22 print them


class Body(NamedTuple):
    """Where the text of a dump lies in the store. Equal texts share one."""

    start: int
    size: int


@dataclass(slots=True)
class DumpEntry:
    header: Header
    file: str
    line: int  # of the header; the text starts on the next
    body: Body
    cut_off: bool = False
    diagnostics: tuple[str, ...] = ()


@lru_cache(maxsize=4096)
def _header(when: str, rest: str) -> Header:
    parts = _TITLE.fullmatch(rest.strip())
    assert parts
    title = parts["name"].rpartition("::")[2]
    name = parts["flag"] or title
    return Header(
        sys.intern(when.lower()),
        title,
        name,
        bool(parts["failed"]),
        parts["symbol"],
        parts["options"] or "",
    )


def _whole_lines(pieces: Iterable[str]) -> Iterator[str]:
    """Blocks that end at a line break, unless a line is longer than a block."""
    carry = ""
    for piece in pieces:
        text = carry + piece
        end = text.rfind("\n") + 1 or (len(text) if len(text) > _BLOCK else 0)
        carry = text[end:]
        if end:
            yield text[:end]
    if carry:
        yield carry


def _decoded(blocks: Iterable[bytes]) -> Iterator[str]:
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    return _whole_lines(map(newlines.decode, webencodings.iter_decode(blocks, "utf-8")[0]))


def _stretches(block: str) -> Iterator[str]:
    """Each line that starts in column 1, with the indented lines under it."""
    start = 0
    for newline in _UNINDENTED.finditer(block):
        yield block[start : newline.end()]
        start = newline.end()
    yield block[start:]


class _OpenDump:
    """Tells the lines of a dump from what the compiler printed after it."""

    def __init__(self) -> None:
        self.depth = 0
        self.has_op = False
        self._after_blank = False

    def takes(self, line: str) -> bool:
        if not line:
            self._after_blank = self.has_op
            return True
        if self.depth <= 0 and not line.startswith(("{-#", "#-}")):
            op = None if _DIAGNOSTIC.match(line[:_LONGEST_DIAGNOSTIC]) else _OP.match(line)
            # After a gap, aliases and a module are the compiler's own output.
            if not (op and not op[1] if self._after_blank else op or line.startswith(_BESIDE_OPS)):
                return False
            self.has_op |= bool(op)
        self._after_blank = False
        self.depth += line.endswith("{") - line.startswith("}")
        return True


class DumpStore:
    """The dumps of one log."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.entries: list[DumpEntry] = []
        self._file = tempfile.SpooledTemporaryFile(4 * _BLOCK)  # noqa: SIM115 (outlives the call)
        weakref.finalize(self, self._file.close)
        self._bodies: dict[bytes, Body] = {}
        self._hash = hashlib.sha1(usedforsecurity=False)
        self._bytes_read = 0
        self._diagnostics: list[str] = []

    @classmethod
    def of_path(cls, path: str | os.PathLike[str]) -> DumpStore:
        name = os.fspath(path)
        folder = Path(os.path.expanduser(name))  # noqa: PTH111 (Path raises for an unknown user)
        is_folder = os.path.isdir(folder)  # noqa: PTH112 (Path raises for a name that is too long)
        store = cls(name)
        files = list(map(str, _in_order(folder))) if is_folder else [name]
        with Progress("reading the log", _total_size(files, name)) as progress:
            for file in files:
                with opened(file) as stream:
                    store._read(store._counted([stream], progress), file)
        return store._finished()

    @classmethod
    def of_stream(cls, stream: BinaryIO, name: str, start: bytes = b"") -> DumpStore:
        """`start` is what has already been read from `stream`."""
        store = cls(name)
        with Progress("reading the log", _total_size([name], name)) as progress:
            store._read(store._counted([io.BytesIO(start), stream], progress), name)
        return store._finished()

    def blocks(self, body: Body) -> Iterator[str]:
        def raw() -> Iterator[bytes]:
            end = body.start + body.size
            for start in range(body.start, end, _BLOCK):
                self._file.seek(start)
                yield self._file.read(min(_BLOCK, end - start))

        return _decoded(raw())

    def _finished(self) -> DumpStore:
        if not self.entries:
            raise IrkitError(
                f"{self.name} is not a pass log: it has no line `// -----// IR Dump ...`",
                help="make one with: mlir-opt FILE PASSES --mlir-print-ir-after-all 2> passes.log",
            )
        self._bodies.clear()
        return self

    def _counted(self, streams: Iterable[BinaryIO], progress: Progress) -> Iterator[bytes]:
        for stream in streams:
            for block in iter(partial(stream.read, _BLOCK), b""):
                if not self._bytes_read:
                    check_format(block, self.name)
                self._bytes_read += len(block)
                _check_size(self._bytes_read, self.name)
                progress.reach(self._bytes_read)
                yield block

    def _read(self, blocks: Iterable[bytes], file: str) -> None:
        dump: _OpenDump | None = None
        line_number, at_line_start, keeps = 1, True, False
        prefix, first = None, len(self.entries)
        for block in map(cleaned, _decoded(blocks)):
            if len(self.entries) == first:
                prefix = log_prefix(block)
            for stretch in _stretches(prefix.sub("", block) if prefix else block):
                line = stretch.partition("\n")[0].rstrip()
                if not at_line_start or stretch[:1] in " \t":
                    pass  # it goes on from the block before
                elif header := DUMP_HEADER.match(line):
                    self._close(dump)
                    dump, keeps = self._open(_header(*header.groups()), file, line_number), True
                    stretch, line_number = stretch.partition("\n")[2], line_number + 1
                elif not (keeps := bool(dump and dump.takes(line))):
                    if _DIAGNOSTIC.match(line[:_LONGEST_DIAGNOSTIC]):
                        del self._diagnostics[_MOST_DIAGNOSTICS:]
                        self._diagnostics.append(line[:_LONGEST_DIAGNOSTIC])
                    if dump and dump.has_op:
                        self._close(dump)
                        dump = None
                breaks = stretch.count("\n")
                if dump:
                    data = (stretch if keeps else "\n" * breaks).encode()
                    self._file.write(data)
                    self._hash.update(data)
                line_number += breaks
                at_line_start = stretch[-1:] in "\n"
        self._close(dump)
        if self.entries:
            self._attach_diagnostics(self.entries[-1])

    def _open(self, header: Header, file: str, line: int) -> _OpenDump:
        entry = DumpEntry(header, file, line, Body(self._file.tell(), 0))
        # A pass prints its diagnostics below its Before dump, and above its After dump.
        ran_last = self.entries and self.entries[-1].header.when == "before" == header.when
        self._attach_diagnostics(self.entries[-1] if ran_last else entry)
        self.entries.append(entry)
        self._hash = hashlib.sha1(usedforsecurity=False)
        return _OpenDump()

    def _attach_diagnostics(self, entry: DumpEntry) -> None:
        entry.diagnostics += tuple(map(sys.intern, self._diagnostics[:_MOST_DIAGNOSTICS]))
        self._diagnostics.clear()

    def _close(self, dump: _OpenDump | None) -> None:
        if dump is None:
            return
        entry = self.entries[-1]
        body = Body(entry.body.start, self._file.tell() - entry.body.start)
        entry.body = self._bodies.setdefault(self._hash.digest(), body)
        entry.cut_off = dump.depth > 0 or not dump.has_op
        if entry.body is not body:
            self._file.seek(body.start)


def _check_size(size: int, name: str) -> None:
    if size > limits.LOG_BYTES:
        raise IrkitError(
            f"{name} is over the limit of {limits.LOG_BYTES >> 30} GiB for a log",
            help="print less, with --mlir-print-ir-after-change or "
            "--mlir-elide-elementsattrs-if-larger=16",
        )


def _total_size(files: list[str], name: str) -> int | None:
    """None for a pipe. A log that is too large is refused here, before any of it is read."""
    size = 0
    with suppress(OSError, RuntimeError, ValueError):  # opening the file reports these
        size = sum(Path(file).expanduser().stat().st_size for file in files)
    _check_size(size, name)
    return size or None


def _in_order(folder: Path) -> list[Path]:
    """The files of a --mlir-print-ir-tree-dir, whose names count the passes at each level."""

    def position(file: Path) -> list[tuple[int, str]]:
        counts = [int(part) for part in takewhile(str.isdecimal, file.name.split("_"))]
        # Each count is followed by the folder that the next one counts in.
        inner = [*[""] * len(counts), *file.parent.parts, ""][-len(counts) :]
        return list(zip(counts, inner, strict=False))

    return sorted((file for file in sorted(folder.rglob("*.mlir")) if file.is_file()), key=position)
