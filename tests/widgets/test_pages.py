"""The workbench as a page, opened from disk with no kernel."""

import pytest
from playwright.sync_api import expect

import irkit
from benchmarks import gen
from tests.support.inputs import BIAS_RELU, EXAMPLES, MATMUL, command
from tests.support.views import (
    NASTY_IR,
    follow_the_log,
    group,
    has_lines,
    press,
    saved_svg,
    shows_user_text_as_text,
    tab,
    title,
)

MASKED_TILES = EXAMPLES / "masked_tiles_f32.mlir"


@pytest.fixture
def offline(page, tmp_path):
    complaints, requests = [], []
    page.on("console", lambda said: said.type == "error" and complaints.append(said.text))
    page.on("pageerror", lambda error: complaints.append(error.stack))
    page.on("request", lambda request: requests.append(request.url))

    def opened(html):
        (tmp_path / "page.html").write_text(html, "utf-8")
        page.goto((tmp_path / "page.html").as_uri())
        return page.locator(".irkit")

    yield opened
    assert complaints == []
    assert {url for url in requests if not url.startswith(("data:", "blob:"))} == {page.url}


def test_user_text_stays_text_on_the_page(offline):
    shows_user_text_as_text(offline(irkit.explain(NASTY_IR).to_html()))


def test_the_page_has_tabs_linked_selection_and_steps(offline, tmp_path):
    command("explain", BIAS_RELU, MATMUL, "--html", tmp_path / "out.html")
    benches = offline((tmp_path / "out.html").read_text("utf-8"))
    blocked, sound = benches.first, benches.last
    press(blocked, "line 20:14")
    has_lines(blocked, "g.ir-selected", [20])
    slices = tab(blocked, "Slice")
    press(slices, "Backward")
    expect(title(slices)).to_contain_text("Backward slice of %8")
    assert "contract" in saved_svg(slices, "graph")
    steps, trace = tab(sound, "Steps"), irkit.lower(irkit.load(MATMUL))
    for step in trace.steps:
        press(steps, "Next step")
        expect(title(steps)).to_have_text(
            f"Step {step.number} of {len(trace.steps)}: {step.pattern}"
        )
    expect(group(steps, "The module now")).to_contain_text("subgroup_mma_compute")
    expect(tab(sound, "Table").locator("tbody tr")).to_have_count(
        len(trace.asked.module.to_frame())
    )


def test_the_page_of_a_session_keeps_its_choices_and_that_of_tiles_its_vscale(offline):
    session = irkit.Session(irkit.load(MASKED_TILES), "sme")
    chosen = session.apply(session.candidates()[-1])
    bench = offline(session.to_html())
    expect(title(bench)).to_contain_text(f"Step 1 of {len(session.trace.steps)}: {chosen.pattern}")
    bench = offline(irkit.tiles(session.original, 4, bounds={"%m": 3, "%n": 5}).to_html())
    expect(bench).to_contain_text("15 of 1,024 elements")
    bench.get_by_label("vscale").fill("0")
    expect(bench).to_contain_text("15 of 64 elements")


def test_the_page_of_a_log_opens_its_dumps(page, tmp_path):
    assert command("log", EXAMPLES / "pipeline.log", "--html", tmp_path / "log.html").exit_code == 0
    page.goto((tmp_path / "log.html").as_uri())
    follow_the_log(page)
    page.locator("tr[data-dump='5']").click()
    expect(title(tab(page.locator(".irkit:visible"), "Steps"))).to_have_text(
        "The pass changes nothing"
    )


def test_a_small_page_holds_the_slice_of_every_value_and_a_large_one_says_which(offline, page):
    module = irkit.load(BIAS_RELU)
    panel = tab(offline(irkit.explain(module).to_html()), "Slice")
    assert page.title() == "bias_relu_f16.mlir: blocked · irkit"
    for name, direction in (("%c16", "Forward"), ("%arg2", "Both"), ("%5", "Backward")):
        panel.locator(".ir-value").get_by_text(name, exact=True).last.click()
        press(panel, direction)
        has_lines(panel, ".ir-member", [m.line for m in irkit.slice_of(module, name, direction.lower())])  # fmt: skip
    panel = tab(offline(irkit.explain("\n".join(gen.module("many", 150))).to_html()), "Slice")
    expect(panel).to_contain_text("holds only the values under Root")
    for index in (0, panel.get_by_label("Root").locator("option").count() - 1):
        panel.get_by_label("Root").select_option(index=index)
        press(panel, "Forward")
        expect(title(panel)).to_contain_text("Forward slice")


@pytest.mark.parametrize("width", [390, 1024])
def test_nothing_is_cut_off_on_a_narrow_screen(offline, page, width):
    page.set_viewport_size({"width": width, "height": 900})
    bench = offline(irkit.explain(irkit.load(MATMUL)).to_html())
    for name in ("Explain", "Slice", "Tiles", "Table", "Steps"):
        expect(tab(bench, name)).to_have_attribute("aria-busy", "false")
        assert page.evaluate("document.documentElement.scrollWidth") <= width, name
    press(bench, "Next step")
    assert group(bench, "Diff").bounding_box()["width"] > 300
    expect(bench.get_by_role("button", name="Side by side")).to_be_in_viewport(ratio=1)
