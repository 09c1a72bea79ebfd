"""A saved picture is compared by what it shows, since its layout depends on the fonts."""

import base64

import nbformat
import pygraphviz
import pytest

import irkit
from tests.support.lessons import kept

GRAPH = """digraph {
  node [shape=box, style=filled, fillcolor="#ffffff", fontname=Helvetica]
  a [label="15 transfer_read", tooltip="it defines %a"]
  b [label="17 contract"]
  c [label="18 transfer_write"]
  a -> b [color="#7d8894"]
  b -> c
}"""


def cell_showing(svg):
    html = f'<img src="data:image/svg+xml;base64,{base64.b64encode(svg).decode()}">'
    output = nbformat.v4.new_output("display_data", {"text/html": html})
    return nbformat.v4.new_code_cell(outputs=[output])


def drawn(dot):
    return pygraphviz.AGraph(string=dot).draw(format="svg", prog="dot")


def test_a_graph_whose_labels_take_more_room_is_not_stale():
    wider = drawn(GRAPH.replace("shape=box", "shape=box, margin=0.5"))
    assert wider != drawn(GRAPH)
    assert kept(cell_showing(wider)) == kept(cell_showing(drawn(GRAPH)))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        pytest.param("17 contract", "16 contract", id="text"),
        pytest.param("defines %a", "defines %b", id="tooltip"),
        pytest.param("b -> c", "b -> c; d", id="node"),
        pytest.param("b -> c", "", id="edge"),
        pytest.param("b -> c", "a -> c", id="end of an edge"),
        pytest.param("b -> c", "c -> b", id="direction"),
        pytest.param("b -> c", "b -> c [style=dashed]", id="dashes"),
        pytest.param("#ffffff", "#fdeee2", id="colour of a node"),
        pytest.param("#7d8894", "#b34700", id="colour of an edge"),
        pytest.param("style=filled", 'style="filled,rounded"', id="corners"),
    ],
)
def test_a_graph_that_shows_something_else_is_stale(old, new):
    assert kept(cell_showing(drawn(GRAPH.replace(old, new)))) != kept(cell_showing(drawn(GRAPH)))


def test_a_picture_of_tiles_is_stale_once_a_part_has_moved():
    svg = irkit.tiles(irkit.examples.load("masked_tiles_f32")).to_svg().encode()
    moved = svg.replace(b' x="', b' x="1', 1)
    assert kept(cell_showing(moved)) != kept(cell_showing(svg))
