"""Compares two modules op by op, whatever their value names, aliases, locations and layout."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cache
from itertools import product, starmap
from typing import NamedTuple

from irkit.diagnostics.display import Displayable
from irkit.diagnostics.places import Source
from irkit.dumps.spelled import ALIAS_USE, Names, aliases_at, assignment, label, stretches
from irkit.ir.attributes import OpaqueAttribute
from irkit.ir.base import Attribute
from irkit.ir.core import Block, Operation, Value
from irkit.ir.registry import Trait
from irkit.ir.structure import definer_of, signature_of
from irkit.syntax.brackets import STRING
from irkit.syntax.forms import SYNTAXES
from irkit.syntax.module import Module
from irkit.syntax.numbers import read_if_kept
from irkit.syntax.printer import goes_without_saying
from irkit.targets.common.target import FromLog, label_of

_CONTEXT = 2
# difflib takes quadratic time on lines that repeat, so a longer stretch is halved first.
_MOST_LINES = 1500
_NOISE = re.compile(rf"({STRING})|\s+|[%^][\w$.-]+")
_BLOB = re.compile(rf'(?<![\w$.-])([\w$.-]++|{STRING}):\s*"0x([0-9A-Fa-f]*+)"')
_BLOB_SHOWN = 64  # hex digits

Named = Value | Block


@dataclass(frozen=True, repr=False)
class Diff(Displayable):
    """`text` is a unified diff in the names of the second module; empty if they are `equal`."""

    before: str
    after: str
    text: str

    @property
    def equal(self) -> bool:
        return not self.text


class _Line(NamedTuple):
    """An op up to its first region, the start of a later region or block, or an op's end."""

    op: Operation
    part: int | Block  # 0 for the first line, n before region n, -1 for the last
    depth: int
    shape: int  # equal for lines that differ only in the names that they hold
    uses: tuple[Named, ...] = ()
    defines: tuple[Named, ...] = ()


def _is_implied(op: Operation) -> bool:
    parent = op.parent
    if not (op.has(Trait.TERMINATOR) and parent and parent.definition):
        return False
    is_empty = not (op.attrs or any(op.children()))
    return bool(SYNTAXES[parent.name].implicit_terminator) and is_empty and goes_without_saying(op)


def _says_nothing(attribute: Attribute) -> bool:
    """An empty set of flags, which only the generic form prints."""
    return isinstance(attribute, OpaqueAttribute) and attribute.key.endswith("<none>")


class _Lister:
    """Numbers the shapes of both sides alike."""

    def __init__(self) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._aliases = cache(lambda region: self._expanded(region.blocks[0].first))

    def number(self, key: Hashable) -> int:
        return self._numbers.setdefault(key, len(self._numbers))

    def _expanded(self, op: Operation) -> dict[str, str]:
        expanded: dict[str, str] = {}
        for name, text in aliases_at(op.place).items():
            expanded[name] = _in_full(text, expanded)
        return expanded

    def _shape(self, op: Operation) -> int:
        if op.definition:
            attrs = frozenset(
                (name, read_if_kept(each))
                for name, each in op.attrs.items()
                if not _says_nothing(each)
            )
            return self.number((op.name, attrs, signature_of(op)))
        text = "{}".join(stretches(op, lambda _: "%v")[0])
        if ALIAS_USE.search(text):
            top = [op, *op.ancestors()][-2]
            text = _in_full(text, self._aliases(top.block and top.block.region))
        return self.number((_NOISE.sub(lambda match: match[1] or "", text), len(op.results)))

    def lines(self, op: Operation, depth: int = 0) -> Iterator[_Line]:
        regions = [number for number, region in enumerate(op.regions) if region.blocks]
        entries = [op.regions[number].blocks[0] for number in regions]
        arguments = [value for block in entries for value in block.arguments]
        shape = self.number((self._shape(op), *(value.type for value in arguments)))
        yield _Line(op, 0, depth, shape, (*op.operands, *op.successors), (*op.results, *arguments))
        for position, number in enumerate(regions):
            if position:
                yield _Line(op, number, depth, self.number((op.name, number)))
            for block in op.regions[number].blocks:
                if block is not entries[position]:
                    shape = self.number(tuple(value.type for value in block.arguments))
                    yield _Line(op, block, depth, shape, (), (block, *block.arguments))
                for child in block:
                    yield from () if _is_implied(child) else self.lines(child, depth + 1)
        if regions:
            yield _Line(op, -1, depth, self.number((op.name, -1)))

    def keys(self, lines: Sequence[_Line]) -> list[list[int]]:
        """Ever looser keys: with all that a line is computed from, with its neighbours, bare."""
        deep: dict[Named, int] = {}
        near: dict[Named, int] = {}
        keys: list[list[int]] = [[], [], []]
        scope: list[int] = []
        for line in lines:
            # A function's name keeps its ops from being paired with those of another.
            del scope[line.depth :]
            shape = self.number((line.shape, *scope[-1:]))
            scope.append(self.number(line.op.symbol) if line.op.symbol else [0, *scope][-1])
            for known, found in ((deep, keys[0]), (near, keys[1])):
                found.append(self.number((shape, *map(known.get, line.uses))))
            keys[2].append(line.shape)
            for position, value in enumerate(line.defines):
                deep[value] = self.number((keys[0][-1], position))
                near[value] = self.number((shape, position))
        return keys


def _in_full(text: str, aliases: dict[str, str]) -> str:
    return ALIAS_USE.sub(lambda use: aliases.get(use[1], use[0]), text)


Keys = Sequence[Sequence[int]]


def _aligned(old: Keys, new: Keys, a: range, b: range) -> Iterator[tuple[int, int]]:
    """Pairs of lines, in order. Each key pairs what the stricter one before it left over."""
    if not (old and a and b):
        return
    ours, theirs = old[0], new[0]
    head = next(
        (n for n, (i, j) in enumerate(zip(a, b, strict=False)) if ours[i] != theirs[j]),
        min(len(a), len(b)),
    )
    yield from zip(a[:head], b[:head], strict=True)
    a, b = a[head:], b[head:]
    backwards = enumerate(zip(reversed(a), reversed(b), strict=False))
    tail = next((n for n, (i, j) in backwards if ours[i] != theirs[j]), min(len(a), len(b)))
    last = zip(a[len(a) - tail :], b[len(b) - tail :], strict=True)
    a, b = a[: len(a) - tail], b[: len(b) - tail]
    if min(len(a), len(b)) > _MOST_LINES and not old[1:]:
        i, j = len(a) // 2, len(b) // 2
        yield from _aligned(old, new, a[:i], b[:j])
        yield from _aligned(old, new, a[i:], b[j:])
    else:
        is_long = min(len(a), len(b)) > _MOST_LINES
        matcher = SequenceMatcher(None, ours[a.start : a.stop], theirs[b.start : b.stop], is_long)
        i = j = 0
        for start, other, size in matcher.get_matching_blocks():
            yield from _aligned(old[1:], new[1:], a[i:start], b[j:other])
            i, j = start + size, other + size
            yield from zip(a[start:i], b[other:j], strict=True)
    yield from last


def _same_lines(
    old: Sequence[_Line], new: Sequence[_Line], pairs: Sequence[tuple[int, int]]
) -> tuple[list[tuple[int, int]], dict[Named, Named]]:
    """The pairs whose operands correspond as well, and what each old value has become.

    The result of a changed op corresponds to whichever changed op's result takes its place, so
    that one change shows once and not again at every use.
    """
    became = {
        ours: theirs
        for i, j in pairs
        for ours, theirs in zip(old[i].defines, new[j].defines, strict=True)
    }
    taken, same = set(became.values()), []
    for i, j in pairs:
        for ours, theirs in zip(old[i].uses, new[j].uses, strict=False):
            if ours not in became and theirs not in taken and _in_like_position(ours, theirs):
                became[ours] = theirs
                taken.add(theirs)
        if tuple(map(became.get, old[i].uses)) == new[j].uses:
            same.append((i, j))
    return same, became


def _in_like_position(ours: Named, theirs: Named) -> bool:
    """One of several results or arguments is only told from the others by its position."""
    if not (isinstance(ours, Value) and isinstance(theirs, Value)):
        return True
    return _position(ours) == _position(theirs) or ours.name == theirs.name


def _position(value: Value) -> int:
    owner = value.owner
    return (owner.results if isinstance(owner, Operation) else owner.arguments).index(value)


def _old_names(became: dict[Named, Named], new: Sequence[_Line]) -> Names:
    taken = {
        (_scope(value), value.name.partition("#")[0])
        for line in new
        for value in line.defines
        if isinstance(value, Value)
    }

    def name_of(value: Value) -> str:
        group, mark, number = value.name.partition("#")
        if isinstance(other := became.get(value), Value):
            return other.name
        return f"{group}{'_old' if (_scope(value), group) in taken else ''}{mark}{number}"

    return name_of


def _scope(value: Value) -> str | None:
    definer = definer_of(value)
    return next((op.symbol for op in (definer, *definer.ancestors()) if op.symbol), None)


def _text(line: _Line, name_of: Names) -> str:
    op, part = line.op, line.part
    if isinstance(part, Block):
        return "  " * line.depth + label(part, name_of)
    texts, regions = stretches(op, name_of)
    if part < 0:
        return "  " * line.depth + "}" + (texts[-1].rstrip() if regions else "")
    shown = regions.index(part) if part and part in regions else 0
    text = "}" + texts[shown] if part else assignment(op, name_of) + texts[0]
    if regions and (blocks := op.regions[regions[shown]].blocks):
        text += "{" + (f" {label(blocks[0], name_of)}" if blocks[0].header else "")
    return "  " * line.depth + text.rstrip()


def _hunks(
    old: Sequence[_Line], new: Sequence[_Line], same: list[tuple[int, int]], old_name: Names
) -> Iterator[str]:
    rows: list[tuple[str, int, int]] = []  # a mark, and the position on each side
    i = j = 0
    for next_i, next_j in [*same, (len(old), len(new))]:
        rows += [("-", at, j) for at in range(i, next_i)]
        rows += [("+", next_i, at) for at in range(j, next_j)]
        rows.append((" ", next_i, next_j))
        i, j = next_i + 1, next_j + 1
    rows.pop()
    changed = (number for number, row in enumerate(rows) if row[0] != " ")
    near = {n for number in changed for n in range(number - _CONTEXT, number + _CONTEXT + 1)}
    for number, (mark, i, j) in enumerate(rows):
        if number not in near:
            continue
        if not number or number - 1 not in near:
            starts = (
                lines[min(at, len(lines) - 1)].op.place.line if lines else 0
                for lines, at in ((old, i), (new, j))
            )
            yield "@@ -{} +{} @@".format(*starts)
        yield mark + (_text(old[i], old_name) if mark == "-" else _text(new[j], str))


def _tops(module: Module) -> list[Operation]:
    """The top-level ops, without the plain `module` that mlir-opt puts around them."""
    tops = []
    for region in module.root.regions:
        ops = list(region.blocks[0])
        is_plain = len(ops) == 1 and ops[0].is_a("builtin.module") and not ops[0].attrs
        tops += list(ops[0].children()) if is_plain else ops
    return tops


def _narrowed(module: Module, other: Module) -> list[list[Operation]]:
    """A nested pass dumps one function, which says nothing about the rest of a whole module.

    Several functions may have its name.
    """
    top = other.root.body.first
    if isinstance(other.source, FromLog) and top and top.symbol and not top.next:
        twins = [op for op in module.root.walk() if (op.symbol, op.name) == (top.symbol, top.name)]
        if twins:
            return [[twin] for twin in twins]
    return [_tops(module)]


def _changes(before: list[Operation], after: list[Operation]) -> list[str]:
    lister = _Lister()
    old, new = ([line for op in tops for line in lister.lines(op)] for tops in (before, after))
    pairs = _aligned(lister.keys(old), lister.keys(new), range(len(old)), range(len(new)))
    same, became = _same_lines(old, new, list(pairs))
    return list(_hunks(old, new, same, _old_names(became, new)))


def _changed_resources(before: Source, after: Source) -> Iterator[str]:
    """One that only one side has may have been elided, and otherwise shows in the ops."""
    old, new = map(_resources, (before, after))
    for name in (name for name in old if name in new):
        if old[name][2].upper() != new[name][2].upper():
            yield f"@@ -{before.line_of(old[name].start())} +{after.line_of(new[name].start())} @@"
            for mark, blob in (("-", old[name][2]), ("+", new[name][2])):
                rest = f"… ({len(blob) // 2:,} bytes)" if len(blob) > _BLOB_SHOWN else ""
                yield f'{mark}{name}: "0x{blob[:_BLOB_SHOWN]}{rest}"'


def _resources(source: Source) -> dict[str, re.Match[str]]:
    start = source.text.find("{-#")
    return {blob[1]: blob for blob in _BLOB.finditer(source.text, start)} if start >= 0 else {}


def compare(before: Module, after: Module) -> Diff:
    sides = product(_narrowed(before, after), _narrowed(after, before))
    lines = min(starmap(_changes, sides), key=len)
    lines += _changed_resources(before.source, after.source)
    return Diff(label_of(before.source), label_of(after.source), "\n".join(lines))
