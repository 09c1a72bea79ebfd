"""The stepper: any order of moves, the user's own choices, and saving."""

import json
import os

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import irkit
from irkit.syntax.module import Halfway
from tests.support import masked_programs, oracle, programs, tiled, warp_programs
from tests.support.inputs import BIAS_RELU, MATMUL, ROOT, kernel

PROGRAMS = {
    "mma": programs.program,
    "nvgpu": lambda seed: warp_programs.program(seed)[0],
    "sme": tiled.program,
    "amdgpu": masked_programs.loads_and_stores,
}
SQUARE = kernel(
    "%a = read %A\n%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\n%n = arith.negf %d : V\nwrite %n, %C"
)
moves = st.lists(
    st.sampled_from(["undo", "redo", "next", "next"]) | st.integers(0, 30), max_size=16
)


def pick(session, pattern, line):
    (candidate,) = (c for c in session.candidates() if (c.pattern, c.line) == (pattern, line))
    return session.apply(candidate)


@pytest.mark.parametrize("target", PROGRAMS)
@settings(max_examples=8)
@given(seed=st.integers(0, 10_000), skipped=st.floats(0, 1), moves=moves)
def test_any_order_of_apply_undo_and_redo(target, seed, skipped, moves, tmp_path_factory):
    text = PROGRAMS[target](seed)
    lowered, session = irkit.lower(text, target), irkit.Session(text, target)
    session.seek(int(skipped * len(lowered.steps)))
    done, undone = [text, *(step.after for step in lowered.steps[: session.position])], []
    for move in moves:
        if move == "undo":
            assert bool(session.undo()) == (len(done) > 1)
            undone += [done.pop()] if done[1:] else []
        elif move == "redo":
            assert bool(session.redo()) == bool(undone)
            done += [undone.pop()] if undone else []
        elif candidates := session.candidates():
            chosen = candidates[0 if move == "next" else move % len(candidates)]
            step = session.apply(chosen)
            assert (step.pattern, step.line, step.before) == (chosen.pattern, chosen.line, done[-1])
            done, undone = [*done, step.after], []
        module = session.module
        assert session.text == str(module) == done[-1]
        if isinstance(module, Halfway):
            assert session.trace.error or session.steps[-1].phase == "convert"
            # A loop or signature changes in one step, and its yield, return or call in another.
            converted = {step.op for step in session.steps if step.phase == "convert"}
            assert session.trace.error or any(op.startswith(("scf.", "func.")) for op in converted)

    session.save(path := tmp_path_factory.mktemp("saved") / "session.json")
    loaded = irkit.load_session(path)
    assert (loaded.text, loaded.position) == (session.text, session.position)
    if not loaded.trace.error:
        assert not isinstance(loaded.run(), Halfway)

    while session.undo():
        pass
    assert session.text == text
    while candidates := session.candidates()[:1] if session.position < 10 else not session.finished:
        session.apply(candidates[0] if session.position < 10 else None)
    assert session.text == (lowered.steps[-1].after if lowered.steps else text)


@pytest.mark.parametrize("target", ["mma", "nvgpu"])
def test_another_order_of_conversion_gives_the_same_ir(target):
    results = []
    for text in map(PROGRAMS[target], range(40)):
        session = irkit.Session(text, target)
        if session.trace.verdict == "converts" and len(results) < 4:
            steps, expected = session.trace.steps, str(session.trace.result)
            session.seek(next(step.number for step in steps if step.phase == "convert") - 1)
            while (offered := session.candidates()) and offered[0].phase == "convert":
                # The first pattern for the last op: a later pattern is another way to convert it.
                session.apply(next(c for c in offered if c.place == offered[-1].place))
            results += [str(session.run()), expected] if session.plan.choices else []
    assert results
    normal = oracle.normal_forms(*results)
    assert normal[::2] == normal[1::2]


def test_an_op_is_offered_only_once_its_operands_have_converted():
    session = irkit.Session(SQUARE)
    assert [c.line for c in session.candidates()] == [2, 3, 4]
    (waiting,) = (each for each in session.why_not("%d") if each.pattern == "ConvertContract")
    assert (waiting.code, "waits" in waiting.message) == (None, True)
    stale = session.candidates()[1]
    assert "%b_frag" in session.apply(stale).diff
    assert "had its step" in session.why_not(3)[0].message
    with pytest.raises(irkit.IrkitError, match="not a candidate now"):
        session.apply(stale)


def test_why_not_names_the_blocker_of_an_op_and_of_its_chain():
    session = irkit.Session(irkit.load(BIAS_RELU))
    session.run()
    (finding,) = irkit.explain(session.original).findings[:1]
    assert [each.code for each in session.why_not(finding)] == ["read-rank"]
    reasons = {each.pattern: each for each in session.why_not(17)}
    assert "held back by line 20" in reasons["ConvertContract"].message
    assert reasons["PrepareContractToGPUMMA"].code
    for wrong in (2000, "%absent", 1.5):
        with pytest.raises(irkit.IrkitError):
            session.why_not(wrong)


def test_a_halfway_loop_prints_but_other_verbs_refuse_it():
    session = irkit.Session(irkit.load(MATMUL))
    while "iter_args" not in (step := session.apply()).diff or step.pattern != "ConvertFor":
        pass
    assert str(session.module) == step.after
    with pytest.raises(irkit.IrkitError, match="yield"):
        irkit.explain(session.module)


def test_a_file_of_version_1_opens_though_its_step_numbers_are_off():
    session = irkit.load_session(ROOT / "tests" / "session-v1.json")
    assert [(step.pattern, step.line) for step in session.steps] == [
        ("ConvertTransferRead", 2),
        ("ConvertTransferRead", 4),
        ("ConvertTransferRead", 3),
    ]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "reads up to version 1"),
        ({"format": "other"}, "not a saved session"),
        ({"choices": [{"step": 1}]}, '"line" is missing'),
        ({"text": "}"}, "closes nothing"),
        ({"target": "tpu"}, "no target 'tpu'"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(tmp_path, change, message):
    irkit.Session(SQUARE).save(path := tmp_path / "session.json")
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    with pytest.raises(irkit.IrkitError, match=message):
        irkit.load_session(path)


def test_a_failed_save_keeps_the_old_file(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (path := tmp_path / "session.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(irkit.IrkitError, match="No space left"):
        irkit.Session(SQUARE).save(path)
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_the_workbench_loses_neither_steps_nor_edits():
    bench = irkit.workbench(SQUARE, backend="nvvm")
    session = bench.session
    session.seek(3)
    bench.module = edited = SQUARE + "// edited"
    assert bench.session.position == 0
    bench.bench.undo()
    bench.target, bench.target = "nvgpu", "mma"
    assert (bench.session, session.position) == (session, 3)
    bench.module = edited
    bench.session = irkit.Session(SQUARE)
    bench.bench.undo()
    assert (str(bench.module), bench.backend) == (edited, "nvvm")
