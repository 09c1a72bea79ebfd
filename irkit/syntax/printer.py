"""Prints IR. An op keeps the text it was written in until an edit outdates that text."""

from collections.abc import Callable
from itertools import count, groupby
from typing import Literal, NamedTuple

from irkit.diagnostics.words import commas
from irkit.ir.attributes import Dictionary, quoted
from irkit.ir.core import Block, Operation, Region, Value
from irkit.ir.signature import SEGMENTS
from irkit.ir.structure import signature_of
from irkit.ir.written import IMPLICIT, ArgumentHole, Margin, RegionHole, Spelling
from irkit.syntax.brackets import without_comments
from irkit.syntax.forms import SYNTAXES

Style = Literal["written", "custom", "generic"]
_PIECES_IN_A_PART = 4096


class Printed(NamedTuple):
    """An op with its regions and margin."""

    text: str
    ends_in_comment: bool


def print_root(root: Operation, printed: dict[Operation, Printed] | None = None) -> str:
    """The text of all the chunks in `root`. Ops in `printed` are taken from there, others added."""
    parts: list[str] = []
    write_root(root, parts.append, printed)
    return "".join(parts)


def write_root(
    root: Operation, write: Callable[[str], None], printed: dict[Operation, Printed] | None = None
) -> None:
    """The same, given to `write` part by part. No part is empty."""
    printer = Printer(printed, write)
    for region in root.regions:
        printer.region(region, "written")
    printer.flush()


def results_text(op: Operation) -> str:
    if not op.results or not op.result.name:
        return ""
    groups = groupby(op.results, lambda result: result.name.partition("#")[0])
    sizes = ((name, len(list(results))) for name, results in groups)
    return commas(name if size == 1 else f"{name}:{size}" for name, size in sizes) + " = "


def types_text(values: tuple[Value, ...]) -> str:
    return commas(value.type for value in values)


def attrs_text(op: Operation, *left_out: str) -> str:
    """The attribute dictionary with a space before it, or nothing if it is empty."""
    entries = sorted(item for item in op.attrs.items() if item[0] not in (SEGMENTS, *left_out))
    return f" {Dictionary(tuple(entries))}" if entries else ""


def keyword_attrs_text(op: Operation, *left_out: str) -> str:
    """The same, for forms in which the word `attributes` tells it from a region."""
    attrs = attrs_text(op, *left_out)
    return attrs and f" attributes{attrs}"


class _Fields(dict[str, str]):
    """What a `prints` template may name: `{group}`, `{group_type}` and `{attrs}`."""

    def __init__(self, op: Operation) -> None:
        self._op = op

    def __missing__(self, field: str) -> str:
        op, group = self._op, field.removesuffix("_type")
        if field == "attrs":
            return attrs_text(op)
        values = op.results if group == "result" else op.group(group)
        return commas(values) if group == field else types_text(values)


def _generic(op: Operation) -> Spelling:
    pieces: list[str | RegionHole] = [f"{quoted(op.name)}({commas(op.operands)})"]
    if op.successors:
        pieces.append(f"[{commas(block.label for block in op.successors)}]")
    for number in range(len(op.regions)):
        pieces += [", " if number else " (", RegionHole(number)]
    attrs = f" {Dictionary(tuple(sorted(op.attrs.items())))}" if op.attrs else ""
    type = signature_of(op)
    return (*pieces, ")" if op.regions else "", f"{attrs} : {type}")


def spelling_of(op: Operation) -> tuple[Spelling, Style]:
    if op.spelling:
        return op.spelling, "written"
    syntax = SYNTAXES.get(op.name)
    location = (f" {op.debug_location}",) if op.debug_location else ()
    if syntax is None or syntax.prints is None:
        return (*_generic(op), *location), "generic"
    if isinstance(syntax.prints, str):
        return (op.name, syntax.prints.format_map(_Fields(op)), *location), "custom"
    return (op.name, *syntax.prints(op), *location), "custom"


def goes_without_saying(op: Operation) -> bool:
    assert op.parent
    forwards = SYNTAXES[op.parent.name].implicit_terminator == "forwarding"
    return op.operands == (op.previous.results if op.previous and forwards else ())


def _header(block: Block) -> str:
    labels = {sibling.label for sibling in block.region.blocks}
    label = block.label or next(name for i in count() if (name := f"^bb{i}") not in labels)
    arguments = commas(f"{argument}: {argument.type}" for argument in block.arguments)
    return f"{label}({arguments}):" if arguments else f"{label}:"


def _print_and_keep(op: Operation, printed: dict[Operation, Printed]) -> Printed:
    parts: list[str] = []
    printer = Printer(printed, parts.append)
    printer.op(op)
    printer.flush()
    printed[op] = Printed("".join(parts), printer.in_comment)
    return printed[op]


class Printer:
    def __init__(
        self, printed: dict[Operation, Printed] | None, output: Callable[[str], None]
    ) -> None:
        self._printed = printed
        self._output = output
        self.pieces: list[str] = []
        self.in_comment = False

    def flush(self) -> None:
        if part := "".join(self.pieces):
            self._output(part)
        self.pieces.clear()

    def op(self, op: Operation) -> None:
        write = self.pieces.append
        self._open(op.margin)
        write(results_text(op) if op.margin.results is None else op.margin.results)
        spelling, style = spelling_of(op)
        for piece in spelling:
            if isinstance(piece, str):
                write(piece)
            elif isinstance(piece, int):
                write(op.operands[piece].name)
            elif isinstance(piece, RegionHole):
                write("{")
                self.region(op.regions[piece.region], "generic" if piece.labelled else style)
                self._leave_comment()
                write("}")
            elif isinstance(piece, ArgumentHole):
                write(op.regions[piece.region].blocks[0].arguments[piece.argument].name)
            else:
                name = op.operands[piece.operand].name
                write(piece.text if name == piece.name else name)
        self._write_blank(op.margin.after)

    def region(self, region: Region, style: Style) -> None:
        for number, block in enumerate(region.blocks):
            written = block.header and (number or style != "custom")
            if written or number or (style == "generic" and (block.arguments or not block.first)):
                self._open(block.margin)
                self.pieces.append(block.header or _header(block))
                self._write_blank(block.margin.after)
            self.block(block, style)
        self._write_blank(region.tail)

    def block(self, block: Block, style: Style) -> None:
        for op in block:
            self.member(op, style)
            if len(self.pieces) > _PIECES_IN_A_PART:
                self.flush()

    def member(self, op: Operation, style: Style) -> None:
        if op.spelling == IMPLICIT and style != "generic" and goes_without_saying(op):
            return
        if self._printed is None:
            self.op(op)
        else:
            self._write(*(self._printed.get(op) or _print_and_keep(op, self._printed)))

    def _open(self, margin: Margin) -> None:
        self._write_blank(margin.above)
        self._write_blank(margin.gap)
        self._leave_comment()

    def _write_blank(self, text: str) -> None:
        if text:
            last_line = text.rpartition("\n")[2]
            self._write(text, without_comments(last_line) != last_line)

    def _write(self, text: str, ends_in_comment: bool) -> None:
        if self.in_comment and text[0] not in "\r\n":
            self._leave_comment()
        self.pieces.append(text)
        self.in_comment = ends_in_comment

    def _leave_comment(self) -> None:
        """An edit may have put a comment on the line of what comes next."""
        if self.in_comment:
            self.pieces.append("\n")
            self.in_comment = False
