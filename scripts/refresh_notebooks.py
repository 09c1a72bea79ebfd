"""Run the course's notebooks, and save them so that they read well with no kernel.

python scripts/refresh_notebooks.py [NOTEBOOK...]
"""

import sys
from pathlib import Path

import nbformat
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[1]
KEPT = ("text/html", "text/plain")
WIDGET = "application/vnd.jupyter.widget-view+json"
METADATA = {
    "kernelspec": {"name": "python3", "display_name": "Python 3", "language": "python"},
    "language_info": {"name": "python"},
}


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


def refresh(path):
    notebook = nbformat.read(path, 4)
    client = NotebookClient(
        notebook, timeout=600, record_timing=False, store_widget_state=False, coalesce_streams=True
    )
    client.execute(cwd=path.parent)
    notebook.metadata = nbformat.from_dict(METADATA)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            cell.outputs = list(to_save(cell.outputs))
    nbformat.write(notebook, path)
    print(f"{path.name}: {path.stat().st_size // 1024} KiB")


if __name__ == "__main__":
    for name in sys.argv[1:] or sorted((ROOT / "notebooks").glob("*.ipynb")):
        refresh(Path(name).resolve())
