"""What `irkit.fix` did, in words and for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from click import style

from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.findings import SOUND_VERDICTS
from irkit.diagnostics.words import count, on_lines
from irkit.render.text import diff_text, loud
from irkit.repair.records import Fix, Repaired, Unrepaired
from irkit.targets.common.target import label_of


def headline(repaired: Repaired) -> tuple[str, str]:
    done, left = count(len(repaired.fixes), "repair"), count(len(repaired.unrepaired), "finding")
    before, after = repaired.verdict_before, repaired.verdict
    turn = (
        f"The verdict is still `{after}`." if before == after else f"`{before}` is now `{after}`."
    )
    if not repaired.fixes and repaired.repaired:
        return "Nothing to repair", f"The verdict is `{after}`, and the kernel is unchanged."
    if not repaired.fixes:
        return "Not repaired", f"{left} left, and the kernel is unchanged."
    cost = f"That costs {repaired.cost}." if any(repaired.cost) else "That needs no scratch memory."
    if repaired.repaired:
        return "Repaired", f"{done}: {turn[:1].lower()}{turn[1:]} {cost}"
    return "Partly repaired", f"{done}, and {left} left. {turn} {cost}"


def title_of(fix: Fix) -> str:
    return f"{fix.name} on line {fix.line}, for {fix.code}"


def left_title(left: Unrepaired) -> str:
    return f"{left.finding.code} on line {left.place.line}"


def why_left(left: Unrepaired) -> list[str]:
    return list(dict.fromkeys(left.reasons)) or [f"no repair answers it. {left.finding.help}"]


def notes_of(repaired: Repaired) -> Iterator[tuple[str, str]]:
    """Labelled sentences: the check, assumptions, and the repairs that wait for consent."""
    if repaired.check_message:
        yield "check", repaired.check_message
    yield from (("note", remark) for remark in repaired.remarks)
    offers = sorted(repaired.offers, key=lambda offer: offer.name)
    for name, group in groupby(offers, lambda offer: offer.name):
        own = list(group)
        conditions = "; ".join(list(dict.fromkeys(offer.condition for offer in own))[:3])
        flag = f"--allow {name}=N" if own[0].argument else f"--allow {name}"
        where = on_lines(offer.place.line for offer in own)
        yield "offer", f"`{flag}` on {where}, if you accept that {conditions}. {own[0].summary}"


def _item(label: str, text: str) -> str:
    return f"  = {style(label, bold=True)}: {printable(text)}"


def repaired_parts(repaired: Repaired, diffs: bool = True) -> Iterator[str]:
    """The answer, then what is left, then each repair."""
    yield _summary(repaired)
    for left in repaired.unrepaired:
        title = f"{loud('not repaired', 'blocked')}: {left_title(left)}"
        reasons = (_item("why", reason) for reason in why_left(left))
        yield "\n".join([f"{title}: {printable(left.finding.message)}", *reasons])
    for number, fix in enumerate(repaired.fixes, 1):
        lines = [style(printable(f"{number}. {title_of(fix)}"), bold=True), fix.summary]
        lines += [_item("cost", str(fix.cost))]
        if fix.condition:
            lines.append(_item("allowed", fix.condition))
        yield "\n".join([*lines, *([diff_text(fix.diff)] if diffs else [])])


def _summary(repaired: Repaired) -> str:
    title, detail = headline(repaired)
    like = "converts" if repaired.repaired or repaired.verdict in SOUND_VERDICTS else "blocked"
    target = f"target {repaired.target}" + (
        f", backend {repaired.backend}" if repaired.backend else ""
    )
    name = printable(label_of(repaired.original.source))
    head = f"{name}: {loud(title.lower(), like)} ({target})"
    return "\n".join([head, detail, *(_item(*note) for note in notes_of(repaired))])
