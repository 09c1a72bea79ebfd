"""The text of one op with its regions cut out, split at its value names."""

import re
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeVar

from irkit.diagnostics.places import Place, Source
from irkit.ir.written import ArgumentHole, RegionHole, Spelling
from irkit.syntax.brackets import STRING
from irkit.syntax.reader import REGION, Form
from irkit.syntax.scanner import NAME, Span

P = TypeVar("P")

_VALUE = re.compile(rf"(%{NAME}(?:#\d+)?)", re.ASCII)
_PLAIN_LOCATION = re.compile(r'loc\((?:[\w#$.: ]++|"[^"\\\n]*+")*+\)')
_UP_TO_VALUE = re.compile(
    rf'((?:[^%"/]++|{STRING}|//.*|(?!%{NAME})[%"/])*+){_VALUE.pattern}?', re.ASCII
)


def _is_plain_location(text: str, at: int) -> bool:
    return "//" not in text and bool(_PLAIN_LOCATION.fullmatch(text, at))


class OpText:
    """`between` has one item more than `names`: the text before each name, and after the last.

    A plain `loc(...)` at the end is not in it, but in `location`: in a dump each op has its own.
    """

    __slots__ = ("_regions", "_source", "_start", "between", "location", "names", "text")

    def __init__(self, source: Source, start: int, end: int, regions: Sequence[Span] = ()) -> None:
        self._source, self._start, self._regions = source, start, regions
        text = ""
        for region in regions:
            text += source.text[start : region.start - 1] + REGION
            start = region.end + 1
        self.text = text = text + source.text[start:end]
        if "//" in text or ('"' in text and text.find("%", text.find('"'), text.rfind('"')) > 0):
            parts = [part for pair in _UP_TO_VALUE.findall(text) for part in pair]
            parts = parts[: 2 * parts[1::2].index("") + 1]
        else:  # no comment or string holds a `%`
            parts = _VALUE.split(text)
        self.location = ""
        if (at := parts[-1].rfind(" loc(") + 1) and _is_plain_location(parts[-1], at):
            parts[-1], self.location = parts[-1][:at], parts[-1][at:]
        self.names: list[str] = parts[1::2]
        self.between: tuple[str, ...] = tuple(parts[::2])

    def located(self) -> tuple[str, ...]:
        """`between`, with the location."""
        return (*self.between[:-1], self.between[-1] + self.location)

    def anonymous(self) -> str:
        """The text with one name for all values, so that many ops share a parse tree."""
        return "%0".join(self.between) + self.location

    def place(self, offset: int, length: int) -> Place:
        cut = self._regions[: self.text.count(REGION, 0, offset)]
        offset += sum(region.end - region.start + 1 for region in cut)
        return Place(self._source, self._start + offset, length)

    def place_of_name(self, number: int) -> Place:
        offset = sum(map(len, (*self.between[: number + 1], *self.names[:number])))
        return self.place(offset, len(self.names[number]))

    def spelling(self, name: str, form: Form) -> Spelling:
        holes: dict[int, int | ArgumentHole] = {
            slot.number: operand for operand, (slot, _) in enumerate(form.operands)
        }
        for region, arguments in form.arguments.items() if self._regions else ():
            for position, argument in enumerate(arguments):
                if argument.slot:
                    holes[argument.slot.number] = ArgumentHole(region, position)
        pieces: list[str | int | RegionHole | ArgumentHole] = [name, *self.between, *self.names]
        pieces[1::2] = map(sys.intern, self.between)  # most are a comma or a bracket
        pieces[2::2] = map(holes.get, range(len(self.names)), self.names)
        if self._regions:
            pieces = list(self._with_regions(pieces, form.last_region_first))
        return tuple([piece for piece in pieces if piece != ""])

    def _with_regions(
        self, pieces: Iterable[P], last_first: bool
    ) -> Iterator[P | str | RegionHole]:
        regions = deque(map(RegionHole, range(len(self._regions))))
        regions.rotate(-last_first)
        for piece in pieces:
            first, *rest = piece.split(REGION) if isinstance(piece, str) else (piece,)
            yield first
            for text in rest:
                yield from (regions.popleft(), text)
