"""`irkit diff`: silent on what mlir-opt's printing changes, and exact on the rest."""

import random
import re

import pytest

import irkit
from tests.support import corpus, oracle
from tests.support.inputs import BIAS_RELU, EXAMPLES, ROOT, cases, command, kernel

LOG = EXAMPLES / "pipeline.log"


def changes(before, after):
    lines = irkit.diff(before, after).text.splitlines()
    return [line[0] + line[1:].strip() for line in lines if line[0] in "+-"]


def numbered(body):
    return oracle.output(kernel(body))


@pytest.mark.parametrize(
    "flags",
    [(), ("--mlir-print-local-scope", "--mlir-print-debuginfo"), ("--mlir-print-op-generic",)],
)
def test_another_printing_is_no_difference(flags):
    texts = [
        path.read_text() for path in (*cases("mma", "sme")[::6], ROOT / "tests" / "every_form.mlir")
    ]
    for text, printed in zip(texts, corpus.outputs(texts, *flags), strict=True):
        assert changes(text, printed) == []


def test_layout_comments_and_aliases_of_unknown_ops_are_no_difference():
    one = "#a = #foo.cfg<[1, 2]>\nfoo.func @f(%x: f32) {\n  %y = foo.id %x  // why\n    {k = #a} : f32\n  foo.return %y : f32\n}"
    two = "foo.func @f(%0: f32) { %1 = foo.id %0 {k = #foo.cfg<[1,2]>} : f32 foo.return %1 : f32 }"
    assert irkit.diff(one, two).equal
    assert len(changes(one, two.replace("1,2", "1,3"))) == 2


def test_a_region_of_one_bare_op_is_a_region_with_or_without_locations():
    text = "foo.apply {\n  foo.pattern.a\n}\n"
    assert irkit.diff(text, text.replace(".a\n", '.a loc("k":1:1)\n')).equal


def test_one_new_op_is_one_line_though_every_later_value_is_renumbered():
    body = "%a = read %A\n%b = read %B\n%s = arith.addf %a, %b : V\n%t = arith.mulf %s, %a : V\nwrite %t, %C"
    before, after = numbered(body), numbered(f"%new = read %C\n{body}")
    (line,) = changes(before, after)
    assert line.startswith("+%0 = vector.transfer_read %arg2[")


def test_a_changed_op_shows_once_and_in_the_new_names():
    body = "%a = read %A\n%s = arith.addf %a, %a : V\n%t = arith.mulf %s, %s : V\nwrite %t, %C"
    assert changes(kernel(body), numbered(body.replace("addf", "subf"))) == [
        "-%1 = arith.addf %0, %0 : vector<16x16xf16>",
        "+%1 = arith.subf %0, %0 : vector<16x16xf16>",
    ]


def test_no_change_of_an_operand_goes_unseen():
    rng = random.Random(0)
    for _ in range(60):
        names, ops = ["%x", "%y"], []
        for number in range(8):
            ops.append([rng.choice(["addf", "subf"]), *rng.choices(names, k=2)])
            names.append(f"%{number}")

        def text(ops=ops):
            lines = (f"%{n} = arith.{op} {a}, {b} : f32" for n, (op, a, b) in enumerate(ops))
            return "func.func @f(%x: f32, %y: f32) {\n" + "\n".join(lines) + "\nreturn\n}"

        before, number = text(), rng.randrange(8)
        ops[number][1] = rng.choice(
            [name for name in names[: number + 2] if name != ops[number][1]]
        )
        assert 2 <= len(changes(before, text())) <= 6


def test_every_form_shows_when_it_is_removed_or_added():
    text = (ROOT / "tests" / "every_form.mlir").read_text()
    removed = changes(text, "")
    assert removed == [f"-{line[1:]}" for line in changes("", text)]
    ops = set(
        re.findall(r"\b(?:scf|vector|memref|arith)\.[a-z_]+", re.sub(r"//.*|#[\w.]+", "", text))
    )
    assert {op for op in ops if op not in "".join(removed)} <= {"scf.yield", "vector.yield"}


def test_a_long_function_of_like_ops():
    def text(kinds):
        lines = (f"%{n + 1} = arith.{kind} %{n}, %0 : f32" for n, kind in enumerate(kinds))
        return "func.func @f(%0: f32) {\n" + "\n".join(lines) + "\nreturn\n}"

    kinds = ["addf", "mulf"] * 2000
    assert len(changes(text(kinds), text(["divf", *kinds[1:-1], "subf"]))) == 4


def test_dumps_of_a_log_on_the_command_line():
    same, other = command("diff", f"{LOG}@4", f"{LOG}@5"), command("diff", f"{LOG}@10", f"{LOG}@11")
    assert (same.exit_code, other.exit_code) == (0, 1)  # a module against one of its functions
    assert re.search(r"(?m)^\+ +%\w+ = gpu.subgroup_mma_compute", other.stdout)
    assert re.search(r"(?m)^- +vector.transfer_write", other.stdout)
    assert command("diff", BIAS_RELU, "missing.mlir").exit_code == 2
    log = irkit.load_log(LOG)
    found = irkit.diff(log[2], log[3])
    assert set(found.to_frame()["change"]) == {"+", "-"}
    assert "<ins" in found.to_html()


def test_the_bytes_of_a_resource_count():
    text = """func.func @f() -> tensor<1xf32> {
      %0 = arith.constant dense_resource<w> : tensor<1xf32>
      return %0 : tensor<1xf32>
    }
    {-# dialect_resources: { builtin: { w: "0x040000000000803f" } } #-}"""
    assert irkit.diff(text, oracle.output(text)).equal
    assert '+w: "0x0400000000000040"' in irkit.diff(text, text.replace("803f", "0040")).text
