"""Where test inputs come from, and short ways to write and run them."""

import re
from pathlib import Path

import pytest
from click.testing import CliRunner

import irkit
from irkit.cli.commands import cli
from tests.support import oracle

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"
EXAMPLES = Path(irkit.__file__).parent / "examples"
CASES = ROOT / "tests" / "cases"
REPORTS = ROOT / "tests" / "reports"
BIAS_RELU = EXAMPLES / "bias_relu_f16.mlir"
MATMUL = EXAMPLES / "matmul_f16.mlir"
NVGPU = "--convert-vector-to-gpu=use-nvgpu=true"
FOLD_EXT = "--test-fold-arith-extf-into-vector-contract-patterns"


def shared_chunks(*patterns):
    """Each chunk of the matching files beside the checkout, as test parameters."""
    if not SHARED.is_dir():
        return [pytest.param("", marks=pytest.mark.skip(reason="there is no ../shared folder"))]
    return [
        pytest.param(chunk, id=f"{path.stem}-{number}")
        for pattern in patterns
        for path in sorted(SHARED.glob(pattern))
        for number, chunk in enumerate(re.split(r"(?m)^// -----$", path.read_text("utf-8")))
    ]


def kernel(body, arguments="", results=""):
    """A function whose body starts on line 2.

    V, M and MASK are a 16x16 f16 vector, memref and mask; `read %A` and `write %v, %A` are full
    transfers; `contract<mk,kn,mn> %a, %b, %c` is a contract on V.
    """
    head = f"func.func @kernel(%A: M, %B: M, %C: M, %i: index, %pad: f16{', ' * bool(arguments)}{arguments}){results} {{"
    text = "\n".join([head, *(f"  {line}" for line in body.strip().splitlines())])
    text += "\n}\n" if "return" in body else "\n  return\n}\n"
    bounds = "{in_bounds = [true, true]}"
    text = re.sub(
        r"= read (%\w+)((?:, %\w+)?)",
        rf"= vector.transfer_read \1[%i, %i], %pad\2 {bounds} : M, V",
        text,
    )
    text = re.sub(
        r" write (%[\w#]+), (%\w+)", rf" vector.transfer_write \1, \2[%i, %i] {bounds} : V, M", text
    )

    def contract(match):
        maps = ", ".join(f"affine_map<(m, n, k) -> ({a}, {b})>" for a, b in match[1].split(","))
        iterators = '["parallel", "parallel", "reduction"]'
        return f"vector.contract {{indexing_maps = [{maps}], iterator_types = {iterators}}}{match[2]} : V, V into V"

    text = re.sub(r"contract<([\w,]+)>( %\w+, %\w+, %[\w#]+)", contract, text)
    for short, long in (
        ("V", "vector<16x16xf16>"),
        ("M", "memref<16x16xf16>"),
        ("MASK", "vector<16x16xi1>"),
    ):
        text = re.sub(rf"(?<![%\w]){short}\b", long, text)
    return text


def command(*arguments, stdin=None):
    return CliRunner().invoke(cli, list(map(str, arguments)), input=stdin, catch_exceptions=False)


def cases(*targets):
    """The files in tests/cases whose first line names one of `targets`."""
    paths = sorted(CASES.glob("*.mlir"))
    return [path for path in paths if re.match(r"// target: (\w+)", path.read_text())[1] in targets]


def assert_same_as_mlir_opt(text, *flags):
    """irkit fails where mlir-opt does, and otherwise gives the same IR. Returns that IR."""
    flags = flags or (oracle.PASS,)
    theirs, ours = oracle.run(text, *flags), command("opt", "-", *flags, stdin=text)
    if theirs.returncode:
        oracle.output(text)  # the input itself must be valid
        assert (ours.exit_code, ours.stdout) == (1, ""), theirs.stderr
        return None
    assert ours.exit_code == 0, ours.stderr
    mine, judged = oracle.normal_forms(ours.stdout, theirs.stdout)
    assert mine == judged
    return ours.stdout
