"""Follows each matmul of a dump through the rest of the log, to where it ended."""

from collections.abc import Callable, Iterator, Sequence
from difflib import SequenceMatcher

from irkit.analysis.matmuls import Product, Stage, find_matmuls
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.places import Place
from irkit.dumps.history import FunctionHistory, History, Version
from irkit.dumps.stages import MATRIX_OP, signs_in
from irkit.syntax.module import Module
from irkit.targets.common.records import Ending
from irkit.targets.common.target import Target

Matmuls = Sequence[Sequence[Product]]
Parse = Callable[[Version], Module]
# The forms from which upstream passes still lead to the one that a target takes.
_ON_THE_WAY: tuple[Stage, ...] = ("linalg", "reduction", "contract")
_FORMS = {"loops": "loops", "outer-products": "outer products"}


class MatmulTracker:
    """For one function, from its sighting in the dump that a report is about."""

    def __init__(
        self, history: History, track: FunctionHistory, start: Version, target: Target, parse: Parse
    ) -> None:
        self._history, self._start, self._target, self._parse = history, start, target, parse
        self._sightings = track.sightings
        self._later = [each for each in self._sightings if each.dump > start.dump]
        self._symbol = track.part.symbol

    def endings(self, matmuls: Matmuls) -> Iterator[tuple[Place, list[Ending]]]:
        """For each product, how the parts of its matmul ended. None if the log stops too soon."""
        for group, endings in zip(matmuls, self._follow(matmuls), strict=True):
            yield from ((product.op.place, endings) for product in group)

    def _follow(self, matmuls: Matmuls) -> list[list[Ending]]:
        endings: list[list[Ending]] = [[] for _ in matmuls]
        lowered: dict[int, Ending] = {}
        # For each matmul as it stands now, those of the first dump that it has come from.
        origins = [{number} for number in range(len(matmuls))]
        for number, group in enumerate(matmuls):
            if group[0].stage == "matrix-ops":
                endings[number].append(self._converted_before())
                origins[number] = set()
        for version, now, has_new_matrix_ops in self._turns():
            if not any(origins):
                break
            later: list[set[int]] = [set() for _ in now]
            for before, successors in enumerate(_successors(matmuls, now)):
                stages = [now[each][0].stage for each in successors]
                is_converted = "matrix-ops" in stages or (not stages and has_new_matrix_ops)
                for number in origins[before]:
                    if is_converted:
                        endings[number].append(self._converted(version))
                    elif not stages or stages[0] not in (*_ON_THE_WAY, self._target.takes):
                        form = stages[0] if stages else None
                        lowered.setdefault(number, self._lowered(version, matmuls[before], form))
                        endings[number] += [] if stages else [lowered[number]]
                for each, stage in zip(successors, stages, strict=True):
                    later[each] |= origins[before] if stage != "matrix-ops" else set()
            matmuls, origins = now, later
        for group, numbers in zip(matmuls, origins, strict=True):
            for number in numbers:
                endings[number] += filter(
                    None, [lowered.get(number) or self._stayed(group[0].stage)]
                )
        return endings

    def _turns(self) -> Iterator[tuple[Version, Matmuls, bool]]:
        """Only the few dumps in which a matmul may have moved on are parsed."""
        text = self._history.text_of(self._start)
        signs, matrix_ops = signs_in(text), len(MATRIX_OP.findall(text))
        for version in self._later:
            if self._history.entries[version.dump].header.failed:
                return
            if version.is_new and signs != (
                now := signs_in(text := self._history.text_of(version))
            ):
                try:
                    matmuls = find_matmuls(self._parse(version).root)
                except IrkitError:
                    continue
                before, signs, matrix_ops = matrix_ops, now, len(MATRIX_OP.findall(text))
                yield version, matmuls, matrix_ops > before

    def _name(self, dump: int) -> str | None:
        return self._history.entries[dump].header.name if dump >= 0 else None

    def _converted(self, version: Version) -> Ending:
        name = self._name(version.cause)
        text = f"{name or 'a pass that the log leaves out'} converted it in dump {version.dump}"
        is_certain = self._history.is_bracketed(version) or self._is_converter(version.cause)
        return Ending("converted", "matrix-ops", version.dump, name, text, is_certain)

    def _converted_before(self) -> Ending:
        has_one = (v for v in self._sightings if MATRIX_OP.search(self._history.text_of(v)))
        first = next(has_one, self._start)
        if first is self._sightings[0] and not self._is_converter(first.cause):
            text = f"it is converted in dump {first.dump}, the first of @{self._symbol}"
            return Ending("converted", "matrix-ops", first.dump, None, text, certain=False)
        return self._converted(first)

    def _lowered(self, version: Version, group: Sequence[Product], form: Stage | None) -> Ending:
        name, dialect = self._name(version.cause), group[0].op.name.partition(".")[0]
        is_certain = self._history.is_bracketed(version) or f"-{dialect}-to-" in (name or "")
        who = name or "a pass that the log leaves out"
        what = _FORMS.get(form or "", "plain arithmetic")
        text = f"{who} lowered it to {what} in dump {version.dump}"
        text += "" if is_certain or not name else ", unless the log leaves out the pass that did"
        ran = [run for run in self._runs(self._target.logged_as) if run < version.dump]
        if ran and group[0].stage == self._target.takes and self._is_converter(ran[-1]):
            return self._left(ran[-1], group[0].stage)
        return Ending("lowered-earlier", form or "loops", version.dump, name, text, is_certain)

    def _is_converter(self, dump: int) -> bool:
        return dump >= 0 and self._history.is_run_of(dump, self._target.converted_by)

    def _runs(self, logged_as: str) -> list[int]:
        """The dumps, from this one on, that stand before or after a run of that pass on it."""
        dumps = (each.dump for each in (self._start, *self._later) if each.in_scope)
        return [dump for dump in dumps if self._history.is_run_of(dump, logged_as)]

    def _left(self, dump: int, stage: Stage) -> Ending:
        text = f"{self._name(dump)} ran on it in dump {dump}, and left it as it was"
        return Ending("not-converted", stage, dump, self._name(dump), text)

    def _stayed(self, stage: Stage) -> Ending | None:
        history, entries = self._history, self._history.entries
        if (failed := history.failure_from(self._start.dump)) is not None:
            name = self._name(failed)
            return Ending("pass-failed", stage, failed, name, f"{name} failed in dump {failed}")
        last = (self._later or [self._start])[-1].dump
        if runs := self._runs(self._target.converted_by):
            has_output = entries[runs[-1]].header.when == "after" or last > runs[-1]
            return self._left(runs[-1], stage) if has_output else None
        if self._runs(self._target.logged_as) or history.shows_one_pass or entries[-1].cut_off:
            return None
        text = f"no dump shows the conversion running on @{self._symbol}, up to dump {last}"
        return Ending("pass-not-run", stage, last, None, text, history.is_complete)


def _successors(before: Matmuls, after: Matmuls) -> list[Sequence[int]]:
    """For each matmul of `before`, those of `after` that it has become. Passes keep the order."""
    if len(before) == len(after):
        return [[number] for number in range(len(after))]
    old, new = ([(g[0].stage, g[0].shape, g[0].types) for g in each] for each in (before, after))
    found: list[Sequence[int]] = []
    for kind, start, end, first, last in SequenceMatcher(
        None, old, new, autojunk=False
    ).get_opcodes():
        if kind == "equal":
            found += ([number] for number in range(first, last))
        elif kind == "insert" and found:  # a part that was split off
            found[-1] = [*found[-1], *range(first, last)]
        else:
            found += [range(first, last)] * (end - start)
    return found
