"""Runs SME assembly for real, under QEMU."""

import re
import shutil
import subprocess

import numpy as np

from tests.support.oracle import require

C_INTERFACE = "attributes {llvm.emit_c_interface}"
_MAIN = """
#include <stdio.h>
#include <stdlib.h>
/* A memref: two pointers, an offset, then its sizes and its strides. */
typedef struct {{ char *allocated, *aligned; long offset, numbers[16]; }} memref;
void _mlir_ciface_{function}();
/* Only the wrapper for C asks for these, and it keeps nothing in ZA. */
void __arm_tpidr2_save(void) {{}}
void __arm_tpidr2_restore(void) {{}}
static char *take(long bytes) {{
  char *data = malloc(bytes + 1);
  if (fread(data, 1, bytes, stdin) != bytes) abort();
  return data;
}}
int main(void) {{
  memref result, given[] = {{{descriptors}}};
  {reads}
  _mlir_ciface_{function}({arguments});
  fwrite({result}.aligned, 1, {size}, stdout);
}}
"""


def executable():
    return require(shutil.which("qemu-aarch64"), "qemu-user")


def has_smopa():
    """QEMU 7.2 gets `smopa` into i32 wrong, as a few lines of assembly show. 10.2 does not."""
    said = subprocess.run([executable(), "--version"], capture_output=True, text=True, timeout=60)
    return int(re.search(r"version (\d+)", said.stdout)[1]) >= 10


def results(assembly, function, arrays, returns, folder, vscales=(1, 4)):
    """At each vector length, what the function returns, or else leaves in its last argument.

    The result has the shape and type of the last argument.
    """
    gcc = require(shutil.which("aarch64-linux-gnu-gcc"), "gcc-aarch64-linux-gnu")
    qemu = executable()
    numbers = [(*each.shape, *(s // each.itemsize for s in each.strides)) for each in arrays]
    main = _MAIN.format(
        function=function,
        descriptors=", ".join(f"{{0, 0, 0, {{{', '.join(map(str, each))}}}}}" for each in numbers),
        reads=" ".join(f"given[{n}].aligned = take({a.nbytes});" for n, a in enumerate(arrays)),
        arguments=", ".join(
            [*(["&result"] if returns else []), *(f"&given[{n}]" for n in range(len(arrays)))]
        ),
        result="result" if returns else f"given[{len(arrays) - 1}]",
        size=arrays[-1].nbytes,
    )
    (folder / "main.c").write_text(main, "utf-8")
    (folder / "kernel.s").write_text(assembly, "utf-8")
    # The assembler of an older binutils does not know the register `vg`.
    mc = require(shutil.which("llvm-mc-22"), "llvm-mc (Debian: llvm-22)")
    for command in (
        [
            mc,
            "-triple=aarch64-linux-gnu",
            "-mattr=+sve,+sme",
            "-filetype=obj",
            "kernel.s",
            "-o",
            "kernel.o",
        ],
        [gcc, "-static", "main.c", "kernel.o", "-o", "main"],
    ):
        subprocess.run(command, cwd=folder, check=True, timeout=120)
    for vscale in vscales:
        lengths = (
            f"max,sve-default-vector-length={16 * vscale},sme-default-vector-length={16 * vscale}"
        )
        given = b"".join(each.tobytes() for each in arrays)
        done = subprocess.run(
            [qemu, "-cpu", lengths, folder / "main"],
            input=given,
            capture_output=True,
            check=True,
            timeout=120,
        )
        yield np.frombuffer(done.stdout, arrays[-1].dtype).reshape(arrays[-1].shape)
