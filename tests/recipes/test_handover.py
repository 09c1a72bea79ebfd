"""The folder, the command line, the views, and tools that are missing or go wrong."""

import os
import re
import shutil
from pathlib import Path

import pytest

import irkit
from irkit.diagnostics import limits
from tests.support import oracle
from tests.support.inputs import command
from tests.support.random_layers import Layer
from tests.support.recipes import build, recipe_for

LAYER = Layer(m=32, n=32, k=32, fill=True)


@pytest.fixture(scope="module")
def recipe():
    return recipe_for(LAYER)


@pytest.fixture
def source(tmp_path):
    oracle.executable()
    path = tmp_path / "layer.mlir"
    path.write_text(str(LAYER), "utf-8")
    return path


def scheduled(schedule, folder):
    (folder / "other.mlir").write_text(schedule, "utf-8")
    library = f"--transform-preload-library=transform-library-paths={folder / 'other.mlir'}"
    return oracle.run(str(LAYER), library, "--transform-interpreter").stdout.strip()


def test_the_schedule_gives_the_kernel_and_needs_each_of_its_steps(recipe, tmp_path):
    kernel = recipe.files["kernel.mlir"].strip()
    assert scheduled(recipe.schedule, tmp_path) == kernel
    steps = re.findall(r"(?m)^    // \d+\. .*\n(?:.+\n)+\n", recipe.schedule)
    patterns = re.findall(r"(?m)^ +transform\.apply_patterns\.\w+\..*\n", recipe.schedule)
    assert len(steps) == sum(step.kind == "schedule" for step in recipe.steps)
    for part in {*steps, *patterns}:
        assert scheduled(recipe.schedule.replace(part, "", 1), tmp_path) != kernel, part


def test_names_of_files_stay_data(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    odd = source.rename("a b,'$(touch made)';\n.mlir")
    result = command("recipe", odd, "-o", "./-x, `touch made` $y", "--html", "page.html")
    assert result.exit_code == 0, result.output
    assert "wmma.mma" in build(tmp_path / "-x, `touch made` $y")
    assert not list(tmp_path.rglob("made"))
    assert "4 matrix instructions and 4 loads" in result.stdout
    assert Path("page.html").read_text("utf-8").startswith("<!doctype html>")


def test_it_replaces_its_own_files_and_no_others(recipe, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    recipe.write(tmp_path)
    recipe.write(tmp_path)
    edited = tmp_path / "schedule.mlir"
    edited.write_text("// tuned by hand\n" + recipe.schedule)
    (tmp_path / "kernel.mlir").unlink()
    with pytest.raises(irkit.IrkitError, match=r"has schedule\.mlir"):
        recipe.write(tmp_path)
    assert edited.read_text().startswith("// tuned")
    assert not (tmp_path / "kernel.mlir").exists()
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_it_follows_no_link_and_keeps_its_input(recipe, source, tmp_path):
    folder = tmp_path / "out"
    recipe.write(folder)
    result = command("recipe", folder / "kernel.mlir", "-o", folder)
    assert (result.exit_code, "is the input" in result.stderr) == (2, True)
    (folder / "input.mlir").unlink()
    (folder / "input.mlir").symlink_to(source)
    with pytest.raises(irkit.IrkitError, match=r"has input\.mlir"):
        recipe.write(folder)
    assert "is not a folder" in command("recipe", source, "-o", source).stderr


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--tile", "32,32"], "three numbers"),
        (["--tile", "0,16,16"], "each from 1"),
        (["--tile", "20,16,16"], "not whole instructions"),
        (["--target", "amdgpu"], "has no recipes"),
        (["--backend", "rocdl"], "cannot lower"),
        (["--allow", "anything"], "there is no repair"),
    ],
)
def test_bad_usage(source, flags, said):
    result = command("recipe", source, *flags)
    assert (result.exit_code, said in result.stderr) == (2, True), result.output


def test_without_mlir_opt_it_says_how_to_get_one(source, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = command("recipe", source)
    assert (result.exit_code, "mlir-22-tools" in result.stderr) == (2, True)


def wrapper(folder, script):
    """An mlir-opt with no other tool beside it. `$REAL` is the real one."""
    path = folder / "mlir-opt"
    path.write_text(f"#!/bin/sh\nREAL={oracle.executable()}\n{script}\n")
    path.chmod(0o755)
    return path


def test_a_missing_tool_is_named_with_what_it_leaves_unconfirmed(source, tmp_path, monkeypatch):
    source.write_text(str(Layer(types=("f32", "f32"), m=8, n=8, k=2)))
    wrapper(tmp_path, 'exec $REAL "$@"')
    (tmp_path / "mlir-translate").symlink_to(shutil.which("mlir-translate-22"))
    monkeypatch.setenv("PATH", os.fspath(tmp_path))
    result = command("recipe", source, "--target", "sme", "-o", tmp_path / "out")
    assert result.exit_code == 2
    assert "there is no `llc`" in result.stdout
    assert '"Compile" did not run' in result.stdout
    assert (tmp_path / "out" / "build.sh").exists()


@pytest.mark.parametrize(
    ("script", "said"),
    [
        ('$REAL "$@" | sed s/0.000000e+00/1.0/', "the kernel differs from the input"),
        ('$REAL "$@" | sed s/wmma.mma/other/g', "has no matrix instruction"),
        (
            'case "$*" in *nvvm-pipeline*) kill -SEGV $$;; esac; $REAL "$@"',
            '"Lower to PTX", mlir-opt crashes',
        ),
    ],
    ids=["wrong", "no-instruction", "crash"],
)
def test_a_compiler_that_goes_wrong_gives_no_recipe(script, said, source, tmp_path):
    source.write_text(str(Layer(m=16, n=16, k=16, fill=True, on="memref")))
    result = command(
        "recipe", source, "--mlir-opt", wrapper(tmp_path, script), "-o", tmp_path / "out"
    )
    assert (result.exit_code, said in result.stdout) == (1, True), result.output
    assert "Make contracts" in result.stdout
    assert not (tmp_path / "out").exists()


def test_a_compiler_that_hangs_is_stopped(source, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "SUBPROCESS_SECONDS", 2)
    hanging = wrapper(tmp_path, 'case $1 in --version) exec $REAL "$@";; esac; sleep 600')
    result = command("recipe", source, "--mlir-opt", hanging)
    assert (result.exit_code, "did not end within" in result.stderr) == (2, True)


def test_the_timeline_follows_the_matmul_to_the_marked_instruction(recipe, page):
    stages = dict.fromkeys(stage for step in recipe.steps for stage in step.stages)
    assert list(stages) == ["linalg", "reduction", "contract", "matrix-ops"]
    assert list(recipe.to_frame().title) == [step.title for step in recipe.steps]
    page.set_content(recipe.to_html())
    assert page.locator("b", has_text="wmma.mma").count() == recipe.output.count("wmma.mma")
    page.locator("summary", has_text="The change").first.click()
    assert page.locator("ins", has_text="memref<32x32xf16>").first.is_visible()


def test_the_magic_shows_a_recipe_of_a_variable(monkeypatch):
    from IPython.core.interactiveshell import InteractiveShell

    shown, shell = [], InteractiveShell()
    monkeypatch.setattr("irkit.magics.display", shown.append)
    irkit.load_ipython_extension(shell)
    shell.user_ns["layer"] = irkit.parse(str(Layer(m=16, n=16, k=16)))
    shell.run_line_magic("irkit", "recipe layer")
    assert [each.verdict for each in shown] == ["built"]
