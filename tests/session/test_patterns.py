"""Patterns that a user writes with `irkit.Pattern`."""

import re

import numpy as np
import pytest

import irkit
from irkit.course import grade_pattern
from irkit_widgets.questions import answer
from tests.support import oracle
from tests.support.inputs import ROOT, kernel

SQUARE = kernel(
    "%a = read %A\n%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\n%n = arith.subf %d, %c : V\nwrite %n, %C"
)
LOOP = """\
!row = vector<4xf32>
#all = affine_map<(i) -> (i)>
func.func @f(%x: !row, %M: memref<4xf32>, %n: index) -> !row {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %half = arith.constant dense<-0.5> : !row
  %r:2 = scf.for %i = %c0 to %n step %c1 iter_args(%p = %x, %q = %x) -> (!row, !row) {
    %s = arith.mulf %p, %half : !row
    scf.yield %q, %s : !row, !row
  }
  %d = arith.subf %r#1, %r#0 : !row  // kept
  vector.store %d, %M[%c0] : memref<4xf32>, !row
  return %d : !row
}
"""


class SubAsAdd(irkit.Pattern):
    """x - y is x + y * -1.

    Not part of the summary.
    """

    roots = "arith.subf"

    def match(self, op):
        x, y = op.operands
        return self.decline(f"both are {x}") if x == y else True

    def rewrite(self, op, build):
        x, y = op.operands
        minus = build(f"%minus = arith.constant dense<-1.0> : {y.type}")
        return build(f"arith.addf {x}, {build(f'arith.mulf {y}, {minus} : {y.type}')} : {x.type}")


def pattern(root="arith.subf", **members):
    return type("Mine", (SubAsAdd,), {"roots": [root], **members})


def take(session, name):
    (candidate,) = (each for each in session.candidates() if each.pattern == name)
    return session.apply(candidate)


def test_the_course_takes_one_kernel_to_keep_as_well_as_several():
    drop_abs = pattern(
        "math.absf",
        match=lambda self, op: True,
        rewrite=lambda self, op, build: op.operands[0],
    )
    square = "%a = read %A\n%s = arith.mulf %a, %a : V\n%n = math.absf %s : V\nwrite %n, %C"
    repairs = irkit.parse(kernel(square))
    other = irkit.parse(kernel("%a = read %A\n%n = math.absf %a : V\nwrite %n, %C"))
    assert grade_pattern(drop_abs, repairs).status == "right"
    for keeps in (other, [other]):
        assert grade_pattern(drop_abs, repairs, keeps).status == "wrong"


def test_a_pattern_runs_only_when_asked_and_the_pass_goes_on_from_it():
    session = irkit.Session(SQUARE, patterns=[SubAsAdd])
    assert str(session.run()) == str(irkit.lower(SQUARE).result)
    session.reset()
    step = take(session, "SubAsAdd")
    assert (step.summary, step.line) == ("x - y is x + y * -1.", 6)
    assert irkit.explain(SQUARE, backend="nvvm").verdict == "fails"
    assert irkit.explain(session.module, backend="nvvm").verdict == "converts"
    assert "subgroup_mma_elementwise mulf" in " ".join(str(session.run()).split())
    assert irkit.check(session.trace).equal


def test_match_may_answer_with_a_boolean_of_numpy():
    for truth in (np.True_, np.False_):
        session = irkit.Session(SQUARE, patterns=[pattern(match=lambda *_, t=truth: t)])
        assert ("Mine" in [each.pattern for each in session.candidates()]) == truth


def test_check_names_the_step_of_a_wrong_pattern():
    session = irkit.Session(SQUARE, patterns=pattern(rewrite=lambda _, op, build: op.operands[0]))
    take(session, "Mine")
    assert irkit.check(session.trace).difference.step.pattern == "Mine"


def test_new_ops_may_use_aliases_and_results_of_loops_and_mlir_opt_takes_them():
    def rewrite(self, op, build):
        value, buffer, index = op.operands
        build(
            f"vector.transfer_write {value}, {buffer}[{index}] {{permutation_map = #all}} : !row, {buffer.type}"
        )

    store = pattern("vector.store", match=irkit.Pattern.match, rewrite=rewrite)
    session = irkit.Session(LOOP, patterns=[SubAsAdd(), store])
    take(session, "SubAsAdd")
    take(session, "Mine")
    assert "%v = arith.mulf %r#0, %minus : vector<4xf32>\n" in session.text
    assert "%d = arith.addf %r#1, %v : vector<4xf32>  // kept\n" in session.text
    assert "vector.store" not in session.text
    assert irkit.check(LOOP, session.module).equal
    assert oracle.run(session.text).returncode == 0


@pytest.mark.parametrize("names", ["", "%s, %carry = ", "%s:2 = "])
def test_an_op_with_two_results_is_built_however_they_are_named(names):
    def rewrite(self, op, build):
        x, y = op.operands
        total, _carry = build(f"{names}arith.addui_extended {x}, {y} : i8, i1")
        return total

    text = "func.func @f(%x: i8, %y: i8) -> i8 {\n%z = arith.addi %x, %y : i8\nreturn %z : i8\n}"
    session = irkit.Session(text, patterns=[pattern("arith.addi", rewrite=rewrite)])
    take(session, "Mine")
    assert "addui_extended" in str(irkit.parse(str(session.module)))


def test_what_a_pattern_reads():
    seen = []

    def match(self, op):
        p, half = op.operands
        seen[:] = [
            (op.name, op.line, str(op.results[0]), [user.name for user in op.results[0].users]),
            (p.type, p.shape, p.element, p.constant, p.producer),
            (half.constant, half.producer.attributes),
        ]
        return False

    session = irkit.Session(LOOP, patterns=[pattern("arith.mulf", match=match)])
    assert "its `match` returned False" in [each.message for each in session.why_not("%s")]
    assert seen == [
        ("arith.mulf", 8, "%s", ["scf.yield"]),
        ("vector<4xf32>", (4,), "f32", None, None),
        (-0.5, {"value": "dense<-5.000000e-01> : vector<4xf32>"}),
    ]


def test_why_not_gives_the_patterns_own_reason():
    session = irkit.Session(SQUARE.replace("subf %d, %c", "subf %d, %d"), patterns=[SubAsAdd])
    assert ("SubAsAdd", "both are %d") in [(d.pattern, d.message) for d in session.why_not(6)]


def test_a_saved_session_needs_its_patterns_again(tmp_path):
    session = irkit.Session(SQUARE, patterns=[SubAsAdd])
    take(session, "SubAsAdd")
    session.save(path := tmp_path / "own.json")
    assert irkit.load_session(path, patterns=[SubAsAdd]).text == session.text
    with pytest.warns(UserWarning, match="SubAsAdd on line 6 no longer applies"):
        assert "subf" in irkit.load_session(path).text


def building(text):
    return {"rewrite": lambda _, op, build: build(text)}


def half_done(_, op, build):
    build("arith.constant 1.0 : f32")
    return op.operands[2]


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"match": lambda _, op: None}, "in Mine.match: it returned None"),
        ({"match": lambda _, op: "no"}, "self.decline"),
        ({"match": lambda _, op: op.inputs}, "Mine.match raised AttributeError"),
        ({"match": lambda op: True}, "then `match(op)`"),
        ({"rewrite": half_done}, "of your code: return op.operands[2]"),
        ({"rewrite": lambda _, op, build: None}, "returned None, but `arith.subf` has 1 result"),
        ({"rewrite": lambda _, op, build: "%x"}, "returned '%x'"),
        ({"rewrite": lambda _, op, build: op.results}, "%d, which is not defined before the op"),
        (building("arith.constant 1.0 : f32"), "replaces a vector<4xf32> by a f32"),
        (building("arith.negf %d : !row"), "%d is not defined at this point"),
        (building("arith.negf %s : !row"), "%s is not defined at this point"),
        (building("arith.negf %x : f32"), "cannot build `arith.negf %x : f32`"),
        (building("arith.negg %x : !row"), "did you mean `arith.negf`"),
        (building("arith.negf {x} : {x.type}"), "cannot build `arith.negf {x} : {x.type}`"),
        (building("arith.negf %x : !row\narith.negf %x : !row"), "not a single op"),
        (building(""), "not a single op"),
        (building(3), "cannot build 3"),
    ],
)
def test_a_mistake_gets_a_message_and_leaves_the_session_intact(members, message):
    session = irkit.Session(LOOP, patterns=[pattern(**members)])
    with pytest.raises(irkit.IrkitError, match=re.escape(message)) as raised:
        take(session, "Mine")
    assert raised.value.line == 11
    assert (session.position, session.text) == (0, LOOP)
    assert str(session.run()) == str(irkit.lower(LOOP).result)


def test_a_step_that_leaves_invalid_ir_is_not_taken():
    drop = pattern("func.return", match=lambda *_: True, rewrite=lambda *_: None)
    session = irkit.Session(LOOP, patterns=[drop])
    with pytest.raises(irkit.IrkitError, match="Mine on line 13 leaves invalid IR"):
        take(session, "Mine")
    assert session.text == LOOP


@pytest.mark.parametrize(
    ("patterns", "message"),
    [
        ([len], "subclass irkit.Pattern"),
        ([pattern(roots=())], "does not say which ops"),
        ([pattern("arith.sub")], "`arith.subf`"),
        ([pattern("subf")], "write it in full"),
        ([pattern(rewrite=irkit.Pattern.rewrite)], "has no `rewrite`"),
        ([pattern(__init__=lambda self, factor: None)], "calls the class with no arguments"),
        ([SubAsAdd, SubAsAdd()], "two patterns are called SubAsAdd"),
    ],
)
def test_what_is_no_pattern_is_refused_at_once(patterns, message):
    with pytest.raises(irkit.IrkitError, match=re.escape(message)):
        irkit.Session(LOOP, patterns=patterns)


def test_the_workbench_offers_a_pattern_and_shows_its_mistake():
    bench = irkit.workbench(SQUARE, patterns=[SubAsAdd, pattern(rewrite=half_done)]).bench
    offered = answer(bench, "state", {"position": 0})["candidates"]
    here = {"plan": answer(bench, "step", {})["plan"], "position": 0}
    failed = answer(bench, "apply", here | {"number": offered.index(("Mine", 6))})
    assert "Mine.rewrite raised IndexError" in failed["error"]
    taken = answer(bench, "apply", here | {"number": offered.index(("SubAsAdd", 6))})
    assert taken["detail"] == "x - y is x + y * -1."
    assert irkit.check(bench.session.trace).equal


def test_the_example_in_the_manual():
    (code,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/patterns.md").read_text("utf-8"), re.S
    )
    exec(code, names := {})
    assert "divf" not in names["session"].text
