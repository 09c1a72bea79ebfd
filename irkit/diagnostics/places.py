"""The user's text, and places in it."""

import re
from bisect import bisect_right
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

from irkit.diagnostics.origins import Origins


class Source:
    """A named text. Columns count from 1, and so do lines, unless it is a part of a file."""

    def __init__(self, text: str, name: str, first_line: int = 1) -> None:
        self.text = text
        self.name = name
        self.first_line = first_line
        self.is_file = False  # whether it is the text of a whole file
        self.data: bytes | None = None  # what that file holds, if it is not just the text in UTF-8
        self.origins = Origins(text)

    @property
    def is_plain(self) -> bool:
        """False for a file that mlir-opt cannot read as it is, such as UTF-16 or Markdown."""
        return (
            self.data is None
            or self.data.decode(errors="replace").replace("\r\n", "\n") == self.text
        )

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *(newline.end() for newline in re.finditer("\n", self.text))]

    def line_of(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) + self.first_line - 1

    def column_of(self, offset: int) -> int:
        return offset - self._line_starts[self.line_of(offset) - self.first_line] + 1

    def line_text(self, line: int) -> str:
        starts, line = self._line_starts, line - self.first_line + 1
        end = starts[line] if line < len(starts) else len(self.text)
        return self.text[starts[line - 1] : end].rstrip("\r\n")


@dataclass(frozen=True, slots=True, repr=False)
class Place:
    """A stretch of a source. The place of an op covers its name and records it in `op`."""

    source: Source
    offset: int
    length: int = 1
    op: str = ""

    @property
    def line(self) -> int:
        return self.source.line_of(self.offset)

    @property
    def column(self) -> int:
        return self.source.column_of(self.offset)

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"

    def __repr__(self) -> str:
        return f"<{self.op or 'text'} at {self}>"


class _HasPlace(Protocol):
    @property
    def place(self) -> Place: ...


class Located:
    """Gives a record with a `place` its line and column."""

    __slots__ = ()

    @property
    def line(self: _HasPlace) -> int:
        return self.place.line

    @property
    def column(self: _HasPlace) -> int:
        return self.place.column
