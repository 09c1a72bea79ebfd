"""The course: each lesson runs, each folded solution passes, and wrong answers do not."""

import json
import re
import subprocess
import tomllib

import nbformat
import pytest
from nbformat.v4 import new_code_cell

import irkit
from irkit.course import compiler
from scripts import course_pictures
from scripts.refresh_notebooks import HIDE_THE_COMPILER, LESSONS, PRINT_THE_RUNS, tags_of
from tests.support import builds, jupyter, oracle
from tests.support.inputs import ROOT
from tests.support.lessons import OPEN, RIGHT, WRONG, exercises, kept, shown

ANSWERS = tomllib.loads((ROOT / "tests/course/answers.toml").read_text(encoding="utf-8"))
GLOSSARY = (ROOT / "notebooks/glossary.md").read_text("utf-8")
RELEASE = "840dc0d"
each_lesson = pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)


def attempt(notebook, exercise, answer):
    """Adds the cells that answer it to the end of the notebook."""
    cells = [new_code_cell(answer), *(new_code_cell(cell.source) for cell in exercise.cells[1:])]
    notebook.cells += cells
    return cells


def assert_is_recorded(runs):
    recorded = json.loads(compiler.RECORDED.read_bytes())
    for key in runs.keys() & recorded.keys():
        ours, theirs = runs[key], recorded[key]
        if isinstance(ours, dict) and "steps" in ours:  # the rest differs between machines
            ours, theirs = ours["steps"][:-2], theirs["steps"][:-2]
        assert ours == theirs, "run `make notebooks`"


@each_lesson
@pytest.mark.parametrize("has_compiler", [False, True], ids=["recorded", "live"])
def test_it_runs_and_its_exercises_tell_right_from_wrong(path, has_compiler, tmp_path):
    if has_compiler:
        oracle.executable()
    notebook = nbformat.read(path, 4)
    lesson, found, attempts = list(notebook.cells), list(exercises(notebook)), []
    assert len(found) >= 2 or path == LESSONS[0]
    for exercise in found:
        starts_wrong = "starts-wrong" in tags_of(exercise.cells[0])
        attempts.append((exercise.cells, WRONG if starts_wrong else OPEN, ""))
        attempts.append((attempt(notebook, exercise, exercise.solution), RIGHT, ""))
        assert any("feedback" in other for other in ANSWERS[exercise.name])
        for other in ANSWERS[exercise.name]:
            assert other["replace"] in exercise.solution, other
            answer = exercise.solution.replace(other["replace"], other["by"])
            feedback = other.get("feedback", "")
            attempts.append(
                (attempt(notebook, exercise, answer), WRONG if feedback else RIGHT, feedback)
            )
    notebook.cells.insert(0, new_code_cell("" if has_compiler else HIDE_THE_COMPILER))
    notebook.cells.append(new_code_cell(PRINT_THE_RUNS))
    jupyter.execute(notebook, tmp_path)

    outputs = [output for cell in lesson for output in cell.get("outputs", ())]
    assert [output.text for output in outputs if output.get("name") == "stderr"] == []
    uses_compiler = "import compiler" in lesson[1].source
    assert (compiler.NOTICE in shown(lesson)) == (uses_compiler and not has_compiler)
    runs = json.loads(shown(notebook.cells[-1:]))
    assert bool(runs) == (uses_compiler and has_compiler)
    assert_is_recorded(runs)
    for cell, saved in zip(lesson, nbformat.read(path, 4).cells, strict=True):
        if "reveal" not in tags_of(cell) and not runs:
            assert kept(cell) == kept(saved), "run `make notebooks`"
    for cells, mark, feedback in attempts:
        said = shown(cells)
        assert mark in said and feedback.lower() in said.lower(), f"{cells[0].source}\n\n{said}"
        assert mark == WRONG or WRONG not in said, said


def test_a_typo_in_the_first_run_of_an_answer_gets_feedback(tmp_path):
    notebook = nbformat.read(LESSONS[1], 4)
    answer, checker = list(exercises(notebook))[-1].cells
    answer.source = answer.source.replace("return", "retrun")
    jupyter.execute(notebook, tmp_path)
    assert WRONG in shown([checker]) and "retrun" in shown([checker])


def test_an_answer_that_was_not_recorded_says_what_it_needs(tmp_path):
    notebook = nbformat.read(LESSONS[3], 4)
    cells = attempt(notebook, list(exercises(notebook))[-1], "sizes = [2, 2, 2]")
    notebook.cells.insert(0, new_code_cell(HIDE_THE_COMPILER))
    jupyter.execute(notebook, tmp_path)
    assert OPEN in shown(cells) and "needs mlir-opt 22" in shown(cells)


@each_lesson
def test_it_is_saved_for_a_reader_with_no_python(path):
    text, notebook = path.read_text(encoding="utf-8"), nbformat.read(path, 4)
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    for number, cell in enumerate(code, 1):
        assert cell.execution_count == (None if "reveal" in tags_of(cell) else number)
    assert not re.search(r'widget-(view|state)|"iopub\.|[ ">]/(home|tmp|root|Users|work)/', text)
    assert len(text) < 250_000


@each_lesson
def test_the_answer_to_each_prediction_is_hidden(path):
    cells = nbformat.read(path, 4).cells
    for number, cell in enumerate(cells):
        if "**Predict.**" in cell.source:
            reveal, explanation = cells[number + 1 : number + 3]
            assert "reveal" in tags_of(reveal) and reveal.outputs == []
            assert re.fullmatch(r"(?s)<details><summary>Answer.*</details>", explanation.source)


def test_each_word_of_the_glossary_is_introduced_in_the_lesson_that_it_names():
    first = {}
    for number, path in enumerate(LESSONS, 1):
        for word in re.findall(r"glossary\.md#([\w-]+)", path.read_text("utf-8")):
            first.setdefault(word.replace("-", " "), number)
    entries = re.findall(r"(?m)^### (.*)\n\n.*\((\d+)\)$", GLOSSARY)
    assert first == {word: int(number) for word, number in entries}


def test_each_picture_is_fresh_and_shown():
    text = "".join(path.read_text("utf-8") for path in LESSONS)
    assert set(re.findall(r"\(pictures/([\w-]+)\.svg\)", text)) == set(course_pictures.PICTURES)
    for name, draw in course_pictures.PICTURES.items():
        saved = (course_pictures.FOLDER / f"{name}.svg").read_text("utf-8")
        assert saved == course_pictures.svg_of(draw), "run `make notebooks`"


def test_the_first_lesson_lists_the_others_and_each_links_to_the_next():
    def links(cell):
        return re.findall(r"\]\(([^)]+\.ipynb)\)", cell.source)

    names = [path.name for path in LESSONS]
    notebooks = [nbformat.read(path, 4) for path in LESSONS]
    assert links(notebooks[0].cells[-2]) == names[1:]
    assert [links(each.cells[-1]) for each in notebooks] == [[n] for n in names[1:] + names[:1]]


@pytest.mark.parametrize("path", LESSONS[4:9] + LESSONS[10:], ids=lambda path: path.stem)
def test_mlir_opt_does_what_the_lesson_says_and_builds_each_solution(path, tmp_path):
    notebook = nbformat.read(path, 4)
    target = {"13": "nvgpu", "14": "sme"}.get(path.name.split("-")[1], "mma")

    def kernels(sources):
        return sorted({each.partition("\n")[2] for each in sources if each.startswith("%%mlir")})

    solutions = kernels(exercise.solution for exercise in exercises(notebook))
    written = kernels(cell.source for cell in notebook.cells)
    assert written
    for kernel in [*written, *solutions]:
        opinion = irkit.explain(kernel, target, mlir_opt=oracle.executable()).verification
        assert opinion.agrees, f"{opinion.message} {opinion.differences}\n{kernel}"
    backend = "arm-sme" if target == "sme" else "nvvm"
    for kernel in solutions:
        (file := tmp_path / "solution.mlir").write_text(kernel, "utf-8")
        builds.assert_builds(irkit.explain(irkit.load(file), target, backend=backend))


def git(*arguments):
    done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, encoding="utf-8")
    return (
        done.stdout if done.returncode == 0 else pytest.skip("there is no history of the release")
    )


def test_a_students_copy_of_the_released_course_still_runs_and_its_solutions_pass(tmp_path):
    whole, attempts = nbformat.v4.new_notebook(), []  # one Python for all saves most of the time
    for name in git("ls-tree", "--name-only", RELEASE, "notebooks/").split():
        notebook = nbformat.reads(git("show", f"{RELEASE}:{name}"), 4)
        whole.cells += [new_code_cell(c.source) for c in notebook.cells if c.cell_type == "code"]
        attempts += [attempt(whole, each, each.solution) for each in exercises(notebook)]
    jupyter.execute(whole, tmp_path)
    assert len(attempts) > 25
    for cells in attempts:
        assert RIGHT in shown(cells) and WRONG not in shown(cells), cells[0].source + shown(cells)
