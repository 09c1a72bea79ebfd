"""Errors that are the input's doing, shown without a traceback."""

from irkit.diagnostics.excerpt import excerpt, printable
from irkit.diagnostics.places import Place


class IrkitError(Exception):
    """Bad input or a bad request. `line` and `column` are None if it has no place in the text."""

    def __init__(self, message: str, place: Place | None = None, help: str = "") -> None:
        super().__init__(message)
        self.message = message
        self.place = place
        self.help = help

    @property
    def line(self) -> int | None:
        return self.place.line if self.place else None

    @property
    def column(self) -> int | None:
        return self.place.column if self.place else None

    def __str__(self) -> str:
        lines = [f"error: {printable(self.message)}"]
        gutter = " " * len(str(self.line or 0))
        if self.place:
            quoted = excerpt(self.place)
            lines += [
                f"{gutter}--> {printable(str(self.place))}",
                f"{gutter} |",
                f"{self.line} | {quoted.text}",
                f"{gutter} | {' ' * quoted.indent}{'^' * quoted.width}",
            ]
        if self.help:
            lines.append(f"{gutter} = help: {printable(self.help)}")
        return "\n".join(lines)

    def _render_traceback_(self) -> list[str]:
        """IPython shows these lines in place of a traceback."""
        return str(self).splitlines()
