"""Writes `build.sh`, and runs it."""

import shlex
import sys
from collections.abc import Sequence
from typing import NamedTuple

from irkit.recipes.folder import BUILD
from irkit.targets.common.recipes.route import Command
from irkit.targets.common.recipes.schedule import comment
from irkit.toolchain import program
from irkit.toolchain.tools import Toolchain

IRKIT = "irkit"
_START = """\
if [ $# -gt 0 ]; then
  stages=$1
else
  stages=$(mktemp -d)
  trap 'rm -rf -- "$stages"' EXIT
fi
case $stages in /*) ;; *) stages=$PWD/$stages ;; esac
case $0 in /*) cd "${0%/*}/" ;; */*) cd "./${0%/*}" ;; esac"""


class BuildResult(NamedTuple):
    outputs: list[str]  # of each command that succeeded
    fault: str  # how the next one failed, if one did


def _variable(tool: str) -> str:
    return tool.replace("-", "_")


def spelled(command: Command) -> str:
    """As a person would type it."""
    return shlex.join([command.tool, *command.arguments])


def _definition(tool: str, toolchain: Toolchain) -> str:
    if tool == IRKIT:
        return f'{IRKIT}() {{ {shlex.quote(sys.executable)} -P -m {IRKIT} "$@"; }}'
    return f"{_variable(tool)}={shlex.quote(toolchain.find(tool) or tool)}"


def _stage(number: int) -> str:
    return f'"$stages/{number}.txt"'


def _call(command: Command, number: int, is_last: bool) -> list[str]:
    words = [IRKIT if command.tool == IRKIT else f'"${_variable(command.tool)}"']
    words += map(shlex.quote, command.arguments)
    words += [f"<{_stage(number - 1)}"] if number > 1 else []
    words += [] if is_last else [f">{_stage(number)}"]
    if command.tool == IRKIT:  # it reports each repair, which matters only if it fails
        words += ['2>"$stages/fix.log" ||']
        words += [f"[ $? = {command.status} ] ||"] if command.status else []
        words += ['{ cat "$stages/fix.log" >&2; exit 1; }']
    lines = [words[0]]
    for word in words[1:]:
        if len(lines[-1]) + len(word) > 96:
            lines[-1] += " \\"
            lines.append(" ")
        lines[-1] += f" {word}"
    return lines


def script_of(commands: Sequence[Command], heading: str, toolchain: Toolchain) -> str:
    """No pipes, since `sh` would not notice a failure in the middle of one."""
    usage = f"Usage: sh {BUILD} [FOLDER]. With a FOLDER that exists, each stage is kept there."
    lines = ["#!/bin/sh", *comment(heading, "#"), f"# {usage}", "set -eu", ""]
    lines += [_definition(tool, toolchain) for tool in dict.fromkeys(c.tool for c in commands)]
    lines += ["", _START]
    for number, command in enumerate(commands, 1):
        lines += ["", *comment(f"{number}. {command.title}. {command.reason}", "#")]
        lines += _call(command, number, number == len(commands))
    return "\n".join(lines) + "\n"


def run(commands: Sequence[Command], toolchain: Toolchain) -> BuildResult:
    """The input and the schedule must be in the toolchain's folder."""
    folder = toolchain.folder
    (folder / BUILD).write_text(script_of(commands, "", toolchain), "utf-8")
    stages = [folder / f"{number}.txt" for number in range(1, len(commands))]
    for stage in stages:
        stage.unlink(missing_ok=True)
    done = program.run("/bin/sh", [BUILD, "."], "", folder)
    outputs = [stage.read_text("utf-8", "replace") for stage in stages if stage.exists()]
    if not done.status:
        return BuildResult([*outputs, done.output], "")
    # The shell makes a command's file before it starts the command, and every stage prints IR.
    if outputs and (len(outputs) < len(stages) or not outputs[-1]):
        outputs.pop()
    status = 128 - done.status if done.status > 128 else done.status
    return BuildResult(outputs, done._replace(status=status).ending)
