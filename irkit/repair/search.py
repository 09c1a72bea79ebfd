"""Explains, repairs and explains again, until nothing is left or nothing more applies."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import SOUND_VERDICTS, Finding
from irkit.diagnostics.places import Place, Source
from irkit.dialects.vector.masks import MASK, mask_around
from irkit.ir.clone import clone
from irkit.ir.core import Operation
from irkit.ir.registry import Trait
from irkit.repair.records import Fix, Offer, Unrepaired
from irkit.rewrite.trace import EditHistory, Step
from irkit.syntax.module import Module
from irkit.syntax.printer import print_root
from irkit.targets.common.records import Report
from irkit.targets.common.repairs.editor import Editor
from irkit.targets.common.repairs.pattern import (
    AnyRepair,
    Cost,
    NotRepaired,
    RefusedError,
    RepairOptions,
    Site,
    Tier,
)

Explain = Callable[[Module], Report]
# One repair may be due this often at one op of the user's: its parts, its copies, its operands.
_ROUNDS_AT_ONE_OP = 8
_REPAIRED = " (repaired)"


class Round(NamedTuple):
    """The kernel before and after a set of repairs that did not depend on each other.

    `before` is undefined where a condition of the repairs does not hold.
    """

    before: Module
    after: Module
    fixes: list[Fix]

    @property
    def assumes(self) -> bool:
        return any(fix.condition for fix in self.fixes)


class _Choice(NamedTuple):
    repair: AnyRepair
    op: Operation
    code: str
    assumes: bool


@dataclass
class Search:
    """`module` and `report` are always those of the kernel so far."""

    module: Module
    request: RepairOptions
    explain: Explain
    spared: Collection[Operation] = ()  # functions that are to stay as they are
    rounds: list[Round] = field(default_factory=list)
    offers: dict[tuple[str, Place], Offer] = field(default_factory=dict)
    remarks: dict[str, None] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.report = self.explain(self.module)
        self._name = self.module.source.name.removesuffix(_REPAIRED) + _REPAIRED
        root = self.module.root
        self._functions = [root, *(op for op in root.walk() if op.has(Trait.ISOLATED))]
        self._origins: dict[Place, Place] = {}
        self._slots: set[tuple[str, str]] = set()
        self._tried: Counter[tuple[str, Place]] = Counter()
        self._refused: dict[tuple[str, Place], str] = {}
        self._reasons: dict[Finding, list[str]] = {}

    @property
    def fixes(self) -> list[Fix]:
        return [fix for each in self.rounds for fix in each.fixes]

    def origin(self, place: Place) -> Place:
        """The place in the user's text of the op that the op at `place` is, or came from."""
        return self._origins.get(place, place)

    def function_at(self, place: Place) -> Operation:
        """The function of the user's module that holds `place`, which is in the user's text."""
        after = bisect_right(self._functions, place.offset, lo=1, key=lambda op: op.place.offset)
        return self._functions[after - 1]

    def run(self) -> list[Unrepaired]:
        """Returns what is left."""
        while self._round():
            pass
        spent = [f"the search ends after {limits.REPAIR_ROUNDS} rounds"] if self._is_spent() else []
        return [
            Unrepaired(finding, self.origin(finding.place), (*reasons, *spent))
            for finding, reasons in self._reasons.items()
            if finding.kind != "note"
        ]

    def _is_spent(self) -> bool:
        return len(self.rounds) >= limits.REPAIR_ROUNDS

    def open_findings(self) -> list[Finding]:
        """Those that stand between the kernel and `converts`."""
        report = self.report
        return [f for f in report.findings if f.verdict(report.backend) not in SOUND_VERDICTS]

    def _without_matrix_work(self, at: dict[Place, Operation]) -> set[Finding]:
        """The blockers that only chains on 1-D vectors have."""
        chains, holds_work = self.report.chains, self.request.target.holds_matrix_work
        idle = [chain for chain in chains if not holds_work([at[root] for root in chain.roots])]
        wanted = (
            {f for chain in chains if chain not in idle for f in chain.findings} if idle else ()
        )
        return {f for chain in idle for f in chain.findings if f.kind == "blocker"}.difference(
            wanted
        )

    def is_asked_for(self, finding: Finding) -> bool:
        place = self.origin(finding.place)
        is_spared = bool(self.spared) and self.function_at(place) in self.spared
        return self.request.offset in (None, place.offset) and not is_spared

    def _advice(self) -> list[Finding]:
        """The notes to answer. A repair can leave a plain copy of a tile behind."""
        report, wanted = self.report, self.request.target.repaired_notes
        leftovers = (note for note in report.notes if note.code == "needs-vector-passes")
        own = (f for f in report.findings if f.kind == "note" and f.code in wanted)
        return [*own, *(leftovers if self.rounds else ())]

    def _round(self) -> bool:
        """Apply the repairs of the cheapest tier that has any. False if there is none."""
        edit = Editor(clone(self.module.root))
        at = _by_place(edit.root)
        findings = (*self.open_findings(), *self._advice())
        self._reasons = {f: [] for f in findings if self.is_asked_for(f)}
        idle = self._without_matrix_work(at) & self._reasons.keys()
        for finding in idle:
            self._reasons[finding].append("arithmetic on 1-D vectors has no matrix form")
        if self._is_spent():
            return False
        places = (member.place for chain in self.report.chains for member in chain.slice)
        chained = {at[place] for place in places if place in at}
        site = Site(self.request, edit, {}, chained, self._slots, self.remarks)
        sited = [(f, at[f.place]) for f in self._reasons if f.place in at and f not in idle]
        # An op in a `vector.mask` can be repaired only once the mask is out of the way.
        sited = [(f, op if f.kind == "note" else mask_around(op) or op) for f, op in sited]
        for finding, op in sited:
            site.codes.setdefault(op, []).append(finding.code)
        repairs = [kind(site) for kind in self.request.target.repairs()]
        for tier in Tier:
            due = [repair for repair in repairs if repair.tier is tier]
            choices = [c for finding, op in sited for c in self._choose(finding, op, due)]
            # What the user has vouched for is a round of its own, so that the rest can be checked.
            choices = [choice for choice in choices if choice.assumes] or choices
            refusals = len(self._refused)
            if choices and self._apply(choices, site):
                return True
            if len(self._refused) > refusals:
                return True  # start afresh, without what was refused
        return False

    def _choose(
        self, finding: Finding, op: Operation, repairs: list[AnyRepair]
    ) -> Iterator[_Choice]:
        """The first of `repairs` that may be applied for `finding`, if any."""
        reasons = self._reasons[finding]
        codes = {finding.code, *(["mask-region-broken"] if op.is_a(MASK) else [])}
        for repair in (each for each in repairs if codes.intersection(each.answers)):
            name, key = repair.name, (repair.name, self.origin(op.place))
            if isinstance(plan := repair.match(op), NotRepaired):
                if plan.reason:
                    reasons.append(f"{name}: {plan.reason}")
            elif key in self._refused:
                reasons.append(f"{name}: {self._refused[key]}")
            elif self._tried[key] >= _ROUNDS_AT_ONE_OP:
                reasons.append(f"{name}: it was applied {_ROUNDS_AT_ONE_OP} times to no avail")
            elif self.request.only and name not in self.request.only:
                reasons.append(f"{name}: it would apply, but --only leaves it out")
            elif (condition := repair.condition(op, plan)) and not repair.is_allowed(op):
                offer = Offer(*key, repair.rule().summary, condition, repair.argument)
                self.offers.setdefault(key, offer)
                reasons.append(f"{name}: it waits for --allow {name}")
            else:
                yield _Choice(repair, op, finding.code, bool(condition))
                return

    def _apply(self, choices: list[_Choice], site: Site) -> bool:
        edit, applied = site.edit, []
        touched: set[Operation] = set()
        original = self._assuming(choices, edit) if choices[0].assumes else self.module
        # Later ops first: the code for one of those often takes in the ops before it.
        for repair, op, code, assumes in sorted(choices, key=lambda c: -c.op.place.offset):
            if op in touched or edit.root not in op.ancestors():
                continue
            plan: Any = repair.match(op)
            if (
                isinstance(plan, NotRepaired)
                or bool(condition := repair.condition(op, plan)) != assumes
            ):
                continue
            key, site.spent, before = (repair.name, self.origin(op.place)), [], set(site.slots)
            change = edit.begin(repair.rule(), op)
            try:
                repair.rewrite(op, plan)
            except RefusedError as refusal:
                edit.abandon()
                site.slots &= before
                self._refused[key] = str(refusal)
                continue
            edit.sweep()
            touched.add(op)
            applied.append((*key, code, change.rule.summary, Cost.total(site.spent), condition))
        if not applied:
            return False
        self._tried.update({(name, place) for name, place, *_ in applied})
        try:
            after = self._reparsed(edit.root)
        except IrkitError as error:  # no fault of the user's text, so no error of theirs
            reason = f"its result would not verify: {error.message}"
            self._refused.update({(name, place): reason for name, place, *_ in applied})
            return False
        history = EditHistory(edit.root, edit.changes)
        fixes = [
            Fix(name, code, place, summary, cost, condition, Step(history, number))
            for number, (name, place, code, summary, cost, condition) in enumerate(applied, 1)
        ]
        self.rounds.append(Round(original, after, fixes))
        self.module, self.report = after, self.explain(after)
        return True

    def _assuming(self, choices: list[_Choice], edit: Editor) -> Module:
        """The kernel so far, with the conditions of `choices` written into it."""
        edit.begin(choices[0].repair.rule(), choices[0].op)
        for repair, op, *_ in choices:
            with edit.at(op):
                repair.assume(op, repair.match(op))
        text = print_root(edit.root)
        edit.abandon()
        return Module.parse(Source(text, self._name))

    def _reparsed(self, root: Operation) -> Module:
        """New ops share the places of old ones until the text is read again."""
        module = Module.parse(Source(print_root(root), self._name))
        pairs = zip(module.root.walk(), root.walk(), strict=True)
        self._origins = {new.place: self.origin(old.place) for new, old in pairs}
        return module


def _by_place(root: Operation) -> dict[Place, Operation]:
    """A terminator that the text leaves out may share the place of its parent."""
    return {op.place: op for op in reversed([*root.walk()])}
