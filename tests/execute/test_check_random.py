"""`check` against `explain` on random programs, and against faults that are put in on purpose."""

import collections
import random
import re

import pytest

import irkit
from irkit import examples
from tests.support import layer_forms, masked_programs, oracle, programs, tiled, warp_programs
from tests.support.faults import hidden_faults, seeded_faults
from tests.support.inputs import CASES


def with_bodies(text):
    """Gives each declared function a body that prints its arguments and returns ones."""

    def define(match):
        inputs, results = (re.findall(r"\w+<[^>]*>|\w+", part) for part in (match[2], match[3]))
        lines = [
            f"vector.print %a{i} : {type}" for i, type in enumerate(inputs) if "]x[" not in type
        ]
        for i, type in enumerate(results):
            one = "1.0" if "f" in type else "1"
            lines.append(
                f"%r{i} = arith.constant {f'dense<{one}>' if '<' in type else one} : {type}"
            )
        names = ", ".join(f"%r{i}" for i in range(len(results)))
        lines = [line for line in lines if "print" not in line or "<" not in line]
        lines.append(f"return {names} : {match[3]}" if results else "return")
        arguments = ", ".join(f"%a{i}: {type}" for i, type in enumerate(inputs))
        return "\n".join([f"{match[1]}({arguments}) -> ({match[3]}) {{", *lines, "}"])

    return re.sub(r"(?m)^(func\.func private @\w+)\((.*)\) -> \((.*)\)$", define, text)


def masked_program(seed):
    text = (masked_programs.loads_and_stores, masked_programs.one_read)[seed % 2](seed // 2)
    return re.sub(r'"test.use"\((%\w+)\) : \((.*)\) -> \(\)', r"vector.print \1 : \2", text), False


GENERATORS = {
    "mma": lambda seed: (programs.program(seed), False),
    "nvgpu": warp_programs.program,
    "sme": lambda seed: (with_bodies(tiled.program(seed)), False),
    "amdgpu": masked_program,
}


@pytest.mark.parametrize("target", GENERATORS)
def test_a_random_program_differs_only_if_it_miscompiles(target, request):
    tally, surprises = collections.Counter(), []
    for seed in range(request.config.getoption("programs") // 15):
        text, fold_ext = GENERATORS[target](seed)
        module = irkit.parse(text)
        trace = irkit.lower(module, target, fold_ext)
        if not trace.error:
            check = irkit.check(module, trace.result)
            is_flagged = any(f.kind == "miscompile" and not f.ahead for f in trace.findings)
            tally["miscompiles" if is_flagged else "sound", check.verdict] += 1
            if check.difference and not is_flagged:
                surprises.append((seed, check.reason))
    print(target, sorted(tally.items()))
    assert surprises == []
    assert tally["sound", "equal"] > tally["sound", "unchecked"]


KERNELS = {
    "mma": "int8 matmul_f16 bias_relu_f16_fixed attention_f16_fixed ragged_f16_fixed ok-i8-mixed-sign "
    "ok-layout-swapped ok-loop ok-transpose-through-ext ok-broadcast-read nvvm-subf",
    "nvgpu": "ok-nvgpu-global ok-nvgpu-ldmatrix ok-nvgpu-loop",
    "sme": "masked_tiles_f32 sme-ok-outerproduct-masked sme-ok-write-store-loop sme-ok-za-store "
    "sme-ok-lift-extend sme-ok-read-transposed-nonsquare",
    "amdgpu": "amdgpu-masked-ok-guarded-f16 amdgpu-masked-ok-uniform-store amdgpu-read-ok-basic",
}


def test_seeded_faults_are_caught(request):
    """Faults that change nothing are not told apart, so they count as missed."""
    faults = collections.defaultdict(list)
    for target, names in KERNELS.items():
        for name in names.split():
            path = CASES / f"{name}.mlir"
            module = irkit.load(path) if path.exists() else examples.load(name)
            for kind, text in seeded_faults(str(irkit.lower(module, target).result)):
                faults[kind].append((name, module, text))
    most, tally, missed = request.config.getoption("programs") // 20, collections.Counter(), []
    for kind, variants in faults.items():
        for name, module, text in random.Random(0).sample(variants, min(most, len(variants))):
            try:
                faulty = irkit.parse(text)
            except irkit.IrkitError:  # the verifier catches this one
                continue
            caught = irkit.check(module, faulty).verdict == "differs"
            tally[kind, caught] += 1
            missed += [] if caught else [(kind, name)]
    print(sorted(tally.items()), missed)
    assert len({kind for kind, caught in tally if caught}) == 6
    assert len(missed) <= 0.05 * tally.total()


def real_kernels():
    """Layers in linalg, each with a form that mlir-opt has made of it."""
    forms = layer_forms
    for sizes in ((32, 48, 32), (64, 32, 128), (128, 96, 16), (48, 80, 48), (256, 256, 64)):
        source = forms.layer(*sizes)
        yield source, oracle.output(forms.kernel(source), "--canonicalize")  # no dead copies
        yield source, forms.vectorized(forms.fused(source))
        yield source, forms.bufferized(source, "--convert-linalg-to-loops")
    for factor in ("f16", "f32"):
        source = forms.layer("?", "?", "?", factor=factor)
        yield source, forms.masked(forms.tiled(source))
        yield source, forms.bufferized(forms.fused(source))
        yield source, forms.bufferized(source, "--convert-linalg-to-loops")
    for name in ("int8", "ragged_f16_fixed", "masked_tiles_f32"):
        yield str(examples.load(name)), str(examples.load(name))


def test_faults_that_need_the_right_input_are_caught(request):
    faults = collections.defaultdict(list)
    for source, lowered in real_kernels():
        for kind, text in hidden_faults(lowered):
            faults[kind].append((source, lowered, text))
    most, tally, missed = request.config.getoption("programs") // 60, collections.Counter(), []
    for kind, variants in faults.items():
        for source, lowered, text in random.Random(0).sample(variants, min(most, len(variants))):
            caught = irkit.check(source, text).verdict == "differs"
            tally[kind, caught] += 1
            missed += (
                []
                if caught
                else [
                    (kind, sorted(set(text.splitlines()) - set(lowered.splitlines())), source[:99])
                ]
            )
    print(sorted(tally.items()), *missed, sep="\n")
    assert len({kind for kind, caught in tally if caught}) == 6
    assert len(missed) <= 0.01 * tally.total()
