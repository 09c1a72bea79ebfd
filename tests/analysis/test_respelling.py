"""How an index is spelled changes no verdict and no code."""

import random

import pytest

import irkit
from tests.support import oracle
from tests.support.inputs import NVGPU
from tests.support.spellings import Speller, natural

MAPS = ", ".join(f"affine_map<(m, n, k) -> ({dims})>" for dims in ("m, k", "n, k", "m, n"))
CONTRACT = f'vector.contract {{indexing_maps = [{MAPS}], iterator_types = ["parallel", "parallel", "reduction"]}}'


def launched_matmul(draw, speller, columns):
    """Tiles whose addresses come from a loop counter and the block's ids."""
    buffer, lines = "memref<4096x4096xf16>", speller.lines
    four, one, warp = map(speller.spell, (4, 1, 32))
    lines.append(
        f"gpu.launch blocks(%bx, %by, %bz) in (%gx = {four}, %gy = {four}, %gz = {one}) "
        f"threads(%tx, %ty, %tz) in (%sx = {warp}, %sy = {one}, %sz = {one}) {{"
    )
    speller.leaves |= {"x": ["gpu.block_id x", "%bx"], "y": ["gpu.block_id y", "%by"]}
    speller.open_loop("i", 4, draw.choice([1, 4, 16, 16]))

    def address():
        row, column = (natural(draw, ["i", "x", "y"], draw.randint(0, 2)) for _ in range(2))
        column = ("*", column, 16) if draw.random() < 0.8 else column
        return f"[{speller.spell(row)}, {speller.spell(column)}]"

    a, b, c = (f"vector<{shape}xf16>" for shape in ("16x16", f"{columns}x16", f"16x{columns}"))
    full = "{in_bounds = [true, true]}"
    for name, type in (("a", a), ("b", b), ("c", c)):
        lines.append(
            f"%{name} = vector.transfer_read %{name.upper()}{address()}, %pad {full} : {buffer}, {type}"
        )
    lines.append(f"%d = {CONTRACT} %a, %b, %c : {a}, {b} into {c}")
    lines.append(f"vector.transfer_write %d, %C{address()} {full} : {c}, {buffer}")
    lines += ["}", "gpu.terminator", "}"]
    return f"%A: {buffer}, %B: {buffer}, %C: {buffer}, %pad: f16"


def masked_tiles(draw, speller):
    """A store whose mask may or may not end inside its buffer."""
    buffer, tile, lines = "memref<?x?xf32>", "vector<[8]x[8]xf32>", speller.lines
    zero = speller.spell(0)
    lines.append(f"%B = memref.alloc(%m, %n) : {buffer}")
    speller.leaves |= {
        "vscale": ["vector.vscale"],
        "m": ["%m", f"memref.dim %B, {zero} : {buffer}"],
    }
    speller.open_loop("i", 4, 8)
    start = natural(draw, ["i", "vscale"], draw.randint(0, 2))
    left = "-", "m", draw.choice([start, start, start, "i"])
    rows = draw.choice([left, ("min", ("*", "vscale", 8), left), ("+", left, draw.choice([-1, 1]))])
    lines.append(f"%mask = vector.create_mask {speller.spell(rows)}, %n : vector<[8]x[8]xi1>")
    lines.append(
        f"%a = vector.transfer_read %A[{zero}, {zero}], %pad {{in_bounds = [true, true]}} : {buffer}, {tile}"
    )
    place = f"%B[{speller.spell(start)}, {zero}]"
    lines.append(
        f"vector.transfer_write %a, {place}, %mask {{in_bounds = [false, true]}} : {tile}, {buffer}"
    )
    lines += ["}", f'"test.use"(%B) : ({buffer}) -> ()']
    return f"%A: {buffer}, %m: index, %n: index, %pad: f32"


KERNELS = {
    ("mma", "nvvm"): lambda draw, speller: launched_matmul(draw, speller, 16),
    ("nvgpu", "nvvm"): lambda draw, speller: launched_matmul(draw, speller, 8),
    ("sme", "arm-sme"): masked_tiles,
}


def program(target, seed, spelling):
    speller = Speller(spelling)
    arguments = KERNELS[target](random.Random(seed), speller)
    return "\n".join([f"func.func @kernel({arguments}) {{", *speller.lines, "return", "}", ""])


def answer(text, target):
    report = irkit.explain(text, target[0], backend=target[1])
    return report.verdict, sorted(each.code for each in report.findings if each.kind != "note")


@pytest.mark.parametrize("target", [("mma", "nvvm"), ("sme", "arm-sme")], ids=lambda each: each[0])
def test_verdict_and_codes_stay(target, seed):
    plain, other = program(target, seed, 0), program(target, seed, seed + 1)
    assert answer(other, target) == answer(plain, target), f"{plain}\n{other}"


def test_on_nvgpu_they_stay_where_mlir_opt_treats_the_spellings_alike(seed):
    """That pass takes `arith.addi` on indices for a root, and stops at it."""
    target = "nvgpu", "nvvm"
    texts = [program(target, seed, spelling) for spelling in (2 * seed, 2 * seed + 1)]
    passes = [oracle.run(text, NVGPU).returncode == 0 for text in texts]
    answers = [answer(text, target) for text in texts]
    if all(passes):
        assert answers[0] == answers[1], "\n".join(texts)
    for passed, (verdict, _) in zip(passes, answers, strict=True):
        assert passed or verdict == "fails"


@pytest.mark.parametrize(
    ("target", "bad"), [(("mma", "nvvm"), "fails"), (("sme", "arm-sme"), "miscompiles")]
)
def test_the_programs_are_valid_and_their_indices_decide(target, bad):
    texts = [program(target, seed, seed) for seed in range(30)]
    oracle.output("// -----\n".join(texts), "--split-input-file")
    assert {answer(text, target)[0] for text in texts} >= {"converts", bad}
