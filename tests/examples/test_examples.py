"""The bundled kernels."""

import re

import pytest

import irkit
from tests.support.inputs import ROOT

ROWS = re.findall(
    r"(?m)^\| `(\w+)` \| `(\w+)` \| `([\w-]+)` \|",
    (ROOT / "docs" / "interface.md").read_text("utf-8").split("| Kernel |")[1].split("\n\n")[0],
)


def test_the_docs_list_every_kernel():
    assert sorted(name for name, _, _ in ROWS) == irkit.examples.names()


@pytest.mark.parametrize(("name", "target", "verdict"), ROWS)
def test_each_kernel_has_its_documented_verdict(name, target, verdict):
    module = irkit.examples.load(name)
    report = irkit.explain(module, target)
    assert (report.verdict, report.source) == (verdict, f"{name}.mlir")
    assert str(module) == irkit.examples.path(name).read_text()


def test_the_pass_log_has_a_path_and_is_no_kernel():
    assert "IR Dump After" in irkit.examples.path("pipeline.log").read_text()
    with pytest.raises(irkit.IrkitError, match="load_log"):
        irkit.examples.load("pipeline.log")


@pytest.mark.parametrize(
    ("name", "advice"),
    [("matmul", "did you mean matmul_f16"), ("../examples/int8", "names()"), (None, "names()")],
)
def test_an_unknown_name_gets_advice(name, advice):
    with pytest.raises(irkit.IrkitError, match="there is no example") as caught:
        irkit.examples.load(name)
    assert advice in caught.value.help


@pytest.mark.parametrize(("name", "target"), [row[:2] for row in ROWS if row[0].endswith("_fixed")])
def test_a_fixed_kernel_converts_and_computes_what_its_twin_does(name, target):
    fixed = irkit.examples.load(name)
    assert irkit.explain(fixed, target).verdict == "converts"
    if target == "sme":
        assert irkit.check(irkit.examples.load(name.removesuffix("_fixed")), fixed).equal
