"""The workbench as a page, opened from disk with no kernel."""

import pytest
from playwright.sync_api import expect

import irkit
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
