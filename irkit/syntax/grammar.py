"""Loads lark grammars on demand, and words their errors."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from lark import Lark, Token, Transformer_NonRecursive, UnexpectedInput, UnexpectedToken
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


class Builder(Transformer_NonRecursive[Token, Any]):
    """Turns a parse tree into IR. Tokens come from masked text; `raw` looks behind the mask."""

    def __init__(self, text: str) -> None:
        super().__init__(visit_tokens=True)
        self.text = text

    def raw(self, token: Token) -> str:
        return self.text[token.start_pos : token.end_pos]


def error_at(token: Token, message: str, help: str = "") -> TextError:
    return TextError(message, token.start_pos or 0, len(token), help)


class Grammar:
    """One LALR parser with several start rules, built when first used."""

    def __init__(self, files: Sequence[Path], masked: re.Pattern[str], *starts: str) -> None:
        self._files = files
        self._masked = masked
        self._starts = list(starts)

    def add_start(self, rule: str) -> None:
        if rule not in self._starts:
            self._starts.append(rule)

    @cached_property
    def _parser(self) -> Lark:
        text = "\n".join(file.read_text(encoding="utf-8") for file in self._files)
        return Lark(text, parser="lalr", start=self._starts)

    def read(self, rule: str, builder: Builder, subject: str) -> Any:
        builder.text = without_comments(builder.text)
        try:
            tree = self._parser.parse(mask(builder.text, self._masked), start=rule)
            return builder.transform(tree)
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
