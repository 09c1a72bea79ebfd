"""Makes the ops of a user's pattern from MLIR text."""

import re
from collections.abc import Iterator

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Source
from irkit.diagnostics.words import commas
from irkit.ir import core
from irkit.ir.registry import Trait
from irkit.rewrite.rewriter import Rewriter
from irkit.session.operands import ValueView
from irkit.syntax.module import Module
from irkit.syntax.parser import parse_chunks
from irkit.syntax.scanner import NAME

_RESULTS = re.compile(rf"\s*(%{NAME})(:\d+|(?:\s*,\s*%{NAME})*)\s*=\s*")
_USE_OR_STRING = re.compile(rf'"(?:[^"\\]|\\.)*"|//.*|(%{NAME}(?:#\d+)?)')
_EXAMPLE = '`build` takes one op, as in `build(f"arith.negf {x} : {x.type}")`'


class TextBuilder:
    """Puts new ops before `op`. `visible` holds the values that they may use, by name."""

    def __init__(self, op: core.Operation, edit: Rewriter) -> None:
        self._edit = edit
        self._aliases = list(_texts_above(op, edit.root))
        self.visible = {value.name: value for value in _values_before(op)}

    def __call__(self, text: str) -> ValueView | tuple[ValueView, ...]:
        if not isinstance(text, str):
            raise IrkitError(f"cannot build {text!r:.80}, which is not text", help=_EXAMPLE)
        named = _RESULTS.match(text)
        try:
            op = self._read(text[named.end() :] if named else text, bool(named and not named[2]))
        except IrkitError as error:
            message = f"cannot build `{' '.join(text.split())}`: {error.message}"
            raise IrkitError(message, help=error.help or _EXAMPLE) from None
        self._edit.insert(op, named[1] if named else "%v")
        self.visible.update((result.name, result) for result in op.results)
        return ValueView(op.result) if len(op.results) == 1 else tuple(map(ValueView, op.results))

    def _read(self, text: str, named: bool) -> core.Operation:
        """Parses the op in a function of its own, whose arguments stand for the operands."""
        used: dict[str, core.Value] = {}

        def stand_in(use: re.Match[str]) -> str:
            if not use[1]:
                return use[0]
            if use[1] not in self.visible:
                help = "a new op goes before the matched one, so it can use only earlier values"
                raise IrkitError(f"{use[1]} is not defined at this point", help=help)
            name = use[1] if "#" not in use[1] else f"%.{use[1][1:].replace('#', '.')}"
            used[name] = self.visible[use[1]]
            return name

        body = ("%.result = " if named else "") + _USE_OR_STRING.sub(stand_in, text)
        arguments = commas(f"{name}: {value.type}" for name, value in used.items())
        chunks = [*self._aliases, f"func.func @f({arguments}) {{\n{body}\nreturn\n}}"]
        function = _parsed(chunks).root.regions[-1].blocks[0].terminator
        ops = list(function.children())[:-1]
        if len(ops) != 1 or ops[0].regions:
            raise IrkitError("that is not a single op without regions")
        (parsed,) = ops
        operands = [used[operand.name] for operand in parsed.operands]
        op = core.Operation(parsed.name, operands, [r.type for r in parsed.results], parsed.attrs)
        op.definition, op.spelling = parsed.definition, parsed.spelling
        return op


def _parsed(chunks: list[str]) -> Module:
    spans, start = [], 0
    for chunk in chunks:
        spans.append((start, start + len(chunk)))
        start += len(chunk) + 1
    return Module.of_chunks(parse_chunks(Source("\n".join(chunks), "<build>"), spans))


def _texts_above(op: core.Operation, root: core.Operation) -> Iterator[str]:
    """What stands between the top-level ops up to `op`, which is where aliases are defined."""
    around = {op, *op.ancestors()}
    for top in root.children():
        if "=" in top.margin.above:
            yield top.margin.above
        if top in around:
            return


def _values_before(op: core.Operation) -> Iterator[core.Value]:
    """Those of other blocks in a region are among them; the verifier judges their dominance."""
    for inner in (op, *op.ancestors()):
        if not inner.block or (inner is not op and inner.has(Trait.ISOLATED)):
            return
        for block in inner.block.region.blocks:
            yield from block.arguments
            for each in block:
                if each is inner:
                    break
                yield from (result for result in each.results if result.name)
