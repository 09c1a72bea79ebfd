"""Running linalg, and checking it against what the real mlir-opt makes of it."""

import numpy as np
import pytest

import irkit
from tests.support import layer_forms, linalg_programs, oracle, runner
from tests.support.inputs import SHARED
from tests.support.layer_forms import bufferized, fused, kernel, layer, masked, tiled, vectorized

TO_LOOPS = ("--convert-linalg-to-loops", "--scf-forall-to-for")


def test_random_linalg_programs_give_what_mlir_runner_gives_on_tensors_and_on_memrefs(request):
    seeds = range(request.config.getoption("programs") // 4)
    functions = [linalg_programs.function(seed) for seed in seeds]
    theirs = runner.results_of(functions, "--one-shot-bufferize", *TO_LOOPS)
    text = "".join(text for text, _ in functions)
    for module in map(irkit.parse, (text, oracle.output(text, "--one-shot-bufferize"))):
        ours = [irkit.run(module, f"f{seed}").tolist() for seed in seeds]
        assert [seed for seed in seeds if ours[seed] != theirs[seed]] == []


@pytest.mark.parametrize(("m", "n", "k"), [(3, 5, 7), (160, 130, 110), (2, 3, 5000), (4, 3, 0)])
def test_a_layer_of_any_size_computes_what_numpy_does(m, n, k):
    generator = np.random.default_rng(0)
    a, b, bias = (generator.integers(-2, 3, shape) / 4 for shape in ((m, k), (k, n), n))
    got = irkit.run(layer("?", "?", "?"), "layer", a, b, bias, np.ones((m, n)))
    np.testing.assert_array_equal(got, np.clip(a @ b + bias, 0, 6))


def test_a_long_convolution_and_a_long_reduction_compute_what_numpy_does():
    text = """func.func @f(%I: tensor<?x?x?x?xi8>, %W: tensor<?x?x?x?xi8>, %O: tensor<?x?x?x?xi32>, %s: tensor<i32>) -> (tensor<?x?x?x?xi32>, tensor<i32>) {
      %c = linalg.conv_2d_nhwc_hwcf {strides = dense<2> : tensor<2xi64>} ins(%I, %W : tensor<?x?x?x?xi8>, tensor<?x?x?x?xi8>) outs(%O : tensor<?x?x?x?xi32>) -> tensor<?x?x?x?xi32>
      %m = linalg.reduce { arith.maxsi } ins(%c : tensor<?x?x?x?xi32>) outs(%s : tensor<i32>) dimensions = [0, 1, 2, 3]
      return %c, %m : tensor<?x?x?x?xi32>, tensor<i32>
    }"""
    generator = np.random.default_rng(1)
    image, weights = (
        generator.integers(-128, 128, (2, 33, 41, 16)),
        generator.integers(-128, 128, (3, 3, 16, 32)),
    )
    windows = np.lib.stride_tricks.sliding_window_view(image, (3, 3), (1, 2))[:, ::2, ::2]
    expected = np.einsum("nhwcrs,rscf->nhwf", windows, weights)
    product, largest = irkit.run(text, "f", image, weights, np.zeros_like(expected), 0)
    np.testing.assert_array_equal(product, expected)
    assert largest == expected.max()
    with pytest.raises(irkit.IrkitError, match="index 32 is out of bounds of dimension 1 of %I"):
        irkit.run(text, "f", image[:, :32], weights, np.zeros_like(expected), 0)


def test_sizes_that_disagree_and_an_output_that_is_a_factor_are_undefined():
    text, square = layer("?", "?", "?", "memref", "f32"), np.ones((4, 4), "f4")
    with pytest.raises(irkit.IrkitError, match="dimension 0 of %B has size 3"):
        irkit.run(text, "layer", square, square[1:].copy(), square[0].copy(), square.copy())
    with pytest.raises(irkit.IrkitError, match="the output %C overlaps the operand %A"):
        irkit.run(text, "layer", square, square.copy(), square[0].copy(), square)


FORMS = {
    "generalized": lambda text: oracle.output(text, "--linalg-generalize-named-ops"),
    "tiled": tiled,
    "fused": fused,
    "masked": lambda text: masked(tiled(text)),
    "vectorized": lambda text: vectorized(fused(text)),
    "bufferized": lambda text: bufferized(tiled(text)),
    "partly bufferized": lambda text: oracle.output(tiled(text), "--one-shot-bufferize"),
    "dynamic layouts": lambda text: bufferized(fused(text), layout="fully-dynamic-layout-map"),
    "result dropped": lambda text: bufferized(text.replace(" @", " private @"), "--drop-equivalent-buffer-results"),
    "out parameter": lambda text: bufferized(text, "--buffer-results-to-out-params=modify-public-functions"),
    "loops": lambda text: bufferized(text, *TO_LOOPS),
    "affine loops": lambda text: bufferized(text, "--convert-linalg-to-affine-loops"),
    "launched": kernel,
}  # fmt: skip
CASES = [((32, 48, 32), form) for form in FORMS]
CASES += [(("?", "?", "?"), form) for form in ("masked", "dynamic layouts", "out parameter")]
CASES += [((21, 35, 19), "fused"), ((512, 512, 256), "launched"), ((500, 400, 90), "tiled")]


@pytest.mark.parametrize(("sizes", "form"), CASES, ids=str)
def test_a_layer_equals_each_form_of_itself_but_not_one_with_a_fault(sizes, form):
    source = layer(*sizes)
    lowered = FORMS[form](source)
    check = irkit.check(source, lowered)
    assert check.equal, check.reason
    assert irkit.check(source, lowered.replace("minimumf", "minnumf")).verdict == "differs"


def test_the_form_with_buffers_may_come_first():
    source = layer(32, 32, 32)
    assert irkit.check(kernel(source), source).equal
    assert irkit.check(kernel(source), source.replace("6.0", "7.0")).verdict == "differs"


def test_a_signature_that_fits_in_no_way_is_named():
    check = irkit.check(layer(32, 32, 32), layer(32, 32, 16, "memref"))
    assert check.verdict == "unchecked" and "memref<32x16xf16>" in check.reason


@pytest.mark.skipif(not SHARED.is_dir(), reason="there is no ../shared folder")
@pytest.mark.parametrize("name", ["gpu", "sme"])
def test_each_shared_pipeline_keeps_its_meaning(name):
    source = (SHARED / f"pipelines/{name}_input.mlir").read_text("utf-8")
    library = f"--transform-preload-library=transform-library-paths={SHARED}/pipelines/{name}_schedule.mlir"
    lowered = oracle.output(source, library, "--transform-interpreter", "--canonicalize", "--cse")
    assert "linalg" not in lowered and irkit.check(source, lowered).equal


def test_the_runners_print_functions_are_output(capsys):
    text = """func.func private @printMemrefF32(tensor<*xf32>)
    func.func private @printI64(i64)
    func.func @main() {
      %t = arith.constant dense<[1.5, 2.0]> : tensor<2xf32>
      %s = linalg.add ins(%t, %t : tensor<2xf32>, tensor<2xf32>) outs(%t : tensor<2xf32>) -> tensor<2xf32>
      %u = tensor.cast %s : tensor<2xf32> to tensor<*xf32>
      call @printMemrefF32(%u) : (tensor<*xf32>) -> ()
      %n = arith.constant 7 : i64
      call @printI64(%n) : (i64) -> ()
      return
    }"""
    irkit.run(text, "main")
    assert capsys.readouterr().out.split("\n") == ["[3. 4.]", "7", ""]
    lowered = layer_forms.bufferized(text, *TO_LOOPS)
    assert irkit.check(text, lowered).equal
    assert "print 1 at [0] should be 3" in irkit.check(text, lowered.replace("addf", "mulf")).reason


def test_tensor_code_between_buffers_equals_its_bufferized_form():
    text = """func.func @f(%A: memref<4x4xf32>, %C: memref<4x4xf32>) {
      %zero = arith.constant 0.0 : f32
      %a = bufferization.to_tensor %A restrict : memref<4x4xf32> to tensor<4x4xf32>
      %e = bufferization.alloc_tensor() : tensor<4x4xf32>
      %z = linalg.fill ins(%zero : f32) outs(%e : tensor<4x4xf32>) -> tensor<4x4xf32>
      %p = linalg.matmul ins(%a, %a : tensor<4x4xf32>, tensor<4x4xf32>) outs(%z : tensor<4x4xf32>) -> tensor<4x4xf32>
      bufferization.materialize_in_destination %p in restrict writable %C : (tensor<4x4xf32>, memref<4x4xf32>) -> ()
      return
    }"""
    a, c = np.arange(16, dtype="f4").reshape(4, 4), np.ones((4, 4), "f4")
    irkit.run(text, "f", a, c)
    np.testing.assert_array_equal(c, a @ a)
    assert irkit.check(text, bufferized(text)).equal
