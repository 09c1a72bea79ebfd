"""The offer of a recipe for a matmul that is left behind."""

from __future__ import annotations

import shlex

from irkit import api
from irkit.render.views import as_html
from irkit.targets import TARGETS
from irkit.targets.common.records import Report
from irkit_widgets import messages
from irkit_widgets.bench import Bench


def offer(report: Report, chip: str | None) -> str | None:
    """The command that looks for a recipe, if there is a use for one."""
    is_needed = any(matmul.fate == "left-behind" for matmul in report.matmuls)
    if not (is_needed and TARGETS[report.target].backends):
        return None
    flags = {"--target": report.target, "--backend": report.backend, "--chip": chip}
    given = (word for flag, value in flags.items() if value for word in (flag, value))
    return shlex.join(["irkit", "recipe", "FILE", *given, "-o", "build"])


def recipe(bench: Bench) -> messages.RecipeView:
    module, settings = bench.asked
    found = api.recipe(module, settings.target, settings.backend, chip=settings.chip)
    return {"html": as_html(found), "files": found.files}


QUESTIONS = (recipe,)
