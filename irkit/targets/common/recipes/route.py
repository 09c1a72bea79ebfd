"""What a target gives a recipe: its steps to the kernel, and its commands from there on."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

from irkit.diagnostics.errors import IrkitError
from irkit.ir.core import Operation
from irkit.settings import Settings
from irkit.targets.common.recipes.schedule import TransformStep
from irkit.targets.common.records import Report

Tile = tuple[int, int, int]


class Draft(Protocol):
    """A schedule in the making, on which the real mlir-opt is run."""

    @property
    def root(self) -> Operation:
        """The IR after the steps so far. Raises NoWayError if one of them fails."""

    def add(self, *steps: TransformStep) -> None:
        """Those that turn out to change nothing are left out."""

    def remark(self, text: str) -> None:
        """Tell the user of something that the kernel cannot do better."""


class NoWayError(IrkitError):
    """The way that was tried does not lead to the matrix instructions."""


class Way(NamedTuple):
    """The choices to go back on if the steps that follow from them fail."""

    fuses: bool = True
    unrolls: bool = True  # whether upstream splits a tile into instructions
    im2col: bool = False
    remark: str = ""  # what the user should know if it is taken


USUAL = Way()
UNFUSED = Way(fuses=False, remark="The ops around the matmul are not fused with it.")
IM2COL = Way(im2col=True, remark="The convolution goes through a copy of its windows.")


class Command(NamedTuple):
    """One program of a build. It reads what the one before it printed."""

    title: str
    reason: str
    tool: str
    arguments: tuple[str, ...]
    status: int = 0  # that it ends with when all is well


class Tools(Protocol):
    def run(self, name: str, arguments: Sequence[str], given: str = "") -> str:
        """Run a tool in an empty folder that lasts for the recipe. Gives its standard error.

        Raises IrkitError if the tool is missing or fails.
        """


class Route(ABC):
    """The way from linalg to one backend of a target."""

    ways: Sequence[Way]
    instruction: re.Pattern[str]  # finds the matrix instructions in what the build prints
    # In the first IR of the build that has them: the ops that are matrix instructions, and loads.
    products: tuple[str, ...]
    loads: tuple[str, ...]
    barriers: tuple[str, ...] = ()
    spill_unit: str
    # The repairs with a condition that a recipe may use, and why that condition does no harm.
    allowed: Mapping[str, str] = {}
    # For each repair that recipes usually need, why no upstream step does its work.
    gaps: Mapping[str, str] = {}
    mended: tuple[str, ...] = ()  # the codes of faults that the commands make up for
    cautions: tuple[str, ...] = ("accumulator-in-memory",)  # the notes that a recipe passes on
    validator = ""  # the tool that checks the build's output, if it is installed

    def __init__(self, settings: Settings, tile: Tile | None) -> None:
        self.settings, self.tile = settings, tile

    @abstractmethod
    def plan(self, draft: Draft, way: Way) -> None:
        """Add the steps that take the IR, from whatever stage it is at, up to the conversion."""

    @abstractmethod
    def commands(self, kernel: Operation, report: Report) -> list[Command]:
        """From the kernel to the output, after the pipeline that its `report` offers."""

    def validate(self, output: str, tools: Tools) -> int | None:
        """Run the `validator`. Gives the bytes of registers that are spilled, if it says."""
        return None

    def is_copy_loop(self, op: Operation) -> bool:
        """Whether a later pass makes a loop over the elements of this load."""
        return False

    def spilled_tiles(self, outputs: Sequence[str]) -> int | None:
        """From what the commands printed, for a target that allocates its tiles itself."""
        return None
