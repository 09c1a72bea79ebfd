"""Limits, interruptions and progress, tried on whole processes under a 2 GB address space."""

import io
import os
import resource
import signal
import subprocess
import sys

import pytest

import irkit
from irkit.diagnostics import progress
from tests.support.inputs import EXAMPLES, MATMUL, kernel

IRKIT = [sys.executable, "-m", "irkit"]


def capped(*arguments, cap=2 * 10**9):
    return subprocess.run(
        [*IRKIT, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=300,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (cap, cap)),
    )


def chain(ops):
    links = (f"%v{n + 1} = arith.addf %v{n}, %v0 : V" for n in range(ops))
    return kernel("\n".join(["%v0 = read %A", *links, f"write %v{ops}, %C"]))


def aliases_of_aliases():
    lines = [f"#a{n + 1} = [#a{n}, #a{n}]" for n in range(60)]
    return "\n".join(["#a0 = 1", *lines])


TILES = kernel("%z = arith.constant dense<0.0> : T\nreturn %z : T", results=" -> T")
PAST_A_LIMIT = {
    "regions": ("explain", "module {" * 50_000 + "}" * 50_000, "limit of 128"),
    "brackets": ("explain", f"#a = {'[' * 50_000}{']' * 50_000}", "limit of 128"),
    "affine": (
        "explain",
        f"#m = affine_map<(d0) -> ({'d0 * 2 + d0 mod 3 + ' * 9000}d0)>",
        "limit of 128",
    ),
    "aliases": ("explain", aliases_of_aliases(), "size limit for a module"),
    "tiles": (
        "explain --target sme",
        TILES.replace(" T", " vector<[4096]x[4096]xf32>"),
        "4,096 tiles",
    ),
    "pictures": ("tiles", TILES.replace(" T", " vector<[4096]x[4096]xf32>"), "4,096 tiles"),
    "memory": (
        "check",
        kernel(
            "%m = memref.alloc() : memref<99999x99999xf32>\n%x = memref.load %m[%i, %i] : memref<99999x99999xf32>\nreturn %x : f32",
            results=" -> f32",
        ),
        "execution budget of 1,024 MiB",
    ),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_a_limit_is_refused_by_name(tmp_path, name):
    verb, text, words = PAST_A_LIMIT[name]
    (tmp_path / "k.mlir").write_text(text)
    done = capped(*verb.split(), tmp_path / "k.mlir")
    assert (done.returncode, "Traceback" in done.stderr) == (2, False)
    assert words in done.stdout + done.stderr


@pytest.mark.parametrize(
    ("verb", "words"), [("opt", "64 MiB"), ("explain", "64 MiB"), ("log", "1 GiB")]
)
def test_a_huge_file_is_refused_without_being_read(tmp_path, verb, words):
    with (tmp_path / "k.mlir").open("wb") as file:
        file.write(
            b"// -----// IR Dump After CSE (cse) //----- //\n" * (verb == "log") + b"// " * 9999
        )
        file.truncate(3 * 2**30)  # sparse
    done = capped(verb, tmp_path / "k.mlir")
    assert (done.returncode, words in done.stderr) == (2, True), done.stderr


def test_the_weights_of_a_model_take_little_more_memory_than_their_text(tmp_path):
    weights = f'dense<"0x{"0000803F" * 10**6}"> : tensor<{10**6}xf32>'
    (tmp_path / "k.mlir").write_text(kernel(f"%w = arith.constant {weights}\nfoo.use %w"))
    assert capped("explain", tmp_path / "k.mlir", cap=300 * 10**6).returncode == 0


def test_running_out_of_memory_is_said_in_a_line(tmp_path):
    (tmp_path / "k.mlir").write_text(chain(100_000))
    done = capped("explain", tmp_path / "k.mlir", cap=120 * 10**6)
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "out of memory" in done.stderr


def test_a_chain_far_longer_than_the_recursion_limit():
    ops = 3 * sys.getrecursionlimit()
    module = irkit.parse(chain(ops))
    assert len(irkit.slice_of(module, f"%v{ops}")) == ops + 1
    assert len(irkit.explain(module).chains[0].slice) == ops + 2
    assert str(irkit.lower(module).result).count("subgroup_mma_elementwise") == ops


def test_ctrl_c_ends_quietly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    process = subprocess.Popen([*IRKIT, "explain", tmp_path / "pipe"], stderr=subprocess.PIPE)
    with (tmp_path / "pipe").open("w"):  # opens once irkit is waiting to read
        process.send_signal(signal.SIGINT)
        assert (process.communicate(timeout=60)[1], process.returncode) == (b"", 130)


@pytest.mark.parametrize("verb", ["explain", "steps", "opt"])
def test_a_closed_pipe_ends_quietly(verb):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*IRKIT, verb, MATMUL], stdout=writer, stderr=subprocess.PIPE, timeout=60)
    os.close(writer)
    assert done.stderr == b""


SPLIT = TILES.replace(" T", " vector<[8]x[8]xf32>")


def use_a_log():
    log = irkit.load_log(EXAMPLES / "pipeline.log")
    return irkit.explain(log).since, list(log[:2].with_verdicts().rows())


@pytest.mark.parametrize(
    ("work", "words"),
    [
        (lambda: irkit.explain(MATMUL.read_text()), ("reading", "prepare", "convert")),
        (lambda: irkit.explain(SPLIT, "sme"), ("convert",)),
        (use_a_log, ("reading the log", "comparing dumps", "earlier dumps", "explaining dumps")),
    ],
)
def test_long_work_shows_progress_only_on_a_terminal(monkeypatch, capsys, work, words):
    monkeypatch.setattr(progress, "PATIENCE_SECONDS", 0)
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    work()
    assert capsys.readouterr().err == ""
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    work()
    assert [word for word in words if word not in terminal.getvalue()] == []
