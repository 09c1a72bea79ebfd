"""How long a run and a check take, in CPU seconds: the best of a few, beside NumPy's own matmul."""

import os
import re
import time

os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads would count as CPU time

import numpy as np

import irkit
from irkit import examples

SIZE = 256


def best(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return min(times)


def matmuls():
    a, b = np.random.default_rng(0).integers(-2, 3, (2, SIZE, SIZE)).astype(np.float16)
    expected = a.astype(np.float32) @ b.astype(np.float32)
    in_f16 = best(lambda: a @ b)
    in_f32 = best(lambda: a.astype(np.float32) @ b.astype(np.float32))
    print(f"{SIZE}x{SIZE}x{SIZE} matmul{'seconds':>24}{'x NumPy f16':>14}")
    print(f"{'NumPy, f32':34}{in_f32:8.4f}\n{'NumPy, f16':34}{in_f16:8.4f}")
    for name, target in (("matmul_f16", None), ("matmul_f16", "mma"), ("nvgpu_f16", "nvgpu")):
        text = re.sub(r"(?<!%c)64", str(SIZE), str(examples.load(name)))
        module = irkit.lower(text, target).result if target else irkit.parse(text)

        def run(module=module, name=name):
            c = np.zeros_like(a)
            irkit.run(module, name, a, b, c)
            assert np.array_equal(c, expected)

        seconds = best(run)
        label = f"irkit.run, lowered for {target}" if target else "irkit.run, vector ops"
        print(f"{label:34}{seconds:8.4f}{seconds / in_f16:14.1f}")


def checks():
    print(f"\n{'irkit.check, with the lowering':34}{'seconds':>8}  inputs  verdict")
    for name in examples.names():
        module = examples.load(name)
        target = "nvgpu" if "nvgpu" in name else "sme" if "vector<[" in str(module) else "mma"
        check = irkit.check(module, target=target)
        seconds = best(lambda module=module, target=target: irkit.check(module, target=target))
        counted = sum(trial.outcome != "skipped" for trial in check.trials)
        print(f"{name:34}{seconds:8.2f}{counted:8}  {check.verdict}")


if __name__ == "__main__":
    matmuls()
    checks()
