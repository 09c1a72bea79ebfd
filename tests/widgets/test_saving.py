"""In real JupyterLab, nothing that the user does in a workbench is lost."""

import json
import random
import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect

import irkit
from tests.support.inputs import BIAS_RELU, EXAMPLES, MATMUL
from tests.support.views import downloaded, group, press, row, tab, title

pytestmark = pytest.mark.xdist_group("saving")

TEXT = BIAS_RELU.read_text()
FIXED = str(irkit.fix(TEXT).result)
CELL = f"%%mlir k\n{TEXT}"
SLOW_KERNEL = """
import os, random, time, irkit_widgets.widget as module
from unittest import mock
def slowly(*given, answer=module.answer, delays=random.Random(0)):
    {}
    return answer(*given)
mock.patch.object(module, "answer", slowly).start()
"""


@contextmanager
def slowed(notebook, wait):
    notebook.python(SLOW_KERNEL.format(wait))
    try:
        yield
    finally:
        notebook.python("mock.patch.stopall()")


@contextmanager
def busy(notebook):
    """The kernel answers no view until the end of the block."""
    gate = notebook.folder / f"gate-{time.time_ns()}"
    with slowed(notebook, f"while not os.path.exists({str(gate)!r}): time.sleep(0.02)"):
        try:
            yield
        finally:
            gate.touch()


def verdict(bench):
    return bench.locator(".ir-verdict")


def editor(bench):
    return bench.get_by_label("MLIR source")


def type_at_the_top(bench, text):
    editor(bench).evaluate("area => { area.focus(); area.setSelectionRange(0, 0) }")
    bench.page.keyboard.insert_text(text)


def double_click(bench, name):
    """With time for the kernel to answer between the clicks."""
    bench.get_by_role("button", name=name, exact=True).first.hover()
    for count in (1, 2):
        bench.page.mouse.down(click_count=count)
        bench.page.mouse.up(click_count=count)
        expect(verdict(bench)).not_to_contain_text("no verdict yet")


def variable(notebook):
    return json.loads(notebook.python("import json; print(json.dumps(str(k)))"))


def test_a_fix_is_one_step_of_the_cells_history_and_a_new_run_gives_the_same_workbench(notebook):
    bench = notebook.show(CELL)
    press(bench, "Fix all")
    notebook.has_source(f"%%mlir k\n{FIXED}")
    assert variable(notebook) == FIXED
    notebook.editor().click()
    notebook.page.keyboard.press("Control+z")
    notebook.has_source(CELL)
    expect(bench.locator(".ir-saved")).to_contain_text("not saved")
    notebook.page.keyboard.press("Control+Shift+z")
    expect(bench.locator(".ir-saved")).to_contain_text("Changes go into the cell")

    bench.get_by_label("Backend").select_option("spirv")
    expect(verdict(bench)).to_contain_text("fails")
    expect(bench.get_by_role("region", name="The last fix")).to_be_hidden()
    press(bench, "Edit")
    type_at_the_top(bench, "// mine\n")
    top = editor(bench).bounding_box()["y"]
    notebook.has_source(edited := f"%%mlir k --backend spirv\n// mine\n{FIXED}")
    assert editor(bench).bounding_box()["y"] == pytest.approx(top, abs=2)  # though the cell grew
    press(tab(bench, "Steps"), "Next step")
    expect(title(bench)).to_contain_text("Step 1 of")
    notebook.run()
    expect(bench.get_by_role("tab", selected=True)).to_have_text("Explain")
    expect(verdict(bench)).to_contain_text("fails")
    expect(title(tab(bench, "Steps"))).to_contain_text("Step 1 of")
    assert (notebook.source(), variable(notebook)) == (edited, f"// mine\n{FIXED}")
    for _ in range(3):
        press(bench, "Undo")
        expect(verdict(bench)).not_to_contain_text("no verdict yet")
    notebook.has_source(CELL)


def test_what_is_typed_in_the_cell_is_never_overwritten(notebook):
    bench = notebook.show(CELL)
    notebook.editor().click()
    notebook.page.keyboard.press("Control+End")
    notebook.page.keyboard.insert_text("// typed in the cell")
    press(bench, "Fix all")
    expect(verdict(bench)).to_contain_text("converts")
    expect(bench.locator(".ir-saved")).to_contain_text("not saved")
    assert notebook.source() == f"{CELL}// typed in the cell"
    notebook.run()
    expect(verdict(bench)).to_contain_text("blocked")
    press(bench, "Undo")
    notebook.has_source(f"%%mlir k\n{FIXED.rstrip()}")


def test_the_cell_is_an_mlir_editor(notebook):
    bench, cell = notebook.show(CELL), notebook.cell()
    numbers = cell.locator(".cm-lineNumbers .cm-gutterElement:visible")
    expect(numbers.nth(20)).to_have_text("20")
    lines = cell.locator(".cm-line")
    alias, comment = (lines.nth(n).locator("span").first for n in (2, 1))
    expect(alias).to_have_text("#map")
    assert alias.get_attribute("class") != comment.get_attribute("class")
    mark = lines.nth(20).locator(".cm-irkit-mark")
    expect(mark).to_have_text("vector.transfer_read")
    mark.hover()
    expect(notebook.page.locator(".ir-tip")).to_contain_text("a fragment load needs rank 2")
    press(bench, "Fix all")
    expect(cell.locator(".cm-irkit-blocker")).to_have_count(0)
    notebook.run(CELL.replace("arith.addf %1", "arith.addf %typo"))
    expect(lines.nth(22).locator(".cm-irkit-error")).to_have_text("%typo")
    notebook.run("#map\nx = 1")
    expect(cell.locator(".cm-lineNumbers")).to_have_count(0)


def test_a_draft_with_an_error_and_the_last_keys_survive_a_fix_and_an_undo(notebook):
    bench = notebook.show(CELL)
    press(bench, "Edit")
    type_at_the_top(bench, "oops\n")
    press(bench, "Fix all")
    expect(bench.locator(".ir-toast")).to_contain_text("nothing is fixed")
    expect(bench.locator(".ir-problem")).to_contain_text("Line 1:1")
    expect(editor(bench)).to_have_value(f"oops\n{TEXT}")
    press(bench, "Undo")
    expect(editor(bench)).to_have_value(TEXT)
    press(bench, "Redo")
    notebook.has_source(f"%%mlir k\noops\n{TEXT}")
    editor(bench).press("Control+z")
    expect(editor(bench)).to_have_value(TEXT)
    type_at_the_top(bench, "// just now\n")
    press(bench, "Fix all")
    expect(editor(bench)).to_have_value(f"// just now\n{FIXED}")
    bench.get_by_label("Earlier texts").select_option(label="2. edit with an error")
    expect(editor(bench)).to_have_value(f"oops\n{TEXT}")


def test_with_a_busy_kernel_typing_and_picks_hold_and_the_verdict_waits(notebook):
    bench = notebook.show(CELL)
    press(bench, "Edit")
    with busy(notebook):
        press(bench, "Fix all")
        type_at_the_top(bench, "// meanwhile\n")
        bench.get_by_label("Target").select_option("amdgpu")
        expect(bench.locator(".ir-notice")).to_contain_text("Waiting for the kernel")
        expect(verdict(bench)).to_contain_text("no verdict yet")
        expect(bench.get_by_label("Target")).to_have_value("amdgpu")
        assert notebook.source() == f"%%mlir k\n// meanwhile\n{TEXT}"
    expect(bench.locator(".ir-finding.ir-blocker")).to_contain_text("no-matrix-lowering")
    expect(editor(bench)).to_have_value(f"// meanwhile\n{TEXT}")
    notebook.has_source(f"%%mlir k --target amdgpu\n// meanwhile\n{TEXT}")
    assert variable(notebook) == f"// meanwhile\n{TEXT}"
    bench.get_by_label("Earlier texts").select_option(label="2. fix")
    expect(editor(bench)).to_have_value(FIXED)


def test_a_double_click_acts_once(notebook):
    bench = notebook.show(CELL)
    bench.get_by_label("Backend").select_option("nvvm")
    expect(verdict(bench)).not_to_contain_text("no verdict yet")

    def history():
        return notebook.python("print(len(irkit.workbenches['k'].bench.history.undos))")

    for name, actions in (("Apply fix", 2), ("Undo fix", 1), ("Fix all", 2), ("Undo", 1), ("Redo", 2)):  # fmt: skip
        double_click(bench, name)
        assert history() == str(actions), name
    steps = tab(bench, "Steps")
    double_click(bench, steps.locator(".ir-offer button").last.get_attribute("aria-label"))
    expect(title(steps)).to_contain_text("Step 1 of")
    assert history() == "3"


def test_choices_outlast_the_scrubber_a_target_and_reset_and_are_saved(notebook, tmp_path):
    bench = notebook.show(f"%%mlir k\n{MATMUL.read_text()}")
    steps = tab(bench, "Steps")
    outline = group(steps, "Steps")
    steps.get_by_label("Step", exact=True).fill("2")
    press(steps, "Apply ConvertTransferRead on line 15")
    expect(outline).to_contain_text("your choice")
    (tmp_path / "k.json").write_text(downloaded(bench, "Save session"))
    assert irkit.load_session(tmp_path / "k.json").steps[-1].line == 15
    expect(steps).to_contain_text('irkit.workbenches["k"].session')
    assert notebook.python('print(irkit.workbenches["k"].session.steps[-1].line)') == "15"
    press(steps, "Reset")
    expect(title(steps)).to_contain_text("to go")
    bench.get_by_label("Target").select_option("sme")
    expect(outline).not_to_contain_text("your choice")
    bench.get_by_label("Target").select_option("mma")
    expect(outline).to_contain_text("your choice")
    press(steps, "Drop my choices")
    expect(outline).not_to_contain_text("your choice")
    press(bench, "Undo")
    expect(outline).to_contain_text("your choice")
    loaded = notebook.show(f"irkit.workbench(irkit.load_session({str(tmp_path / 'k.json')!r}))")
    expect(title(loaded)).to_contain_text("Step 3 of")


def test_each_dump_of_a_timeline_keeps_its_work(notebook):
    bench = notebook.show(f"%irkit log {EXAMPLES / 'pipeline.log'} --verdicts")
    rows = notebook.cell().locator(".irkit-timeline tr")
    press(bench, "Fix all")
    expect(bench.locator(".ir-saved")).to_contain_text("Not saved")
    press(bench, "Edit")
    assert bench.locator(".ir-numbers").inner_text().startswith("361\n")
    rows.nth(0).click()
    expect(verdict(bench)).to_contain_text("fails")
    expect(rows.nth(6)).to_have_class("ir-edited")
    rows.nth(6).click()
    expect(verdict(bench)).to_contain_text("converts")
    assert "(0, d0)" in downloaded(bench, "Download the source")
    press(bench, "Undo fix")
    expect(bench.locator(".ir-finding.ir-blocker")).to_contain_text("line 375:12")
    expect(rows.nth(10)).to_contain_text("converts")
    bench.get_by_label("Target").select_option("amdgpu")
    expect(rows.nth(10)).to_contain_text("blocked")


def test_copying_gives_whole_lines(notebook):
    bench = notebook.show(CELL)
    page = notebook.page

    def clipboard():
        return page.evaluate("navigator.clipboard.readText()")

    expect(row(bench, 17)).to_contain_text("…")
    row(bench, 17).locator(".ir-text").click(click_count=3)
    page.keyboard.press("Control+c")
    assert TEXT.split("\n")[16] in clipboard() and "…" not in clipboard()
    group(bench, "Source").press("Control+a")
    page.keyboard.press("Control+c")
    assert clipboard() == TEXT
    press(bench, "Fix all")
    expect(verdict(bench)).to_contain_text("converts")
    press(bench, "Copy the source")
    assert clipboard() == downloaded(bench, "Download the source") == FIXED


def test_keys_in_pickers_and_sliders_stay_in_the_workbench(notebook):
    bench = notebook.show(f"%%mlir k\n{MATMUL.read_text()}")
    target = bench.get_by_label("Target")
    for key, name in (("ArrowDown", "nvgpu"), ("m", "mma")):
        target.press(key)
        expect(target).to_have_value(name)
        expect(verdict(bench)).not_to_contain_text("no verdict yet")
    steps = tab(bench, "Steps")
    expect(title(steps)).to_contain_text("to go")
    for key in ("ArrowRight", "ArrowUp"):
        steps.get_by_label("Step", exact=True).press(key)
    expect(title(steps)).to_contain_text("Step 2 of")
    expect(notebook.page.locator(".jp-MarkdownCell")).to_have_count(0)


CLICK = """(bench, [name, clicks]) => {
  const button = [...bench.querySelectorAll("button")].find(it => it.textContent === name);
  for (let detail = 1; button?.checkVisibility() && detail <= clicks; detail++)
    button.dispatchEvent(new MouseEvent("click", {detail, bubbles: true}));
}"""
PICK = """(select, share) => {
  if (select.disabled) return;
  select.selectedIndex = Math.floor(share * select.length);
  select.dispatchEvent(new Event("change"));
}"""


def random_actions(bench, rng):
    """Yields what it types. It never waits for the kernel."""
    for number in range(25):
        kind = rng.choice(["type", "type", "click", "click", "click", "pick"])
        if kind == "type":
            type_at_the_top(
                bench, line := f"{rng.choice(['// ', '// ', '// ', ''])}typed{number}\n"
            )
            yield line
        elif kind == "click":
            name = rng.choice(["Fix all", "Apply fix", "Undo fix", "Undo", "Undo", "Redo"])
            bench.evaluate(CLICK, [name, rng.choice([1, 2])])
        else:
            picker = bench.get_by_label(rng.choice(["Target", "Backend"]))
            picker.evaluate(PICK, rng.random() ** 2)
        bench.page.wait_for_timeout(rng.choice([0, 0, 20, 100, 300]))


def test_random_actions_with_late_replies_end_in_agreement_and_lose_nothing(notebook, request):
    with slowed(notebook, "time.sleep(delays.choice([0, 0, 0.05, 0.3]))"):
        for seed in range(max(request.config.getoption("programs") // 70, 1)):
            bench = notebook.show(CELL)
            press(bench, "Edit")
            typed = list(random_actions(bench, random.Random(seed)))
            expect(verdict(bench)).not_to_contain_text("no verdict yet")
            text = editor(bench).input_value()
            target, backend = (bench.get_by_label(n).input_value() for n in ("Target", "Backend"))
            head, _, body = notebook.source().partition("\n")
            flags = dict(zip(head.split()[2::2], head.split()[3::2], strict=True))
            assert body == text, seed
            assert (flags.get("--target", "mma"), flags.get("--backend", "")) == (target, backend)
            try:
                expected = irkit.explain(text, target, backend=backend or None).verdict
                assert variable(notebook) == text, seed
            except irkit.IrkitError:
                expected = "cannot be read"
            expect(verdict(bench)).to_contain_text(expected)
            kept = "print(json.dumps([*irkit.workbenches['k'].bench.history.texts]))"
            texts = json.loads(notebook.python(f"import json; {kept}"))
            assert [line for line in typed if not any(line in each for each in texts)] == [], seed
            earlier = bench.get_by_label("Earlier texts")
            expect(earlier.locator("option")).to_have_count(len(texts) + 1)
            earlier.select_option(str(len(texts) // 2))
            expect(editor(bench)).to_have_value(texts[len(texts) // 2])


def test_ctrl_s_saves_a_fix_and_the_last_keys_and_both_outlast_the_kernel(notebook, served):
    bench, page = notebook.show(CELL), notebook.page
    press(bench, "Fix all")
    expect(verdict(bench)).to_contain_text("converts")
    page.keyboard.press("Control+s")
    notebook.has_saved(f"%%mlir k\n{FIXED}")
    press(bench, "Edit")
    type_at_the_top(bench, "// the last keys\n")
    page.keyboard.press("Control+s")
    notebook.has_saved(kept := f"%%mlir k\n// the last keys\n{FIXED}")
    expect(verdict(bench)).to_contain_text("converts")

    notebook.restart()
    expect(bench.locator(".ir-notice")).to_contain_text("Run the cell again")
    for control in (bench.get_by_label("Backend"), editor(bench), bench.get_by_text("Undo", exact=True)):  # fmt: skip
        expect(control).to_be_disabled()
    assert downloaded(bench, "Download the source") == kept.partition("\n")[2]

    notebook.command("docmanager:save")
    notebook.open()
    output = notebook.cell().locator(".jp-OutputArea")
    expect(output.get_by_text("Run the cell to get the workbench")).to_be_visible()
    expect(output.locator(".irkit-spare")).to_contain_text("The matmul converts")
    assert notebook.source() == kept
    notebook.run()
    expect(verdict(bench)).to_contain_text("converts")
    notebook.complaints.clear()  # JupyterLab's own, that the saved widget has no model


def test_a_kernel_that_dies_in_an_action_turns_the_controls_off(notebook):
    bench = notebook.show(CELL)
    notebook.python(SLOW_KERNEL.format("os._exit(1)"))
    bench.get_by_label("Backend").select_option("nvvm")
    expect(bench.locator(".ir-notice")).to_contain_text("The kernel has stopped")
    expect(bench.get_by_label("Backend")).to_have_value("")
    expect(verdict(bench)).to_contain_text("blocked")
    expect(bench.get_by_role("button", name="Fix all")).to_be_disabled()
    notebook.complaints.clear()
