"""A recipe, in words and for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator

from click import style

from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.words import by, commas, count, listed
from irkit.recipes.records import KernelCost, Recipe, RecipeStep
from irkit.render.text import loud
from irkit.targets.common.target import label_of

LIKE = {"built": "converts", "unconfirmed": "blocked", "stuck": "fails"}  # for colours
_WIDTH = 100
_MOST_INSTRUCTIONS = 4


def headline(recipe: Recipe) -> tuple[str, str]:
    steps = count(len(recipe.steps), "step")
    if recipe.verdict == "stuck":
        reached = f"It got through {steps}" if recipe.steps else "No step applies"
        return "No recipe", f"{reached}, and nothing is written."
    if recipe.verdict == "unconfirmed":
        return "Not confirmed", f"{steps} went well, but the recipe is not confirmed to its end."
    repairs = any(step.kind == "repair" for step in recipe.steps)
    who = "One is `irkit fix`, and the others need" if repairs else "They need"
    return "Built", f"{steps} lead to the matrix instructions. {who} only upstream LLVM."


def stages_text(step: RecipeStep) -> str:
    """Where the matmuls are after `step`; empty once it is no longer MLIR that irkit follows."""
    stages = Counter(step.stages)
    return commas(
        f"{number} x {stage}" if number > 1 else stage for stage, number in stages.items()
    )


def _cost_notes(cost: KernelCost) -> Iterator[tuple[str, str]]:
    step = [count(cost.instructions, "matrix instruction"), count(cost.loads, "load")]
    step += [count(cost.copy_loops, "loop") + " over single elements"] if cost.copy_loops else []
    step += [count(cost.barriers, "barrier")] if cost.barriers else []
    yield "each step of k", listed(step)
    yield "scratch", f"{cost.scratch_bytes:,} bytes"
    yield "barriers", f"{cost.all_barriers} in all the code"
    yield "spills", "not counted" if cost.spills is None else f"{cost.spills:,} {cost.spill_unit}"


def cost_notes(recipe: Recipe) -> Iterator[tuple[str, str]]:
    yield from _cost_notes(recipe.cost) if recipe.cost else ()
    for launch in recipe.launches:
        grid, block = (by([size or "?" for size in sizes]) for sizes in launch[1:])
        yield "launch", f"{launch.kernel} on {grid} blocks of {block} threads"


def notes_of(recipe: Recipe) -> Iterator[tuple[str, str]]:
    yield from (("confirmed", text) for text in recipe.confirmed)
    yield from (("unconfirmed", text) for text in recipe.unconfirmed)
    yield from (("note", text) for text in recipe.remarks)


def _wrapped(text: str, first: str, indent: int) -> str:
    lines = textwrap.wrap(printable(text), _WIDTH - indent, break_on_hyphens=False)
    return first + f"\n{' ' * indent}".join(lines)


def _step_text(number: int, step: RecipeStep) -> str:
    stages = style(f"  [{stages}]", dim=True) if (stages := stages_text(step)) else ""
    title = style(f"{number:>2}. {printable(step.title)}", bold=True) + stages
    return _wrapped(step.reason, f"{title}\n    ", 4) if step.reason else title


def _instructions_text(recipe: Recipe) -> str:
    lines, numbers = recipe.output.splitlines(), recipe.instruction_lines
    shown = []
    for number in numbers[:_MOST_INSTRUCTIONS]:
        line = printable(lines[number - 1].expandtabs())
        shown.append(f"{number:>5} | {textwrap.shorten(line, _WIDTH - 8, placeholder=' …')}")
    rest = len(numbers) - len(shown)
    return "\n".join([*shown, *([f"      | and {rest} more"] if rest else [])])


def recipe_parts(recipe: Recipe) -> Iterator[str]:
    """The answer, then any obstacle, then the steps."""
    title, detail = headline(recipe)
    name, settings = printable(label_of(recipe.original.source)), recipe.settings
    verdict = loud(title.lower(), LIKE[recipe.verdict])
    head = f"{name}: {verdict} (target {settings.target}, backend {settings.backend})"
    notes = (
        _wrapped(text, f"  = {style(label, bold=True)}: ", 4)
        for label, text in (*cost_notes(recipe), *notes_of(recipe))
    )
    yield "\n".join([head, detail, *notes])
    if recipe.obstacle:
        yield str(recipe.obstacle)
    if recipe.steps:
        yield "\n".join(_step_text(*each) for each in enumerate(recipe.steps, 1))
    if recipe.instruction_lines:
        yield _instructions_text(recipe)
