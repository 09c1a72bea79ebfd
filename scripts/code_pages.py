"""Writes docs/codes.md and docs/codes/ from the catalogue."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from irkit.catalogue.pages import Page, pages, sections
from irkit.render.codes.words import how_to_try, paragraphs, titled_examples

DOCS = Path(__file__).parents[1] / "docs"
_NOTICE = "<!-- `make codes` writes this from irkit/catalogue. Edit it there. -->"
_INTRODUCTION = """\
A code means one condition, and stays the same between releases. Its page has the rule, the reason
for it, and a failing and a working example. `irkit code CODE` shows the same page.

A code is listed once, though other targets may give it too: `nvgpu` shares most of those of `mma`.
A blocker's code also appears as a note where it is only the consequence of another finding. Notes
are shown by `--all`."""


def _page(page: Page) -> Iterator[str]:
    section = f"[{page.section.title}](../codes.md#{page.section.title.lower().replace(' ', '-')})"
    yield f"# `{page.name}`"
    yield f"{page.code.kind.title()}: {page.code.label}. {section}.".replace("?.", "?")
    for title, text in paragraphs(page).items():
        yield f"**{title}.** {text}"
    for title, example in titled_examples(page).items():
        yield f"## {title}\n\n```mlir\n{example}\n```"
    yield how_to_try(page)


def _index() -> Iterator[str]:
    yield from ("# Reason codes", _INTRODUCTION)
    for section, own in sections():
        rows = (f"| [`{p.name}`](codes/{p.name}.md) | {p.code.kind} | {p.rule} |" for p in own)
        yield f"## {section.title}"
        yield "\n".join(["| Code | Kind | Rule |", "|---|---|---|", *rows])


def files() -> dict[Path, str]:
    parts = {DOCS / "codes" / f"{page.name}.md": _page(page) for page in pages()}
    parts[DOCS / "codes.md"] = _index()
    return {path: "\n\n".join([*each, _NOTICE]) + "\n" for path, each in parts.items()}


if __name__ == "__main__":
    wanted = files()
    (DOCS / "codes").mkdir(exist_ok=True)
    for stale in set(DOCS.glob("codes/*.md")) - set(wanted):
        stale.unlink()
    for path, text in wanted.items():
        path.write_text(text, encoding="utf-8")
