"""Writes the list of upstream ops that mlir-opt erases when nothing uses their results.

It reads the effects that LLVM's op definitions declare. On Debian those are in `libmlir-22-dev`,
and `llvm-tblgen-22` is in `llvm-22`.
"""

import json
import re
import subprocess
import textwrap
from collections import defaultdict
from pathlib import Path

INCLUDE = Path("/usr/lib/llvm-22/include")
OUTPUT = Path(__file__).parents[1] / "irkit" / "ir" / "erasable_ops.txt"
DIALECTS = (
    "AMDGPU AMX Affine Arith ArmNeon ArmSME ArmSVE Bufferization Complex GPU LLVMIR Linalg Math "
    "MemRef NVGPU Ptr Quant SPIRV Shape SparseTensor Tensor Tosa Vector X86Vector XeGPU"
)
READ, ALLOCATE = ("::mlir::MemoryEffects::Read", "::mlir::MemoryEffects::Allocate")


def flattened(traits, records):
    for trait in (records[each["def"]] for each in traits):
        yield from flattened(trait["traits"], records) if "traits" in trait else [trait]


def is_erasable(op, records):
    """Whether it has results, no region, and declared effects that only read or allocate."""
    traits = list(flattened(op["traits"], records))
    if not op["results"]["args"] or op["regions"]["args"] or op["successors"]["args"]:
        return False
    coded = (each for each in traits if "DeclareInterfaceMethods" in each["!superclasses"])
    if any(each["cppInterfaceName"] == "MemoryEffectOpInterface" for each in coded):
        return False  # code decides
    values = [records[each["def"]] for each, _ in op["arguments"]["args"] + op["results"]["args"]]
    lists = [each["effects"] for each in traits if "effects" in each]
    lists += filter(None, (value.get("decorators") for value in values))
    effects = [{records[effect["def"]].get("effect") for effect in each} for each in lists]
    # What it writes to a result that it has allocated does not count.
    return bool(lists) and all(each <= {READ} or ALLOCATE in each for each in effects)


def erasable_in(path):
    command = ["llvm-tblgen-22", "--dump-json", "-I", INCLUDE, path]
    done = subprocess.run(command, capture_output=True, check=False, timeout=300)
    records = json.loads(done.stdout) if done.returncode == 0 else {"!instanceof": {}}
    for op in (records[name] for name in records["!instanceof"].get("Op", ())):
        if is_erasable(op, records):
            yield records[op["opDialect"]["def"]]["name"], op["opName"]


def main():
    found = defaultdict(set)
    for dialect in DIALECTS.split():
        for path in (INCLUDE / "mlir" / "Dialect" / dialect).rglob("*.td"):
            is_main = re.fullmatch(rf"\w*Ops|{dialect}\w*", path.stem) and "Transform" not in str(
                path
            )
            if is_main and (dialect != "SPIRV" or path.stem == "SPIRVOps"):
                for prefix, name in erasable_in(path):
                    found[prefix].add(name)
    paragraphs = (f"{prefix}: {' '.join(sorted(names))}" for prefix, names in sorted(found.items()))
    text = "\n\n".join(textwrap.fill(each, 100, break_long_words=False) for each in paragraphs)
    OUTPUT.write_text(f"{text}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
