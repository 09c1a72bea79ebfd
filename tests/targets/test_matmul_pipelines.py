"""Real pipelines, stopped after each step. The real conversion says what each fate must be."""

import re

import pytest

import irkit
from tests.support import oracle, schedules
from tests.support.layers import NO_MATMULS, T, V, random_pipeline

CONVERSIONS = {
    "mma": ((oracle.PASS, "--canonicalize"), r"gpu\.subgroup_mma_compute"),
    "nvgpu": ((f"{oracle.PASS}=use-nvgpu=true", "--canonicalize"), r"nvgpu\.mma\.sync"),
    "sme": (("--test-lower-to-arm-sme",), r"arm_sme\.intr\.\w*mopa"),
}


def stops(text, steps):
    yield "the input", text
    for step in steps:
        before, text = text, schedules.apply(text, *([step] if isinstance(step, str) else step))
        if text != before:
            yield step, text


@pytest.mark.one_seed_in(40)
@pytest.mark.parametrize("target", CONVERSIONS)
def test_at_each_stop_the_matmul_is_found_once_and_has_its_true_fate(target, seed):
    layer, steps = random_pipeline(seed, target)
    flags, product = CONVERSIONS[target]
    for step, text in stops(layer.text(), steps):
        done = oracle.run(text, *flags)
        gets_there = done.returncode == 0 and bool(re.search(product, done.stdout))
        report = irkit.explain(text, target)
        fates = [matmul.fate for matmul in report.matmuls]
        assert fates == ["converts" if gets_there else "left-behind"], f"after {step}:\n{text}"
        assert gets_there or report.verdict in ("blocked", "miscompiles", "fails")
        assert gets_there or any(f.kind != "note" for f in report.findings)
    if gets_there:
        matmuls = irkit.explain(done.stdout, target).matmuls
        assert [(m.stage, m.fate) for m in matmuls] == [("matrix-ops", "converted")], done.stdout


@pytest.mark.parametrize("name", NO_MATMULS)
def test_other_sums_of_products_are_no_matmul_at_any_stop(name):
    vectorizing = [f"{T}vectorize_children_and_apply_patterns", f"{V}lower_contraction"]
    plain = [
        (
            f"{T}vectorize_children_and_apply_patterns",
            "{disable_multi_reduction_to_contract_patterns}",
        )
    ]
    for steps in (
        [*vectorizing, f"{V}lower_outerproduct"],
        [*plain, "--lower-vector-multi-reduction"],
        ["--convert-linalg-to-affine-loops", "--affine-loop-tile=tile-size=4", "--lower-affine"],
    ):
        for step, text in stops(NO_MATMULS[name], steps):
            assert not irkit.explain(text).matmuls, f"after {step}:\n{text}"
