"""A schedule in the making. Each look at its IR runs the user's mlir-opt on all steps so far."""

import re
from collections.abc import Iterator, Sequence

from irkit.diagnostics.errors import IrkitError
from irkit.ir.core import Operation
from irkit.reading import parse
from irkit.recipes.folder import INPUT, SCHEDULE
from irkit.recipes.records import RecipeStep
from irkit.syntax.module import Module
from irkit.targets.common.recipes.route import NoWayError
from irkit.targets.common.recipes.schedule import (
    MODULE,
    TransformStep,
    codes_of,
    is_complete,
    script_of,
)
from irkit.toolchain.tools import Toolchain

_PRINT = TransformStep("", "", (f"transform.print {MODULE} : !op",))
_HEADER = re.compile(r"^\[\[\[ IR printer: \]\]\]\n", re.MULTILINE)
_RESULT = "scheduled.mlir"


def interpreter_flags(root: Operation) -> tuple[str, ...]:
    """mlir-opt's arguments, in a folder that has the input and the schedule."""
    # The interpreter would take a script in the input for the one to run.
    has_script = any(op.name.startswith("transform.") for op in root.walk())
    return (
        INPUT,
        *(["--test-transform-dialect-erase-schedule"] if has_script else []),
        f"--transform-preload-library=transform-library-paths={SCHEDULE}",
        "--transform-interpreter",
    )


class ScheduleDraft:
    """The input must be in the toolchain's folder."""

    def __init__(self, original: Module, toolchain: Toolchain) -> None:
        self._toolchain, self._flags = toolchain, interpreter_flags(original.root)
        self.steps: list[TransformStep] = []
        self.remarks: dict[str, None] = {}
        self._pending: list[TransformStep] = []
        self._texts, fault = self._run([_PRINT])  # before each step, and after the last
        if fault:
            help = "A recipe is made of its steps, so it must be able to read the input."
            raise IrkitError(f"on {original.source.name}, mlir-opt {fault}", help=help)
        self._module: Module | None = None

    def add(self, *steps: TransformStep) -> None:
        self._pending += steps

    def remark(self, text: str) -> None:
        self.remarks[text] = None

    @property
    def text(self) -> str:
        self._flush()
        return self._texts[-1]

    @property
    def module(self) -> Module:
        text = self.text
        if self._module is None or self._module.source.text != text:
            try:
                self._module = parse(text, "<after the schedule>")
            except IrkitError as error:
                message = f"irkit cannot read what mlir-opt printed: {error.message}"
                raise NoWayError(message, error.place) from None
        return self._module

    @property
    def root(self) -> Operation:
        return self.module.root

    def back_up_to(self, length: int) -> None:
        del self.steps[length:], self._texts[length + 1 :]
        self._pending = []

    def _run(self, steps: Sequence[TransformStep]) -> tuple[list[str], str]:
        """What the script prints, and how mlir-opt failed if it did."""
        (self._toolchain.folder / SCHEDULE).write_text(script_of(steps, ""), "utf-8")
        flags = [*self._flags, "--mlir-disable-threading", "-o", _RESULT]
        done = self._toolchain.call("mlir-opt", flags)
        texts = [text.rstrip("\n") + "\n" for text in _HEADER.split(done.output)[1:]]
        said = re.sub(r"\S+\.mlir:\d+:\d+: ", "", done.errors)
        return texts, done._replace(errors=said).ending if done.status else ""

    def _flush(self) -> None:
        pending, self._pending = self._pending, []
        if not pending:
            return
        texts, fault = self._run([*self.steps, *(s for step in pending for s in (step, _PRINT))])
        # If every step has printed, the verifier has refused the result of the last.
        texts = texts[: len(pending) - 1] if fault else texts
        for number, (step, text) in enumerate(zip(pending, texts, strict=False)):
            if text != self._texts[-1] or not is_complete([*self.steps, *pending[number + 1 :]]):
                self.steps.append(step)
                self._texts.append(text)
        if fault:
            raise NoWayError(f'at the step "{pending[len(texts)].title}", mlir-opt {fault}')

    def _lighter(self, number: int) -> Iterator[list[TransformStep]]:
        """The steps without that one, and without each of its patterns."""
        step = self.steps[number]
        yield [*self.steps[:number], *self.steps[number + 1 :]]
        for pattern in step.patterns:
            if (step := self.steps[number]).patterns[1:]:
                yield [*self.steps[:number], step.without(pattern), *self.steps[number + 1 :]]

    def prune(self) -> None:
        """Leave out each optional step and pattern without which the result is the same."""
        goal, length = self.text, len(self.steps)
        before = list(self.steps)
        for number in reversed(range(length)):
            for lighter in self._lighter(number) if self.steps[number].is_optional else ():
                if is_complete(lighter) and self._run([*lighter, _PRINT]) == ([goal], ""):
                    is_gone, self.steps = len(lighter) < len(self.steps), lighter
                    if is_gone:
                        break
        if self.steps != before:
            kept = list(self.steps)
            self.back_up_to(0)
            self.add(*kept)
            self._flush()

    def records(self) -> list[RecipeStep]:
        codes = ("\n".join(code) for code in codes_of(self.steps))
        return [
            RecipeStep("schedule", step.title, step.reason, code, before, after)
            for step, code, before, after in zip(
                self.steps, codes, self._texts, self._texts[1:], strict=False
            )
        ]
