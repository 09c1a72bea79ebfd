"""The real mlir-opt for the lessons. Where it is not installed, a recorded run stands in."""

import hashlib
import io
import json
import re
from collections.abc import Callable
from dataclasses import astuple
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from irkit import api
from irkit.diagnostics.errors import IrkitError
from irkit.dumps.log import Log
from irkit.recipes.records import KernelCost, KernelLaunch, Recipe, RecipeStep
from irkit.settings import Settings
from irkit.syntax.module import Module
from irkit.syntax.passlog import DumpStore
from irkit.targets.common.recipes.schedule import TransformStep, script_of
from irkit.toolchain import program

RECORDED = Path(__file__).with_name("recorded.json")
NOTICE = f"This is a recorded run, since mlir-opt {program.FOLLOWED} is not installed here."
_TIDY = ("--canonicalize", "--cse", "--mlir-print-local-scope")

# The results of the real runs so far. `make notebooks` saves them as the recording.
runs: dict[str, Any] = {}


class NotRecordedError(IrkitError):
    """Only the real compiler could answer."""


@cache
def _installed() -> str | None:
    """Another release would print something else than the lessons describe."""
    try:
        path = program.find(None)
        return path if program.version_of(path).startswith(f"{program.FOLLOWED}.") else None
    except IrkitError:
        return None


@cache
def _recording() -> dict[str, Any]:
    return dict(json.loads(RECORDED.read_bytes()))


def _key(*question: str) -> str:
    words = re.sub(r"//.*", "", "\n".join(question)).split()
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:16]


def _recorded(key: str) -> Any:
    if key not in _recording():
        raise NotRecordedError(
            f"this needs mlir-opt {program.FOLLOWED}, and the course has no recording of it",
            help=f"Install it (Debian: mlir-{program.FOLLOWED}-tools) and restart the notebook.",
        )
    return _recording()[key]


def _result(key: str, run: Callable[[str], Any]) -> Any:
    if not (mlir_opt := _installed()):
        return _recorded(key)
    if key not in runs:
        runs[key] = run(mlir_opt)
    return runs[key]


def _say_if_recorded() -> None:
    if not _installed():
        print(NOTICE)


def _after_step(text: str, step: str) -> str:
    def run(mlir_opt: str) -> dict[str, str]:
        script = script_of([TransformStep("", "", tuple(step.splitlines()))], "")
        flags = ["--transform-preload-library=transform-library-paths=step.mlir"]
        with TemporaryDirectory() as folder:
            Path(folder, "step.mlir").write_text(script, "utf-8")
            flags += ["--transform-interpreter", *_TIDY]
            done = program.run(mlir_opt, flags, text, Path(folder))
        return {"fault": done.ending} if done.status else {"output": done.output}

    result = _result(_key("transform", text, step), run)
    if "fault" in result:
        raise IrkitError(f"mlir-opt {result['fault']}")
    return str(result["output"])


def transform(module: Module, *steps: str) -> Module:
    """Each step is transform ops that start from `%module`. The IR is tidied after each."""
    text = str(module)
    for number, step in enumerate(steps, 1):
        if not isinstance(step, str):
            raise IrkitError(f"a step is the text of transform ops, not `{step!r:.40}`")
        try:
            text = _after_step(text, step)
        except NotRecordedError:
            raise
        except IrkitError as error:
            raise IrkitError(f"at step {number}, {error.message}") from None
    _say_if_recorded()
    return api.parse(text, module.source.name)


def pass_log(module: Module, passes: str) -> Log:
    """The IR before and after each of `passes`, which are flags of mlir-opt."""
    printing = ["--mlir-print-ir-before-all", "--mlir-print-ir-after-all"]

    def run(mlir_opt: str) -> str:
        flags = [*passes.split(), *printing, "--mlir-disable-threading", "--mlir-print-local-scope"]
        done = program.run(mlir_opt, flags, str(module))
        if done.status and "IR Dump" not in done.errors:
            raise IrkitError(f"mlir-opt {done.ending}")
        return done.errors

    text = _result(_key("log", str(module), passes), run)
    _say_if_recorded()
    return api.log_of(DumpStore.of_stream(io.BytesIO(text.encode()), f"{module.source.name}.log"))


def recipe(module: Module) -> Recipe:
    """`irkit.recipe`, for NVIDIA's tensor cores."""
    key = _key("recipe", str(module))
    if mlir_opt := _installed():
        found = api.recipe(module, "mma", "nvvm", mlir_opt=mlir_opt)
        plain = ("verdict", "files", "output", "cost", "launches", "confirmed", "unconfirmed")
        runs[key] = {
            **{name: getattr(found, name) for name in plain},
            "steps": [astuple(step) for step in found.steps],
            "instruction": found.instruction and found.instruction.pattern,
        }
        return found
    fields = dict(_recorded(key))
    fields["steps"] = [RecipeStep(*step) for step in fields["steps"]]
    fields["instruction"] = re.compile(fields["instruction"])
    fields["cost"] = KernelCost(*fields["cost"])
    fields["launches"] = [KernelLaunch(*launch) for launch in fields["launches"]]
    _say_if_recorded()
    return Recipe(module, Settings("mma", "nvvm"), **fields)
