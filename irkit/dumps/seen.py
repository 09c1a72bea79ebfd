"""Finds, for each function in a log, the dump that a target's pass took as its input."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from irkit.diagnostics.words import listed
from irkit.dumps import iree
from irkit.dumps.history import FunctionHistory, History, Version
from irkit.dumps.stages import ANY_STAGE, LINALG, MATRIX_OP
from irkit.targets.common.target import Target

_LEFT = "what that pass left of {}, since the log has no dump from before it"
_UNLOWERED = rf"{LINALG}|vector\.(?:contract|multi_reduction)"


class Seen(NamedTuple):
    dump: int
    parts: frozenset[int] | None
    why: str
    is_output: bool = False  # of the pass, for want of its input
    kernel: iree.Dispatch | None = None


class _DumpChoice(NamedTuple):
    sighting: Version
    symbol: str
    why: str  # with {} for the functions


def seen_by(history: History, target: Target, has_matmul: Callable[[Version], bool]) -> list[Seen]:
    """`has_matmul` parses the function, so it is asked only where the text leaves that open."""
    search = _DumpSearch(history, target, has_matmul)
    return (search.of_iree() if iree.is_iree(history) else []) or search.dumps()


class _DumpSearch:
    def __init__(
        self, history: History, target: Target, has_matmul: Callable[[Version], bool]
    ) -> None:
        self._history, self._target, self._finds_matmul = history, target, has_matmul
        self._parts_with = cache(history.parts_with)
        self._key = "|".join(map(re.escape, target.key_ops))
        self._absent = f"since the log has no dump of the pass for {target.name} on it"
        self._firsts: defaultdict[int, list[Version]] = defaultdict(list)
        for first in (track.sightings[0] for track in history.functions):
            self._firsts[first.dump].append(first)

    def of_iree(self) -> list[Seen]:
        """Only where IREE ran the pass itself, and to no avail, does the pass's input matter."""
        history, seen = self._history, []
        for kernel in iree.kernels(history, self._has_matmul):
            tracks = (track for track in history.functions if track.part.symbol == kernel.symbol)
            choice = next(filter(None, map(self._input, tracks)), None)
            if (
                choice
                and self._has(self._key, choice.sighting)
                and iree.ending_of(history, kernel).outcome != "converted"
            ):
                seen += _by_dump([choice])
            else:
                why = f"@{kernel.symbol}, before IREE generates its code"
                seen.append(
                    Seen(kernel.start.dump, frozenset([kernel.start.part]), why, kernel=kernel)
                )
        return sorted(seen, key=lambda each: each.dump)

    def dumps(self) -> list[Seen]:
        inputs = {track: self._input(track) for track in self._history.functions}
        choices = [self._before_lowering(t, choice) for t, choice in inputs.items() if choice]
        choices = [choice for choice in choices if self._has_work(choice.sighting)] or choices
        # --mlir-print-ir-after-change leaves the pass out for just the functions that are blocked.
        others = [track for track, choice in inputs.items() if not choice]
        moved = {
            each
            for track, choice in inputs.items()
            if choice
            for each in self._outlined_from(track)
            if each.dump > choice.sighting.dump
        }
        alive = [
            track
            for track in others
            if not (track.is_erased or self._outlined_from(track) or track.sightings[0] in moved)
        ]
        key_ops = listed(self._target.key_ops, "or")
        with_key = self._last_with(self._key, key_ops, alive)
        keyless = [t for t in alive if not any(map(partial(self._has, self._key), t.sightings))]
        is_converted = any(
            MATRIX_OP.search(self._history.text_of(c.sighting)) or self._has(self._key, c.sighting)
            for c in choices
        )
        choices = (
            choices + with_key + self._other_matmuls(keyless, is_converted or bool(with_key))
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
            if not (
                sighting.in_scope and self._history.is_run_of(sighting.dump, self._target.logged_as)
            ):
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

    def _has_matmul(self, sighting: Version) -> bool:
        return self._has(ANY_STAGE, sighting) and self._finds_matmul(sighting)

    def _has_work(self, sighting: Version) -> bool:
        return self._has("vector<", sighting) or self._has_matmul(sighting)

    def _last_matmul(self, sightings: list[Version]) -> Version | None:
        """The last sighting with a matmul that is not lowered yet, or else the last with any."""
        for pattern in (self._key, _UNLOWERED):
            last = next(filter(partial(self._has, pattern), reversed(sightings)), None)
            if last and self._finds_matmul(last):
                return last
        return None

    def _before_lowering(self, track: FunctionHistory, choice: _DumpChoice) -> _DumpChoice:
        """If another pass has taken the matmul first, the pass's own input no longer shows it."""
        if self._has(
            f"{self._key}|{_UNLOWERED}|{MATRIX_OP.pattern}", choice.sighting
        ) or self._outlined_from(track):
            return choice
        last = self._last_matmul([v for v in track.sightings if v.dump < choice.sighting.dump])
        why = "the last one before another pass lowered the matmul of {}"
        return _DumpChoice(last, choice.symbol, why) if last else choice

    def _other_matmuls(self, tracks: list[FunctionHistory], has_others: bool) -> list[_DumpChoice]:
        """Those that never reach the form that the pass takes, or are past it from the start."""
        choices = []
        for track in tracks:
            sightings = track.sightings
            last = self._last_matmul(sightings)
            # A function that starts on matrix ops is mostly an outlined copy of another.
            is_copy = has_others and self._has(MATRIX_OP.pattern, sightings[0])
            if not (last or is_copy) and self._has_matmul(sightings[0]):
                last = sightings[0]
            if last:
                choices.append(
                    _DumpChoice(last, track.part.symbol, f"the matmul of {{}}, {self._absent}")
                )
        return choices

    def _outlined_from(self, track: FunctionHistory) -> list[Version]:
        """The functions with a matmul that came in the dump in which its own last one went."""
        has_one = partial(self._has, f"{self._key}|{_UNLOWERED}")
        later = list(takewhile(lambda each: not has_one(each), reversed(track.sightings)))
        had_one = 0 < len(later) < len(track.sightings)
        return list(filter(has_one, self._firsts[later[-1].dump])) if had_one else []

    def _last_with(
        self, pattern: str, what: str, tracks: list[FunctionHistory]
    ) -> list[_DumpChoice]:
        why = f"the last one with {what} in {{}}, {self._absent}"
        return [
            _DumpChoice(last, track.part.symbol, why)
            for track in tracks
            if (last := next(filter(partial(self._has, pattern), reversed(track.sightings)), None))
        ]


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
