"""Applies passes and transform ops, named as a `cure` names them, with the real mlir-opt."""

import re
import tempfile
from pathlib import Path

from tests.support import oracle

ANY = "!transform.any_op"
_CONTRACTIONS = (
    '"linalg.matmul", "linalg.batch_matmul", "linalg.contract", "linalg.conv_2d_nhwc_hwcf"'
)
_SCRIPT = f"""module attributes {{transform.with_named_sequence}} {{
transform.named_sequence @__transform_main(%root: {ANY} {{transform.readonly}}) {{
%f = transform.structured.match ops{{["func.func", "gpu.func"]}} in %root : ({ANY}) -> {ANY}
%named = transform.structured.match ops{{[{_CONTRACTIONS}]}} in %root : ({ANY}) -> {ANY}
%generic = transform.structured.match ops{{["linalg.generic"]}} ITERATORS in %root : ({ANY}) -> {ANY}
%op = transform.merge_handles %named, %generic : {ANY}
BODY
transform.yield
}}
}}"""


def _iterators(text):
    """Tells the generic op that is the matmul from the elementwise ones."""
    found = re.search(r'linalg.generic.*iterator_types = \[([^]]*"reduction"[^]]*)\]', text)
    kinds = re.findall(r"\w+", found[1]) if found else ["reduction"]
    listed = ", ".join(f"#linalg.iterator_type<{kind}>" for kind in kinds)
    return f"attributes {{iterator_types = [{listed}]}}"


def _body(name, arguments, text):
    last = name.rpartition(".")[2]
    if name.startswith("transform.apply_patterns."):
        return f"transform.apply_patterns to %f {{ {name} {arguments} }} : {ANY}"
    if name.startswith("transform.gpu."):
        launch = f'%l = transform.structured.match ops{{["gpu.launch"]}} in %f : ({ANY}) -> {ANY}'
        return f"{launch}\n%r = {name} %l {arguments} : ({ANY}) -> {ANY}"
    if last == "vectorize":
        return f"{name} %op {arguments} : {ANY}"
    if last.startswith(("hoist_redundant", "vectorize_children")):
        return f"%r = {name} %f {arguments} : ({ANY}) -> {ANY}"
    if last == "tile_using_for":
        results = 1 + sum(size != "0" for size in re.findall(r"\d+", arguments))
    else:
        results = {"pad": 3, "convert_conv2d_to_img2col": 2}.get(last, 1)
    types = f"({', '.join([ANY] * results)})" if results > 1 else ANY
    return f"%r:{results} = {name} %op {arguments} : ({ANY}) -> {types}"


def apply(text, name, arguments=""):
    if name.startswith("--"):
        return oracle.output(text, name)
    script = _SCRIPT.replace("BODY", _body(name, arguments, text))
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "step.mlir")
        path.write_text(script.replace("ITERATORS", _iterators(text)))
        library = f"--transform-preload-library=transform-library-paths={path}"
        return oracle.output(text, library, "--transform-interpreter")


def steps_of(finding):
    """Each step of its cure, with the arguments that its help gives after the step's name."""
    rest = finding.help.replace('="', "=").replace('"`', "`")
    for name in finding.cure:
        _, mention, rest = rest.partition(f"`{name}`")
        assert mention, f"the help does not name {name}, or not in order"
        arguments = re.match(r" with `([^`]*)`", rest)
        yield name, arguments[1] if arguments else ""


def cured(text, finding):
    for step in steps_of(finding):
        text = apply(text, *step)
    return text
