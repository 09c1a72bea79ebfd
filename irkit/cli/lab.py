"""`irkit lab`: JupyterLab on the user's own copy of the course."""

import os
import sysconfig
import tempfile
from pathlib import Path
from urllib.parse import quote

import click

from irkit.cli.terminal import GOOD, Terminal
from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import count
from irkit.syntax.writing import write_file

_PACKAGE = Path(__file__).parents[1]
_ANOTHER_FOLDER = "name a folder that you can write to: irkit lab FOLDER"


def course_folder() -> Path:
    """A wheel carries the notebooks inside the package; a checkout has them beside it."""
    for folder in (_PACKAGE / "notebooks", _PACKAGE.parent / "notebooks"):
        if any(folder.glob("*.ipynb")):
            return folder
    raise IrkitError("this installation has no notebooks", help="install irkit again")


def copy_course(course: Path, folder: Path) -> list[Path]:
    """Copy the files that `folder` lacks, and return their names. What is there is the user's."""
    added = []
    for file in sorted(course.rglob("*")):
        name = file.relative_to(course)
        is_litter = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if file.is_file() and not is_litter and not os.path.lexists(folder / name):
            write_file(_writable(folder / name.parent) / name.name, file.read_bytes())
            added.append(name)
    return added


def _writable(name: str | Path) -> Path:
    """The folder, made if need be. Better to hear now than when a notebook cannot be saved."""
    try:
        folder = Path(name).expanduser().resolve()
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except FileExistsError:
        raise IrkitError(f"{name} is a file, not a folder", help=_ANOTHER_FOLDER) from None
    except (OSError, RuntimeError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise IrkitError(f"cannot write to {name}: {cause}", help=_ANOTHER_FOLDER) from None
    return folder


def _serve(folder: Path, first: str, port: int | None, browser: bool) -> None:
    try:
        from jupyterlab.labapp import LabApp
    except ImportError as error:
        help = "install it beside irkit: pip install jupyterlab"
        raise IrkitError(f"cannot start JupyterLab: {error}", help=help) from None

    # The kernel, and `!irkit` in a cell, must be those of this environment, activated or not.
    os.environ.setdefault("JUPYTER_PREFER_ENV_PATH", "1")
    os.environ["PATH"] = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    # Without this default, an offer of Jupyter's news covers the first lesson.
    paths = [os.environ.get("JUPYTER_CONFIG_PATH"), str(_PACKAGE / "course" / "jupyter")]
    os.environ["JUPYTER_CONFIG_PATH"] = os.pathsep.join(filter(None, paths))
    # Flags outrank the user's Jupyter configuration. None of them touches the token.
    flags = [
        "--ServerApp.ip=127.0.0.1",
        "--ServerApp.allow_remote_access=False",
        "--ServerApp.allow_root=True",  # a container often has no other user
        f"--ServerApp.root_dir={folder}",
        f"--LabApp.default_url=/lab/tree/{quote(first)}",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    if port is not None:
        flags += [f"--ServerApp.port={port}", "--ServerApp.port_retries=0"]
    if not browser:
        flags.append("--no-browser")
    LabApp.launch_instance(flags)  # type: ignore[no-untyped-call]


@click.command()
@click.argument("folder", default="~/irkit-course")
@click.option("--port", type=click.IntRange(1, 65535), help="Default: the first free from 8888.")
@click.option("--no-browser", is_flag=True, help="Only print the address.")
@click.pass_obj
def lab(terminal: Terminal, folder: str, port: int | None, no_browser: bool) -> int:
    """Open the course in JupyterLab, on your own copy in FOLDER (default: ~/irkit-course).

    Files that are already there are never changed. Delete a notebook to get a fresh copy.
    """
    if terminal.in_notebook:
        raise IrkitError("lab starts a server of its own", help="run `irkit lab` in a terminal")
    course, copy = course_folder(), _writable(folder)
    added = copy_course(course, copy)
    news = f"Added {count(len(added), 'file')}" if added else "Nothing is new"
    terminal.complain(f"Your copy of the course is in {copy}. {news}. Ctrl-C stops JupyterLab.")
    _serve(copy, min(course.glob("*.ipynb")).name, port, not no_browser)
    return GOOD
