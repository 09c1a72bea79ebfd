"""HTML, pictures and tables."""

import base64
import re
from xml.etree import ElementTree

import pygraphviz
import pytest

import irkit
from benchmarks import views
from irkit.catalogue.pages import page_of
from irkit.drawing import theme
from irkit.render.graph import dot_of
from irkit.render.listing import listing
from tests.support import programs
from tests.support.inputs import BIAS_RELU, CASES, MATMUL, REPORTS, command, kernel

SVG = "{http://www.w3.org/2000/svg}"


def pictures(html):
    return [
        ElementTree.fromstring(base64.b64decode(data))
        for data in re.findall(r"svg\+xml;base64,([^\"]+)", html)
    ]


def nodes(picture):
    groups = (group for group in picture.iter(f"{SVG}g") if group.get("class") == "node")
    return {
        " ".join("".join(text.text or "" for text in group.iter(f"{SVG}text")).split()): group
        for group in groups
    }


def test_roots_roles_and_blockers_differ_by_more_than_colour():
    (picture,) = pictures(irkit.explain(irkit.load(BIAS_RELU))._repr_html_())
    drawn = nodes(picture)
    assert {"15 transfer_read [A]", "16 transfer_read [B]", "20 transfer_read [C] ✕"} <= set(drawn)
    rounded = {label for label, group in drawn.items() if group.find(f".//{SVG}path") is not None}
    assert rounded == {"17 contract", "22 addf", "23 maximumf"}


def test_the_graph_marks_just_the_ops_that_the_findings_name():
    (picture,) = pictures(irkit.explain(irkit.load(CASES / "element-bf16.mlir"))._repr_html_())
    assert sum("‼" in label for label in nodes(picture)) == 1


@pytest.mark.parametrize(
    ("name", "target", "backend", "alarming"),
    [
        ("16-amdgpu-subword-tail", "amdgpu", None, False),
        ("15-sme-accumulator-in-loop", "sme", None, False),
        ("13-sme-masked-column-read", "sme", None, True),
        ("05-subf-to-nvvm", "mma", "nvvm", True),
    ],
)
def test_only_a_fault_is_drawn_in_orange(name, target, backend, alarming):
    report = irkit.explain(irkit.load(REPORTS / f"{name}.mlir"), target, backend=backend)
    chain = report.chains[0]
    assert chain.findings
    lines = listing(report.input, [member.line for member in chain.slice], chain.findings, False)
    for view in (lines, dot_of(chain.slice).source):
        oranges = (theme.ORANGE, theme.ORANGE_LINE, theme.ORANGE_WASH)
        assert [orange in view for orange in oranges] == [alarming] * 3


def test_the_source_shows_a_line_outside_the_chain_that_a_finding_names():
    failing, _ = page_of("read-moved-past-write").examples()
    report = irkit.explain(str(failing))
    ((write, _),) = report.findings[0].related
    shown = listing(report.input, [], report.findings, full=False)
    assert f"{write.line:>4} </span>" in shown and "transfer_write" in shown


def test_a_message_that_starts_with_a_type_keeps_its_case():
    report = irkit.explain(irkit.load(REPORTS / "11-sme-fixed-size-tiles.mlir"), "sme")
    assert "<b>vector&lt;4x4xf32&gt; has a fixed size" in report._repr_html_()


def test_a_large_graph_folds_and_keeps_its_blocker():
    steps = "".join(f"%v{n + 1} = arith.addf %v{n}, %v0 : V\n" for n in range(400))
    (picture,) = pictures(
        irkit.explain(
            kernel(f"%v0 = read %A\n{steps}%e = math.exp %v400 : V\nwrite %e, %C")
        )._repr_html_()
    )
    labels = list(nodes(picture))
    assert len(labels) < 60
    assert "403 exp ✕" in labels
    assert any(label.endswith("more ops") for label in labels)


@pytest.mark.parametrize("number", range(20))
def test_every_record_has_every_view(number):
    module = irkit.parse(programs.program(number))
    report, trace = irkit.explain(module), irkit.lower(module)
    chains = report.chains[:1]
    rows = {report: len(report.findings), trace: len(trace.steps)}
    rows |= dict.fromkeys(trace.steps[:1], 1)
    rows |= {record: len(chain.slice) for chain in chains for record in (chain, chain.slice)}
    for record, size in rows.items():
        assert len(record.to_frame()) == size
    # A page records a whole workbench around the same HTML, so a few programs will do for that.
    views = {each: each.to_html() if number < 2 else each._repr_html_() for each in rows}
    assert all(view.count("<div") == view.count("</div>") for view in views.values())
    for view in (repr(report), views[report], views[trace]):
        assert report.verdict in view
        assert all(finding.code in view for finding in report.findings)


def test_tables():
    module = irkit.load(BIAS_RELU)
    assert irkit.explain(module).to_frame()[["code", "line"]].values.tolist() == [
        ["read-rank", 20],
        ["nvvm-f16-min-max", 23],
        ["spirv-elementwise-kind", 23],
    ]
    assert module.to_frame()["op"].value_counts()["vector.transfer_read"] == 3
    assert irkit.lower(irkit.load(MATMUL)).to_frame()["phase"].unique().tolist() == [
        "convert",
        "clean-up",
    ]
    assert irkit.explain(irkit.load(MATMUL)).to_frame().empty


@pytest.mark.parametrize("verb", ["explain", "slice", "steps"])
def test_the_page_works_offline_and_shows_user_text_as_text(tmp_path, page, verb):
    nasty = r"<script>document.title=1</script><img src=x> \\N & ' $a$"
    text = kernel(
        f'%a = read %A // {nasty}\n%n = arith.negf %a : V\n"x.{nasty}"(%n) : (V) -> ()'
    ).replace("@kernel", f'@"{nasty}"')
    command(verb, "-", "--html", tmp_path / "page.html", stdin=text)
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "page.html").as_uri())
    assert page.title() in (
        "<stdin>: blocked · irkit",
        "<stdin> · irkit",
    )  # with no slice, only an error
    assert page.locator("script:not([type=module])").count() == 0
    page.get_by_text("document.title=1").first.wait_for(state="attached")
    assert nasty in page.locator("body").text_content()
    assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
    assert [url for url in requests if not url.startswith("data:")] == [page.url]


@pytest.mark.parametrize("shape", views.shapes(20))
def test_no_graph_gives_graphviz_long_edges_or_loses_a_use(shape):
    found = irkit.slice_of(views.shapes(60)[shape], "%v59")
    graph = pygraphviz.AGraph(string=dot_of(found).source)
    graph.layout("dot")
    height = {node: float(node.attr["pos"].split(",")[1]) for node in graph}
    rows = sorted(set(height.values()))
    passed = sum(abs(rows.index(height[a]) - rows.index(height[b])) - 1 for a, b in graph.edges())
    assert passed <= 250
    if "folded" not in graph:
        drawn = {(int(a.split("_")[0]), int(b)) for a, b in graph.edges()}
        assert drawn == {link[:2] for link in found.links}


def test_a_long_path_keeps_its_ends_in_json_and_counts_the_rest():
    for finding in irkit.explain(views.blockers(130)).findings:
        lines, entry = [place.line for place in finding.path], finding.to_dict()
        kept = lines if len(lines) <= 100 else lines[:50] + lines[-50:]
        assert [each["line"] for each in entry["path"]] == kept
        assert entry.get("path_omitted", 0) == len(lines) - len(kept)
    assert entry["path_omitted"]
