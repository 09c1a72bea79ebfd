"""Why each pattern that knows an op is no candidate there."""

from collections.abc import Iterator

from irkit.diagnostics.findings import Finding, Reason
from irkit.diagnostics.words import on_lines
from irkit.ir.core import Operation
from irkit.rewrite.stages import Proposal, Stage, offers_of
from irkit.session.choices import Declined
from irkit.session.plan import Plan


def why_not(plan: Plan, position: int, op: Operation) -> list[Declined]:
    applicable = {c.pattern for c in plan.candidates(position) if c.operation is op}
    answers: dict[str, list[Declined]] = {}
    opened = [stage for _, stage in plan.open_stages(position)]
    for stage in (*opened, *plan.stages):  # where two stages have a pattern, the open one speaks
        for name, found in _answers(plan, stage, position, op):
            if name not in applicable:
                answers.setdefault(name, found)
    if answers or applicable:
        return [declined for found in answers.values() for declined in found]
    own = [_of_finding("", op, finding) for finding in _stoppers(plan, op)]
    message = f"no pattern of target {plan.trace.target} starts at `{op.name}`"
    return own or [Declined("", op.name, op.place.line, None, message)]


def _answers(
    plan: Plan, stage: Stage, position: int, op: Operation
) -> Iterator[tuple[str, list[Declined]]]:
    own = plan.own.get(op.name, []) if stage.takes_any_edit else []
    is_open = stage.start <= position <= stage.end
    offers: list[Proposal] = []
    if stage.takes_any_edit:
        offers = list(offers_of([*stage.patterns.get(op.name, ()), *own], op, stage.edit))
    elif is_open and stage.covers(op) and op not in stage.stepped(stage.start, position):
        offers = list(stage.offers(op))
    reasons = {rule.name: outcome for rule, outcome in offers if isinstance(outcome, Reason)}
    waits = not stage.takes_any_edit and op in stage.stepped(max(position, stage.start), stage.end)
    waits = waits and op not in stage.ready(position)
    for name in (pattern.rule.name for pattern in (*stage.patterns.get(op.name, ()), *own)):
        if name in reasons and not waits:
            code, message, help = reasons[name].code, reasons[name].message, reasons[name].help
            found = [Declined(name, op.name, op.place.line, code.name, message, help or code.help)]
        elif stage.takes_any_edit or stage.covers(op) or not (found := _left_out(plan, name, op)):
            found = [Declined(name, op.name, op.place.line, None, _timing(stage, position, op))]
        yield name, found


def _timing(stage: Stage, position: int, op: Operation) -> str:
    if not stage.takes_any_edit and op in stage.stepped(stage.start, max(position, stage.start)):
        return "this op has had its step already"
    if not stage.takes_any_edit and not stage.covers(op):
        return f"phase {stage.phase} does not visit this op: it is in no chain that converts"
    if position < stage.start:
        return f"it belongs to phase {stage.phase}, which has not begun"
    if position >= stage.end:
        return f"it belongs to phase {stage.phase}, which is over"
    if stage.takes_any_edit:
        return f"phase {stage.phase} does not get to this op now"
    return "it waits for the ops that lead to this one to convert"


def _stoppers(plan: Plan, op: Operation) -> list[Finding]:
    findings = (f for f in plan.report.findings if f.kind in ("blocker", "failure"))
    return [finding for finding in findings if finding.place == op.place and not finding.ahead]


def _of_finding(pattern: str, op: Operation, finding: Finding) -> Declined:
    return Declined(pattern, op.name, op.place.line, finding.code, finding.message, finding.help)


def _left_out(plan: Plan, pattern: str, op: Operation) -> list[Declined]:
    """The findings that keep the conversion away from `op`: its own, or those of its chain."""
    if own := _stoppers(plan, op):
        return [_of_finding(pattern, op, finding) for finding in own]
    chains = (c for c in plan.report.chains if any(m.place == op.place for m in c.slice))
    chain = next(chains, None)
    causes = [f for f in chain.findings if f.kind == "blocker" and not f.ahead] if chain else []
    if not causes and chain and plan.report.error:
        causes = [plan.report.error]
    if not causes:
        return []
    where = on_lines(cause.line for cause in causes)
    message = f"nothing is wrong with this op, but it is held back by {where}"
    return [Declined(pattern, op.name, op.place.line, causes[0].code, message, causes[0].help)]
