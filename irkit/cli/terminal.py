"""Where commands get their input and put their results."""

from __future__ import annotations

import sys
from collections.abc import Iterator

import click

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import SOUND_VERDICTS
from irkit.diagnostics.places import Source
from irkit.render.views import Record, text_parts
from irkit.syntax import text as texts
from irkit.syntax.module import Module
from irkit.syntax.parser import parse_chunks
from irkit.syntax.writing import write_file

GOOD, FOUND_FAULT, BAD_INPUT = 0, 1, 2
STATUS_OF_AGREEMENT = {True: GOOD, False: FOUND_FAULT, None: BAD_INPUT}


def status_of(verdict: str) -> int:
    return GOOD if verdict in SOUND_VERDICTS else FOUND_FAULT


class Terminal:
    def __init__(self) -> None:
        self._separator = ""

    def read(self, name: str) -> Source:
        if name != "-":
            return texts.read_file(name)
        if sys.stdin is None:
            raise IrkitError("standard input is closed")
        return texts.read_stream(sys.stdin.buffer, "<stdin>")

    def chunks(self, name: str, split: bool = True) -> Iterator[Module | IrkitError]:
        """Each chunk of the input as a module of its own, or its error."""
        try:
            source = self.read(name)
        except IrkitError as error:
            yield error
            return
        spans = texts.chunk_spans(source.text) if split else [(0, len(source.text))]
        for chunk in parse_chunks(source, spans):
            yield chunk if isinstance(chunk, IrkitError) else Module(chunk)

    def show(self, record: Record) -> None:
        for part in text_parts(record):
            self.print(f"{self._separator}{part}\n")
            self._separator = "\n"

    def print(self, text: str) -> None:
        click.echo(_encodable(text, sys.stdout), nl=False)

    def complain(self, message: object) -> None:
        click.echo(_encodable(str(message), sys.stderr), err=True)

    def write(self, name: str, text: str) -> None:
        """Write UTF-8, whatever the terminal's encoding."""
        if name == "-":
            click.echo(text.encode(errors="replace"), nl=False)
        else:
            write_file(name, text)


def _encodable(text: str, stream: object) -> str:
    encoding = getattr(stream, "encoding", None) or "utf-8"
    return text.encode(encoding, errors="replace").decode(encoding)
