"""The magics in a real kernel."""

import json

import nbformat

from tests.support import jupyter
from tests.support.inputs import BIAS_RELU, MATMUL


def executed(notebook, folder):
    jupyter.execute(notebook, folder)
    return [[each for each in cell.outputs if not is_progress_bar(each)] for cell in notebook.cells]


def is_progress_bar(output):
    """A busy machine adds these."""
    data = output.get("data", {})
    return "application/vnd.jupyter.widget-view+json" in data and "text/html" not in data


def plain(outputs):
    return "".join(output.get("text") or output.data["text/plain"] for output in outputs)


def test_magics(tmp_path):
    cells = {
        "load": "%load_ext irkit",
        "cell": f"%%mlir k\n// $HOME {{not_python}}\n{BIAS_RELU.read_text()}",
        "bound": "import irkit\nirkit.explain(k).verdict",
        "json": "%irkit explain k --json",
        "verify": f"%irkit explain k --verify --mlir-opt {tmp_path}/absent",
        "slice": "%irkit slice k %4 --direction forward",
        "tiles": f"%irkit tiles {MATMUL} --target mma --bound %i=16",
        "opt": "%irkit opt k --convert-vector-to-gpu",
        "typo": "%%mlir k\nfunc.func @f() {\n  return %x : f32\n}",
        "code": "%irkit code read-rank",
        "lab": "%irkit lab",
        "absent": "%irkit explain absent",
        "usage": "%%mlir k --target tpu\n// nothing",
        "flags": f"%%mlir --target nvgpu --fold-ext --backend nvvm\n{MATMUL.read_text()}",
        "quiet": f"%%mlir q --quiet\n{MATMUL.read_text()}",
        "quietly bound": "irkit.explain(q).verdict",
        "kept": "len(k.to_frame())",
    }
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells.values())))
    outputs = dict(zip(cells, executed(notebook, tmp_path), strict=True))
    shown, _spare = outputs["cell"]
    assert "application/vnd.jupyter.widget-view+json" in shown.data
    assert "read-rank" in shown.data["text/html"]
    assert "image/svg+xml" in shown.data["text/html"]
    assert plain(outputs["bound"]) == "'blocked'"
    assert json.loads(plain(outputs["json"]))["findings"][0]["line"] == 21
    assert "Not checked with mlir-opt" in outputs["verify"][0].data["text/html"]
    assert "Forward slice of %4" in plain(outputs["slice"])
    assert "%A[16, %k]" in outputs["tiles"][0].data["text/html"]
    assert "// $HOME {not_python}" in plain(outputs["opt"])
    assert "k:2:10" in plain(outputs["typo"])
    assert "Failing example" in outputs["code"][0].data["text/html"]
    assert plain(outputs["code"]).startswith("blocker[read-rank]")
    assert "run `irkit lab` in a terminal" in plain(outputs["lab"])
    assert "no module called absent" in plain(outputs["absent"])
    assert "tpu" in plain(outputs["usage"])
    assert "fails (target nvgpu)" in plain(outputs["flags"])
    assert "see it: mlir-opt FILE --test-fold-arith-extf" in plain(outputs["flags"])
    assert (outputs["quiet"], plain(outputs["quietly bound"])) == ([], "'converts'")
    assert plain(outputs["kept"]) == "20"


def test_an_error_from_python_shows_no_traceback(tmp_path):
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell("import irkit\nirkit.parse('}')")]
    )
    jupyter.execute(notebook, tmp_path, allow_errors=True)
    (error,) = notebook.cells[0].outputs
    assert error.traceback[:2] == ["error: this `}` closes nothing", " --> <text>:1:1"]
