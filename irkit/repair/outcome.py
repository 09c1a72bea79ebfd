"""Runs the search, and decides what of its result may be given out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import count, listed, on_lines
from irkit.execute.checking import check
from irkit.repair.catalogue import REPAIRS
from irkit.repair.gpu.scratch import MOST_WARPS
from irkit.repair.pattern import Request
from irkit.repair.records import Repaired, Unrepaired
from irkit.repair.search import Explain, Round, Search
from irkit.syntax.module import Module


def request_of(
    target: str,
    backend: str | None,
    warps: int | None,
    allow: Iterable[str] | str,
    only: Iterable[str] | str,
) -> Request:
    """Raises IrkitError for a name or a number that means nothing."""
    if warps is not None and (type(warps) is not int or not 1 <= warps <= MOST_WARPS):
        raise IrkitError(f"a block has 1 to {MOST_WARPS} warps, not {warps!r}")
    allowed = {name: value for name, _, value in (each.partition("=") for each in _names(allow))}
    for name in (*allowed, *(only := _names(only))):
        if name not in REPAIRS:
            raise IrkitError(
                f"there is no repair {name!r}", help=f"irkit has {listed(REPAIRS, most=99)}"
            )
    for name, value in allowed.items():
        if name == "assume-stride" and not (value.isdecimal() and len(value) < 10 and int(value)):
            raise IrkitError(
                "assume-stride needs the row stride in elements", help="as in assume-stride=64"
            )
        if name != "assume-stride" and value:
            raise IrkitError(f"{name} takes no value")
    return Request(target, backend, warps, allowed, frozenset(only))


def _names(names: Iterable[str] | str) -> list[str]:
    lists = [names] if isinstance(names, str) else names
    return [name.strip() for each in lists for name in str(each).split(",")]


def _checked(search: Search, original: Module) -> tuple[str, str]:
    """One of `Repaired.checked`, and a sentence on it."""
    warps = search.request.warps
    found = check(original, search.module, warps, 0)
    if found.verdict == "equal":
        inputs = count(sum(trial.outcome != "skipped" for trial in found.trials), "input")
        but = ", but for rounding" * any(trial.outcome == "close" for trial in found.trials)
        return "equal", f"It computes the same on {inputs}{but}. That is testing, not proof."
    if found.verdict == "unchecked":
        return "unchecked", f"It could not be checked against the original: {found.reason}."
    if any(each.assumes for each in search.rounds):
        if (fault := _fault_under_conditions(search.rounds, warps)) is None:
            return "assumed", (
                "It computes the same on the inputs tried that meet the conditions you allowed. "
                f"On others it differs: {found.reason}."
            )
        return "differs", f"The repaired kernel is withheld, since {fault}."
    return "differs", f"The repaired kernel differs, so it is withheld: {found.reason}."


def _fault_under_conditions(rounds: list[Round], warps: int | None) -> str | None:
    """Checks each round that has conditions where they hold, and the rounds between them."""
    for assumes, group in groupby(rounds, lambda each: each.assumes):
        run = list(group)
        for leg in [[each] for each in run] if assumes else [run]:
            found = check(leg[0].before, leg[-1].after, warps, 0)
            if found.difference:
                return f"it differs even where what you allowed holds: {found.reason}"
            if assumes and not found.equal:
                return f"it differs, and no input tried meets what you allowed: {found.reason}"
    return None


def _is_worse(search: Search, before: str) -> bool:
    """Half a repair must not turn a kernel that only stays slow into one that goes wrong."""
    after = search.report.verdict
    if after == "miscompiles":
        return before != after
    # Whoever takes one step at a time expects to meet the next fault.
    stepwise = search.request.only or search.request.offset is not None
    return after == "fails" != before and not stepwise


def repair(module: Module, request: Request, explain: Explain) -> Repaired:
    search = Search(module, request, explain)
    before = search.report.verdict
    at_first = list(filter(search.is_asked_for, search.open_findings()))
    left = search.run()
    fixes = [fix for each in search.rounds for fix in each.fixes]
    offers = list(search.offers.values())
    idle = [
        f"The arithmetic from {on_lines(place.line for place in search.idle)} is on vectors of one "
        "dimension. It holds no matrix work, so it stays vector code, and its chain stays blocked."
    ] * bool(search.idle)
    unchanged = Repaired(
        module, module, request.target, request.backend, before, before, [], offers, left, idle
    )
    if not fixes:
        return unchanged
    if _is_worse(search, before):
        names = listed(dict.fromkeys(fix.name for fix in fixes))
        remark = f"After {names} the verdict would be `{search.report.verdict}`, so none is made."
        return replace(unchanged, remarks=[remark])
    checked, message = _checked(search, module)
    if checked == "differs":
        left = [
            Unrepaired(finding, finding.place, ("its repair did not pass the check",))
            for finding in at_first
        ]
        return replace(
            unchanged, unrepaired=left, remarks=[], checked=checked, check_message=message
        )
    return replace(
        unchanged,
        result=search.module,
        verdict=search.report.verdict,
        fixes=fixes,
        remarks=[*search.remarks, *idle],
        checked=checked,
        check_message=message,
    )
