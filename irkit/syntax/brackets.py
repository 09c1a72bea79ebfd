"""Balanced brackets, which a regular expression cannot match and an unknown op hides behind."""

import re
from functools import lru_cache

from irkit.diagnostics import limits

STRING = r'"(?:[^"\\\n]++|\\.)*+"'
FILLER = "~"
CUT_OFF = "is the text cut off? Copy it again, up to its last `}`"

_TOKEN = re.compile(rf"{STRING}|//.*|->|<=|[<>(){{}}\[\]\"]")
_CLOSERS = {"<": ">", "(": ")", "{": "}", "[": "]"}
_PLAIN = r'[^<>(){}\[\]"/-]++|->?+'
_PAIRS = _CLOSERS.items()
_FLAT = "|".join(rf"\{a}(?!=)(?:{_PLAIN})*+\{b}" for a, b in _PAIRS)
_SHALLOW_GROUP = re.compile("|".join(rf"\{a}(?:{_PLAIN}|{_FLAT})*+\{b}" for a, b in _PAIRS))
_SHALLOW_DEPTH = 2
_COMMENT = re.compile(rf"({STRING})|//.*")


class TextError(Exception):
    """Bad text, at an offset into whatever piece of it was being read."""

    def __init__(self, message: str, offset: int, length: int = 1, help: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.offset = offset
        self.length = length
        self.help = help


def too_deep(offset: int) -> TextError:
    return TextError(f"this nests deeper than the limit of {limits.NESTING}", offset)


def group_end(text: str, start: int, end: int) -> int:
    """The offset after the bracket that closes the one at `start`."""
    if shallow := _SHALLOW_GROUP.match(text, start, end):
        return shallow.end()
    opened = [start]
    position = start + 1
    while token := _TOKEN.search(text, position, end):
        bracket, position = token[0], token.end()
        if bracket in _CLOSERS:
            has_room = len(opened) + _SHALLOW_DEPTH <= limits.NESTING
            if has_room and (shallow := _SHALLOW_GROUP.match(text, token.start(), end)):
                position = shallow.end()
                continue
            opened.append(token.start())
            if len(opened) > limits.NESTING:
                raise too_deep(token.start())
        elif bracket == _CLOSERS[text[opened[-1]]]:
            opened.pop()
            if not opened:
                return token.end()
        elif bracket == '"':
            raise TextError("this string is never closed", token.start())
        elif bracket in (")", "]", "}"):  # a stray ">" is a comparison
            break
    opener = text[opened[-1]]
    raise TextError(f"this `{opener}` is never closed by a `{_CLOSERS[opener]}`", opened[-1])


def without_comments(text: str) -> str:
    """`text` with its comments turned into spaces, so that offsets still hold."""
    if "//" not in text:
        return text
    return _COMMENT.sub(lambda match: match[1] or " " * len(match[0]), text)


def left_open(text: str, pair: str = "{}") -> int:
    """How many more of a pair of brackets `text` opens than it closes."""
    code = _COMMENT.sub("", text)
    return code.count(pair[0]) - code.count(pair[1])


def opener_pattern(first_letters: str, before_and_bracket: str) -> re.Pattern[str]:
    """Matches up to the next such bracket outside strings. It passes other letters in bulk."""
    passed = rf'[^"{first_letters}]++|{STRING}|(?!{before_and_bracket})[\s\S]'
    return re.compile(rf"(?:{passed})*+(?:{before_and_bracket})")


@lru_cache(maxsize=1)  # an op is masked to be sorted, and then again to be parsed
def mask(text: str, openers: re.Pattern[str]) -> str:
    """`text` with filler inside the brackets that `openers` finds, making each a plain token."""
    pieces = []
    done = position = 0
    while opener := openers.match(text, position):
        inside = opener.end()
        position = group_end(text, inside - 1, len(text))
        pieces += [text[done:inside], FILLER * (position - 1 - inside)]
        done = position - 1
    return "".join([*pieces, text[done:]])
