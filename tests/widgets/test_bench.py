"""The state behind the views, and what they are told. None of this needs a browser."""

import json
import re

import pytest

import irkit
from irkit.render.views import as_html
from irkit.settings import Settings
from irkit_widgets import actions
from irkit_widgets.cell import Cell
from irkit_widgets.questions import answer
from irkit_widgets.tabs import explain
from irkit_widgets.timeline import first_bench
from tests.support.inputs import BIAS_RELU, CASES, EXAMPLES, MATMUL, REPORTS

FIX_ALL = {"number": None, "allow": [], "warps": None}
LOG = EXAMPLES / "pipeline.log"


def bench_of(path, target="mma", **settings):
    return irkit.workbench(irkit.load(path), target, **settings).bench


def test_an_action_for_an_earlier_state_does_nothing_but_typing_always_counts():
    bench = bench_of(BIAS_RELU)
    seen = bench.revision
    answer(bench, "fix", FIX_ALL, seen)
    for late, arguments in (("fix", FIX_ALL), ("undo", {}), ("seek", {"position": 1})):
        assert answer(bench, late, arguments, seen)["stale"]
    assert (bench.report.verdict, len(bench.history.undos)) == ("converts", 1)
    answer(bench, "edit", {"text": "oops", "dump": None}, seen)
    assert (bench.state.text, bench.state.error.line) == ("oops", 1)


def test_a_choice_from_python_is_in_the_one_history():
    widget = irkit.workbench(irkit.load(MATMUL))
    session, bench = widget.session, widget.bench
    session.seek(2)
    session.apply(session.candidates()[-1])
    widget.target = "sme"
    bench.undo()
    assert (widget.session, session.position, len(session.plan.choices)) == (session, 3, 1)
    bench.undo()
    assert (session.position, session.plan.choices) == (2, ())
    bench.redo()
    assert (session.position, len(session.plan.choices)) == (3, 1)


def test_workbenches_of_one_name_can_all_be_reached():
    first, second = (irkit.workbench(irkit.parse(MATMUL.read_text(), "twin")) for _ in range(2))
    assert (irkit.workbenches["twin"], irkit.workbenches["twin (1)"]) == (second, first)
    assert first._status["python"] == 'irkit.workbenches["twin (1)"]'


@pytest.mark.parametrize(
    ("line", "old", "new", "expected"),
    [
        ("%%mlir  k ", Settings(), Settings(), "%%mlir  k "),
        ("\n%%mlir k --all", Settings(), Settings("sme"), "\n%%mlir k --all --target sme"),
        ("%%mlir --target=nvgpu k --backend nvvm", Settings("nvgpu", "nvvm"), Settings("sme"), "%%mlir k --target sme"),
        ("%%mlir --fold-ext k", Settings.of(fold_ext=True), Settings(backend="nvvm"), "%%mlir k --backend nvvm"),
        ("%%mlir", Settings(), Settings.of(fold_ext=True), "%%mlir --fold-ext"),
    ],
)  # fmt: skip
def test_the_line_of_the_magic_follows_the_pickers(line, old, new, expected):
    assert Cell("id", f"{line}\n// text", old).head_for(new) == f"{expected}\n"


def test_no_message_names_a_flag_for_which_there_is_a_control():
    flag = re.compile(r"--(warps|target|backend|allow|fold-ext|all)\b(?!-)")
    paths = [*sorted(REPORTS.glob("*.mlir"))[::4], *CASES.glob("*fold*"), EXAMPLES / "attention_f16.mlir", EXAMPLES / "sme_f32_8x8.mlir"]  # fmt: skip
    offered = 0
    for path in paths:
        bench = bench_of(path)
        subject = explain.subject(bench)
        said = [subject["headline"], subject["findings"], subject["notes"]]
        said.append(
            answer(bench, "layout", {"vscale": 1, "bounds": {}, "number": 0}).get("headline")
        )
        if path.parent == EXAMPLES:
            answer(bench, "fix", FIX_ALL)
            said.append(fix := actions.status(bench)["fix"])
            offered += fix["takes_warps"]
        assert not flag.search(json.dumps(said)), path
    assert offered


def test_a_fix_is_made_again_for_more_warps_in_place_of_the_first():
    path = EXAMPLES / "attention_f16.mlir"
    bench = bench_of(path)
    answer(bench, "fix", FIX_ALL)
    answer(bench, "fix", FIX_ALL | {"warps": 4, "again": True})
    assert bench.state.text == str(irkit.fix(irkit.load(path), warps=4).result)
    answer(bench, "undo_fix", {})
    assert bench.state.text == path.read_text()


def test_only_a_note_that_fix_answers_has_a_button():
    bench = irkit.workbench(irkit.fix(irkit.load(BIAS_RELU)).result, backend="spirv").bench
    subject = explain.subject(bench)
    kinds = [finding["kind"] for finding in subject["findings"]]
    assert "note" in kinds
    assert "note" not in [kinds[number] for number in subject["fixable"]]


def heat(bench, name=None):
    function, vscale = answer(bench, "checked", {})["runs"][0]
    asked = {"function": function, "vscale": vscale, "before": None, "after": None, "time": 0}
    view = answer(bench, "heat", asked)
    if name is None:
        return view
    number = next(n for n, each in enumerate(view["befores"]) if each.startswith(f"{name} :"))
    return answer(bench, "heat", asked | {"before": number})


def test_run_shows_the_input_that_failed():
    bench = bench_of(CASES / "loop-unsigned.mlir")
    view = heat(bench)
    assert view["failed"]
    assert view["inputs"] == irkit.check(bench.asked.module).difference.summary
    assert "elements differ" in view["relation"]


@pytest.mark.parametrize(
    ("case", "pattern"), [("contract-kind", "ConvertContract"), ("loop-unsigned", "ConvertFor")]
)
def test_the_first_wrong_step_is_the_one_that_steps_flags(case, pattern):
    bench = bench_of(CASES / f"{case}.mlir")
    flagged = [e["title"] for e in answer(bench, "outline", {"page": 0})["entries"] if e["warning"]]
    assert flagged == [pattern]
    assert pattern in dict(answer(bench, "checked", {})["facts"])["first wrong step"]


@pytest.mark.parametrize(
    ("path", "target", "name", "how"),
    [
        (EXAMPLES / "attention_f16_fixed.mlir", "mma", "%8", "transpose"),
        (EXAMPLES / "masked_tiles_f32.mlir", "sme", "%d", "4 tiles are drawn put together"),
        (CASES / "sme-ok-spill.mlir", "sme", "%v", "6 tiles are drawn put together"),
        (CASES / "sme-ok-spill.mlir", "sme", "%z", "holds only a part"),
    ],
)
def test_a_value_that_is_kept_is_drawn_the_same_on_both_sides(path, target, name, how):
    view = heat(bench_of(path, target), name)
    assert how in view["relation"]
    (picture,) = view["pictures"]
    fills = re.findall(r'<rect x="[\d.]+" y="\d+" width="\d+" height="\d+" fill="(#\w+)" stroke="none"', picture)  # fmt: skip
    assert fills[: len(fills) // 2] == fills[len(fills) // 2 :] != []


def test_no_difference_beside_a_miscompile_is_explained():
    bench = bench_of(CASES / "sme-bug-attribute-shift.mlir", "sme")
    view = answer(bench, "checked", {})
    finding = next(each for each in bench.report.findings if each.kind == "miscompile")
    assert view["verdict"] == "equal"
    assert f"still `miscompiles`, because of line {finding.line}" in view["facts"][0][1]


def test_the_clean_up_says_where_mlir_opt_stops():
    bench = bench_of(MATMUL)
    steps = bench.session.trace.steps
    last = max(step.number for step in steps if step.phase == "convert")
    assert "note" not in answer(bench, "seek", {"position": last})
    assert f"stops after step {last}" in answer(bench, "seek", {"position": len(steps)})["note"]


def test_a_timeline_of_one_function_opens_and_tells_of_that_function_alone():
    log = irkit.load_log(LOG).filter(function="int8")
    bench = first_bench(log)
    assert (bench.dump, bench.report.verdict) == (10, "converts")
    assert "bias_relu" not in as_html(log)
    bench.open_dump(3)
    assert "@int8" in bench.state.text and "bias_relu" not in bench.state.text
    assert first_bench(irkit.load_log(LOG).filter("cse")).dump == 5


def test_an_edit_of_a_dump_keeps_the_lines_of_the_log():
    bench = first_bench(irkit.load_log(LOG))
    line = bench.report.findings[0].line
    bench.type(f"{bench.state.text}// edited")
    assert bench.report.findings[0].line == line > 300


def test_a_command_names_no_file_that_lacks_the_edit():
    bench = bench_of(CASES / "nvvm-ok.mlir", backend="nvvm")
    assert "nvvm-ok.mlir" in explain.subject(bench)["command"]
    bench.type(f"{bench.state.text}// edited")
    command = explain.subject(bench)["command"]
    assert "FILE" in command and "nvvm-ok.mlir" not in command


def test_a_chip_stays_for_as_long_as_the_pickers_have_it():
    bench = irkit.workbench(irkit.load(MATMUL), Settings(chip="sm_75")).bench
    bench.choose(target="nvgpu")
    assert bench.state.settings.chip == "sm_75"
    bench.choose(target="sme")
    assert bench.state.settings == Settings("sme")
