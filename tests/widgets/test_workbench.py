"""The workbench in real JupyterLab."""

import re
import shutil

import nbformat
import pytest
from playwright.sync_api import expect

import irkit
from benchmarks import gen
from scripts.refresh_notebooks import to_save
from tests.support import oracle
from tests.support.inputs import BIAS_RELU, CASES, EXAMPLES, MATMUL, REPORTS, ROOT, kernel
from tests.support.views import (
    NASTY_IR,
    downloaded,
    follow_the_log,
    group,
    has_lines,
    press,
    row,
    saved_svg,
    shows_user_text_as_text,
    tab,
    title,
)

pytestmark = pytest.mark.xdist_group("jupyterlab")

MASKED_TILES = EXAMPLES / "masked_tiles_f32.mlir"
KERNELS = {
    "mma": MATMUL,
    "nvgpu": CASES / "ok-nvgpu-ldmatrix.mlir",
    "sme": MASKED_TILES,
    "amdgpu": CASES / "amdgpu-masked-ok-guarded-f16.mlir",
}


def cell(path, flags=""):
    return f"%%mlir k {flags}\n{path.read_text()}"


@pytest.mark.parametrize("target", KERNELS)
def test_every_tab_shows_the_records_of_each_target(notebook, target):
    module = irkit.load(KERNELS[target])
    report, trace = irkit.explain(module, target), irkit.lower(module, target)
    bench = notebook.show(cell(KERNELS[target], f"--target {target}"))
    expect(bench.locator(".ir-verdict")).to_contain_text(report.verdict)
    members = [member.line for member in report.chains[0].slice]
    has_lines(tab(bench, "Explain"), ".ir-member", members)
    has_lines(tab(bench, "Slice"), "g.node", members)

    steps, total = tab(bench, "Steps"), len(trace.steps)
    expect(title(steps)).to_contain_text(f"{total} step")
    for step in trace.steps[:2]:
        press(steps, "Next step")
        expect(title(steps)).to_have_text(f"Step {step.number} of {total}: {step.pattern}")
        expect(steps.locator(".ir-lead")).to_contain_text(step.mirrors)
        added = [line[1:] for line in step.diff.split("\n") if line[0] == "+"]
        expect(steps.locator(".ir-added")).to_contain_text(added)
    steps.get_by_label("Step", exact=True).fill("0")
    press(steps, "Run to the end")
    expect(title(steps)).to_contain_text(f"Step {total} of {total}")
    press(steps, "Previous step")
    expect(title(steps)).to_contain_text(f"Step {total - 1} of {total}")
    press(steps, "Reset")
    expect(title(steps)).to_contain_text("to go")

    tiles, first = tab(bench, "Tiles"), irkit.tiles(module, target=target).layouts[0]
    expect(tiles.get_by_label("Value")).to_contain_text(first.type)
    assert first.value in saved_svg(tiles, "picture")
    if target != "mma":  # whose fragments have no parts that a program may know of
        tiles.locator("[data-part$=' 1']").first.click()
        expect(tiles.get_by_label("Part")).to_have_value(re.compile(" 1$"))
        expect(row(tiles, first.line)).to_have_class(re.compile("ir-selected"))

    run = tab(bench, "Run")
    expect(title(run)).to_contain_text("No difference")
    expect(run.locator(".ir-maps")).to_contain_text(re.compile("before: %.*after: %"))

    table = tab(bench, "Table")
    for name, record in (("Steps", trace), ("Findings", report), ("Ops", module)):
        press(table, name)
        frame = record.to_frame()
        expect(table.locator("th")).to_have_text(list(frame.columns))
        expect(table.locator("td:first-child")).to_have_text(list(map(str, frame.iloc[:50, 0])))


def test_a_finding_lights_its_line_node_and_path_and_the_pickers_change_the_verdict(notebook):
    bench = notebook.show(cell(BIAS_RELU))
    panel, finding = tab(bench, "Explain"), irkit.explain(irkit.load(BIAS_RELU)).findings[0]
    expect(panel.locator(".ir-finding").first).to_contain_text("Help Let the read")
    press(panel, f"line {finding.line}:{finding.column}")
    for kind in (".ir-row", "g.node"):
        has_lines(panel, f"{kind}.ir-selected", [finding.line])
        has_lines(panel, f"{kind}.ir-path", [place.line for place in finding.path])
    expect(panel.locator("g.edge.ir-path")).to_have_count(len(finding.path) - 1)
    row(panel, 17).hover()
    has_lines(panel, "g.ir-hot", [17])
    expect(row(panel, 17)).not_to_contain_text("indexing_maps")
    panel.get_by_label("Full lines").check()
    expect(row(panel, 17)).to_contain_text("indexing_maps")
    panel.get_by_text("If you go on to nvvm").click()
    expect(panel.get_by_text("nvvm-f16-min-max", exact=True)).to_be_visible()
    panel.get_by_label("Show notes").check()
    expect(panel.locator(".ir-note").first).to_contain_text("declines")

    verdict = bench.locator(".ir-verdict")
    bench.get_by_label("Target").select_option("amdgpu")
    expect(bench.locator(".ir-finding.ir-blocker")).to_contain_text("no-matrix-lowering")
    bench = notebook.show(cell(CASES / "ok-fold-then-nvgpu.mlir", "--target nvgpu"))
    expect(verdict).not_to_contain_text("converts")
    bench.get_by_label("Fold extensions first").check()
    expect(verdict).to_contain_text("converts")
    relu = kernel("%a = read %A\n%b = read %B\n%m = arith.maximumf %a, %b : V\nwrite %m, %C")
    bench = notebook.show(f"%%mlir\n{relu}")
    expect(verdict).to_contain_text("converts")
    bench.get_by_label("Backend").select_option("nvvm")
    expect(verdict).to_contain_text("fails")


def test_the_verdict_follows_an_edit_and_a_syntax_error_keeps_text_and_view(notebook):
    text = kernel("%a = read %A\n%n = math.exp %a : V\n%m = arith.addf %n, %a : V\nwrite %m, %B")
    bench = notebook.show(f"%%mlir k\n{text}")
    verdict, area = bench.locator(".ir-verdict"), bench.get_by_label("MLIR source")
    press(bench, "Edit")
    area.fill(broken := text.replace("exp %a", "exp %typo"))
    expect(bench.locator(".ir-problem")).to_contain_text("Line 3:")
    expect(area).to_have_value(broken)
    expect(verdict).to_contain_text("cannot be read")
    expect(bench.locator(".ir-finding.ir-blocker")).to_have_count(1)
    area.fill(text.replace("math.exp", "arith.negf"))
    expect(verdict).to_contain_text("converts")
    expect(bench.locator(".ir-problem")).not_to_contain_text("Line")
    assert notebook.python("print(irkit.explain(k).verdict)") == "converts"
    press(bench, "Done")
    press(bench, "Undo")
    expect(area).to_be_visible()
    press(bench, "Undo")
    expect(verdict).to_contain_text("blocked")
    assert notebook.python(f"print(str(k) == {text!r})") == "True"


def test_a_slice_grows_and_its_graph_is_linked_zooms_and_pans(notebook):
    module = irkit.load(BIAS_RELU)
    panel = tab(notebook.show(cell(BIAS_RELU)), "Slice")
    panel.get_by_label("Root").select_option(label="addf, line 22")
    for name in ("Backward", "Both", "The pass's chain", "Forward"):
        press(panel, name)
        expected = irkit.slice_of(module, "%4", name.split()[-1].lower())
        has_lines(panel, ".ir-member", [member.line for member in expected])
    row(panel, 17).get_by_text("%7").click()
    expected = irkit.slice_of(module, "%7", "forward")
    expect(title(panel)).to_contain_text("Forward slice of %7")
    panel.get_by_label("Search steps").fill("2")
    near = [member for member in expected if member.depth <= 2]
    has_lines(panel, "g.node:not(.ir-later)", [member.line for member in near])
    expect(panel.locator(".ir-joined")).to_contain_text([member.reason for member in near])
    assert saved_svg(panel, "graph").count("transfer_write") == 0 < len(expected) - len(near)
    bench = panel.locator("..")
    bench.get_by_label("Backend").select_option("nvvm")
    expect(bench.locator(".ir-verdict")).to_contain_text("blocked")
    expect(panel).to_have_attribute("aria-busy", "false")
    has_lines(panel, "g.node:not(.ir-later)", [member.line for member in near])
    panel.locator("g.node[data-line='18']").click()
    has_lines(panel, ".ir-row.ir-selected", [18])
    row(panel, 17).locator(".ir-number").click()
    has_lines(panel, "g.ir-selected", [17])

    graph = group(panel, "Graph")
    height = graph.locator("svg").bounding_box()["height"]
    for name in ["Zoom in"] * 5 + ["Zoom out"]:
        press(panel, name)
    assert graph.locator("svg").bounding_box()["height"] == pytest.approx(height * 1.25**4, 0.01)
    top = graph.evaluate("box => box.scrollTop")
    graph.drag_to(graph, source_position={"x": 9, "y": 100}, target_position={"x": 9, "y": 130})
    assert graph.evaluate("box => box.scrollTop") == pytest.approx(top - 30, abs=1)
    graph.dispatch_event("wheel", {"deltaY": 100, "ctrlKey": True})
    assert graph.locator("svg").bounding_box()["height"] < height * 1.25**4 * 0.99
    panel.get_by_label("Full lines").check()
    expect(row(panel, 17)).to_contain_text("iterator_types")
    press(panel, "Fit")
    assert graph.locator("svg").bounding_box()["height"] <= graph.bounding_box()["height"]
    assert "contract" in saved_svg(panel, "graph")


def test_a_choice_of_step_undo_redo_and_why_not_flow_both_ways(notebook):
    bench = notebook.show(f"w = irkit.workbench(irkit.load({str(MATMUL)!r})); w")
    steps = tab(bench, "Steps")
    source, now = group(steps, "Your source"), group(steps, "The module now")
    steps.get_by_role("button", name=re.compile("Convert ?For")).click()
    expect(steps.locator(".ir-change ins").first).to_contain_text("%sum_frag")
    press(steps, "Side by side")
    expect(steps.locator(".ir-pair:has(.ir-removed) .ir-added")).to_have_count(1)
    press(steps, "Unified")
    expect(steps.locator(".ir-pair:has(.ir-removed) .ir-added")).to_have_count(0)
    expect(now.locator(".ir-awaits", has_text="vector.contract")).to_contain_text("awaits")

    row(source, 16).locator(".ir-number").click()
    expect(steps.locator(".ir-reason", has_text="ConvertContract")).to_contain_text("waits")
    expect(steps.locator(".ir-reason", has_text="Prepare")).to_contain_text("layout-already-goal")
    press(steps, "Apply ConvertTransferRead on line 15")
    expect(group(steps, "Diff")).to_contain_text("%b_frag")
    expect(group(steps, "Steps")).to_contain_text("your choice")
    assert (
        notebook.python("print(w.session.steps[-1].line, '%b_frag' in w.session.text)") == "15 True"
    )
    now.locator(".ir-row", has_text="%b_frag =").locator(".ir-number").click()
    has_lines(source, ".ir-selected", [15])
    expect(now.locator(".ir-selected")).to_have_count(2)
    press(bench, "Undo")
    expect(title(steps)).to_contain_text("Step 2 of")
    expect(group(steps, "Steps")).not_to_contain_text("your choice")
    press(bench, "Redo")
    expect(group(steps, "Diff")).to_contain_text("%b_frag")

    notebook.python("w.session.run();")
    expect(group(steps, "Steps").locator("[aria-current]")).to_contain_text("folds and erasures")
    notebook.python(f"w.module = irkit.load({str(MASKED_TILES)!r}); w.target = 'sme'")
    expect(bench.get_by_label("Target")).to_have_value("sme")
    expect(group(steps, "Steps")).to_contain_text("Legalize")


def test_tiles_follow_vscale_and_the_mask_bounds(notebook):
    panel = tab(notebook.show(cell(MASKED_TILES, "--target sme")), "Tiles")
    panel.get_by_label("%m", exact=True).fill("11")
    panel.get_by_label("%n", exact=True).fill("13")
    expect(panel).to_contain_text(f"{11 * 13} of 256 elements are active")
    panel.get_by_label("vscale").fill("2")
    expect(panel).to_contain_text(f"{11 * 13} of 1,024 elements are active")
    panel.locator("tbody tr").nth(2).click()
    expect(panel.locator("[data-part].ir-selected")).to_have_attribute("data-part", "tile 2")
    press(panel, "Forget %m")
    expect(panel.locator(".ir-drawing").first).to_contain_text("depends on %m")
    panel.get_by_label("Value").select_option(index=1)
    expect(panel.locator(".ir-drawing").first).to_contain_text("Memory, from %D")
    panel.get_by_label("Part").select_option("tile 3")
    expect(panel.locator("[data-part].ir-selected")).to_have_count(2)
    assert "ZA3.S" in saved_svg(panel, "ZA picture")
    wide = cell(MASKED_TILES, "--target sme").replace("[8]", "[12]")
    assert "spill" in saved_svg(tab(notebook.show(wide), "Tiles"), "ZA picture").lower()


def test_the_run_tab_computes_only_once_opened_and_shows_a_difference(notebook):
    bench = notebook.show(f"w = irkit.workbench(irkit.load({str(MATMUL)!r})); w")
    assert notebook.python("print(list(w.bench._kept))") == "[]"
    panel = tab(bench, "Run")
    panel.get_by_label("Before").select_option(label="%a : vector<16x16xf16>, line 14")
    maps = panel.locator(".ir-maps")
    expect(maps).to_contain_text(re.compile("before: %a.*after: %a_frag"))
    first = maps.inner_html()
    panel.get_by_label("Iteration").fill("1")
    expect(panel.locator("output")).to_contain_text("2 of 64")
    assert maps.inner_html() != first
    panel.get_by_label("After").select_option(index=0)
    expect(maps).to_contain_text("after: %c_frag")
    assert "before: %a" in saved_svg(panel, "heat map")

    product = (
        "%a = read %A\n%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\nwrite %d, %C"
    )
    wrong = kernel(product).replace('"reduction"]', '"reduction"], kind = #vector.kind<maxnumf>')
    notebook.python(f"w.module = {wrong!r}")
    expect(title(panel)).to_contain_text("different values")
    expect(panel).to_contain_text(irkit.check(wrong).difference.step.pattern)
    assert "wrong elements" in saved_svg(panel, "difference")


def test_a_large_kernel_folds_pages_and_sends_one_step_at_a_time(notebook):
    text = "\n".join(gen.module("chain", 640))
    notebook.python(f"w = irkit.workbench({text!r}); sent = []; send = w.send")
    notebook.python("w.send = lambda message: (sent.append(len(str(message))), send(message))")
    bench = notebook.show("w")
    expect(group(bench, "Graph")).to_contain_text("more ops")
    assert bench.locator(".ir-row").count() < 200
    group(bench, "Source").evaluate("box => box.scrollTop = box.scrollHeight")
    last = text.count("\n", 0, text.rindex("vector.contract")) + 1
    row(bench, last).locator(".ir-number").click()
    has_lines(bench, "g.ir-selected", [last])

    steps = tab(bench, "Steps")
    press(steps, "Later steps")
    expect(title(steps)).to_contain_text("Step")
    earlier = int(notebook.python("print(w.session.position)")) - 1
    assert earlier >= 60
    expect(steps.locator(".ir-offer").first).to_contain_text("next")
    assert int(notebook.python("print(max(sent[1:]))")) < len(text) / 2
    press(steps, f"{earlier} earlier steps")
    expect(title(steps)).to_contain_text(f"Step {earlier} of")

    lines = steps.locator(".ir-pages")
    press(steps, "Later lines")
    expect(lines).to_contain_text("Earlier lines")
    expect(lines).not_to_contain_text("Lines 1 to")
    assert downloaded(steps, "Download the module now").count("\n") >= text.count("\n")

    table = tab(bench, "Table")
    table.get_by_label("Filter").fill("contract")
    press(table, "Next page")
    lines = irkit.parse(text).to_frame().query("op == 'vector.contract'")["line"]
    expect(table).to_contain_text(f"Rows 51 to 100 of {len(lines)}")
    press(table, "Previous page")
    for first in (lines.min(), lines.max()):
        press(table, "line")
        expect(table.locator("td").first).to_have_text(str(first))
    notebook.python("w.session.seek(1)")
    expect(table).to_have_attribute("aria-busy", "false")
    expect(table.locator("td").first).to_have_text(str(lines.max()))


def test_two_workbenches_the_keyboard_and_the_dark_theme(notebook):
    text = "\n".join(
        kernel("%a = read %A\n%n = arith.negf %a : V\nwrite %n, %B").replace("@kernel", f"@f{n}")
        for n in range(2)
    )
    first, second = notebook.show(f"%%mlir\n{text}"), notebook.show(cell(MATMUL), 1)
    keys = notebook.page.keyboard
    second.get_by_role("tab", name="Explain").press("ArrowRight")
    keys.press("ArrowRight")
    expect(title(second)).to_contain_text("to go")
    next_step = second.get_by_role("button", name="Next step")
    next_step.focus()
    place = next_step.bounding_box()
    for number in (1, 2):
        keys.press("Enter")
        expect(title(second)).to_contain_text(f"Step {number} of")
    assert next_step.bounding_box() == place
    expect(first.get_by_role("tab", selected=True)).to_have_text("Explain")
    first.get_by_label("Chain", exact=True).select_option(index=1)
    has_lines(first, "g.node", [9, 10, 11])
    group(first, "Source").focus()
    for key in ("ArrowDown", "ArrowDown", "Enter"):
        keys.press(key)
    has_lines(first, ".ir-row.ir-selected", [2])
    expect(title(tab(first, "Steps"))).to_contain_text("to go")

    def brightness():
        colours = first.evaluate(
            "bench => [getComputedStyle(bench).backgroundColor,"
            " getComputedStyle(bench.querySelector('g.graph > polygon')).fill]"
        )
        return [int(re.search(r"\d+", colour)[0]) for colour in colours]

    assert min(brightness()) > 200
    notebook.use_theme("Dark")
    assert max(brightness()) < 50
    notebook.run("", 1)


def test_user_text_stays_text_in_the_notebook(notebook):
    shows_user_text_as_text(notebook.show(f"%%mlir\n{NASTY_IR}"))


def shows_the_static_report(output):
    expect(output).to_contain_text("read-rank")
    picture = output.locator("img").first
    assert picture.evaluate("image => image.decode().then(() => image.naturalWidth)") > 100
    assert output.get_by_text("✕ blocked", exact=True).evaluate("it => it.style.backgroundColor")


def test_a_reopened_or_untrusted_notebook_still_shows_the_report_and_the_graph(notebook, served):
    page = notebook.page
    notebook.show(cell(BIAS_RELU))
    expect(page.locator(".irkit-spare").first).to_be_hidden()
    notebook.command("docmanager:save")
    folder, address = served
    shutil.copy(folder / "bench.ipynb", folder / "reopened.ipynb")
    lesson = nbformat.read(folder / "bench.ipynb", 4)  # saved as a lesson is, and so not signed
    for each in lesson.cells:
        each.outputs = list(to_save(each.outputs))
    nbformat.write(lesson, folder / "untrusted.ipynb")
    for name, selector in (
        ("reopened.ipynb", ".irkit-spare"),
        ("untrusted.ipynb", ".jp-RenderedHTML"),
    ):
        with page.context.browser.new_page() as other:
            other.goto(address(name))
            output = other.locator(selector, has_text="read-rank").first
            output.wait_for(state="visible" if "spare" in selector else "attached", timeout=120_000)
            shows_the_static_report(output)


def test_a_log_opens_its_dumps_in_the_workbench(notebook):
    notebook.show(f"%irkit log {EXAMPLES / 'pipeline.log'}")
    follow_the_log(notebook.page)


def test_apply_fix_shows_the_diff_turns_the_verdict_and_is_undone(notebook):
    bench = notebook.show(cell(BIAS_RELU))
    explain, verdict = tab(bench, "Explain"), bench.locator(".ir-verdict")
    expect(verdict).to_contain_text("blocked")
    press(explain, "Apply fix")
    fix = explain.get_by_role("region", name="The last fix")
    expect(fix.locator(".ir-removed")).to_contain_text(["vector<16xf16>", "vector.broadcast"])
    expect(fix.locator(".ir-added")).to_contain_text(["(0, d0)"])
    expect(verdict).to_contain_text("converts")
    press(fix, "Undo fix")
    expect(verdict).to_contain_text("blocked")
    expect(fix).to_be_hidden()
    expect(row(explain, 21)).to_contain_text("vector.broadcast")


def test_an_error_leaves_the_view_as_it_was_and_can_be_dismissed(notebook):
    bench = notebook.show(cell(BIAS_RELU))
    failing = "mock.patch('irkit.api.fix', side_effect=irkit.IrkitError('no luck'))"
    notebook.python(f"from unittest import mock\n{failing}.start()")
    try:
        press(tab(bench, "Explain"), "Apply fix")
        expect(bench.locator(".ir-toast")).to_contain_text("no luck")
    finally:
        notebook.python("mock.patch.stopall()")
    press(bench, "Dismiss")
    expect(bench.locator(".ir-toast")).to_be_hidden()
    expect(bench.locator(".ir-verdict")).to_contain_text("blocked")


def test_a_fix_that_needs_consent_is_offered_first(notebook):
    bench = notebook.show(cell(ROOT / "tests" / "reports" / "03-bf16-fragments.mlir"))
    explain, verdict = tab(bench, "Explain"), bench.locator(".ir-verdict")
    press(explain, "Fix all")
    expect(explain.get_by_role("region", name="The last fix")).to_contain_text("Not repaired")
    expect(verdict).to_contain_text("fails")
    press(explain, "Allow widen-bf16")
    expect(verdict).to_contain_text("converts")


def test_a_matmul_that_is_left_behind_is_offered_a_recipe(notebook):
    oracle.executable()
    bench = notebook.show(cell(REPORTS / "30-linalg-on-tensors.mlir"))
    panel = bench.get_by_role("region", name="Recipe")
    press(panel, "Find a recipe")
    expect(panel.locator("b", has_text="wmma.mma").first).to_be_attached()
    assert "transform.structured.vectorize" in downloaded(panel, "Download schedule.mlir")
    bench.get_by_label("Target").select_option("sme")
    expect(panel).not_to_contain_text("wmma.mma")
    expect(notebook.show(cell(MATMUL)).get_by_role("region", name="Recipe")).to_have_count(0)
