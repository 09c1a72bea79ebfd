"""Each tile of each picture has the id that mlir-opt gives it."""

import re
from collections import defaultdict

import irkit
from tests.support import oracle, tile_kernels
from tests.support.inputs import EXAMPLES, cases

# The op that holds one id for each tile of the user's op, in the order of the tiles.
CARRIERS = {
    "vector.transfer_read": "load_tile_slice|insert_tile_slice",
    "vector.transfer_write": "store_tile_slice|extract_tile_slice",
    "vector.outerproduct": "outerproduct",
}


def allocated(text):
    """For each line of `text`, the ArmSME ops that came of it with their ids. None on a failure."""
    done = oracle.run(text, *tile_kernels.ALLOCATE, "--mlir-print-debuginfo", "--mlir-print-local-scope")  # fmt: skip
    if done.returncode:
        return None
    found = defaultdict(list)
    for op, id, line in re.findall(r'arm_sme\.(\w+).*tile_id = (\d+).* loc\("<stdin>":(\d+)', done.stdout):  # fmt: skip
        found[int(line)].append((op, int(id)))
    found["zeros"] = list(map(int, re.findall(r"arm_sme\.zero \{tile_id = (\d+)", done.stdout)))
    return found


def compare(text):
    """How many tiles were compared, and how many of them were a zero's."""
    tiles, theirs = irkit.tiles(text), allocated(text)
    if theirs is None or any(za.warning for za in tiles.za):  # it gives up, or goes by chance
        return 0, 0
    by_op, zeros = defaultdict(list), 0
    for layout in (each for each in tiles if not each.order_varies):
        ours = [tile.za for tile in layout.tiles]
        by_op[layout.line, layout.op] += ours  # preparation may split an op in two
        if layout.made_for:
            assert set(ours) <= set(theirs["zeros"]), (layout.line, text)
            users = [[tile.za for tile in each.tiles] for each in tiles if each.line == layout.made_for.line]  # fmt: skip
            assert ours in users, (layout.line, text)
            zeros += len(ours)
    compared = 0
    for (line, op), ours in by_op.items():
        ids = [id for name, id in theirs[line] if re.fullmatch(CARRIERS.get(op, ""), name)]
        if ids and None not in ours:
            # An op is merged with an equal one, of this line or of an earlier one.
            left = [id for id in dict.fromkeys(ours) if id in ids]
            assert ids in (ours, left), (line, ours, ids, text)
            compared += len(ids)
    return compared, zeros


def test_on_every_sme_case_and_example():
    paths = [*cases("sme"), *EXAMPLES.glob("sme*.mlir"), EXAMPLES / "masked_tiles_f32.mlir"]
    compared, zeros = map(sum, zip(*(compare(path.read_text()) for path in paths), strict=True))
    assert compared > 50 and zeros >= 6


def test_on_random_kernels(request):
    texts = map(tile_kernels.program, range(request.config.getoption("programs") // 5 + 10))
    compared, zeros = map(sum, zip(*map(compare, texts), strict=True))
    assert compared and zeros


def test_a_zero_accumulator_starts_in_the_tiles_that_mlir_opt_passes_to_the_loop():
    (path,) = (path for path in cases("sme") if path.stem == "sme-ok-spill")
    output = oracle.output(path.read_text(), *tile_kernels.ALLOCATE)
    ids = dict(re.findall(r"(%\w+) = arm_sme\.zero \{tile_id = (\d+)", output))
    passed = re.findall(r"%\w+", re.search(r"cf\.br .*", output)[0])
    tiles = irkit.tiles(irkit.load(path))
    assert [tile.za for tile in tiles.layouts[0].tiles] == [int(ids[v]) for v in passed if v in ids]
    spilled = {sum(not held.granules for held in moment.held) for moment in tiles.za[0].moments}
    assert spilled == {tiles.spills}
