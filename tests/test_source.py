"""Rules about irkit's own source that no linter holds."""

import ast
from collections import defaultdict

from tests.support.inputs import ROOT

TREES = {
    path.relative_to(ROOT): ast.parse(path.read_text(encoding="utf-8"))
    for path in sorted((ROOT / "irkit").rglob("*.py"))
}


def test_a_class_name_has_one_meaning():
    files = defaultdict(list)
    for path, tree in TREES.items():
        for node in tree.body:
            if isinstance(node, ast.ClassDef):
                files[node.name].append(str(path))
    assert {name: paths for name, paths in files.items() if paths[1:]} == {}
