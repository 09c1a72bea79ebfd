"""What makes a recipe good, and the inputs that are not whole layers."""

import re

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import ROOT
from tests.support.random_layers import Layer
from tests.support.recipes import INSTRUCTIONS, assert_accepted, assert_works, build, recipe_for

F32, BYTES = ("f32", "f32"), ("i8", "i32")


def kernels_of(recipe):
    return recipe.files["kernel.mlir"].split("gpu.func ")[1:]


def loop_over_k(kernel):
    """The first loop that carries vectors."""
    return re.search(r"(?sm)^( *)[^\n]*scf\.for [^\n]*iter_args.*?^\1}", kernel)[0]


@pytest.mark.parametrize(
    ("target", "layer"),
    [
        ("mma", Layer("generic-result-transposed", BYTES, 32, 48, 32, fill=True)),
        ("nvgpu", Layer("batch-transposed-b", m=32, n=24, k=32, on="memref")),
    ],
)
def test_an_aligned_matmul_needs_upstream_alone(target, layer, tmp_path):
    recipe = recipe_for(layer, target)
    assert_works(layer, recipe, tmp_path)
    assert "irkit" not in recipe.script.replace(str(ROOT), "")
    assert recipe.cost.scratch_bytes == recipe.cost.all_barriers == recipe.cost.spills == 0


def test_a_layer_is_one_kernel_with_the_accumulator_in_registers():
    layer = Layer(m=128, n=192, fill=True, bias=True, activation="relu", in_place=False)
    recipe = recipe_for(layer, tile=(64, 32, 32), chip="sm_90")
    (kernel,) = kernels_of(recipe)
    assert recipe.launches == [("@layer_kernel", (6, 2, 1), (32, 1, 1))]
    assert recipe.files["kernel.mlir"].count("memref.alloc") == 1
    assert "transfer_write" not in loop_over_k(kernel)
    assert kernel.count("transfer_write") == 4 * 2
    assert (recipe.cost.instructions, recipe.cost.loads) == (4 * 2 * 2, (4 + 2) * 2)
    assert ".target sm_90" in recipe.output


def test_ragged_edges_leave_the_inner_tiles_alone(tmp_path):
    layer = Layer(m=70, n=32, k=32, on="memref")
    recipe = recipe_for(layer)
    assert_works(layer, recipe, tmp_path)
    inner, edge = kernels_of(recipe)
    assert "workgroup" not in inner
    assert "workgroup" in edge
    assert "`pad-tile`" in recipe.script


def test_signed_bytes_are_marked_for_spirv_and_padded_to_its_shape(tmp_path):
    layer = Layer(types=BYTES, m=16, n=10, k=16, activation="relu")
    output = assert_works(layer, recipe_for(layer, "mma", "spirv"), tmp_path)
    products = re.findall(r"CooperativeMatrixMulAdd.*", output)
    assert all("ASigned|BSigned" in each for each in products)
    assert set(re.findall(r"coopmatrix<(\d+x\d+)", output)) == {"16x16"}


def test_a_strided_convolution_goes_through_im2col(tmp_path):
    layer = Layer("conv_2d_nhwc_hwcf", m=16, n=16, k=16, window=3, stride=2)
    assert_works(layer, recipe_for(layer), tmp_path)


def test_a_dynamic_layer_on_tensors_is_fused_for_sme_by_upstream_alone(tmp_path):
    layer = Layer(m=37, n=150, k=9, fill=True, bias=True, activation="gelu", dynamic=True)
    recipe = recipe_for(layer, "sme")
    assert_works(layer, recipe, tmp_path)
    assert all(step.kind != "repair" for step in recipe.steps)
    assert len(re.findall(r"(?m)^    scf\.for", recipe.files["kernel.mlir"])) == 1
    assert "transfer_write" not in loop_over_k(recipe.files["kernel.mlir"])
    assert (recipe.cost.instructions, recipe.cost.spills) == (4, 0)


def test_a_tile_that_za_cannot_hold_is_reported_as_spills():
    recipe = recipe_for(Layer(types=F32, m=8, n=8, k=4), "sme", tile=(8, 16, 1))
    assert recipe.cost.instructions == 8
    assert recipe.cost.spills > 0


@pytest.mark.parametrize(("number", "target"), [(18, "mma"), (27, "sme"), (30, "mma")])
def test_a_reported_input_gets_a_recipe(number, target, tmp_path):
    (path,) = (ROOT / "tests" / "reports").glob(f"{number}-*.mlir")
    oracle.executable()
    recipe = irkit.recipe(irkit.load(path), target)
    assert recipe.built, recipe
    recipe.write(tmp_path)
    output, backend = build(tmp_path), recipe.settings.backend
    assert re.search(INSTRUCTIONS[target, backend], output)
    assert_accepted(output, backend, tmp_path)


def test_a_recipe_goes_on_from_any_of_its_own_stages():
    whole = recipe_for(Layer(m=32, n=32, k=32, fill=True, bias=True))
    stops = {tuple(step.stages): step for step in whole.steps if step.kind == "schedule"}
    assert list(stops) == [("linalg",), ("reduction",), ("contract",)]
    for step in stops.values():
        rest = irkit.recipe(step.after)
        assert rest.built, rest
        assert rest.cost == whole.cost


def test_a_cure_that_the_route_does_not_know_is_taken_from_the_findings():
    text = irkit.examples.load("matmul_f16").source.text
    looped = re.sub(
        r"scf\.for (%\w+) = \S+ to \S+ step \S+", r"affine.for \1 = 0 to 64 step 16", text
    )
    recipe = irkit.recipe(looped.replace("scf.yield", "affine.yield"))
    assert recipe.built, recipe
    assert '"lower-affine"' in recipe.schedule


EMPTY_K = """func.func @f(%A: memref<32x0xf16>, %B: memref<0x32xf16>, %C: memref<32x32xf32>) {
  linalg.matmul ins(%A, %B : memref<32x0xf16>, memref<0x32xf16>) outs(%C : memref<32x32xf32>)
  return
}"""


@pytest.mark.parametrize(
    ("layer", "options", "reason"),
    [
        (Layer(dynamic=True), {}, "dynamic sizes"),
        (Layer(types=("i32", "i32")), {"target": "sme"}, "no outer product of i32 into i32"),
        (Layer(types=BYTES), {"chip": "sm_70"}, "no matrix instruction for i8 into i32 on sm_70"),
        (Layer("conv_2d_nhwc_hwcf", on="memref", stride=2), {}, "has a stride"),
        (Layer(types=F32, m=16, n=16, k=8), {}, "tf32"),
        ("func.func @f() {\n  return\n}", {}, "there is no matmul"),
        (EMPTY_K, {}, "a size of 0"),
    ],
    ids=["dynamic", "types", "chip", "stride", "tf32", "none", "empty"],
)
def test_without_a_way_it_gives_the_reason(layer, options, reason):
    recipe = recipe_for(layer, **options)
    assert (recipe.verdict, recipe.files) == ("stuck", {})
    assert reason in recipe.obstacle.message
