"""Small pieces of HTML. Whatever takes `text` escapes it; whatever takes `inner` does not."""

import base64
import html
import re

from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.words import count
from irkit.drawing import theme

SMALL = f"color:{theme.MUTED};font-size:12px"


def escape(text: str) -> str:
    # Jupyter hands what stands between two `$` to MathJax, unless they are in separate elements.
    return html.escape(printable(text)).replace("$", "<span>$</span>")


def attribute(text: str) -> str:
    return html.escape(printable(text))


def tag(name: str, inner: str, style: str = "", **attributes: str) -> str:
    pairs = {"style": style, **attributes}
    written = "".join(f' {key}="{attribute(value)}"' for key, value in pairs.items() if value)
    return f"<{name}{written}>{inner}</{name}>"


def prose(text: str) -> str:
    """`text`, with what stands in backquotes set as code."""
    parts = map(escape, re.split("`([^`]*)`", text))
    return "".join(tag("span", part, theme.MONO) if i % 2 else part for i, part in enumerate(parts))


def caption(text: str, aside: str = "") -> str:
    inner = tag("b", escape(text)) + tag("span", escape(aside), "margin-left:10px")
    return tag("div", inner, f"color:{theme.MUTED};font-size:12px;margin:12px 0 5px")


def framed(inner: str) -> str:
    return tag(
        "div", inner, f"border:1px solid {theme.RULE};border-radius:6px;overflow:auto;padding:3px 0"
    )


def fold(summary: str, inner: str) -> str:
    label = tag("summary", escape(summary), f"color:{theme.BLUE};cursor:pointer;font-size:12px")
    return tag("details", label + inner, "margin-top:6px")


def columns(*cells: tuple[str, str], style: str = "") -> str:
    """Side by side, or one under the other where the page is narrow."""
    inner = "".join(tag("div", cell, f"{size};min-width:0") for size, cell in cells)
    return tag("div", inner, f"display:flex;flex-wrap:wrap;{style}")


def entry(left: str, inner: str, width: int) -> str:
    """One of a list, under a rule. The HTML `left` names it, in a column of `width` pixels."""
    rule = f"border-top:1px solid {theme.RULE};padding-top:10px;margin-top:10px"
    return columns((f"flex:0 0 {width}px", left), ("flex:1 1 360px", inner), style=rule)


def more(total: int, most: int, noun: str, where: str) -> str:
    if total <= most:
        return ""
    return tag(
        "div",
        prose(f"{count(total - most, f'more {noun}')}: see `{where}`."),
        f"{SMALL};margin-top:8px",
    )


def image(svg: str, alt: str) -> str:
    data = base64.b64encode(svg.encode()).decode()
    style = f"max-width:100%;background-color:{theme.PAPER}"
    return f'<img src="data:image/svg+xml;base64,{data}" alt="{attribute(alt)}" style="{style}">'


def pill(text: str, ink: str, wash: str) -> str:
    look = f"color:{ink};background-color:{wash};font-weight:bold;font-size:12.5px"
    return tag("span", escape(text), f"{look};border-radius:12px;padding:3px 10px")


def card(title: str, badge: str, inner: str) -> str:
    """The frame of every view. It brings its own background, and a dark theme inverts it."""
    name = tag("span", escape(title), f"{theme.MONO};color:{theme.MUTED}")
    head = tag(
        "div",
        tag("span", badge, "float:right") + name,
        f"overflow-wrap:anywhere;padding:9px 18px;border-bottom:1px solid {theme.RULE}",
    )
    return tag(
        "div",
        head + tag("div", inner, "padding:14px 18px 16px"),
        f"{theme.SANS};font-size:13.5px;line-height:1.45;color:{theme.INK};text-align:left;"
        f"background-color:{theme.PAPER};border:1px solid {theme.RULE};border-radius:8px;"
        "margin:4px 0 12px;max-width:1100px;padding:0",
        **{"class": "irkit-card"},
    )


def heading(text: str, detail: str = "") -> str:
    return tag("div", escape(text), "font-size:17px;font-weight:bold") + tag("div", prose(detail))
