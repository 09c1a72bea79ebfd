"""What `irkit.recipe` returns. Text, HTML and tables are views of these."""

import os
import re
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple

from irkit.analysis.matmuls import Stage, find_matmuls
from irkit.diagnostics.display import Displayable
from irkit.diagnostics.errors import IrkitError
from irkit.reading import parse
from irkit.recipes import folder
from irkit.settings import Settings
from irkit.syntax.module import Module

Verdict = Literal["built", "unconfirmed", "stuck"]
_LOWERED = re.compile(r"^\s*(llvm\.func|spirv\.module|gpu\.binary) ", re.MULTILINE)


def _vector_level(text: str) -> Module | None:
    with suppress(IrkitError):
        if "func" in text and not _LOWERED.search(text):
            return parse(text, "<step>")
    return None


@dataclass(frozen=True, eq=False)
class RecipeStep:
    """`kind` is its place: in the `schedule`, or in the build as a `repair` or a `command`."""

    kind: Literal["schedule", "repair", "command"]
    title: str
    reason: str
    code: str
    before: str = field(repr=False)
    after: str = field(repr=False)

    @cached_property
    def result(self) -> Module | None:
        """The IR after this step. None once it is LLVM's or the backend's own."""
        return _vector_level(self.after)

    @cached_property
    def stages(self) -> list[Stage]:
        """The stage of each matmul after this step."""
        return (
            [products[0].stage for products in find_matmuls(self.result.root)]
            if self.result
            else []
        )

    @cached_property
    def diff(self) -> str | None:
        """The change, apart from the names of values. None where there is no `result`."""
        from irkit.dumps.diff import compare

        before = _vector_level(self.before)
        return compare(before, self.result).text if before and self.result else None


class KernelLaunch(NamedTuple):
    """A kernel, and the sizes that it must be launched with. A size is None if it is dynamic."""

    kernel: str
    grid: tuple[int | None, ...]
    block: tuple[int | None, ...]


class KernelCost(NamedTuple):
    """The first four are for one step of k in an inner tile, after the conversion."""

    instructions: int
    loads: int
    copy_loops: int  # loops that move a tile or a column one element at a time
    barriers: int
    scratch_bytes: int  # of the kernel that needs most
    all_barriers: int
    spills: int | None  # in `spill_unit`; None if the tool that knows is missing
    spill_unit: str


@dataclass(frozen=True, repr=False, eq=False)
class Recipe(Displayable):
    """The steps from a module to matrix instructions, as far as they were seen to work.

    Unless the verdict is `built`, `obstacle` says what stopped it or what was not confirmed.
    """

    original: Module
    settings: Settings
    verdict: Verdict
    steps: list[RecipeStep]
    obstacle: IrkitError | None = None
    files: dict[str, str] = field(default_factory=dict)  # by name; none if it is stuck
    output: str = ""  # what the build prints
    instruction: re.Pattern[str] | None = None
    cost: KernelCost | None = None
    launches: list[KernelLaunch] = field(default_factory=list)
    confirmed: list[str] = field(default_factory=list)
    unconfirmed: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def built(self) -> bool:
        return self.verdict == "built"

    @property
    def schedule(self) -> str:
        return self.files.get(folder.SCHEDULE, "")

    @property
    def script(self) -> str:
        return self.files.get(folder.BUILD, "")

    @cached_property
    def kernel(self) -> Module | None:
        text = self.files.get(folder.KERNEL)
        return parse(text, folder.KERNEL) if text else None

    @cached_property
    def instruction_lines(self) -> list[int]:
        """The lines of `output` that are matrix instructions."""
        lines = enumerate(self.output.splitlines(), 1)
        return [n for n, line in lines if self.instruction and self.instruction.search(line)]

    def write(self, path: str | os.PathLike[str]) -> None:
        """Put the files into a folder. Raises IrkitError rather than replace one of yours."""
        if not self.files:
            raise IrkitError("there is no recipe to write", help=str(self.obstacle))
        folder.write(path, self.files, self.original.source.name)

    def __bool__(self) -> bool:
        return self.built
