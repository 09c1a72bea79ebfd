"""Runs the search, and decides what of its result may be given out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.words import count, listed
from irkit.execute.checking import check
from irkit.execute.threads import Launch
from irkit.ir.core import Operation
from irkit.repair.records import Offer, Repaired, Unrepaired
from irkit.repair.search import Explain, Round, Search
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.targets import TARGETS
from irkit.targets.common.records import Report
from irkit.targets.common.repairs.pattern import AnyRepair, RepairOptions
from irkit.targets.common.target import FromLog

_SKIPPED = "unchecked", "It was not compared with the original, as you asked."


def all_repairs() -> dict[str, type[AnyRepair]]:
    return {repair.name: repair for target in TARGETS.values() for repair in target.repairs()}


def request_of(
    settings: Settings, warps: int | None, allow: Iterable[str] | str, only: Iterable[str] | str
) -> RepairOptions:
    """Raises IrkitError for a name or a number that means nothing."""
    target = TARGETS[settings.target]
    most = target.hardware.most_warps
    if warps is not None and (type(warps) is not int or not 1 <= warps <= most):
        raise IrkitError(f"a block has 1 to {most} warps, not {warps!r}")
    allowed = {name: value for name, _, value in (each.partition("=") for each in _names(allow))}
    only = _names(only)
    known = all_repairs() if allowed or only else {}
    losses = (
        {names[0] for each in TARGETS.values() for names in each.lossy_notes.values()}
        if allowed
        else set()
    )
    for name in (*(allowed.keys() - losses), *only):
        if name not in known:
            help = f"irkit has {listed(sorted({*known, *losses}), most=99)}"
            raise IrkitError(f"there is no repair {name!r}", help=help)
    for name, value in allowed.items():
        argument = known[name].argument if name in known else ""
        if argument and not (value.isdecimal() and len(value) < 10 and int(value)):
            raise IrkitError(f"{name} needs {argument}", help=f"as in {name}=64")
        if value and not argument:
            raise IrkitError(f"{name} takes no value")
    return RepairOptions(
        target, settings.backend, warps, allowed, frozenset(only), chip=settings.chip
    )


def _names(names: Iterable[str] | str) -> list[str]:
    lists = [names] if isinstance(names, str) else names
    return [name.strip() for each in lists for name in str(each).split(",")]


def _checked(search: Search, original: Module) -> tuple[str, str]:
    """One of `Repaired.checked`, and a sentence on it."""
    launch = Launch(search.request.warps, search.request.target.hardware.subgroup_size)
    found = check(original, search.module, launch)
    if found.verdict == "equal":
        inputs = count(sum(trial.outcome != "skipped" for trial in found.trials), "input")
        but = (
            ", but for rounding" if any(trial.outcome == "close" for trial in found.trials) else ""
        )
        return "equal", f"It computes the same on {inputs}{but}. That is testing, not proof."
    if found.verdict == "unchecked":
        return "unchecked", f"It could not be checked against the original: {found.reason}."
    if any(each.assumes for each in search.rounds):
        if (fault := _fault_under_conditions(search.rounds, launch)) is None:
            return "assumed", (
                "It computes the same on the inputs tried that meet the conditions you allowed. "
                f"On others it differs: {found.reason}."
            )
        return "differs", f"The repaired kernel is withheld, since {fault}."
    return "differs", f"The repaired kernel differs, so it is withheld: {found.reason}."


def _fault_under_conditions(rounds: list[Round], launch: Launch) -> str | None:
    """Checks each round that has conditions where they hold, and the rounds between them."""
    for assumes, group in groupby(rounds, lambda each: each.assumes):
        run = list(group)
        for leg in [[each] for each in run] if assumes else [run]:
            found = check(leg[0].before, leg[-1].after, launch)
            if found.difference:
                return f"it differs even where what you allowed holds: {found.reason}"
            if assumes and not found.equal:
                return f"it differs, and no input tried meets what you allowed: {found.reason}"
    return None


def _setbacks(
    search: Search, at_first: list[Finding], left: list[Unrepaired]
) -> dict[Operation, str]:
    """The functions that half a repair leaves no better off, each with a remark that says why."""
    backend, function_at = search.request.backend, search.function_at
    before = {(function_at(each.place), each.verdict(backend)) for each in at_first}
    chains = (chain for chain in search.report.chains if chain.verdict == "converts")
    converting = {function_at(search.origin(chain.roots[0])) for chain in chains}
    found = {}
    for function in dict.fromkeys(function_at(each.place) for each in left):
        fixes = [fix for fix in search.fixes if function_at(fix.place) is function]
        verdicts = {u.finding.verdict(backend) for u in left if function_at(u.place) is function}
        feared = ("miscompiles",) if search.request.is_stepwise else ("fails", "miscompiles")
        worse = [each for each in feared if each in verdicts and (function, each) not in before]
        in_vain = function not in converting and any(any(fix.cost) for fix in fixes)
        if fixes and (worse or (in_vain and not search.request.is_stepwise)):
            names = listed(dict.fromkeys(fix.name for fix in fixes))
            where = f"@{function.symbol}" if function.symbol else "the kernel"
            outcome = (
                f"the verdict would be `{worse[0]}`" if worse else "still nothing would convert"
            )
            found[function] = (
                f"After {names} {outcome}, so {where} is left as it was. "
                "These findings would remain after the repairs."
            )
    return found


def _emptied(search: Search, at_first: list[Finding], left: list[Unrepaired]) -> list[Unrepaired]:
    """The blockers of each function whose repairs leave the matrix unit nothing to do."""
    request, function_at = search.request, search.function_at
    if not request.target.fix_keeps_a_chain or request.is_stepwise:
        return []
    functions = {function_at(fix.place) for fix in search.fixes if any(fix.cost)}
    functions -= {function_at(search.origin(chain.roots[0])) for chain in search.report.chains}
    functions -= {function_at(each.place) for each in left}
    functions -= {function_at(each.place) for each in at_first if each.kind != "blocker"}
    why = ("the lanes would take over the whole chain, and leave nothing for the matrix unit",)
    return [Unrepaired(f, f.place, why) for f in at_first if function_at(f.place) in functions]


def _remarks(search: Search) -> Iterator[str]:
    if search.fixes:
        yield from search.remarks
    for note in search.report.findings:
        if note.code == "op-not-followed":
            yield f"More passes may be needed: {note.message}."
        elif note.code in search.request.target.lossy_notes and search.fixes:
            yield f"Line {search.origin(note.place).line} now loses precision: {note.message}."


def _unconsented(search: Search, at_first: Report) -> dict[Operation, Offer]:
    """The functions that the repairs would make less precise on the backend that was asked for."""
    request, found = search.request, {}
    known = {(note.code, note.place) for note in at_first.findings}
    for note in search.report.findings if request.backend else ():
        names, place = request.target.lossy_notes.get(note.code, ()), search.origin(note.place)
        if names and (note.code, place) not in known and request.allow.keys().isdisjoint(names):
            summary = "The repairs of that function then go ahead."
            found[search.function_at(place)] = Offer(names[0], place, summary, note.message, "")
    return found


def _cures(search: Search, findings: Iterable[Finding]) -> list[str]:
    """Where a repair costs something, a change to the pipeline is the cheaper way."""
    costly = {fix.code for fix in search.fixes if any(fix.cost)}
    helps = dict.fromkeys(each.help for each in findings if each.cure and each.code in costly)
    return [f"If you generate this IR, change the pipeline instead. {help}" for help in helps]


def repair(
    module: Module, request: RepairOptions, explain: Explain, checks: bool = True
) -> Repaired:
    search = Search(module, request, explain)
    first_report, findings = search.report, search.open_findings()
    before = first_report.verdict
    at_first = list(filter(search.is_asked_for, findings))
    left, offers = search.run(), list(search.offers.values())
    setbacks, emptied = _setbacks(search, findings, left), _emptied(search, findings, left)
    waiting = _unconsented(search, first_report)
    offers += waiting.values()
    for finding in at_first:
        if (function := search.function_at(finding.place)) in waiting.keys() - setbacks.keys():
            why = f"its repair waits for --allow {waiting[function].name}"
            emptied.append(Unrepaired(finding, finding.place, (why,)))
    if spared := {*setbacks, *(search.function_at(each.place) for each in emptied)}:
        # What really stands in their way showed only after the repairs, so that is what is listed.
        left = [each for each in left if search.function_at(each.place) in setbacks]
        search = Search(module, request, explain, spared)
        left = sorted([*left, *emptied, *search.run()], key=lambda each: each.place.offset)
    taken = [module.source.taken] if isinstance(module.source, FromLog) else []
    remarks = [*taken, *setbacks.values(), *_remarks(search), *_cures(search, at_first)]
    asked = request.target.name, request.backend
    unchanged = Repaired(module, module, *asked, before, before, [], offers, left, remarks)
    if not search.fixes:
        return unchanged
    checked, message = _checked(search, module) if checks else _SKIPPED
    if checked == "differs":
        left = [
            Unrepaired(finding, finding.place, ("its repair did not pass the check",))
            for finding in at_first
        ]
        return replace(unchanged, unrepaired=left, checked=checked, check_message=message)
    return replace(
        unchanged,
        result=search.module,
        verdict=search.report.verdict,
        fixes=search.fixes,
        checked=checked,
        check_message=message,
    )
