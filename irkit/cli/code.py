"""`irkit code`: the page of a reason code."""

import click

from irkit.catalogue.pages import page_of
from irkit.cli.terminal import GOOD, Terminal
from irkit.render.codes import html, text


@click.command()
@click.argument("name", metavar="[CODE]", required=False)
@click.pass_obj
def code(terminal: Terminal, name: str | None) -> int:
    """Show the rule behind a reason code, with examples. Without CODE, list the codes."""
    if name is None:
        terminal.show_either(text.index_text(), html.index_html())
    else:
        page = page_of(name)
        terminal.show_either(text.page_text(page), html.page_html(page))
    return GOOD
