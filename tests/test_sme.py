"""Target `sme` against mlir-opt 22.1, and what it tells the user."""

import re

import pytest

import irkit
from tests.support import oracle, tiled
from tests.support.inputs import assert_same_as_mlir_opt, cases, shared_chunks

PASS = "--arm-sme-vector-legalization"
CASES = cases("sme")


def codes_of(findings, *kinds):
    return {finding.code for finding in findings if not kinds or finding.kind in kinds}


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_cases_give_the_same_ir(path):
    assert_same_as_mlir_opt(path.read_text(), PASS)


@pytest.mark.parametrize("text", shared_chunks("corpus/llvm/vector-legalization.mlir"))
def test_llvms_own_tests_give_the_same_ir(text):
    assert_same_as_mlir_opt(text, PASS)


# The code of each `sme-bug-*` case, where that is not its name.
CAUSES = {
    "column-read-f64": "column-read-element-type",
    "column-read-rank3": "column-read-rank",
    "column-read-in-mask-region": "mask-region-broken",
    "write-in-mask-region": "mask-region-broken",
    "za-store-in-mask-region": "mask-region-broken",
    "func-constant": "func-constant-stale",
    "lift-past-store": "read-moved-past-write",
    "mask-fold-rank4": "mask-fold-rank",
    "read-vector-elements": "buffer-of-vectors",
    "write-vector-elements": "buffer-of-vectors",
    "za-store-f8": "za-store-element-type",
    "za-store-index": "za-store-element-type",
}


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.stem)
def test_cases_get_the_verdict_and_codes_of_their_first_line(path):
    first, second = path.read_text().splitlines()[:2]
    verdict, _, detail = first.partition("expect: ")[2].partition(" ")
    report = irkit.explain(irkit.load(path), "sme")
    decisive = codes_of(report.findings, "blocker", "failure", "miscompile")
    if verdict == "upstream-fails":
        name = path.stem.removeprefix("sme-bug-")
        assert report.verdict == ("miscompiles" if detail == "miscompile" else "fails")
        assert decisive == {CAUSES.get(name, name)}
    elif "mlir-opt: unchanged" in second:
        assert report.verdict == "nothing-to-convert"
        assert detail in codes_of([*report.findings, *report.notes], "note")
    else:
        assert (report.verdict, report.stops) == (verdict, verdict == "blocked")
        assert decisive == set(filter(None, detail.split(",")))
        assert set(re.findall(r"declines with ([\w-]+)", second)) <= codes_of(report.notes)


def test_random_programs_give_the_same_ir_and_a_true_verdict(seed):
    text = tiled.program(seed)
    converted = assert_same_as_mlir_opt(text, PASS)
    report = irkit.explain(text, "sme")
    assert (report.verdict in ("blocked", "fails")) == (converted is None)
    assert all(chain.findings for chain in report.chains if chain.verdict != "converts")
    if report.verdict == "blocked":
        # mlir-opt names only the first blocker.
        named = re.search(r":(\d+):\d+: error: failed to legalize", oracle.run(text, PASS).stderr)
        assert int(named[1]) in {f.line for f in report.findings if f.kind == "blocker"}
