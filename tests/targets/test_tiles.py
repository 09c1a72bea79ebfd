"""Tile grids, ZA, lane maps and their views."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest

import irkit
from tests.support import oracle, tile_kernels
from tests.support.inputs import CASES, MATMUL, ROOT, cases, command, kernel
from tests.support.tile_kernels import ALLOCATE, SWAP

LEGALIZE = "--arm-sme-vector-legalization"
IN_BOUNDS = "in_bounds = [true, true]"
F32 = (4, 4, "f32")
F16 = (8, 8, "f16")


def sme(*lines, arguments=""):
    head = f"func.func @k(%f32: memref<?x?xf32>, %f16: memref<?x?xf16>, %f64: memref<?x?xf64>, %m: index, %n: index, %pf32: f32, %pf16: f16, %pf64: f64{arguments}) {{"
    return "\n".join([head, "%c0 = arith.constant 0 : index", *lines, "return", "}\n"])


def read(name, shape, at="%c0, %c0", mask="", swap=False):
    element = shape[2]
    return f"{name} = vector.transfer_read %{element}[{at}], %p{element}{mask and ', '}{mask} {{{SWAP * swap}{IN_BOUNDS}}} : memref<?x?x{element}>, {tile_kernels.vector(shape)}"


def write(name, shape):
    return f"vector.transfer_write {name}, %{shape[2]}[%m, %n] {{{IN_BOUNDS}}} : {tile_kernels.vector(shape)}, memref<?x?x{shape[2]}>"


def together(*shapes):
    """Values that are all read before any is written."""
    places = ["%c0, %c0", "%m, %n", "%n, %m"]
    reads = [read(f"%v{i}", shape, places[i]) for i, shape in enumerate(shapes)]
    return sme(*reads, *(write(f"%v{i}", shape) for i, shape in enumerate(shapes)))


def masked(rows, columns, swap=False, bounds="%m, %n", *before):
    shape = (rows, columns, "f32")
    mask = tile_kernels.vector((*(shape[1::-1] if swap else shape[:2]), "i1"))
    made = f"%mask = vector.create_mask {bounds} : {mask}"
    return sme(*before, made, read("%v", shape, mask="%mask", swap=swap), write("%v", shape))


def ids_in(text):
    return {int(number) for number in re.findall(r"tile_id = (\d+)", text)}


def assert_allocated_as_by_mlir_opt(text):
    tiles, done = irkit.tiles(text), oracle.run(text, *ALLOCATE)
    warnings = " ".join(za.warning for za in tiles.za)
    if done.returncode:
        assert "SME virtial tile" in done.stderr
        assert "gives up" in warnings
        return
    assert "gives up:" not in warnings
    counts = {tiles.spills, *map(int, re.findall(r"some runs .* spills (\d+)", warnings))}
    assert sum(id >= 16 for id in ids_in(done.stdout)) in counts


def test_spills_equal_mlir_opts_on_random_kernels(request):
    total = request.config.getoption("programs") // 4
    for number in range(total):
        try:
            assert_allocated_as_by_mlir_opt(tile_kernels.program(number))
        except AssertionError as error:
            error.add_note(f"tile_kernels.program({number})")
            raise


@pytest.mark.parametrize(
    ("shapes", "ids"),
    [
        ([(8, 8, "f32")], [0, 1, 2, 3]),
        ([(8, 12, "f32")], [0, 1, 2, 3, 16, 17]),
        ([F16, F32, F32], [0, 1, 3]),
        ([F32, F32, F16], [0, 1, 16]),
    ],
)
def test_ids_follow_the_granules(shapes, ids):
    text = together(*shapes)
    reads = irkit.tiles(text).layouts[: len(shapes)]
    found = [tile.za for layout in reads for tile in layout.tiles]
    loads = re.findall(r"get_tile \{tile_id = (\d+)", oracle.output(text, *ALLOCATE))
    assert found == list(map(int, loads))
    assert sorted(found) == ids


@pytest.mark.parametrize(
    "lines",
    [
        pytest.param([read("%a", (8, 8, "f32")), read("%b", (8, 8, "f32")), write("%a", (8, 8, "f32")), write("%b", (8, 8, "f32"))], id="equal-reads"),
        pytest.param([read("%a", (8, 8, "f32")), write("%a", (8, 8, "f32")), read("%b", (8, 8, "f32")), write("%a", (8, 8, "f32")), write("%b", (8, 8, "f32"))], id="a-write-between"),
        pytest.param([read("%a", (8, 8, "f32")), read("%b", F32, "%m, %n"), "%t = vector.transpose %b, [1, 0] : vector<[4]x[4]xf32> to vector<[4]x[4]xf32>", write("%t", F32), write("%a", (8, 8, "f32"))], id="transposed-read"),
        pytest.param([read("%a", (4, 12, "f32")), read("%b", F32, "%m, %n"), "%t = vector.transpose %b, [1, 0] : vector<[4]x[4]xf32> to vector<[4]x[4]xf32>", write("%t", F32), write("%b", F32), write("%a", (4, 12, "f32"))], id="transpose-through-memory"),
        pytest.param([read("%a", (8, 8, "f32")), "%b = vector.broadcast %pf32 : f32 to vector<[4]x[4]xf32>", write("%b", F32), write("%a", (8, 8, "f32"))], id="broadcast"),
        pytest.param([read("%a", (8, 8, "f32")), "%z = arith.constant dense<-0.0> : vector<[8]x[8]xf32>", write("%z", (8, 8, "f32")), write("%a", (8, 8, "f32"))], id="stored-zero"),
        pytest.param([read("%a", (8, 8, "f32")), read("%b", F32, "%m, %n"), "cf.cond_br %p, ^x(%b : vector<[4]x[4]xf32>), ^y", "^y:", read("%c", F32, "%n, %m"), "cf.br ^x(%c : vector<[4]x[4]xf32>)", "^x(%d: vector<[4]x[4]xf32>):", write("%d", F32), write("%a", (8, 8, "f32"))], id="branches"),
        pytest.param([read("%a", (8, 8, "f32")), "%t = vector.transpose %rows, [1, 0] : vector<4x[4]xf32> to vector<[4]x4xf32>", f"vector.transfer_write %t, %f32[%m, %n] {{{IN_BOUNDS}}} : vector<[4]x4xf32>, memref<?x?xf32>", write("%a", (8, 8, "f32"))], id="store-through-za"),
    ],
)  # fmt: skip
def test_spills_of_other_ops_equal_mlir_opts(lines):
    assert_allocated_as_by_mlir_opt(sme(*lines, arguments=", %p: i1, %rows: vector<4x[4]xf32>"))


def test_occupancy_names_the_users_values():
    (za,) = irkit.tiles(together(F16, F32, F32)).za
    fullest = za.moments[2]
    assert (za.peak, za.spills, fullest.place.line) == (16, 0, 5)
    assert {held.value: held.granules for held in fullest.held} == {
        "%v0": (0, 2, 4, 6, 8, 10, 12, 14),
        "%v1": (1, 5, 9, 13),
        "%v2": (3, 7, 11, 15),
    }
    assert [held.value for held in fullest.touched] == ["%v2"]


@pytest.mark.parametrize("vscale", [1, 2, 3, 16])
@pytest.mark.parametrize(("rows", "columns", "swap"), [(8, 8, False), (4, 12, True), (12, 8, True)])
def test_origins_and_masks_are_those_of_mlir_opts_reads(rows, columns, swap, vscale):
    text, m, n = masked(rows, columns, swap), 5 * vscale + 1, 3
    values, theirs = {"%arg3": m, "%arg4": n}, []
    for name, op, rest in re.findall(r"(%[\w-]+) = ([\w.]+)(.*)", oracle.output(text, LEGALIZE)):
        used = [values.get(each) for each in re.findall(r"%[\w-]+", rest)]
        match op:
            case "arith.constant" if "index" in rest:
                values[name] = int(rest.split()[0])
            case "vector.vscale":
                values[name] = vscale
            case "arith.muli" | "arith.addi":
                values[name] = used[0] * used[1] if "mul" in op else sum(used)
            case "vector.create_mask":
                values[name] = tuple(used)
            case "vector.transfer_read":
                theirs.append((tuple(used[1:3]), used[4]))
        if len(theirs) == rows * columns // 16:
            break
    grid = irkit.tiles(text, vscale, bounds={"%m": m, "n": n}).layouts[0]
    assert [(tile.memory_origin, tile.mask) for tile in grid.tiles] == theirs
    assert (grid.shape, grid.transposed) == ((rows * vscale, columns * vscale), swap)

    on = np.zeros(grid.shape[::-1] if swap else grid.shape, int)
    on[:m, :n] = 1
    on, side = on.T if swap else on, 4 * vscale
    origins = [(r, c) for r in range(0, on.shape[0], side) for c in range(0, on.shape[1], side)]
    assert [(tile.origin, tile.active) for tile in grid.tiles] == [
        ((r, c), on[r : r + side, c : c + side].sum()) for r, c in origins
    ]


def test_unknown_bounds_stay_symbols_until_they_are_given():
    tiles = irkit.tiles(masked(8, 8))
    assert tiles.symbols == {"%m": 16, "%n": 16}
    last = tiles.layouts[0].tiles[3]
    assert (last.mask, last.active) == (("%m - 8", "%n - 8"), None)
    assert [place.line for place in last.ops] == [4, 5]
    assert f"{last.name} = vector.transfer_read" in str(irkit.lower(masked(8, 8), "sme").result)
    half = tiles.at(vscale=1, bounds={"%m": 3}).layouts[0].tiles
    assert [(tile.mask, tile.active) for tile in half[1:3]] == [
        ((3, "%n - 4"), None),
        ((-1, "%n"), 0),
    ]


def test_a_bound_made_of_vscale_is_no_symbol():
    before = [
        "%s = vector.vscale",
        "%c5 = arith.constant 5 : index",
        "%b = arith.muli %s, %c5 : index",
    ]
    tiles = irkit.tiles(masked(8, 4, False, "%b, %c5", *before), 4)
    assert tiles.symbols == {}
    assert [tile.mask for tile in tiles.layouts[0].tiles] == [(20, 5), (4, 5)]


def test_a_blocked_module_has_grids_but_no_za():
    tiles = irkit.tiles(irkit.load(CASES / "sme-no-pattern.mlir"))
    assert (tiles.verdict, tiles.za) == ("blocked", ())
    assert {tile.za for layout in tiles for tile in layout.tiles} == {None}
    assert "the pass stops" in repr(tiles)


def test_ops_without_an_sme_form_are_named():
    text = together((8, 12, "f32")).replace(IN_BOUNDS, "in_bounds = [false, true]", 1)
    assert_allocated_as_by_mlir_opt(text)
    assert "`vector.transfer_read` on line 3 will not" in irkit.tiles(text).notes[0]


def test_arguments_that_crowd_za_get_a_warning():
    for columns, warned in ((8, False), (12, True)):
        shape = (8, columns, "f32")
        text = sme(write("%v", shape), arguments=f", %v: {tile_kernels.vector(shape)}")
        assert_allocated_as_by_mlir_opt(text)
        assert ("chance" in irkit.tiles(text).za[0].warning) == warned


def test_an_unused_value_has_a_grid_and_takes_no_room():
    tiles = irkit.tiles(sme(read("%v", (8, 12, "f32"))))
    assert (tiles.layouts[0].grid, tiles.spills) == ((2, 3), 0)
    assert "line 3" in tiles.notes[0]


@pytest.mark.parametrize("name", ["ok-nvgpu-global", "ok-nvgpu-ldmatrix", "ok-nvgpu-loop"])
def test_lanes_follow_the_ptx_manual(name):
    tiles = irkit.tiles(irkit.load(CASES / f"{name}.mlir"), target="nvgpu")
    lowered = oracle.output((CASES / f"{name}.mlir").read_text(), f"{oracle.PASS}=use-nvgpu=true")
    operands = re.search(r"nvgpu.mma.sync.*: \((.*)\) ->", lowered)[1].split(", ")
    assert {(layout.role, layout.per_lane) for layout in tiles} == set(
        zip("ABC", operands, strict=True)
    )
    for layout in tiles:
        assert sorted(cell[:2] for cell in layout.cells) == list(np.ndindex(layout.shape))
        # mma.m16n8k16 on f16, where i counts a lane's elements. B is held as n by k.
        for row, column, lane, register, element in layout.cells:
            i, group, in_group = 2 * register + element, lane >> 2, lane % 4
            far = i >= (2 if layout.role == "B" else 4)
            low = layout.role != "B" and i % 4 >= 2
            assert (row, column) == (group + 8 * low, 2 * in_group + (i & 1) + 8 * far)


def test_a_transposed_fragment_has_swapped_addresses_and_its_finding():
    tiles = irkit.tiles(irkit.load(CASES / "nvgpu-ldmatrix-transposed-a.mlir"), target="nvgpu")
    a = tiles.layouts[0]
    assert (a.transposed, a.via, [f.kind for f in a.findings]) == (
        True,
        "nvgpu.ldmatrix",
        ["miscompile"],
    )
    assert all(row.address == f"%A[{row.column}, {row.row}]" for row in a.to_frame().itertuples())


def test_fragments_are_those_of_mlir_opt():
    tiles = irkit.tiles(irkit.load(MATMUL), target="mma", bounds={"%i": 16})
    lowered = oracle.output(MATMUL.read_text(), oracle.PASS)
    loads = re.findall(r"load_matrix.*leadDimension = (\d+).* -> (.*)", lowered)
    reads = [layout for layout in tiles if layout.op == "vector.transfer_read"]
    assert [(str(each.lead_dimension), each.fragment_type) for each in reads] == loads
    assert [(each.role, each.memory.address()) for each in reads] == [
        ("C", "%C[16, %j]"),
        ("A", "%A[16, %k]"),
        ("B", "%B[%k, %j]"),
    ]


FAT = "memref<?xf32, #amdgpu.address_space<fat_raw_buffer>>"


def masked_load(mask, size="4", memory=FAT):
    return f"""func.func @k(%A: {memory}, %i: index, %n: index, %p: i1, %pad: vector<{size}xf32>) -> vector<{size}xf32> {{
      %mask = {mask} vector<{size}xi1>
      %v = vector.maskedload %A[%i], %mask, %pad : {memory}, vector<{size}xi1>, vector<{size}xf32> into vector<{size}xf32>
      return %v : vector<{size}xf32>
    }}"""


@pytest.mark.parametrize(
    ("text", "bounds", "form", "mask"),
    [
        (masked_load("vector.create_mask %n :"), {}, "guarded", [None] * 4),
        (masked_load("vector.create_mask %n :", "[2]"), {"%n": 3}, "guarded", [1, 1, 1, 0]),
        (masked_load("arith.constant dense<[true, false, true, false]> :"), {}, "guarded", [1, 0, 1, 0]),
        (masked_load("vector.broadcast %p : i1 to"), {"%p": 0}, "select", [0] * 4),
        (masked_load("vector.broadcast %p : i1 to", memory="memref<?xf32>"), {"%p": 1}, "branch", [1] * 4),
    ],
)  # fmt: skip
def test_a_masked_load_lane_by_lane(text, bounds, form, mask):
    (load,) = irkit.tiles(text, target="amdgpu", bounds=bounds)
    assert (load.form, [lane.mask for lane in load.lanes]) == (form, mask)
    assert [lane.address for lane in load.lanes[:2]] == ["%A[%i]", "%A[%i + 1]"]
    lowered = oracle.output(text, "--amdgpu-maskedload-to-load")
    assert ("scf.if" in lowered, "arith.select" in lowered) == (form != "select", form != "branch")


def test_a_module_without_tiles_names_the_target_that_has_some():
    done = command("tiles", MATMUL)
    assert done.exit_code == 0
    assert "No tiles for target sme" in done.stdout
    assert "--target mma" in done.stdout
    assert irkit.tiles(together(F32), target="amdgpu").other_targets == ("sme",)
    assert irkit.tiles(kernel("")).to_frame().empty


@pytest.mark.parametrize("target", ["mma", "nvgpu", "sme", "amdgpu"])
def test_every_case_has_every_view(target):
    drawn = 0
    for path in cases(target)[:: 1 if target == "amdgpu" else 2]:
        tiles = irkit.tiles(irkit.load(path), 3, target=target)
        for record in (tiles.at(3, dict.fromkeys(tiles.symbols, 5)), *tiles.layouts[:1]):
            ElementTree.fromstring(record.to_svg())
            assert record.to_html().count("<div") == record.to_html().count("</div>")
        assert all(layout.value in repr(tiles) for layout in tiles if layout.memory)
        assert set(tiles.to_frame()["value"]) == {layout.value for layout in tiles}
        drawn += bool(tiles.layouts)
    assert drawn > 5


def test_the_table_keeps_whole_numbers():
    frame = irkit.tiles(masked(4, 8, swap=True), bounds={"%m": 11, "%n": 5}).to_frame()
    columns = ["tile", "row", "column", "memory_row", "memory_column", "mask_rows", "active", "za"]
    assert frame[columns][:2].values.tolist() == [
        [0, 0, 0, 0, 0, 11, 40, 0],
        [1, 0, 8, 8, 0, 3, 15, 1],
    ]
    assert frame["mask_rows"].dtype == "Int64"


def test_large_values_fold_and_larger_ones_are_refused():
    tiles = irkit.tiles(sme(read("%v", (256, 256, "f32"))), 2**16)
    assert len(tiles.to_frame()) == 4096
    assert len(tiles.to_svg()) < 30_000
    assert "of 64 x 64 are drawn" in tiles.to_svg()
    assert "4,032 more" in repr(tiles)
    with pytest.raises(irkit.IrkitError, match="limit of 4,096 tiles"):
        irkit.tiles(sme(read("%v", (256, 260, "f32"))))
    with pytest.raises(irkit.IrkitError, match="limit of 4,096 lanes"):
        irkit.tiles(masked_load("vector.create_mask %n :", "[4]"), 2048, target="amdgpu")


def test_za_is_left_out_past_its_limit(monkeypatch):
    monkeypatch.setattr("irkit.diagnostics.limits.TILES_PER_FUNCTION", 5)
    tiles = irkit.tiles(together((8, 12, "f32")))
    assert tiles.za == ()
    assert "past the limit of 5" in tiles.notes[0]
    assert "fits" not in repr(tiles)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"vscale": 0}, "from 1 to"),
        ({"vscale": 1.5}, "not 1.5"),
        ({"vscale": True}, "not True"),
        ({"vscale": None}, "not None"),
        ({"vscale": 10**50}, "from 1 to"),
        ({"bounds": [11]}, "is a dict"),
        ({"bounds": {"%x": 1}}, "it has %m and %n"),
        ({"bounds": {"%m": "a"}}, "whole number"),
        ({"target": "cpu"}, "no target"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_requests(arguments, message):
    with pytest.raises(irkit.IrkitError) as caught:
        irkit.tiles(masked(8, 8), **arguments)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    "flags", [("--vscale", "0"), ("--bound", "m"), ("--bound", "x=1"), ("--svg", MATMUL)]
)
def test_bad_usage(flags):
    done = command("tiles", "-", *flags, stdin=masked(8, 8))
    assert (done.exit_code, done.stdout) == (2, "")


def test_the_command_takes_a_bound_for_any_chunk(tmp_path):
    text = f"{together(F32).replace('%m', '%i')}// -----\n{masked(8, 8)}"
    done = command(
        "tiles",
        "-",
        "--vscale",
        4,
        "--bound",
        "%m=20",
        "--bound",
        "n=7",
        "--svg",
        tmp_path / "k.svg",
        stdin=text,
    )
    assert done.exit_code == 0
    assert re.search(r"2 +\(16, 0\) +%f32\[16, 0\] +4, 7 +28 of 256 +ZA2.S", done.stdout)
    assert (tmp_path / "k.svg").read_text("utf-8").count("Every tile fits") == 2


def test_the_manuals_example_runs_and_gives_its_picture(monkeypatch):
    monkeypatch.chdir(ROOT)
    example = re.search(
        r"```python\n(.*?)```", (ROOT / "docs" / "tiles.md").read_text("utf-8"), re.DOTALL
    )
    exec(example[1], names := {})
    assert names["tiles"].to_svg() == (ROOT / "docs" / "tiles.svg").read_text("utf-8")


def test_the_text_needs_neither_numpy_nor_pandas():
    script = f"import sys, irkit; repr(irkit.tiles({masked(8, 8)!r})); print(set(sys.modules) & {{'numpy', 'pandas'}})"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=ROOT, timeout=60
    )
    assert done.stdout == "set()\n"


def test_the_page_shows_pictures_as_images_and_user_text_as_text(tmp_path, page):
    nasty = r"<script>document.title=1</script> & ' $a$"
    text = masked(4, 8, swap=True).replace("@k", f'@"{nasty}"')
    command("tiles", "-", "--html", tmp_path / "k.html", "--svg", tmp_path / "k.svg", stdin=text)
    page.goto((tmp_path / "k.html").as_uri())
    page.get_by_role("tab", name="Tiles").wait_for()
    assert page.title() != "1"
    page.set_content(irkit.tiles(text)._repr_html_())  # as an untrusted notebook must show it
    assert page.locator("script, svg, style").count() == 0
    assert nasty in page.locator("body").text_content()
    assert page.evaluate("[...document.images].map(image => image.naturalWidth > 0)") == [True] * 3
    page.goto((tmp_path / "k.svg").as_uri())
    assert page.locator("script").count() == 0
    assert nasty in page.locator("svg").text_content()
    outside = """[...document.querySelectorAll('text')].filter(text =>
        text.getBoundingClientRect().right > document.documentElement.width.baseVal.value).length"""
    assert page.evaluate(outside) == 0


def test_the_lanes_of_b_say_that_their_pairs_are_n_and_k():
    (b,) = (each for each in irkit.tiles(irkit.examples.load("nvgpu_f16"), target="nvgpu") if each.role == "B")  # fmt: skip
    assert "(n, k), though the source has `vector<16x8xf16>`" in " ".join(b.describe())
    assert b.parts()["lane 0"].says.startswith("holds (n, k) = (0, 0), (0, 1)")
