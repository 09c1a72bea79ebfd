"""Records as HTML that survives a notebook's sanitiser: inline styles, no script, no network."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import VERDICTS, Finding
from irkit.diagnostics.words import count, listed, short
from irkit.drawing import theme
from irkit.drawing.markup import (
    SMALL,
    attribute,
    caption,
    card,
    columns,
    entry,
    escape,
    fold,
    framed,
    heading,
    image,
    more,
    pill,
    prose,
    tag,
)
from irkit.render import matmuls, verification
from irkit.render.codes.html import why_fold
from irkit.render.graph import repeats_ops, svg_of
from irkit.render.listing import diff_listing, listing, whole_text
from irkit.render.summary import (
    SYMBOLS,
    as_reported,
    asides_hint,
    findings_to_show,
    headline,
    ink_of,
    path_text,
    sentence,
    split_asides,
)
from irkit.render.text import slice_title, trace_title
from irkit.rewrite.trace import Step, Trace
from irkit.syntax.module import Module
from irkit.targets.common.records import Arrival, Chain, Matmul, Report, Slice, Verification

_OPEN_CHAINS = 2
_MOST_CHAINS = 12
_MOST_FINDINGS = 100
_MOST_STEPS = 300
# A longer slice would push the findings off the screen, so they go above it.
_TALL_SLICE = 30
_BADGES = {
    "blocked": (theme.ORANGE, theme.ORANGE_WASH),
    "miscompiles": (theme.PAPER, theme.ORANGE),
    "fails": (theme.PAPER, theme.INK),
}


def badge(verdict: str, target: str = "") -> str:
    ink, wash = _BADGES.get(verdict, (theme.BLUE, theme.BLUE_WASH))
    aside = tag("span", escape(f"target {target}"), f"{SMALL};margin-right:10px") if target else ""
    return aside + pill(f"{SYMBOLS[verdict]} {verdict}", ink, wash)


def _picture(slice: Slice) -> str:
    return image(svg_of(slice), slice_title(slice))


def legend_of(slice: Slice) -> list[str]:
    entries = {
        "rounded: " + ("root" if slice.direction == "chain" else "start"): True,
        "[A] [B] [C]: role in A·B + C": any(member.role for member in slice),
        **{f"{SYMBOLS[finding.kind]} {finding.kind}": True for finding in slice.findings},
        "thick: path from the root": any(f.short_path.places[1:] for f in slice.findings),
        "dashed: into a loop or region": any(link.inward for link in slice.links),
        "small and grey: an op drawn again, beside its user": repeats_ops(slice),
    }
    return [text for text, used in entries.items() if used]


def _legend(slice: Slice) -> str:
    style = "white-space:nowrap;margin-right:10px"
    shown = (tag("span", escape(text), style) for text in legend_of(slice))
    return tag("div", " ".join(shown), f"{SMALL};max-width:340px")


def _slice_view(slice: Slice) -> str:
    source, lines = slice.members[0].place.source, {member.line for member in slice}
    findings = slice.findings
    kind = "chain" if slice.direction == "chain" else "slice"
    text = caption("Source", f"blue bar: in the {kind}") + listing(
        source, lines, findings, full=False
    )
    text += fold("Full lines", listing(source, lines, findings, full=True))
    graph = caption("Slice", "numbers are lines") + _picture(slice) + _legend(slice)
    return columns(("flex:1 1 440px;margin-right:18px", text), ("flex:0 1 auto", graph))


def _command(title: str, command: str | None) -> str:
    style = f"{theme.MONO};padding:3px 8px;white-space:pre-wrap;overflow-wrap:anywhere"
    return caption(title) + framed(tag("div", escape(command), style)) if command else ""


def _finding(finding: Finding, since: Arrival | None) -> str:
    colour = ink_of([finding])
    left = (
        tag("b", f"{SYMBOLS[finding.kind]} {finding.kind.title()}", f"color:{colour}")
        + tag("div", f"line {finding.line}:{finding.column}", SMALL)
        + tag("div", escape(finding.code), theme.MONO)
        + (tag("div", "lies ahead", SMALL) if finding.ahead else "")
    )
    asides = [f"Line {place.line}: {label}" for place, label in finding.related]
    if origin := finding.origin:
        asides.append(f"In your source: {origin}")
    if finding.short_path.places[1:]:
        asides.append(f"Path from the root: {path_text(finding)}")
    if since:
        asides.append(f"Since {since.text}")
    right = (
        tag("b", prose(sentence(finding.message)))
        + "".join(tag("div", escape(aside), SMALL) for aside in asides)
        + tag("div", f"<b>Help</b> {prose(finding.help)}", "margin-top:4px")
    )
    right += _command("See it then" if finding.ahead else "See it", finding.command)
    right += why_fold(finding.code)
    return entry(left, right, 170)


def _findings(
    findings: Sequence[Finding],
    in_full: bool = True,
    since: Mapping[Finding, Arrival] | None = None,
) -> str:
    full, asides = split_asides(findings[:_MOST_FINDINGS], in_full)
    parts = [_finding(finding, since.get(finding) if since else None) for finding in full]
    for backend in dict.fromkeys(finding.backend for finding in asides):
        own = [finding for finding in asides if finding.backend == backend]
        labels = listed((f"line {finding.line}, {finding.label}" for finding in own), most=3)
        summary = f"If you go on to {backend}: {labels.replace('`', '')}"
        parts.append(fold(summary, tag("div", prose(asides_hint(own)), SMALL) + _findings(own)))
    return "".join(parts) + more(len(findings), _MOST_FINDINGS, "finding", ".to_frame()")


def chain_title(chain: Chain) -> str:
    root = chain.roots[0]
    function = f" in @{chain.function}" if chain.function else ""
    verdict = f"{SYMBOLS[chain.verdict]} {chain.verdict}"
    return f"{verdict}: the chain of {short(root.op)} {root.line}{function}"


def distinct_chains(chains: Sequence[Chain]) -> list[Chain]:
    """The worst chains first, without those that an earlier one with their verdict holds whole."""
    kept: list[Chain] = []
    drawn: set[object] = set()
    for chain in sorted(chains, key=lambda chain: -VERDICTS.index(chain.verdict)):
        if (chain.verdict, chain.roots[0]) not in drawn:
            kept.append(chain)
            if len(kept) <= _MOST_CHAINS:
                drawn.update((chain.verdict, member.place) for member in chain.slice if member.root)
    return kept


def _chain_views(report: Report, chains: Sequence[Chain], findings: Sequence[Finding]) -> str:
    """The first chains in full, and the lines of the findings that lie outside them."""
    parts = []
    slices = {chain: as_reported(chain.slice, report) for chain in chains[:_OPEN_CHAINS]}
    for chain, slice in slices.items():
        if len(chains) > 1:
            parts.append(tag("div", escape(chain_title(chain)), "font-weight:bold;margin-top:14px"))
        parts.append(_slice_view(slice))
    drawn = {finding for slice in slices.values() for finding in slice.findings}
    if others := [finding for finding in findings if finding not in drawn][:_MOST_FINDINGS]:
        parts += [
            caption("Elsewhere" if chains else "Source"),
            listing(report.input, (), others, False),
        ]
    return "".join(parts)


def _verification(opinion: Verification | None) -> str:
    if opinion is None:
        return ""
    symbol, ink, wash = {
        True: ("✓", theme.BLUE, theme.BLUE_WASH),
        False: ("≠", theme.ORANGE, theme.ORANGE_WASH),
        None: ("?", theme.INK, theme.SHADE),
    }[opinion.agrees]
    title = tag("b", escape(f"{symbol} {verification.title_of(opinion)}."), f"color:{ink}")
    items = "".join(
        tag("div", f"<b>{label.title()}:</b> {prose(text)}", "font-size:12.5px;margin-top:3px")
        for label, text in verification.items_of(opinion)
    )
    box = f"background-color:{wash};border-radius:6px;padding:8px 12px;margin-top:10px"
    inner = f"{title} {prose(verification.detail_of(opinion))}{items}"
    return tag("div", inner, f"{box};overflow-wrap:anywhere")


def _matmul(matmul: Matmul, report: Report) -> str:
    like, target = matmuls.LOOKS_LIKE[matmul.fate], report.target
    is_faulty = report.verdict in matmuls.FAULTY
    plain = (theme.INK, theme.SHADE) if is_faulty else (theme.BLUE, theme.BLUE_WASH)
    ink, wash = _BADGES.get(like, plain)
    way = " → ".join(
        tag("b", name, f"color:{ink}") if stage == matmul.stage else name
        for stage in matmuls.way_of(matmul, target)
        for name in [matmuls.STAGE_NAMES[stage]]
    )
    about = escape(": ".join(filter(None, [matmuls.where(matmul), matmuls.description(matmul)])))
    ending = tag("div", escape(sentence(matmul.ending.text)), SMALL) if matmul.ending else ""
    fate = pill(f"{matmuls.symbol_of(matmul, report)} {matmul.fate}".strip(), ink, wash)
    return entry(fate, about + tag("div", way, SMALL) + ending, 170)


def _matmuls(report: Report) -> str:
    shown = (_matmul(each, report) for each in matmuls.worst_first(report)[:_MOST_CHAINS])
    return "".join(shown) + more(len(report.matmuls), _MOST_CHAINS, "matmul", ".matmuls")


def report_html(report: Report) -> str:
    chains, findings = distinct_chains(report.chains), findings_to_show(report)
    marked = split_asides(report.findings if chains else findings, bool(report.backend))[0]
    body = [
        _chain_views(report, chains, marked),
        _findings(findings, bool(report.backend or report.shows_notes), report.since),
    ]
    if sum(len(chain.slice) for chain in chains[:_OPEN_CHAINS]) > _TALL_SLICE:
        body.reverse()
    taken = tag("div", escape(report.past.taken), SMALL) if report.past else ""
    parts = [
        taken,
        heading(*headline(report)),
        _matmuls(report),
        _command("Build it", report.command),
        _verification(report.verification),
        *body,
    ]
    for chain in chains[_OPEN_CHAINS:_MOST_CHAINS]:
        parts.append(fold(chain_title(chain), _slice_view(as_reported(chain.slice, report))))
    parts.append(more(len(chains), _MOST_CHAINS, "chain", ".chains"))
    functions = {chain.function for chain in report.chains}
    name = f"@{functions.pop()} in " if len(functions) == 1 and "" not in functions else ""
    return card(name + report.source, badge(report.verdict, report.target), "".join(parts))


def chain_html(chain: Chain) -> str:
    inner = heading(slice_title(chain.slice)) + _slice_view(chain.slice) + _findings(chain.findings)
    return card(chain.roots[0].source.name, badge(chain.verdict), inner)


def slice_html(slice: Slice) -> str:
    return card(
        slice.members[0].place.source.name, "", heading(slice_title(slice)) + _slice_view(slice)
    )


def module_html(module: Module) -> str:
    return card(module.source.name, "", whole_text(str(module), module.source.first_line))


def _step(step: Step) -> str:
    mirrors = f" In LLVM: {step.mirrors}." if step.mirrors not in ("", step.pattern) else ""
    title = tag("b", escape(f"{step.number}. {step.pattern}")) + tag(
        "span", escape(f" on {step.op}, line {step.line}"), SMALL
    )
    about = tag(
        "div", prose(step.summary) + tag("span", escape(mirrors), SMALL), "margin-bottom:4px"
    )
    return tag(
        "div", title + about + (diff_listing(step.diff) if step.diff else ""), "margin:10px 0"
    )


def step_html(step: Step) -> str:
    return card(step.place.source.name, tag("span", escape(step.phase), SMALL), _step(step))


def trace_html(trace: Trace) -> str:
    hint = (
        "Open a phase to see each rewrite as a diff."
        if trace.steps
        else "The pass changes nothing."
    )
    parts = [heading(trace_title(trace), hint)]
    for phase, steps in groupby(trace.steps[:_MOST_STEPS], lambda step: step.phase):
        views = list(map(_step, steps))
        parts.append(fold(f"{phase}: {count(len(views), 'step')}", "".join(views)))
    parts.append(more(len(trace.steps), _MOST_STEPS, "step", ".steps"))
    parts.append(_findings(trace.findings, in_full=False))
    if trace.steps and not trace.error:
        parts += [caption("Result"), whole_text(str(trace.result))]
    return card(trace.source, badge(trace.verdict, trace.target), "".join(parts))


def error_html(error: IrkitError) -> str:
    lines = "\n".join(map(escape, str(error).splitlines()))
    return card("bad input", "", tag("div", lines, f"{theme.MONO};white-space:pre;overflow:auto"))


def page(cards: Iterable[str], title: str = "") -> str:
    dark = f"body{{background-color:#0e1114!important}}.irkit-card{{{theme.DARKENED}}}"
    return (
        '<!doctype html>\n<html lang="en"><meta charset="utf-8">'
        '<meta name="viewport" content="width=device-width">'
        f"<title>{attribute(f'{title} · irkit' if title else 'irkit')}</title>\n"
        f"<style>@media (prefers-color-scheme:dark){{{dark}}}</style>\n"
        '<body style="background-color:#f5f6f7;max-width:1100px;margin:14px auto">\n'
        + "\n".join(cards)
        + "\n</body></html>\n"
    )
