"""The course: each notebook runs, each folded solution passes, and wrong answers do not."""

import base64
import re
import tomllib
from collections import namedtuple

import nbformat
import pygraphviz
import pytest

import irkit
from scripts.refresh_notebooks import to_save
from tests.support import jupyter, oracle
from tests.support.inputs import ROOT
from tests.support.pictures import without_layout

NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
ANSWERS = tomllib.loads((ROOT / "tests" / "course_answers.toml").read_text(encoding="utf-8"))
OPEN, RIGHT, WRONG = "○ Your turn.", "✓ Right.", "✕ Not yet."
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)

# `cells` are the answer's cell, and those between it and the solution.
Exercise = namedtuple("Exercise", "name cells solution")


def exercises(notebook):
    for number, cell in enumerate(notebook.cells):
        tags = cell.metadata.get("tags", ())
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


@each_notebook
def test_it_runs_and_its_exercises_tell_right_from_wrong(path, tmp_path):
    notebook = nbformat.read(path, 4)
    lesson, found, attempts = list(notebook.cells), list(exercises(notebook)), []
    assert len(found) >= 2

    def attempt(exercise, answer):
        sources = [answer, *(cell.source for cell in exercise.cells[1:])]
        cells = list(map(nbformat.v4.new_code_cell, sources))
        notebook.cells += cells
        return cells

    for exercise in found:
        attempts.append((exercise.cells, OPEN, ""))
        attempts.append((attempt(exercise, exercise.solution), RIGHT, ""))
        for other in ANSWERS[exercise.name]:
            assert other["replace"] in exercise.solution
            cells = attempt(exercise, exercise.solution.replace(other["replace"], other["by"]))
            feedback = other.get("feedback", "")
            attempts.append((cells, WRONG if feedback else RIGHT, feedback))

    jupyter.execute(notebook, tmp_path)
    outputs = [output for cell in lesson for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    for cell, saved in zip(lesson, nbformat.read(path, 4).cells, strict=True):
        assert kept(cell) == kept(saved), "run `make notebooks`"
    for cells, mark, feedback in attempts:
        said = shown(cells)
        assert mark in said and feedback in said, f"{cells[0].source}\n\n{said}"
        assert mark == WRONG or WRONG not in said, said


GRAPH = """digraph {
  node [shape=box, style=filled, fillcolor="#ffffff", fontname=Helvetica]
  a [label="15 transfer_read", tooltip="it defines %a"]
  b [label="17 contract"]
  c [label="18 transfer_write"]
  a -> b [color="#7d8894"]
  b -> c
}"""


def cell_showing(svg):
    html = f'<img src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
    output = nbformat.v4.new_output("display_data", {"text/html": html})
    return nbformat.v4.new_code_cell(outputs=[output])


def drawn(dot):
    return pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot")


def test_a_graph_whose_labels_take_more_room_is_not_stale():
    wider = drawn(GRAPH.replace("shape=box", "shape=box, margin=0.5"))
    assert wider != drawn(GRAPH)
    assert kept(cell_showing(wider)) == kept(cell_showing(drawn(GRAPH)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("17 contract", "16 contract", id="text"),
        pytest.param("defines %a", "defines %b", id="tooltip"),
        pytest.param("b -> c", "b -> c; d", id="node"),
        pytest.param("b -> c", "", id="edge"),
        pytest.param("b -> c", "a -> c", id="end of an edge"),
        pytest.param("b -> c", "c -> b", id="direction"),
        pytest.param("b -> c", "b -> c [style=dashed]", id="dashes"),
        pytest.param("#ffffff", "#fdeee2", id="colour of a node"),
        pytest.param("#7d8894", "#b34700", id="colour of an edge"),
        pytest.param("style=filled", 'style="filled,rounded"', id="corners"),
    ],
)
def test_a_graph_that_shows_something_else_is_stale(old, new):
    assert kept(cell_showing(drawn(GRAPH.replace(old, new)))) != kept(cell_showing(drawn(GRAPH)))


def test_a_picture_of_tiles_is_stale_once_a_part_has_moved():
    svg = irkit.tiles(irkit.examples.load("masked_tiles_f32")).to_svg().encode()
    moved = svg.replace(b' x="', b' x="1', 1)
    assert kept(cell_showing(moved)) != kept(cell_showing(svg))


@each_notebook
def test_it_is_saved_for_a_reader_with_no_kernel(path):
    text, notebook = path.read_text(encoding="utf-8"), nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert [cell.execution_count for cell in code] == list(range(1, len(code) + 1))
    assert all(OPEN in shown(exercise.cells) for exercise in exercises(notebook))
    assert not re.search(r'widget-(view|state)|"iopub\.|[ ">]/(home|tmp|root|Users|work)/', text)
    assert len(text) < 250_000


def test_the_first_notebook_lists_the_others_and_each_links_to_the_next():
    def links(cell):
        return re.findall(r"\]\((.+?\.ipynb)\)", cell.source)

    names = [path.name for path in NOTEBOOKS]
    notebooks = [nbformat.read(path, 4) for path in NOTEBOOKS]
    assert links(notebooks[0].cells[0]) == names[1:]
    assert [links(each.cells[-1]) for each in notebooks] == [[n] for n in names[1:] + names[:1]]


def test_mlir_opt_does_to_every_kernel_what_the_course_says():
    targets = {"08": "nvgpu", "09": "sme", "10": "amdgpu"}
    for path in NOTEBOOKS:
        notebook, target = nbformat.read(path, 4), targets.get(path.name[:2], "mma")
        sources = [cell.source for cell in notebook.cells]
        sources += [exercise.solution for exercise in exercises(notebook)]
        kernels = {source.partition("\n")[2] for source in sources if source.startswith("%%mlir")}
        assert kernels
        for kernel in sorted(kernels):
            opinion = irkit.explain(kernel, target, mlir_opt=oracle.executable()).verification
            assert opinion.agrees, f"{opinion.message} {opinion.differences}\n{kernel}"
