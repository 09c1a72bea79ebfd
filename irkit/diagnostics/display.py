"""The hooks by which a result shows itself."""

from __future__ import annotations

import pkgutil
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pandas import DataFrame


# For each form, "module:function". The package fills this in, so no layer names one above it.
VIEWS: dict[str, str] = {}


def view(form: str, record: object) -> Any:
    return pkgutil.resolve_name(VIEWS[form])(record)


class Displayable:
    """Text in a terminal, HTML in a notebook, a table on request."""

    def to_frame(self) -> DataFrame:
        """This result as a pandas table."""
        frame: DataFrame = view("frame", self)
        return frame

    def to_html(self) -> str:
        """This result as one HTML page that needs no network."""
        return str(view("page", [self]))

    def _repr_html_(self) -> str:
        return str(view("html", self))

    def __repr__(self) -> str:
        return str(view("text", self))


class Drawable(Displayable):
    """A result that is also a picture."""

    def to_svg(self) -> str:
        """This result as one SVG document."""
        return str(view("svg", self))
