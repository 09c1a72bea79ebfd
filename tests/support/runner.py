"""mlir-runner, as a judge of what a program computes."""

import json
import shutil
import subprocess
from pathlib import Path

from tests.support import oracle

LLVM = Path("/usr/lib/llvm-22")


def results_of(functions, *flags):
    """What each of `@f0`, `@f1`, ... returns. Each is given as its text and its vector type."""
    runner = oracle.require(shutil.which("mlir-runner", path=LLVM / "bin"), "mlir-runner 22")
    library = oracle.require(next(LLVM.glob("lib/libmlir_c_runner_utils.so*"), None), "libmlir 22")
    calls = "".join(
        f"%{number} = call @f{number}() : () -> {type}\nvector.print %{number} : {type}\n"
        for number, (_, type) in enumerate(functions)
    )
    text = "".join(text for text, _ in functions) + f"func.func @main() {{\n{calls}return\n}}"
    lowered = oracle.run(
        text, *flags, "--convert-vector-to-scf=full-unroll=true", "--test-lower-to-llvm"
    )
    assert lowered.returncode == 0, lowered.stderr[:2000]
    command = [runner, "--entry-point-result=void", f"--shared-libs={library}"]
    done = subprocess.run(
        command, input=lowered.stdout, capture_output=True, text=True, timeout=3600
    )
    assert done.returncode == 0, done.stderr[:2000]
    return [json.loads(f"[{line.strip('( )')}]") for line in done.stdout.splitlines()]
