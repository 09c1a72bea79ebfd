"""The line of the user's own program that an op's `loc(...)` names."""

import re
from bisect import bisect_right
from collections import defaultdict
from functools import cached_property
from typing import NamedTuple

from irkit.diagnostics.strings import unescaped

_STRING = r'("(?:\\.|[^"\\\n])*")'
_PIECE = re.compile(rf"{_STRING}(?:\s*:\s*(\d{{1,10}})(?:\s*:\s*(\d{{1,10}}))?)?|(#[\w$-]+)")
_DEFINITION = re.compile(r"(#[\w$-]+)\s*=\s*(?=(loc\s*\(.{0,4096}))|^[ \t]*// -----", re.MULTILINE)
_NEXT_DEFINITION = re.compile(r"[#!][\w$-]+\s*=")


class Origin(NamedTuple):
    file: str
    line: int
    column: int | None

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" + (f":{self.column}" if self.column is not None else "")


class Origins:
    """The `loc(...)` of each op in a text, by the offset of the op. The parser fills it."""

    def __init__(self, text: str) -> None:
        self._text = text
        self.written: dict[int, str] = {}

    @cached_property
    def _aliases(self) -> tuple[list[int], dict[str, dict[int, str]]]:
        """Where each chunk starts, and what each alias stands for in each chunk."""
        starts: list[int] = []
        aliases: defaultdict[str, dict[int, str]] = defaultdict(dict)
        for found in _DEFINITION.finditer(self._text):
            if found[1]:
                aliases[found[1]][len(starts)] = _NEXT_DEFINITION.split(found[2], 1)[0]
            else:
                starts.append(found.start())
        return starts, aliases

    def at(self, offset: int) -> Origin | None:
        """The first place in a file: of a call site the callee, of fused places the first."""
        if offset not in self.written:
            return None
        starts, aliases = self._aliases
        chunk, seen = bisect_right(starts, offset), set()
        stack = [_PIECE.finditer(self.written[offset])]
        while stack:
            if not (piece := next(stack[-1], None)):
                stack.pop()
                continue
            file, line, column, alias = piece.groups()
            if line:
                return Origin(
                    unescaped(file, "replace"), int(line), int(column) if column else None
                )
            if alias and alias not in seen:
                seen.add(alias)
                stack.append(_PIECE.finditer(aliases.get(alias, {}).get(chunk, "")))
        return None
