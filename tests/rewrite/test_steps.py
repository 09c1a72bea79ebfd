"""Steps: replay, undo, diffs and what they leave of the user's text."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irkit
from irkit.ir.structure import values_of
from irkit.rewrite.diff import unified_diff
from irkit.settings import Settings
from irkit.syntax.printer import print_root
from irkit.targets import TARGETS
from tests.support import oracle, programs
from tests.support.inputs import CASES, MATMUL, cases, kernel

seeds = st.integers(0, 10_000)


def patched(text, diff):
    lines, shift = text.split("\n"), 0
    for start, body in re.findall(r"(?m)^@@ -(\d+).*((?:\n[ +-].*)*)", diff):
        hunk = body.split("\n")[1:]
        old, new = ([line[1:] for line in hunk if line[0] != other] for other in "+-")
        at = int(start) - 1 + shift
        assert lines[at : at + len(old)] == old
        lines[at : at + len(old)] = new
        shift += len(new) - len(old)
    return "\n".join(lines)


@settings(max_examples=30)
@given(seeds, st.randoms())
def test_steps_replay_in_any_order_and_their_diffs_apply(seed, chooser):
    text = programs.program(seed)
    module = irkit.parse(text)
    steps = irkit.lower(module).steps
    texts = [text, *(step.after for step in steps)]
    _, edit = TARGETS["mma"].run(module.root, Settings("mma"))
    assert texts[len(edit.changes)] == print_root(edit.root)
    for step in chooser.sample(steps, min(len(steps), 15)):
        assert step.before == texts[step.number - 1]
        assert patched(step.before, step.diff) == texts[step.number]
    assert str(module) == text


@pytest.mark.parametrize("target", TARGETS)
def test_a_steps_diff_is_that_of_the_whole_texts(target):
    compared = 0
    for path in cases(target):
        # With a comment on each line, an edit can leave one before another op.
        for text in (path.read_text(), path.read_text().replace("\n", " // note\n")):
            for step in irkit.lower(text, target).steps:
                assert step.diff == unified_diff(step.before, step.after), (path, step.number)
                compared += 1
    assert compared > 20


@settings(max_examples=500)
@given(*[st.text("ab\n", max_size=14)] * 4)
def test_any_diff_applies(head, old, new, tail):
    before, after = head + old + tail, head + new + tail
    assert patched(before, unified_diff(before, after)) == after


def use_lists(root):
    return [
        [(user.place, number) for user, number in value.ordered_uses()]
        for op in root.walk()
        for value in values_of(op)
    ]


@settings(max_examples=30)
@given(seeds)
def test_undo_restores_the_order_of_uses(seed):
    root = irkit.parse(programs.program(seed)).root
    _, edit = TARGETS["mma"].run(root, Settings("mma"))
    for change in reversed(edit.changes):
        change.undo()
    assert use_lists(edit.root) == use_lists(root)


def test_the_result_has_no_dead_originals_and_mlir_opt_agrees():
    trace = irkit.lower(irkit.load(MATMUL))
    result = str(trace.result)
    assert "vector" not in result
    assert [step.pattern for step in trace.steps if step.phase == "convert"] == [
        "ConvertTransferRead",
        "ConvertFor",
        *["ConvertTransferRead"] * 2,
        "ConvertContract",
        "ConvertYield",
        "ConvertTransferWrite",
    ]
    assert trace.steps[-1].phase == "clean-up"
    ours, theirs = oracle.normal_forms(result, oracle.output(MATMUL.read_text(), oracle.PASS))
    assert ours == theirs


def test_comments_and_layout_of_untouched_ops_survive():
    text = kernel("""
        // the input
        %a = read %A
        %k   =   arith.addi %i,%i : index   // odd spacing
        memref.store %pad, %B[%k, %k] : M
        %n = arith.negf %a : V
        write %n, %C // the output""")
    result = str(irkit.lower(text).result)
    assert "%k   =   arith.addi %i,%i : index   // odd spacing" in result
    assert re.search(r"// the input\n +%a_frag = gpu.subgroup_mma_load_matrix", result)
    assert re.search(r"store_matrix .* // the output", result)


def test_a_comment_above_an_erased_op_swallows_nothing():
    text = "func.func @f() {\n  // dead\n  %x = arith.constant 0 : i8 return }"
    assert "return" in oracle.output(str(irkit.lower(text).result))


def test_aliases_outlive_an_erased_first_op():
    text = "!t = f32\n%dead = arith.constant 0.0 : !t\nfunc.func private @f(!t)\n"
    assert str(irkit.lower(text).result) == "!t = f32\nfunc.func private @f(!t)\n"


def test_signedness_passes_through_a_transpose():
    result = str(irkit.lower(irkit.load(CASES / "ok-transpose-through-ext.mlir")).result)
    assert re.search(r"transpose\} : .* -> !gpu.mma_matrix<16x16x[su]i8", result)


def test_there_is_no_result_where_mlir_opt_fails():
    trace = irkit.lower(irkit.load(CASES / "element-bf16.mlir"))
    assert (trace.verdict, bool(trace.steps)) == ("fails", True)
    with pytest.raises(irkit.IrkitError, match="bf16"):
        _ = trace.result
