"""The manual's examples run, its commands print what it shows, and its links lead somewhere."""

import os
import re
import subprocess
import sysconfig
from pathlib import Path

import pytest

from tests.support import builds, oracle
from tests.support.inputs import ROOT

GUIDES = sorted((ROOT / "docs" / "guides").glob("*.md"))
PAGES = [ROOT / "README.md", *GUIDES, *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def pages_with(language):
    pages = [page for page in PAGES if blocks_of(page, language)]
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.stem)


def lay_out(page, folder):
    """As in a clone, with each file that the page shows under a comment with its name."""
    (folder / "irkit").symlink_to(ROOT / "irkit")
    for text in blocks_of(page, "mlir"):
        if named := re.match(r"// (\S+\.mlir)\n", text):
            (folder / named[1]).parent.mkdir(exist_ok=True)
            (folder / named[1]).write_text(text, "utf-8")


def commands_of(page):
    """Each command, which may go on after a backslash, with the output shown under it."""
    text = "".join(blocks_of(page, "console"))
    return re.findall(r"(?m)^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", text)


def output_of(command, folder, status=0):
    """Both streams. `status` is that of the command before."""
    llvm = str(Path(oracle.executable()).resolve().parent)
    folders = [sysconfig.get_path("scripts"), llvm, str(builds.CUDA / "bin"), os.environ["PATH"]]
    done = subprocess.run(
        ["bash", "-c", f"(exit {status}); {command}"],
        cwd=folder,
        env=os.environ | {"PATH": os.pathsep.join(folders), "PYTHONUNBUFFERED": "1"},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        timeout=300,
    )
    return done.stdout, done.returncode


@pages_with("python")
def test_the_examples_run(page, tmp_path, monkeypatch):
    if any("irkit.recipe(" in example for example in blocks_of(page, "python")):
        oracle.executable()
    lay_out(page, tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in blocks_of(page, "python"):
        exec(example, names)
    assert "irkit" in names


@pages_with("console")
def test_the_commands_print_what_is_shown(page, tmp_path):
    """`...` stands for any text."""
    lay_out(page, tmp_path)
    status = 0
    for command, shown in commands_of(page):
        output, status = output_of(command, tmp_path, status)
        parts = re.split(r"(?m)^\.\.\.$\n?|\.\.\.", shown.strip())
        pattern = ".*".join(map(re.escape, parts))
        assert re.fullmatch(pattern, output.strip(), re.DOTALL), f"{command}\n{output}"


def test_each_guide_shows_a_command():
    assert len(GUIDES) >= 5 and all(map(commands_of, GUIDES))


def anchors_of(page):
    titles = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```|`[^`\n]*`", "", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors_of(target), f"{path}#{anchor}"
