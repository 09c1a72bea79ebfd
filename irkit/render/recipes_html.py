"""A recipe as a timeline: each step with its reason and diff, down to the marked assembly."""

from collections.abc import Iterable, Sequence

from irkit.diagnostics.words import count
from irkit.drawing import theme
from irkit.drawing.markup import (
    SMALL,
    caption,
    card,
    entry,
    escape,
    fold,
    framed,
    heading,
    more,
    pill,
    prose,
    tag,
)
from irkit.recipes.folder import BUILD, KERNEL, SCHEDULE
from irkit.recipes.records import Recipe, RecipeStep
from irkit.render.listing import cut_short, diff_listing, whole_text
from irkit.render.recipes import LIKE, cost_notes, headline, notes_of, stages_text
from irkit.render.summary import SYMBOLS
from irkit.targets.common.target import label_of

_PARTS = {"schedule": f"In {SCHEDULE}", "repair": f"In {BUILD}", "command": f"In {BUILD}"}
_MOST_DIFF_LINES = 120
_MOST_MARKED = 32
_CONTEXT = 3
_CODE = f"{theme.MONO};white-space:pre-wrap;overflow-wrap:anywhere"


def _plain(text: str) -> str:
    lines = (tag("div", escape(cut_short(line)) or " ") for line in text.splitlines())
    return framed(tag("div", "".join(lines), f"{_CODE};padding:4px 10px"))


def _table(rows: Iterable[tuple[str, str]]) -> str:
    cell = "text-align:left;vertical-align:top;padding:1px 14px 1px 0"
    inner = "".join(
        tag(
            "tr",
            tag("td", escape(label.capitalize()), f"{cell};color:{theme.MUTED};white-space:nowrap")
            + tag("td", prose(text), cell),
            f"background-color:{theme.PAPER}",
        )
        for label, text in rows
    )
    return tag("table", inner, "border-collapse:collapse;margin:10px 0 0;font-size:13px")


def _change(step: RecipeStep) -> str:
    if step.diff is None:
        lines = step.after.splitlines()
        shown = _plain("\n".join(lines[:_MOST_DIFF_LINES]))
        rest = more(len(lines), _MOST_DIFF_LINES, "line", ".after")
        return fold(f"The result, {count(len(lines), 'line')}", shown + rest)
    lines = step.diff.splitlines()
    added, removed = (sum(line.startswith(sign) for line in lines) for sign in "+-")
    shown = diff_listing("\n".join(lines[:_MOST_DIFF_LINES]))
    rest = more(len(lines), _MOST_DIFF_LINES, "line", ".diff")
    return fold(f"The change, +{added} -{removed} lines", shown + rest) if lines else ""


def _step(number: int, step: RecipeStep, previous: str) -> str:
    colour = theme.ORANGE if step.kind == "repair" else theme.INK
    left = tag("b", escape(f"{number}. {step.title}"), f"color:{colour}")
    if stages := stages_text(step):
        is_new = stages != previous
        stage = (
            pill(stages, theme.BLUE, theme.BLUE_WASH)
            if is_new
            else tag("span", escape(stages), SMALL)
        )
        left += tag("div", stage, "margin-top:4px" if is_new else "")
    what = "The transform ops" if step.kind == "schedule" else "The command"
    body = tag("div", prose(step.reason)) + fold(what, _plain(step.code)) + _change(step)
    return entry(tag("div", left, "padding-right:12px"), body, 250)


def _timeline(steps: Sequence[RecipeStep]) -> str:
    parts, part, stages = [], "", ""
    for number, step in enumerate(steps, 1):
        if _PARTS[step.kind] != part:
            part = _PARTS[step.kind]
            parts.append(caption(part))
        parts.append(_step(number, step, stages))
        stages = stages_text(step)
    return "".join(parts)


def _assembly(recipe: Recipe) -> str:
    """The matrix instructions, with a few lines around each."""
    lines, marked = recipe.output.splitlines(), recipe.instruction_lines
    around = range(-_CONTEXT, _CONTEXT + 1)
    near = {number + offset for number in marked[:_MOST_MARKED] for offset in around}
    rows: list[str] = []
    for number in sorted(near & set(range(1, len(lines) + 1))):
        if rows and number - 1 not in near:
            rows.append(tag("div", "⋮", f"color:{theme.MUTED};padding:0 30px"))
        text = escape(cut_short(lines[number - 1].expandtabs(4).strip()))
        is_marked = number in marked
        look = f"background-color:{theme.BLUE_WASH}" if is_marked else f"color:{theme.MUTED}"
        gutter = tag("span", f"{number:>5}  ", f"color:{theme.MUTED}")
        inner = gutter + (tag("b", text, f"color:{theme.BLUE}") if is_marked else text)
        rows.append(tag("div", inner, f"{theme.MONO};white-space:pre;padding:1px 8px;{look}"))
    listing = tag("div", "".join(rows), "width:max-content;min-width:100%")
    title = caption(f"What {BUILD} prints", f"{count(len(marked), 'matrix instruction')} marked")
    rest = more(len(marked), _MOST_MARKED, "instruction", ".output")
    return title + tag("div", framed(listing), "max-height:420px;overflow:auto") + rest


def recipe_body(recipe: Recipe) -> str:
    parts = [heading(*headline(recipe))]
    if recipe.obstacle:
        parts.append(tag("div", _plain(str(recipe.obstacle)), "margin-top:8px"))
    parts += [_table([*cost_notes(recipe), *notes_of(recipe)]), _timeline(recipe.steps)]
    if recipe.instruction_lines:
        parts.append(_assembly(recipe))
    if recipe.files:
        parts += [caption("The files"), fold(SCHEDULE, _plain(recipe.schedule))]
        parts += [
            fold(BUILD, _plain(recipe.script)),
            fold(KERNEL, whole_text(recipe.files[KERNEL])),
        ]
    return "".join(parts)


def recipe_html(recipe: Recipe) -> str:
    settings = recipe.settings
    aside = escape(f"target {settings.target}, backend {settings.backend}")
    ink, wash = (theme.BLUE, theme.BLUE_WASH) if recipe else (theme.ORANGE, theme.ORANGE_WASH)
    verdict = pill(f"{SYMBOLS[LIKE[recipe.verdict]]} {recipe.verdict}", ink, wash)
    badge = tag("span", aside, f"{SMALL};margin-right:10px") + verdict
    return card(label_of(recipe.original.source), badge, recipe_body(recipe))
