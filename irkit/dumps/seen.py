"""Finds, for each function in a log, the dump that a target's pass took as its input."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from irkit.diagnostics.words import listed
from irkit.dumps.history import History, Sighting, Track
from irkit.syntax.passlog import Header
from irkit.targets.common.target import Target


class Seen(NamedTuple):
    dump: int
    parts: frozenset[int] | None
    why: str


class _Choice(NamedTuple):
    sighting: Sighting
    symbol: str
    why: str  # with {} for the functions


def seen_by(history: History, target: Target) -> list[Seen]:
    entries = history.entries
    parts_with = cache(history.parts_with)

    def has(pattern: str, sighting: Sighting) -> bool:
        return sighting.part in parts_with(entries[sighting.dump].body, pattern)

    @cache
    def converts(header: Header) -> bool:
        return target.logged_as in re.sub(r"[-_]", "", f"{header.name} {header.title}".lower())

    has_key = partial(has, "|".join(map(re.escape, target.key_ops)))
    has_vectors = partial(has, "vector<")
    inputs = {track: _input(history, track, converts, has_key) for track in history.functions}
    choices = [choice for choice in inputs.values() if choice]
    choices = [choice for choice in choices if has_vectors(choice.sighting)] or choices
    firsts: defaultdict[int, list[Sighting]] = defaultdict(list)
    for first in (track.sightings[0] for track in history.functions):
        firsts[first.dump].append(first)
    absent = f"the last one%s, since the log has no dump of the pass for {target.name} on it"

    @cache
    def starts_key_function(dump: int) -> bool:
        return any(map(has_key, firsts[dump]))

    def was_outlined(track: Track) -> bool:
        """Whether its last key op went in the dump that brought a new function with one."""
        later = list(takewhile(lambda each: not has_key(each), reversed(track.sightings)))
        return bool(later) and starts_key_function(later[-1].dump)

    def last_with(test: Callable[[Sighting], bool], what: str, erased: bool) -> list[_Choice]:
        return [
            _Choice(last, track.part.symbol, absent % f" with {what} in {{}}")
            for track, found in inputs.items()
            if not found and (erased or not (track.is_erased or was_outlined(track)))
            if (last := next(filter(test, reversed(track.sightings)), None))
        ]

    # --mlir-print-ir-after-change leaves the pass out for just those functions that are blocked.
    key_ops = listed(target.key_ops, "or")
    choices += last_with(has_key, key_ops, erased=False)
    choices = (
        choices or last_with(has_key, key_ops, True) or last_with(has_vectors, "vectors", True)
    )
    whole = [index for index, entry in enumerate(entries) if not entry.cut_off]
    return _by_dump(choices) or [Seen(max(whole, default=0), None, absent % "")]


def _input(
    history: History,
    track: Track,
    converts: Callable[[Header], bool],
    has_key: Callable[[Sighting], bool],
) -> _Choice | None:
    """Of several runs of the pass on one function, the last that still has work, or the first."""
    sightings, choice = track.sightings, None
    for number in reversed(range(len(sightings))):
        sighting = sightings[number]
        header = history.entries[sighting.dump].header
        if not (sighting.in_scope and converts(header)):
            continue
        why = f"what {header.name} saw of {{}}"
        if header.when == "after" and number:
            sighting = sightings[number - 1]
        elif header.when == "after":
            why = "what that pass left of {}, since the log has no dump from before it"
        choice = _Choice(sighting, track.part.symbol, why)
        if has_key(sighting):
            break
    return choice


def _by_dump(choices: list[_Choice]) -> list[Seen]:
    groups: defaultdict[int, list[_Choice]] = defaultdict(list)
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
        )
        for dump, group in sorted(groups.items())
    ]
