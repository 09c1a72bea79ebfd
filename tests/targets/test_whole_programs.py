"""What a report promises of a whole program holds when the real tools build it."""

import pytest

import irkit
from tests.support import oracle
from tests.support.builds import SILENT, assert_builds, build
from tests.support.whole_programs import gpu_program, sme_program

WAYS = [("mma", "nvvm"), ("nvgpu", "nvvm"), ("mma", "spirv"), ("sme", "arm-sme")]
WARP_CODES = {"partial-warp", "divergent-branch", "per-lane-operand"}


def program(seed, target, backend):
    return sme_program(seed) if target == "sme" else gpu_program(seed, target, backend)


def assert_foreseen(text, path, target, backend):
    path.write_text(text)
    report = irkit.explain(irkit.load(path), target, backend=backend)
    if report.verdict == "converts":
        assert_builds(report)
    stopping = (f for f in report.findings if f.kind == "downstream" and f.code not in SILENT)
    for command in {each.command for each in stopping if each.command and not each.ahead}:
        assert build(command, backend)[1], f"{report}\n{text}"
    return report


@pytest.mark.one_seed_in(20)
@pytest.mark.parametrize(("target", "backend"), WAYS)
def test_the_real_tools_agree_before_and_after_fix(tmp_path, target, backend, seed):
    text, is_for_whole_warps = program(seed, target, backend)
    report = assert_foreseen(text, tmp_path / "before.mlir", target, backend)
    if report.verdict == "converts":
        assert is_for_whole_warps, text
        return
    if is_for_whole_warps:
        assert WARP_CODES.isdisjoint(finding.code for finding in report.findings), text
    repaired = irkit.fix(text, target, backend)
    assert repaired.checked != "differs", f"{repaired}\n{text}"
    if repaired.fixes:
        after = assert_foreseen(str(repaired.result), tmp_path / "after.mlir", target, backend)
        assert after.verdict == repaired.verdict
        assert is_for_whole_warps or after.verdict != "converts", text


@pytest.mark.one_seed_in(20)
@pytest.mark.parametrize(("target", "backend"), [WAYS[0], WAYS[1], WAYS[3]])
def test_a_lowering_that_converts_never_differs(target, backend, seed):
    text = program(seed, target, backend).text
    if irkit.explain(text, target).verdict == "converts":
        assert irkit.check(text, target=target).verdict != "differs", text


@pytest.mark.parametrize(("target", "backend"), WAYS)
def test_the_programs_are_valid_and_have_every_fate(target, backend):
    texts = [program(seed, target, backend).text for seed in range(60)]
    oracle.output("// -----\n".join(texts), "--split-input-file")
    verdicts = {irkit.explain(text, target, backend=backend).verdict for text in texts}
    assert verdicts >= {"converts", "blocked", "fails"}
