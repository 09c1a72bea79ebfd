"""Times `irkit explain` and mlir-opt side by side, as whole processes, on long chains."""

import shutil
import subprocess
import sys
import time

VECTOR, MEMREF = "vector<16x16xf16>", "memref<16x16xf16>"
BOUNDS = "{in_bounds = [true, true]}"
MAPS = ", ".join(f"affine_map<(m, n, k) -> ({dims})>" for dims in ("m, k", "k, n", "m, n"))
TRAIT = f'{{indexing_maps = [{MAPS}], iterator_types = ["parallel", "parallel", "reduction"]}}'
READ = f"vector.transfer_read %A[%i, %i], %pad {BOUNDS} : {MEMREF}, {VECTOR}"


def chain(ops, blocked):
    lines = [f"func.func @chain(%A: {MEMREF}, %i: index, %pad: f16) {{", f"%v0 = {READ}"]
    steps = ops // 4
    for n in range(steps):
        lines += [
            f"%a{n} = {READ}",
            f"%b{n} = {READ}",
            f"%d{n} = vector.contract #trait %a{n}, %b{n}, %v{n} : !v, !v into !v",
            f"%v{n + 1} = {'math.exp' if blocked and n == steps - 1 else 'arith.negf'} %d{n} : !v",
        ]
    lines.append(f"vector.transfer_write %v{steps}, %A[%i, %i] {BOUNDS} : !v, {MEMREF}")
    return "\n".join([f"#trait = {TRAIT}", f"!v = {VECTOR}", *lines, "return", "}"])


def seconds(command, text, status=0, runs=3):
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=600)
        times.append(time.perf_counter() - start)
        assert done.returncode == status, done.stderr
    return min(times)


def main():
    judge = shutil.which("mlir-opt-22") or shutil.which("mlir-opt") or sys.exit("needs mlir-opt")
    irkit = [sys.executable, "-m", "irkit", "explain", "-"]
    for blocked, name in ((True, "blocked"), (False, "converting")):
        text = chain(1000, blocked)
        ours = seconds(irkit, text, int(blocked))
        theirs = seconds([judge, "--convert-vector-to-gpu"], text)
        print(f"{name} chain, 1,000 ops: irkit / mlir-opt = {ours / theirs:.2f} ({ours:.2f} s)")
        small, large = (seconds(irkit, chain(n, blocked), int(blocked), 1) for n in (5000, 50000))
        print(f"{name} chain: 50,000 ops / 5,000 ops = {large / small:.1f} ({large:.1f} s)")


if __name__ == "__main__":
    main()
