"""Writes an edited text back in the form of its file, so that only the edits change any byte."""

import codecs
import difflib
import re

from irkit.diagnostics.places import Source

_LINES = re.compile(r"[^\r\n]*(?:\r\n?|\n)|[^\r\n]+")
_WIDE = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


def as_saved(source: Source, edited: str) -> bytes:
    """`edited` with the encoding, the line ends and all else that reading `source` has removed."""
    if source.data is None:
        return edited.encode(errors="replace")
    encoding = _WIDE.get(source.data[:2], "utf-8")
    errors = "surrogateescape" if encoding == "utf-8" else "surrogatepass"
    even = len(source.data) if encoding == "utf-8" else len(source.data) // 2 * 2
    text = source.data[:even].decode(encoding, errors)
    mark = text[:1] if text.startswith("\ufeff") else ""
    saved = _LINES.findall(text.removeprefix(mark))
    old, new = (re.findall(r".*\n|.+", each) for each in (source.text, edited))
    lines = []
    for kind, i, j, k, m in difflib.SequenceMatcher(a=old, b=new).get_opcodes():
        if kind == "equal":
            lines += saved[i:j]
        else:
            end = _end_of(saved[min(i, len(saved) - 1)]) or _end_of(saved[0]) or "\n"
            comments = {
                _comment(a): _comment(b) for a, b in zip(old[i:j], saved[i:j], strict=False)
            }
            for line in new[k:m]:
                own = _comment(line)
                line = line.replace(own, comments[own]) if own and own in comments else line
                lines.append(line.replace("\n", end))
    # Reading drops a last line that holds only prose, such as a closing fence.
    return "".join([mark, *lines, *saved[len(old) :]]).encode(encoding, errors)


def _end_of(line: str) -> str:
    return line[len(line.rstrip("\r\n")) :]


def _comment(line: str) -> str:
    return "".join(line.rstrip("\r\n").partition("//")[1:])
