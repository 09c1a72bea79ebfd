"""Writes files so that a reader, or a crash, finds the old one or the whole new one."""

import os
import shutil
from pathlib import Path

from irkit.diagnostics.errors import IrkitError


def write_file(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write `content`, text as UTF-8. Raises IrkitError."""
    name = os.fspath(path)
    data = content.encode(errors="replace") if isinstance(content, str) else content
    try:
        target = Path(name).expanduser()
        if target.exists() and not target.is_file():
            target.write_bytes(data)  # renaming over a device such as /dev/null would replace it
        else:
            _replace(target.resolve(), data)
    except (OSError, RuntimeError, ValueError) as error:
        raise IrkitError(f"cannot write {name}: {getattr(error, 'strerror', error)}") from None


def _replace(target: Path, data: bytes) -> None:
    # click's atomic files would do, but they also move a half-written file into place.
    draft = target.with_name(f".irkit-{os.urandom(6).hex()}")
    try:
        with draft.open("xb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
