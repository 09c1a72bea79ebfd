"""`irkit slice --extract`, and the places that `loc(...)` adds to findings."""

import json
import re

import pytest

import irkit
from irkit import api
from tests.support import corpus, oracle
from tests.support.inputs import BIAS_RELU, EXAMPLES, NVGPU, cases, command, kernel

IREE = """
#space = #hal.descriptor_type<storage_buffer>
!tile = vector<16x16xf16>
hal.executable private @dispatch {
  builtin.module {
    util.func public @main(%n: index) attributes {translation = #iree_codegen.info<Tile>} {
      %c0 = arith.constant 0 : index
      %pad = arith.constant 0.0 : f16
      %m = hal.interface.binding.subspan layout(<bindings = [#hal.pipeline.binding<storage_buffer>]>)
          binding(0) offset(%c0) : memref<64x64xf16, #space>
      %other = math.absf %pad : f16
      pcf.loop scope(#pcf.sequential) count(%n) execute[%id: index] {
        %a = vector.transfer_read %m[%id, %c0], %pad {in_bounds = [true, true]} : memref<64x64xf16, #space>, !tile
        %b = iree_vector_ext.to_layout %a to layout(#iree_vector_ext.nested<tile = [1, 1]>) : !tile
        %s = arith.addf %a, %b {config = #iree_gpu.lowering_config<{tile = [16]}>} : !tile loc("model.py":7:3)
        vector.transfer_write %s, %m[%id, %c0] {in_bounds = [true, true]} : !tile, memref<64x64xf16, #space>
        pcf.return
      }
      util.return
    }
  }
}
"""


@pytest.mark.parametrize("target", ["mma", "nvgpu", "sme", "amdgpu"])
def test_each_chain_of_each_case_keeps_its_fate_and_is_valid(target):
    cuts = [cut for path in cases(target) for cut in corpus.extracts(path.read_text(), target)]
    assert len(cuts) >= len(cases(target)) / 2
    assert corpus.refused(cuts) == []


def test_an_extract_is_small_and_stays_blocked_in_mlir_opt():
    result = command("slice", EXAMPLES / "pipeline.log", "--extract")
    assert result.exit_code == 0
    assert result.stdout.startswith(
        "// RUN: mlir-opt %s --convert-vector-to-gpu\n// blocked: read-rank\n"
    )
    assert result.stdout.count("scf.for") == 1  # the loops over tiles are not in the chain
    assert "vector.contract" in oracle.output(result.stdout, oracle.PASS)


def test_a_chain_from_another_compiler_needs_none_of_its_dialects():
    cut = irkit.extract(IREE, "%s")
    assert [finding.code for finding in irkit.explain(cut).findings][:1] == ["unsupported-op"]
    assert "call @iree_vector_ext.to_layout(%a)" in str(cut)
    assert not re.search(r"pcf|math\.absf|subspan|loc\(", str(cut))
    assert corpus.refused([str(cut)]) == []


def test_the_value_the_function_or_the_verdict_chooses_the_chain():
    sound = kernel("%a = read %A\n%s = arith.addf %a, %a : V\nwrite %s, %C")
    text = sound + BIAS_RELU.read_text()
    assert irkit.explain(irkit.extract(text)).verdict == "blocked"
    for chosen in (
        irkit.extract(text, "%s"),
        irkit.extract(text, function="kernel"),
        irkit.extract(text, line=3),
    ):
        assert irkit.explain(chosen).verdict == "converts"
    assert (
        "no chain of target sme" in command("slice", BIAS_RELU, "--extract", "--target=sme").stderr
    )


def test_a_chain_is_refused_rather_than_given_out_with_another_fate():
    module = irkit.load(BIAS_RELU)
    (chain,) = irkit.explain(module).chains
    with pytest.raises(irkit.IrkitError, match="no function that keeps the verdict"):
        api.cut_out(module, irkit.explain(module, "sme"), chain)


BLOCKED = kernel("%a = read %A\n%e = math.exp %a : V LOC\n%s = arith.addf %e, %a : V\nwrite %s, %C")


@pytest.mark.parametrize(
    ("location", "aliases", "expected"),
    [
        ('loc("k.py":3:7)', "", "k.py:3:7"),
        ('loc("k.py":3)', "", "k.py:3"),
        ('loc("k.py":3:7 to 4:1)', "", "k.py:3:7"),
        (
            "loc(#late)",
            '#in = loc("a b/\\C3\\A9.py":9:1)\n#late = loc("relu"(#in))',
            "a b/é.py:9:1",
        ),
        (
            "loc(#call)",
            '#f = loc("lib.py":5:2)\n#call = loc(callsite(#f at "main.py":1:1))',
            "lib.py:5:2",
        ),
        ('loc(fused<"cse">[unknown, "x", "k.py":8:0])', "", "k.py:8:0"),
        ("loc(unknown)", "", "None"),
    ],
)
def test_a_finding_names_the_line_of_the_original_source(location, aliases, expected):
    text = BLOCKED.replace("LOC", location) + aliases
    oracle.output(text)
    assert str(irkit.explain(text).findings[0].origin) == expected


def test_every_view_has_the_origin_that_mlir_opt_printed(tmp_path):
    line = irkit.explain(irkit.load(BIAS_RELU)).findings[0].line
    printed = oracle.output(BIAS_RELU.read_text(), "--mlir-print-debuginfo")
    text = f"{printed.replace('<stdin>', 'other.py')}// -----\n{printed}"
    report = json.loads(command("explain", "-", "--json", stdin=text).stdout.splitlines()[1])
    origin = report["findings"][0]["origin"]
    assert (origin["file"], origin["line"]) == ("<stdin>", line)
    assert f"origin: <stdin>:{line}:" in command("explain", "-", stdin=printed).stdout
    assert f"&lt;stdin&gt;:{line}:" in irkit.explain(printed).to_html()


def test_an_op_that_fails_outside_all_chains_is_the_worst():
    text = kernel(
        "%j = arith.addi %i, %i : index\n%a = read %A\n%b = read %B\n%c = read %C\n"
        "%d = contract<mk,nk,mn> %a, %b, %c\nwrite %d, %C\nreturn %j : index",
        results=" -> index",
    )
    for value in (None, "%j"):
        cut = str(irkit.extract(text, value, target="nvgpu"))
        assert "// fails: scalar-root" in cut and "vector.contract" not in cut
        assert "unhandled vector to mma type" in oracle.run(cut, NVGPU).stderr
