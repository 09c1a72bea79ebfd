"""What a blocked chain is told about the faults behind its blockers."""

import pytest

import irkit
from tests.support.inputs import BIAS_RELU, kernel
from tests.support.repairs import in_gpu_func

MASKED = "%m = vector.create_mask %i, %i : MASK\n%a = read %A, %m\n"
PRODUCT = "%b = read %B\n%c = read %C\n%d = contract<mk,kn,mn> %a, %b, %c\n"


def faults(text, ahead, **options):
    findings = irkit.explain(text, **options).findings
    return {(f.code, f.line) for f in findings if f.ahead == ahead}


@pytest.mark.parametrize("target", ["mma", "nvgpu"])
@pytest.mark.parametrize(
    "text",
    [
        kernel(MASKED + PRODUCT + "write %d, %C").replace("f16", "bf16"),
        kernel(MASKED + PRODUCT + "%e = arith.subf %d, %v : V\nwrite %e, %C", "%v: V"),
    ],
    ids=["element-type", "vector-argument"],
)
def test_what_lies_ahead_is_what_the_mended_kernel_gets(text, target):
    mended = faults(text.replace("%pad, %m", "%pad"), ahead=False, target=target)
    assert mended and faults(text, ahead=True, target=target) == mended
    assert irkit.explain(text, target).verdict == "blocked"


@pytest.mark.parametrize(
    "blocker",
    [
        "%e = math.exp %d : V",
        "%e = vector.transpose %d, [1, 0] : V to V",
        "%e = affine.for %k = 0 to 4 iter_args(%x = %d) -> V { %y = arith.addf %x, %x : V affine.yield %y : V }",
        "%r = vector.shape_cast %d : V to vector<256xf16>\n%s = math.exp %r : vector<256xf16>\n%e = vector.shape_cast %s : vector<256xf16> to V",
        "%m = vector.create_mask %i, %i : MASK\n%f = vector.mask %m { vector.transfer_read %B[%i, %i], %pad : M, V } : MASK -> V\n%e = arith.addf %d, %f : V",
    ],
)
def test_it_sees_past_any_blocker_and_invents_nothing(blocker):
    body = f"%a = read %A\n{PRODUCT}{blocker}\n%g = arith.addf %e, OTHER : V\nwrite %g, %C"
    assert faults(kernel(body.replace("OTHER", "%e")), ahead=True) == set()
    line = len(body.splitlines())
    assert faults(kernel(body.replace("OTHER", "%v"), "%v: V"), ahead=True) == {
        ("operand-unmapped", line)
    }


def test_it_sees_past_a_row_that_is_broadcast():
    found = faults(BIAS_RELU.read_text(), ahead=True, target="nvgpu")
    assert found == {("no-per-lane-form", 22), ("no-per-lane-form", 23)}


def test_other_functions_change_only_how_mlir_opt_must_read_the_file():
    blocked = kernel(f"{MASKED}{PRODUCT}%e = arith.subf %d, %c : V\nwrite %e, %C")
    sound = in_gpu_func(kernel(f'%a = read %A\n{PRODUCT}write %d, %C\n"other.op"() : () -> ()'))
    alone, beside = (
        [(f.code, f.line, f.command) for f in irkit.explain(text).findings if f.ahead]
        for text in (blocked, blocked + sound)
    )
    flag = " --allow-unregistered-dialect"
    assert alone and all(flag in command for *_, command in beside)
    assert [(code, line, command.replace(flag, "")) for code, line, command in beside] == alone
