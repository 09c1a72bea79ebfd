"""irkit beside mlir-opt, xDSL and bare Python, each as a whole process, on inputs from gen.py.

Every figure is a ratio of two runs made here, best of several. xDSL is `pip install xdsl`.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import gen

IRKIT = [sys.executable, "-m", "irkit"]
PASS = "--convert-vector-to-gpu"
SMALL = Path(__file__).parents[1] / "irkit" / "examples" / "matmul_f16.mlir"
SHAPES = ("many", "chain", "blocked")
PARSE_WITH_IRKIT = "import sys, irkit; irkit.load(sys.argv[1])"
PARSE_WITH_XDSL = """
import sys
from xdsl.context import Context
from xdsl.dialects import arith, builtin, func, math, vector
from xdsl.parser import Parser
context = Context(allow_unregistered=True)  # it has no vector.contract
for dialect in (builtin.Builtin, func.Func, arith.Arith, vector.Vector, math.Math):
    context.load_dialect(dialect)
Parser(context, open(sys.argv[1]).read()).parse_module()
"""


class Cost(NamedTuple):
    seconds: float
    kilobytes: int


def cost(*command, runs=3, status=0, **variables):
    # An installed package comes with its bytecode.
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    costs = []
    for _ in range(runs):
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment | variables)
        _, ending, usage = os.wait4(process.pid, 0)
        costs.append(Cost(time.perf_counter() - start, usage.ru_maxrss))
        assert os.waitstatus_to_exitcode(ending) == status, command
    return min(costs)


def show(what, first, second):
    ratio = first.seconds / second.seconds
    print(f"{what}: {ratio:.1f} ({first.seconds:.3f} s / {second.seconds:.3f} s)", flush=True)


def explain(path, **options):
    return cost(*IRKIT, "explain", path, status=int("chain" not in path.name), **options)


def start_up(folder):
    bare = cost(sys.executable, "-c", "pass", runs=20)
    show("explain, small kernel / bare Python", cost(*IRKIT, "explain", SMALL, runs=20), bare)
    first = cost(*IRKIT, "explain", SMALL, runs=1, XDG_CACHE_HOME=str(folder))
    show("the very first run / bare Python", first, bare)


def against_mlir_opt(judge, inputs):
    blocked, chain = inputs["blocked", 1000], inputs["chain", 1000]
    show("mlir-opt / explain, blocked", cost(judge, PASS, blocked, runs=1), explain(blocked))
    show("explain / mlir-opt, converting", explain(chain), cost(judge, PASS, chain))


def against_xdsl(judge, inputs):
    if not importlib.util.find_spec("xdsl"):
        print("xDSL is not installed, so parsing is not compared")
        return
    for shape in SHAPES[:2]:
        path = inputs[shape, 5000]
        generic = path.with_suffix(".generic")
        subprocess.run([judge, path, "--mlir-print-op-generic", "-o", generic], check=True)
        parsers = (
            (PARSE_WITH_XDSL, generic),
            (PARSE_WITH_IRKIT, path),
            (PARSE_WITH_IRKIT, generic),
        )
        # In turns, so that a slow spell of the machine meets all three.
        turns = [[cost(sys.executable, "-c", *each, runs=1) for each in parsers] for _ in range(5)]
        theirs, *ours = map(min, zip(*turns, strict=True))
        for form, own in zip(("custom", "generic"), ours, strict=True):
            show(f"xDSL / irkit.parse, {shape}, {form} form", theirs, own)


def growth(inputs):
    verbs = {
        "parse": lambda path: cost(sys.executable, "-c", PARSE_WITH_IRKIT, path, runs=1),
        "explain": lambda path: explain(path, runs=1),
        "opt": lambda path: cost(*IRKIT, "opt", path, PASS, runs=1),
    }
    for verb, run in verbs.items():
        for shape in SHAPES:
            small, large = run(inputs[shape, 5000]), run(inputs[shape, 50000])
            show(f"{verb}, {shape}, 50,000 ops / 5,000", large, small)
            more = (large.kilobytes - small.kilobytes) / 45000
            print(f"  memory: {large.kilobytes / small.kilobytes:.1f}, {more:.2f} kB for each op")


def main():
    judge = shutil.which("mlir-opt-22") or shutil.which("mlir-opt") or sys.exit("needs mlir-opt")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        inputs = {(s, n): folder / f"{s}-{n}.mlir" for s in SHAPES for n in (1000, 5000, 50000)}
        for (shape, ops), path in inputs.items():
            with path.open("w") as file:
                file.writelines(f"{line}\n" for line in gen.module(shape, ops))
        start_up(folder)
        against_mlir_opt(judge, inputs)
        against_xdsl(judge, inputs)
        growth(inputs)


if __name__ == "__main__":
    main()
