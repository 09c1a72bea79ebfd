"""What the user chose: the target, its backend and chip, and the options of its passes."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from irkit.syntax.module import Module

FOLD_EXT = "fold-ext"


@dataclass(frozen=True)
class Settings:
    target: str = "mma"
    backend: str | None = None
    options: frozenset[str] = frozenset()  # each turns on a pass of the target, such as FOLD_EXT
    # False where only the IR and the passes' own faults are wanted, as in `irkit opt`.
    looks_ahead: bool = True
    chip: str | None = None  # such as "sm_75"; else that of the file, or the backend's usual one

    @classmethod
    def of(
        cls,
        target: str | Settings = "mma",
        fold_ext: bool = False,
        backend: str | None = None,
        chip: str | None = None,
    ) -> Settings:
        """From the arguments of a public function, where `target` may be whole settings."""
        base = target if isinstance(target, Settings) else cls(target)
        options = frozenset(base.options) | ({FOLD_EXT} if fold_ext else set())
        backend = base.backend if backend is None else backend
        return cls(base.target, backend, options, chip=base.chip if chip is None else chip)


class Asked(NamedTuple):
    """The call behind a result, from which its page offers the other views of that module."""

    module: Module
    settings: Settings
