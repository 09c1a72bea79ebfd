"""The script and the style sheet of the views, from the files in `static`."""

from __future__ import annotations

import re
from functools import cache
from graphlib import TopologicalSorter
from importlib.resources import files

from irkit.drawing import theme

_IMPORT = re.compile(r'^import \{[^}]*\} from "\./([\w-]+\.js)";\n', re.MULTILINE)
# Pictures come in the light theme's colours, so that a saved one stands alone.
_VARIABLES = {
    theme.PAPER: "paper",
    theme.INK: "ink",
    theme.MUTED: "muted",
    theme.SHADE: "shade",
    theme.BLUE: "blue",
    theme.BLUE_WASH: "blue-wash",
    theme.BLUE_TINT: "blue-tint",
    theme.ORANGE: "orange",
    theme.ORANGE_LINE: "orange-line",
    theme.ORANGE_WASH: "orange-wash",
}


def static(name: str) -> str:
    return (files("irkit_widgets") / "static" / name).read_text("utf-8")


@cache
def script(entry: str) -> str:
    """`entry` after the modules that it imports.

    A widget's code and a page's have no address that a relative import could start from, so the
    modules are joined, and their top-level names must differ.
    """
    imports: dict[str, list[str]] = {}
    pending = [entry]
    while pending:
        if (name := pending.pop()) not in imports:
            imports[name] = _IMPORT.findall(static(name))
            pending += imports[name]
    order = TopologicalSorter(imports).static_order()
    return "\n".join(_IMPORT.sub("", static(name)) for name in order)


@cache
def style() -> str:
    themed = (
        f'.irkit svg:not(.ir-unthemed) [{paint}="{colour}"] {{ {paint}: var(--{variable}); }}'
        for colour, variable in _VARIABLES.items()
        for paint in ("fill", "stroke")
    )
    return "\n".join([*themed, static("frame.css"), static("tabs.css")])
