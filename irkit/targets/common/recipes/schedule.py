"""A transform script as a list of steps, each with its reason.

A step may give a new value to a handle, as `%matmul = tile %matmul` does. Writing the script makes
the names unique, so a step that changes nothing can be left out and the others still fit.
"""

import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from irkit.diagnostics.words import commas

MODULE = "%module"
_HANDLE = re.compile(r'"[^"]*"|%\w+')
_DEFINITIONS = re.compile(r"\s*(%\w+(, %\w+)* = |\^bb0.*)")
_WIDTH = 96


@dataclass(frozen=True)
class TransformStep:
    """`lines` are transform ops. `patterns` are applied after them, each with what it does."""

    title: str
    reason: str
    lines: tuple[str, ...] = ()
    patterns: tuple[tuple[str, str], ...] = ()
    is_optional: bool = False  # whether later steps may do its work, so that it is worth a try

    @property
    def code(self) -> list[str]:
        if not self.patterns:
            return list(self.lines)
        inner = [
            f"  transform.apply_patterns.{name}{does and f'  // {does}'}"
            for name, does in self.patterns
        ]
        return [*self.lines, f"transform.apply_patterns to {MODULE} {{", *inner, "} : !op"]

    def without(self, pattern: tuple[str, str]) -> "TransformStep":
        return replace(self, patterns=tuple(each for each in self.patterns if each != pattern))


def op(results: Sequence[str], name: str, text: str, operands: int = 1) -> str:
    """A transform op that has a function type, and takes and gives handles of any op."""
    given = commas(["!op"] * len(results))
    signature = f"({commas(['!op'] * operands)}) -> {given if len(results) == 1 else f'({given})'}"
    return f"{commas(results)}{' = ' if results else ''}transform.{name} {text} : {signature}"


def match(handle: str, names: Iterable[str], attributes: str = "", within: str = MODULE) -> str:
    quoted = commas(f'"{name}"' for name in dict.fromkeys(names))
    having = f" attributes{{{attributes}}}" if attributes else ""
    return op([handle], "structured.match", f"ops{{[{quoted}]}}{having} in {within}")


def annotate(handle: str, name: str, value: str) -> tuple[str, str]:
    param = f"%new_{name.rpartition('.')[2]}"
    return (
        f"{param} = transform.param.constant {value} -> !transform.any_param",
        f'transform.annotate {handle} "{name}" = {param} : !op, !transform.any_param',
    )


def run_pass(name: str, options: str = "", on: str = MODULE) -> str:
    with_options = f" with options = {{{options}}}" if options else ""
    return op([on], "apply_registered_pass", f'"{name}"{with_options} to {on}')


def _halves(line: str) -> tuple[str, str]:
    """The part of a line that defines handles, and the part that uses them."""
    found = _DEFINITIONS.match(line)
    return line[: found.end() if found else 0], line[found.end() if found else 0 :]


def is_complete(steps: Iterable[TransformStep]) -> bool:
    """Whether each handle is defined before it is used."""
    known = {MODULE}
    for line in (line for step in steps for line in step.code):
        defined, used = (set(_HANDLE.findall(half)) for half in _halves(line))
        if any(name.startswith("%") for name in used - known):
            return False
        known |= defined
    return True


class _Names:
    def __init__(self) -> None:
        self._versions = Counter([MODULE])

    def _latest(self, found: re.Match[str]) -> str:
        version = self._versions[found[0]]
        return f"{found[0]}_{version}" if version > 1 else found[0]

    def unique(self, line: str) -> str:
        defining, using = _halves(line)
        using = _HANDLE.sub(self._latest, using)
        self._versions.update(_HANDLE.findall(defining))
        return _HANDLE.sub(self._latest, defining) + using


def comment(text: str, mark: str) -> list[str]:
    lines = textwrap.wrap(text, _WIDTH, break_long_words=False, break_on_hyphens=False)
    return [f"{mark} {line}" for line in lines]


def codes_of(steps: Iterable[TransformStep]) -> Iterator[list[str]]:
    """The lines of each step, as they stand in the script."""
    names = _Names()
    return ([names.unique(line) for line in step.code] for step in steps)


def script_of(steps: Sequence[TransformStep], heading: str) -> str:
    body = []
    for number, (step, code) in enumerate(zip(steps, codes_of(steps), strict=True), 1):
        body += [*comment(f"{number}. {step.title}. {step.reason}", "//"), *code, ""]
    is_consumed = any(line.startswith(f"{MODULE} = ") for step in steps for line in step.lines)
    effect = "consumed" if is_consumed else "readonly"
    lines = [
        *comment(heading, "//"),
        "!op = !transform.any_op",
        "",
        "module attributes {transform.with_named_sequence} {",
        f"  transform.named_sequence @__transform_main({MODULE}: !op {{transform.{effect}}}) {{",
        *(f"    {line}".rstrip() for line in body),
        "    transform.yield",
        "  }",
        "}",
    ]
    return "\n".join(lines) + "\n"
