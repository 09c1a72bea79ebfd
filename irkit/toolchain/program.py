"""Finds mlir-opt and runs it: no shell, a time limit and a limit on what it prints."""

import os
import re
import shutil
import signal
import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile
from textwrap import shorten
from typing import IO, NamedTuple

from irkit.diagnostics import limits
from irkit.diagnostics.errors import IrkitError

FOLLOWED = 22  # the release that irkit agrees with
_INSTALL = f"Install it (Debian: mlir-{FOLLOWED}-tools), or give its path with `--mlir-opt`."
_POLL_SECONDS = 0.1
_QUOTED = 200


class ProcessResult(NamedTuple):
    status: int  # negative for a signal
    output: str
    errors: str

    @property
    def ending(self) -> str:
        """How a run that failed did so, to follow the program's name."""
        if self.status < 0:
            return f"crashes ({signal.strsignal(-self.status) or f'signal {-self.status}'})"
        lines = self.errors.strip().splitlines()
        said = next((line for line in lines if "error" in line), lines[0] if lines else "")
        said = shorten(said[: 4 * _QUOTED].replace("<stdin>:", "line "), _QUOTED, placeholder=" …")
        return f"exits with status {self.status}" + (f" ({said})" if said else "")


def _versioned_names() -> list[str]:
    """Debian's `mlir-opt-N` on PATH: the release that irkit follows, then the newest."""
    found = set()
    for folder in os.get_exec_path():
        with suppress(OSError):
            found |= {path.name.rpartition("-")[2] for path in Path(folder).glob("mlir-opt-*")}
    releases = sorted((int(n) for n in found if n.isdecimal()), key=lambda n: (n != FOLLOWED, -n))
    return [f"mlir-opt-{release}" for release in releases]


def find(given: str | None) -> str:
    """The path of the program that was given, or else of the best one on PATH."""
    if given is None:
        if path := next(filter(None, map(shutil.which, ["mlir-opt", *_versioned_names()])), None):
            return path
        raise IrkitError(f"there is no mlir-opt or mlir-opt-{FOLLOWED} on PATH", help=_INSTALL)
    try:
        file = Path(given).expanduser().absolute()
        if path := shutil.which(given) or shutil.which(file):
            return os.fspath(Path(path).absolute())
        fault = "is not an executable file" if file.exists() else "does not exist"
    except (OSError, RuntimeError, ValueError):
        fault = "is not a valid path"
    help = "Give the path of the program itself, such as `build/bin/mlir-opt`."
    raise IrkitError(f"{given[:_QUOTED]!r} {fault}", help=help)


def version_of(path: str) -> str:
    done = run(path, ["--version"], "")
    if found := re.search(r"LLVM version (\d{1,4}\b[\w.+~-]*)", done.output + done.errors):
        return found[1]
    fault = done.ending if done.status else "names no LLVM version"
    help = "Check that it is mlir-opt, and that it runs in a terminal."
    raise IrkitError(f"{path} does not work as mlir-opt: on `--version` it {fault}", help=help)


def run(path: str, flags: Sequence[str], text: str, folder: Path | None = None) -> ProcessResult:
    """Raises IrkitError if the program does not start, does not end or prints without end."""
    # Files, not pipes: a child that outlives the program could hold a pipe open for ever.
    try:
        with TemporaryFile() as given, TemporaryFile() as output, TemporaryFile() as errors:
            given.write(text.encode(errors="replace"))
            given.seek(0)
            process = subprocess.Popen(
                [path, *flags],
                cwd=folder,
                stdin=given,
                stdout=output,
                stderr=errors,
                # A crash is an expected outcome, and symbolising its stack takes seconds.
                env={**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"},
                start_new_session=True,
            )
            try:
                status = _wait(path, process, (output, errors))
            finally:
                _stop(process)
            return ProcessResult(status, _read(output), _read(errors))
    except OSError as error:
        help = "Check that it is a program for this machine."
        raise IrkitError(f"cannot run {path}: {error.strerror}", help=help) from None


def _wait(path: str, process: subprocess.Popen[bytes], files: Sequence[IO[bytes]]) -> int:
    deadline = time.monotonic() + limits.SUBPROCESS_SECONDS
    help = "Check that it is mlir-opt, or try a smaller input."
    while True:
        with suppress(subprocess.TimeoutExpired):
            process.wait(_POLL_SECONDS)
        if sum(os.fstat(file.fileno()).st_size for file in files) > limits.SUBPROCESS_BYTES:
            limit = f"the limit of {limits.SUBPROCESS_BYTES >> 20} MiB"
            raise IrkitError(f"{path} printed more than {limit}", help=help)
        if process.returncode is not None:
            return process.returncode
        if time.monotonic() > deadline:
            limit = f"the limit of {limits.SUBPROCESS_SECONDS} s"
            raise IrkitError(f"{path} did not end within {limit}, and was stopped", help=help)


def _stop(process: subprocess.Popen[bytes]) -> None:
    if process.poll() is None:
        if hasattr(os, "killpg"):  # a wrapper script has children, in the session made for it
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()


def _read(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(limits.SUBPROCESS_BYTES).decode(errors="replace")
