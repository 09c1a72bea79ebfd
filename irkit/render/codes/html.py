"""Pages and their index as HTML, and the short form that stands under a finding."""

from irkit.catalogue.pages import Example, Page, find, sections
from irkit.diagnostics.words import count
from irkit.drawing import theme
from irkit.drawing.markup import SMALL, caption, card, columns, escape, fold, heading, prose, tag
from irkit.render.codes.words import INDEX_HINT, how_to_try, paragraphs, titled_examples
from irkit.render.listing import whole_text
from irkit.render.summary import SYMBOLS, code_hint, sentence


def _paragraph(title: str, text: str) -> str:
    return tag("div", f"<b>{title}</b> {prose(text)}", "margin-top:6px;max-width:760px")


def why_fold(code: str) -> str:
    if not (page := find(code)):
        return ""
    inner = _paragraph("Rule", page.rule) + _paragraph("Why", page.why)
    return fold(
        "Why this rule?", inner + tag("div", prose(code_hint(code)), f"{SMALL};margin-top:6px")
    )


def _example(title: str, example: Example, wash: str) -> str:
    washes = {number + 1: wash for number in example.marked}
    aside = "shaded lines differ" if washes else ""
    return caption(title, aside) + whole_text("\n".join(example.lines), washes=washes)


def page_html(page: Page) -> str:
    code = page.code
    examples = zip(titled_examples(page).items(), (theme.ORANGE_WASH, theme.BLUE_WASH), strict=True)
    parts = [
        heading(page.name, sentence(code.label)),
        *(_paragraph(title, text) for title, text in paragraphs(page).items()),
        *(_example(title, example, wash) for (title, example), wash in examples),
        tag("div", prose(how_to_try(page)), f"{SMALL};margin-top:10px"),
    ]
    badge = tag("b", f"{SYMBOLS[code.kind]} {code.kind}", SMALL)
    return card(page.section.title, badge, "".join(parts))


def _row(page: Page) -> str:
    return columns(
        ("flex:0 0 240px", tag("span", escape(page.name), theme.MONO)),
        ("flex:0 0 90px", tag("span", page.code.kind, SMALL)),
        ("flex:1 1 320px", prose(page.rule)),
        style=f"border-top:1px solid {theme.RULE};padding:3px 0",
    )


def index_html() -> str:
    folds = (
        fold(f"{section.title}: {count(len(pages), 'code')}", "".join(map(_row, pages)))
        for section, pages in sections()
    )
    return card("irkit code", "", heading("Reason codes", f"`%{INDEX_HINT[1:]}") + "".join(folds))
