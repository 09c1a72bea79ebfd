"""What `irkit.fix` did, as HTML."""

from irkit.drawing import theme
from irkit.drawing.markup import SMALL, card, entry, escape, fold, heading, more, prose, tag
from irkit.render.html import badge
from irkit.render.listing import diff_listing
from irkit.render.repairs import headline, notes_of, why_left
from irkit.render.summary import sentence
from irkit.repair.records import Fix, Repaired, Unrepaired
from irkit.targets.common.target import label_of

_MOST = 60
_OPEN_DIFFS = 3


def _row(title: str, colour: str, line: int, code: str, body: str) -> str:
    left = (
        tag("b", escape(title), f"color:{colour}")
        + tag("div", f"line {line}", SMALL)
        + tag("div", escape(code), theme.MONO)
    )
    return entry(left, body, 190)


def _labelled(label: str, text: str) -> str:
    return tag("div", f"<b>{label.title()}</b> {prose(text)}", "margin-top:4px")


def _fix(fix: Fix, is_open: bool) -> str:
    body = tag("b", prose(fix.summary)) + _labelled("cost", str(fix.cost))
    body += _labelled("allowed", sentence(fix.condition)) if fix.condition else ""
    diff = diff_listing(fix.diff)
    body += tag("div", diff, "margin-top:6px") if is_open else fold("The change", diff)
    return _row(fix.name, theme.BLUE, fix.line, fix.code, body)


def _left(left: Unrepaired) -> str:
    body = tag("b", prose(sentence(left.finding.message)))
    body += "".join(_labelled("why", reason) for reason in why_left(left))
    return _row("Not repaired", theme.ORANGE, left.place.line, left.finding.code, body)


def repaired_body(repaired: Repaired) -> str:
    fixes, left = repaired.fixes, repaired.unrepaired
    return "".join(
        (
            heading(*headline(repaired)),
            *(_labelled(*note) for note in notes_of(repaired)),
            *map(_left, left[:_MOST]),
            more(len(left), _MOST, "finding", ".unrepaired"),
            *(_fix(fix, len(fixes) <= _OPEN_DIFFS) for fix in fixes[:_MOST]),
            more(len(fixes), _MOST, "repair", ".to_frame()"),
        )
    )


def repaired_html(repaired: Repaired) -> str:
    name = label_of(repaired.original.source)
    return card(name, badge(repaired.verdict, repaired.target), repaired_body(repaired))
