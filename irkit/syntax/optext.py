"""The text of one op with its regions cut out, split at its value names."""

from __future__ import annotations

import re
from collections.abc import Sequence

from irkit.diagnostics.places import Place, Source
from irkit.ir.written import ArgumentHole, RegionHole, Spelling
from irkit.syntax.brackets import STRING
from irkit.syntax.reader import REGION, Form
from irkit.syntax.scanner import NAME, Span

_VALUE = re.compile(rf"(%{NAME}(?:#\d+)?)", re.ASCII)
_UP_TO_VALUE = re.compile(
    rf'((?:[^%"/]++|{STRING}|//.*|(?!%{NAME})[%"/])*+){_VALUE.pattern}?', re.ASCII
)


class OpText:
    """`between` has one item more than `names`: the text before each name, and after the last."""

    __slots__ = ("_regions", "_source", "_start", "between", "names", "text")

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
        self.names: list[str] = parts[1::2]
        self.between: tuple[str, ...] = tuple(parts[::2])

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
        regions = list(map(RegionHole, range(len(self._regions))))
        if form.last_region_first:
            regions.append(regions.pop(0))
        pieces: list[str | int | RegionHole | ArgumentHole] = [name]
        for number, between in enumerate(self.between):
            first, *rest = between.split(REGION) if regions else (between,)
            pieces.append(first)
            for text in rest:
                pieces += [regions.pop(0), text]
            if number < len(self.names):
                pieces.append(holes.get(number, self.names[number]))
        return tuple([piece for piece in pieces if piece != ""])
