"""A check as text and as HTML."""

from collections.abc import Iterator

from click import style

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.words import commas, count, listed
from irkit.drawing import theme
from irkit.drawing.markup import (
    SMALL,
    caption,
    card,
    escape,
    fold,
    heading,
    image,
    pill,
    prose,
    tag,
)
from irkit.execute.records import Check, Difference, Output
from irkit.render.summary import sentence

_NOT_PROOF = "This is testing, not proof: other inputs may still differ."
_QUOTE = (
    f"{theme.MONO};color:{theme.INK};background-color:{theme.SHADE};"
    "margin:8px 0;padding:6px 8px;overflow:auto;white-space:pre"
)
_HEADLINES = {
    "value": "The two compute different values",
    "out-of-bounds": "A new access is out of bounds",
    "race": "There is a new race on workgroup memory",
    "undefined": "The changed module is undefined where the original is not",
}
_LOOKS = {
    "equal": ("✓ equal", "green", theme.BLUE, theme.BLUE_WASH),
    "differs": ("! differs", "magenta", theme.PAPER, theme.ORANGE),
    "unchecked": ("? could not be checked", "yellow", theme.INK, theme.SHADE),
}


def _title(check: Check) -> str:
    return f"{check.source} against {check.compared_with}"


def check_headline(check: Check) -> str:
    if check.difference:
        return _HEADLINES[check.difference.kind]
    counted = [trial for trial in check.trials if trial.outcome != "skipped"]
    return (
        "Could not be checked"
        if check.obstacle
        else f"No difference on {count(len(counted), 'input')}"
    )


def coverage(check: Check) -> str:
    counted = [trial for trial in check.trials if trial.outcome != "skipped"]
    close = sum(trial.outcome == "close" for trial in counted)
    vscales = sorted({trial.vscale for trial in counted})
    text = f"Ran {listed(dict.fromkeys(f'@{trial.function}' for trial in counted))}"
    text += f" at vscale {listed(vscales)}. " if vscales != [1] else ". "
    text += (
        f"On {count(close, 'input')} a sum was rounded differently. "
        if close
        else "All that was compared agrees exactly. "
    )
    if skipped := len(check.trials) - len(counted):
        text += f"The original has no result on {count(skipped, 'other input')}. "
    return text + _NOT_PROOF


def facts_of(check: Check) -> dict[str, str]:
    difference = check.difference
    if difference is None:
        topics = {"covered": check.covered, "not covered": check.not_covered}
        return {name: "; ".join(each) for name, each in topics.items() if each and check.equal}
    scaled = [f"vscale {difference.vscale}"] if len({t.vscale for t in check.trials}) > 1 else []
    inputs = commas(filter(None, [*scaled, difference.summary]))
    data = f"@{difference.function} on seeded data ({difference.data})"
    facts = {"input": f"{data}, with {inputs}" if inputs else data}
    if step := difference.step:
        facts["first wrong step"] = (
            f"{step.number}, {step.pattern}, on the {step.op} of line {step.line}"
        )
    return facts


def _fault(check: Check) -> IrkitError | None:
    """Whatever has a place to show."""
    difference = check.difference
    if difference and difference.place:
        return IrkitError(difference.message, difference.place, difference.help)
    return None if difference else check.obstacle


def _focus(output: Output, difference: Difference | None) -> tuple[int, ...]:
    return difference.index or () if difference else (0,) * output.before.ndim


def _part_drawn(output: Output, difference: Difference | None) -> str:
    from irkit.render.heat import window_text

    return f"{output.name}{window_text(output.before.shape, _focus(output, difference))}"


def _wrong_map(output: Output, difference: Difference) -> Iterator[str]:
    from irkit.render.heat import window_around

    part = output.wrong[window_around(output.wrong.shape, _focus(output, difference))]
    yield f"  wrong elements of {printable(_part_drawn(output, difference))}, as X:"
    for row in part.reshape(-1, part.shape[-1]):
        yield "    " + " ".join("X" if wrong else "." for wrong in row)


def check_text(check: Check) -> str:
    label, colour = _LOOKS[check.verdict][:2]
    difference = check.difference
    lines = [f"{printable(_title(check))}: {style(label[2:], fg=colour, bold=True)}"]
    if check.verdict != "unchecked":
        lines.append(style(f"{check_headline(check)}.", bold=True))
    if fault := _fault(check):
        lines.append(str(fault).removeprefix("error: "))
    else:
        lines.append(printable(difference.message if difference else coverage(check)))
    facts = [*facts_of(check).items(), *(("note", note) for note in check.notes)]
    lines += [f"  = {name}: {printable(text)}" for name, text in facts]
    if difference and difference.output and difference.index:
        lines += _wrong_map(difference.output, difference)
    return "\n".join(lines)


def _picture(output: Output, difference: Difference | None) -> str:
    from irkit.render.heat import heat_maps

    if not output.before.size:
        return ""
    arrays = {"before": output.before, "after": output.after}
    canvas = heat_maps(arrays, difference.index, output.wrong) if difference else heat_maps(arrays)
    aside = "the first wrong element is outlined" if difference else "on the first input"
    title = f"Heat maps of {output.name}"
    return caption(_part_drawn(output, difference), aside) + image(canvas.svg(title), title)


def check_html(check: Check) -> str:
    from irkit.render.listing import diff_listing

    label, _, ink, wash = _LOOKS[check.verdict]
    difference, fault = check.difference, _fault(check)
    inner = heading(
        check_headline(check), sentence(check.reason) if check.reason else coverage(check)
    )
    if fault and fault.place:
        quote = str(IrkitError("", fault.place)).splitlines()[1:]
        inner += tag(
            "pre",
            "\n".join(map(escape, quote)),
            _QUOTE,
        )
    facts = [*([("help", fault.help)] if fault and fault.help else []), *facts_of(check).items()]
    for name, text in (*facts, *(("note", note) for note in check.notes)):
        inner += tag(
            "div", tag("b", f"{name.capitalize()}: ", SMALL) + prose(text), "margin-top:4px"
        )
    if output := difference.output if difference else check.sample if check.equal else None:
        inner += _picture(output, difference)
    if difference and difference.step:
        inner += fold(
            f"What step {difference.step.number} changes", diff_listing(difference.step.diff)
        )
    return card(_title(check), pill(label, ink, wash), inner)
