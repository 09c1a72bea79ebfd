"""Follows each function and module through a log, whose dumps each show only a part of the IR."""

import re
from array import array
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Container, Iterator
from functools import cached_property, lru_cache
from typing import NamedTuple

from irkit.diagnostics.progress import tracked
from irkit.dumps.same_names import MOST_TWINS, FunctionKey, function_keys
from irkit.syntax.outline import Part, outline
from irkit.syntax.passlog import Body, DumpStore, Header

_NOBODY = -1
_HEAD = 2**14  # characters


class Version(NamedTuple):
    dump: int
    part: int  # its number in the dump's outline
    in_scope: bool  # whether the dump's pass ran on it, or only shows it
    is_new: bool  # whether it differs from the sighting before
    cause: int  # if so, the dump whose pass did that, or -1 if the log does not say


class FunctionHistory:
    """One function or module, over time."""

    __slots__ = ("_numbers", "children", "is_erased", "key", "parent", "part", "running")

    def __init__(self, part: Part) -> None:
        self.part = part  # as last seen
        self.parent: FunctionHistory | None = None
        self.key: FunctionKey | None = None
        self.children: list[FunctionHistory] = []
        self.is_erased = False
        self.running = _NOBODY  # the Before dump whose effect has not been seen yet
        self._numbers = array("i")  # a log has millions of sightings

    def add(self, sighting: Version) -> None:
        self._numbers.extend(sighting)

    @property
    def is_known(self) -> bool:
        return bool(self._numbers)

    def sighting_in(self, dump: int) -> Version | None:
        width = len(Version._fields)
        at = width * bisect_left(
            range(0, len(self._numbers), width), dump, key=self._numbers.__getitem__
        )
        numbers = self._numbers[at : at + width]
        return Version._make(numbers) if numbers and numbers[0] == dump else None

    @property
    def sightings(self) -> list[Version]:
        columns = [iter(self._numbers)] * len(Version._fields)
        return list(map(Version._make, zip(*columns, strict=True)))


@lru_cache(maxsize=4096)
def _letters(header: Header) -> str:
    return re.sub(r"[-_]", "", f"{header.name} {header.title}".lower())


def _label(part: Part) -> tuple[str, bool]:
    return part.symbol, part.is_function


class History:
    """`changed` says for each dump whether its pass changed the IR; None if the log cannot."""

    def __init__(self, store: DumpStore) -> None:
        self._store = store
        self.entries = store.entries
        self._tracks: defaultdict[tuple[str, bool], list[FunctionHistory]] = defaultdict(list)
        self.functions: list[FunctionHistory] = []
        self.changed: list[bool | None] = [None] * len(store.entries)
        self.scopes: list[str] = []
        self.parts = lru_cache(maxsize=16)(self._parts)
        self._texts = lru_cache(maxsize=64)(self._function_texts)
        self._bracketed: set[tuple[int, int]] = set()
        for index, entry in enumerate(tracked(store.entries, "comparing dumps")):
            top = self.parts(entry.body)[0]
            self.scopes.append(entry.header.symbol or top.symbol)
            if not entry.cut_off:
                self._observe(index, top)

    def _parts(self, body: Body) -> list[Part]:
        return [part for part, _ in outline(self._store.blocks(body)).walk()]

    def dumps_on(self, function: str) -> set[int]:
        tracks = self._tracks.get((function, True), ())
        whole = {each.dump for track in tracks for each in track.sightings if each.in_scope}
        cut_off = (index for index, entry in enumerate(self.entries) if entry.cut_off)
        return whole | {index for index in cut_off if self.scopes[index] == function}

    def parts_with(self, body: Body, pattern: str) -> frozenset[int]:
        """The numbers of the functions whose text has `pattern`."""
        return frozenset(
            number
            for number, text in self._by_function(body)
            if number is not None and re.search(pattern, text)
        )

    def sightings_in(
        self, dump: int, parts: Container[int] | None
    ) -> list[tuple[FunctionHistory, Version]]:
        """The functions of that dump: those among `parts`, or else all."""
        found = ((track, track.sighting_in(dump)) for track in self.functions)
        return [(t, each) for t, each in found if each and (parts is None or each.part in parts)]

    def lines_of(self, version: Version) -> tuple[int, int]:
        """The first and the last line of the function in the log."""
        entry = self.entries[version.dump]
        part = self.parts(entry.body)[version.part]
        return entry.line + part.first_line + 1, entry.line + part.last_line + 1

    def text_of(self, version: Version) -> str:
        """Of one function."""
        return self._texts(self.entries[version.dump].body).get(version.part, "")

    def head_of(self, version: Version) -> str:
        return self.text_of(version)[:_HEAD]

    def _function_texts(self, body: Body) -> dict[int | None, str]:
        pieces: defaultdict[int | None, list[str]] = defaultdict(list)
        for number, text in self._by_function(body):
            pieces[number].append(text)
        return {number: "".join(each) for number, each in pieces.items()}

    def is_run_of(self, dump: int, logged_as: str) -> bool:
        return bool(logged_as) and logged_as in _letters(self.entries[dump].header)

    def failure_from(self, dump: int) -> int | None:
        """The first dump, from that one on, of a pass that failed."""
        return next((index for index in self._failures if index >= dump), None)

    @cached_property
    def _failures(self) -> list[int]:
        return [index for index, entry in enumerate(self.entries) if entry.header.failed]

    @cached_property
    def shows_one_pass(self) -> bool:
        """As after `--mlir-print-ir-after=NAME`: other passes may have run between its dumps."""
        return len({entry.header[1:3] for entry in self.entries}) == 1

    def is_bracketed(self, version: Version) -> bool:
        """Whether the log shows the IR right before and right after the pass that made it."""
        return (version.dump, version.part) in self._bracketed

    @cached_property
    def is_complete(self) -> bool:
        """Whether it shows both sides of each pass, and nothing changes between two passes."""
        changes = (each for track in self.functions for each in track.sightings[1:] if each.is_new)
        whens = Counter(entry.header.when for entry in self.entries)
        return whens["before"] == whens["after"] and all(map(self.is_bracketed, changes))

    def only(self, body: Body, parts: Container[int]) -> Iterator[str]:
        """The text of a dump, with empty lines in place of its other functions."""
        for number, text in self._by_function(body):
            yield text if number is None or number in parts else "\n" * text.count("\n")

    def _by_function(self, body: Body) -> Iterator[tuple[int | None, str]]:
        """The text in pieces, each with the number of the function that it is in, if any."""
        turns: list[tuple[int, int | None]] = []
        for number, part in enumerate(self.parts(body)):
            if part.last_line > part.first_line and part.is_function:
                turns += [(part.first_line, number), (part.last_line + 1, None)]
        turns.reverse()
        first, inside = 0, None
        for block in self._store.blocks(body):
            lines, done = block.split("\n"), 0
            while turns and turns[-1][0] - first < len(lines):
                line, next_inside = turns.pop()
                yield inside, "\n".join([*lines[done : line - first], ""])
                done, inside = line - first, next_inside
            yield inside, "\n".join(lines[done:])
            first += len(lines) - 1

    def _observe(self, index: int, top: Part) -> None:
        header = self._store.entries[index].header
        is_after = header.when == "after"
        root = self._at_home(top, index) or self._track_of(top, header)
        is_first, functions = not root.is_known, len(self.functions)
        pairs = self._paired(top, root, header.symbol, header.symbol is None)
        for number, (part, track, in_scope) in enumerate(pairs):
            differs = track.is_known and track.part.digest != part.digest
            ran = [index] if is_after and in_scope else []
            ran += [track.running] if track.running != _NOBODY else []
            for dump in ran if track.is_known else ():
                self.changed[dump] = differs or bool(self.changed[dump])
            is_new = differs or not track.is_known
            if is_new and ran[1:] and self.entries[ran[1]].header.name == header.name:
                self._bracketed.add((index, number))
            track.add(Version(index, number, in_scope, is_new, ran[0] if ran else _NOBODY))
            track.part = part
            track.running = index if in_scope and not is_after else _NOBODY
        if is_first and self.changed[index] is False:
            # Only some functions were seen before. The pass may have added or erased others.
            same = len(self.functions) == functions and all(t.parent for t in self.functions)
            self.changed[index] = False if same else None

    def _paired(
        self, part: Part, track: FunctionHistory, scope: str | None, in_scope: bool
    ) -> Iterator[tuple[Part, FunctionHistory, bool]]:
        in_scope = in_scope or part.symbol == scope
        running = track.running
        yield part, track, in_scope
        before: defaultdict[tuple[str, bool], list[FunctionHistory]] = defaultdict(list)
        for child in reversed(track.children):
            before[_label(child.part)].append(child)
            child.parent, child.is_erased = None, True
        track.children = []
        for inner in part.children:
            kept = before[_label(inner)]
            child = kept.pop() if kept else self._adopted(inner, track)
            child.parent, child.is_erased = track, False
            track.children.append(child)
            if not child.is_known:
                child.running = running
        for inner, child in zip(part.children, track.children, strict=True):
            yield from self._paired(inner, child, scope, in_scope)

    def _adopted(self, part: Part, parent: FunctionHistory) -> FunctionHistory:
        """The track of a part that was seen alone or elsewhere before, or a new one."""
        root = parent
        while root.parent:
            root = root.parent
        loose = [t for t in self._tracks[_label(part)] if t.parent is None and t is not root]
        return self._likeliest(part, loose) if loose and part.symbol else self._start(part)

    @cached_property
    def _homes(self) -> list[FunctionKey | None]:
        return function_keys(self._store)

    def _at_home(self, top: Part, index: int) -> FunctionHistory | None:
        """The track of a lone function, until a module has shown how many have its name."""
        known = self._tracks[_label(top)]
        if not top.is_function or len(known) > MOST_TWINS or any(track.parent for track in known):
            return None
        if not (key := self._homes[index]):
            return None
        free = [track for track in known if not track.key or track.key.run != key.run]
        track = next((track for track in known if track.key == key), None)
        track = track or (self._likeliest(top, free) if free else self._start(top))
        track.key = key
        return track

    def _track_of(self, top: Part, header: Header) -> FunctionHistory:
        """Names are not unique: a module is known by its functions, a function by its text."""
        if header.when == "after" and top.is_function:
            running = (t for t in self._tracks[_label(top)] if t.running != _NOBODY)
            if awaited := [
                t for t in running if self.entries[t.running].header.name == header.name
            ]:
                return self._likeliest(top, awaited)
        for part, depth in top.walk():
            if part.is_function and (known := self._tracks[_label(part)]):
                track: FunctionHistory | None = self._likeliest(part, known)
                for _ in range(depth):
                    track = track and track.parent
                if track and _label(track.part) == _label(top):
                    return track
        known = self._tracks[_label(top)]
        return self._likeliest(top, known) if known else self._start(top)

    def _likeliest(self, part: Part, tracks: list[FunctionHistory]) -> FunctionHistory:
        def likeness(track: FunctionHistory) -> tuple[bool, bool, bool, int]:
            last = track.part
            growth = last.length - part.length
            is_outermost = track.parent is None and not part.is_function
            same_head = last.signature == part.signature
            return last.digest == part.digest, is_outermost, same_head, -abs(growth)

        return max(tracks, key=likeness)

    def _start(self, part: Part) -> FunctionHistory:
        track = FunctionHistory(part)
        self._tracks[_label(part)].append(track)
        if part.is_function:
            self.functions.append(track)
        return track
