"""Finds where each op, block label and region starts and ends, without reading any op.

A line break does not end an op, and an unknown op has no grammar. So an op ends where something
that can only be the next one begins, outside all brackets.
"""

from __future__ import annotations

import re
import sys
from dataclasses import dataclass, field
from functools import reduce
from typing import Literal

from irkit.diagnostics import limits
from irkit.ir.registry import Trait, definition_of
from irkit.syntax.brackets import CUT_OFF, STRING, TextError, group_end, too_deep
from irkit.syntax.forms import SHORTHANDS

NAME = r"(?:\d+|[A-Za-z_$.-][\w$.-]*+)"
_WORD = r"[A-Za-z_][\w$]*+"
_RESULT = rf"%{NAME}(?:\s*:\s*\d+)?"
_BLANK = r"(?:\s++|//.*|\{-#(?s:.*?)#-\})*+"

_SKIP = re.compile(_BLANK)
_TOKEN = re.compile(rf"{_BLANK}(@?{STRING}|[%#!@^]?[\w$.]++(?:-[\w$.]++)*+|->|.)?")
_HEAD = re.compile(
    rf"({_RESULT}(?:{_BLANK},{_BLANK}{_RESULT})*+{_BLANK}={_BLANK})?"
    rf"({_WORD}(?:\.[\w$]++)*+|{STRING}(?=\s*\())",
    re.ASCII,
)
_ALIAS = re.compile(rf"[#!]{NAME}(?=\s*=)")
_LABEL = re.compile(rf"\^{NAME}\s*")
# An unknown op may hold `"name"(%x : type)`; a generic op has no types in its parentheses.
_GENERIC_START = re.compile(rf"{STRING}\s*\([^:()]*\)\s*[:\[<({{]")
_CASE = re.compile(r":\s*\^")  # `default: ^bb1`, in a table of branches
_COLON = re.compile(r"\s*:")
_INSIDE = rf'[^<>(){{}}\[\]"/\n-]++|->?+|{STRING}'
_GROUP = reduce(lambda inner, _: rf"[<(\[{{](?:{_INSIDE}|{inner})*+[>)\]}}]", range(6), "(?!)")
# The rest of a line on which no other op can start. Most ops end like this, in a type.
_PLAIN_LINE = re.compile(
    rf"(?:[ ,:]++|->|%[\w$.#-]++|![\w$.]++|(?!return|call|module|unreal)\w++|{_GROUP})*+"
    r"(?<=[\w>)])(?=\r?\n)",
    re.ASCII,
)
_NEXT_RESULT = re.compile(rf'\s++{_RESULT} = (?:[A-Za-z_]|"[\w.]+"\()', re.ASCII)
_CONTINUES = frozenset((":", ",", "=", "->"))


@dataclass(slots=True)
class Item:
    """An op, a block label or an alias definition. An op's results lie before `name_start`."""

    kind: Literal["op", "label", "alias"]
    start: int
    name_start: int
    name_end: int
    end: int
    name: str
    generic: bool = False
    regions: tuple[Span, ...] = ()


@dataclass(slots=True)
class Span:
    """The inside of a region's braces, or a whole chunk."""

    start: int
    end: int = 0
    items: list[Item] = field(default_factory=list)


class Scanner:
    def __init__(self, text: str, start: int, end: int) -> None:
        self._text = text
        self._end = end
        self._chunk = Span(start, end)
        # Each op whose region is being scanned, with the `(` that it has left open, if any.
        self._open: list[tuple[Item, int | None]] = []

    def scan(self) -> Span:
        position = self._chunk.start
        while (position := self._skip(position)) < self._end:
            span = self._open[-1][0].regions[-1] if self._open else self._chunk
            if self._text[position] == "}" and self._open:
                span.end = position
                item, parenthesis = self._open.pop()
                item.end = position + 1
            else:
                item, parenthesis = self._begin(position), None
                span.items.append(item)
            position = item.end if item.kind == "label" else self._continue(item, parenthesis)
        if self._open:
            brace = self._open[-1][0].regions[-1].start - 1
            raise TextError("this `{` is never closed by a `}`", brace, help=CUT_OFF)
        return self._chunk

    def _skip(self, position: int) -> int:
        blank = _SKIP.match(self._text, position, self._end)
        return blank.end() if blank else position

    def _begin(self, at: int) -> Item:
        text = self._text
        if head := _HEAD.match(text, at, self._end):
            name = head[2]
            generic = name[0] == '"'
            name = sys.intern(name[1:-1] if generic else SHORTHANDS.get(name, name))
            return Item("op", at, head.start(2), head.end(), head.end(), name, generic)
        if self._open and (end := self._label_end(at)):
            return Item("label", at, at, end, end, "")
        if not self._open and (alias := _ALIAS.match(text, at, self._end)):
            return Item("alias", at, at, alias.end(), alias.end(), alias[0])
        if text[at] == "}":
            raise TextError("this `}` closes nothing", at)
        raise TextError("expected an op here, such as `%x = arith.addf ...`", at)

    def _label_end(self, at: int) -> int | None:
        label = _LABEL.match(self._text, at, self._end)
        if not label:
            return None
        end = label.end()
        if self._text.startswith("(", end, self._end):
            end = group_end(self._text, end, self._end)
        colon = _COLON.match(self._text, end, self._end)
        return colon.end() if colon else None

    def _continue(self, item: Item, parenthesis: int | None) -> int:
        """Scan on to the end of `item`, or into its next region. Returns where it stopped."""
        text, end = self._text, self._end
        previous = ""
        definition = definition_of(item.name)
        plain = definition and definition.regions == 0 and _PLAIN_LINE.match(text, item.end, end)
        if plain and plain.end() > item.end:
            item.end = plain.end()
            if parenthesis is None and _NEXT_RESULT.match(text, item.end, end):
                return item.end
            previous = text[item.end - 1]
        while (match := _TOKEN.match(text, item.end, end)) and (token := match[1]):
            at = match.start(1)
            if token == "}":
                break
            if token == "{" and self._opens_region(item, at, previous):
                if len(self._open) >= limits.NESTING:
                    raise too_deep(at)
                item.regions += (Span(at + 1),)
                self._open.append((item, parenthesis))
                return at + 1
            if token == "(" and parenthesis is None and self._lists_regions(item, at):
                parenthesis, item.end = at, at + 1
            elif token == ")" and parenthesis is not None:
                parenthesis, item.end = None, at + 1
            elif token in ("(", "[", "{", "<"):
                item.end = group_end(text, at, end)
                token = text[item.end - 1]
            elif token in (")", "]"):
                raise TextError(f"this `{token}` closes nothing", at)
            elif token == '"':
                raise TextError("this string is never closed", at)
            elif parenthesis is None and self._starts_item(item, at, previous):
                break
            else:
                item.end = match.end()
            previous = token
        if parenthesis is not None:
            raise TextError("this `(` is never closed by a `)`", parenthesis)
        return item.end

    def _starts_item(self, current: Item, at: int, previous: str) -> bool:
        text = self._text
        if text[at] in "#!":
            # In `@g : !type = dense<0>`, the alias is used and not defined.
            may_define = not self._open and previous not in _CONTINUES
            return may_define and bool(_ALIAS.match(text, at, self._end))
        on_new_line = text.find("\n", current.end, at) >= 0
        if text[at] == "^":
            known = definition_of(current.name)
            if not (end := self._label_end(at)) or known:
                return bool(end)
            is_successor = previous == "," or not (previous or on_new_line)
            return not is_successor and (on_new_line or self._op_follows(end))
        if previous == "," or not (head := _HEAD.match(text, at, self._end)):
            return False
        results, name = head.groups()
        if results:
            return on_new_line or _names_op(name)
        if name[0] == '"' and not on_new_line:
            names_callee = current.end == current.name_end and not definition_of(current.name)
            if names_callee or not _GENERIC_START.match(text, at, self._end):
                return False
        # `constant` is also a keyword, and the op of that name always has a result.
        return previous not in _CONTINUES and _names_op(name) and name != "constant"

    def _op_follows(self, position: int) -> bool:
        head = _HEAD.match(self._text, self._skip(position), self._end)
        return bool(head and (head[1] or _names_op(head[2])))

    def _lists_regions(self, item: Item, parenthesis: int) -> bool:
        first = self._skip(parenthesis + 1)
        return self._text.startswith("{", first) and self._opens_region(item, first, "(")

    def _opens_region(self, item: Item, brace: int, previous: str) -> bool:
        """Braces hold a region, an attribute dictionary, or operands after a type."""
        if item.generic:
            return previous in ("(", ",")
        definition = definition_of(item.name)
        if item.kind != "op" or previous == "attributes":
            return False
        if definition and definition.regions == len(item.regions):
            return False
        text = self._text
        first = self._skip(brace + 1)
        head = _HEAD.match(text, first, self._end)
        after = self._skip(head.end()) if head else first
        is_entry = head and not head[1] and text.startswith(("=", ","), after)
        if definition and Trait.STRUCTURED in definition.traits:
            # `{ arith.addf }` is the short form of a body, and has no operands.
            is_op = head and (head[1] or not text.startswith(("=", ",", "{", "}"), after))
            return bool(is_op) or text.startswith("^", first)
        if definition:
            is_flag = head and text.startswith("}", after) and not _names_op(head[2])
            is_entry = is_entry or (is_flag and definition.regions is None)
            # After a region, braces that follow no keyword hold the op's attributes.
            awaited = bool(previous) or not item.regions
            return awaited and not (is_entry and text.find("\n", brace, first) < 0)
        if not head or is_entry:
            return text.startswith("^", first)
        if not _names_op(head[2]) and _CASE.match(text, after):
            return False
        if head[1] or not text.startswith(("}", "{"), after):
            return True
        # `{ a.b }` is one op without operands, a unit attribute, or an op's name as a shorthand.
        if head[2] in SHORTHANDS and text[after] == "}":
            return head[2] == "return"
        name = SHORTHANDS.get(head[2], head[2])
        if inner := definition_of(name):
            return all(group.repeat for group in inner.operands.groups)
        is_spread = "." in name and text.find("\n", brace, first) >= 0
        return text[after] == "{" or is_spread or name.endswith(("return", "yield", "terminator"))


def _names_op(word: str) -> bool:
    return "." in word or word[0] == '"' or word in SHORTHANDS
