"""Run the lessons, and save them so that they read well with no Python running.

python scripts/refresh_notebooks.py [NOTEBOOK...]

With no names it also records the real compiler's runs, for which it needs mlir-opt 22.
"""

import json
import re
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat
from nbclient import NotebookClient

from irkit.course.compiler import RECORDED

ROOT = Path(__file__).resolve().parents[1]
LESSONS = sorted((ROOT / "notebooks").glob("*.ipynb"))
KEPT = ("text/html", "text/plain")
WIDGET = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}
HIDE_THE_COMPILER = "import os; os.environ['PATH'] = ''"
PRINT_THE_RUNS = "import json, irkit.course.compiler as it; print(json.dumps(it.runs))"


def tags_of(cell):
    return cell.metadata.get("tags", ())


def to_save(outputs):
    """What a reader needs of a cell's outputs. A saved widget would show "model not found"."""
    for output in outputs:
        if output.get("name") == "stderr":
            sys.exit(f"a cell has complained:\n{output.text}")
        data = output.get("data", {})
        is_progress_bar = WIDGET in data and "text/html" not in data
        is_spare = output.get("metadata", {}).get("spare")  # a workbench's second copy
        if is_progress_bar or is_spare:
            continue
        if data:
            output.data = {
                kind: data[kind].replace(f"{ROOT}/", "") for kind in KEPT if kind in data
            }
            output.metadata = {}
        yield output


def execute(cells):
    notebook = nbformat.v4.new_notebook(cells=cells)
    client = NotebookClient(
        notebook, timeout=600, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    with TemporaryDirectory() as folder:  # a lesson writes files
        client.execute(cwd=folder)
    return notebook.cells


def likely_answers(cells):
    """Code that runs the compiler on them, from the `record` in the metadata of each exercise."""
    return [cell.metadata["record"] for cell in cells if "record" in cell.metadata]


def record(path):
    cells = nbformat.read(path, 4).cells
    if not any(re.search(r"\bcompiler\.", c.source) for c in cells if c.cell_type == "code"):
        return {}
    extra = map(nbformat.v4.new_code_cell, [*likely_answers(cells), PRINT_THE_RUNS])
    return json.loads(execute([*cells, *extra])[-1].outputs[0].text) or sys.exit("no mlir-opt 22")


def refresh(path):
    """As it runs without the compiler, since a saved output is a recorded run too."""
    notebook = nbformat.read(path, 4)
    notebook.cells = execute([nbformat.v4.new_code_cell(HIDE_THE_COMPILER), *notebook.cells])[1:]
    notebook.metadata = nbformat.from_dict(METADATA)
    code = (cell for cell in notebook.cells if cell.cell_type == "code")
    for number, cell in enumerate(code, 1):
        cell.outputs, cell.execution_count = list(to_save(cell.outputs)), number
        for output in cell.outputs:
            output.update({"execution_count": number} if "execution_count" in output else {})
        if "reveal" in tags_of(cell):  # its output would give a prediction away
            cell.outputs, cell.execution_count = [], None
    nbformat.write(notebook, path)
    print(f"{path.name}: {path.stat().st_size // 1024} KiB")


if __name__ == "__main__":
    if not sys.argv[1:]:
        runs = {key: result for path in LESSONS for key, result in record(path).items()}
        RECORDED.write_text(json.dumps(runs, indent=1, sort_keys=True) + "\n", "utf-8")
    for name in sys.argv[1:] or LESSONS:
        refresh(Path(name).resolve())
