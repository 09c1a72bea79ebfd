"""Tells apart functions of one name whose modules the log has not shown.

Outlining gives every kernel of a function the same name, each in a module of its own.
"""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from pathlib import PurePath
from typing import NamedTuple

from irkit.syntax.outline import Part, outline
from irkit.syntax.passlog import Body, DumpStore, Header

MOST_TWINS = 64
_LONE_KERNEL = re.compile(r'(?m)^"?(?:gpu|llvm|spirv)\.func\b')


class FunctionKey(NamedTuple):
    """Dumps with equal keys show one function. Unequal keys differ for sure only within one `run`.

    A run is a stretch of the log in which each dump is a lone kernel.
    """

    run: int
    place: Hashable


class _Dump(NamedTuple):
    number: int
    header: Header
    digest: int
    length: int


def function_keys(store: DumpStore) -> list[FunctionKey | None]:
    """For each dump. Equal ones are shared, since a log may have a hundred thousand."""
    entries, key = store.entries, cache(FunctionKey)
    if entries[0].file != entries[-1].file:  # a tree has a folder for each function
        return [key(0, PurePath(each.file).parent) for each in entries]

    @lru_cache(maxsize=16)
    def kernel_in(body: Body) -> Part | None:
        is_one = _LONE_KERNEL.search(next(store.blocks(body), ""))
        return outline(store.blocks(body)) if is_one else None

    keys: list[FunctionKey | None] = [None] * len(entries)
    runs = groupby(enumerate(entries), lambda each: bool(kernel_in(each[1].body)))
    for number, (_, run) in enumerate(runs):
        alike: defaultdict[tuple[str, int], list[_Dump]] = defaultdict(list)
        for index, entry in run:
            if part := kernel_in(entry.body):
                dump = _Dump(index, entry.header, hash(part.digest), part.length)
                alike[part.symbol, part.signature].append(dump)
        for head, dumps in alike.items():
            for index, twin in _assign_kernels(dumps):
                keys[index] = key(number, (head, twin))
    return keys


def _assign_kernels(dumps: Sequence[_Dump]) -> Iterator[tuple[int, int]]:
    """Each dump's index and twin. All twins meet the same passes, and threads may interleave."""
    counts = Counter(dump.header for dump in dumps)
    most = math.gcd(*counts.values())
    most = most if most <= MOST_TWINS else 1
    twins: list[list[_Dump]] = []
    met: Counter[tuple[int, Header]] = Counter()
    names: list[int] = []
    for dump in dumps:
        header, digest = dump.header, dump.digest
        due = [n for n in range(len(twins)) if met[n, header] < counts[header] // most]
        going_on = [n for n in due if twins[n][-1].header != header]
        if len(twins) < most and not going_on and (header == dumps[0].header or not due):
            # A text that goes on where another left off is that function, in the same passes again.
            same = (names[n] for n, past in enumerate(twins) if past[-1].digest == digest)
            is_done = twins and len(twins[-1]) == len(dumps) // most
            names.append(next(same, len(twins)) if is_done else len(twins))
            twins.append([])
            number = len(twins) - 1
        else:
            number = min(going_on or due, key=lambda n: _distance(twins[n][-1], dump))
        twins[number].append(dump)
        met[number, header] += 1
        yield dump.number, names[number]


def _distance(one: _Dump, other: _Dump) -> tuple[bool, int]:
    return one.digest != other.digest, abs(one.length - other.length)
