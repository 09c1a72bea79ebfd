"""Builds and verifies the IR of a text, chunk by chunk."""

import gc
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place, Source
from irkit.diagnostics.progress import Progress
from irkit.diagnostics.words import count, listed
from irkit.ir.base import Type
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.registry import Trait, Violation, definition_of
from irkit.ir.symbols import symbol_violations
from irkit.ir.types import UNKNOWN
from irkit.ir.verify import violations
from irkit.ir.written import IMPLICIT, Margin, RespelledOperand
from irkit.syntax import reader
from irkit.syntax.brackets import TextError
from irkit.syntax.foreign import read_unless_foreign
from irkit.syntax.forms import SYNTAXES, Argument
from irkit.syntax.literals import Literals
from irkit.syntax.opaque import read_opaque
from irkit.syntax.optext import OpText
from irkit.syntax.pasted import likely_cause
from irkit.syntax.printer import results_text
from irkit.syntax.readings import Reading, Readings
from irkit.syntax.scanner import NAME, Item, Scanner, Span
from irkit.syntax.scopes import Scopes, Use
from irkit.syntax.spelling_slips import meant_ops
from irkit.syntax.text import chunk_spans

_RESULT = re.compile(rf"//.*|(%{NAME})(?:\s*:\s*(\d+))?")
_ONE_RESULT = re.compile(rf"(%{NAME}) = ")
_SAME_LINE_COMMENT = re.compile(r"[ \t]*//[^\r\n]*")
_MOST_RESULTS = 2**16


def parse_chunks(source: Source, spans: list[tuple[int, int]]) -> Iterator[Operation | IrkitError]:
    """For each span a root op whose one region holds it, or its first error.

    A chunk may use the aliases of those before it, and redefine them.
    """
    literals = Literals()
    for start, end in spans:
        try:
            with _without_collections():
                root = _Parser(source, literals, start, end).parse()
            yield root
        except TextError as error:
            help = error.help or likely_cause(source.text[start:end], error.offset - start)
            yield IrkitError(error.message, Place(source, error.offset, error.length), help)
        except IrkitError as error:
            if error.place and not error.help:
                error.help = likely_cause(source.text[start:end], error.place.offset - start)
            yield error


@contextmanager
def _without_collections() -> Iterator[None]:
    """All that the parser makes stays alive, so looking for garbage in it is wasted."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()


class _Parser:
    def __init__(self, source: Source, literals: Literals, start: int, end: int) -> None:
        self._start, self._end = start, end
        self._source = source
        self._text = source.text
        self._literals = literals
        self._aliases: set[str] = set()
        self._readings = Readings(literals)
        self._margins: dict[tuple[str, str], Margin] = {}
        self._scopes = Scopes()
        self._progress = Progress("reading", end - start)

    def parse(self) -> Operation:
        root = Operation("")
        root.place = Place(self._source, self._start, 0)
        root.regions = (Region(root),)
        region = root.regions[0]
        region.blocks = (Block(region),)
        self._scopes.enter(region)
        with self._progress:
            self._fill(region, Scanner(self._text, self._start, self._end).scan())
        self._scopes.leave()
        if found := next(chain(violations(root.walk()), symbol_violations(root)), None):
            raise self._worded(*found)
        return root

    def _worded(self, op: Operation, violation: Violation) -> IrkitError:
        if op.spelling == IMPLICIT and op.parent:
            return IrkitError(
                f"`{op.parent.name}` must end in a `{op.name}` of its results", op.place
            )
        help = self._redefinition_help() if violation.rule == "redefinition" else ""
        return IrkitError(f"`{op.name}` {violation.message}", op.place, help)

    def _redefinition_help(self) -> str:
        chunk = self._text[self._start : self._end]
        if "// -----// IR Dump" in chunk:
            return "this is a pass log: cut out the dump from just before the conversion"
        if len(chunk_spans(chunk.partition("\n")[2])) > 1:
            return "the file has `// -----` chunks: pass --split-input-file"
        return "rename one, or put a line `// -----` between the two"

    def _fill(self, region: Region, span: Span) -> None:
        branches: list[tuple[Operation, list[str]]] = []
        position = span.start
        span.items.reverse()
        while span.items:
            item = span.items.pop()  # so that its op can take its memory
            if item.kind == "alias":
                self._define_alias(item)
                continue
            self._progress.reach(item.start - self._start)
            margin, position = self._margin(item, position, span.end)
            if item.kind == "label":
                self._add_block(region, item).margin = margin
            else:
                region.blocks = region.blocks or (Block(region),)
                op, successors = self._add_op(region.blocks[-1], item, margin)
                if successors:
                    branches.append((op, successors))
        region.tail = self._text[position : span.end]
        labelled = {block.label: block for block in region.blocks}
        for op, labels in branches:
            if missing := [label for label in labels if label not in labelled]:
                raise IrkitError(f"there is no block {missing[0]} in this region", op.place)
            op.successors = tuple(labelled[label] for label in labels)

    def _margin(self, item: Item, previous_end: int, region_end: int) -> tuple[Margin, int]:
        before = self._text[previous_end : item.start]
        comment = _SAME_LINE_COMMENT.match(self._text, item.end, region_end)
        after = comment[0] if comment else ""
        if (before, after) not in self._margins:
            above = before.rstrip(" \t")
            above = above.removesuffix("\r\n" if above.endswith("\r\n") else "\n")
            self._margins[before, after] = Margin(above, before[len(above) :], None, after)
        return self._margins[before, after], item.end + len(after)

    def _define_alias(self, item: Item) -> None:
        if item.name in self._aliases:
            help = self._redefinition_help()
            raise TextError(f"{item.name} is already defined", item.start, len(item.name), help)
        self._aliases.add(item.name)
        start = self._text.index("=", item.name_end) + 1
        self._literals.define(item.name, self._text[start : item.end], start)

    def _add_block(self, region: Region, item: Item) -> Block:
        text = OpText(self._source, item.start, item.end)
        try:
            label, arguments = reader.read_label(text.text, self._literals)
        except TextError as error:
            raise IrkitError(error.message, text.place(error.offset, error.length)) from None
        if any(block.label == label for block in region.blocks):
            raise IrkitError(f"{label} is already defined", text.place(0, len(label)))
        # A region that starts with a label has no block yet, unless the op's own text bound one.
        reuse = len(region.blocks) == 1 and not (region.blocks[0].first or region.blocks[0].label)
        block = region.blocks[0] if reuse else Block(region)
        region.blocks += () if reuse else (block,)
        block.label, block.header = label, text.text
        self._add_arguments(block, arguments, text, guessed=False)
        return block

    def _add_arguments(
        self, block: Block, arguments: list[Argument], text: OpText, guessed: bool
    ) -> None:
        values = [Value(argument.type, block) for argument in arguments]
        block.arguments += tuple(values)
        for value, (slot, _, _) in zip(values, arguments, strict=True):
            if slot is None:
                raise IrkitError("each argument needs a `%name`", block.region.parent.place)
            name, place = text.names[slot.number], text.place_of_name(slot.number)
            if "#" in name:
                raise IrkitError("the name of an argument cannot have a `#`", place)
            self._scopes.define(name, [value], place, guessed)

    def _add_op(self, block: Block, item: Item, margin: Margin) -> tuple[Operation, list[str]]:
        place = Place(self._source, item.name_start, item.name_end - item.name_start, item.name)
        text = OpText(self._source, item.name_end, item.end, item.regions)
        written = self._text[item.start : item.name_start]
        usual = _ONE_RESULT.fullmatch(written)
        groups, named = ([(usual[1], 1)], 1) if usual else _result_groups(written, place)
        form, spelling, debug_location, typed = self._read(item, text, place, named, block)
        if groups and named != len(form.results):
            given = count(len(form.results), "result")
            raise IrkitError(f"`{item.name}` has {given} here, but the text names {named}", place)

        op = Operation(item.name, (), form.results, form.attrs)
        op.definition = op.definition if typed else None
        if text.location:
            spelling, debug_location = (*spelling, text.location), text.location
        op.place, op.spelling, op.debug_location = place, spelling, debug_location
        if debug_location:
            self._source.origins.written[place.offset] = debug_location
        block.link(op)
        self._set_operands(op, form, text)
        if item.regions or (op.definition and op.definition.regions):
            self._add_regions(op, item, form, text)
        op.add_uses()  # only now, as MLIR makes an op after its regions
        first = 0
        for name, size in groups:
            self._scopes.define(name, op.results[first : first + size], place, form.guessed)
            first += size
        as_printed = usual or written == results_text(op)
        op.margin = margin if as_printed else margin._replace(results=written)
        return op, form.successors

    def _read(self, item: Item, text: OpText, place: Place, results: int, block: Block) -> Reading:
        name = sys.intern(self._text[item.name_start : item.name_end])
        definition = definition_of(item.name)
        if known := self._readings.find(name, text, definition):
            return known
        try:
            try:
                form, location = _read_known(item, text.anonymous(), self._literals)
            except TextError:  # an error needs the real text for its place
                form, location = _read_known(item, text.text, self._literals)
            if form is None:
                _check_unknown_name(item.name, place, block)
                form = read_opaque(
                    text.located(), text.names, results, self._literals, self._type_of
                )
                return Reading(form, text.spelling(name, form), location, typed=False)
        except TextError as error:
            if error.offset < 0:
                raise IrkitError(f"`{item.name}` {error.message}", place) from None
            where = text.place(error.offset, error.length)
            raise IrkitError(error.message, where, error.help) from None
        reading = Reading(form, text.spelling(name, form), location, definition is not None)
        if item.regions or not form.arguments:  # a declaration's argument names are plain text
            self._readings.add(name, text, definition, reading)
        return reading

    def _type_of(self, name: str) -> Type | None:
        value = self._scopes.find(name)
        return value.type if value else None

    def _set_operands(self, op: Operation, form: reader.Form, text: OpText) -> None:
        operands = []
        for number, (slot, type) in enumerate(form.operands):
            name = text.names[slot.number]
            value = self._scopes.find(name)
            if value is None or not self._scopes.is_settled(value, type):
                use = Use(op, number, name, type, partial(text.place_of_name, slot.number))
                if value is None:
                    self._scopes.wait(use)
                    value = Value(UNKNOWN, op, name)
                else:
                    self._scopes.check(value, use)
            if value.name != name and op.spelling:
                hole = RespelledOperand(number, value.name, name)
                op.spelling = tuple(hole if piece == number else piece for piece in op.spelling)
            operands.append(value)
        op.operands = tuple(operands)

    def _add_regions(self, op: Operation, item: Item, form: reader.Form, text: OpText) -> None:
        spans = item.regions
        if form.last_region_first:
            spans = (spans[-1], *spans[:-1])
        custom = op.definition is not None and not item.generic
        declared = op.definition.regions if op.definition and custom else None
        op.regions = tuple(Region(op) for _ in range(max(len(spans), declared or 0)))
        for number, span in enumerate(spans):
            region = op.regions[number]
            self._scopes.enter(region)
            if custom or number in form.arguments:
                region.blocks = (Block(region),)
                arguments = form.arguments.get(number, [])
                is_labelled = span.items and span.items[0].kind == "label"
                if not is_labelled or any(argument.slot for argument in arguments):
                    self._add_arguments(region.blocks[0], arguments, text, form.guessed)
            self._fill(region, span)
            if custom and SYNTAXES[op.name].implicit_terminator:
                _ensure_terminator(op, region.blocks[-1])
            self._scopes.leave()
            if not number and form.shares_arguments:
                self._scopes.share_arguments(region)
        if form.shares_arguments:
            self._scopes.leave()


def _result_groups(written: str, place: Place) -> tuple[list[tuple[str, int]], int]:
    """Each name with how many results it stands for, and their total."""
    groups = [(name, int(n[:9] or 1)) for name, n in _RESULT.findall(written) if name]
    named = sum(size for _, size in groups)
    if named > _MOST_RESULTS or any(not size for _, size in groups):
        raise IrkitError(f"a name stands for 1 to {_MOST_RESULTS} results", place)
    return groups, named


def _read_known(item: Item, text: str, literals: Literals) -> tuple[reader.Form | None, str]:
    """The op's form, unless it stays opaque, and its `loc(...)`."""
    definition, syntax = definition_of(item.name), SYNTAXES.get(item.name)
    body, location = reader.split_location(text)
    if item.generic:
        defaults = syntax.defaults if syntax else {}
        return reader.read_generic(body, literals, item.name, defaults), location
    if definition and syntax:
        return read_unless_foreign(body, literals, definition, syntax), location
    return None, location


def _check_unknown_name(name: str, place: Place, block: Block) -> None:
    if meant := meant_ops(name):
        help = f"did you mean {listed((f'`{op}`' for op in meant), 'or')}?"
        raise IrkitError(f"there is no op `{name}`", place, help)
    # Only in the region of an unknown op may a bare word name an op of its default dialect.
    around = (block.region.parent, *block.region.parent.ancestors())
    if "." not in name and all(op.definition or not op.block for op in around):
        help = "an op's name starts with its dialect, as in `func.func` or `arith.addf`"
        raise IrkitError(f"`{name}` is not an op", place, help)


def _ensure_terminator(parent: Operation, block: Block) -> None:
    assert parent.definition
    last = block.last
    if last and last.has(Trait.TERMINATOR):
        return
    forwards = SYNTAXES[parent.name].implicit_terminator == "forwarding"
    terminator = Operation(parent.definition.terminator, last.results if last and forwards else ())
    if terminator.definition and terminator.definition.regions:
        region = Region(terminator)
        region.blocks, terminator.regions = (Block(region),), (region,)
    terminator.place, terminator.spelling = parent.place, IMPLICIT
    terminator.margin = Margin(gap=last.margin.gap if last else " ")
    block.link(terminator)
    terminator.add_uses()
