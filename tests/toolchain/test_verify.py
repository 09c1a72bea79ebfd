"""The second opinion, with the real mlir-opt and with programs that stand in for it."""

import json
import os
import shlex
from pathlib import Path

import pytest

import irkit
from irkit.diagnostics import limits
from irkit.targets.mma import roles
from tests.support import oracle
from tests.support.inputs import BIAS_RELU, CASES, MATMUL, command, kernel

NEGATE = kernel("%a = read %A\n%n = arith.negf %a : V\nwrite %n, %C")


def case(name):
    return (CASES / f"{name}.mlir").read_text()


@pytest.fixture
def real():
    return oracle.run("").args[0]


@pytest.fixture
def mock(tmp_path):
    """Writes a shell script that answers `--version`, and otherwise runs `body`."""

    def write(body, version="22.1.8", name="mlir-opt"):
        path = tmp_path / name
        answer = f'[ "$1" = --version ] && echo "LLVM version {version}" && exit 0'
        path.write_text(f"#!/bin/sh\n{answer if version else ''}\n{body}\n")
        path.chmod(0o755)
        return path

    return write


def without_passes(real):
    """A body that runs the real program, but as a release that converts nothing would."""
    keeps = '--mlir-*|--allow-*) set -- "$@" "$flag";;'
    return f'for flag; do shift; case $flag in {keeps} esac; done\nexec {shlex.quote(real)} "$@"'


def verified(text, program, *flags):
    done = command("explain", "-", "--json", "--mlir-opt", program, *flags, stdin=text)
    return done.exit_code, json.loads(done.stdout)["verification"]


@pytest.mark.parametrize(
    ("name", "flags", "status"),
    [
        ("ok-layout-swapped", [], 0),
        ("ok-transpose-through-ext", [], 0),
        ("masked-write-region", [], 1),
        ("transpose-moves-read", [], 1),
        ("fold-then-i8", ["--fold-ext"], 1),
        ("ok-nvgpu-ldmatrix", ["--target", "nvgpu"], 0),
        ("ok-fold-then-nvgpu", ["--target", "nvgpu", "--fold-ext"], 0),
        ("amdgpu-masked-ok-guarded-dynamic", ["--target", "amdgpu"], 0),
        ("amdgpu-masked-bug-index", ["--target", "amdgpu"], 1),
        ("amdgpu-read-ok-broadcast", ["--target", "amdgpu"], 0),
        ("amdgpu-read-not-fat-buffer", ["--target", "amdgpu"], 1),
        ("amdgpu-read-bug-scalable-broadcast", ["--target", "amdgpu"], 1),
    ],
)
def test_the_real_one_agrees_and_leaves_the_status_alone(real, name, flags, status):
    exit_code, opinion = verified(case(name), real, *flags)
    assert (exit_code, opinion["agrees"], opinion["differences"]) == (status, True, [])
    assert opinion["version"].startswith("22.")
    assert ("proposed pattern" in opinion["message"]) == ("-read-" in name and "amdgpu" in name)


def test_the_real_one_agrees_on_each_verdict_of_sme(real):
    texts = (path.read_text() for path in sorted(CASES.glob("sme-*.mlir")))
    by_verdict = {irkit.explain(text, "sme").verdict: text for text in texts}
    assert len(by_verdict) >= 4
    for text in by_verdict.values():
        assert irkit.explain(text, "sme", mlir_opt=real).verification.agrees


@pytest.mark.parametrize(
    ("path", "target", "op"),
    [
        (MATMUL, "mma", "gpu.subgroup_mma_compute"),
        (CASES / "ok-nvgpu-ldmatrix.mlir", "nvgpu", "nvgpu.mma.sync"),
        (CASES.parent / "reports" / "15-sme-accumulator-in-loop.mlir", "sme", "vector.outerproduct"),
        (CASES / "amdgpu-masked-ok-uniform-store.mlir", "amdgpu", "vector.store"),
        (CASES / "amdgpu-read-ok-basic.mlir", "amdgpu", "arith.select"),
    ],
)  # fmt: skip
def test_one_that_converts_nothing_disagrees(real, mock, path, target, op):
    status, opinion = verified(path.read_text(), mock(without_passes(real)), "--target", target)
    assert (status, opinion["agrees"]) == (1, False)
    assert any(text.startswith("line ") and f"`{op}`" in text for text in opinion["differences"])


def test_a_wrong_rule_in_irkit_is_caught(real, monkeypatch):
    monkeypatch.setattr(roles, "_role_in_contracts", lambda value: "C")
    opinion = irkit.explain(irkit.load(MATMUL), mlir_opt=real).verification
    assert opinion.agrees is False
    assert "but mlir-opt exits with 0" in opinion.differences[0]
    assert "bug in irkit" in opinion.help


def test_converting_another_chain_of_the_same_kind_is_a_difference(real, mock):
    chain = "%{0} = read %A\n%n{0} = arith.negf %{0} : V\nwrite %n{0}, %C\n"
    text = kernel(chain.format("a") + chain.format("b"))
    text = text.replace(" {in_bounds = [true, true]}", "", 1)
    swap = "sed '2s/ : /{in_bounds = [true, true]} : /; 5s/{in_bounds = .true, true.}//'"
    _, opinion = verified(text, mock(f'{swap} | {shlex.quote(real)} "$@"'))
    assert [each.partition(":")[0] for each in opinion["differences"]] == ["line 4", "line 7"]


def test_a_crash_on_this_input_alone_is_a_disagreement(mock):
    crash = 'case "$*" in *--convert*) grep -q negf && kill -SEGV $$;; esac; exit 0'
    status, opinion = verified(NEGATE, mock(crash))
    assert (status, opinion["agrees"]) == (1, False)
    assert "mlir-opt crashes (Segmentation fault" in opinion["differences"][0]


@pytest.mark.parametrize(
    ("version", "known"),
    [("16.0.6", "LLVM 16 leaves them alone, and 22 converts them"), ("18.1.3", "LLVM 16 leaves them alone, LLVM 19 leaves"), ("20.0.0git", "(line 3), LLVM 19 leaves"), ("23.1.0", None)],
)  # fmt: skip
def test_an_older_release_is_told_what_is_known(real, mock, version, known):
    program = mock(without_passes(real), version)
    _, opinion = verified(NEGATE, program)
    assert (opinion["agrees"], opinion["version"]) == (False, version)
    assert [known in each for each in opinion["known"]] == ([True] if known else [])
    assert verified(MATMUL.read_text(), program)[1]["known"] == []


def test_a_release_without_the_pass_gives_no_answer(mock):
    program = mock('case "$*" in *--test-fold*) echo Unknown argument >&2; exit 1;; esac', "16.0.6")
    status, opinion = verified(NEGATE, program, "--fold-ext")
    assert (status, opinion["agrees"]) == (2, None)
    assert "cannot run `--test-fold" in opinion["message"]
    assert "no pass that folds" in opinion["known"][0]


@pytest.mark.parametrize(
    ("body", "version", "words"),
    [
        ("echo GNU hello 2.10", None, "does not work as mlir-opt: on `--version` it names no LLVM"),
        ("kill -ABRT $$", None, "on `--version` it crashes"),
        ("echo no libMLIR.so >&2; exit 127", None, "exits with status 127 (no libMLIR.so)"),
        ("kill -SEGV $$", "22.1.8", "on empty input it crashes"),
        ("exit 0", "22.1.8", "prints no IR"),
        (r"printf '\377\000 junk'", "22.1.8", "prints no IR"),
        ("yes", "22.1.8", "printed more than the limit of 1 MiB"),
    ],
)
def test_a_broken_program_gives_no_answer(mock, monkeypatch, body, version, words):
    monkeypatch.setattr(limits, "SUBPROCESS_BYTES", 2**20)
    # irkit predicts a failure here, which a program that always fails must not confirm.
    text = case("masked-write-region") if "kill" in body else NEGATE
    status, opinion = verified(text, mock(body, version))
    assert (status, opinion["agrees"], opinion["version"]) == (2, None, version)
    assert words in opinion["message"] and opinion["help"]


def test_a_program_that_echoes_its_input_disagrees(mock):
    assert verified(NEGATE, mock("cat"))[1]["agrees"] is False


def test_a_hanging_program_is_stopped_with_its_children(mock, monkeypatch, tmp_path):
    monkeypatch.setattr(limits, "SUBPROCESS_SECONDS", 1)
    lock = tmp_path / "held"
    os.mkfifo(lock)
    reader = os.open(lock, os.O_RDONLY | os.O_NONBLOCK)
    status, opinion = verified(NEGATE, mock(f"sleep 600 > {shlex.quote(str(lock))} &\nwait", None))
    assert (status, opinion["agrees"]) == (2, None)
    assert "did not end within the limit of 1 s" in opinion["message"]
    os.set_blocking(reader, True)
    assert os.read(reader, 1) == b""  # the end of the file: nothing holds it open any more
    os.close(reader)


def test_a_path_that_is_no_program_gives_no_answer(tmp_path):
    (text := tmp_path / "notes").write_text("not a program")
    (data := tmp_path / "data").write_bytes(b"\0\1\2")
    data.chmod(0o755)
    for path, words in (
        (tmp_path / "absent", "does not exist"),
        (tmp_path, "is not an executable file"),
        (text, "is not an executable file"),
        (data, "Cannot run"),
    ):
        done = command("explain", MATMUL, "--mlir-opt", path)
        assert done.exit_code == 2
        assert ": converts (target mma)" in done.stdout
        assert "Not checked with mlir-opt" in done.stdout and words in done.stdout
    with pytest.raises(irkit.IrkitError, match="path of a program"):
        irkit.explain(NEGATE, mlir_opt=True)


def test_the_search_on_path_knows_debians_names(mock, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    opinion = irkit.explain(NEGATE, verify=True).verification
    assert (opinion.agrees, opinion.path) == (None, None)
    assert "no mlir-opt" in opinion.message and "mlir-22-tools" in opinion.help
    mock("", name="mlir-opt-notes")
    for name in ("mlir-opt-9", "mlir-opt-19", "mlir-opt-23", "mlir-opt-22", "mlir-opt"):
        mock("", name=name)
        assert Path(irkit.explain(NEGATE, verify=True).verification.path).name == name


def test_nothing_runs_unless_asked(mock, monkeypatch, tmp_path):
    mock(f": > {shlex.quote(str(tmp_path / 'ran'))}", version=None)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "verification" not in irkit.explain(NEGATE).to_dict()
    assert not (tmp_path / "ran").exists()


def test_input_that_only_irkit_reads_gives_no_answer(real):
    status, opinion = verified(kernel("func.call @elsewhere() : () -> ()"), real)
    assert (status, opinion["agrees"]) == (2, None)
    assert "cannot read this input" in opinion["message"] and "line 2" in opinion["message"]


def test_chunks_and_locations_do_not_shift_the_lines(real, mock):
    text = f"{BIAS_RELU.read_text()}// -----\n{NEGATE}"
    assert irkit.explain(text, mlir_opt=real).verification.agrees
    located = oracle.output(f"\n\n{NEGATE}", "--mlir-print-debuginfo")
    assert irkit.explain(located, mlir_opt=real).verification.agrees
    opinion = irkit.explain(text, mlir_opt=mock(without_passes(real))).verification
    assert opinion.differences[0].startswith(f"line {text.count(chr(10)) - 4}: ")


def test_the_path_and_what_the_program_says_stay_text(mock, tmp_path):
    program = mock(r"printf '<b>\033[2J error' >&2; exit 3", name="my $(opt) <i>; x")
    page = tmp_path / "page.html"
    done = command("explain", MATMUL, "--mlir-opt", program, "--html", page)
    assert "Not checked with mlir-opt 22.1.8" in done.stdout and "\033" not in done.stdout
    html = page.read_text("utf-8")
    assert "Not checked with mlir-opt 22.1.8" in html
    assert "(&lt;b&gt;" in html and "&lt;i&gt;; x" in html
