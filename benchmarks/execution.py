"""How long runs and checks of real sizes take, in CPU seconds, each beside its yardstick."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would count as CPU time

import re
import resource
import time

import numpy as np

import irkit
from irkit import examples

SIZE = 1024


def best(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def cube(name, size):
    """A bundled kernel of 64x64x64, at another size."""
    return irkit.parse(re.sub(r"(?<!%c)64", str(size), str(examples.load(name))))


def row(work, seconds, yardstick="", its_seconds=None, aim=""):
    ratio = f"{seconds / its_seconds:7.1f} x {yardstick}" if its_seconds else ""
    print(f"{work:38}{seconds:8.3f} s {ratio:32}{aim and f'aim: {aim}'}")


def runs():
    a, b = np.random.default_rng(0).integers(-1, 2, (2, SIZE, SIZE)).astype(np.float16)
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)
    expected, numpy = wide_a @ wide_b, best(lambda: wide_a @ wide_b, 9)

    def seconds(name, target=None):
        module = irkit.lower(cube(name, SIZE), target).result if target else cube(name, SIZE)

        def run():
            c = np.zeros_like(a)
            irkit.run(module, name, a, b, c)
            assert np.array_equal(c, expected)

        return best(run)

    row(f"NumPy, f32, {SIZE}-cube", numpy)
    row("run, vector ops", seconds("matmul_f16"), "NumPy", numpy, "100")
    row("run, lowered for mma", mma := seconds("matmul_f16", "mma"), "NumPy", numpy, "100")
    row("run, lowered for nvgpu", seconds("nvgpu_f16", "nvgpu"), "mma", mma, "5")


def check(size):
    assert irkit.check(cube("matmul_f16", size)).equal


def fix(size):
    assert irkit.fix(cube("bias_relu_f16", size), backend="nvvm").checked == "equal"


def checks():
    for verb in (check, fix):
        small, large = (best(lambda n=n, verb=verb: verb(n), 2) for n in (64, SIZE))
        row(f"{verb.__name__}, {SIZE}-cube", large, "a 64-cube", small, "20")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10} MiB; aim: 2 GB")
    for size in (4096, 16384, 2**20):
        module, verdicts = cube("matmul_f16", size), []
        seconds = best(lambda m=module, v=verdicts: v.append(irkit.check(m).verdict), 1)
        row(f"check, {size}-cube: {verdicts[0]}", seconds, aim="15 s")


if __name__ == "__main__":
    runs()
    checks()
