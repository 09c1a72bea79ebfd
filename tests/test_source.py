"""Rules about irkit's own source that no linter holds."""

import ast
from collections import defaultdict

import pytest

import irkit
from irkit.ir.registry import definition_of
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


def test_each_op_name_that_a_rule_asks_for_is_defined():
    """`is_a` checks its names when it runs. This also finds those on paths that no test takes."""
    names = {
        argument.value
        for tree in TREES.values()
        for node in ast.walk(tree)
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in ("is_a", "defined_by")
        for argument in node.args
        if isinstance(argument, ast.Constant)
    }
    assert "scf.for" in names
    assert {name for name in names if not definition_of(name)} == set()


def test_a_misspelled_op_name_is_an_error():
    with pytest.raises(ValueError, match="defines no op"):
        irkit.parse("module {}").root.is_a("vector.transfer_raed")
