"""Loads lark grammars on demand, and words their errors."""

from __future__ import annotations

import os
import re
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer, Tree, UnexpectedInput, UnexpectedToken
from lark.exceptions import VisitError
from lark.lexer import PatternStr

from irkit.diagnostics.words import listed
from irkit.syntax.brackets import TextError, mask, without_comments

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
# No terminal tells these digits apart, so texts that differ only in them have one parse tree.
_ALIKE = str.maketrans("23456789", "1" * 8)
_LONGEST_SHARED = 2000

# A parse tree with each node after its children. None stands for an optional part left out.
Nodes = list[Tree[Token] | Token | None]


class Builder(Transformer[Token, Any]):
    """Turns a parse tree into IR. Tokens come from masked text; `raw` looks behind the mask."""

    def __init__(self, text: str) -> None:
        super().__init__(visit_tokens=True)
        self.text = text

    def raw(self, token: Token) -> str:
        return self.text[token.start_pos : token.end_pos]

    def build(self, nodes: Nodes, masked: str) -> Any:
        """`nodes` may come from another text of the same shape as `masked`."""
        built: list[Any] = []
        for node in nodes:
            if isinstance(node, Token):
                text = masked[node.start_pos : node.end_pos]
                token = node if text == node.value else node.update(value=text)
                built.append(self._call_userfunc_token(token))  # type: ignore[no-untyped-call]
            elif node is None:
                built.append(None)
            else:
                first = len(built) - len(node.children)
                built[first:] = [self._call_userfunc(node, built[first:])]  # type: ignore[no-untyped-call]
        return built[0]


def _children_first(tree: Tree[Token]) -> Nodes:
    nodes: Nodes = []
    pending: Nodes = [tree]
    while pending:
        nodes.append(node := pending.pop())
        pending += node.children if isinstance(node, Tree) else ()
    return nodes[::-1]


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
        self._shared_tree = lru_cache(maxsize=4096)(self._tree)

    def add_start(self, rule: str) -> None:
        if rule not in self._starts:
            self._starts.append(rule)

    @cached_property
    def _parser(self) -> Lark:
        text = "\n".join(file.read_text(encoding="utf-8") for file in self._files)
        cache = _table_cache(f"{text}{self._starts}")
        return Lark(text, parser="lalr", start=self._starts, cache=cache)

    def _tree(self, rule: str, masked: str) -> Nodes:
        return _children_first(self._parser.parse(masked, start=rule))

    def read(self, rule: str, builder: Builder, subject: str) -> Any:
        builder.text = without_comments(builder.text)
        masked = mask(builder.text, self._masked)
        parse = self._shared_tree if len(masked) <= _LONGEST_SHARED else self._tree
        try:
            return builder.build(parse(rule, masked.translate(_ALIKE)), masked)
        except UnexpectedInput as error:
            raise self._worded(error, builder.text, subject) from None
        except VisitError as error:
            raise error.orig_exc from None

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
