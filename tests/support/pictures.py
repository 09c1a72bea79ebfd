"""What the pictures in a piece of HTML show, whichever fonts laid them out."""

import base64
import re
from xml.etree import ElementTree

_SVG = "{http://www.w3.org/2000/svg}"
_PICTURE = re.compile(r"data:image/svg\+xml;base64,([\w+/=]+)")
# Graphviz sizes each node to its label, so all of these follow from the installed fonts.
_GEOMETRY = {"x", "y", "d", "points", "transform", "width", "height", "viewBox"}


def _elements(element, depth=0):
    """A line for each node, edge, shape and text, with its colours, style and tooltip."""
    look = {name: value for name, value in element.items() if name not in _GEOMETRY}
    tag, text = element.tag.removeprefix(_SVG), (element.text or "").strip()
    yield f"{' ' * depth}{tag} {look} {text}"
    for child in element:
        yield from _elements(child, depth + 1)


def _content(match):
    svg = base64.b64decode(match[1]).decode()
    root = ElementTree.fromstring(svg)
    if root.find(f"{_SVG}g[@class='graph']") is None:
        return svg  # irkit's own drawing, which measures no font and says much by position
    return "\n".join(_elements(root))


def without_layout(html):
    """`html` with each picture spelled out, less the coordinates that Graphviz chose."""
    return _PICTURE.sub(_content, html)
