"""An op's text on one line, with other value names, and the aliases that such a text needs."""

import re
from collections.abc import Callable
from contextlib import suppress

from irkit.diagnostics.places import Place
from irkit.ir.core import Block, Operation, Value
from irkit.ir.written import ArgumentHole, RegionHole
from irkit.syntax.brackets import STRING, TextError, without_comments
from irkit.syntax.outline import LOCATION
from irkit.syntax.printer import spelling_of
from irkit.syntax.scanner import Scanner
from irkit.syntax.text import chunk_spans

Names = Callable[[Value], str]
ALIAS_USE = re.compile(rf"{STRING}|([#!][A-Za-z_][\w$-]*+)(?![.<])")
_SPACE = re.compile(rf"({STRING})|\s+")


def one_line(text: str) -> str:
    """`text` without comments, line breaks and locations."""
    spaced = _SPACE.sub(lambda match: match[1] or " ", without_comments(text))
    return LOCATION.sub("", spaced)


def stretches(op: Operation, name_of: Names) -> tuple[list[str], list[int]]:
    """The op's text from its name on, cut at its regions, and the number of each of those."""
    texts, regions = [""], []
    for piece in spelling_of(op)[0]:
        if isinstance(piece, RegionHole):
            regions.append(piece.region)
            texts.append("")
        elif isinstance(piece, str):
            texts[-1] += piece
        elif isinstance(piece, ArgumentHole):
            texts[-1] += name_of(op.regions[piece.region].blocks[0].arguments[piece.argument])
        else:
            texts[-1] += name_of(op.operands[piece if isinstance(piece, int) else piece.operand])
    return list(map(one_line, texts)), regions


def assignment(op: Operation, name_of: Names) -> str:
    """`%a, %b:2 = `, or nothing."""
    groups: dict[str, int] = {}
    for result in op.results if op.results and op.result.name else ():
        group = name_of(result).partition("#")[0]
        groups[group] = groups.get(group, 0) + 1
    names = (name if size == 1 else f"{name}:{size}" for name, size in groups.items())
    return f"{', '.join(names)} = " if groups else ""


def label(block: Block, name_of: Names) -> str:
    arguments = ", ".join(f"{name_of(value)}: {value.type}" for value in block.arguments)
    label = block.label or "^bb0"
    return f"{label}({one_line(arguments)}):" if arguments else f"{label}:"


def aliases_at(place: Place) -> dict[str, str]:
    """The aliases in force in the chunk of `place`, each after those that it uses."""
    text = place.source.text
    aliases: dict[str, str] = {}
    for start, end in chunk_spans(text):
        if start > place.offset:
            break
        # Another chunk need not even scan, unless it is part of the same module.
        with suppress(TextError):
            for item in Scanner(text, start, end).scan().items:
                if item.kind == "alias":
                    value = one_line(text[item.name_end : item.end]).partition("=")[2].strip()
                    aliases.pop(item.name, None)
                    aliases.update({} if value.startswith("loc") else {item.name: value})
    return aliases
