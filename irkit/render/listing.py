"""Highlighted source, with a slice's lines and findings marked."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, ClassVar

from mlir_pygments import MLIRLexer
from pygments.lexer import inherit
from pygments.token import Comment, Name, Punctuation

from irkit.diagnostics.findings import Finding
from irkit.diagnostics.places import Source
from irkit.diagnostics.words import count
from irkit.drawing import theme
from irkit.drawing.markup import escape, framed, tag
from irkit.render.summary import SYMBOLS, faults_among, ink_of

MOST_LINES = 300
_MOST_MEMBERS = 200
_WHEN_CUT = 25
_LONGEST_LINE = 2000
_SHORT_LINE = 64
_BULKY = re.compile(
    r" \{[^{}%]{12,}\}|(?<=\()[^()]{40,}(?=\))|(?<=iter_args\()[^()]+|(?<=dense<).{24,}(?=> :)"
)


class _Lexer(MLIRLexer):
    """Adds `%x#1`, `%c-1` and the minus of affine maps."""

    tokens: ClassVar[dict[str, Any]] = {
        "root": [
            (r"//.*", Comment),
            (r"%[\w$.-]+(#\d+)?", Name.Variable),
            (r"-(?![>\d])", Punctuation),
            inherit,
        ]
    }


_LEXER = _Lexer(ensurenl=False, stripnl=False)
_STYLES = {
    Name.Namespace: "font-weight:bold",
    Name.Function: "font-weight:bold",
    Name.Variable: f"color:{theme.BLUE}",
    Comment: f"color:{theme.MUTED};font-style:italic",
}


def cut_short(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + "…"


def highlighted(line: str) -> str:
    line = cut_short(line.expandtabs(4))
    runs: list[list[str]] = []
    previous = None
    for kind, text in _LEXER.get_tokens(line):
        style = _STYLES.get(previous if previous is Name.Namespace else kind, "")
        if runs and runs[-1][0] == style:
            runs[-1][1] += text
        else:
            runs.append([style, text])
        previous = kind
    return "".join(
        tag("span", escape(text), style) if style else escape(text) for style, text in runs
    )


def shortened(line: str) -> str:
    """A long line without its attributes and, if need be, its types."""
    if len(line) <= _SHORT_LINE or len(line) > _LONGEST_LINE:
        return line
    line = _BULKY.sub(lambda bulk: " {…}" if bulk[0].startswith(" {") else "…", line)
    if len(line) <= _SHORT_LINE:
        return line
    opens = " {" if line.endswith("{") else ""
    head = re.split(r" : | -> \(", line)[0]
    return line if head == line else f"{head.removesuffix(' {…}')} …{opens}"


def _row(
    number: object, mark: str, inner: str, style: str, title: str = "", ink: str = theme.MUTED
) -> str:
    gutter = tag("span", f"{number:>4} ", f"color:{theme.MUTED}")
    symbol = tag("b", mark, f"color:{ink};display:inline-block;width:16px")
    # A line that is still too long wraps under its own start.
    layout = "white-space:pre-wrap;line-height:19px;padding:0 8px 0 100px;text-indent:-100px"
    layout += ";min-width:300px"  # on a narrow screen it scrolls instead
    return tag(
        "div",
        tag("span", gutter + symbol, "display:inline-block;text-indent:0") + inner,
        f"{theme.MONO};{layout};{style}",
        title=title,
    )


def _bar(colour: str) -> str:
    return f"border-left:3px solid {colour}"


def _visible(source: Source, members: Collection[int], marked: Collection[int]) -> list[int]:
    """The marked and member lines, and between them those that open or close a region."""
    if len(members) > _MOST_MEMBERS:
        centre = min(marked or members)
        nearest = sorted(members, key=lambda line: abs(line - centre))[:_WHEN_CUT]
        return sorted({*sorted(marked)[:_MOST_MEMBERS], *nearest})
    if not members:
        return sorted(marked)
    lines = {*members, *marked}
    first, last = min(lines), max(lines)
    between = range(first, last) if last - first < 10 * MOST_LINES else range(0)
    texts = {line: source.line_text(line).strip() for line in between}
    lines |= {line for line, text in texts.items() if text.endswith("{") or text.startswith("}")}
    return sorted(lines | {line for line in between if {line - 1, line + 1} <= lines})


def listing(
    source: Source, members: Collection[int], findings: Sequence[Finding], full: bool
) -> str:
    marked = defaultdict(list)
    for finding in findings:
        marked[finding.line].append(finding)
    return framed("".join(_rows(source, members, marked, full)))


def _rows(
    source: Source, members: Collection[int], marked: dict[int, list[Finding]], full: bool
) -> Iterator[str]:
    related = {place.line for own in marked.values() for each in own for place, _ in each.related}
    lines = _visible(source, members, {*marked, *related})
    texts = [source.line_text(line).expandtabs(4) for line in lines]
    indent = min(len(text) - len(text.lstrip()) for text in texts if text.strip())
    for previous, line, text in zip([lines[0], *lines], lines, texts, strict=False):
        if line > previous + 1:
            skipped = count(line - previous - 1, "line")
            yield _row(
                "⋮",
                "",
                tag("span", skipped, theme.SANS),
                f"color:{theme.MUTED};{_bar(theme.PAPER)}",
            )
        findings = marked.get(line, [])
        shown = text[indent:] if full or findings else shortened(text[indent:])
        style = (
            _bar(theme.BLUE_BAR) if line in members else f"{_bar(theme.PAPER)};color:{theme.MUTED}"
        )
        if faults := faults_among(findings):
            style = f"{_bar(theme.ORANGE_LINE)};background-color:{theme.ORANGE_WASH}"
        elif findings:
            bar = _bar(theme.BLUE_BAR if line in members else theme.MUTED)
            style = f"{bar};background-color:{theme.SHADE}"
        title = text.strip()[:_LONGEST_LINE] if shown != text[indent:] else ""
        mark = SYMBOLS[(faults or findings)[0].kind] if findings else ""
        yield _row(line, mark, highlighted(shown), style, title, ink_of(findings))
        for finding in findings:
            label = tag(
                "span",
                escape(f"{finding.kind}: {finding.label}"),
                f"{theme.SANS};color:{ink_of([finding])};font-weight:bold",
            )
            yield _row("", "", " " * (len(shown) - len(shown.lstrip())) + label, style)


def whole_text(text: str, first_line: int = 1, washes: Mapping[int, str] | None = None) -> str:
    lines = text.splitlines()
    styles = {number: f"background-color:{wash}" for number, wash in (washes or {}).items()}
    rows = [
        _row(number, "", highlighted(line), styles.get(number, ""))
        for number, line in enumerate(lines[:MOST_LINES], first_line)
    ]
    if len(lines) > MOST_LINES:
        rows.append(
            _row("⋮", "", count(len(lines) - MOST_LINES, "more line"), f"color:{theme.MUTED}")
        )
    return framed("".join(rows))


def diff_listing(diff: str) -> str:
    washes = {"+": theme.BLUE_WASH, "-": theme.ORANGE_WASH}
    rows = []
    for number, line in enumerate(diff.split("\n")[:MOST_LINES]):
        if line.startswith("@@"):
            if number:
                rows.append(_row("⋮", "", "", f"color:{theme.MUTED}"))
        else:
            inner = highlighted(line[1:])
            if name := {"+": "ins", "-": "del"}.get(line[:1]):
                inner = tag(name, inner, "text-decoration:none")
            wash = f"background-color:{washes.get(line[:1], theme.PAPER)}"
            rows.append(_row("", line[:1], inner, wash, ink=theme.ORANGE))
    return framed("".join(rows))
