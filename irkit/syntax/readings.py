"""What the texts of earlier ops have meant, so that a like op need not be read again."""

import re
from collections.abc import Hashable
from contextlib import suppress
from typing import NamedTuple

from irkit.ir.attributes import Attributes
from irkit.ir.base import Type
from irkit.ir.registry import OpDef, Trait
from irkit.ir.written import Spelling
from irkit.syntax.brackets import TextError, group_end
from irkit.syntax.literals import Literals
from irkit.syntax.optext import OpText
from irkit.syntax.reader import Form

_MOST = 2048
# The static sizes of a memref that stands after all attributes and strings.
_SIZES = re.compile(r'memref<((?:[1-9][0-9]{0,8}x)++)(?=[^}"]*+$)')


class Reading(NamedTuple):
    form: Form
    spelling: Spelling
    debug_location: str
    typed: bool


class Readings:
    """Ops are alike if they differ only in value names, and in a plain `loc(...)`.

    Loads and stores are most of a dump's distinct texts, so they may also differ in the sizes of
    their memref, if they have the trait ANY_SIZES.
    """

    def __init__(self, literals: Literals) -> None:
        self._literals = literals
        self._exact: dict[Hashable, Reading] = {}
        self._unsized: dict[Hashable, tuple[Reading, Type]] = {}
        self._attrs: dict[Hashable, Attributes] = {}

    def find(self, name: str, text: OpText, definition: OpDef | None) -> Reading | None:
        if reading := self._exact.get(key := (name, text.between, bool(text.location))):
            return reading
        if not (unsized := self._without_sizes(name, text, definition)):
            return None
        if not (like := self._unsized.get(unsized[0])):
            return None
        (form, spelling, location, typed), old, new = *like, self._literals.type(unsized[1])
        operands = [(slot, new if type is old else type) for slot, type in form.operands]
        form = Form(operands, form.results, form.attrs, form.successors, form.arguments)
        return self._keep(key, Reading(form, (*spelling[:-1], text.between[-1]), location, typed))

    def add(self, name: str, text: OpText, definition: OpDef | None, reading: Reading) -> None:
        form = reading.form
        self._keep((name, text.between, bool(text.location)), reading)
        form.attrs = self._attrs.setdefault(
            (*form.attrs, *map(id, form.attrs.values())), form.attrs
        )
        if not form.arguments and (unsized := self._without_sizes(name, text, definition)):
            with suppress(TextError):  # it may be the body of a dialect's type
                memref = self._literals.type(unsized[1])
                if any(type is memref for _, type in form.operands) and memref not in form.results:
                    self._unsized[unsized[0]] = reading, memref

    def _keep(self, key: Hashable, reading: Reading) -> Reading:
        if len(self._exact) == _MOST:
            for table in (self._exact, self._unsized, self._attrs):
                table.clear()
        self._exact[key] = reading
        return reading

    @staticmethod
    def _without_sizes(
        name: str, text: OpText, definition: OpDef | None
    ) -> tuple[Hashable, str] | None:
        """A key for the text with only the rank of its one memref, and that memref's text."""
        last = text.between[-1]
        if not definition or Trait.ANY_SIZES not in definition.traits:
            return None
        if last.count("memref") != 1 or "//" in last or not (sizes := _SIZES.search(last)):
            return None
        rest = last[: sizes.start(1)], sizes[1].count("x"), last[sizes.end() :]
        end = group_end(last, sizes.start(1) - 1, len(last))
        return (name, text.between[:-1], rest, bool(text.location)), last[sizes.start() : end]
