"""A slice as a Graphviz picture. Shape and symbols tell members apart, not colour alone."""

import html
import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate, islice, pairwise
from pathlib import Path

import graphviz
import pygraphviz

from irkit.analysis.reachability import search
from irkit.diagnostics.excerpt import printable
from irkit.diagnostics.places import Place
from irkit.diagnostics.words import short
from irkit.drawing import theme
from irkit.render.summary import SYMBOLS, faults_among, ink_of
from irkit.targets.common.records import Member, Slice

MOST_NODES = 200
_MOST_EDGES = 400
_NODES_WHEN_FOLDED = 20
# Graphviz lays out an edge as a node in each row that it passes, and its time grows steeply with
# those: 60 contracts that share two reads made 3,500, and took 25 s.
_MOST_ROWS_PASSED = 250
_FOLDED = "folded"


def _path_steps(slice: Slice) -> dict[frozenset[Place], str]:
    """The pairs of places that follow each other on the path to a finding, and their colour."""
    colours = {theme.MUTED: slice.findings, theme.ORANGE_LINE: faults_among(slice.findings)}
    return {
        frozenset(step): colour
        for colour, findings in colours.items()
        for finding in findings[:MOST_NODES]
        for step in pairwise(finding.path)
    }


def is_folded(slice: Slice) -> bool:
    return len(slice) > MOST_NODES or len({link[:2] for link in slice.links}) > _MOST_EDGES


def _shown(slice: Slice, around: int | None) -> set[int]:
    """All members or, of too many, those nearest to line `around`, a finding or the start."""
    if not is_folded(slice):
        return set(range(len(slice)))
    neighbours = defaultdict(list)
    for source, target, _ in slice.links:
        if slice.members[source].op != "arith.constant":  # a shared one is near to everything
            neighbours[source].append(target)
        neighbours[target].append(source)
    marked = [number for number, member in enumerate(slice) if member.findings]
    chosen = [number for number, member in enumerate(slice) if member.line == around]
    return set(islice(search(chosen or marked or [0], neighbours.__getitem__), _NODES_WHEN_FOLDED))


def _shared_constants(slice: Slice) -> set[int]:
    users = Counter(link.source for link in slice.links)
    return {
        number
        for number, member in enumerate(slice)
        if member.op == "arith.constant" and users[number] > 1 and not member.findings
    }


def _too_long(slice: Slice, shown: set[int]) -> set[tuple[int, int]]:
    """The longest edges, without which the others pass few enough rows."""
    order = sorted(shown, key=lambda number: (slice.members[number].place.offset, number))
    place = {number: at for at, number in enumerate(order)}
    edges = {(a, b) for a, b, _ in slice.links if a in shown and b in shown and a != b}
    sources, users = defaultdict(list), defaultdict(list)
    for a, b in (sorted(edge, key=place.__getitem__) for edge in edges):
        sources[b].append(a)
        users[a].append(b)
    rows: dict[int, int] = {}
    for number in order:
        rows[number] = max((rows[source] + 1 for source in sources[number]), default=0)
    for number in reversed(order):  # an op sinks to just above its first user
        rows[number] = min((rows[user] - 1 for user in users[number]), default=rows[number])
    passed = {(a, b): abs(rows[a] - rows[b]) - 1 for a, b in edges}
    if sum(passed.values()) <= _MOST_ROWS_PASSED:
        return set()
    # All of one length go or stay together, so that like ops are drawn alike.
    counts = Counter(passed.values())
    totals = accumulate(length * counts[length] for length in range(max(counts) + 1))
    longest = sum(total <= _MOST_ROWS_PASSED // 4 for total in totals) - 1
    return {edge for edge, length in passed.items() if length > longest}


def repeats_ops(slice: Slice) -> bool:
    """Whether ops other than constants are drawn again beside their users."""
    shown = _shown(slice, None) - _shared_constants(slice)
    return bool(_too_long(slice, shown))


def _text(text: str) -> str:
    # Graphviz expands `\N` and the like even in HTML labels.
    return html.escape(printable(text[:60])).replace("\\", "\\\\")


def _label(member: Member) -> str:
    marks = "".join(dict.fromkeys(SYMBOLS[finding.kind] for finding in member.findings))
    label = f'<font color="{theme.MUTED}">{member.line}</font>&#160; {_text(short(member.op))}'
    if member.op != member.place.op:
        label += f" <i>of {_text(short(member.place.op))}</i>"
    if member.role:
        label += f'&#160; <font color="{theme.BLUE}"><b>[{member.role}]</b></font>'
    if marks:
        label += f'&#160; <font color="{ink_of(member.findings)}"><b>{marks}</b></font>'
    return f"<{label}>"


def _look(member: Member) -> dict[str, str]:
    look = {"style": "filled", "fillcolor": theme.PAPER, "color": "#9aa4af"}
    if member.root:
        look = {"style": "filled,rounded", "fillcolor": theme.BLUE_WASH, "color": theme.BLUE}
    if faults_among(member.findings):
        look |= {"fillcolor": theme.ORANGE_WASH, "color": theme.ORANGE_LINE, "penwidth": "2.2"}
    elif member.findings:
        look |= {"fillcolor": theme.SHADE, "color": theme.MUTED, "penwidth": "2.2"}
    return look


def dot_of(slice: Slice, around: int | None = None) -> graphviz.Digraph:
    font = {"fontname": "Helvetica,Arial,sans-serif", "fontsize": "9", "fontcolor": theme.INK}
    dot = graphviz.Digraph(
        "slice",
        graph_attr={"bgcolor": theme.PAPER, "nodesep": "0.2", "ranksep": "0.26", "pad": "0.05"},
        node_attr={"shape": "box", "height": "0.3", "margin": "0.09,0.03", **font},
        edge_attr={"color": "#7d8894", "arrowsize": "0.6", **font},
    )
    shown, steps = _shown(slice, around), _path_steps(slice)
    # Long edges make layout slow and tangled, so their source is drawn again beside its user.
    inline = _shared_constants(slice)
    too_long = _too_long(slice, shown - inline)
    for number in sorted(shown - inline, key=lambda number: slice.members[number].place.offset):
        member = slice.members[number]
        dot.node(
            str(number),
            _label(member),
            id=f"op{number}",
            tooltip=_text(member.reason),
            **_look(member),
        )
    if len(shown) < len(slice):
        dot.node(_FOLDED, f"{len(slice) - len(shown)} more ops", style="dashed", color="#9aa4af")
    edges: dict[tuple[str, str], dict[str, str]] = {}
    for source, target, inward in slice.links:
        tail, head = (str(end) if end in shown else _FOLDED for end in (source, target))
        if target in shown and (source in inline or (source, target) in too_long):
            tail = f"{source}_{target}"
            dot.node(
                tail,
                _label(slice.members[source]),
                style="filled",
                color=theme.SHADE,
                height="0.22",
                fontsize="8",
            )
        look = {"style": "dashed", "constraint": "false"} if inward else {}
        if colour := steps.get(frozenset(slice.members[end].place for end in (source, target))):
            look |= {"color": colour, "penwidth": "2.2"}
        if tail != head and (source not in inline or target in shown):
            edges[tail, head] = edges.get((tail, head), {}) | look
    for (tail, head), look in edges.items():
        dot.edge(tail, head, **look)
    return dot


@contextmanager
def _native_stderr_silenced() -> Iterator[None]:
    """pygraphviz's own fontconfig warns about a newer system's settings, in red in a notebook."""
    saved = os.dup(2)
    try:
        with Path(os.devnull).open("w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
            yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


def svg_of(slice: Slice, around: int | None = None) -> str:
    return _laid_out(dot_of(slice, around).source)


@lru_cache(maxsize=32)  # a workbench, its static copy and its page draw the same graphs
def _laid_out(dot: str) -> str:
    graph = pygraphviz.AGraph(string=dot)
    with _native_stderr_silenced():
        svg: bytes = graph.draw(format="svg", prog="dot")
    text = svg.decode()
    return text[text.index("<svg") :]
