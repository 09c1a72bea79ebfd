"""Finds, for each function in a log, the dump that a target's pass took as its input."""

import re
from collections import defaultdict
from functools import cache, lru_cache, partial
from itertools import takewhile
from typing import NamedTuple

from irkit.diagnostics.words import listed
from irkit.dumps.history import FunctionHistory, History, Version
from irkit.syntax.passlog import Header
from irkit.targets.common.target import Target

_LEFT = "what that pass left of {}, since the log has no dump from before it"


class Seen(NamedTuple):
    dump: int
    parts: frozenset[int] | None
    why: str
    is_output: bool = False  # of the pass, for want of its input


class _DumpChoice(NamedTuple):
    sighting: Version
    symbol: str
    why: str  # with {} for the functions


def seen_by(history: History, target: Target) -> list[Seen]:
    return _DumpSearch(history, target).dumps()


class _DumpSearch:
    def __init__(self, history: History, target: Target) -> None:
        self._history, self._target = history, target
        self._parts_with = cache(history.parts_with)
        self._key = "|".join(map(re.escape, target.key_ops))
        self._absent = f"since the log has no dump of the pass for {target.name} on it"
        self._firsts: defaultdict[int, list[Version]] = defaultdict(list)
        for first in (track.sightings[0] for track in history.functions):
            self._firsts[first.dump].append(first)

    def dumps(self) -> list[Seen]:
        inputs = {track: self._input(track) for track in self._history.functions}
        choices = [choice for choice in inputs.values() if choice]
        choices = [choice for choice in choices if self._has("vector<", choice.sighting)] or choices
        # --mlir-print-ir-after-change leaves the pass out for just the functions that are blocked.
        others = [track for track, choice in inputs.items() if not choice]
        alive = [track for track in others if not (track.is_erased or self._was_outlined(track))]
        key_ops = listed(self._target.key_ops, "or")
        choices = (
            choices + self._last_with(self._key, key_ops, alive)
            or self._last_with(self._key, key_ops, others)
            or self._last_with(r"vector\.transfer_", "vector transfers", others)
            or self._last_with("vector<", "vectors", others)
        )
        whole = [index for index, entry in enumerate(self._history.entries) if not entry.cut_off]
        last = Seen(max(whole, default=0), None, f"the last one, {self._absent}")
        return _by_dump(choices) or [last]

    def _has(self, pattern: str, sighting: Version) -> bool:
        return sighting.part in self._parts_with(self._history.entries[sighting.dump].body, pattern)

    def _input(self, track: FunctionHistory) -> _DumpChoice | None:
        """Of several runs of the pass on a function, the last that still has work, or the first."""
        sightings, choice = track.sightings, None
        for number in reversed(range(len(sightings))):
            sighting = sightings[number]
            header = self._history.entries[sighting.dump].header
            if not (sighting.in_scope and self._target.logged_as in _letters(header)):
                continue
            why = f"what {header.name} saw of {{}}"
            if header.when == "after" and number:
                sighting = sightings[number - 1]
            elif header.when == "after":
                why = _LEFT
            choice = _DumpChoice(sighting, track.part.symbol, why)
            if self._has(self._key, sighting):
                break
        return choice

    def _was_outlined(self, track: FunctionHistory) -> bool:
        """Whether its last key op went in the dump that brought a new function with one."""
        has_key = partial(self._has, self._key)
        later = list(takewhile(lambda each: not has_key(each), reversed(track.sightings)))
        had_key = 0 < len(later) < len(track.sightings)
        return had_key and any(map(has_key, self._firsts[later[-1].dump]))

    def _last_with(
        self, pattern: str, what: str, tracks: list[FunctionHistory]
    ) -> list[_DumpChoice]:
        why = f"the last one with {what} in {{}}, {self._absent}"
        return [
            _DumpChoice(last, track.part.symbol, why)
            for track in tracks
            if (last := next(filter(partial(self._has, pattern), reversed(track.sightings)), None))
        ]


@lru_cache(maxsize=4096)
def _letters(header: Header) -> str:
    return re.sub(r"[-_]", "", f"{header.name} {header.title}".lower())


def _by_dump(choices: list[_DumpChoice]) -> list[Seen]:
    groups: defaultdict[int, list[_DumpChoice]] = defaultdict(list)
    for choice in choices:
        groups[choice.sighting.dump].append(choice)
    return [
        Seen(
            dump,
            frozenset(choice.sighting.part for choice in group),
            "; ".join(
                why.replace("{}", listed(f"@{each.symbol}" for each in group if each.why == why))
                for why in dict.fromkeys(choice.why for choice in group)
            ),
            all(choice.why == _LEFT for choice in group),
        )
        for dump, group in sorted(groups.items())
    ]
