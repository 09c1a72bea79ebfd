"""Ways to drive the workbench, in a notebook or on a saved page."""

from xml.etree import ElementTree

from playwright.sync_api import expect

from tests.support.inputs import kernel

expect.set_options(timeout=60_000)

TABS = ("Explain", "Slice", "Steps", "Tiles", "Table")
NASTY = r"</script><script>document.title=1</script><img src=x> \\N & ' \22 $a$"
NASTY_IR = kernel(
    f'%a = read %A // {NASTY}\n%n = arith.negf %a {{note = "{NASTY}"}} : V\nwrite %n, %B\n'
    f'%b = read %B\n%m = arith.negf %b : V\n"x.{NASTY}"(%m) : (V) -> ()'
).replace("@kernel", f'@"{NASTY}"')


def tab(bench, name):
    bench.get_by_role("tab", name=name, exact=True).click()
    return bench.get_by_role("tabpanel", name=name)


def press(panel, name):
    panel.get_by_role("button", name=name, exact=True).click()


def group(panel, name):
    return panel.get_by_role("group", name=name, exact=True)


def row(listing, line):
    return listing.locator(f".ir-row[data-line='{line}']").first


def shows_user_text_as_text(bench):
    for name in TABS:
        panel = tab(bench, name)
        if name == "Steps":
            press(panel, "Next step")
            expect(group(panel, "Diff")).to_contain_text("<img src=x>")
        expect(panel).to_contain_text(NASTY.replace(r"\\N & ' \22 $a$", ""))
    expect(row(tab(bench, "Explain"), 2)).to_contain_text("%a =")
    bench.get_by_label("Full lines").first.check()
    expect(row(bench, 2)).to_contain_text(NASTY)
    expect(bench.locator("script, img")).to_have_count(0)
    assert bench.page.title() != "1"


def follow_the_log(view):
    """From the timeline to the blocker, and back to the dump in which it first shows."""
    timeline, bench = view.locator(".irkit-timeline"), view.locator(".irkit:visible")
    expect(timeline.locator("tr[aria-current=true]")).to_contain_text("the conversion's input")
    blocker = bench.locator(".ir-finding.ir-blocker")
    expect(blocker).to_contain_text("line 375:12")
    expect(blocker).to_contain_text("transform-interpreter brought it in")
    timeline.locator("tr", has_text="read-rank first shows").click()
    expect(bench).to_contain_text("dump 0 of the log, after transform-interpreter")
    expect(blocker).to_contain_text("line 20:14")
    timeline.locator("tr[data-dump='9']").press("Enter")
    expect(bench.get_by_role("status").first).to_contain_text("converts")


def has_lines(view, selector, lines):
    """Waits until the rows or nodes that match are those of `lines`."""
    view.page.wait_for_function(
        "([view, selector, lines]) => [...new Set([...view.querySelectorAll(selector)]"
        ".map(each => +each.dataset.line))].sort((a, b) => a - b).join() === lines.join()",
        arg=[view.element_handle(), selector, sorted(set(lines))],
    )


def title(panel):
    return panel.get_by_role("heading")


def downloaded(panel, button):
    with panel.page.expect_download() as download:
        press(panel, button)
    return download.value.path().read_text("utf-8")


def saved_svg(panel, name):
    root = ElementTree.fromstring(downloaded(panel, f"Save the {name} as SVG"))
    assert root.tag == "{http://www.w3.org/2000/svg}svg"
    return " ".join(root.itertext())
