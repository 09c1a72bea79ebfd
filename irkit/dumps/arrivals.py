"""Finds the pass that brought each finding in, by explaining ever earlier forms of its function."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.progress import tracked
from irkit.dumps.history import History, Version
from irkit.syntax.outline import LOCATION
from irkit.targets import TARGETS
from irkit.targets.common import codes
from irkit.targets.common.records import Arrival, Report

# Past this many forms of a function with the finding, the search takes ever longer strides.
_ONE_BY_ONE = 24
_OF_THE_LOG = {code.name for code in codes.OF_A_LOG}  # no earlier dump has these
_NAMES = re.compile(r"%[\w$.#-]+|#[\w$]+\b(?![.<])|affine_map<.*?\)>|\s+")


@dataclass
class _Bisection:
    """The findings of one function that were already there in `versions[-1]`."""

    versions: list[Version]
    # Each finding of the report, with its counterpart in that version.
    sought: dict[Finding, Finding]
    findings: Sequence[Finding]  # all that the version has
    steps: int = 0
    stride: int = 1

    @property
    def probe(self) -> int:
        """The position of the version to look at next."""
        return max(0, len(self.versions) - 1 - self.stride)


@dataclass(eq=False)
class DumpPast:
    history: History
    dump: int
    taken: str
    _is_output: bool  # of the conversion, which makes no blockers
    _report: Report
    _explain: Callable[[int, frozenset[int], str], Report]  # the last is an option to turn on

    @cached_property
    def arrivals(self) -> dict[Finding, Arrival]:
        arrivals: dict[Finding, Arrival] = {}
        # By the dump to look at next, so that one parse serves all its functions.
        waiting: defaultdict[int, list[_Bisection]] = defaultdict(list)

        def go_on(bisection: _Bisection) -> None:
            if bisection.sought and bisection.versions[1:]:
                waiting[bisection.versions[bisection.probe].dump].append(bisection)
            else:
                arrivals.update(_arrived(bisection.sought, self._first(bisection.versions[0])))

        for bisection in self._bisections():
            go_on(bisection)
        latest_first = iter(lambda: max(waiting, default=None), None)
        for dump in tracked(latest_first, "looking at earlier dumps"):
            bisections = waiting.pop(dump)
            try:
                earlier = self._explain(
                    dump, frozenset(p.versions[p.probe].part for p in bisections), ""
                )
            except IrkitError:
                earlier = None
            for bisection in bisections:
                arrivals.update(self._step(bisection, earlier))
                go_on(bisection)
        return arrivals

    def _step(self, bisection: _Bisection, earlier: Report | None) -> dict[Finding, Arrival]:
        """Move back to the probed version. Gives the findings that it does not have."""
        version, probed = bisection.versions[-1], bisection.versions[bisection.probe]
        # A blocker that waits behind another one is already there.
        before = self._within([*earlier.findings, *earlier.notes], probed) if earlier else []
        matches = _counterparts(bisection.findings, before)
        kept = {f: matches[now] for f, now in bisection.sought.items() if now in matches}
        lost = {f: now for f, now in bisection.sought.items() if f not in kept}
        if lost and bisection.stride > 1:
            bisection.stride = max(1, bisection.stride // 4)
            return {}
        del bisection.versions[bisection.probe + 1 :]
        bisection.sought, bisection.findings, bisection.steps = kept, before, bisection.steps + 1
        bisection.stride *= 2 if bisection.steps >= _ONE_BY_ONE else 1
        if not earlier:
            return _arrived(lost, self._unread(version, probed.dump))
        return {
            finding: arrival
            for finding, now in lost.items()
            for arrival in _arrived({finding: now}, self._made(version, probed, now)).values()
        }

    def _bisections(self) -> list[_Bisection]:
        causes = [
            f
            for f in self._report.findings
            if f.kind != "note" and not f.ahead and f.code not in _OF_THE_LOG
        ]
        bisections = []
        for track in self.history.functions if causes else ():
            past = [sighting for sighting in track.sightings if sighting.dump <= self.dump]
            if past and past[-1].dump == self.dump and (own := self._within(causes, past[-1])):
                versions = [sighting for sighting in past if sighting.is_new]
                bisections.append(_Bisection(versions, {finding: finding for finding in own}, own))
        return bisections

    def _within(self, findings: Sequence[Finding], sighting: Version) -> list[Finding]:
        first, last = self.history.lines_of(sighting)
        return [finding for finding in findings if first <= finding.line <= last]

    def _made(self, version: Version, before: Version, finding: Finding) -> Arrival:
        if version.cause < 0:
            said = f"dump {version.dump}; the log does not show which pass brought it in"
            return Arrival(version.dump, None, said, certain=False)
        name = self.history.entries[version.cause].header.name
        if self.history.is_bracketed(version) or self._is_confirmed(name, before, finding):
            return Arrival(version.dump, name, f"dump {version.dump}; {name} brought it in")
        who = f"{name} brought it in, or a pass that the log leaves out"
        return Arrival(version.dump, name, f"dump {version.dump}; {who}", certain=False)

    def _is_confirmed(self, name: str, before: Version, finding: Finding) -> bool:
        """A log of chosen passes looks like one of all, so the blame needs other evidence.

        That is a pass named for making the op, or irkit's own run of the pass on the dump before.
        """
        if name.endswith(f"-to-{finding.op.rpartition('.')[2]}"):
            return True
        passes = TARGETS[self._report.target].passes
        option = next((each.option for each in passes if each.flag == name), "")
        rerun = self._explain(before.dump, frozenset([before.part]), option) if option else None
        return bool(rerun and finding.code in {each.code for each in rerun.findings})

    def _first(self, version: Version) -> Arrival:
        if self._is_output:
            said = f"dump {version.dump} or earlier; the log does not show which pass brought it in"
            return Arrival(version.dump, None, said, certain=False)
        name = self.history.entries[version.cause].header.name if version.cause >= 0 else None
        who = f"{name} brought it in, unless its input had it" if name else "the input had it"
        said = f"dump {version.dump}, the first of this function; {who}"
        return Arrival(version.dump, name, said, certain=False)

    def _unread(self, version: Version, unreadable: int) -> Arrival:
        said = f"dump {version.dump} or earlier; irkit cannot read dump {unreadable}"
        return Arrival(version.dump, None, said, certain=False)


def _arrived(findings: dict[Finding, Finding], arrival: Arrival) -> dict[Finding, Arrival]:
    """Each finding comes with its earliest form, which may be on another op."""
    return {
        now: arrival._replace(
            text=arrival.text + (f" (then as `{then.op}`)" if then.op != now.op else "")
        )
        for now, then in findings.items()
    }


def _wording(finding: Finding) -> str:
    return _NAMES.sub("", LOCATION.sub("", finding.place.source.line_text(finding.line)))


def _counterparts(now: Sequence[Finding], before: Sequence[Finding]) -> dict[Finding, Finding]:
    """For each finding that is not new, the earlier one that it came from.

    Ops with the same text are paired first. What is left goes to an earlier op that has changed,
    which may have become several, as when a pass unrolls it.
    """
    unpaired: defaultdict[tuple[str, str], list[Finding]] = defaultdict(list)
    for finding in reversed(before):
        unpaired[finding.code, _wording(finding)].append(finding)
    pairs, twins = {}, {key: findings[0] for key, findings in unpaired.items()}
    for finding in now:
        key = finding.code, _wording(finding)
        if key in twins:
            pairs[finding] = unpaired[key].pop() if unpaired[key] else twins[key]
    changed = {findings[0].code: findings[0] for findings in unpaired.values() if findings}
    return {f: pairs.get(f) or changed[f.code] for f in now if f in pairs or f.code in changed}
