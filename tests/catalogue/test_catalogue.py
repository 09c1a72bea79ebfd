"""The page of each reason code: its examples, the docs made from it, and the ways to it."""

import re
import subprocess
import sys
from collections import defaultdict
from html import unescape

import pytest

import irkit
from irkit.catalogue.pages import pages
from irkit.diagnostics.codes import CODES
from irkit.targets import TARGETS
from scripts import code_pages
from tests.support import oracle
from tests.support.inputs import BIAS_RELU, FOLD_EXT, MATMUL, NVGPU, command

PAGES = list(pages())
SPLIT = "\n// -----\n"
PASSES = {
    "mma": oracle.PASS,
    "nvgpu": NVGPU,
    "sme": "--arm-sme-vector-legalization",
    "amdgpu": "--amdgpu-maskedload-to-load",
}


def outcome(page, example):
    """The verdict, and the codes that the page's advice on trying an example leads to."""
    report = irkit.explain(str(example), **page.options)
    said = [*report.findings, *report.notes]
    if page.why_not:
        assert page.name not in {finding.code for finding in said}
        said = irkit.Session(str(example), page.options["target"]).why_not(page.why_not)
    elif page.code.kind != "note":
        said = [finding for finding in report.findings if finding.kind == page.code.kind]
    return report, {each.code for each in said}


def test_every_declared_code_has_one_entry():
    assert all(TARGETS.values())  # a target declares its codes when it is imported
    assert sorted(page.name for page in PAGES) == sorted(CODES)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_one_example_gives_the_code_and_the_other_is_sound(page):
    failing, working = page.examples()
    report, codes = outcome(page, failing)
    assert page.name in codes
    verdicts = {"blocker": "blocked", "miscompile": "miscompiles"}
    assert page.code.kind == "note" or report.verdict == verdicts.get(page.code.kind, "fails")

    report, codes = outcome(page, working)
    assert page.name not in codes | {note.code for note in report.notes}
    # SME leaves a kernel alone that works on rows.
    on_rows = page.options["target"] == "sme" and report.verdict == "nothing-to-convert"
    assert report.verdict == "converts" or on_rows


def test_mlir_opt_accepts_every_example():
    texts = {str(example) for page in PAGES for example in page.examples()}
    done = oracle.run(SPLIT.join(sorted(texts)), "--split-input-file")
    assert done.returncode == 0, done.stderr


def test_mlir_opt_converts_every_working_example():
    batches = defaultdict(dict)
    for page in PAGES:
        target, folds = page.options["target"], page.options["fold_ext"]
        # Of a log, the first dump.
        batches[target, folds][page.name] = re.sub(
            r"(?s)^// -----.*?\n(.*?)// -----.*", r"\1", str(page.examples()[1])
        )
    signs = {"mma": "gpu.subgroup_mma", "nvgpu": "nvgpu.mma.sync"}
    for (target, folds), texts in batches.items():
        flags = [*[FOLD_EXT] * folds, PASSES[target], "--split-input-file"]
        done = oracle.run(SPLIT.join(texts.values()), *flags)
        assert done.returncode == 0, done.stderr
        if sign := signs.get(target):
            outputs = zip(texts, done.stdout.split("// -----"), strict=True)
            assert [name for name, output in outputs if sign not in output] == []


def test_the_docs_are_those_that_make_codes_writes():
    wanted = code_pages.files()
    found = [code_pages.DOCS / "codes.md", *code_pages.DOCS.glob("codes/*")]
    assert sorted(found) == sorted(wanted), "run `make codes`"
    stale = [path.name for path in found if path.read_text("utf-8") != wanted[path]]
    assert stale == [], "run `make codes`"


def test_make_codes_finds_every_code_where_no_other_test_has_imported_it():
    program = "from scripts import code_pages; print(len(code_pages.files()))"
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=code_pages.DOCS.parent, capture_output=True, text=True
    )
    assert done.stdout == f"{len(code_pages.files())}\n", done.stderr


def test_the_manual_links_to_pages_and_sections_that_exist():
    index = (code_pages.DOCS / "codes.md").read_text("utf-8")
    anchors = [title.lower().replace(" ", "-") for title in re.findall("(?m)^## (.*)", index)]
    manual = "".join(path.read_text("utf-8") for path in code_pages.DOCS.rglob("*.md"))
    assert set(re.findall(r"codes\.md#([\w-]+)", manual)) == set(anchors)
    assert set(re.findall(r"\(codes/([\w-]+)\.md\)", manual)) == {page.name for page in PAGES}


def test_the_examples_can_be_pasted_from_the_terminal_and_run_as_it_says():
    shown = command("code", "nvvm-shape")
    assert shown.exit_code == 0
    failing, working = re.findall(r"(?m)(?:^    [^ ].*\n(?:^    .*\n)*)", shown.stdout)
    verb = re.search("`irkit (explain FILE.*)`", shown.stdout)[1].replace("FILE", "-").split()
    assert "downstream[nvvm-shape]" in command(*verb, stdin=failing).stdout
    assert command(*verb, stdin=working).exit_code == 0


def test_exactly_the_lines_that_differ_are_marked():
    failing, working = command("code", "write-permutation").stdout.split("Working example")
    assert re.findall(r"// The next (.*)\.\n.*?vector\.(\w+)", failing) == [
        ("line differs", "transfer_read"),
        ("line differs", "transfer_write"),
    ]
    assert working.count("// The next") == 2


def test_without_a_code_all_are_listed():
    listed = re.findall(r"(?m)^([a-z][\w-]+) +(\w+) ", command("code").stdout)
    assert sorted(listed) == sorted((page.name, page.code.kind) for page in PAGES)


@pytest.mark.parametrize("pasted", ["blocker[read-rank]:", "READ_RANK", " read-rank "])
def test_a_code_may_be_pasted_from_a_finding(pasted):
    assert command("code", pasted).stdout.startswith("blocker[read-rank]: not a 2-D vector")


@pytest.mark.parametrize(
    ("wrong", "advice"),
    [
        ("read-maskd", "did you mean read-masked"),
        ("tf32", "did you mean nvvm-tf32-operand, nvvm-tf32-not-enabled or tf32-precision?"),
        ("", "help: `irkit code` lists them"),
        ("\x1b[2J" * 9999, "help: `irkit code` lists them"),
    ],
    ids=["typo", "part", "empty", "junk"],
)
def test_a_wrong_code_gets_the_nearest(wrong, advice):
    done = command("code", wrong)
    assert (done.exit_code, done.stdout) == (2, "")
    assert advice in done.stderr and len(done.stderr) < 300 and "\x1b" not in done.stderr


def test_a_report_names_the_command_once_and_only_for_a_finding():
    assert re.findall(r"irkit code [\w-]+", command("explain", BIAS_RELU).stdout) == [
        "irkit code read-rank"
    ]
    assert "irkit code" not in command("explain", MATMUL).stdout


def test_each_finding_in_html_folds_out_its_rule():
    report = irkit.explain(irkit.load(BIAS_RELU))
    folds = re.findall("Why this rule[?]</summary>(.*?)</details>", report.to_html())
    texts = [unescape(re.sub("<[^>]*>", "", fold)) for fold in folds]
    whys = {page.name: page.why.replace("`", "") for page in PAGES}
    assert len(texts) == len(report.findings) == 3
    assert all(whys[f.code] in text for f, text in zip(report.findings, texts, strict=True))


def test_the_workbench_folds_out_a_rule_without_a_request(page, tmp_path):
    saved = tmp_path / "report.html"
    command("explain", BIAS_RELU, "--html", saved)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(saved.as_uri())
    finding = page.locator(".ir-finding", has_text="read-rank").first
    why = finding.get_by_text("A fragment is a matrix.")
    why.wait_for(state="hidden")
    finding.get_by_text("Why this rule?").click()
    why.wait_for()
    assert [url for url in requests if not url.startswith(("data:", "blob:"))] == [saved.as_uri()]
