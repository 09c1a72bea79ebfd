"""Which ops a pass leaves for each source line. Two runs agree if these are the same."""

import re
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from irkit.diagnostics.words import count, listed
from irkit.ir.core import Operation
from irkit.ir.structure import signature_of
from irkit.syntax.brackets import STRING

# Every release prints this much alike, though irkit cannot parse all of their output.
PRINT_FLAGS = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope")
_GENERIC_OP = re.compile(r'^ *(?:%[^"\n]* = )?"([\w.]+)"\((.*)$', re.MULTILINE)
_LINE = re.compile(r'loc\("<stdin>":(\d{1,9}):')
_TYPE = re.compile(r"(?:vector|!gpu\.mma_matrix)<[^<>]*>")
_STRING = re.compile(STRING)
# irkit and LLVM credit different lines with a read that preparation rebuilt or a merged constant.
_MAY_MOVE = re.compile(r"transfer_read|\.load|ldmatrix|load_matrix|constant_matrix|elementwise")


class CountedOp(NamedTuple):
    line: int  # 0 if not known
    op: str
    types: tuple[str, ...]  # the vectors and fragments that it takes and gives


OpCounts = Counter[CountedOp]


def _types(signature: str) -> tuple[str, ...]:
    return tuple(_TYPE.findall(signature))


def of_ir(root: Operation, witnesses: Collection[str]) -> OpCounts:
    return Counter(
        CountedOp(op.place.line, op.name, types)
        for op in root.walk()
        if op.name in witnesses and (types := _types(str(signature_of(op))))
    )


def is_generic(text: str) -> bool:
    return _GENERIC_OP.search(text) is not None


def of_text(generic: str, witnesses: Collection[str]) -> OpCounts:
    counts: OpCounts = Counter()
    for name, rest in _GENERIC_OP.findall(generic):
        if name in witnesses:
            blanked = _STRING.sub(lambda string: "_" * len(string[0]), rest)
            signature = rest[blanked.rfind(" : (") :]
            line = _LINE.search(signature)
            if types := _types(signature):
                counts[CountedOp(int(line[1]) if line else 0, name, types)] += 1
    return counts


def without_lines(counts: OpCounts) -> OpCounts:
    return Counter(entry._replace(line=0) for entry in counts.elements())


def differences(ours: OpCounts, theirs: OpCounts) -> list[str]:
    """A sentence for each source line on which the two differ."""
    if not all(entry.line for entry in (*ours, *theirs)):
        ours, theirs = without_lines(ours), without_lines(theirs)
    only_ours, only_theirs = ours - theirs, theirs - ours
    moved = without_lines(only_ours) & without_lines(only_theirs)
    by_line: dict[int, tuple[OpCounts, OpCounts]] = {}
    for side, extra in enumerate((only_ours, only_theirs)):
        excused = moved.copy()
        for entry in extra.elements():
            if _MAY_MOVE.search(entry.op) and excused[anywhere := entry._replace(line=0)] > 0:
                excused[anywhere] -= 1
            else:
                by_line.setdefault(entry.line, (Counter(), Counter()))[side][entry] += 1
    return [_sentence(line, *by_line[line]) for line in sorted(by_line)]


def _sentence(line: int, ours: OpCounts, theirs: OpCounts) -> str:
    both = {entry.op for entry in ours} & {entry.op for entry in theirs}

    def words(entry: CountedOp, number: int) -> str:
        types = f" on {listed(dict.fromkeys(entry.types))}" if entry.op in both else ""
        return count(number, f"`{entry.op}`", f"`{entry.op}`") + types

    sides = (
        f"only {who} leaves {listed(words(*item) for item in counts.items())}"
        for who, counts in (("irkit", ours), ("mlir-opt", theirs))
        if counts
    )
    return (f"line {line}: " if line else "") + "; ".join(sides)
