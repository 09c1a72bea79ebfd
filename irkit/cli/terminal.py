"""Where commands get their input and put their results."""

from __future__ import annotations

import os
import re
import stat
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import click

from irkit import api
from irkit.cli import folders
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import SOUND_VERDICTS
from irkit.diagnostics.places import Source
from irkit.render.text import report_text
from irkit.syntax import text as texts
from irkit.syntax.module import Module
from irkit.syntax.parser import parse_chunks
from irkit.syntax.writing import write_file
from irkit.targets.common.records import Report

if TYPE_CHECKING:
    from irkit.dumps.log import Dump, Log
    from irkit.render.views import Record
    from irkit.repair.records import Repaired

_DUMP = re.compile(r"(.+)@(-?[0-9]{1,9})")
GOOD, FOUND_FAULT, BAD_INPUT = 0, 1, 2
STATUS_OF_AGREEMENT = {True: GOOD, False: FOUND_FAULT, None: BAD_INPUT}


def status_of(verdict: str) -> int:
    if verdict == "unchecked":
        return BAD_INPUT
    return GOOD if verdict in (*SOUND_VERDICTS, "equal") else FOUND_FAULT


def _target() -> str:
    context = click.get_current_context(silent=True)
    return str(context.params.get("target", "mma")) if context else "mma"


def _standard_input() -> BinaryIO:
    if sys.stdin is None:
        raise IrkitError("standard input is closed")
    return sys.stdin.buffer


def _read(stream: BinaryIO, name: str) -> Source | Log:
    found = texts.read_unless_log(stream, name)
    return found if isinstance(found, Source) else _log_in(stream, name, found)


def _log_in(stream: BinaryIO, name: str, start: bytes = b"") -> Log:
    from irkit.syntax.passlog import DumpStore

    return api.log_of(DumpStore.of_stream(stream, name, start))


def _status(name: str) -> os.stat_result | None:
    """Of a file, or of the one behind standard input."""
    try:
        return (
            os.fstat(_standard_input().fileno()) if name == "-" else Path(name).expanduser().stat()
        )
    except (OSError, RuntimeError, ValueError):
        return None


def _parsed(dump: Dump) -> Module | IrkitError:
    try:
        return dump.module
    except IrkitError as error:
        return error


class Terminal:
    in_notebook = False

    def __init__(self) -> None:
        self._separator = ""
        self._logs: dict[str, Log] = {}
        self._inputs: list[str] = []

    def open(self, name: str) -> Source | Log | Dump:
        """A module's text, a pass log, or the dump that `LOG@INDEX` names."""
        self._inputs.append(name)
        if name == "-":
            return _read(_standard_input(), "<stdin>")
        path = os.path.expanduser(name)  # noqa: PTH111 (Path would raise for an unknown user)
        if (dump := _DUMP.fullmatch(name)) and not os.path.lexists(path):
            log, index = self.log(dump[1]), int(dump[2])
            if not -len(log) <= index < len(log):
                raise IrkitError(f"{dump[1]} has the dumps 0 to {len(log) - 1}, and no {index}")
            return log[index]
        if os.path.isdir(path):  # noqa: PTH112
            return api.load_log(name)
        with texts.opened(name) as file:
            return _read(file, name)

    def inputs_in(self, name: str) -> list[str]:
        return folders.inputs_in(name)

    def log(self, name: str) -> Log:
        self._inputs.append(name)
        if name not in self._logs:  # two dumps of one log take one reading
            piped = name == "-"
            self._logs[name] = (
                _log_in(_standard_input(), "<stdin>") if piped else api.load_log(name)
            )
        return self._logs[name]

    def read(self, name: str) -> Module | Log | Dump:
        """A file's chunks as one module."""
        found = self.open(name)
        return Module.parse(found) if isinstance(found, Source) else found

    def chunks(self, name: str, split: bool = True) -> Iterator[Module | IrkitError]:
        """Each chunk of the input as a module of its own, or its error.

        The chunks of a log are the dumps that the conversion saw.
        """
        try:
            found = self.open(name)
            if isinstance(found, Source):
                spans = texts.chunk_spans(found.text) if split else [(0, len(found.text))]
                for chunk in parse_chunks(found, spans):
                    yield chunk if isinstance(chunk, IrkitError) else Module(chunk)
            else:
                dumps = found.seen(_target()) if isinstance(found, Sequence) else [found]
                yield from map(_parsed, dumps)
        except IrkitError as error:
            yield error

    def show(self, record: Record) -> None:
        for part in [report_text(record)] if isinstance(record, Report) else _parts(record):
            self.print(f"{self._separator}{part}\n")
            self._separator = "\n"

    def deliver(self, repaired: Repaired, name: str, data: bytes, with_diffs: bool) -> None:
        """The kernel is the output, so the report goes to stderr."""
        from irkit.render.repairs import repaired_parts

        self.write(name, data)
        self.complain("\n\n".join(repaired_parts(repaired, with_diffs)))

    def show_either(self, text: str, html: str) -> None:
        """Show what is no record, and so has no views."""
        self.print(f"{text}\n")

    def print(self, text: str) -> None:
        click.echo(_encodable(text, sys.stdout), nl=False)

    def complain(self, message: object) -> None:
        click.echo(_encodable(str(message), sys.stderr), err=True)

    def check_output(self, name: str) -> None:
        """Raises IrkitError if `name` is, by any path, something that this command has read."""
        output = _status(name) if name != "-" else None
        if not (output and stat.S_ISREG(output.st_mode)):
            return
        folders = Path(name).expanduser().resolve().parents
        held = [output, *filter(None, map(_status, map(str, folders)))]
        for each in self._inputs:
            if (read := _status(each)) and any(os.path.samestat(read, other) for other in held):
                what = "in an input folder" if stat.S_ISDIR(read.st_mode) else "an input"
                raise IrkitError(f"{name} is {what}, so it is kept", help="name a new file")

    def write(self, name: str, text: str | bytes) -> None:
        """Write text as UTF-8, whatever the terminal's encoding."""
        if name == "-":
            click.echo(text.encode(errors="replace") if isinstance(text, str) else text, nl=False)
        else:
            self.check_output(name)
            write_file(name, text)


def _parts(record: Record) -> Iterator[str]:
    from irkit.render.views import text_parts  # it knows every record, so `explain` goes round it

    return text_parts(record)


def _encodable(text: str, stream: object) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, errors="replace").decode(encoding)
