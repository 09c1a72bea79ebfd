"""`irkit lab`: the user's copy of the course, the server, and the Binder configuration."""

import json
import os
import re
import subprocess
import sys
import threading
import tomllib
import urllib.error
import urllib.request
import zipfile
from contextlib import contextmanager

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.specifiers import SpecifierSet

from irkit.cli import lab
from tests.support import jupyter
from tests.support.inputs import ROOT, command

FIRST = min((ROOT / "notebooks").glob("*.ipynb")).name


@pytest.fixture
def course(tmp_path, monkeypatch):
    """A course of two notebooks and a picture. `irkit lab` stops short of the server."""
    folder = tmp_path / "course"
    for name in ("02-b.ipynb", "01-a.ipynb", "pictures/a.png", ".ipynb_checkpoints/01-a.ipynb"):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(b"\xff" + name.encode())
        (folder / name).chmod(0o444)
    monkeypatch.setattr(lab, "course_folder", lambda: folder)
    monkeypatch.setattr(lab, "_serve", lambda folder, first, *_: print(folder / first))
    return folder


def contents(folder):
    files = filter(os.path.isfile, folder.rglob("*"))
    return {str(file.relative_to(folder)): file.read_bytes() for file in files}


def test_the_first_start_makes_a_writable_copy_at_home(course, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    copy = tmp_path / "irkit-course"
    assert command("lab").stdout == f"{copy / '01-a.ipynb'}\n"
    assert contents(copy) == {k: v for k, v in contents(course).items() if k[0] != "."}
    assert (copy / "01-a.ipynb").stat().st_mode & 0o200


def test_a_later_start_keeps_edits_and_adds_what_is_new(course, tmp_path):
    copy = tmp_path / "my course"
    command("lab", copy)
    (copy / "01-a.ipynb").write_text("my answers")
    (copy / "00-mine.ipynb").write_text("my notes")
    (copy / "03-link.ipynb").symlink_to(tmp_path / "elsewhere")
    before = contents(copy)
    for name in ("03-link.ipynb", "04-new.ipynb"):
        (course / name).write_text("new")
    done = command("lab", copy)
    assert contents(copy) == before | {"04-new.ipynb": b"new"}
    assert not (tmp_path / "elsewhere").exists()
    assert "Added 1 file." in done.stderr and done.stdout.endswith("01-a.ipynb\n")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("file", "is a file, not a folder"),
        ("file/below", "Not a directory"),
        ("x" * 999, "too long"),
    ],
    ids=["a file", "below a file", "too long"],
)
def test_a_folder_that_cannot_be_made_is_refused(course, tmp_path, name, cause):
    (tmp_path / "file").touch()
    done = command("lab", tmp_path / name)
    assert (done.exit_code, done.stdout) == (2, "")
    assert cause in done.stderr and "irkit lab FOLDER" in done.stderr


def test_a_whole_copy_that_cannot_be_written_is_refused(course, tmp_path, monkeypatch):
    def refuse(**_):  # permissions would not stop root
        raise PermissionError(13, "Permission denied")

    command("lab", tmp_path / "copy")
    monkeypatch.setattr(lab.tempfile, "TemporaryFile", refuse)
    done = command("lab", tmp_path / "copy")
    assert (done.exit_code, done.stdout) == (2, "")
    assert f"cannot write to {tmp_path / 'copy'}: Permission denied" in done.stderr


@contextmanager
def served_from_a_wheel(folder, sockets):
    """Yields the address that `irkit lab` prints, with a Jupyter set up to listen elsewhere."""
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(folder), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(folder / "site")
    (data,) = (folder / "site").glob("*.data/data/share/jupyter")  # pip puts it in the prefix
    (folder / "config").mkdir()
    settings = {"ServerApp": {"ip": "127.0.0.2"}, "LabApp": {"extension_manager": "readonly"}}
    (folder / "config" / "jupyter_server_config.json").write_text(json.dumps(settings | sockets))
    environment = {key: value for key, value in os.environ.items() if "JUPYTER" not in key}
    environment |= {"HOME": str(folder), "PYTHONPATH": str(folder / "site")}
    environment |= {"JUPYTER_CONFIG_DIR": str(folder / "config"), "JUPYTER_PATH": str(data)}
    port = jupyter.quiet_port()
    start = [sys.executable, "-m", "irkit", "lab", "--no-browser", f"--port={port}", "it's; $mine"]
    with subprocess.Popen(
        start, cwd=folder, env=environment, stderr=subprocess.PIPE, errors="replace"
    ) as server:
        try:
            watchdog = threading.Timer(180, server.kill)
            watchdog.start()
            found = filter(
                None, (re.search(r"http://\S+token=\w+", line) for line in server.stderr)
            )
            address = next(found)[0]
            threading.Thread(target=server.stderr.read, daemon=True).start()
            jupyter.wait_until_it_listens(server, port)
            yield address
        finally:
            watchdog.cancel()
            server.terminate()
            server.wait()


def test_the_wheel_serves_the_course_behind_a_token_with_its_own_kernel(page, tmp_path):
    with jupyter.own_sockets() as sockets, served_from_a_wheel(tmp_path, sockets) as address:
        root = re.fullmatch(rf"(http://127\.0\.0\.1:\d+)/lab/tree/{FIRST}\?token=\w+", address)[1]
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with pytest.raises(urllib.error.HTTPError, match="403"):
            direct.open(f"{root}/api/contents", timeout=120)

        page.set_default_timeout(120_000)
        page.goto(address)
        page.get_by_text("| Idle").wait_for()
        page.locator(".jp-Notebook .jp-Cell").first.click()
        page.keyboard.press("Escape")
        page.keyboard.press("a")
        page.keyboard.press("Enter")
        page.keyboard.insert_text(
            "%load_ext irkit\nimport irkit\n%irkit code read-rank\n"
            "print(irkit.__file__, irkit.explain(irkit.examples.load('int8')).verdict)"
        )
        page.keyboard.press("Control+Enter")
        page.get_by_text(f"{tmp_path}/site/irkit/__init__.py converts").wait_for()
        assert "Working example" in page.locator(".jp-CodeCell .jp-RenderedHTML").first.inner_text()
        assert page.evaluate("'irkitCells' in window")
        assert page.get_by_text("official Jupyter news").count() == 0
        assert page.locator(".jp-MarkdownCell img").first.evaluate("img => img.naturalWidth")
        assert list(tmp_path.glob("site/*.data/data/share/jupyter/labextensions/irkit-mlir/static/*.js"))  # fmt: skip
    copied = {path.name for path in (tmp_path / "it's; $mine").glob("*.ipynb")}
    assert copied == {path.name for path in (ROOT / "notebooks").glob("*.ipynb")}


def test_binder_pins_a_python_that_the_package_supports():
    supported = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"][
        "requires-python"
    ]
    pinned = re.search(r"python=(\S+)", (ROOT / "binder" / "environment.yml").read_text())[1]
    assert pinned in SpecifierSet(supported)
