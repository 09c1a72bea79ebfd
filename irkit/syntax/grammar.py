"""Loads lark grammars on demand, and words their errors."""

from __future__ import annotations

import os
import re
import zlib
from bisect import bisect_left
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from itertools import accumulate
from operator import sub
from pathlib import Path
from typing import Any, NamedTuple

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken
from lark.lexer import PatternStr

from irkit.diagnostics.words import listed
from irkit.syntax.brackets import FILLER, TextError, mask, without_comments

_TERMINALS = {
    "$END": "nothing more",
    "ALIAS": "an attribute",
    "ANGLE": "`<`",
    "ATTRIBUTE": "an attribute",
    "DICT": "attributes in `{}`",
    "DIMS": "sizes such as `16x`",
    "INT": "an integer",
    "LABEL": "a block label",
    "NUMBER": "a number",
    "SCALAR": "a type",
    "STRING": "a string",
    "SYMBOL": "an `@name`",
    "TYPE": "a type",
    "VALUE": "a `%value`",
    "WORD": "a keyword",
    "_REGION": "a region in `{}`",
}
_FOUND = re.compile(r"[%#!@^]?[\w$.]+|\S")
# No terminal minds how long these are or what they hold: masked text, numbers, symbols and plain
# strings. Texts that differ only in them have one parse tree. (`re` finds `~~*` faster than `~+`.)
_FREE = re.compile(r'(~~*|[1-9][0-9]*|@[A-Za-z_]\w*|"[\w./-]+")', re.ASCII)
_STAND_INS = {FILLER: FILLER, "@": "@s", '"': '"s"', **dict.fromkeys("123456789", "1")}
_LONGEST_SHARED = 2000


class TreeReader:
    """Turns a parse tree into IR, as lark's `Transformer` would, at a third of its cost.

    A method named after a rule gets its children, and one named after a terminal gets the text
    and its offset. Without a method, a rule gives a list, and a terminal a token of masked text.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    def raw(self, token: Token) -> str:
        """The text behind the mask."""
        return self.text[token.start_pos : token.end_pos]


class _Step(NamedTuple):
    """A node of a parse tree. A token lies between two of the tree's `bounds`."""

    method: Callable[..., Any] | None
    children: int = 0
    terminal: str = ""
    bound: int = 0


class _Tree(NamedTuple):
    steps: list[_Step | None]  # children first; None is an optional part left out
    # Each is an offset in the parsed text, and how many free parts come before it.
    bounds: list[tuple[int, int]]

    @classmethod
    def of(cls, tree: Tree[Token], kind: type[TreeReader], free: Sequence[int]) -> _Tree:
        steps: list[_Step | None] = []
        offsets: list[int] = []
        pending: list[Tree[Token] | Token | None] = [tree]
        while pending:
            node = pending.pop()
            if isinstance(node, Tree):
                steps.append(_Step(getattr(kind, node.data, None), len(node.children)))
                pending += node.children
            elif node is None:
                steps.append(None)
            else:
                steps.append(_Step(getattr(kind, node.type, None), 0, node.type, len(offsets)))
                offsets += [node.start_pos or 0, node.end_pos or 0]
        return cls(steps[::-1], [(offset, bisect_left(free, offset)) for offset in offsets])

    def build(self, builder: TreeReader, masked: str, shifts: Sequence[int]) -> Any:
        """After n free parts, an offset in `masked` is `shifts[n]` more than in the tree."""
        bounds = [offset + shifts[parts] for offset, parts in self.bounds]
        built: list[Any] = []
        for step in self.steps:
            if step is None:
                built.append(None)
                continue
            method, children, terminal, bound = step
            if not terminal:
                first = len(built) - children
                built[first:] = [method(builder, built[first:]) if method else built[first:]]
                continue
            start, end = bounds[bound], bounds[bound + 1]
            if method:
                built.append(method(builder, builder.text[start:end], start))
            else:
                built.append(Token(terminal, masked[start:end], start, None, None, None, None, end))
        return built[0]


def _table_cache(grammar: str) -> str | bool:
    """Where lark may keep a grammar's tables: building them takes longer than a small run."""
    with suppress(OSError, RuntimeError):
        folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "irkit")
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return str(folder / f"grammar-{zlib.crc32(grammar.encode()):08x}")
    return False


def error_at(token: Token, message: str, help: str = "") -> TextError:
    return TextError(message, token.start_pos or 0, len(token), help)


class Grammar:
    """One LALR parser with several start rules, built when first used."""

    def __init__(self, files: Sequence[Path], masked: re.Pattern[str], *starts: str) -> None:
        self._files = files
        self._masked = masked
        self._starts = list(starts)
        self._shared_tree: Callable[..., _Tree] = lru_cache(maxsize=4096)(self._tree)

    def add_start(self, rule: str) -> None:
        if rule not in self._starts:
            self._starts.append(rule)

    @cached_property
    def _parser(self) -> Lark:
        text = "\n".join(file.read_text(encoding="utf-8") for file in self._files)
        cache = _table_cache(f"{text}{self._starts}")
        return Lark(text, parser="lalr", start=self._starts, cache=cache)

    def _tree(self, rule: str, kind: type[TreeReader], *parts: str) -> _Tree:
        """`parts` are the text before, the stand-in for, and the text after each free part."""
        free = list(accumulate(map(len, parts)))[:-1:2]
        return _Tree.of(self._parser.parse("".join(parts), start=rule), kind, free)

    def read(self, rule: str, builder: TreeReader, subject: str) -> Any:
        builder.text = without_comments(builder.text)
        masked = mask(builder.text, self._masked)
        tree, shifts = None, [0]
        if len(masked) <= _LONGEST_SHARED:
            parts = _FREE.split(masked)
            free = parts[1::2]
            parts[1::2] = stand_ins = [_STAND_INS[part[0]] for part in free]
            shifts += accumulate(map(sub, map(len, free), map(len, stand_ins)))
            try:  # noqa: SIM105, `suppress` costs as much as finding the tree
                tree = self._shared_tree(rule, type(builder), *parts)
            except UnexpectedInput:  # an error needs the real text for its place
                pass
        try:
            tree = tree or self._tree(rule, type(builder), masked)
        except UnexpectedInput as error:
            raise self._worded(error, builder.text, subject) from None
        return tree.build(builder, masked, shifts)

    def _worded(self, error: UnexpectedInput, text: str, subject: str) -> TextError:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        offset = len(text.rstrip()) if at_end else error.pos_in_stream or 0
        word = _FOUND.match(text, offset)
        found = f"found `{word[0][:40].replace(chr(0), '{')}`" if word else "it ends here"
        accepted = error.interactive_parser.accepts() if error.interactive_parser else ()
        names = sorted({self._describe(name) for name in accepted} - {""})
        if _TERMINALS["TYPE"] in names:
            names = [_TERMINALS["NUMBER"], "another attribute"] if "`[`" in names else ["a type"]
        message = f"expected {listed(names, 'or') or 'something else'} in {subject}, but {found}"
        return TextError(message, offset, len(word[0]) if word else 1)

    def _describe(self, terminal: str) -> str:
        if terminal in _TERMINALS:
            return _TERMINALS[terminal]
        pattern = self._parser.get_terminal(terminal).pattern
        return f"`{pattern.value}`" if isinstance(pattern, PatternStr) else ""
