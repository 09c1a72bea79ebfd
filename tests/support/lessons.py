"""A lesson's exercises, and what its cells show."""

import re
from collections import namedtuple

from scripts.refresh_notebooks import tags_of, to_save
from tests.support.pictures import without_layout

OPEN, RIGHT, WRONG = "○ Your turn.", "✓ Right.", "✕ Not yet."

# `cells` are the answer's cell, and those between it and the solution.
Exercise = namedtuple("Exercise", "name cells solution")


def exercises(notebook):
    for number, cell in enumerate(notebook.cells):
        tags = tags_of(cell)
        if "answer" in tags:
            start = number
        elif "solution" in tags:
            hint, solution = re.findall("<details>(.*?)</details>", cell.source, re.S)
            assert hint.startswith("<summary>Hint")
            (code,) = re.findall(r"```\w+\n(.*?)\n```", solution, re.S)
            yield Exercise(notebook.cells[start].id, notebook.cells[start:number], code)


def shown(cells):
    outputs = (output for cell in cells for output in cell.get("outputs", ()))
    return "\n".join(output.get("text") or output.data["text/plain"] for output in outputs)


def kept(cell):
    """pandas draws its own tables, in a way that changes between its releases."""
    if "to_frame()" in cell.source:
        return ""
    outputs = to_save(cell.get("outputs", ()))
    texts = (each.get("text") or "".join(each.data.values()) for each in outputs)
    return without_layout("".join(texts))
