"""Cuts the pipeline that a report offers into commands, each with a title and a reason."""

import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irkit.diagnostics.findings import Backend
from irkit.targets.common.recipes.route import Command


class Phase(NamedTuple):
    """It begins at the first word that holds `mark`."""

    mark: str
    title: str
    reason: str = ""


APPROXIMATE = Phase(
    "--test-math-polynomial-approximation",
    "Approximate math functions",
    "These would be calls of a library. Upstream's polynomials need none, and differ from the "
    "exact functions in the last bits of an f32.",
)
_OTHER = Phase("", "Prepare for the next step")


def _programs(build: Backend) -> Iterator[list[str]]:
    words: list[str] = []
    for word in (*shlex.split(f"mlir-opt {build.pipeline} | {build.then}"), "|"):
        if word != "|":
            words.append(word)
        elif words:
            yield words
            words = []


def commands_of(build: Backend, phases: Sequence[Phase]) -> list[Command]:
    """Only mlir-opt can stop between two of its arguments, and go on from what it printed."""
    commands = []
    for tool, *arguments in _programs(build):
        runs: list[tuple[Phase, list[str]]] = [(_OTHER, [])]
        for word in arguments:
            current, own = runs[-1]
            if phase := next((each for each in phases if each.mark in word), None):
                if current is _OTHER:  # what came before prepares for this phase
                    runs[-1] = phase, own
                elif tool == "mlir-opt" and phase.title != current.title:
                    runs.append((phase, []))
            runs[-1][1].append(word)
        commands += [Command(each.title, each.reason, tool, tuple(own)) for each, own in runs]
    return commands
