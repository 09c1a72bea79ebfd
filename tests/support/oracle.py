"""The judge: mlir-opt 22, and a comparison of IR that shares no code with irkit."""

import functools
import hashlib
import os
import re
import shutil
import subprocess

import pytest

from tests.support import indices

PASS = "--convert-vector-to-gpu"
_VALUE = re.compile(r"%\w+(?:#\d+)?")
_OP = re.compile(r'\s*(?:(%\w+)(?::\d+)? = )?("([\w.]+)".*)')
# Without an accumulator the kind means nothing, and mlir-opt's custom form leaves it out.
_IDLE_KIND = re.compile(r'^("vector.outerproduct"\([^,]*,[^,]*\)) <\{kind = [^}]*\}>')
_PURE = re.compile(
    r"(arith|math|ub|index)\.|affine\.(apply|min|max)$|nvgpu\.mma\.sync|arm_sme\.(get_tile|zero)"
    r"|gpu\.(lane_id|(thread|block)_id|subgroup_mma_(compute|constant|elementwise))"
    r"|vector\.(?!transfer_|mask$|print|\w*(load|store)|gather|scatter)"
    r"|memref\.(subview|view|dim|rank|transpose|\w*cast|\w+_shape|extract_strided_metadata)"
)


def require(found, what):
    """In CI a missing tool is a failure; elsewhere it is a reason to skip."""
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is not installed")
    return found


@functools.cache
def executable():
    for path in filter(None, map(shutil.which, ("mlir-opt-22", "mlir-opt"))):
        if (
            "version 22."
            in subprocess.run(
                [path, "--version"], capture_output=True, text=True, timeout=60
            ).stdout
        ):
            return path
    return require(None, "mlir-opt 22 (Debian: mlir-22-tools)")


def run(text, *flags):
    command = [
        executable(),
        "--mlir-disable-threading",
        "--allow-unregistered-dialect",
        *flags,
    ]
    # A crash is an expected outcome, and symbolising its stack takes seconds.
    environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}
    return subprocess.run(
        command, input=text, capture_output=True, encoding="utf-8", timeout=120, env=environment
    )


def output(text, *flags):
    done = run(text, *flags)
    assert done.returncode == 0, f"{done.stderr[:2000]}\n{text}"
    return done.stdout


def generic(text, *flags):
    return output(text, *flags, "--mlir-print-op-generic", "--mlir-print-local-scope")


def _digest(name, content):
    return f"{name}:{hashlib.sha1(str(content).encode()).hexdigest()[:8]}"


def _normal(text, by_value):
    """Ops with effects in order, and each pure op as a hash of what it computes."""
    names, lines, samples, spelled = {}, [], {}, {}

    def rename(use):
        group, _, number = use[0].partition("#")
        return names.get(group, "later") + (f"#{number}" if number else "")

    def samples_of(name):
        if name not in samples:
            samples[name] = indices.unknown(name)
            spelled[samples[name]] = name
        return samples[name]

    def pure_name(op, body):
        operands = (samples_of(rename(use)) for use in _VALUE.finditer(op[2]))
        numbers = indices.samples(op[3], op[2], operands) if by_value else None
        if numbers is None:
            return _digest(op[3], body)
        name = spelled.setdefault(numbers, _digest("index", numbers))
        samples[name] = numbers
        return name

    for line in filter(None, text.splitlines()):
        op = _OP.match(line)
        if line.lstrip().startswith("^"):
            line = line.partition("  //")[0]
            names.update(
                {name: f"arg{len(lines)}.{i}" for i, name in enumerate(_VALUE.findall(line))}
            )
        body = _VALUE.sub(rename, op[2] if op else line.strip())
        body = _IDLE_KIND.sub(r"\1", body)
        if op and op[1] and _PURE.match(op[3]) and not line.endswith("{"):
            names[op[1]] = pure_name(op, body)
        else:
            names[op and op[1]] = f"op{len(lines)}"
            lines.append(body)
    return lines


def normal_forms(*texts, flags=("--canonicalize", "--cse")):
    """Equal for texts that differ only in names, in the order of ops without effects, and in how
    equal index arithmetic is spelled. With no `flags`, that spelling counts too.
    """
    chunks = [re.sub(r"// -----", "//", text) for text in texts]
    printed = generic("\n// -----\n".join(chunks), "--split-input-file", *flags)
    return [_normal(chunk, by_value=bool(flags)) for chunk in printed.split("// -----")]
