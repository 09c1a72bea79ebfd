"""The `%%mlir` cell behind a workbench: its first line, and what to underline in it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Place
from irkit.render.summary import sentence
from irkit.settings import Settings
from irkit_widgets import messages
from irkit_widgets.controls import with_controls

_HEAD = re.compile(r"\s*%%mlir\b.*\n")
_MOST_MARKS = 100


class Cell(NamedTuple):
    """`source` and `settings` are as the cell was run. `id` is the notebook's."""

    id: str
    source: str
    settings: Settings

    @staticmethod
    def holds_mlir(source: str) -> bool:
        return bool(_HEAD.match(source))

    @property
    def body(self) -> str:
        """IPython hands the magic a tidied text. This is the user's own."""
        return _HEAD.sub("", self.source, count=1).removesuffix("\n") + "\n"

    def head_for(self, settings: Settings) -> str:
        """The line of the magic, in which only the flags that differ are written anew."""
        match = _HEAD.match(self.source)
        assert match
        if settings == self.settings:
            return match[0]
        line, old = match[0].rstrip(), self.settings
        for flag in ("target", "backend", "chip"):
            if (value := getattr(settings, flag)) != getattr(old, flag):
                line = re.sub(rf"\s+--{flag}(?:=|\s+)\S+", "", line)
                line += f" --{flag} {value}" if value else ""
        for option in old.options - settings.options:
            line = re.sub(rf"\s+--{option}(?!\S)", "", line)
        added = (f" --{option}" for option in sorted(settings.options - old.options))
        return f"{line}{''.join(added)}\n"


def _mark(place: Place, kind: str, message: str, help: str) -> messages.Mark:
    return {
        "line": place.line,
        "column": place.column,
        "length": place.length,
        "text": place.source.line_text(place.line),
        "kind": kind,
        "message": with_controls(sentence(message)),
        "help": with_controls(help),
    }


def marks_of(faults: Iterable[Finding | IrkitError]) -> dict[str, list[messages.Mark]]:
    """The metadata of an output, from which the JupyterLab extension underlines the cell."""
    marks = [
        _mark(each.place, getattr(each, "kind", "error"), each.message, each.help)
        for each in list(faults)[:_MOST_MARKS]
        if each.place
    ]
    return {"irkit_marks": marks}
