"""The scripts and style sheets of the views, which `make frontend` bundles into `static`."""

from __future__ import annotations

from functools import cache
from importlib.resources import files

from irkit.drawing import theme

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
def style() -> str:
    themed = (
        f'.irkit svg:not(.ir-unthemed) [{paint}="{colour}"] {{ {paint}: var(--{variable}); }}'
        for colour, variable in _VARIABLES.items()
        for paint in ("fill", "stroke")
    )
    return "\n".join([*themed, static("workbench.css")])
