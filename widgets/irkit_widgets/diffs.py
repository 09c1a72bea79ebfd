"""A unified diff as rows, with the words that differ marked."""

from __future__ import annotations

import re
from difflib import SequenceMatcher
from itertools import groupby, product

from irkit.render.listing import MOST_LINES, cut_short, shortened
from irkit_widgets import messages

_WORD = re.compile(r"[%@#!]?[\w.$#]+|\s+|.")
_MOST_PAIRS = 400
_ALIKE = 0.5

Parts = list[tuple[str, bool]]  # stretches of a line, each with whether it differs


def _marked(old: list[str], new: list[str]) -> tuple[Parts, Parts]:
    codes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return (
        [("".join(old[a:b]), tag != "equal") for tag, a, b, _, _ in codes if b > a],
        [("".join(new[a:b]), tag != "equal") for tag, _, _, a, b in codes if b > a],
    )


def _mark_words(rows: list[messages.DiffRow]) -> None:
    """Sets each removed line against the added line that is most like it."""
    words = [_WORD.findall(row["parts"][0][0]) for row in rows]
    sets = [{word for word in each if len(word.strip()) > 1} for each in words]
    removed, added = ([n for n, row in enumerate(rows) if row["sign"] == sign] for sign in "-+")
    few = len(removed) * len(added) <= _MOST_PAIRS
    pairs = product(removed, added) if few else zip(removed, added, strict=False)
    scored = [
        (2 * len(sets[a] & sets[b]) / (len(sets[a]) + len(sets[b]) or 1), a, b) for a, b in pairs
    ]
    paired: set[int] = set()
    for score, a, b in sorted(scored, key=lambda each: -each[0]):
        if score >= _ALIKE and paired.isdisjoint((a, b)):
            paired |= {a, b}
            rows[a]["parts"], rows[b]["parts"] = _marked(words[a], words[b])


def diff_view(diff: str) -> messages.DiffView:
    lines = diff.split("\n") if diff else []
    shown = lines[:MOST_LINES]
    texts = [line[1:] for line in shown if line[0] != "@" and line[1:].strip()]
    indent = min((len(text) - len(text.lstrip()) for text in texts), default=0)
    rows: list[messages.DiffRow] = []
    for line in shown[1:]:
        text = "" if line[0] == "@" else cut_short(line[1 + indent :])
        rows.append(
            {"sign": line[0], "parts": [(shortened(text) if line[0] == " " else text, False)]}
        )
    for changed, run in groupby(rows, lambda row: row["sign"] in "+-"):
        if changed:
            _mark_words(list(run))
    signs = [line[0] for line in lines]
    return {
        "rows": rows,
        "removed": signs.count("-"),
        "added": signs.count("+"),
        "cut": len(lines) - len(shown),
    }
