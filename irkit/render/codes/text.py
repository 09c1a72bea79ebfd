"""Pages and their index for a terminal."""

import textwrap

from click import style

from irkit.catalogue.pages import Example, Page, sections
from irkit.render.codes.words import INDEX_HINT, how_to_try, paragraphs, titled_examples
from irkit.render.text import code_tag, table_lines

_WIDTH = 80


def _paragraph(title: str, text: str) -> str:
    lines = textwrap.wrap(text, _WIDTH - 6, break_long_words=False, break_on_hyphens=False)
    return style(f"{title:<6}", bold=True) + f"\n{'':6}".join(lines)


def _example(title: str, example: Example, colour: str) -> str:
    lines = list(example.lines)
    for number in example.marked:
        text = lines[number].lstrip()
        lines[number] = lines[number].removesuffix(text) + style(text, fg=colour)
    coloured = str(example._replace(lines=lines))
    return f"{style(title, bold=True)}\n\n{textwrap.indent(coloured, '    ')}"


def page_text(page: Page) -> str:
    examples = zip(titled_examples(page).items(), ("red", "green"), strict=True)
    parts = [
        code_tag(page.code.kind, page.name) + style(f": {page.code.label}", bold=True),
        *(_paragraph(title, text) for title, text in paragraphs(page).items()),
        *(_example(title, example, colour) for (title, example), colour in examples),
        how_to_try(page),
    ]
    return "\n\n".join(parts)


def index_text() -> str:
    parts = []
    for section, pages in sections():
        rows = [(page.name, page.code.kind, page.code.label) for page in pages]
        parts.append("\n".join(table_lines([(section.title, "", ""), *rows])))
    return "\n\n".join([*parts, INDEX_HINT])
