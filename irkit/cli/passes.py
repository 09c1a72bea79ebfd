"""mlir-opt's way of naming passes: flags with one dash or two, or `--pass-pipeline`."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import click

from irkit.targets import TARGETS
from irkit.targets.common.target import Pass, Target

_PIPE_HELP = "pipe the output into mlir-opt for anything else"
_SWITCH = re.compile(r"([\w-]+)(?:=(true|True|TRUE|1|false|False|FALSE|0))?")
_PIPELINE_TOKEN = re.compile(r"([\w.]+)\s*\(|([\w-]+)\s*(\{[^}]*\})?|(\S)")


class Scheduled(NamedTuple):
    target: Target
    named: Pass
    anchors: tuple[str, ...] = ()  # the nested ops that it runs on, outermost first


def known_passes() -> list[Pass]:
    return list(dict.fromkeys(each for target in TARGETS.values() for each in target.passes))


def _find(flag: str) -> Scheduled | None:
    found = (Scheduled(t, each) for t in TARGETS.values() for each in t.passes if each.flag == flag)
    return next(found, None)


def _pass(name: str, options: str) -> Scheduled:
    given = options.strip().removeprefix("{").removesuffix("}").strip()
    switch = _SWITCH.fullmatch(given)
    flag = f"{name}={switch[1]}=true" if switch else f"{name}={given}" if given else name
    if switch and (switch[2] or "").lower() in ("false", "0") and _find(flag):
        flag = name
    if found := _find(flag):
        return found
    known = ", ".join(f"--{each.flag}" for each in known_passes())
    wanted = f"--{name}={options}" if options else f"--{name}"
    raise click.UsageError(f"irkit opt does not know {wanted}. It runs {known}; {_PIPE_HELP}.")


def _pipeline(text: str) -> Iterator[Scheduled]:
    anchors: list[str] = []
    for anchor, name, options, other in _PIPELINE_TOKEN.findall(text):
        if anchor and (anchors or anchor in ("builtin.module", "any")):
            anchors.append(anchor)
        elif name and anchors:
            yield _pass(name, options)._replace(anchors=tuple(anchors[1:]))
        elif other == ")" and anchors:
            anchors.pop()
        elif other != ",":
            break
    else:
        if not anchors:
            return
    raise click.UsageError("a pipeline has the form builtin.module(PASS, func.func(PASS), ...).")


def split_passes(arguments: Sequence[str]) -> tuple[list[Scheduled], list[str]]:
    """The passes that `arguments` name, in order, and the other arguments in click's spelling."""
    passes: list[Scheduled] = []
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
        elif name in ("split-input-file", "help", "h"):
            rest.append("--help" if name == "h" else f"--{name}")
        elif name == "pass-pipeline":
            passes += _pipeline(value or next(remaining, ""))
        elif name != "allow-unregistered-dialect":
            passes.append(_pass(name, value))
    return passes, rest
