"""What a code's page says, in whatever form it is shown."""

from irkit.catalogue.pages import Example, Page

INDEX_HINT = "`irkit code CODE` shows the rule, the reason for it, and two examples."


def paragraphs(page: Page) -> dict[str, str]:
    return {"Rule": page.rule, "Why": page.why, "Help": page.help}


def titled_examples(page: Page) -> dict[str, Example]:
    # A note is no fault, so a kernel that has one does not fail.
    is_note = page.code.kind == "note"
    titles = ("With the note", "Without it") if is_note else ("Failing example", "Working example")
    return dict(zip(titles, page.examples(), strict=True))


def how_to_try(page: Page) -> str:
    options = page.options
    if value := page.why_not:
        call = f'irkit.Session(irkit.load(FILE), "{options["target"]}").why_not("{value}")'
    else:
        call = f"irkit explain FILE --target {options['target']}"
        call += f" --backend {options['backend']}" if options["backend"] else ""
        call += " --fold-ext" * options["fold_ext"] + (" --all" if page.code.kind == "note" else "")
    return f"Try either example with `{call}`."
