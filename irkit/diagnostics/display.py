"""The hooks by which a result shows itself."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from pandas import DataFrame

    from irkit.syntax.module import Module


class Asked(NamedTuple):
    """The call behind a result, from which its page offers the other views of that module."""

    module: Module
    target: str
    fold_ext: bool = False
    backend: str | None = None


def _views() -> ModuleType:
    import irkit.render.views

    return irkit.render.views


class Displayable:
    """Text in a terminal, HTML in a notebook, a table on request."""

    def to_frame(self) -> DataFrame:
        """This result as a pandas table."""
        frame: DataFrame = _views().as_frame(self)
        return frame

    def to_html(self) -> str:
        """This result as one HTML page that needs no network."""
        return str(_views().as_page([self]))

    def _repr_html_(self) -> str:
        return str(_views().as_html(self))

    def __repr__(self) -> str:
        return str(_views().as_text(self))


class Drawable(Displayable):
    """A result that is also a picture."""

    def to_svg(self) -> str:
        """This result as one SVG document."""
        return str(_views().as_svg(self))
