"""Where commands get their input and put their results."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from irkit import api
from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.render.views import Record, text_parts
from irkit.syntax import text as texts
from irkit.syntax.module import Module
from irkit.syntax.parser import parse_chunks

GOOD, FOUND_FAULT, BAD_INPUT = 0, 1, 2


def status_of(verdict: str) -> int:
    return GOOD if verdict in ("converts", "nothing-to-convert") else FOUND_FAULT


def is_same_file(file: str, output: str) -> bool:
    return output != "-" and Path(file).resolve() == Path(output).resolve()


class Terminal:
    def __init__(self) -> None:
        self._separator = ""

    def read(self, name: str) -> Source:
        if name != "-":
            return api.read_source(name)
        data = sys.stdin.buffer.read(limits.MODULE_BYTES + 1)
        return texts.source_of(texts.decode(data, "<stdin>"), "<stdin>")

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
        click.echo(_encodable(text, sys.stdout.encoding), nl=False)

    def complain(self, message: object) -> None:
        click.echo(_encodable(str(message), sys.stderr.encoding), err=True)

    def write(self, path: str, text: str) -> None:
        if path == "-":
            click.echo(text.encode(errors="replace"), nl=False)
            return
        try:
            with click.open_file(path, "wb", atomic=_is_regular(path)) as file:
                file.write(text.encode(errors="replace"))
        except OSError as error:
            raise IrkitError(f"cannot write {path}: {error.strerror}") from None


def _is_regular(path: str) -> bool:
    """Renaming a new file over a device such as /dev/null would replace the device."""
    return Path(path).is_file() or not Path(path).exists()


def _encodable(text: str, encoding: str | None) -> str:
    return text.encode(encoding or "utf-8", errors="replace").decode(encoding or "utf-8")
