"""What the verbs that show records share: each module in, each result out."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

import click
import webencodings

from irkit.cli.terminal import (
    BAD_INPUT,
    GOOD,
    STATUS_OF_AGREEMENT,
    Terminal,
    status_of,
)
from irkit.diagnostics.errors import IrkitError
from irkit.rewrite.trace import Trace
from irkit.syntax.module import Module
from irkit.targets.common.records import Report, Slice

if TYPE_CHECKING:
    from irkit.execute.records import Check
    from irkit.targets.common.layouts import Tiles

R = TypeVar("R", Report, Trace, Slice, "Tiles", "Check")


# How a file of each kind starts, after any comments and XML declaration.
_STARTS = {"html": r"<!doctype\s+html|<html[\s>]", "svg": r"<!doctype\s+svg|<svg[\s>]"}


def check_page(_context: click.Context, option: click.Parameter, name: str | None) -> str | None:
    """`--html *.mlir` must not turn the first kernel into a page."""
    kind = str(option.name)
    if name == "-":
        raise click.BadParameter("give the name of a file.")
    with suppress(OSError, RuntimeError):  # writing will report these
        if name and (path := Path(name).expanduser()).is_file():
            with path.open("rb") as file:
                start = webencodings.decode(file.read(4096), "utf-8")[0]
            pattern = rf"(?is)(?:\s|<!--.*?-->|<\?xml.*?>)*+(?:{_STARTS[kind]})"
            if start and not re.match(pattern, start):
                raise click.BadParameter(f"{name} exists and is not {kind.upper()}, so it is kept.")
    return name


html_option = click.option(
    "--html", metavar="OUT", callback=check_page, help="Also write the result as an HTML page."
)


def modules_in(terminal: Terminal, name: str) -> Iterator[Module | IrkitError]:
    """The chunks of a file, without those that hold only comments, unless all do."""
    empty, any_other = None, False
    for chunk in terminal.chunks(name):
        if isinstance(chunk, Module) and not chunk.root.body.first:
            empty = chunk
        else:
            any_other = True
            yield chunk
    if empty and not any_other:
        yield empty


def for_each_module(
    terminal: Terminal, files: Sequence[str], work: Callable[[Module], R]
) -> Iterator[R | IrkitError]:
    """Do `work` on every module, whatever goes wrong with the others."""
    for file in files:
        for module in modules_in(terminal, file):
            try:
                yield module if isinstance(module, IrkitError) else work(module)
            except IrkitError as error:
                yield error


def deliver(
    terminal: Terminal,
    results: Iterable[R | IrkitError],
    html: str | None,
    show: Callable[[R], None],
    judges: bool = True,
) -> int:
    if html:  # first, so that a closed pipe does not cost the page
        from irkit_widgets.pages import page_of

        results = list(results)
        terminal.write(html, page_of(results))
    status = GOOD
    for result in results:
        if isinstance(result, IrkitError):
            terminal.complain(result)
            status = BAD_INPUT
        else:
            show(result)
            if judges and not isinstance(result, Slice):
                status = max(status, status_of(result.verdict))
            if isinstance(result, Report) and result.verification:
                status = max(status, STATUS_OF_AGREEMENT[result.verification.agrees])
    return status
