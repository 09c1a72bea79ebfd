"""Runs each notebook and saves its static outputs. A saved widget would be dead on opening."""

from pathlib import Path

import nbformat
from nbclient import NotebookClient

WIDGET = "application/vnd.jupyter.widget-view+json"

for path in sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb")):
    notebook = nbformat.read(path, 4)
    resources = {"metadata": {"path": path.parent}}
    client = NotebookClient(
        notebook, record_timing=False, store_widget_state=False, resources=resources
    )
    client.execute()
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        for output in cell.outputs:
            output.get("data", {}).pop(WIDGET, None)
        cell.outputs = [each for each in cell.outputs if not each.get("metadata", {}).get("spare")]
    nbformat.write(notebook, path)
