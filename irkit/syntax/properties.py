"""Releases after LLVM 22 write many attributes outside the braces: `alignment = 64`."""

import re

from irkit.syntax.reader import masked

# Each name, with the attribute that LLVM 22 has for it; `{}` stands for the value.
_ATTRIBUTES = {
    "alignment": "alignment = {} : i64",
    "leadDimension": "leadDimension = {} : index",
    "numTiles": "numTiles = {} : i32",
    "reduction_dim": "reduction_dim = {} : i64",
    "memfence": "address_spaces = {}",
    **{
        name: f"{name} = {{}}"
        for name in ("inclusive", "mmaShape", "nontemporal", "offsets", "sizes", "strides")
    },
}
_FLAGS = ("a_transpose", "b_transpose", "tf32Enabled", "transpose")
_VALUE = r"\d+|true|false|\[[^\[\]%]*\]"
_CLAUSE = re.compile(
    rf"\s+(?:({'|'.join(_ATTRIBUTES)})\s*[=(]?\s*({_VALUE})\)?"
    rf"|({'|'.join(_FLAGS)})\b(?: = (true|false))?),?"
)
_CLAUSES = re.compile(rf"((?:{_CLAUSE.pattern})+)\s*(?P<attrs>\{{~*\}})?(?=\s*(?::|$))")


def in_braces(text: str) -> str:
    """An op's text as LLVM 22 spells it."""
    if not (found := _CLAUSES.search(masked(text))):
        return text
    entries = [
        _ATTRIBUTES[name].format(value) if name else f"{flag} = {truth}" if truth else flag
        for name, value, flag, truth in _CLAUSE.findall(text[found.start() : found.end(1)])
    ]
    if found["attrs"] and (others := text[found.start("attrs") + 1 : found.end() - 1].strip()):
        entries.append(others)
    return (
        f"{text[: found.start()]} {{{', '.join(entries)}}} {text[found.end() :].lstrip()}".rstrip()
    )
