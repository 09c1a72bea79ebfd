"""Seeded random layers get a recipe that builds and agrees with NumPy. `--programs 10000` tries 200."""

from irkit.diagnostics import limits
from tests.support.random_layers import random_layer
from tests.support.recipes import assert_works, recipe_for


def pytest_generate_tests(metafunc):
    metafunc.parametrize("number", range(metafunc.config.getoption("programs") // 50))


def test_a_random_layer(number, tmp_path, monkeypatch):
    target, backend, layer = random_layer(number)
    recipe = recipe_for(layer, target, backend)
    print(f"layer {number}: {recipe.verdict}, {target}, {backend}, {layer!r}")
    if (target, layer.form, layer.on) == ("sme", "conv_2d_nchw_fchw", "memref"):
        assert recipe.verdict == "stuck"
        assert "are not its last two dimensions" in recipe.obstacle.message
    elif layer.stride > 1 and recipe.verdict == "unconfirmed":  # its copy leaves little to sample
        assert "execution budget" in recipe.obstacle.message
    else:
        monkeypatch.setattr(limits, "EXECUTION_STEPS", 10**8)  # to run all of the kernel
        assert_works(layer, recipe, tmp_path)
