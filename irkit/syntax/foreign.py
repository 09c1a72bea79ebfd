"""Tells a known op in the spelling of another LLVM release from one that is damaged."""

import re
from contextlib import suppress

from irkit.ir.registry import OpDef
from irkit.syntax.brackets import TextError
from irkit.syntax.forms import Syntax
from irkit.syntax.literals import Literals
from irkit.syntax.properties import in_braces
from irkit.syntax.reader import REGION, Form, masked, read_custom

# An attribute outside the braces that `in_braces` does not know.
_INLINE_PROPERTY = re.compile(r'^[^:"]*[\s\])][a-z_]\w*\s*=\s*[\w\[#]')
# From a keyword in the middle of a line up to the op's attributes, types or region.
_CLAUSE = re.compile(
    rf"(?<=[ \t\])])[A-Za-z_](?:[^:{{{REGION}(-]|-(?!>)|\([^()]*\))*+(?=.)", re.DOTALL
)


def read_unless_foreign(
    text: str, literals: Literals, definition: OpDef, syntax: Syntax
) -> Form | None:
    """None for a spelling that `syntax` lists, or that is right but for an unknown clause."""
    if syntax.foreign and re.search(syntax.foreign, masked(text)):
        return None
    try:
        return read_custom(text, literals, definition, syntax)
    except TextError as error:
        if (older := in_braces(text)) != text:
            with suppress(TextError):
                return read_custom(older, literals, definition, syntax)
        if REGION not in text and _INLINE_PROPERTY.search(masked(text)):
            return None
        start = max(error.offset, 0)
        clause = _CLAUSE.match(masked(text), start)
        if not clause or text[:start].rstrip(" \t").endswith("\n"):
            raise
        try:
            read_custom(text[:start] + text[clause.end() :], literals, definition, syntax)
        except TextError:
            raise error from None
        return None
