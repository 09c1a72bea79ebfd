"""mlir-opt's way of naming passes: flags with one dash or two, or `--pass-pipeline`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from itertools import islice

import click

from irkit.api import TARGETS
from irkit.targets.common.target import Target

_PIPE_HELP = "pipe the output into mlir-opt for anything else"
_DEFAULT_OPTIONS = re.compile(r"\{?\s*(use-nvgpu=(false|0))?\s*\}?")
_ANCHORED = re.compile(r"\s*(?:builtin\.module|any)\s*\((.*)\)\s*", re.DOTALL)


def _pass(name: str, options: str) -> Target:
    target = next((target for target in TARGETS.values() if target.flag == name), None)
    if target is None or not _DEFAULT_OPTIONS.fullmatch(options):
        known = ", ".join(f"--{target.flag}" for target in TARGETS.values())
        wanted = f"--{name}={options}" if options else f"--{name}"
        raise click.UsageError(f"irkit opt does not know {wanted}. It runs {known}; {_PIPE_HELP}.")
    return target


def _pipeline(text: str) -> Iterator[Target]:
    anchored = _ANCHORED.fullmatch(text)
    if not anchored or "(" in anchored[1]:
        form = "builtin.module(PASS, ...), with no nesting"
        raise click.UsageError(f"irkit opt takes a pipeline of the form {form}; {_PIPE_HELP}.")
    for item in filter(str.strip, anchored[1].split(",")):
        name, brace, options = item.strip().partition("{")
        yield _pass(name.strip(), brace + options)


def split_passes(arguments: Sequence[str]) -> tuple[list[Target], list[str]]:
    """The passes that `arguments` name, in order, and the other arguments in click's spelling."""
    passes: list[Target] = []
    rest: list[str] = []
    remaining = iter(arguments)
    for argument in remaining:
        name, _, value = argument.lstrip("-").partition("=")
        if argument == "--":
            rest += [argument, *remaining]
        elif argument == "-" or not argument.startswith("-"):
            rest.append(argument)
        elif name == "o":
            rest += ["-o", value] if value else ["-o", *islice(remaining, 1)]
        elif name in ("split-input-file", "help"):
            rest.append(f"--{name}")
        elif name == "pass-pipeline":
            passes += _pipeline(value or next(remaining, ""))
        elif name != "allow-unregistered-dialect":
            passes.append(_pass(name, value))
    return passes, rest
