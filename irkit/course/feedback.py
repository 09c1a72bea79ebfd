"""What a checker says about an answer. A wrong one raises nothing, so "Run All" goes on."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Literal, ParamSpec

from irkit.diagnostics.errors import IrkitError
from irkit.diagnostics.findings import Finding
from irkit.diagnostics.words import listed
from irkit.drawing import theme
from irkit.drawing.markup import prose, tag
from irkit.render.summary import sentence

P = ParamSpec("P")
_LOOKS = {
    "right": ("✓ Right.", theme.BLUE, theme.BLUE_WASH),
    "wrong": ("✕ Not yet.", theme.ORANGE, theme.ORANGE_WASH),
    "open": ("○ Your turn.", theme.MUTED, theme.SHADE),
}


@dataclass(frozen=True, repr=False)
class Feedback:
    status: Literal["right", "wrong", "open"]
    lines: tuple[str, ...]

    def __repr__(self) -> str:
        return f"{_LOOKS[self.status][0]} " + "\n".join(self.lines)

    def _repr_html_(self) -> str:
        label, ink, wash = _LOOKS[self.status]
        text = tag("b", f"{label} ", f"color:{ink}") + "<br>".join(map(prose, self.lines))
        look = f"color:{theme.INK};background-color:{wash};border-left:4px solid {ink}"
        return tag("div", text, f"{theme.SANS};{look};padding:8px 12px;line-height:1.5")


def right(*lines: str) -> Feedback:
    return Feedback("right", lines)


def wrong(*lines: str) -> Feedback:
    return Feedback("wrong", lines)


def unanswered(what_to_do: str) -> Feedback:
    return Feedback("open", (what_to_do,))


def checker(grade: Callable[P, Feedback]) -> Callable[P, Feedback]:
    """`...` stands for an answer that is still to come, and an IrkitError for a wrong one."""

    @wraps(grade)
    def kindly(*arguments: P.args, **options: P.kwargs) -> Feedback:
        if _has_blank([arguments, options]):
            return unanswered("Put your answer in place of each `...`, and run the cell again.")
        try:
            return grade(*arguments, **options)
        except IrkitError as error:
            where = f"Line {error.line} of the kernel: " if error.line else ""
            problem = sentence(where + error.message)
            return wrong(problem, *filter(None, [error.help and sentence(error.help)]))

    return kindly


def _has_blank(answer: object) -> bool:
    if isinstance(answer, Mapping):
        answer = list(answer.values())
    return any(map(_has_blank, answer)) if isinstance(answer, list | tuple) else answer is ...


def said(finding: Finding) -> str:
    return f"`{finding.code}` on line {finding.line}: {finding.message}."


def ticked(names: Iterable[object], conjunction: str = "and") -> str:
    return listed((f"`{name}`" for name in names), conjunction)
