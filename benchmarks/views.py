"""How long graphs of awkward shapes take to draw, and how pages and steps grow with the module.

Run from the checkout, as `python -m benchmarks.views`. Times are CPU time. The aims: no graph over
2 s, and at most 12 times the time for 10 times the ops.
"""

import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import irkit
from benchmarks import gen
from irkit.render.graph import svg_of

VECTOR = "vector<16x16xf16>"
SIZES = (1000, 10_000)


def kernel(body, last):
    """`body` may use %v0, %v1 and %v2."""
    buffer, place = "memref<16x16xf16>", "%A[%c0, %c0]"
    read = f"vector.transfer_read {place}, %pad {gen.IN_BOUNDS} : {buffer}, {VECTOR}"
    return "\n".join(
        [
            gen.HEADER,
            "func.func @k(%A: memref<16x16xf16>) {",
            "%c0 = arith.constant 0 : index",
            "%pad = arith.constant 0.0 : f16",
            *(f"%v{n} = {read}" for n in range(3)),
            *body,
            f"vector.transfer_write {last}, {place} {gen.IN_BOUNDS} : {VECTOR}, {buffer}",
            "return",
            "}",
        ]
    )


def contracts(ops, factors):
    """A chain of contracts, of which number `n` multiplies the values `factors(n)`."""
    types = f"{VECTOR}, {VECTOR} into {VECTOR}"
    body = (
        "%v{} = {} %v{}, %v{}, %v{} : {}".format(n, gen.CONTRACT, *factors(n), n - 1, types)
        for n in range(3, ops)
    )
    return kernel(body, f"%v{ops - 1}")


def layers(ops, width, operands):
    """Rows of `width` ops, each of which takes so many values of the row above."""
    rng, body, above = random.Random(0), [], ["%v0", "%v1"]

    def op(name, taken):
        types = ", ".join([VECTOR] * len(taken))
        body.append(f'{name} = "x.mix"({", ".join(taken)}) : ({types}) -> {VECTOR}')
        return name

    for row in range(ops // width):
        picks = (rng.sample(above, min(operands, len(above))) for _ in range(width))
        above = [op(f"%r{row}_{n}", taken) for n, taken in enumerate(picks)]
    return kernel(body, op(f"%v{ops - 1}", above))


def shapes(ops):
    rng = random.Random(0)
    return {
        "two shared reads": contracts(ops, lambda n: (0, 1)),
        "random operands": contracts(ops, lambda n: (rng.randrange(n), rng.randrange(n))),
        "near operands": contracts(ops, lambda n: (max(n - 2, 0), max(n - 3, 0))),
        "nested long edges": contracts(ops, lambda n: (min(ops - n, n - 1), n // 2)),
        "wide rows": layers(ops, ops // 3, 2),
        "square": layers(ops, int(ops**0.5), 2),
        "dense rows": layers(ops, 10, 10),
    }


def graphs():
    worst = {}
    for ops in (20, 40, 60, 100, 130, 190, 1000):
        for name, text in shapes(ops).items():
            found = irkit.slice_of(text, f"%v{ops - 1}")
            start = time.process_time()
            svg_of(found)
            worst[name] = max(worst.get(name, (0, 0)), (time.process_time() - start, ops))
    for name, (seconds, ops) in worst.items():
        print(f"graph, {name}: at most {seconds:.2f} s, with {ops} ops", flush=True)


def seconds_of(*arguments):
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run([sys.executable, "-m", "irkit", *arguments], stdout=subprocess.DEVNULL)
    assert done.returncode in (0, 1), arguments
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before


def blockers(ops):
    """One root, and a chain of blockers that lie ever further from it."""
    rest = (f"%v{n} = math.exp %v{n - 1} : {VECTOR}" for n in range(4, ops))
    return kernel([f"%v3 = arith.addf %v0, %v1 : {VECTOR}", *rest], f"%v{ops - 1}")


def growth(folder):
    modules = {
        "one chain": lambda ops: "\n".join(gen.module("chain", ops)),
        "many functions": lambda ops: "\n".join(gen.module("many", ops)),
        "shared reads": lambda ops: contracts(ops, lambda n: (0, 1)),
        "many blockers": blockers,
    }
    commands = (["steps"], ["steps", "--html", folder / "page.html"], ["explain", "--json"])
    paths = {ops: folder / f"{ops}.mlir" for ops in SIZES}
    for shape, make in modules.items():
        for ops, path in paths.items():
            path.write_text(make(ops))
        for command in commands:
            small, large = (seconds_of(*command, path) for path in paths.values())
            sizes = f"{SIZES[1]:,} ops / {SIZES[0]:,}"
            ratio = f"{large / small:.1f} ({large:.1f} s / {small:.1f} s)"
            print(f"{' '.join(command[:2])}, {shape}, {sizes}: {ratio}", flush=True)


if __name__ == "__main__":
    graphs()
    with tempfile.TemporaryDirectory() as name:
        growth(Path(name))
