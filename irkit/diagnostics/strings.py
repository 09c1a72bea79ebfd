"""MLIR's string literals, which the parser and the reader of locations both meet."""

import re

_ESCAPE = re.compile(rb"\\(?:([0-9a-fA-F]{2})|(.))")


def unescaped(literal: str, errors: str = "surrogateescape") -> str:
    """The text of a string literal, given with its quotes."""

    def character(escape: re.Match[bytes]) -> bytes:
        if escape[1]:
            return bytes.fromhex(escape[1].decode())
        return {b"n": b"\n", b"t": b"\t"}.get(escape[2], escape[2])

    raw = _ESCAPE.sub(character, literal[1:-1].encode(errors="replace"))
    return raw.decode(errors=errors)
