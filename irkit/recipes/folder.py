"""The folder that a recipe hands over. A record of checksums tells its files from the user's."""

import hashlib
import json
import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.words import listed
from irkit.syntax.writing import write_file

INPUT, SCHEDULE, KERNEL, BUILD = "input.mlir", "schedule.mlir", "kernel.mlir", "build.sh"
_RECORD = ".irkit-recipe"


def _checksum(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _checksums(folder: Path) -> list[str] | None:
    """Those of the files that recipes wrote there. None if the record itself is something else."""
    record = folder / _RECORD
    if not os.path.lexists(record):
        return []
    with suppress(ValueError, TypeError, KeyError):
        if record.is_file() and not record.is_symlink():
            return list(json.loads(record.read_bytes())["sha256"])
    return None


def _is_same_file(path: Path, name: str) -> bool:
    with suppress(OSError, RuntimeError, ValueError):  # the name of a source need not be a path
        return path.samefile(Path(name).expanduser())
    return False


def check(path: str | os.PathLike[str], source: str) -> Path:
    """Raises IrkitError if a recipe there would replace `source`, or a file of the user's."""
    try:
        folder = Path(path).expanduser()
        if not next(
            each for each in (folder, *folder.absolute().parents) if each.exists()
        ).is_dir():
            raise IrkitError(f"{path} is not a folder", help="a recipe is several files")
        known = _checksums(folder)
        kept = [_RECORD] if known is None else []
        for name in (INPUT, SCHEDULE, KERNEL, BUILD):
            file = folder / name
            if _is_same_file(file, source):
                help = "name another folder"
                raise IrkitError(f"{file} is the input, which recipe never changes", help=help)
            is_plain = file.is_file() and not file.is_symlink()
            if os.path.lexists(file) and not (
                is_plain and _checksum(file.read_bytes()) in (known or ())
            ):
                kept.append(name)
    except (OSError, RuntimeError, ValueError) as error:
        raise IrkitError(f"cannot write to {path}: {getattr(error, 'strerror', error)}") from None
    if kept:
        raise IrkitError(
            f"{path} has {listed(kept)}, which a recipe did not write or which changed since",
            help="nothing was written; name another folder, or move that away",
        )
    return folder


def write(path: str | os.PathLike[str], files: Mapping[str, str], source: str) -> None:
    folder = check(path, source)
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise IrkitError(f"cannot make the folder {path}: {error.strerror}") from None
    contents = {name: text.encode(errors="replace") for name, text in files.items()}
    checksums = list(map(_checksum, contents.values()))
    # Old and new together first, so that a run that is cut short leaves no file unaccounted for.
    write_file(folder / _RECORD, json.dumps({"sha256": [*(_checksums(folder) or ()), *checksums]}))
    for name, data in contents.items():
        write_file(folder / name, data)
    write_file(folder / _RECORD, json.dumps({"sha256": checksums}))
