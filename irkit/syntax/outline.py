"""The modules and functions of a printed dump, found by its indentation and not by parsing.

Each gets a digest that is the same wherever mlir-opt prints it: alone or inside its module, with
or without aliases and locations.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from irkit.diagnostics import limits
from irkit.syntax.brackets import STRING

_LONGEST_ALIAS = 2**16
_SYMBOL = rf"@([\w$.-]+|{STRING})"
_OPENER = re.compile(
    rf"(?:builtin\.)?module\b(?: {_SYMBOL})?|[\w.]+(?: \w+)* {_SYMBOL}(\s*\()?"
    r'|"[\w.]+(?:module"|(func"|"(?=.*\bfunction_type = ))|"(?=.*\bsym_name = ))'
)
# The generic form has this on an op's first line or on its last.
_SYMBOL_NAME = re.compile(rf"\bsym_name = ({STRING})")
_DEFINITION = re.compile(r"([#!][\w$-]+) = (?!loc\()(.*)")
# One for each sigil, since a search is far quicker for a pattern that starts with a literal.
_ALIASES = [re.compile(rf"{sigil}[A-Za-z_][\w$-]*+(?![.<])") for sigil in "#!"]
_VALUE = re.compile(r"%\w+")


def _balanced(depth: int) -> str:
    inner = f"|{_balanced(depth - 1)}" if depth else ""
    return rf'\((?:[^()"\n]++|{STRING}{inner})*+\)'


LOCATION = re.compile(rf" loc{_balanced(40)}")


@dataclass(slots=True, eq=False)
class Part:
    """A function, or an op such as a module that holds functions. Lines count from 0."""

    symbol: str
    is_function: bool
    first_line: int
    last_line: int = 0
    signature: int = 0  # a hash of its first line
    digest: bytes = b""  # of its own text, with only the names of its children
    children: list[Part] = field(default_factory=list)

    @property
    def length(self) -> int:
        return self.last_line - self.first_line

    def walk(self, depth: int = 0) -> Iterator[tuple[Part, int]]:
        yield self, depth
        for child in self.children:
            yield from child.walk(depth + 1)


class _Open:
    def __init__(self, part: Part, indent: str, generic: bool = False) -> None:
        self.part = part
        self.indent = indent
        self.hash = hashlib.sha1(usedforsecurity=False)
        # The generic form numbers values across the whole module.
        self.names: dict[str, str] | None = {} if generic else None


class _Outliner:
    def __init__(self) -> None:
        self._open = [_Open(Part("", False, 0), "")]
        self._aliases: dict[str, str] = {}
        self._line = 0

    def read(self, blocks: Iterable[str]) -> Part:
        at_line_start = True
        for block in blocks:
            start = 0
            while start < len(block):
                if at_line_start and (end := self._body_end(block, start)) > start:
                    self._add(block[start:end])
                else:
                    end = block.find("\n", start) + 1 or len(block)
                    (self._add_line if at_line_start else self._add)(block[start:end])
                self._line += block.count("\n", start, end)
                start, at_line_start = end, block[end - 1] == "\n"
        while len(self._open) > 1:
            self._close()
        whole = self._close()
        return whole.children[0] if len(whole.children) == 1 else whole

    def _body_end(self, block: str, start: int) -> int:
        """How far the inside of a function goes, which is taken in one piece."""
        closer = f"{self._open[-1].indent}}}"
        if not self._open[-1].part.is_function or block.startswith(closer, start):
            return start
        return block.find(f"\n{closer}", start) + 1 or len(block)

    def _add_line(self, line: str) -> None:
        text = line.strip()
        indent = line[: len(line) - len(line.lstrip(" \t"))]
        opens = text.endswith("{")
        if len(self._open) == 1 and (alias := _DEFINITION.match(text)):
            self._aliases[alias[1]] = self._expanded(alias[2])[:_LONGEST_ALIAS]
        elif (opener := _OPENER.match(text)) and (opens or opener[3]) and self._has_room():
            is_function = bool(opener[3] or opener[4])
            part = Part((opener[1] or opener[2] or "").strip('"'), is_function, self._line)
            _name(part, text)
            self._open[-1].part.children.append(part)
            self._open.append(_Open(part, indent, is_function and text[0] == '"'))
            part.signature = hash(self._add(f"{text.removeprefix('builtin.')}\n"))
            if not opens:
                self._close()
        elif text and not (len(self._open) == 1 and text.startswith(("#", "//"))):
            self._add(line if line.endswith("\n") or text[0] != "}" else f"{line}\n")
            if text[0] == "}" and not opens and self._open[1:] and indent == self._open[-1].indent:
                _name(self._open[-1].part, text)
                self._close()

    def _has_room(self) -> bool:
        return len(self._open) < limits.NESTING

    def _expanded(self, text: str) -> str:
        for alias in _ALIASES if self._aliases else ():
            text = alias.sub(lambda use: self._aliases.get(use[0], use[0]), text)
        return text

    def _add(self, text: str) -> str:
        top = self._open[-1]
        if top.indent:
            text = text.removeprefix(top.indent).replace(f"\n{top.indent}", "\n")
        text = LOCATION.sub("", text)
        if (names := top.names) is not None:
            text = _VALUE.sub(lambda name: names.setdefault(name[0], f"%{len(names)}"), text)
        start = 0
        while start < len(text):  # in pieces, since aliases can make a text far longer
            end = text.find("\n", start + 8192) + 1 or len(text)
            top.hash.update(self._expanded(text[start:end]).encode())
            start = end
        return text

    def _close(self) -> Part:
        done = self._open.pop()
        done.part.last_line, done.part.digest = self._line, done.hash.digest()
        if self._open:
            self._add(f"@{done.part.symbol}\n")
        return done.part


def _name(part: Part, line: str) -> None:
    if not part.symbol and (name := _SYMBOL_NAME.search(line)):
        part.symbol = name[1][1:-1]


def outline(blocks: Iterable[str]) -> Part:
    """The top op of the text in `blocks`, or an unnamed part around several."""
    return _Outliner().read(blocks)
